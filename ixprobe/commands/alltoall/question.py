"""TensorRT-LLM's rules for choosing an all-to-all kernel, and the lookup of that kernel's latency."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import NonNegativeInt

from ixprobe.analysis.binding.latency import Point, estimate
from ixprobe.commands.alltoall.tables import Key, Tables, nodes_for
from ixprobe.findings import verdict
from ixprobe.findings.gap import Gap
from ixprobe.formats.table_file import LARGEST
from ixprobe.support import config_yaml
from ixprobe.support.errors import InputError
from ixprobe.support.text import choices_hint, did_you_mean, some

if TYPE_CHECKING:
    from ixprobe.report.reader import ReportReader

OPS = ("alltoall_prepare", "alltoall_dispatch", "alltoall_combine", "alltoall_combine_low_precision")
QUANTS = (
    *("bfloat16", "fp8", "fp8_block", "int4_wo", "w4afp8", "nvfp4", "nvfp4_wo", "w4a16_mxfp4", "w4a8_mxfp4_mxfp8"),
    *("w4a8_mxfp4_mxfp8_trtllm", "w4a16_mxfp4_cutlass", "w4a16_nvfp4"),
)
NOT_ENABLED = "NotEnabled"
_TABLES_VENDOR = "nvidia"  # the kernels and the rules for choosing them are TensorRT-LLM's


@dataclass(frozen=True)
class Machine:
    """The properties of a machine that decide the kernel."""

    name: str
    sm: int  # the SM version, such as 90 or 100; 0 if it is not stated or the device is not NVIDIA's
    gpus_per_node: int
    note: str | None = None  # a warning to pass on to the user


@dataclass(frozen=True)
class Layer:
    """A mixture-of-experts layer, and the all-to-all phase that is asked about."""

    op: str
    quant: str
    hidden_size: int
    topk: int
    experts: int
    ep: int  # the expert-parallel size


@dataclass(frozen=True)
class AllToAll:
    """The result of `alltoall`."""

    kernel: str | None  # None if the machine is unknown
    rule: str | None  # the reason for choosing that kernel
    key: dict[str, str | int] | None = None  # the slice that was looked up
    points: list[Point] = field(default_factory=list)
    missing: str | None = None  # the message that says what the tables lack
    nearest: list[dict[str, str | int]] = field(default_factory=list)  # the closest slices, if the wanted one is absent
    warnings: list[str] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    exit_code: int = verdict.OK.exit_code


@dataclass(frozen=True)
class _Node:
    num_gpus_per_node: NonNegativeInt


@dataclass(frozen=True)
class _Gpu:
    sm_version: NonNegativeInt | None = None


@dataclass(frozen=True)
class _SystemFile:
    """The keys of a system file that ixprobe reads. Its many other keys are ignored."""

    node: _Node
    gpu: _Gpu | None = None


def read_system(path: Path) -> Machine:
    """Read the machine from a --system file. The file's name is the machine's name."""
    system = config_yaml.Document(path).validate(_SystemFile)
    sm_version = system.gpu.sm_version if system.gpu else None
    return Machine(path.stem, sm_version or 0, system.node.num_gpus_per_node)


def machine_in(report: "ReportReader") -> Machine | Gap:
    """Describe the machine from a report's devices. Return a gap if they or their capability are unknown."""
    from ixprobe.report.model import Devices

    section = report.section(Devices)
    if not section:
        return Gap("devices", "fact", "devices", "the report has no devices; use --system")
    if section.count.value == 0:
        raise InputError(f"{report.label}: the host has no device; describe the machine with --system")
    if not section.devices:
        return Gap("devices", "fact", "devices", section.count.source)
    first = section.devices[0]
    device_count = len(section.devices)
    if first.vendor != _TABLES_VENDOR:
        note = f"these are NVIDIA's kernels, and {first.vendor}'s capability is no SM version, so sm counts as 0"
        return Machine(first.name or first.vendor, 0, device_count, note)
    capabilities = {device.capability for device in section.devices}
    if len(capabilities) > 1 or not first.capability:
        return Gap("devices", "fact", "devices", "their capability is unknown or not the same; use --system")
    return Machine(first.name or first.vendor, int(first.capability.replace(".", "")), device_count)


def choose_kernel(machine: Machine, layer: Layer, backend: str | None) -> tuple[str, str]:
    """Return the kernel that TensorRT-LLM would choose, and the rule that chose it."""
    name = (backend or "").upper()
    if name in ("DEEPGEMM", "CUTE_DSL"):
        return NOT_ENABLED, f"the {name} backend uses no all-to-all"
    if machine.sm >= 100:
        if name == "WIDEEP":
            return "NVLinkTwoSided", f"sm {machine.sm} >= 100, and the backend is WIDEEP"
        return "NVLinkOneSided", f"sm {machine.sm} >= 100, and the backend is not WIDEEP"
    if name == "WIDEEP" and layer.ep > 1 and layer.topk <= 8:
        if layer.ep > machine.gpus_per_node:
            return "DeepEP", f"WIDEEP with topk <= 8, and ep {layer.ep} spans nodes of {machine.gpus_per_node} GPUs"
        return (
            "DeepEPLowLatency",
            f"WIDEEP with topk <= 8, and ep {layer.ep} fits a node of {machine.gpus_per_node} GPUs",
        )
    return NOT_ENABLED, f"sm {machine.sm} < 100, which needs the WIDEEP backend, ep > 1 and topk <= 8"


def _check_range(**numbers: int) -> None:
    for name, number in numbers.items():
        if not isinstance(number, int) or not 0 <= number <= LARGEST:
            raise InputError(f"--{name.replace('_', '-')} must be a whole number from 0 to {LARGEST}, not {number}")


def check_query(layer: Layer, tokens: Sequence[int]) -> None:
    """Raise an InputError for an unknown op or quantisation, no token count, or a number out of range."""
    for label, given, known in (("op", layer.op, OPS), ("quant", layer.quant, QUANTS)):
        if given not in known:
            raise InputError(f"unknown {label} {given}{choices_hint(given, known)}")
    if not tokens:
        raise InputError("give --tokens, or --points to list what was measured")
    _check_range(hidden_size=layer.hidden_size, topk=layer.topk, experts=layer.experts, ep=layer.ep)
    for number in tokens:
        _check_range(tokens=number)


def _model_numbers(name: str) -> set[str]:
    return set(re.findall(r"[a-z]*\d+[a-z]*", name.lower()))


def _same_device(machine: str, measured_on: str) -> bool:
    """Tell whether two device names share a model number: gb200 matches NVIDIA GB200, and b200_sxm does not."""
    return bool(_model_numbers(machine) & _model_numbers(measured_on))


def _warnings(tables: Tables, key: Key, curve: dict[int, float], machine: Machine | None) -> list[str]:
    """Return warnings about skipped files, unknown ops, invalid latencies, and measurements from another device."""
    warnings = [f"{path} does not exist, and was skipped" for path in tables.skipped]
    if machine and machine.note:
        warnings.append(machine.note)
    unknown_ops = sorted({measured.op for measured in tables.curves()} - set(OPS))
    if unknown_ops:
        hint = did_you_mean(unknown_ops[0], OPS)
        warnings.append(f"rows with the unknown op {some(unknown_ops)} answer no query{hint}")
    invalid = [str(number) for number, value in curve.items() if not 0 <= value < math.inf]
    if invalid:
        warnings.append(f"the table's latency at {some(invalid)} tokens is negative or no number")
    if curve and machine:
        others = sorted(device for device in tables.devices[key] if not _same_device(machine.name, device))
        if others:
            warnings.append(f"the table was measured on {', '.join(others)}, and the machine is {machine.name}")
    return warnings


def _answer(
    tables: Tables, key: Key, rule: str | None, tokens: Sequence[int] | None, machine: Machine | None
) -> AllToAll:
    """Look up a slice, and estimate its latency at each token count. Without `tokens`, list the measured points."""
    curve = tables.curves().get(key._replace(quant=key.quant.lower()), {})
    result = AllToAll(key.kernel, rule, key._asdict(), warnings=_warnings(tables, key, curve, machine))
    if not curve:
        nearest = [other._asdict() for other in tables.nearest(key)]
        missing = f"no slice {key} in {tables.location}"
        return replace(result, missing=missing, nearest=nearest, exit_code=verdict.FAILS.exit_code)
    if not tokens:
        tokens = sorted(curve)
    points = [estimate(curve, number) for number in tokens]
    unanswered = [str(point.tokens) for point in points if point.basis is None]
    if unanswered:
        missing = f"the curve {key} gives no latency for {', '.join(unanswered)} tokens"
        return replace(result, points=points, missing=missing, exit_code=verdict.FAILS.exit_code)
    return replace(result, points=points)


def latency(
    tables: Tables, machine: Machine | Gap, layer: Layer, backend: str | None, tokens: Sequence[int]
) -> AllToAll:
    """Choose the kernel for a machine and a layer, and estimate its latency at each token count."""
    if isinstance(machine, Gap):
        return AllToAll(None, None, gaps=[machine], exit_code=verdict.UNKNOWN.exit_code)
    kernel, rule = choose_kernel(machine, layer, backend)
    if kernel == NOT_ENABLED:
        points = [Point(number, 0.0, "disabled") for number in tokens]
        return AllToAll(kernel, rule, points=points, warnings=[machine.note] if machine.note else [])
    quant = "fp8" if layer.quant == "fp8_block" else layer.quant  # fp8_block uses the measurements of fp8
    key = Key(kernel, layer.op, quant, nodes_for(layer.ep), layer.hidden_size, layer.topk, layer.experts, layer.ep)
    return _answer(tables, key, rule, tokens, machine)


def measured_points(tables: Tables, layer: Layer, kernel: str | None, nodes: int | None) -> AllToAll:
    """List the measured points of one slice. Every part of the key is taken as given, and none is derived."""
    if kernel is None or nodes is None:
        raise InputError("--points takes the whole key: give --kernel and --nodes too")
    key = Key(kernel, layer.op, layer.quant, nodes, layer.hidden_size, layer.topk, layer.experts, layer.ep)
    return _answer(tables, key, None, None, None)

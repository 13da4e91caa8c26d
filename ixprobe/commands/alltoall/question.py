"""Which all-to-all kernel would TensorRT-LLM pick, and at what latency?"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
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
    name: str
    sm: int
    gpus_per_node: int
    note: str | None = None


@dataclass(frozen=True)
class Layer:
    op: str
    quant: str
    hidden_size: int
    topk: int
    experts: int
    ep: int


@dataclass(frozen=True)
class AllToAll:
    kernel: str | None
    rule: str | None
    key: dict[str, str | int] | None = None
    points: list[Point] = field(default_factory=list)
    missing: str | None = None
    nearest: list[dict[str, str | int]] = field(default_factory=list)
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
    """The keys that we read of a system file. It has many others."""

    node: _Node
    gpu: _Gpu | None = None


def read_system(path: Path) -> Machine:
    system = config_yaml.Document(path).validate(_SystemFile)
    sm_version = system.gpu.sm_version if system.gpu else None
    return Machine(path.stem, sm_version or 0, system.node.num_gpus_per_node)


def machine_in(report: "ReportReader") -> Machine | Gap:
    from ixprobe.report.model import Devices

    found = report.section(Devices)
    if found and found.count.value == 0:
        raise InputError(f"{report.label}: the host has no device; describe the machine with --system")
    if not found or not found.devices:
        return Gap(
            "devices", "fact", "devices", found.count.source if found else "the report has no devices; use --system"
        )
    first, number = found.devices[0], len(found.devices)
    if first.vendor != _TABLES_VENDOR:
        note = f"these are NVIDIA's kernels, and an {first.vendor} capability is no SM version, so sm counts as 0"
        return Machine(first.name or first.vendor, 0, number, note)
    capabilities = {device.capability for device in found.devices}
    if len(capabilities) > 1 or not first.capability:
        return Gap("devices", "fact", "devices", "their capability is unknown or not the same; use --system")
    return Machine(first.name or first.vendor, int(first.capability.replace(".", "")), number)


def choose_kernel(machine: Machine, layer: Layer, backend: str | None) -> tuple[str, str]:
    """The kernel, and the rule that chose it."""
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
    for label, given, known in (("op", layer.op, OPS), ("quant", layer.quant, QUANTS)):
        if given not in known:
            raise InputError(f"unknown {label} {given}{choices_hint(given, known)}")
    if not tokens:
        raise InputError("give --tokens, or --points to list what was measured")
    _check_range(hidden_size=layer.hidden_size, topk=layer.topk, experts=layer.experts, ep=layer.ep)
    for number in tokens:
        _check_range(tokens=number)


def _same_device(machine: str, measured_on: str) -> bool:
    """By model number: gb200.yaml is an NVIDIA GB200, and b200_sxm.yaml is not."""
    ours, theirs = (set(re.findall(r"[a-z]*\d+[a-z]*", name.lower())) for name in (machine, measured_on))
    return bool(ours & theirs)


def _answer(
    tables: Tables, key: Key, rule: str | None, tokens: Sequence[int] | None, machine: Machine | None
) -> AllToAll:
    curve = tables.curves().get(key._replace(quant=key.quant.lower()))
    warnings = [f"{path} does not exist, and was skipped" for path in tables.skipped]
    warnings += [machine.note] if machine and machine.note else []
    if strange := sorted({each.op for each in tables.curves()} - set(OPS)):
        warnings.append(f"rows with the unknown op {some(strange)} answer no query{did_you_mean(strange[0], OPS)}")
    if odd := [str(number) for number, value in (curve or {}).items() if not 0 <= value < math.inf]:
        warnings.append(f"the table's latency at {some(odd)} tokens is negative or no number")
    if not curve:
        nearest = [each._asdict() for each in tables.nearest(key)]
        missing = f"no slice {key} in {tables.location}"
        return AllToAll(
            key.kernel, rule, key._asdict(), [], missing, nearest, warnings, exit_code=verdict.FAILS.exit_code
        )
    if machine and (others := sorted(each for each in tables.devices[key] if not _same_device(machine.name, each))):
        warnings.append(f"the table was measured on {', '.join(others)}, and the machine is {machine.name}")
    points = [estimate(curve, number) for number in tokens or sorted(curve)]
    if lacking := [str(point.tokens) for point in points if point.basis is None]:
        missing = f"the curve {key} gives no latency for {', '.join(lacking)} tokens"
        return AllToAll(
            key.kernel, rule, key._asdict(), points, missing, warnings=warnings, exit_code=verdict.FAILS.exit_code
        )
    return AllToAll(key.kernel, rule, key._asdict(), points, warnings=warnings)


def latency(
    tables: Tables, machine: Machine | Gap, layer: Layer, backend: str | None, tokens: Sequence[int]
) -> AllToAll:
    if isinstance(machine, Gap):
        return AllToAll(None, None, gaps=[machine], exit_code=verdict.UNKNOWN.exit_code)
    kernel, rule = choose_kernel(machine, layer, backend)
    if kernel == NOT_ENABLED:
        points = [Point(number, 0.0, "disabled") for number in tokens]
        return AllToAll(kernel, rule, points=points, warnings=list(filter(None, [machine.note])))
    quant = "fp8" if layer.quant == "fp8_block" else layer.quant
    key = Key(kernel, layer.op, quant, nodes_for(layer.ep), layer.hidden_size, layer.topk, layer.experts, layer.ep)
    return _answer(tables, key, rule, tokens, machine)


def measured_points(tables: Tables, layer: Layer, kernel: str | None, nodes: int | None) -> AllToAll:
    """Every part of the key is taken literally."""
    if kernel is None or nodes is None:
        raise InputError("--points takes the whole key: give --kernel and --nodes too")
    key = Key(kernel, layer.op, layer.quant, nodes, layer.hidden_size, layer.topk, layer.experts, layer.ep)
    return _answer(tables, key, None, None, None)

"""Devices from any tool's text, by its profile's patterns; and from the kernel's topology files."""

import os
import re
from collections.abc import Iterator

from ixprobe.formats import kfd
from ixprobe.profiles.model import DeviceRules, DeviceTool
from ixprobe.report.model import Fact
from ixprobe.scanning.probe_context import Outcome
from ixprobe.scanning.stack_context import StackContext
from ixprobe.support.errors import describe
from ixprobe.support.text import version_key, without_colours

from .smi import Answer, Values, known

TOPOLOGY = "the kernel's topology"
_PER_MIB = {"memory_kib": 1 << 10, "memory_bytes": 1 << 20}


def _first(pattern: str, text: str) -> str | None:
    match = re.search(pattern, text, re.MULTILINE)
    return match[1] if match else None


def _texts_of_devices(tool: DeviceTool, text: str) -> Iterator[str]:
    starts = [match.start() for match in re.finditer(tool.starts, text, re.MULTILINE)]
    for start, end in zip(starts, [*starts[1:], len(text)], strict=False):
        if tool.only is None or re.search(tool.only, text[start:end], re.MULTILINE):
            yield text[start:end]


def _device(tool: DeviceTool, text: str) -> Values:
    found: dict[str, str | None] = {key: _first(pattern, text) for key, pattern in tool.fields.items()}
    for key, per_mib in _PER_MIB.items():
        amount = found.pop(key, None)
        if amount and re.fullmatch(r"[0-9]{1,18}", amount):
            found["memory_mib"] = str(int(amount) // per_mib)
    return known(found)


def of_tool(tool: DeviceTool, outcome: Outcome) -> Answer:
    source, text = " ".join([tool.program, *tool.arguments[:1]]), without_colours(outcome.stdout)
    if outcome.failure:
        return Answer(source, problem=outcome.why())
    if not re.search(tool.starts, text, re.MULTILINE):
        return Answer(source, problem="printed no device that ixprobe can read")
    versions = known({key: _first(pattern, text) for key, pattern in tool.versions.items()})
    devices = [_device(tool, each) for each in _texts_of_devices(tool, text)]
    return Answer(source, devices, {key: Fact(value, source) for key, value in versions.items()})


def _nodes(context: StackContext, rules: DeviceRules) -> Iterator[tuple[str, kfd.Node]]:
    """Other vendors' cards use the same driver."""
    for folder in sorted(context.glob(rules.topology or "", "*"), key=lambda path: version_key(os.path.basename(path))):
        try:
            node = kfd.node(context.files.read_text(f"{folder}/properties"))
        except OSError as error:  # as for a card that the container was not given
            context.gap(folder, f"this device cannot be read: {describe(error)}")
            continue
        if node.is_a_gpu and node.pci_vendor == int(rules.pci_vendor or "0", 16):
            yield folder, node


def _memory_mib(context: StackContext, folder: str) -> int | None:
    try:
        size = kfd.bank_bytes(context.files.read_text(f"{folder}/mem_banks/0/properties"))
    except OSError:
        return None
    return size and size >> 20


def of_topology(context: StackContext, rules: DeviceRules) -> list[Answer]:
    """Each part of a split card is a device, as it is to programs. They share the card's address."""
    if rules.topology is None or not context.files.is_dir(rules.topology):
        return []
    addresses: dict[object, str] = {}
    devices: list[Values] = []
    for folder, node in _nodes(context, rules):
        values: dict[str, str | int | None] = {
            "pci_address": addresses.setdefault(node.card or folder, node.pci_address),
            "architecture": node.architecture,
            "warp_size": node.warp_size,
            "multiprocessors": node.multiprocessors,
            "memory_mib": _memory_mib(context, folder),
        }
        devices.append({key: value for key, value in values.items() if value})
    return [Answer(TOPOLOGY, devices or None)]

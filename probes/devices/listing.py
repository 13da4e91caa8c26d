"""List devices from a tool's output, by the patterns in its profile, and from the kernel's topology files."""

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

from .smi import Answer, Values, normalise

TOPOLOGY = "the kernel's topology"
_PER_MIB = {"memory_kib": 1 << 10, "memory_bytes": 1 << 20}


def _first_capture(pattern: str, text: str) -> str | None:
    """Return the first group of a pattern's first match, or None."""
    match = re.search(pattern, text, re.MULTILINE)
    return match[1] if match else None


def _device_sections(tool: DeviceTool, text: str) -> Iterator[str]:
    """Split a tool's output at the start of each device, and yield the sections that its profile accepts."""
    starts = [match.start() for match in re.finditer(tool.starts, text, re.MULTILINE)]
    for start, end in zip(starts, [*starts[1:], len(text)], strict=False):
        if tool.only is None or re.search(tool.only, text[start:end], re.MULTILINE):
            yield text[start:end]


def _parse_device(tool: DeviceTool, text: str) -> Values:
    """Extract one device's fields from its section, with the memory size converted to MiB."""
    fields: dict[str, str | None] = {key: _first_capture(pattern, text) for key, pattern in tool.fields.items()}
    for key, per_mib in _PER_MIB.items():
        amount = fields.pop(key, None)
        if amount and re.fullmatch(r"[0-9]{1,18}", amount):
            fields["memory_mib"] = str(int(amount) // per_mib)
    return normalise(fields)


def of_tool(tool: DeviceTool, outcome: Outcome) -> Answer:
    """Parse the outcome of running a tool into its devices and versions, or its problem."""
    source = " ".join([tool.program, *tool.arguments[:1]])
    text = without_colours(outcome.stdout)
    if outcome.failure:
        return Answer(source, problem=outcome.why())
    if not re.search(tool.starts, text, re.MULTILINE):
        return Answer(source, problem="printed no device that ixprobe can read")
    versions = normalise({key: _first_capture(pattern, text) for key, pattern in tool.versions.items()})
    devices = [_parse_device(tool, section) for section in _device_sections(tool, text)]
    return Answer(source, devices, {key: Fact(value, source) for key, value in versions.items()})


def _gpu_nodes(context: StackContext, rules: DeviceRules) -> Iterator[tuple[str, kfd.Node]]:
    """Yield the folder and properties of each GPU of this vendor. Other vendors' cards use the same driver."""
    folders = context.glob(rules.topology or "", "*")
    for folder in sorted(folders, key=lambda path: version_key(os.path.basename(path))):  # in numeric order
        try:
            node = kfd.node(context.files.read_text(f"{folder}/properties"))
        except OSError as error:  # as for a card that the container was not given
            context.gap(folder, f"this device cannot be read: {describe(error)}")
            continue
        if node.is_a_gpu and node.pci_vendor == int(rules.pci_vendor or "0", 16):
            yield folder, node


def _memory_mib(context: StackContext, folder: str) -> int | None:
    """Return the size of a node's first memory bank in MiB, or None if it cannot be read."""
    try:
        size = kfd.bank_bytes(context.files.read_text(f"{folder}/mem_banks/0/properties"))
    except OSError:
        return None
    if size is None:
        return None
    return size >> 20


def _used_mib(context: StackContext, pci_address: str) -> int | None:
    """Return how much of an AMD card's memory is in use, or None if that cannot be read."""
    try:
        return int(context.files.read_text(f"/sys/bus/pci/devices/{pci_address}/mem_info_vram_used")) >> 20
    except (OSError, ValueError):
        return None


def of_topology(context: StackContext, rules: DeviceRules) -> list[Answer]:
    """Return the devices in the kernel's kfd topology, as a list of at most one answer.

    Each partition of a card is a device, as it is to programs. The partitions share the card's PCI address.
    """
    if rules.topology is None or not context.files.is_dir(rules.topology):
        return []
    addresses: dict[object, str] = {}
    devices: list[Values] = []
    for folder, node in _gpu_nodes(context, rules):
        values: dict[str, str | int | None] = {
            "pci_address": addresses.setdefault(node.card or folder, node.pci_address),
            "architecture": node.architecture,
            "warp_size": node.warp_size,
            "multiprocessors": node.multiprocessors,
            "memory_mib": _memory_mib(context, folder),
        }
        values["used_mib"] = _used_mib(context, node.pci_address)
        number = os.path.basename(folder)
        if number.isdigit():
            values["node"] = int(number)
        devices.append({key: value for key, value in values.items() if value})
    return [Answer(TOPOLOGY, devices or None)]

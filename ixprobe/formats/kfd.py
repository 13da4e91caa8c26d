"""Parse the sysfs topology files of AMD's kfd kernel driver. Each line holds a name and a decimal number."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Node:
    """A node of the kfd topology: a CPU, a GPU, or one partition of a GPU."""

    is_a_gpu: bool
    pci_vendor: int
    card: int  # a serial number that all partitions of one card share; 0 if there is none
    pci_address: str
    architecture: str | None  # such as gfx90a; None with old kernels, which do not report it
    warp_size: int | None
    multiprocessors: int | None


def _properties(text: str) -> dict[str, int]:
    return {name: int(number) for name, number in re.findall(r"^(\w+) (\d{1,20})\s*$", text, re.MULTILINE)}


def _architecture(version: int) -> str | None:
    """Convert a gfx_target_version such as 90010 to a name such as gfx90a."""
    major, minor, step = version // 10000, version // 100 % 100, version % 100
    return f"gfx{major}{minor:x}{step:x}" if version else None


def _pci_address(domain: int, location: int) -> str:
    """Format a PCI address. `location` packs the bus (8 bits), the device (5 bits) and the function (3 bits)."""
    return f"{domain:04x}:{location >> 8:02x}:{location >> 3 & 0x1F:02x}.{location & 7}"


def node(text: str) -> Node:
    """Parse a node's `properties` file."""
    values = _properties(text)
    simds = values.get("simd_count", 0)
    simds_per_compute_unit = values.get("simd_per_cu")
    return Node(
        is_a_gpu=simds > 0,
        pci_vendor=values.get("vendor_id", 0),
        card=values.get("unique_id", 0),
        pci_address=_pci_address(values.get("domain", 0), values.get("location_id", 0)),
        architecture=_architecture(values.get("gfx_target_version", 0)),
        warp_size=values.get("wave_front_size") or None,
        multiprocessors=simds // simds_per_compute_unit if simds_per_compute_unit else None,
    )


def bank_bytes(text: str) -> int | None:
    """Return the size that a memory bank's `properties` file states."""
    return _properties(text).get("size_in_bytes")

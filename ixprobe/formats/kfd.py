"""The files in which the kernel's kfd driver describes each of its nodes: lines of a name and a decimal number."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Node:
    is_a_gpu: bool
    pci_vendor: int
    card: int  # a serial number that the parts of a split card share; 0 if there is none
    pci_address: str
    architecture: str | None  # old kernels do not tell
    warp_size: int | None
    multiprocessors: int | None


def _properties(text: str) -> dict[str, int]:
    return {name: int(number) for name, number in re.findall(r"^(\w+) (\d{1,20})\s*$", text, re.MULTILINE)}


def _architecture(version: int) -> str | None:
    major, minor, step = version // 10000, version // 100 % 100, version % 100
    return f"gfx{major}{minor:x}{step:x}" if version else None


def _pci_address(domain: int, location: int) -> str:
    return f"{domain:04x}:{location >> 8:02x}:{location >> 3 & 0x1F:02x}.{location & 7}"


def node(text: str) -> Node:
    values = _properties(text)
    simds, simds_in_each = values.get("simd_count", 0), values.get("simd_per_cu")
    return Node(
        is_a_gpu=simds > 0,
        pci_vendor=values.get("vendor_id", 0),
        card=values.get("unique_id", 0),
        pci_address=_pci_address(values.get("domain", 0), values.get("location_id", 0)),
        architecture=_architecture(values.get("gfx_target_version", 0)),
        warp_size=values.get("wave_front_size") or None,
        multiprocessors=simds // simds_in_each if simds_in_each else None,
    )


def bank_bytes(text: str) -> int | None:
    return _properties(text).get("size_in_bytes")

"""The records that the parsers of binaries return. Reports store them unchanged.

The docstrings of the dataclasses are also published as descriptions in docs/schemas/elf.schema.json.
"""

from dataclasses import dataclass
from typing import NamedTuple


class Symbol(NamedTuple):
    """A dynamic symbol that a library exports or imports."""

    mangled: str  # empty in a demangled dump
    tag: str  # "@@VERSION" for a default version and "@VERSION" for any other, as nm writes it
    role: str  # export, import
    type: str  # func, object, ifunc, tls, notype
    binding: str  # global, weak, unique
    size: str
    demangled: str  # empty where it equals `mangled`

    @property
    def name(self) -> str:
        """Return the demangled name if there is one, and otherwise the mangled name."""
        return self.demangled or self.mangled

    @property
    def version(self) -> str | None:
        """Return the symbol version without its "@" signs, or None for an unversioned symbol."""
        return self.tag.lstrip("@") or None

    @property
    def is_export(self) -> bool:
        return self.role == "export"


class Kernel(NamedTuple):
    """A GPU kernel in a library."""

    mangled: str
    architectures: str  # comma-separated; empty where they are unknown
    name: str  # the demangled name


@dataclass(frozen=True)
class DeviceCode:
    """The containers of one library that hold the same architectures."""

    vendor: str
    containers: int  # the number of fatbin containers or offload bundles
    machine_code: list[str]  # architectures, such as sm_80 or gfx90a
    ptx: list[str]  # virtual architectures, such as compute_80
    empty: bool = False  # True if the containers hold no code, so that no device needs them
    ptx_isa: str | None = None  # the newest PTX ISA version in the containers


@dataclass(frozen=True)
class Dump:
    """What an `nm -D` dump covers."""

    file: str
    types: str  # the symbol type letters that occur in it, as nm prints them
    demangled: bool

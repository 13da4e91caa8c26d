"""What the readers of binaries give. Reports store these as they are."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

from ixprobe.formats.cxx.names import demangle

# For `demangled`, in a scan that is never stored: demangling takes most of its time, and few names are ever shown.
NOT_DEMANGLED = "?"
_demangled = functools.lru_cache(maxsize=50_000)(demangle)  # many libraries import the same names


class Symbol(NamedTuple):
    mangled: str  # empty in a demangled dump
    tag: str  # "@@VERSION" for a default version, "@VERSION" for any other, as nm writes it
    role: str  # export, import
    type: str  # func, object, ifunc, tls, notype
    binding: str  # global, weak, unique
    size: str
    demangled: str  # empty where it equals `mangled`

    @property
    def name(self) -> str:
        if self.demangled == NOT_DEMANGLED:
            return _demangled(self.mangled)
        return self.demangled or self.mangled

    @property
    def version(self) -> str | None:
        return self.tag.lstrip("@") or None

    @property
    def is_export(self) -> bool:
        return self.role == "export"


class Kernel(NamedTuple):
    mangled: str
    architectures: str
    name: str


@dataclass(frozen=True)
class DeviceCode:
    """The containers of one library that hold the same architectures."""

    vendor: str
    containers: int
    machine_code: list[str]
    ptx: list[str]
    empty: bool = False  # they hold no code, so no device needs them
    ptx_isa: str | None = None  # the newest version of the PTX language in them


@dataclass(frozen=True)
class Dump:
    """What an `nm -D` dump covers."""

    file: str
    types: str
    demangled: bool

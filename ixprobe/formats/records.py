"""What the readers of binaries give. Reports store these as they are."""

from dataclasses import dataclass
from typing import NamedTuple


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

"""Libraries, and what their machine code shows."""

import os
from dataclasses import dataclass, field
from typing import Literal

from ixprobe.formats.records import DeviceCode, Dump


@dataclass(frozen=True)
class Library:
    path: str
    table: str
    exports: int
    imports: int
    role: Literal["stack", "dependency"] = "stack"
    aliases: list[str] = field(default_factory=list)
    soname: str | None = None
    machine: str | None = None
    build_id: str | None = None
    needed: list[str] = field(default_factory=list)
    rpath: list[str] = field(default_factory=list)
    runpath: list[str] | None = None
    versions: list[str] = field(default_factory=list)
    version_needs: dict[str, list[str]] = field(default_factory=dict)
    pybind11_abi: str | None = None
    device_code: list[DeviceCode] = field(default_factory=list)
    kernel_table: str | None = None
    dump: Dump | None = None
    filters: list[str] = field(default_factory=list)  # DT_FILTER: these load too, and their symbols come first
    auxiliaries: list[str] = field(default_factory=list)  # DT_AUXILIARY: the same, where they exist
    no_default_folders: bool = False  # linked with -z nodefaultlib
    refuses_dlopen: bool = False  # a program, or linked with -z nodlopen
    python_versions: list[str] = field(default_factory=list)  # a module that checks its Python was built for one
    checksum: str | None = None  # its size and CRC-32, in a report that is stored

    @property
    def name(self) -> str:
        return os.path.basename(self.path)

    @property
    def names(self) -> set[str]:
        """All that it can be needed by."""
        return {self.name, self.soname or self.name, *map(os.path.basename, self.aliases)}


@dataclass(frozen=True)
class Opening:
    """A file of a Python package that opens binaries by their paths, with ctypes or importlib."""

    by: str
    package: str  # its outermost folder
    libraries: list[str]
    for_everyone: bool  # with RTLD_GLOBAL
    module_names: list[str] = field(default_factory=list)  # under which it imports files of other names


@dataclass(frozen=True)
class Elf:
    """elf.yaml"""

    libraries: list[Library]
    skipped: dict[str, str]
    not_found: dict[str, list[str]]
    openings: list[Opening] = field(default_factory=list)


@dataclass(frozen=True)
class CompiledLibrary:
    """One whose machine code was read."""

    path: str
    calls: str | None  # its table of calls, if any lead to a kernel or to another library
    kernels: str | None  # its table of kernels
    functions: int
    ops: int
    op_namespaces: list[str]
    unread_ops: list[str | None]  # the namespace of each definition that was not understood, if known
    unread_kernels: int


@dataclass(frozen=True)
class Native:
    """native.yaml"""

    libraries: list[CompiledLibrary]
    not_read: dict[str, str]  # modules and op libraries, and why

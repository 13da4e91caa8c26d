"""The sections elf.yaml and native.yaml: shared libraries, and what their machine code shows."""

import os
from dataclasses import dataclass, field
from typing import Literal

from ixprobe.formats.records import DeviceCode, Dump


# One ELF file, or one text dump of a library's symbols.
@dataclass(frozen=True)
class Library:
    path: str
    table: str  # the name of its symbol table in the report
    exports: int  # the number of exported symbols
    imports: int  # the number of imported symbols
    role: Literal["stack", "dependency"] = "stack"
    aliases: list[str] = field(default_factory=list)  # other paths that lead to this file
    soname: str | None = None
    machine: str | None = None
    build_id: str | None = None
    needed: list[str] = field(default_factory=list)  # DT_NEEDED
    rpath: list[str] = field(default_factory=list)
    runpath: list[str] | None = None
    versions: list[str] = field(default_factory=list)  # the symbol versions that it defines
    version_needs: dict[str, list[str]] = field(default_factory=dict)  # the versions that it requires, by library
    pybind11_abi: str | None = None
    device_code: list[DeviceCode] = field(default_factory=list)
    kernel_table: str | None = None  # the name of the table of the kernels in its device code
    dump: Dump | None = None  # set if it was read from a text dump, and not from the binary
    filters: list[str] = field(default_factory=list)  # DT_FILTER: these load too, and their symbols come first
    auxiliaries: list[str] = field(default_factory=list)  # DT_AUXILIARY: the same, where they exist
    no_default_folders: bool = False  # linked with -z nodefaultlib
    refuses_dlopen: bool = False  # an executable, or linked with -z nodlopen
    executable_stack: bool = False  # it asks the loader for one
    static_tls_bytes: int = 0  # its thread-local variables, if it is marked DF_STATIC_TLS
    python_versions: list[str] = field(default_factory=list)  # if a module checks its Python, the versions it accepts
    checksum: str | None = None  # its size and CRC-32; only in a stored report

    @property
    def name(self) -> str:
        return os.path.basename(self.path)

    @property
    def names(self) -> set[str]:
        """Return every name by which a dependency can refer to it: its file name, its soname and its aliases."""
        return {self.name, self.soname or self.name, *map(os.path.basename, self.aliases)}


@dataclass(frozen=True)
class Opening:
    """A file of a Python package that opens binaries by their paths, with ctypes or importlib."""

    by: str  # the path of the Python file
    package: str  # the outermost folder of its package
    libraries: list[str]
    for_everyone: bool  # True if it uses RTLD_GLOBAL
    module_names: list[str] = field(default_factory=list)  # module names under which it imports files named otherwise


@dataclass(frozen=True)
class Elf:
    """elf.yaml"""

    libraries: list[Library]
    skipped: dict[str, str]  # the reason why each of these paths was not read
    not_found: dict[str, list[str]]  # each dependency that was not found, with the libraries that need it
    openings: list[Opening] = field(default_factory=list)


# A library whose machine code was analysed, such as an extension module or a library of torch ops.
@dataclass(frozen=True)
class CompiledLibrary:
    """One whose machine code was read."""

    path: str
    calls: str | None  # the name of its call table, if any call leads to a kernel or to another library
    kernels: str | None  # the name of its kernel table
    functions: int  # the number of functions that it offers to Python
    ops: int  # the number of op overloads that it defines
    op_namespaces: list[str]
    unread_ops: list[str | None]  # the namespace of each definition that was not understood, if known
    unread_kernels: int


@dataclass(frozen=True)
class Native:
    """native.yaml"""

    libraries: list[CompiledLibrary]
    not_read: dict[str, str]  # the reason why each of these modules and op libraries was not analysed

"""What the YAML files of a report hold. The JSON Schemas are generated from these classes."""

import os
from dataclasses import dataclass, field
from typing import Literal

from ixprobe.findings.gap import Gap
from ixprobe.findings.problem import Site
from ixprobe.formats.records import DeviceCode, Dump

FORMAT_VERSION = 2
NAMED_INTERPRETER = "--python"


@dataclass(frozen=True)
class Fact:
    """A value and where it came from. Without a value, `source` says why it is unknown."""

    value: str | int | None
    source: str


@dataclass(frozen=True)
class Summary:
    source: Literal["host", "image", "files"]
    paths: list[str]
    live: bool
    stack: str | None
    sdk_version: str | None
    libraries: int
    exports: int
    imports: int


@dataclass(frozen=True)
class Index:
    """report.yaml"""

    version: int
    summary: Summary
    probes: dict[str, Literal["ok", "failed", "skipped", "not-applicable"]]
    gaps: list[Gap]
    files: dict[str, str]
    ixprobe: str
    created: str  # last and required, so that a cut file is noticed


@dataclass(frozen=True)
class Interpreter:
    path: str
    executable: str
    version: str
    extension_suffixes: list[str]
    search_path: list[str]
    source: str  # why this one

    @property
    def was_named(self) -> bool:
        return self.source == NAMED_INTERPRETER


@dataclass(frozen=True)
class Loader:
    library_path: list[str]
    preload: list[str]
    default_folders: list[str]
    cache: dict[str, list[str]]


@dataclass(frozen=True)
class Host:
    """host.yaml"""

    os: Fact
    machine: Fact
    glibc: Fact
    libstdcxx: Fact
    container: Fact
    environment: dict[str, str]
    python: Interpreter | None
    loader: Loader


@dataclass(frozen=True)
class Root:
    path: str
    stack: str | None
    version: Fact
    active: bool
    source: str


@dataclass(frozen=True)
class Distribution:
    name: str
    version: str
    source: str


@dataclass(frozen=True)
class Toolchain:
    """How the stack's profile says to compile device code. `{arch}` stands for a device architecture."""

    device_flags: list[str]
    include_dirs: list[str]
    library_dirs: list[str]
    python_dirs: list[str]


@dataclass(frozen=True)
class Sdk:
    """sdk.yaml"""

    stack: str | None
    vendor: str | None
    root: Fact
    version: Fact
    roots: list[Root]
    compiler: Fact
    compiler_version: Fact
    cutlass: Fact
    cxx11_abi: Fact
    toolchain: Toolchain
    key_libraries: dict[str, Fact]
    packages: list[Distribution]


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
class Device:
    """Null is unknown. `sources` names where each other value came from."""

    index: int
    vendor: str
    name: str | None = None
    memory_mib: int | None = None
    pci_address: str | None = None
    capability: str | None = None
    architecture: str | None = None
    warp_size: int | None = None
    multiprocessors: int | None = None
    shared_memory_per_block: int | None = None
    shared_memory_per_multiprocessor: int | None = None
    sources: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class DriverLibrary:
    """The driver's library that loads on the host, and what it answers."""

    path: str
    cuda: str | None  # the newest CUDA that it runs
    status: int  # what initialising it returns


@dataclass(frozen=True)
class Devices:
    """devices.yaml. A count of 0 is "no device"; a null count is "could not ask"."""

    count: Fact
    driver: Fact
    management_library: Fact
    cuda: Fact
    visibility: dict[str, str]
    devices: list[Device]
    driver_library: DriverLibrary | None = None
    kernel_module: Fact | None = None  # its version


@dataclass(frozen=True)
class Copy:
    path: str
    version: str | None
    wins: bool
    why: str


@dataclass(frozen=True)
class Package:
    name: str
    copies: list[Copy]
    plugin: bool
    requested: bool  # by --package, so that another scan may lack it without its being absent
    modules: int
    imported: bool


@dataclass(frozen=True)
class Installed:
    """A distribution, as its metadata describes it."""

    name: str
    version: str
    path: str  # of the metadata
    wins: bool = True  # False for a second one of this name
    requires: list[str] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    modules: list[str] = field(default_factory=list)  # what `import` takes
    owns: list[str] = field(default_factory=list)  # files and whole folders, from the folder of the metadata
    lost: list[str] = field(default_factory=list)  # libraries that it installed, and that are gone
    editable: str | None = None  # the folder of its source
    installer: str | None = None
    scripts: list[str] = field(default_factory=list)  # the modules of its commands

    @property
    def site(self) -> str:
        return os.path.dirname(self.path)


@dataclass(frozen=True)
class TorchBuild:
    version: str
    flavour: str | None  # a platform's name; null where nothing tells
    runtime: str | None  # the version of CUDA or HIP that it is built for
    source: str


@dataclass(frozen=True)
class Shadow:
    """`import` takes something else than the files of a distribution."""

    module: str
    distribution: str
    winner: str
    place: str  # such as PYTHONPATH, or the working directory
    loser: str
    lacks: str | None  # what only the loser has
    winning_distribution: str | None = None
    losing_version: str | None = None


WORKING_DIRECTORY = "the working directory"


@dataclass(frozen=True)
class Packages:
    """packages.yaml"""

    distributions: list[Installed]
    markers: dict[str, str]  # what the markers of requirements are held against
    torch: TorchBuild | None
    shadows: list[Shadow]
    stack: list[str]  # the distributions whose binaries or Python were read
    requested: list[str]  # those of them that the user named


@dataclass(frozen=True)
class Replacement:
    name: str
    by: str


@dataclass(frozen=True)
class Plugin:
    """An entry point that a framework loads."""

    target: str  # module:function
    distribution: str
    source: str  # the file that declares it
    group: str = ""
    name: str = ""

    @property
    def package(self) -> str:
        return self.target.replace(":", ".").partition(".")[0]


@dataclass(frozen=True)
class FailedImport:
    """Where the error of an `import` gap was raised."""

    subject: str
    frames: list[Site]  # the outermost first


@dataclass(frozen=True)
class Python:
    """python.yaml"""

    packages: list[Package]
    replaced: list[Replacement]
    plugins: list[Plugin] = field(default_factory=list)
    installed: list[str] | None = None  # every name that the interpreter can import at the top; None for files
    switches: dict[str, str | None] | None = (
        None  # the profiles' variables that are set; None for a value that is not kept
    )
    failed_imports: list[FailedImport] = field(default_factory=list)


@dataclass(frozen=True)
class Ops:
    """ops.yaml"""

    live: bool
    count: int
    libraries: dict[str, list[str]]  # the namespaces that each library registers ops in
    # For the subject of an `ops` gap, the only namespaces that it can touch. One that is not here can touch any.
    unread_namespaces: dict[str, list[str]] = field(default_factory=dict)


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


LeafStatus = Literal["native", "triton", "python", "stub", "missing", "mismatch", "unknown"]


@dataclass(frozen=True)
class End:
    name: str
    status: LeafStatus
    guarded: bool
    library: str | None


@dataclass(frozen=True)
class Chain:
    name: str
    broken: bool
    ends: list[End]
    tree: list[str]


@dataclass(frozen=True)
class Dispatch:
    """dispatch.yaml"""

    chains: list[Chain]


SECTIONS: dict[str, type] = {
    "host": Host,
    "sdk": Sdk,
    "elf": Elf,
    "devices": Devices,
    "packages": Packages,
    "native": Native,
    "python": Python,
    "ops": Ops,
    "dispatch": Dispatch,
}

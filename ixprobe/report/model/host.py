"""The sections host.yaml, sdk.yaml and devices.yaml."""

from dataclasses import dataclass, field

from ixprobe.report.model.index import Fact


# The Python interpreter of the scanned stack.
@dataclass(frozen=True)
class Interpreter:
    path: str
    executable: str
    version: str
    extension_suffixes: list[str]
    search_path: list[str]  # sys.path
    source: str  # the reason why this interpreter was chosen
    named: bool | None = None  # True if the user named it; None in a report of ixprobe 0.1
    headers: str | None = None  # the folder where its Python.h belongs

    @property
    def was_named(self) -> bool:
        """Tell whether the user chose this interpreter. A report of ixprobe 0.1 records that only in `source`."""
        if self.named is None:
            return self.source == "--python"
        return self.named


# The settings of the dynamic loader.
@dataclass(frozen=True)
class Loader:
    library_path: list[str]  # LD_LIBRARY_PATH
    preload: list[str]
    default_folders: list[str]
    cache: dict[str, list[str]]  # the paths in ld.so.cache, by soname
    # The subfolders that it tries first in each folder, such as glibc-hwcaps/x86-64-v3. None if it was not asked.
    subfolders: list[str] | None = None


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
    # What a just-in-time build needs. The value is a path, or null if there is none.
    c_compiler: Fact | None = None
    python_header: Fact | None = None


# A folder in which an SDK is installed.
@dataclass(frozen=True)
class Root:
    path: str
    stack: str | None
    version: Fact
    active: bool
    source: str


# The name and version of a package that belongs to the stack.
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
    # scripts that add their folder's libraries to the search path
    setup_scripts: list[str] = field(default_factory=list)


# One GPU.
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
    features: list[str] = field(default_factory=list)  # such as xnack-, which device code may require
    hidden: bool = False  # True if a variable such as CUDA_VISIBLE_DEVICES hides it from programs
    busy: bool = False  # True if a job holds it; asked only for trials
    node: int | None = None  # its number in the kernel's topology, for an AMD card


@dataclass(frozen=True)
class DriverLibrary:
    """The driver's library that loads on the host, and what it answers."""

    path: str
    cuda: str | None  # the newest CUDA version that it supports
    status: int  # the return code of its initialization call


@dataclass(frozen=True)
class Devices:
    """devices.yaml. A count of 0 is "no device"; a null count is "could not ask"."""

    count: Fact
    driver: Fact
    management_library: Fact
    cuda: Fact
    visibility: dict[str, str]  # variables such as CUDA_VISIBLE_DEVICES, with their values
    devices: list[Device]
    driver_library: DriverLibrary | None = None
    kernel_module: Fact | None = None  # the version of the driver's kernel module

"""The host, its SDK and its devices."""

from dataclasses import dataclass, field

from ixprobe.report.model.index import Fact


@dataclass(frozen=True)
class Interpreter:
    path: str
    executable: str
    version: str
    extension_suffixes: list[str]
    search_path: list[str]
    source: str  # why this one
    named: bool | None = None  # by the user; null in a report of ixprobe 0.1, which has only `source`

    @property
    def was_named(self) -> bool:
        return self.source == "--python" if self.named is None else self.named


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
    setup_scripts: list[str] = field(default_factory=list)  # each puts the libraries under its folder on the path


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
    features: list[str] = field(default_factory=list)  # such as xnack-, which device code may ask for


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

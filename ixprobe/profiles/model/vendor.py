"""The sections of a vendor profile, a file in vendors/. `Vendor`, at the end, is the whole file."""

from dataclasses import dataclass, field
from typing import Literal

from ixprobe.profiles.model.common import Family, KernelForm, MachineCode, Packages, Platform
from ixprobe.profiles.values import AbsolutePath, Form, Name, Pattern, PciNumber, ProgramName, Range, ValuePattern
from ixprobe.support.config_yaml import OneOrMore, Section


@dataclass(frozen=True)
class Roots(Section):
    """Where the SDK is installed. Paths are relative to its root, unless they are `places`."""

    markers: OneOrMore[str]  # globs; a root holds at least one of these
    variables: OneOrMore[str] = field(default_factory=list)  # environment variables that may name a root
    places: OneOrMore[AbsolutePath] = field(default_factory=list)  # globs for the usual roots
    library_dirs: OneOrMore[str] = field(default_factory=lambda: ["lib64", "lib"])
    python_dirs: OneOrMore[str] = field(default_factory=list)
    include_dirs: OneOrMore[str] = field(default_factory=lambda: ["include"])
    program_dirs: OneOrMore[str] = field(default_factory=lambda: ["bin"])
    # Scripts that put the SDK's libraries on the library path.
    setup_scripts: OneOrMore[str] = field(default_factory=list)
    wheel_package: str | None = None  # the package folder into which pip installs the SDK
    wheel_distribution: str | None = None  # a glob for the distribution that marks such an SDK and has its version


@dataclass(frozen=True)
class VersionPatterns(Section):
    """Where the SDK's version is read."""

    files: dict[str, ValuePattern] = field(default_factory=dict)  # a pattern for each file glob under the root
    root_name: ValuePattern | None = None  # applied to the path of the root
    wheel: ValuePattern | None = None  # applied to the version of an installed package


# The SDK's compiler for device code.
@dataclass(frozen=True)
class Compiler(Section):
    path: str  # relative to the root
    version: ValuePattern | None = None  # applied to the output of `--version`
    device_flags: dict[Range, OneOrMore[str]] = field(default_factory=dict)  # the flags for each range of SDK versions
    cutlass: OneOrMore[str] = field(default_factory=list)  # include folders that may hold the CUTLASS headers
    root_variable: str | None = None  # the variable that gives torch's extension builder the root, if not the usual one


# A device architecture, and the cards that have it.
@dataclass(frozen=True)
class Architecture(Section):
    name: str
    capability: str  # the compute capability, such as 7.1
    devices: OneOrMore[str]  # the names of the cards that have it


@dataclass(frozen=True)
class DriverApi(Section):
    """A library that offers the CUDA driver API."""

    library: str
    hidden_by: str  # the environment variable that hides devices from this library


# The properties of a device that a tool's output can give.
DeviceField = Literal[
    "name",
    "architecture",
    "features",
    "pci_address",
    "memory_mib",
    "memory_kib",
    "memory_bytes",
    "warp_size",
    "multiprocessors",
    "node",
]


@dataclass(frozen=True)
class DeviceTool(Section):
    """A program that lists the devices as text. Its arguments must only read."""

    program: ProgramName
    starts: Pattern  # matches the start of each device's part of the output
    fields: dict[DeviceField, ValuePattern]  # applied to each device's part
    arguments: OneOrMore[str] = field(default_factory=list)
    only: Pattern | None = None  # a part counts only if this matches, for a tool that also lists other things
    versions: dict[Literal["driver", "management_library"], ValuePattern] = field(default_factory=dict)


@dataclass(frozen=True)
class Override(Section):
    """A variable that makes every device pass for another. With `_` and a node's number, it is for that node."""

    variable: str
    form: Form  # the architecture's name, with {0}, {1} and {2} for the numbers in the variable's value


# How to list the vendor's devices and learn their properties.
@dataclass(frozen=True)
class DeviceRules(Section):
    tools: OneOrMore[DeviceTool] = field(default_factory=list)
    topology: AbsolutePath | None = None  # a folder of nodes in the format of the kernel's kfd driver
    smi: ProgramName | None = None  # a program that takes nvidia-smi's arguments
    query_fields: OneOrMore[str] = field(default_factory=lambda: ["index", "name", "memory.total", "driver_version"])
    management_arguments: OneOrMore[str] = field(default_factory=list)  # make `smi` print its library's version
    management_version: ValuePattern | None = None  # applied to that output
    name: Pattern | None = None  # matches the names of the vendor's cards
    nodes: str | None = None  # a glob for the device nodes under /dev
    pci_vendor: PciNumber | None = None
    pci_classes: OneOrMore[PciNumber] = field(default_factory=list)
    visibility: OneOrMore[str] = field(default_factory=list)  # environment variables that select the visible devices
    # The variables that list the numbers of the visible devices. Each step picks from the result of the one before,
    # by the first of its variables that is set. A vendor with a driver API needs none, since that is asked.
    selection_steps: list[list[str]] = field(default_factory=list)
    # Settings under which the first of `visibility` numbers the cards as the vendor's tools do.
    in_listed_order: dict[str, str] = field(default_factory=dict)
    override: Override | None = None
    # Globs for the architectures that each runs on.
    generic_targets: dict[str, OneOrMore[str]] = field(default_factory=dict)
    without_generic_target: OneOrMore[str] = field(default_factory=list)  # architectures that none of them covers
    built_in: OneOrMore[str] = field(default_factory=list)  # integrated GPU architectures, unused beside a card
    driver_api: DriverApi | None = None
    extra_fields: OneOrMore[str] = field(default_factory=list)  # fields to ask `smi` for in a separate query
    pci_names: dict[str, str] = field(default_factory=dict)  # the card's name for each PCI device ID
    architectures: OneOrMore[Architecture] = field(default_factory=list)
    architecture_prefix: str | None = None  # the text before the capability's digits in an architecture's name, as sm_


# One release of the runtime.
@dataclass(frozen=True)
class Release(Section):
    driver: str  # the driver version that was released with it
    ptx: str  # the newest PTX version that this driver compiles


@dataclass(frozen=True)
class DriverError(Section):
    """An error of the driver or the runtime, by its code and by its words in a log."""

    kind: Literal["no-driver", "too-old", "ptx", "mismatch", "stub", "no-device", "no-access", "no-code", "no-start"]
    texts: OneOrMore[Pattern]
    codes: OneOrMore[int] = field(default_factory=list)
    remedy: str | None = None  # for the kind `no-start`


# The driver's files, its compatibility with runtimes, and its errors.
@dataclass(frozen=True)
class DriverRules(Section):
    title: str | None = None  # the name in "the … driver", if that is not the profile's name
    libraries: OneOrMore[str] = field(default_factory=list)  # globs for the libraries that the driver installs
    kernel_module: dict[str, ValuePattern] = field(default_factory=dict)  # a pattern for each file with its version
    runtime_library: ValuePattern | None = None  # reads the runtime's major version from a soname
    least: dict[str, str] = field(default_factory=dict)  # the oldest driver for each major version of the runtime
    releases: dict[str, Release] = field(default_factory=dict)  # by the version of the runtime
    errors: OneOrMore[DriverError] = field(default_factory=list)
    on_mismatch: str = "use the driver library that came with the host's driver"  # the advice for a `mismatch` error
    # Architectures that run no other's machine code, and whose own runs on no other.
    own_code_only: OneOrMore[str] = field(default_factory=list)
    runs_its_family_from: dict[str, str] = field(default_factory=dict)  # for some of them, the runtime that ends that
    renamed: dict[str, str] = field(default_factory=dict)  # the new capability digits for each old one


@dataclass(frozen=True)
class Adapter(Section):
    """A distribution that adds the vendor's device to torch. Its version starts with that of its torch."""

    distribution: str
    for_sdk: dict[str, OneOrMore[str]] = field(default_factory=dict)  # its recommended versions for each SDK version


@dataclass(frozen=True)
class LateLookup(Section):
    """An error of code that finds its functions by name as it runs, so that no import shows them."""

    text: ValuePattern  # matches the error in a log, and reads the function's name
    libraries: OneOrMore[str]  # globs for the libraries in which the function is looked up


@dataclass(frozen=True)
class Builds(Section):
    """Where Python packages that are built for this vendor come from."""

    is_own_fork: bool = False  # the packages are the vendor's forks, which a public wheel must never replace
    torch_flavour: str | None = None  # the platform whose torch build the vendor uses, if it has none of its own
    # The URL of the wheel index; `{runtime}` stands for a version such as 12.8, `{digits}` for 128.
    index: str | None = None
    runtimes: OneOrMore[str] = field(default_factory=list)  # the runtime versions that the index has had builds for
    last_runtimes: dict[str, str] = field(default_factory=dict)  # the newest of them for each older series of torch
    distributions: OneOrMore[str] = field(default_factory=list)  # globs for the wheels that hold the SDK's libraries
    wheel_of: dict[str, str] = field(default_factory=dict)  # for each library, the last word of its wheel's name
    adapter: Adapter | None = None


@dataclass(frozen=True)
class ForwardDriver(Section):
    """A newer driver library in an image, for an older kernel driver."""

    files: OneOrMore[str]  # globs; the version follows `.so.`
    cards: Pattern  # matches the names of the cards that support it
    refusing_cards: Pattern  # matches the names of the cards that refuse it
    refusal_code: int  # the driver's error code on a refusing card
    outdated_code: int  # the error code when the kernel driver is newer than this library


@dataclass(frozen=True)
class Container(Section):
    """What the vendor's container runtime adds to an image, and asks of the host."""

    mounts: dict[str, OneOrMore[str]] = field(default_factory=dict)  # globs for the libraries of each capability
    capabilities_variable: str | None = None  # the variable that lists capabilities; if None, all are on
    default_capabilities: OneOrMore[str] = field(default_factory=list)
    may_mount: OneOrMore[str] = field(default_factory=list)  # globs for the libraries that only some set-ups mount
    requirement_prefix: str | None = None  # the prefix of the variables that state what the host must have
    requirements_off: str | None = None  # the variable that turns those requirements off
    brands: dict[Pattern, OneOrMore[str]] = field(default_factory=dict)  # the brand names, by a pattern for card names
    forward_driver: ForwardDriver | None = None


# A whole vendor profile.
@dataclass(frozen=True)
class Vendor(Section):
    name: Name  # the name of the stack, as in a report
    vendor: Name  # the maker's name, as in a manifest's `when`
    roots: Roots
    rank: int = 100  # the vendor with the lowest rank is looked for first
    version: VersionPatterns = field(default_factory=VersionPatterns)
    compiler: Compiler | None = None
    devices: DeviceRules = field(default_factory=DeviceRules)
    platform: Name | None = None  # the name that `--platform` takes
    new_platform: Platform | None = None  # the description of that platform, if no framework's profile has one
    device_files: OneOrMore[str] = field(default_factory=list)  # globs for the paths of libraries that run on the card
    late_lookups: OneOrMore[LateLookup] = field(default_factory=list)
    key_libraries: OneOrMore[str] = field(default_factory=list)  # globs for the libraries that the SDK's facts list
    telltale_libraries: OneOrMore[str] = field(default_factory=list)  # libraries that identify the stack without a root
    families: OneOrMore[Family] = field(default_factory=list)
    packages: Packages = field(default_factory=Packages)
    machine_code: MachineCode = field(default_factory=MachineCode)
    driver: DriverRules = field(default_factory=DriverRules)
    builds: Builds = field(default_factory=Builds)
    container: Container = field(default_factory=Container)
    kernel_forms: list[KernelForm] = field(default_factory=list)

    @property
    def title(self) -> str:
        """Return the vendor's name as messages show it."""
        return self.driver.title or self.name

"""What a profile may say: a Vendor in vendors/, a Framework in frameworks/, and the System in system.yaml."""

from dataclasses import dataclass, field
from typing import Literal

from ixprobe.profiles.values import AbsolutePath, Form, Name, Pattern, PciNumber, ProgramName, Range, ValuePattern
from ixprobe.support.config_yaml import OneOrMore, Section


@dataclass(frozen=True)
class Packages(Section):
    """Python packages, by the name that `import` takes."""

    api: OneOrMore[str] = field(default_factory=list)  # their Python is read
    libraries: OneOrMore[str] = field(default_factory=list)  # globs on those of which only the binaries are read
    never_linked: OneOrMore[str] = field(default_factory=list)  # large, and no extension links against them
    marks_a_stack: OneOrMore[str] = field(default_factory=list)  # an interpreter with one of these has the stack
    imports: OneOrMore[str] = field(default_factory=list)  # modules to import, beyond packages and entry points
    plugin_groups: OneOrMore[str] = field(default_factory=list)  # entry point groups
    versions: OneOrMore[str] = field(default_factory=list)  # globs on the distributions whose versions are kept
    reported: OneOrMore[str] = field(default_factory=list)  # globs on those that a bug report lists too
    listed_last: OneOrMore[str] = field(default_factory=list)  # globs on those that matter least to a reader


@dataclass(frozen=True)
class Family(Section):
    """Libraries that are released together, and the names that are theirs."""

    libraries: OneOrMore[str]  # globs on a file's name without `.so`
    scopes: OneOrMore[str] = field(default_factory=list)  # outermost C++ namespaces
    names: Pattern | None = None  # on the start of a mangled name
    c_runtime: bool = False  # it has the names of the C runtime that ixprobe itself runs on
    closed: bool = False  # it serves no other names
    package: str | None = None  # the Python package that brings it
    types: dict[str, str] = field(default_factory=dict)  # the typedefs of its headers, and what each stands for
    if_missing: str | None = None  # what to do where no copy is found


@dataclass(frozen=True)
class MachineCode(Section):
    """What matters in following a compiled function to its kernels."""

    not_read: OneOrMore[str] = field(
        default_factory=list
    )  # globs on the names of large runtime libraries, without `.so`
    plumbing: OneOrMore[Pattern] = field(default_factory=list)  # on the start of imports that tell nothing
    loaders: OneOrMore[Pattern] = field(default_factory=list)  # the same, for those that find a function by its name


@dataclass(frozen=True)
class Roots(Section):
    """Where the SDK is installed. Paths are relative to its root, unless they are `places`."""

    markers: OneOrMore[str]  # globs; a root holds one of these
    variables: OneOrMore[str] = field(default_factory=list)
    places: OneOrMore[AbsolutePath] = field(default_factory=list)  # globs
    library_dirs: OneOrMore[str] = field(default_factory=lambda: ["lib64", "lib"])
    python_dirs: OneOrMore[str] = field(default_factory=list)
    include_dirs: OneOrMore[str] = field(default_factory=lambda: ["include"])
    program_dirs: OneOrMore[str] = field(default_factory=lambda: ["bin"])
    setup_scripts: OneOrMore[str] = field(default_factory=list)  # each puts the libraries under its folder on the path
    wheel_package: str | None = None  # where pip installs the SDK
    wheel_distribution: str | None = None


@dataclass(frozen=True)
class VersionPatterns(Section):
    """Where the SDK's version is read."""

    files: dict[str, ValuePattern] = field(default_factory=dict)  # by a glob under the root
    root_name: ValuePattern | None = None
    wheel: ValuePattern | None = None  # on the version of an installed package


@dataclass(frozen=True)
class Compiler(Section):
    path: str
    version: ValuePattern | None = None  # on what `--version` prints
    device_flags: dict[Range, OneOrMore[str]] = field(default_factory=dict)  # by SDK version
    cutlass: OneOrMore[str] = field(default_factory=list)
    root_variable: str | None = None  # by which torch's extension builder finds the root, if not its usual one


@dataclass(frozen=True)
class Architecture(Section):
    name: str
    capability: str
    devices: OneOrMore[str]


@dataclass(frozen=True)
class DriverApi(Section):
    """A library that offers the CUDA driver API."""

    library: str
    hidden_by: str  # the variable with which it sees fewer devices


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
]


@dataclass(frozen=True)
class DeviceTool(Section):
    """A program that lists the devices as text. Its arguments must only read."""

    program: ProgramName
    starts: Pattern  # where each device's text starts
    fields: dict[DeviceField, ValuePattern]  # on that text
    arguments: OneOrMore[str] = field(default_factory=list)
    only: Pattern | None = None  # where it lists other things too
    versions: dict[Literal["driver", "management_library"], ValuePattern] = field(default_factory=dict)


@dataclass(frozen=True)
class Override(Section):
    """A variable that makes every device pass for another."""

    variable: str
    form: Form  # the architecture, with {0}, {1} and {2} for the numbers in its value


@dataclass(frozen=True)
class DeviceRules(Section):
    tools: OneOrMore[DeviceTool] = field(default_factory=list)
    topology: AbsolutePath | None = None  # a folder of nodes in the form of the kernel's kfd driver
    smi: ProgramName | None = None  # a program that takes nvidia-smi's arguments
    query_fields: OneOrMore[str] = field(default_factory=lambda: ["index", "name", "memory.total", "driver_version"])
    management_arguments: OneOrMore[str] = field(default_factory=list)
    management_version: ValuePattern | None = None
    name: Pattern | None = None  # on a card's name
    nodes: str | None = None  # a glob under /dev
    pci_vendor: PciNumber | None = None
    pci_classes: OneOrMore[PciNumber] = field(default_factory=list)
    visibility: OneOrMore[str] = field(default_factory=list)
    override: Override | None = None
    generic_targets: dict[str, OneOrMore[str]] = field(
        default_factory=dict
    )  # with globs on the architectures they run on
    built_in: OneOrMore[str] = field(default_factory=list)  # architectures of a CPU's graphics, unused beside a card
    driver_api: DriverApi | None = None
    extra_fields: OneOrMore[str] = field(default_factory=list)
    pci_names: dict[str, str] = field(default_factory=dict)
    architectures: OneOrMore[Architecture] = field(default_factory=list)
    architecture_prefix: str | None = None  # with the capability's digits, it names the architecture


@dataclass(frozen=True)
class Release(Section):
    driver: str  # the one that it came with
    ptx: str  # the newest PTX that this driver compiles


@dataclass(frozen=True)
class DriverError(Section):
    """An error of the driver or the runtime, by its code and by its words in a log."""

    kind: Literal["no-driver", "too-old", "ptx", "mismatch", "stub", "no-device", "no-access", "no-code"]
    texts: OneOrMore[Pattern]
    codes: OneOrMore[int] = field(default_factory=list)


@dataclass(frozen=True)
class DriverRules(Section):
    title: str | None = None  # as in "the … driver", where that is not the profile's name
    libraries: OneOrMore[str] = field(
        default_factory=list
    )  # globs on what the driver installs, and a container is given
    kernel_module: dict[str, ValuePattern] = field(default_factory=dict)  # by the file that has its version
    runtime_library: ValuePattern | None = None  # the runtime's major version, in a soname
    least: dict[str, str] = field(default_factory=dict)  # the oldest driver for each major version of the runtime
    releases: dict[str, Release] = field(default_factory=dict)
    errors: OneOrMore[DriverError] = field(default_factory=list)
    on_mismatch: str = "use the driver library that came with the host's driver"
    own_code_only: OneOrMore[str] = field(default_factory=list)  # architectures that run no other's machine code
    renamed: dict[str, str] = field(default_factory=dict)  # architectures, old and new


@dataclass(frozen=True)
class Adapter(Section):
    """A distribution that adds the vendor's device to torch. Its version starts with that of its torch."""

    distribution: str
    for_sdk: dict[str, OneOrMore[str]] = field(default_factory=dict)  # the recommended versions, by the SDK's


@dataclass(frozen=True)
class LateLookup(Section):
    """An error of code that finds its functions by name as it runs, so that no import shows them."""

    text: ValuePattern  # on the log; it gives the function's name
    libraries: OneOrMore[str]  # globs on those that it looks in


@dataclass(frozen=True)
class Builds(Section):
    """Where Python packages that are built for this vendor come from."""

    is_own_fork: bool = False  # then a public wheel must never take the place of one
    torch_flavour: str | None = None  # where its devices are served on top of another platform's torch
    index: str | None = None  # `{runtime}` stands for a version such as 12.8, and `{digits}` for 128
    runtimes: OneOrMore[str] = field(default_factory=list)  # those that the index has had builds for
    distributions: OneOrMore[str] = field(default_factory=list)  # globs on the wheels that hold its libraries
    wheel_of: dict[str, str] = field(default_factory=dict)  # by library, the last word of its wheel's name
    adapter: Adapter | None = None


@dataclass(frozen=True)
class ForwardDriver(Section):
    """A newer driver library in an image, for an older kernel driver."""

    files: OneOrMore[str]  # globs; the version follows `.so.`
    cards: Pattern  # on the names of those that take it
    refusing_cards: Pattern
    refusal_code: int  # on those
    outdated_code: int  # under a kernel driver that is newer than it


@dataclass(frozen=True)
class Container(Section):
    """What the vendor's container runtime adds to an image, and asks of the host."""

    mounts: dict[str, OneOrMore[str]] = field(default_factory=dict)  # globs on libraries, by capability
    capabilities_variable: str | None = None  # without one, every capability is on
    default_capabilities: OneOrMore[str] = field(default_factory=list)
    may_mount: OneOrMore[str] = field(default_factory=list)  # globs on the libraries that only some set-ups bring
    requirement_prefix: str | None = None  # of the variables that state what the host must have
    requirements_off: str | None = None  # the variable that turns those off
    brands: dict[Pattern, OneOrMore[str]] = field(default_factory=dict)  # by a card's name
    forward_driver: ForwardDriver | None = None


@dataclass(frozen=True)
class Platform(Section):
    title: str | None = None  # where that is not its name in capitals
    classes: OneOrMore[str] = field(default_factory=list)  # the framework's own for it; the first that exists
    answers_yes: OneOrMore[str] = field(default_factory=list)  # the tests of any platform that hold on this one
    own_code: Pattern | None = None  # on the dotted names of classes that serve only it
    shares_code_with: OneOrMore[str] = field(default_factory=list)
    is_served_by_a_plugin: bool = False  # where one is installed
    torch_build: Pattern | None = None  # on the version of a torch for it; a group gives its runtime's major
    torch_library: str | None = None  # what such a torch has; the first platform that fits is taken
    torch_libraries: OneOrMore[str] = field(default_factory=list)  # globs on all that only such a torch has
    torch_versions: OneOrMore[str] = field(default_factory=list)  # the attributes of torch.version that are not None


@dataclass(frozen=True)
class Vendor(Section):
    name: Name  # of its stack, as in a report
    vendor: Name  # as in a manifest's `when`
    roots: Roots
    rank: int = 100  # the lowest is looked for first
    version: VersionPatterns = field(default_factory=VersionPatterns)
    compiler: Compiler | None = None
    devices: DeviceRules = field(default_factory=DeviceRules)
    platform: Name | None = None  # as `--platform` names it
    new_platform: Platform | None = None  # what holds on it, where no framework's profile says so
    device_files: OneOrMore[str] = field(default_factory=list)  # globs on the paths of libraries that run on the card
    late_lookups: OneOrMore[LateLookup] = field(default_factory=list)
    key_libraries: OneOrMore[str] = field(default_factory=list)
    telltale_libraries: OneOrMore[str] = field(default_factory=list)  # one of these tells the stack without a root
    families: OneOrMore[Family] = field(default_factory=list)
    packages: Packages = field(default_factory=Packages)
    machine_code: MachineCode = field(default_factory=MachineCode)
    driver: DriverRules = field(default_factory=DriverRules)
    builds: Builds = field(default_factory=Builds)
    container: Container = field(default_factory=Container)

    @property
    def title(self) -> str:
        return self.driver.title or self.name


@dataclass(frozen=True)
class Preloading(Section):
    """What importing the package loads, as globs on paths."""

    for_everyone: str  # with RTLD_GLOBAL
    own: OneOrMore[str]  # the first glob that matches anything
    from_wheels: OneOrMore[str] = field(
        default_factory=list
    )  # names without `.so`: it opens these by path, in this order
    wheel_folders: OneOrMore[str] = field(default_factory=list)  # globs on where it finds them, in any site folder
    sdk_folders: OneOrMore[str] = field(default_factory=list)  # globs on those from which it opens all that it needs


@dataclass(frozen=True)
class StringAbiWitness(Section):
    """A function with a std::string parameter, which every extension imports."""

    library: str
    function: str
    mangled: str  # the start of its mangled name


@dataclass(frozen=True)
class Building(Section):
    root_variable: str
    device_suffix: str
    namespaces: OneOrMore[str]  # a declaration that names one of these needs the preamble
    preamble: str


@dataclass(frozen=True)
class AutogradFunction(Section):
    """A base class with a class method that runs the layer method."""

    package: str
    name: str
    called_by: str


@dataclass(frozen=True)
class Triton(Section):
    package: str
    decorator: str  # makes a kernel of a function
    generated_prefix: str  # of the kernels that the tensor library's compiler writes


@dataclass(frozen=True)
class LogError(Section):
    """An error of a framework in a log. `formats/logs.py` has the kinds, and the groups that a pattern may name."""

    kind: str
    pattern: Pattern
    phrase: str = ""  # plain text in each line that matches; it is sought first, which is quicker
    name: str = ""  # where the pattern has no group for it


@dataclass(frozen=True)
class TensorLibrary(Section):
    """The framework that the others are built on."""

    package: str
    preloading: Preloading
    string_abi: StringAbiWitness
    pybind11_reference: str  # the library whose pybind11 every extension has to share
    backends: OneOrMore[str]  # C++ namespaces that hold the same function names, one for each kind of device
    op_registrars: OneOrMore[str]  # parts of the mangled names that a library imports to register ops
    builtin_op_namespaces: OneOrMore[str]
    other_op_namespaces: OneOrMore[str]  # torch's too, but a build or a later import may add to them
    plain_packages: OneOrMore[str]  # calls into these lead to no vendor's kernel
    tensor_class: str
    tensor_methods: OneOrMore[str]
    module_class: str
    module_aliases: OneOrMore[str]
    layer_package: str  # of its own layers
    layer_method: str  # what calling a layer runs
    autograd_function: AutogradFunction
    computing_words: OneOrMore[str]  # an unknown method with one of these in its name may run a kernel
    triton: Triton
    module_members: OneOrMore[str]  # its public ones
    building: Building
    linked_by_extensions: OneOrMore[str]  # an extension needs one of these sonames
    dated_symbols: dict[str, str]  # imports that only builds against a range of its releases have
    public_builds: str  # a regular expression on the local part of a version that is no vendor's own
    companions: OneOrMore[str]  # distributions that are released with it, on its indexes
    index: str  # of its own builds; {build} is the local part of a version, such as cu128
    on_pypi: OneOrMore[str]  # the platforms that PyPI has builds for
    device_plugins: OneOrMore[str]  # distributions that add a device to a CPU build
    flavour_errors: dict[str, str]  # regular expressions on a log, and the platform that the code wanted, if it says


@dataclass(frozen=True)
class Platforms(Section):
    objects: OneOrMore[str]  # the dotted names of the object that tells the platform
    base_class: str
    plugin_group: str
    functions: OneOrMore[str]  # modules in which a plain function may be one of the tests
    capability_tests: dict[str, Literal["at least", "equal", "same major", "value"]]
    known: dict[str, Platform]


@dataclass(frozen=True)
class Switches(Section):
    """Environment variables, which a module offers as its attributes."""

    prefix: str
    module: str
    table: str  # in that module: a dict with a function for each


@dataclass(frozen=True)
class Dispatcher(Section):
    """An object that a decorator makes of a function, and to which further implementations are added."""

    made_by: str
    adds: str
    condition: str  # the keyword of `adds` that says whether an implementation can be used
    switches: dict[str, str] = field(default_factory=dict)  # the switch without which an implementation is not chosen


@dataclass(frozen=True)
class Dispatch(Section):
    """How calls find their target. A function goes by its last name, which outlives its moves between modules."""

    class_replacers: OneOrMore[str] = field(default_factory=list)  # register a subclass that is made in a class's place
    dispatchers: OneOrMore[Dispatcher] = field(default_factory=list)
    gates: OneOrMore[str] = field(default_factory=list)  # the methods by which a class says whether it can run here
    name_resolvers: OneOrMore[str] = field(default_factory=list)  # give what a dotted name in a string stands for
    layer_tables: OneOrMore[str] = field(
        default_factory=list
    )  # attributes in which an op finds the layer that called it
    package_tests: OneOrMore[str] = field(
        default_factory=list
    )  # whether the package that is their argument is installed
    version_tests: dict[str, str] = field(default_factory=dict)  # whether this package is at least their argument
    containers: OneOrMore[str] = field(default_factory=list)  # hold what their argument holds
    wrappers: OneOrMore[str] = field(default_factory=list)  # give a function that calls their argument
    factories: dict[str, int] = field(default_factory=dict)  # end their result with a list of what this argument makes


@dataclass(frozen=True)
class Framework(Section):
    name: str
    packages: Packages = field(default_factory=Packages)
    families: OneOrMore[Family] = field(default_factory=list)
    entry_points: OneOrMore[OneOrMore[str]] = field(
        default_factory=list
    )  # what a model runs, each by all the names it has had
    platforms: Platforms | None = None
    switches: Switches | None = None
    dispatch: Dispatch = field(default_factory=Dispatch)
    wrappers: OneOrMore[str] = field(default_factory=list)  # modules of one-line calls, which not every platform makes
    between_devices: OneOrMore[str] = field(default_factory=list)  # modules whose kernels do no layer's own work
    op_namespaces: OneOrMore[str] = field(default_factory=list)  # globs on those that its package alone fills
    op_helpers: OneOrMore[str] = field(default_factory=list)  # functions that register `op_func` as `op_name`
    log_errors: OneOrMore[LogError] = field(default_factory=list)
    machine_code: MachineCode = field(default_factory=MachineCode)
    tensor_library: TensorLibrary | None = None


@dataclass(frozen=True)
class System(Section):
    runtimes: OneOrMore[Family]
    machine_code: MachineCode
    from_the_linker: str  # a regular expression on the start of a symbol
    always_read: OneOrMore[str]  # sonames
    device_code_sections: str  # a regular expression on a section's name
    device_code_registrars: str  # and one on an import's

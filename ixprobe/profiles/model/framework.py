"""The sections of a framework profile, a file in frameworks/. `Framework`, at the end, is the whole file."""

from dataclasses import dataclass, field
from typing import Literal

from ixprobe.profiles.model.common import Family, KernelForm, MachineCode, Packages, Platform
from ixprobe.profiles.values import Pattern
from ixprobe.support.config_yaml import OneOrMore, Section


@dataclass(frozen=True)
class Preloading(Section):
    """The libraries that importing the tensor library loads, as globs for their paths."""

    for_everyone: str  # the library that it opens with RTLD_GLOBAL
    own: OneOrMore[str]  # its own libraries; only the first glob that matches anything is used
    # Libraries, without `.so`, that it opens by path, in order.
    from_wheels: OneOrMore[str] = field(default_factory=list)
    wheel_folders: OneOrMore[str] = field(default_factory=list)  # the folders in which it finds those libraries
    sdk_folders: OneOrMore[str] = field(default_factory=list)  # folders from which it opens every library that it needs


@dataclass(frozen=True)
class StringAbiWitness(Section):
    """A function with a std::string parameter that every extension imports. Its mangled name shows the string ABI."""

    library: str
    function: str
    mangled: str  # the start of its mangled name


@dataclass(frozen=True)
class Building(Section):
    """The settings for compiling an extension against the tensor library."""

    root_variable: str  # the environment variable that gives the extension builder the SDK's root
    device_suffix: str  # the suffix of source files with device code
    namespaces: OneOrMore[str]  # C++ namespaces; a declaration that uses one of them needs the preamble
    preamble: str  # C++ text that declares the types of those namespaces


@dataclass(frozen=True)
class AutogradFunction(Section):
    """A base class with a class method that runs the layer method."""

    package: str
    name: str
    called_by: str  # the name of that class method


@dataclass(frozen=True)
class Triton(Section):
    """The names by which Triton kernels are recognised."""

    package: str
    decorator: str  # the decorator that turns a function into a kernel
    compilers: OneOrMore[str]  # the C compilers that it looks for on PATH, if $CC names none
    generated_prefix: str  # the prefix of the kernels that the tensor library's compiler generates


@dataclass(frozen=True)
class LogError(Section):
    """A framework's error message in a log. `formats/logs.py` lists the kinds, and the groups of a pattern."""

    kind: str
    pattern: Pattern
    phrase: str = ""  # plain text that every matching line holds; it is searched for first, which is faster
    name: str = ""  # the name to report if the pattern has no group for it


@dataclass(frozen=True)
class TensorLibrary(Section):
    """The framework that the others are built on."""

    package: str
    preloading: Preloading
    string_abi: StringAbiWitness
    version_sensitive: OneOrMore[str]  # libraries that it brings along, and that another release cannot stand in for
    pybind11_reference: str  # the library whose pybind11 ABI every extension has to share
    backends: OneOrMore[str]  # C++ namespaces that hold the same function names, one for each kind of device
    op_registrars: OneOrMore[str]  # parts of the mangled names that a library imports to register ops
    builtin_op_namespaces: OneOrMore[str]  # the namespaces of its core ops
    keys_without_kernel: OneOrMore[str]  # globs of the dispatch keys whose functions compute no result
    other_op_namespaces: OneOrMore[str]  # its other namespaces, to which a build or a later import may add ops
    plain_packages: OneOrMore[str]  # packages whose functions lead to no vendor's kernel
    tensor_class: str
    tensor_methods: OneOrMore[str]
    dtypes: str  # a regular expression for the dotted names of its element types
    aliases: dict[str, str]  # other spellings of those names
    programs: OneOrMore[str]  # the files beside the profile, without `.py`, that every framework's program shares
    module_class: str  # the base class of layers
    module_aliases: OneOrMore[str]  # other dotted names of that class
    layer_package: str  # the package of its built-in layers
    layer_method: str  # the method that calling a layer runs
    autograd_function: AutogradFunction
    computing_words: OneOrMore[str]  # an unknown method with one of these in its name may run a kernel
    triton: Triton
    module_members: OneOrMore[str]  # globs for the members of `module_class`
    building: Building
    linked_by_extensions: OneOrMore[str]  # sonames; every extension depends on one of them
    dated_symbols: dict[str, str]  # symbols, each with the range of releases whose extensions import it
    public_builds: str  # a regular expression for the local part of a version that is not a vendor's fork
    companions: OneOrMore[str]  # distributions that are released with it, on its indexes
    index: str  # the URL of its wheel index; {build} is the local part of a version, such as cu128
    # For a distribution whose setup.py would download a wheel, the setting that makes it compile.
    forces_a_build: dict[str, str]
    on_pypi: OneOrMore[str]  # the platforms that PyPI has builds for
    device_plugins: OneOrMore[str]  # distributions that add a device to a CPU build
    # Regular expressions for log errors, each with the platform that was wanted, if known.
    flavour_errors: dict[str, str]


@dataclass(frozen=True)
class Platforms(Section):
    """The framework's API for testing the current platform, and the platforms that it knows."""

    objects: OneOrMore[str]  # the dotted names of the object that represents the current platform
    base_class: str  # the base class of platform classes
    plugin_group: str  # the entry point group of platform plug-ins
    cpu_variable: str  # the variable that chooses the CPU platform if it says "cpu", as the framework's version can
    functions: OneOrMore[str]  # modules that also offer the platform tests as plain functions
    # What each method checks or returns.
    capability_tests: dict[str, Literal["at least", "equal", "same major", "value"]]
    known: dict[str, Platform]


@dataclass(frozen=True)
class Switches(Section):
    """A framework's environment variables, which one of its modules offers as attributes."""

    prefix: str  # the prefix of the variables' names
    module: str
    table: str  # the name of the dict in that module that has a function for each variable


@dataclass(frozen=True)
class Dispatcher(Section):
    """An object that a decorator makes from a function, and that chooses among several implementations."""

    made_by: str  # the decorator that creates the object
    adds: str  # the method that adds an implementation
    condition: str  # the keyword argument of `adds` that says whether an implementation can be used
    switches: dict[str, str] = field(default_factory=dict)  # the switch that each implementation needs to be chosen


@dataclass(frozen=True)
class LayerBase(Section):
    """A base class whose `forward` calls one of the layer's other methods, by the platform."""

    names: OneOrMore[str]
    by_platform: dict[str, OneOrMore[str]]  # the first method that a subclass defines is taken
    otherwise: str
    preferred: OneOrMore[str] = field(default_factory=list)  # methods that may go first, where a subclass has them


@dataclass(frozen=True)
class PlatformTests(Section):
    """A framework's own functions such as `is_cuda`."""

    modules: OneOrMore[str]
    others: dict[str, str] = field(default_factory=dict)  # further tests, each with the one platform where it may hold


@dataclass(frozen=True)
class SlowFunction(Section):
    """A function that runs only in the place of a faster one."""

    took: Pattern  # for its dotted name
    instead_of: str  # the dotted name of the faster one
    class_decorator: str | None = None  # if given, only a method of a class with this decorator counts
    why: str | None = None  # by default, what became of the import of the faster one's package
    fix: str | None = None


@dataclass(frozen=True)
class Fallbacks(Section):
    """The fallbacks of a framework whose source does not lead to its kernels by plain calls."""

    functions: list[SlowFunction]
    distributions: dict[str, str] = field(default_factory=dict)  # what pip installs for each kernel package


@dataclass(frozen=True)
class Dispatch(Section):
    """Rules for finding the target of an indirect call. Functions go by their last name, since they change modules."""

    class_replacers: OneOrMore[str] = field(default_factory=list)  # methods that register a subclass to use instead
    dispatchers: OneOrMore[Dispatcher] = field(default_factory=list)
    layer_bases: OneOrMore[LayerBase] = field(default_factory=list)
    # Decorators with the arguments (function, package), which call that function if they can import it.
    kernel_decorators: OneOrMore[str] = field(default_factory=list)
    gates: OneOrMore[str] = field(default_factory=list)  # methods that say whether a class can run here
    name_resolvers: OneOrMore[str] = field(default_factory=list)  # functions that import a dotted name in a string
    layer_tables: OneOrMore[str] = field(default_factory=list)  # attributes in which an op finds its calling layer
    package_tests: OneOrMore[str] = field(default_factory=list)  # functions that tell whether a package is installed
    version_tests: dict[str, str] = field(default_factory=dict)  # tests for a minimum version, each with its package
    containers: OneOrMore[str] = field(default_factory=list)  # classes that hold the items of their argument
    wrappers: OneOrMore[str] = field(default_factory=list)  # functions that return a wrapper of their argument
    # Functions whose result ends with a list of layers, each with the position of the argument that makes one layer.
    factories: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class TrialRule(Section):
    """One thing for `doctor` to try, where its packages are installed. It has either `imports` or a `script`."""

    needs: OneOrMore[str]  # top-level packages; the first is the one that is tried
    imports: str | None = None  # a module, or `module:name`; it is left out if there is no such module
    script: str | None = None  # a module in scanning/scripts/ixprobe_trials
    name: str | None = None  # for a script
    kind: Literal["import", "platform", "compute", "compile", "communicate"] = "import"
    # Globs for the distributions that make it use a device. Without any, torch's build decides.
    device_builds: OneOrMore[str] = field(default_factory=list)


@dataclass(frozen=True)
class Patching(Section):
    """How the plug-in of `bind` gets into a framework."""

    group: str  # the entry point group that every process calls
    layers: str  # the module in scanning/scripts/generated that leads its layers to the replaced functions


@dataclass(frozen=True)
class Models(Section):
    """How `model` follows the framework's way from a config to a running model."""

    program: str  # the file beside the profile that does so, without `.py`
    rank: int  # of several installed frameworks, the lowest answers
    own_modules: Pattern  # the modules of single models; a layer there that only holds others is not listed
    usual_tests: Pattern  # the undecided tests that every run passes at some step, such as for a prefill
    helpers: OneOrMore[str] = field(default_factory=list)  # a layer's fields for the objects that it computes through
    name_parameter: str = ""  # the parameter in which a layer is given its dotted name, such as model.layers.3.mlp
    registrar: str = ""  # the method by which a plug-in adds an architecture


@dataclass(frozen=True)
class Framework(Section):
    """A whole framework profile."""

    name: str
    packages: Packages = field(default_factory=Packages)
    families: OneOrMore[Family] = field(default_factory=list)
    entry_points: OneOrMore[OneOrMore[str]] = field(default_factory=list)  # the names of each function that models run
    platforms: Platforms | None = None
    switches: Switches | None = None
    plugin_filter: str | None = None  # the variable that, if it is set, lists the only plug-ins that are loaded
    platform_tests: PlatformTests | None = None
    fallbacks: Fallbacks | None = None
    patching: Patching | None = None
    models: Models | None = None
    dispatch: Dispatch = field(default_factory=Dispatch)
    wrappers: OneOrMore[str] = field(default_factory=list)  # modules of thin op wrappers, unused on some platforms
    # Modules whose kernels only communicate between devices.
    between_devices: OneOrMore[str] = field(default_factory=list)
    # Globs for the op namespaces that only its package fills.
    op_namespaces: OneOrMore[str] = field(default_factory=list)
    op_helpers: OneOrMore[str] = field(default_factory=list)  # functions that register `op_func` as `op_name`
    log_errors: OneOrMore[LogError] = field(default_factory=list)
    trials: OneOrMore[TrialRule] = field(default_factory=list)
    kernel_forms: list[KernelForm] = field(default_factory=list)
    machine_code: MachineCode = field(default_factory=MachineCode)
    tensor_library: TensorLibrary | None = None

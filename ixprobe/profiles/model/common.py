"""The sections that several kinds of profile share, and the system profile, which is built from them."""

from dataclasses import dataclass, field

from ixprobe.profiles.values import Pattern
from ixprobe.support.config_yaml import OneOrMore, Section


@dataclass(frozen=True)
class Packages(Section):
    """Python packages, by the name that `import` takes."""

    api: OneOrMore[str] = field(default_factory=list)  # the packages whose Python source is read
    # Model libraries: read too, for `model`, `trace` and `check`. `doctor` only tries them, as they have no kernels.
    source: OneOrMore[str] = field(default_factory=list)
    # Globs for the packages of which only the binaries are read.
    libraries: OneOrMore[str] = field(default_factory=list)
    never_linked: OneOrMore[str] = field(default_factory=list)  # large packages that no extension links against
    marks_a_stack: OneOrMore[str] = field(default_factory=list)  # packages that show that an interpreter has the stack
    imports: OneOrMore[str] = field(default_factory=list)  # modules to import, besides the packages and entry points
    plugin_groups: OneOrMore[str] = field(default_factory=list)  # entry point groups of plug-ins
    versions: OneOrMore[str] = field(default_factory=list)  # globs for the distributions whose versions are recorded
    reported: OneOrMore[str] = field(default_factory=list)  # globs for further distributions that a bug report lists
    # Globs for the distributions that matter least to a reader.
    listed_last: OneOrMore[str] = field(default_factory=list)


@dataclass(frozen=True)
class Family(Section):
    """Libraries that are released together, and the names that are theirs."""

    libraries: OneOrMore[str]  # globs for the file names, without `.so`
    scopes: OneOrMore[str] = field(default_factory=list)  # outermost C++ namespaces
    names: Pattern | None = None  # matches the start of the mangled names of its symbols
    c_runtime: bool = False  # it exports the symbols of the C runtime that ixprobe itself runs on
    closed: bool = False  # it exports no symbols but those described above
    package: str | None = None  # the Python package that ships it
    types: dict[str, str] = field(default_factory=dict)  # the typedefs in its headers, with the type that each means
    if_missing: str | None = None  # the advice to print when no copy is found


@dataclass(frozen=True)
class MachineCode(Section):
    """What matters in following a compiled function to its kernels."""

    not_read: OneOrMore[str] = field(default_factory=list)  # globs for large runtime libraries, without `.so`
    plumbing: OneOrMore[Pattern] = field(default_factory=list)  # the start of imports that say nothing about the caller
    # The start of imports that look up functions, as dlsym does.
    loaders: OneOrMore[Pattern] = field(default_factory=list)


# One platform of the framework, such as CUDA or ROCm. A vendor's profile can add one as `new_platform`.
@dataclass(frozen=True)
class Platform(Section):
    title: str | None = None  # the name to show, if it is not the platform's name in capitals
    # The framework's classes for it; the first that exists is used.
    classes: OneOrMore[str] = field(default_factory=list)
    # The platform tests, such as is_cuda, that are true on it.
    answers_yes: OneOrMore[str] = field(default_factory=list)
    own_code: Pattern | None = None  # matches the dotted names of classes that serve only this platform
    usual_capability: str | None = None  # what `model` assumes where the report has no device
    shares_code_with: OneOrMore[str] = field(default_factory=list)  # platforms whose own code also runs on this one
    is_served_by_a_plugin: bool = False  # an installed platform plug-in takes the place of `classes`
    torch_build: Pattern | None = None  # matches the version of its torch; a group gives the runtime's major version
    torch_library: str | None = None  # a library that identifies its torch; the first platform that matches is taken
    torch_libraries: OneOrMore[str] = field(default_factory=list)  # globs for all libraries that only its torch has
    torch_versions: OneOrMore[str] = field(default_factory=list)  # the attributes of torch.version that are not None


@dataclass(frozen=True)
class System(Section):
    """The profile in system.yaml: what every Linux host has, whatever its GPU."""

    runtimes: OneOrMore[Family]  # the C and C++ runtimes and their like
    machine_code: MachineCode
    from_the_linker: str  # a regular expression for the start of the symbols that every link supplies
    always_read: OneOrMore[str]  # the sonames of libraries that any extension may need
    general_purpose_packages: OneOrMore[str]  # top-level packages that are the same on every GPU stack
    device_build_names: str  # a regular expression for the name of a distribution that is the build for an accelerator
    dropped_modules: dict[str, str]  # for a top-level module that a distribution once had, the requirement that has it
    optional_standard_modules: dict[str, str]  # for each, the library that building it needs
    trial_variables: dict[str, str]  # the environment of a trial; `{home}` is a folder that is then removed
    device_code_sections: str  # a regular expression for the names of ELF sections that hold device code
    device_code_registrars: str  # a regular expression for the imports that register device code


@dataclass(frozen=True)
class KernelForm(Section):
    """How the functions or ops of some names take the arguments of an operation."""

    names: OneOrMore[str]  # globs for dotted names, and for namespace::name
    operation: str
    call: str  # an argument list, as in a manifest
    # The form fits a function whose parameters start so. `*` is any one, `name: float` has that type, `$` is the end.
    parameters: list[str] = field(default_factory=list)
    fixed: dict[str, bool] = field(default_factory=dict)  # flags that the function cannot be told, and how it acts
    finish: str | None = None  # a helper of the operation that makes up for `fixed` after the call
    schema: str | None = None  # its parameters as torch spells them, for a plug-in that has to define it
    confirmed: bool = False  # whether `verify` has passed with this form on a real kernel

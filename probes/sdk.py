"""The sdk probe: roots, version, compiler, key libraries, package versions and the C++ string ABI."""

import fnmatch
import os
import re

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from ixprobe import profiles
from ixprobe.profiles.model import Vendor
from ixprobe.profiles.values import ANY_VERSION
from ixprobe.report.model import Distribution, Fact, Library, Root, Sdk, Toolchain
from ixprobe.report.reader import ReportReader
from ixprobe.scanning.probe import Probe
from ixprobe.scanning.stack.discovery import Stack, existing_folders
from ixprobe.scanning.stack.roots import SdkRoot, version_of
from ixprobe.scanning.stack_context import StackContext
from ixprobe.support import paths
from ixprobe.support.text import version_key

_ANY_VERSION_NUMBER = r"(\d+\.\d[\d.]*)"
_NO_ROOT = Fact(None, "no root of a known SDK was found")


def _packages(stack: Stack) -> list[Distribution]:
    """Return the installed distributions whose versions the report keeps, sorted by name."""
    patterns = [*profiles.packages().versions, *map(canonicalize_name, stack.api_packages)]
    imported_versions = {name: stack.site.copies(name)[0].version for name in stack.library_packages}
    by_name: dict[str, Distribution] = {}
    for metadata in stack.site.distributions:
        # Metadata of a removed or shadowed copy may lie earlier on the path than the copy that is imported.
        is_stale = imported_versions.get(metadata.name) not in (None, metadata.version)
        if not is_stale and any(fnmatch.fnmatch(metadata.name, pattern) for pattern in patterns):
            by_name.setdefault(metadata.name, Distribution(metadata.name, metadata.version, metadata.path))
    return [by_name[name] for name in sorted(by_name)]


def _version_in_wheel_names(vendor: Vendor, packages: list[Distribution]) -> Fact | None:
    """Return the SDK version that a vendor's build of a package has in its own version, as in `2.4.1+corex.4.2.0`."""
    if not vendor.version.wheel:
        return None
    for package in packages:
        match = re.search(vendor.version.wheel, package.version)
        if match:
            return Fact(match[1], package.source)
    return None


def _version(context: StackContext, root: SdkRoot, packages: list[Distribution]) -> Fact:
    """Return a root's SDK version from its own files or name, or else from the installed packages."""
    stated = version_of(context, root)
    if stated.value is not None or root.vendor is None:
        return stated
    if root.from_wheels:
        for package in packages:
            if fnmatch.fnmatch(package.name, root.vendor.roots.wheel_distribution or ""):
                return Fact(package.version, package.source)
    return _version_in_wheel_names(root.vendor, packages) or stated


def _roots(context: StackContext, stack: Stack, packages: list[Distribution]) -> list[Root]:
    """Describe each SDK root, the active one first."""
    roots = []
    for root in stack.roots:
        is_active = root is stack.root
        # The installed packages say nothing of a root that is not in use.
        related_packages = packages if is_active or root.from_wheels else []
        roots.append(
            Root(
                path=root.path,
                stack=root.vendor.name if root.vendor else None,
                version=_version(context, root, related_packages),
                active=is_active,
                source=root.why,
            )
        )
    return roots


def _vendor_without_root(libraries: list[Library], packages: list[Distribution]) -> Vendor | None:
    """Identify the vendor from package versions or library names, where no SDK root names one."""
    stems = {paths.library_stem(library.path) for library in libraries}
    for vendor in profiles.vendors():
        if _version_in_wheel_names(vendor, packages) or stems & set(vendor.telltale_libraries):
            return vendor
    return None


def _compiler(context: StackContext, stack: Stack) -> Fact:
    """Return the path of the device compiler in the active root."""
    if not stack.root or not stack.vendor:
        return _NO_ROOT
    if stack.vendor.compiler is None:
        return Fact(None, f"the {stack.vendor.name} profile names none")
    named = stack.vendor.compiler.path
    places = [named, *(f"{folder}/{os.path.basename(named)}" for folder in stack.vendor.roots.program_dirs)]
    for place in places:
        path = f"{stack.root.path}/{place}"
        if context.files.is_file(path):
            return Fact(path, f"the {stack.vendor.name} profile")
    return Fact(None, f"the root has no {named}")


def _compiler_version(context: StackContext, stack: Stack, compiler: Fact) -> Fact:
    """Run the compiler with --version, and return the version that it prints."""
    if compiler.value is None or stack.vendor is None or stack.vendor.compiler is None:
        return compiler
    if context.source != "host":
        return Fact(None, "programs are run only in a host scan")
    command_line = f"{compiler.value} --version"
    outcome = context.attempt([str(compiler.value), "--version"], environment=stack.child_environment())
    match = re.search(stack.vendor.compiler.version or _ANY_VERSION_NUMBER, outcome.stdout)
    if match:
        return Fact(match[1], command_line)
    if outcome.failure:
        return Fact(None, f"{command_line} {outcome.why()}")
    return Fact(None, f"{command_line} printed no version")


def _cutlass(context: StackContext, stack: Stack, version: Fact) -> Fact:
    """Return the include folder of CUTLASS, from the places that the vendor's profile lists."""
    if not stack.root or not stack.vendor:
        return _NO_ROOT
    if stack.vendor.compiler is None or not stack.vendor.compiler.cutlass:
        return Fact(None, f"the {stack.vendor.name} profile names no place for it")
    header = "cutlass/cutlass.h"
    places = [place.replace("{version}", str(version.value)) for place in stack.vendor.compiler.cutlass]
    for place in places:
        if place.startswith("{root}"):
            headers = context.glob(stack.root.path, f"{place.removeprefix('{root}')}/{header}")
        elif context.source != "files":
            headers = context.glob("/", f"{place}/{header}")
        else:
            continue
        if headers:
            return Fact(context.files.resolve(headers[0].removesuffix(f"/{header}")), f"it holds {header}")
    return Fact(None, f"no {header} in {', '.join(places).replace('{root}', stack.root.path)}")


def _cxx11_abi(context: StackContext, stack: Stack, report: ReportReader) -> Fact:
    """Return torch's value of _GLIBCXX_USE_CXX11_ABI, from the mangled name of a function that takes a string.

    The name is read in torch's own library, or else in a library that links to it. Other libraries prove nothing.
    """
    torch = profiles.tensor_library()
    witness = torch.string_abi
    stem = paths.library_stem(witness.library)
    folder = context.files.resolve(stack.site.winner(torch.package) or "/")

    def most_reliable_first(library: Library) -> tuple[bool, bool]:
        return library.name != witness.library, not paths.is_under(library.path, folder)

    for library in sorted(report.libraries, key=most_reliable_first):
        if witness.library in (library.name, *library.needed) or (library.dump and stem in library.name):
            for symbol in report.symbols(library, witness.function):
                # `const std::string&` is mangled as RKSs in the old ABI, and with __cxx11 in the new one.
                if symbol.mangled.startswith(witness.mangled) and re.search("RKSs|__cxx11", symbol.mangled):
                    return Fact(int("__cxx11" in symbol.mangled), f"{witness.function} in {library.path}")
    return Fact(None, f"no {stem}, or library that calls it, was scanned")


def _key_libraries(report: ReportReader, vendor: Vendor | None) -> dict[str, Fact]:
    """Return the path of each of the vendor's key libraries. A missing one is listed unless it is a glob."""
    if vendor is None:
        return {}
    by_name: dict[str, Fact] = {}
    for pattern in vendor.key_libraries:
        for library in report.libraries:
            name = paths.module_stem(library.path)
            if fnmatch.fnmatch(name, pattern):
                by_name.setdefault(name, Fact(library.path, "the elf probe"))
        if "*" not in pattern:
            by_name.setdefault(pattern, Fact(None, "not among the libraries that were read"))
    return by_name


def _device_flags(vendor: Vendor, version: Fact) -> list[str]:
    """Return the compiler's flags for device code, from the first version range that holds this SDK version."""
    release = ".".join(map(str, version_key(str(version.value or ""))))
    if not vendor.compiler:
        return []
    for specifier, flags in vendor.compiler.device_flags.items():
        if specifier == ANY_VERSION or (release and release in SpecifierSet(specifier)):
            return flags
    return []


def _toolchain(context: StackContext, stack: Stack, version: Fact) -> Toolchain:
    """Return the flags and folders that are needed to build against the active SDK."""
    if not stack.root or not stack.vendor:
        return Toolchain(device_flags=[], include_dirs=[], library_dirs=stack.library_dirs, python_dirs=[])
    root = stack.root.path
    return Toolchain(
        device_flags=[flag.replace("{root}", root) for flag in _device_flags(stack.vendor, version)],
        include_dirs=existing_folders(context.files, root, stack.vendor.roots.include_dirs),
        library_dirs=stack.library_dirs,
        python_dirs=existing_folders(context.files, root, stack.vendor.roots.python_dirs),
    )


def _setup_scripts(context: StackContext, stack: Stack) -> list[str]:
    """Return the active SDK's scripts that set up a shell's environment."""
    if not stack.root or not stack.vendor:
        return []
    places = (os.path.normpath(f"{stack.root.path}/{name}") for name in stack.vendor.roots.setup_scripts)
    return list(filter(context.files.is_file, places))


def run(context: StackContext) -> Sdk:
    """Describe the active SDK and list the others. Where none is found, each fact says so."""
    stack = context.stack
    report = context.report_so_far()
    packages = _packages(stack)
    vendor = stack.vendor or _vendor_without_root(report.libraries, packages)
    roots = _roots(context, stack, packages)
    root = version = _NO_ROOT
    if roots:
        root = Fact(roots[0].path, roots[0].source)
        version = roots[0].version
    if vendor and version.value is None:
        version = _version_in_wheel_names(vendor, packages) or version
    compiler = _compiler(context, stack)
    return Sdk(
        stack=vendor.name if vendor else None,
        vendor=vendor.vendor if vendor else None,
        root=root,
        version=version,
        roots=roots,
        compiler=compiler,
        compiler_version=_compiler_version(context, stack, compiler),
        cutlass=_cutlass(context, stack, version),
        cxx11_abi=_cxx11_abi(context, stack, report),
        toolchain=_toolchain(context, stack, version),
        key_libraries=_key_libraries(report, vendor),
        packages=packages,
        setup_scripts=_setup_scripts(context, stack),
    )


probe = Probe("sdk", run, "SDK roots, version, compiler, packages and C++ string ABI", after=("elf",))

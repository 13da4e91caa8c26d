"""The sdk probe: roots, version, compiler, key libraries, package versions and the C++ string ABI."""

import fnmatch
import re

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from ixprobe import Probe
from ixprobe.profiles import Profile, profiles
from ixprobe.report.model import Distribution, Fact, Library, Root, Sdk, Toolchain
from ixprobe.report.reader import ReportReader
from ixprobe.scanning import children
from ixprobe.scanning.context import Scan, with_scan
from ixprobe.scanning.stack import discovery as stacks
from ixprobe.scanning.stack.discovery import Stack
from ixprobe.scanning.stack.roots import Found, version_of
from ixprobe.support import paths
from ixprobe.support.text import version_key

_ABI_WITNESS = "_ZN3c106detail14torchCheckFail"
_NO_ROOT = Fact(None, "no root of a known SDK was found")


def _packages(stack: Stack) -> list[Distribution]:
    patterns = [pattern for profile in profiles() for pattern in profile.packages.versions]
    patterns += map(canonicalize_name, stack.api_packages)
    winners = {name: stack.site.copies(name)[0].version for name in stack.library_packages}
    found: dict[str, Distribution] = {}
    for each in stack.site.distributions:
        # Metadata of a removed or shadowed copy may lie earlier on the path than the copy that is imported.
        stale = winners.get(each.name) not in (None, each.version)
        if not stale and any(fnmatch.fnmatch(each.name, pattern) for pattern in patterns):
            found.setdefault(each.name, Distribution(each.name, each.version, each.path))
    return [found[name] for name in sorted(found)]


def _version(scan: Scan, root: Found | None, profile: Profile | None, packages: list[Distribution]) -> Fact:
    fact = version_of(scan.source, root) if root else _NO_ROOT
    for package in packages if profile and fact.value is None else ():
        assert profile
        if profile.version.wheel and (match := re.search(profile.version.wheel, package.version)):
            return Fact(match[1], package.source)
        if root and root.why == "pip wheels" and fnmatch.fnmatch(package.name, profile.roots.wheel_distribution or ""):
            return Fact(package.version, package.source)
    return fact


def _profile_without_root(libraries: list[Library], packages: list[Distribution]) -> Profile | None:
    stems = {paths.library_stem(library.path) for library in libraries}
    for profile in profiles():
        marked = profile.version.wheel and any(re.search(profile.version.wheel, each.version) for each in packages)
        if marked or stems & set(profile.telltale_libraries):
            return profile
    return None


def _compiler(scan: Scan, stack: Stack) -> tuple[Fact, Fact]:
    if not stack.root or not stack.profile:
        return _NO_ROOT, _NO_ROOT
    path = f"{stack.root.path}/{stack.profile.compiler.path}"
    if not scan.source.is_file(path):
        absent = Fact(None, f"the root has no {stack.profile.compiler.path}")
        return absent, absent
    found = Fact(path, f"the {stack.profile.name} profile")
    if scan.source.kind != "host":
        return found, Fact(None, "programs are run only in a host scan")
    outcome = children.run([path, "--version"], scan.options.timeout, stack.child_environment())
    if match := re.search(stack.profile.compiler.version, outcome.stdout):
        return found, Fact(match[1], f"{path} --version")
    return found, Fact(None, f"{path} --version {outcome.why() if outcome.failure else 'printed no version'}")


def _cutlass(scan: Scan, stack: Stack, version: Fact) -> Fact:
    if not stack.root or not stack.profile:
        return _NO_ROOT
    places = [place.replace("{version}", str(version.value)) for place in stack.profile.compiler.cutlass]
    for place in places:
        base, pattern = (stack.root.path, place[len("{root}") :]) if place.startswith("{root}") else ("/", place)
        if base != "/" or scan.source.kind != "files":
            for header in scan.source.glob(base, f"{pattern}/cutlass/cutlass.h"):
                return Fact(
                    scan.source.resolve(header.removesuffix("/cutlass/cutlass.h")), "it holds cutlass/cutlass.h"
                )
    return Fact(None, f"no cutlass/cutlass.h in {', '.join(places).replace('{root}', stack.root.path)}")


def _cxx11_abi(report: ReportReader, torch: str | None) -> Fact:
    """From libc10, or else from what a library built against torch asks of it. Other libraries are no witness."""
    torch = torch or "/"
    for library in sorted(
        report.libraries, key=lambda lib: (lib.name != "libc10.so", not paths.is_under(lib.path, torch))
    ):
        if "libc10.so" in (library.name, *library.needed) or (library.dump and "libc10" in library.name):
            for symbol in report.symbols(library, "torchCheckFail"):
                if symbol.mangled.startswith(_ABI_WITNESS) and re.search("RKSs|__cxx11", symbol.mangled):
                    return Fact(int("__cxx11" in symbol.mangled), f"torchCheckFail in {library.path}")
    return Fact(None, "no libc10, or library that calls it, was scanned")


def _key_libraries(report: ReportReader, profile: Profile) -> dict[str, Fact]:
    found: dict[str, Fact] = {}
    for pattern in profile.key_libraries:
        for library in report.libraries:
            if fnmatch.fnmatch(name := paths.module_stem(library.path), pattern):
                found.setdefault(name, Fact(library.path, "the elf probe"))
        if "*" not in pattern:
            found.setdefault(pattern, Fact(None, "not among the libraries that were read"))
    return found


def _toolchain(scan: Scan, stack: Stack, version: Fact) -> Toolchain:
    if not stack.root or not stack.profile:
        return Toolchain([], [], stack.library_dirs, [])
    root, release = stack.root.path, ".".join(map(str, version_key(str(version.value or ""))))
    by_range = stack.profile.compiler.device_flags
    flags = next((by_range[span] for span in by_range if not span or (release and release in SpecifierSet(span))), [])
    includes = stacks.existing(scan.source, root, stack.profile.roots.include_dirs)
    packages = stacks.existing(scan.source, root, stack.profile.roots.python_dirs)
    return Toolchain([flag.replace("{root}", root) for flag in flags], includes, stack.library_dirs, packages)


def run(scan: Scan) -> Sdk:
    stack, report = scan.once(stacks.find), scan.so_far()
    packages = _packages(stack)
    profile = stack.profile or _profile_without_root(report.libraries, packages)
    version = _version(scan, stack.root, profile, packages)
    compiler, compiler_version = _compiler(scan, stack)
    torch = stack.site.winner("torch")
    return Sdk(
        stack=profile.name if profile else None,
        vendor=profile.vendor if profile else None,
        root=Fact(stack.root.path, stack.root.why) if stack.root else _NO_ROOT,
        version=version,
        roots=[
            Root(
                root.path,
                root.profile.name if root.profile else None,
                _version(scan, root, root.profile, packages if root is stack.root or root.why == "pip wheels" else []),
                root is stack.root,
                root.why,
            )
            for root in stack.roots
        ],
        compiler=compiler,
        compiler_version=compiler_version,
        cutlass=_cutlass(scan, stack, version),
        cxx11_abi=_cxx11_abi(report, scan.source.resolve(torch) if torch else None),
        toolchain=_toolchain(scan, stack, version),
        key_libraries=_key_libraries(report, profile) if profile else {},
        packages=packages,
    )


probe = Probe("sdk", with_scan(run), "SDK roots, version, compiler, packages and C++ string ABI", after=("elf",))

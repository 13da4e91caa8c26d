"""The stack being scanned: its root, vendor, interpreter and packages."""

import fnmatch
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace

from ixprobe import profiles
from ixprobe.profiles.model import Vendor
from ixprobe.report.model import Interpreter, Plugin
from ixprobe.scanning.probe_context import FileView
from ixprobe.scanning.scan import Scan
from ixprobe.scanning.source import Source
from ixprobe.scanning.stack import dependents, error_packages, interpreter, torch_build
from ixprobe.scanning.stack.roots import SdkRoot, find_roots
from ixprobe.scanning.stack.site import Site
from ixprobe.support import paths

_USUAL_LIBRARY_DIRS = ["lib64", "lib"]
_PYTHON_SUFFIXES = (".py", ".pyc", ".pyi")


@dataclass(frozen=True)
class Stack:
    roots: list[SdkRoot]
    library_dirs: list[str]
    python: Interpreter | None
    site: Site
    requested: list[str]  # by --package
    api_packages: list[str]  # their Python is read
    library_packages: list[str]  # their binaries are read
    plugins: list[Plugin]
    defining_files: dict[str, list[str]]  # by package, those with a class or function that an error names

    @property
    def root(self) -> SdkRoot | None:
        return next(iter(self.roots), None)

    @property
    def vendor(self) -> Vendor | None:
        return next((root.vendor for root in self.roots), None)

    @property
    def plugin_packages(self) -> set[str]:
        return {plugin.package for plugin in self.plugins}

    @property
    def read_packages(self) -> set[str]:
        return {*self.plugin_packages, *self.api_packages}

    def child_environment(self) -> dict[str, str]:
        """The user's environment, with the SDK's libraries added last. Children write no .pyc files into the stack."""
        folders = [*filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(":")), *self.library_dirs]
        return {
            **os.environ,
            "LD_LIBRARY_PATH": ":".join(folders),
            "PYTHONPATH": ":".join(interpreter.python_path(os.environ)),
            "PYTHONDONTWRITEBYTECODE": "1",
        }


@dataclass(frozen=True)
class _TopLevel:
    """A package or module among the given paths."""

    folder: str
    name: str


def existing(files: FileView, root: str, names: list[str]) -> list[str]:
    """The folders that exist, each under its first name."""
    folders: dict[str, str] = {}
    for folder in filter(files.is_dir, (os.path.normpath(f"{root}/{name}") for name in names)):
        folders.setdefault(files.resolve(folder), folder)
    return list(folders.values())


def _sdk_python_dirs(source: Source, roots: list[SdkRoot]) -> list[str]:
    if not roots or not roots[0].vendor:
        return []
    return existing(source, roots[0].path, roots[0].vendor.roots.python_dirs)


def _sdk_library_dirs(source: Source, roots: list[SdkRoot]) -> list[str]:
    if not roots or roots[0].from_wheels:
        return []
    if not roots[0].vendor:
        return existing(source, roots[0].path, _USUAL_LIBRARY_DIRS)
    return existing(source, roots[0].path, roots[0].vendor.roots.library_dirs)


def _interpreter_folders(scan: Scan, python: Interpreter | None) -> dict[str, str]:
    if python is None:
        return {}
    on_path = interpreter.python_path(scan.environment, scan.source.absolute)
    folders = dict.fromkeys(python.search_path, "the interpreter's own path")
    return folders | {folder: "PYTHONPATH" for folder in folders if folder in on_path}


def _is_python_file(name: str) -> bool:
    stem, suffix = os.path.splitext(name)
    return stem.isidentifier() and suffix in _PYTHON_SUFFIXES


def _is_package(folder: str, files: list[str]) -> bool:
    inits = [name for name in files if paths.module_stem(name) == "__init__"]
    has_init = any(_is_python_file(name) or paths.module_suffix(name) for name in inits)
    return has_init and os.path.basename(folder).isidentifier()


def _in_folder(source: Source, given: str) -> Iterator[_TopLevel]:
    """Packages at any depth, as an SDK holds them, the shallowest first; and the modules at the top."""
    top = source.resolve(given)
    listing = dict(source.walk(top, on_error=lambda *_: None))
    packages = {folder for folder, files in listing.items() if _is_package(folder, files)}
    if given.endswith(".whl"):  # all of it is installed, so a folder without __init__.py is a namespace package
        with_python = [folder for folder, files in listing.items() if any(map(_is_python_file, files))]
        names = {os.path.relpath(folder, top).partition("/")[0] for folder in with_python}
        packages |= {f"{top}/{name}" for name in names if name.isidentifier()}
    outermost: list[str] = []
    for folder in sorted(packages, key=lambda folder: (folder.count("/"), folder)):
        if not any(paths.is_under(folder, outer) for outer in outermost):
            outermost.append(folder)
            yield _TopLevel(*os.path.split(folder))
    if top not in packages:
        yield from (_TopLevel(top, paths.module_stem(name)) for name in listing.get(top, ()) if _is_python_file(name))


def _wheel_roots(site: Site) -> Iterator[SdkRoot]:
    installed = [each.name for each in site.distributions]
    for vendor in profiles.vendors():
        folder = vendor.roots.wheel_package and site.winner(vendor.roots.wheel_package)
        if folder and fnmatch.filter(installed, vendor.roots.wheel_distribution or ""):
            yield SdkRoot(folder, vendor, "pip wheels", from_wheels=True)


def _with_torchs_first(scan: Scan, site: Site, roots: list[SdkRoot]) -> list[SdkRoot]:
    """Of two vendors' stacks, the active one is that which torch uses. A fork's stays so, whatever torch it has."""
    vendors = [root.vendor for root in roots if root.vendor]
    if len({vendor.name for vendor in vendors}) < 2 or scan.options.sdk or vendors[0].builds.is_own_fork:
        return roots
    flavour = torch_build.flavour(scan.source, site)
    adapters = {each.name for each in site.distributions}

    def is_torchs(root: SdkRoot) -> bool:
        adapter = root.vendor.builds.adapter if root.vendor else None
        return root.vendor is not None and (
            root.vendor.platform == flavour or bool(adapter and adapter.distribution in adapters)
        )

    used = [replace(root, why=f"{root.why}; torch uses this stack") for root in filter(is_torchs, roots)]
    return [*used, *(root for root in roots if not is_torchs(root))]


def _matching(site: Site, globs: list[str]) -> set[str]:
    """A name without a star stands for itself, whether or not a distribution owns it."""
    names = {name for name in globs if "*" not in name}
    for glob in set(globs) - names:
        owners = [
            each for each in site.distributions if fnmatch.fnmatchcase(each.name, glob.strip("_").replace("_", "-"))
        ]
        names.update(fnmatch.filter((module for each in owners for module in site.modules_of(each)), glob))
    return names


def _with_binaries(scan: Scan, site: Site, packages: set[str]) -> set[str]:
    packages |= dependents.installed_with(site, packages)
    if scan.options.loading or scan.options.focus:  # the question names its files
        return packages
    return packages | dependents.compiled_against_torch(scan.source, site, packages)


def find(scan: Scan) -> Stack:
    source, known = scan.source, profiles.packages()
    roots = find_roots(scan)
    sdk_folders = _sdk_python_dirs(source, roots)
    python = interpreter.find(scan, sdk_folders)
    given_folders = list(filter(source.is_dir, source.given))
    given = [each for folder in given_folders for each in _in_folder(source, folder)]

    folders = _interpreter_folders(scan, python)
    for folder in sdk_folders:
        folders.setdefault(folder, "the SDK's folder, which PYTHONPATH must name")
    for folder in (*(each.folder for each in given), *map(source.resolve, given_folders)):
        folders.setdefault(folder, "given as a path")
    site = Site(source, folders, python.extension_suffixes if python else ())

    plugins = site.plugins(known.plugin_groups)
    focus = scan.options.focus
    in_error = error_packages.in_error(source, site, focus) if focus else set()
    defining = error_packages.defining(source, site, focus, in_error) if focus else {}
    # Calls into plain packages such as torch are ends, so their Python is never read whole.
    beside = {*in_error, *defining} - set(profiles.tensor_library().plain_packages)
    installed = filter(site.winner, [*known.api, *(plugin.package for plugin in plugins), *beside])
    requested = [module for name in scan.options.packages for module in site.modules_meant_by(name)]
    api = sorted({*requested, *(each.name for each in given), *installed})
    with_binaries = {*api, *_matching(site, known.libraries)}
    if python:
        with_binaries = _with_binaries(scan, site, with_binaries | in_error)
    roots = _with_torchs_first(scan, site, [*roots, *_wheel_roots(site)])
    return Stack(
        roots=roots,
        library_dirs=_sdk_library_dirs(source, roots),
        python=python,
        site=site,
        requested=requested,
        api_packages=api,
        library_packages=sorted(filter(site.winner, with_binaries)),
        plugins=plugins,
        defining_files=defining,
    )

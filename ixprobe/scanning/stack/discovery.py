"""Discover the stack to scan: its SDK roots, vendor, interpreter and packages."""

import fnmatch
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from ixprobe import profiles
from ixprobe.profiles.model import Vendor
from ixprobe.report.model import INTERPRETERS_PATH, Interpreter, Plugin
from ixprobe.scanning.probe_context import FileView
from ixprobe.scanning.scan import Scan
from ixprobe.scanning.source import Source
from ixprobe.scanning.stack import dependents, error_packages, interpreter, torch_build
from ixprobe.scanning.stack.roots import SdkRoot, find_roots
from ixprobe.scanning.stack.site import Site
from ixprobe.support import paths

_USUAL_LIBRARY_DIRS = ["lib64", "lib"]
_PYTHON_SUFFIXES = (".py", ".pyc", ".pyi")


def child_environment(library_dirs: list[str]) -> dict[str, str]:
    """Return the environment for child processes: the user's, with the SDK's library folders added last.

    It also stops the children from writing .pyc files into the stack.
    """
    folders = [*filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(":")), *library_dirs]
    return {
        **os.environ,
        "LD_LIBRARY_PATH": ":".join(folders),
        "PYTHONPATH": ":".join(interpreter.python_path(os.environ)),
        "PYTHONDONTWRITEBYTECODE": "1",
    }


@dataclass(frozen=True)
class Stack:
    """The SDKs, the interpreter and the packages that a scan covers."""

    roots: list[SdkRoot]  # the active one first
    library_dirs: list[str]  # the active SDK's library folders
    python: Interpreter | None
    site: Site
    requested: list[str]  # the modules that --package names
    api_packages: list[str]  # the packages whose Python is read
    library_packages: list[str]  # the packages whose binaries are read
    plugins: list[Plugin]
    defining_files: dict[str, list[str]]  # by package, the files that define a class or function that an error names

    @property
    def root(self) -> SdkRoot | None:
        """Return the active SDK root, or None."""
        return next(iter(self.roots), None)

    @property
    def vendor(self) -> Vendor | None:
        """Return the vendor of the active SDK root, or None."""
        return next((root.vendor for root in self.roots), None)

    @property
    def plugin_packages(self) -> set[str]:
        return {plugin.package for plugin in self.plugins}

    @property
    def read_packages(self) -> set[str]:
        """Return the packages whose Python is read, and those that a plug-in's entry point names."""
        return {*self.plugin_packages, *self.api_packages}

    def child_environment(self) -> dict[str, str]:
        """Return the environment in which this stack's programs run."""
        return child_environment(self.library_dirs)


@dataclass(frozen=True)
class _TopLevel:
    """A package or module among the given paths."""

    folder: str
    name: str


def existing_folders(files: FileView, root: str, names: list[str]) -> list[str]:
    """Return the named folders that exist under `root`. Of several names for one real folder, the first is kept."""
    by_real_path: dict[str, str] = {}
    for name in names:
        folder = os.path.normpath(f"{root}/{name}")
        if files.is_dir(folder):
            by_real_path.setdefault(files.resolve(folder), folder)
    return list(by_real_path.values())


def _sdk_python_dirs(source: Source, roots: list[SdkRoot]) -> list[str]:
    """Return the active SDK's folders of Python packages."""
    if not roots or not roots[0].vendor:
        return []
    return existing_folders(source, roots[0].path, roots[0].vendor.roots.python_dirs)


def _sdk_library_dirs(source: Source, roots: list[SdkRoot]) -> list[str]:
    """Return the active SDK's library folders. An SDK that was installed as wheels has none."""
    if not roots or roots[0].from_wheels:
        return []
    if not roots[0].vendor:
        return existing_folders(source, roots[0].path, _USUAL_LIBRARY_DIRS)
    return existing_folders(source, roots[0].path, roots[0].vendor.roots.library_dirs)


def _interpreter_folders(scan: Scan, python: Interpreter | None) -> dict[str, str]:
    """Return the interpreter's import folders in search order, each with the reason that it is searched."""
    if python is None:
        return {}
    on_path = interpreter.python_path(scan.environment, scan.source.absolute)
    folders = dict.fromkeys(python.search_path, INTERPRETERS_PATH)
    return folders | {folder: "PYTHONPATH" for folder in folders if folder in on_path}


def _is_python_file(name: str) -> bool:
    stem, suffix = os.path.splitext(name)
    return stem.isidentifier() and suffix in _PYTHON_SUFFIXES


def _is_package(folder: str, files: list[str]) -> bool:
    """Tell whether a folder with these files is a regular package. Its __init__ may be compiled, or a stub."""
    inits = [name for name in files if paths.module_stem(name) == "__init__"]
    has_init = any(_is_python_file(name) or paths.module_suffix(name) for name in inits)
    return has_init and os.path.basename(folder).isidentifier()


def _top_levels_in(source: Source, given: str) -> Iterator[_TopLevel]:
    """Yield the outermost packages under a given folder, shallowest first, and then the modules directly in it.

    Packages are looked for at any depth, since an SDK keeps them in subfolders.
    """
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
        for name in filter(_is_python_file, listing.get(top, ())):
            yield _TopLevel(top, paths.module_stem(name))


def _wheel_roots(site: Site) -> Iterator[SdkRoot]:
    """Yield a root for each vendor's SDK that was installed as pip wheels."""
    installed = [distribution.name for distribution in site.distributions]
    for vendor in profiles.vendors():
        if not vendor.roots.wheel_package:
            continue
        folder = site.winner(vendor.roots.wheel_package)
        if folder and fnmatch.filter(installed, vendor.roots.wheel_distribution or ""):
            yield SdkRoot(folder, vendor, "pip wheels", from_wheels=True)


def _prefer_roots_torch_uses(scan: Scan, site: Site, roots: list[SdkRoot]) -> list[SdkRoot]:
    """Move the roots that torch uses to the front, if the SDKs of several vendors are installed.

    The order stays if --sdk was given, or if the first vendor ships its own fork of torch.
    """
    vendors = [root.vendor for root in roots if root.vendor]
    if len({vendor.name for vendor in vendors}) < 2 or scan.options.sdk or vendors[0].builds.is_own_fork:
        return roots
    flavour = torch_build.flavour(scan.source, site)
    installed = {distribution.name for distribution in site.distributions}

    def is_used_by_torch(root: SdkRoot) -> bool:
        if root.vendor is None:
            return False
        if root.vendor.platform == flavour:
            return True
        adapter = root.vendor.builds.adapter
        return adapter is not None and adapter.distribution in installed

    used = [replace(root, why=f"{root.why}; torch uses this stack") for root in roots if is_used_by_torch(root)]
    unused = [root for root in roots if not is_used_by_torch(root)]
    return used + unused


def _expand_package_globs(site: Site, globs: list[str]) -> set[str]:
    """Return the top-level modules that match the globs, in distributions whose names match too.

    A name without a star is returned as it is, whether or not a distribution owns it.
    """
    names = {name for name in globs if "*" not in name}
    for glob in set(globs) - names:
        distribution_glob = glob.strip("_").replace("_", "-")
        for distribution in site.distributions:
            if fnmatch.fnmatchcase(distribution.name, distribution_glob):
                names.update(fnmatch.filter(site.modules_of(distribution), glob))
    return names


def _add_related_packages(scan: Scan, site: Site, packages: set[str]) -> set[str]:
    """Add the other modules of these packages' distributions, and the packages that link against torch."""
    packages |= dependents.sibling_modules(site, packages)
    if scan.options.loading or scan.options.focus:  # the command already names the files that matter
        return packages
    return packages | dependents.compiled_against_torch(scan.source, site, packages)


def _import_folders(
    scan: Scan, python: Interpreter | None, sdk_folders: list[str], given_folders: list[str], given: list[_TopLevel]
) -> dict[str, str]:
    """Return all folders to find packages in, each with its reason: the interpreter's, the SDK's, then given ones."""
    folders = _interpreter_folders(scan, python)
    for folder in sdk_folders:
        folders.setdefault(folder, "the SDK's folder, which PYTHONPATH must name")
    parents = [top_level.folder for top_level in given]
    for folder in (*parents, *map(scan.source.resolve, given_folders)):
        folders.setdefault(folder, "given as a path")
    return folders


def _is_allowed(plugin: Plugin, environment: Mapping[str, str]) -> bool:
    """Tell whether its framework loads a plug-in, which a variable such as VLLM_PLUGINS can prevent."""
    for framework in profiles.frameworks():
        allowed = environment.get(framework.plugin_filter or "")
        if allowed is not None and plugin.group in framework.packages.plugin_groups:
            return plugin.name in allowed.split(",")
    return True


def _plugins(scan: Scan, site: Site, named: set[str]) -> list[Plugin]:
    """Return the plug-ins that an installed framework loads, and those of the packages that the user named."""
    plugins = []
    for plugin in site.plugins(profiles.packages().plugin_groups):
        framework = plugin.group.partition(".")[0]
        is_of_the_stack = site.winner(framework) or plugin.package in named
        if is_of_the_stack and _is_allowed(plugin, scan.environment):
            plugins.append(plugin)
    return plugins


def interpreter_and_libraries(scan: Scan) -> tuple[Interpreter | None, list[str]]:
    """Find the interpreter and the active SDK's library folders, without looking at any package."""
    roots = find_roots(scan)
    return interpreter.find(scan, _sdk_python_dirs(scan.source, roots)), _sdk_library_dirs(scan.source, roots)


def find(scan: Scan) -> Stack:
    """Find the SDK roots and the interpreter, and choose the packages to read."""
    source = scan.source
    known = profiles.packages()
    roots = find_roots(scan)
    sdk_folders = _sdk_python_dirs(source, roots)
    python = interpreter.find(scan, sdk_folders)
    given_folders = list(filter(source.is_dir, source.given))
    given: list[_TopLevel] = []
    for folder in given_folders:
        given += _top_levels_in(source, folder)

    folders = _import_folders(scan, python, sdk_folders, given_folders, given)
    site = Site(source, folders, python.extension_suffixes if python else ())
    requested: list[str] = []
    for name in scan.options.packages:
        requested += site.modules_meant_by(name)
    named = {*requested, *(top_level.name for top_level in given)}
    plugins = _plugins(scan, site, named)

    in_error: set[str] = set()
    defining: dict[str, list[str]] = {}
    focus = scan.options.focus
    if focus:
        in_error = error_packages.packages_in_error(source, site, focus)
        defining = error_packages.defining_files(source, site, focus, in_error)
    # A call chain ends at a plain package such as torch, so its Python is never read whole.
    read_for_error = {*in_error, *defining} - set(profiles.tensor_library().plain_packages)
    always_read = [*known.api, *known.source] if scan.options.with_model_libraries else known.api
    installed = filter(site.winner, [*always_read, *(plugin.package for plugin in plugins), *read_for_error])
    api = sorted({*named, *installed})

    with_binaries = {*api, *_expand_package_globs(site, known.libraries)}
    if python:
        with_binaries = _add_related_packages(scan, site, with_binaries | in_error)
    roots = _prefer_roots_torch_uses(scan, site, [*roots, *_wheel_roots(site)])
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

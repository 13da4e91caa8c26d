"""The stack being scanned: its root, profile, interpreter and packages. Probes share it through `scan.once`."""

import fnmatch
import os
from dataclasses import dataclass

from ixprobe.profiles import Profile, profiles
from ixprobe.report.model import Interpreter
from ixprobe.scanning.context import Scan
from ixprobe.scanning.source import Source
from ixprobe.scanning.stack import interpreter
from ixprobe.scanning.stack.roots import Found, find_roots
from ixprobe.scanning.stack.site import Site

_USUAL_LIBRARY_DIRS = ["lib64", "lib"]


@dataclass(frozen=True)
class Stack:
    roots: list[Found]
    library_dirs: list[str]
    python: Interpreter | None
    site: Site
    api_packages: list[str]
    library_packages: list[str]
    plugins: dict[str, str]  # entry point -> package

    @property
    def root(self) -> Found | None:
        return self.roots[0] if self.roots else None

    @property
    def profile(self) -> Profile | None:
        return self.root.profile if self.root else None

    def child_environment(self) -> dict[str, str]:
        """The user's environment, with the SDK's libraries added last. Children write no .pyc files into the stack."""
        folders = [*filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(":")), *self.library_dirs]
        return {
            **os.environ,
            "LD_LIBRARY_PATH": ":".join(folders),
            "PYTHONPATH": ":".join(interpreter.python_path(os.environ)),
            "PYTHONDONTWRITEBYTECODE": "1",
        }


def existing(source: Source, root: str, names: list[str]) -> list[str]:
    """The folders that exist, each under its first name."""
    folders: dict[str, str] = {}
    for folder in filter(source.is_dir, (f"{root}/{name}" for name in names)):
        folders.setdefault(source.resolve(folder), folder)
    return list(folders.values())


def _import_folders(scan: Scan, python: Interpreter | None, root: Found | None) -> dict[str, str]:
    named = interpreter.python_path(scan.environment)
    folders = {
        folder: "PYTHONPATH" if folder in named else "the interpreter's own path"
        for folder in (python.search_path if python else [])
    }
    if root and root.profile:
        for folder in existing(scan.source, root.path, root.profile.roots.python_dirs):
            folders.setdefault(folder, "the SDK's folder, which PYTHONPATH must name")
    return folders


def _given_packages(source: Source) -> list[tuple[str, str]]:
    """The folder and name of each top-level Python package under the given paths."""
    found = []
    for given in filter(source.is_dir, source.given):
        packages: list[str] = []
        for folder, files in source.walk(given, lambda *_: None):
            if "__init__.py" in files and os.path.basename(folder).isidentifier():
                packages.append(folder)
        tops: list[str] = []
        for folder in sorted(packages):
            if not any(folder.startswith(f"{top}/") for top in tops):
                tops.append(folder)
        found += [os.path.split(top) for top in sorted(tops, key=lambda top: top.count("/"))]
    return found


def _wheel_roots(site: Site) -> list[Found]:
    return [
        Found(folder, profile, "pip wheels")
        for profile in profiles()
        if profile.roots.wheel_package and (folder := site.winner(profile.roots.wheel_package))
        if fnmatch.filter([each.name for each in site.distributions], profile.roots.wheel_distribution or "")
    ]


def find(scan: Scan) -> Stack:
    source, roots, python = scan.source, find_roots(scan), interpreter.find(scan)
    root = roots[0] if roots else None
    given = _given_packages(source)
    folders = _import_folders(scan, python, root)
    for folder in (*(folder for folder, _ in given), *map(source.resolve, filter(source.is_dir, source.given))):
        folders.setdefault(folder, "given as a path")
    site = Site(source, folders)

    library_dirs = []
    if root:
        library_dirs = existing(
            source, root.path, root.profile.roots.library_dirs if root.profile else _USUAL_LIBRARY_DIRS
        )
    plugins = site.plugins(sorted({group for profile in profiles() for group in profile.packages.plugin_groups}))
    # Packages of every profile count, since ixformer or vllm may be installed where no root is found.
    known = [name for profile in profiles() for name in profile.packages.api] + list(plugins.values())
    api = sorted({*scan.options.packages, *(name for _, name in given), *filter(site.winner, known)})
    with_libraries = {name for profile in profiles() for name in profile.packages.libraries}
    library_packages = sorted(filter(site.winner, {*api, *with_libraries}))
    return Stack(roots + _wheel_roots(site), library_dirs, python, site, api, library_packages, plugins)

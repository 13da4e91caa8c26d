"""Installed Python packages, found as `import` would find them, without importing."""

import ast
import contextlib
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from packaging.utils import canonicalize_name

from ixprobe.formats import dist_info
from ixprobe.report.model import Copy, Plugin
from ixprobe.scanning.source import Source
from ixprobe.support import paths


@dataclass(frozen=True)
class Metadata:
    name: str
    version: str
    path: str  # of the .dist-info or .egg-info
    requires: tuple[str, ...]


@dataclass(frozen=True)
class Hit:
    path: str
    is_regular: bool  # a module, or a folder with an __init__: it ends the search
    folder: str
    why: str


class Site:
    """`folders` maps each import folder, in search order, to the reason that it is searched."""

    def __init__(self, source: Source, folders: dict[str, str], suffixes: Sequence[str] = ()) -> None:
        self._source = source
        self.folders = folders
        self._suffixes = suffixes  # of the interpreter's compiled modules; without an interpreter, any will do
        self._files: dict[str, list[str]] = {}
        self._modules: dict[str, list[str]] = {}
        self._entry_points: dict[str, list[dist_info.EntryPoint]] = {}
        self._compiled: dict[str, list[str]] = {}

    def with_first(self, folder: str, why: str) -> "Site":
        """As a Python finds packages that was started in this folder, or with a script in it."""
        others = {known: reason for known, reason in self.folders.items() if known != folder}
        return Site(self._source, {folder: why, **others}, self._suffixes)

    def text(self, path: str) -> str:
        try:
            return self._source.read_text(path)
        except OSError:
            return ""

    @cached_property
    def distributions(self) -> list[Metadata]:
        found = []
        for path in (path for folder in self.folders for path in self._source.glob(folder, "*-info")):
            folder = dist_info.MetadataFolder(path, self.text)
            name, version = folder.metadata["Name"], folder.metadata["Version"]
            if name and version:
                found.append(
                    Metadata(canonicalize_name(name.strip()), version.strip(), path, tuple(folder.requirements()))
                )
        return found

    def files_of(self, metadata: Metadata) -> list[str]:
        """From its site folder."""
        if metadata.path not in self._files:
            self._files[metadata.path] = dist_info.recorded_files(self.text(f"{metadata.path}/RECORD"))
        return self._files[metadata.path]

    def modules_of(self, metadata: Metadata) -> list[str]:
        """The names at the top that it makes importable."""
        if metadata.path not in self._modules:
            self._modules[metadata.path] = self._top_names(metadata)
        return self._modules[metadata.path]

    def _top_names(self, metadata: Metadata) -> list[str]:
        code = (file for file in self.files_of(metadata) if file.endswith(".py") or ".so" in file)
        names = {file.partition("/")[0] if "/" in file else paths.module_stem(file) for file in code}
        names = {name for name in names if name.isidentifier() and not name.startswith("__editable__")}
        declared = filter(str.isidentifier, self.text(f"{metadata.path}/top_level.txt").split())
        return sorted(names or set(declared) or {metadata.name.replace("-", "_")})

    def modules_meant_by(self, name: str) -> list[str]:
        """Users know a package by its module's name, or by its distribution's."""
        if name.isidentifier() and self.winner(name):
            return [name]
        named = (self.modules_of(each) for each in self.distributions if each.name == canonicalize_name(name))
        return next(named, [name.replace("-", "_")])

    def entry_points_of(self, metadata: Metadata) -> list[dist_info.EntryPoint]:
        if metadata.path not in self._entry_points:
            self._entry_points[metadata.path] = dist_info.MetadataFolder(
                metadata.path, self.text
            ).declared_entry_points()
        return self._entry_points[metadata.path]

    def plugins(self, groups: list[str]) -> list[Plugin]:
        """The entry points in these groups."""
        found: dict[str, Plugin] = {}
        for installed in self.distributions:
            file = f"{installed.path}/entry_points.txt"
            for group, name, target in self.entry_points_of(installed):
                if group in groups:
                    plugin = Plugin(target=target, distribution=installed.name, source=file, group=group, name=name)
                    found.setdefault(target, plugin)
        return list(found.values())

    @cached_property
    def _editable(self) -> dict[str, str]:
        """setuptools' editable installs map names to folders in a finder module."""
        mapping: dict[str, str] = {}
        for folder in self.folders:
            for finder in self._source.glob(folder, "__editable__*finder.py"):
                assigned = re.search(r"^MAPPING\b[^=]*= *(\{.*\})$", self.text(finder), re.MULTILINE)
                if assigned:
                    with contextlib.suppress(ValueError, SyntaxError):
                        mapping = ast.literal_eval(assigned[1]) | mapping
        return mapping

    def can_import(self, file: str) -> bool:
        """Whether the interpreter takes a compiled module with this name."""
        suffix = paths.module_suffix(file)
        return suffix is not None and (not self._suffixes or suffix in self._suffixes)

    def _compiled_files(self, folder: str) -> list[str]:
        if folder not in self._compiled:
            self._compiled[folder] = [os.path.basename(path) for path in self._source.glob(folder, "*.so")]
        return self._compiled[folder]

    def _module_file(self, folder: str, name: str) -> str | None:
        """In Python's order. A stub, .pyi, is nothing to `import`."""
        named = [f"{folder}/{file}" for file in self._compiled_files(folder) if file.startswith(f"{name}.")]
        compiled = [file for file in named if paths.module_stem(file) == name and self.can_import(file)]
        files = [*compiled, f"{folder}/{name}.py", f"{folder}/{name}.pyc"]
        return next(filter(self._source.is_file, files), None)

    def _hit(self, folder: str, name: str, why: str) -> Hit | None:
        path = os.path.join(folder, name)
        if self._module_file(path, "__init__"):
            return Hit(path, is_regular=True, folder=folder, why=why)
        file = self._module_file(folder.rstrip("/"), name)
        if file:
            return Hit(file, is_regular=True, folder=folder, why=why)
        if self._source.is_dir(path):
            return Hit(path, is_regular=False, folder=folder, why=why)
        return None

    def hits(self, name: str) -> list[Hit]:
        """The winner first. A folder without __init__.py wins only if no true package is on the path."""
        on_path = filter(None, (self._hit(folder, name, why) for folder, why in self.folders.items()))
        ordered = sorted(on_path, key=lambda hit: not hit.is_regular)
        if name in self._editable:  # its finder is asked last, so even a bare folder beats it
            ordered += filter(None, [self._hit(*os.path.split(self._editable[name]), "an editable install")])
        hits: dict[str, Hit] = {}
        for hit in ordered:
            hits.setdefault(self._source.resolve(hit.path), hit)
        return list(hits.values())

    def copies(self, name: str) -> list[Copy]:
        copies: list[Copy] = []
        imported = self.portions(name)
        for hit in self.hits(name):
            if not copies:
                why = f"first in the search order: {hit.why}"
            elif hit.path in imported:
                why = f"a further part of the namespace package: {hit.why}"
            else:
                why = f"{hit.why}, after the winning copy"
            copies.append(Copy(hit.path, self._version(name, hit), wins=hit.path in imported, why=why))
        return copies

    def _version(self, name: str, hit: Hit) -> str | None:
        """By the metadata beside it. That of an editable install lies elsewhere."""
        for installed in self.distributions:
            is_beside = hit.folder not in self.folders or os.path.dirname(installed.path) == hit.folder
            if is_beside and installed.name == canonicalize_name(name):
                return installed.version
        return None

    def portions(self, name: str) -> list[str]:
        """What `import` reads: one package or module, or else every folder of a namespace package."""
        hits = self.hits(name)
        if hits and hits[0].is_regular:
            return [hits[0].path]
        return [hit.path for hit in hits if not hit.is_regular]

    def top_level_names(self) -> list[str]:
        entries = (
            name for folder in filter(self._source.is_dir, self.folders) for name in self._source.list_dir(folder)
        )
        return sorted(filter(str.isidentifier, {*(name.partition(".")[0] for name in entries), *self._editable}))

    def winner(self, name: str) -> str | None:
        return next(iter(self.portions(name)), None)

    def is_usable(self, name: str) -> bool:
        """Whether this is a true package whose compiled modules, if it has any, suit the interpreter."""
        hits = [hit for hit in self.hits(name) if hit.is_regular]
        if not hits:
            return False
        tagged = self._source.glob(hits[0].path, "*.cpython-*.so")
        return not tagged or any(map(self.can_import, tagged))

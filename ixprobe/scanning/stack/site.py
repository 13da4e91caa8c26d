"""Installed Python packages, found as `import` would find them, without importing."""

import ast
import configparser
import contextlib
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from packaging.utils import canonicalize_name

from ixprobe.report.model import Copy, Plugin
from ixprobe.scanning.source import Source
from ixprobe.support import paths


@dataclass(frozen=True)
class Installed:
    name: str
    version: str
    path: str  # of the .dist-info or .egg-info


@dataclass(frozen=True)
class _Hit:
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

    def _text(self, path: str) -> str:
        try:
            return self._source.read_text(path)
        except OSError:
            return ""

    @cached_property
    def distributions(self) -> list[Installed]:
        found = []
        for path in (path for folder in self.folders for path in self._source.glob(folder, "*-info")):
            text = self._text(f"{path}/METADATA") or self._text(f"{path}/PKG-INFO") or self._text(path)
            name = re.search(r"^Name: *(\S+)", text, re.MULTILINE)
            version = re.search(r"^Version: *(\S+)", text, re.MULTILINE)
            if name and version:
                found.append(Installed(canonicalize_name(name[1]), version[1], path))
        return found

    def plugins(self, groups: list[str]) -> list[Plugin]:
        """The entry points in these groups."""
        found: dict[str, Plugin] = {}
        for installed in self.distributions:
            file = f"{installed.path}/entry_points.txt"
            entries = configparser.ConfigParser(delimiters="=", interpolation=None, strict=False)
            with contextlib.suppress(configparser.Error):
                entries.read_string(self._text(file))
            for group in filter(entries.has_section, groups):
                for name, value in entries[group].items():
                    target = "".join(value.partition("[")[0].split())  # it may end in [extras]
                    found.setdefault(
                        target, Plugin(target=target, distribution=installed.name, source=file, group=group, name=name)
                    )
        return list(found.values())

    @cached_property
    def _editable(self) -> dict[str, str]:
        """setuptools' editable installs map names to folders in a finder module."""
        mapping: dict[str, str] = {}
        for folder in self.folders:
            for finder in self._source.glob(folder, "__editable__*finder.py"):
                assigned = re.search(r"^MAPPING\b[^=]*= *(\{.*\})$", self._text(finder), re.MULTILINE)
                if assigned:
                    with contextlib.suppress(ValueError, SyntaxError):
                        mapping = ast.literal_eval(assigned[1]) | mapping
        return mapping

    def can_import(self, file: str) -> bool:
        """Whether the interpreter takes a compiled module with this name."""
        suffix = paths.module_suffix(file)
        return suffix is not None and (not self._suffixes or suffix in self._suffixes)

    def _module_file(self, folder: str, name: str) -> str | None:
        """In Python's order. A stub, .pyi, is nothing to `import`."""
        named = self._source.glob(folder, f"{name}.*so")
        compiled = [file for file in named if paths.module_stem(file) == name and self.can_import(file)]
        files = [*compiled, f"{folder}/{name}.py", f"{folder}/{name}.pyc"]
        return next(filter(self._source.is_file, files), None)

    def _hit(self, folder: str, name: str, why: str) -> _Hit | None:
        path = os.path.join(folder, name)
        if self._module_file(path, "__init__"):
            return _Hit(path, is_regular=True, folder=folder, why=why)
        file = self._module_file(folder.rstrip("/"), name)
        if file:
            return _Hit(file, is_regular=True, folder=folder, why=why)
        if self._source.is_dir(path):
            return _Hit(path, is_regular=False, folder=folder, why=why)
        return None

    def _hits(self, name: str) -> list[_Hit]:
        """The winner first. A folder without __init__.py wins only if no true package is found anywhere."""

        def in_search_order() -> Iterator[_Hit | None]:
            yield from (self._hit(folder, name, why) for folder, why in self.folders.items())
            if name in self._editable:
                yield self._hit(*os.path.split(self._editable[name]), "an editable install")

        hits: dict[str, _Hit] = {}
        for hit in filter(None, in_search_order()):
            hits.setdefault(self._source.resolve(hit.path), hit)
        return sorted(hits.values(), key=lambda hit: not hit.is_regular)

    def copies(self, name: str) -> list[Copy]:
        copies: list[Copy] = []
        imported = self.portions(name)
        for hit in self._hits(name):
            if not copies:
                why = f"first in the search order: {hit.why}"
            elif hit.path in imported:
                why = f"a further part of the namespace package: {hit.why}"
            else:
                why = f"{hit.why}, after the winning copy"
            copies.append(Copy(hit.path, self._version(name, hit), wins=hit.path in imported, why=why))
        return copies

    def _version(self, name: str, hit: _Hit) -> str | None:
        """By the metadata beside it. That of an editable install lies elsewhere."""
        for installed in self.distributions:
            is_beside = hit.folder not in self.folders or os.path.dirname(installed.path) == hit.folder
            if is_beside and installed.name == canonicalize_name(name):
                return installed.version
        return None

    def portions(self, name: str) -> list[str]:
        """What `import` reads: one package or module, or else every folder of a namespace package."""
        hits = self._hits(name)
        if hits and hits[0].is_regular:
            return [hits[0].path]
        return [hit.path for hit in hits]

    def top_level_names(self) -> list[str]:
        entries = (
            name for folder in filter(self._source.is_dir, self.folders) for name in self._source.list_dir(folder)
        )
        return sorted(filter(str.isidentifier, {*(name.partition(".")[0] for name in entries), *self._editable}))

    def winner(self, name: str) -> str | None:
        return next(iter(self.portions(name)), None)

    def is_usable(self, name: str) -> bool:
        """Whether this is a true package whose compiled modules, if it has any, suit the interpreter."""
        hits = self._hits(name)
        if not hits or not hits[0].is_regular:
            return False
        tagged = self._source.glob(hits[0].path, "*.cpython-*.so")
        return not tagged or any(map(self.can_import, tagged))

"""Installed Python packages, found as `import` would find them, without importing."""

import ast
import configparser
import contextlib
import os
import re
from dataclasses import dataclass
from functools import cached_property

from packaging.utils import canonicalize_name

from ixprobe.report.model import Copy
from ixprobe.scanning.source import Source
from ixprobe.support import paths


@dataclass(frozen=True)
class Installed:
    name: str
    version: str
    path: str  # of the .dist-info or .egg-info


class Site:
    """`folders` maps each import folder, in search order, to the reason that it is searched."""

    def __init__(self, source: Source, folders: dict[str, str]) -> None:
        self._source = source
        self.folders = folders

    def _text(self, path: str) -> str:
        try:
            return self._source.read_text(path)
        except OSError:
            return ""

    @cached_property
    def distributions(self) -> list[Installed]:
        found = []
        for folder in self.folders:
            for path in self._source.glob(folder, "*-info"):
                text = self._text(f"{path}/METADATA") or self._text(f"{path}/PKG-INFO") or self._text(path)
                name, version = (re.search(rf"^{key}: *(\S+)", text, re.MULTILINE) for key in ("Name", "Version"))
                if name and version:
                    found.append(Installed(canonicalize_name(name[1]), version[1], path))
        return found

    def plugins(self, groups: list[str]) -> dict[str, str]:
        """The package and the `module:function` of each entry point in these groups."""
        found: dict[str, str] = {}
        for installed in self.distributions:
            entries = configparser.ConfigParser(delimiters="=", interpolation=None, strict=False)
            with contextlib.suppress(configparser.Error):
                entries.read_string(self._text(f"{installed.path}/entry_points.txt"))
            for group in filter(entries.has_section, groups):
                found |= {target: re.split(r"[.:]", target)[0] for target in entries[group].values()}
        return found

    @cached_property
    def _editable(self) -> dict[str, str]:
        """setuptools' editable installs map names to folders in a finder module."""
        mapping: dict[str, str] = {}
        for folder in self.folders:
            for finder in self._source.glob(folder, "__editable__*finder.py"):
                if assigned := re.search(r"^MAPPING\b[^=]*= *(\{.*\})$", self._text(finder), re.MULTILINE):
                    with contextlib.suppress(ValueError, SyntaxError):
                        mapping = ast.literal_eval(assigned[1]) | mapping
        return mapping

    def _in(self, folder: str, name: str) -> tuple[str, bool] | None:
        """The package or module of this name in a folder, and whether it ends the search."""
        path = os.path.join(folder, name)
        if self._source.glob(path, "__init__.*"):
            return path, True
        compiled = [file for file in self._source.glob(folder, f"{name}.*so") if paths.module_stem(file) == name]
        for file in filter(self._source.is_file, (*compiled, f"{path}.py")):
            return file, True
        return (path, False) if self._source.is_dir(path) else None

    def copies(self, name: str) -> list[Copy]:
        """The winner first. A folder without __init__.py wins only if no true package is found anywhere."""
        found = [(*hit, folder, why) for folder, why in self.folders.items() if (hit := self._in(folder, name))]
        if name in self._editable and (hit := self._in(*os.path.split(self._editable[name]))):
            found.append((*hit, "", "an editable install"))
        found.sort(key=lambda entry: not entry[1])
        copies: dict[str, Copy] = {}
        for path, _, folder, why in found:
            reason = f"{why}, after the winning copy" if copies else f"first in the search order: {why}"
            copies.setdefault(self._source.resolve(path), Copy(path, self._version(name, folder), not copies, reason))
        return list(copies.values())

    def _version(self, name: str, folder: str) -> str | None:
        beside = [each for each in self.distributions if not folder or os.path.dirname(each.path) == folder]
        return next((each.version for each in beside if each.name == canonicalize_name(name)), None)

    def winner(self, name: str) -> str | None:
        return next((copy.path for copy in self.copies(name)), None)

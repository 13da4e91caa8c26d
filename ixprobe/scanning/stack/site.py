"""Find installed Python packages as `import` would, without importing them."""

import ast
import contextlib
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from packaging.utils import canonicalize_name

from ixprobe.formats import dist_info
from ixprobe.report.model import Copy, Plugin
from ixprobe.scanning.source import Source
from ixprobe.support import paths

_EGG_NAME = re.compile(r"(?P<name>[^-]+)-(?P<version>[^-]+)(-.*)?\.egg")
_USUAL_SOURCE_FOLDERS = ("", "/src", "/python", "/lib")


@dataclass(frozen=True)
class Metadata:
    """The metadata of one installed distribution."""

    name: str
    version: str
    path: str  # the .dist-info or .egg-info
    requires: tuple[str, ...]


@dataclass(frozen=True)
class Hit:
    """One place on the search path that has a top-level module or package."""

    path: str
    is_regular: bool  # a module or a folder with an __init__, which ends the search; false for a namespace portion
    folder: str  # the import folder that holds it
    why: str  # the reason that this folder is searched


class Site:
    """A module search path, and the distributions that are installed on it.

    `folders` maps each import folder, in search order, to the reason that it is searched.
    """

    def __init__(self, source: Source, folders: dict[str, str], suffixes: Sequence[str] = ()) -> None:
        self._source = source
        self.folders = folders
        self._suffixes = suffixes  # the interpreter's extension module suffixes; if empty, any is accepted
        self._records: dict[str, list[dist_info.RecordedFile]] = {}
        self._modules: dict[str, list[str]] = {}
        self._entry_points: dict[str, list[dist_info.EntryPoint]] = {}
        self._compiled: dict[str, list[str]] = {}

    def with_first(self, folder: str, why: str) -> "Site":
        """Return a Site that searches this folder first, as Python does for a script's or the working directory."""
        others = {known: reason for known, reason in self.folders.items() if known != folder}
        return Site(self._source, {folder: why, **others}, self._suffixes)

    def text(self, path: str) -> str:
        """Return a file's text, or an empty string if it cannot be read."""
        try:
            return self._source.read_text(path)
        except OSError:
            return ""

    @cached_property
    def distributions(self) -> list[Metadata]:
        """Return the installed distributions in search order, including several copies of one name."""
        distributions = []
        for folder in self.folders:
            zipped_egg = _EGG_NAME.fullmatch(os.path.basename(folder)) if self._source.is_file(folder) else None
            if zipped_egg:
                name = canonicalize_name(zipped_egg["name"])
                distributions.append(Metadata(name, zipped_egg["version"], f"{folder}/EGG-INFO", requires=()))
            pattern = "EGG-INFO" if folder.endswith(".egg") else "*-info"
            for path in self._source.glob(folder, pattern):
                info = dist_info.MetadataFolder(path, self.text)
                name = info.metadata["Name"]
                version = info.metadata["Version"]
                if name and version:
                    name = canonicalize_name(name.strip())
                    distributions.append(Metadata(name, version.strip(), path, tuple(info.requirements())))
        return distributions

    def orphaned_metadata(self) -> list[str]:
        """Return the .dist-info folders that have lost their METADATA, as a removal that was cut off leaves them."""
        described = {metadata.path for metadata in self.distributions}
        found = [path for folder in self.folders for path in self._source.glob(folder, "*.dist-info")]
        return [path for path in found if path not in described]

    def record_of(self, metadata: Metadata) -> list[dist_info.RecordedFile]:
        """Return the rows of a distribution's RECORD."""
        if metadata.path not in self._records:
            self._records[metadata.path] = dist_info.recorded_files(self.text(f"{metadata.path}/RECORD"))
        return self._records[metadata.path]

    def files_of(self, metadata: Metadata) -> list[str]:
        """Return the files in a distribution's RECORD, relative to the folder that it is installed in."""
        return [file.path for file in self.record_of(metadata)]

    def modules_of(self, metadata: Metadata) -> list[str]:
        """Return the top-level names that a distribution makes importable."""
        if metadata.path not in self._modules:
            self._modules[metadata.path] = self._top_names(metadata)
        return self._modules[metadata.path]

    def _top_names(self, metadata: Metadata) -> list[str]:
        """Derive a distribution's top-level names from its RECORD, or else its top_level.txt, or else its name."""
        recorded = set()
        for file in self.files_of(metadata):
            if file.endswith(".py") or ".so" in file:
                recorded.add(file.partition("/")[0] if "/" in file else paths.module_stem(file))
        # An editable install records only the module of its import hook.
        names = {name for name in recorded if name.isidentifier() and not re.match(r"_.*editable", name)}
        declared = set(filter(str.isidentifier, self.text(f"{metadata.path}/top_level.txt").split()))
        if names:
            return sorted(names)
        if declared:
            return sorted(declared)
        return [metadata.name.replace("-", "_")]

    def modules_of_all(self, distributions: Iterable[Metadata]) -> set[str]:
        """Return the top-level names that any of these distributions makes importable."""
        names: set[str] = set()
        for distribution in distributions:
            names.update(self.modules_of(distribution))
        return names

    def modules_meant_by(self, name: str) -> list[str]:
        """Return the top-level modules for a name that a user gave, which may be a module's or a distribution's."""
        if name.isidentifier() and self.winner(name):
            return [name]
        for distribution in self.distributions:
            if distribution.name == canonicalize_name(name):
                return self.modules_of(distribution)
        return [name.replace("-", "_")]

    def entry_points_of(self, metadata: Metadata) -> list[dist_info.EntryPoint]:
        """Return the entry points that a distribution declares."""
        if metadata.path not in self._entry_points:
            info = dist_info.MetadataFolder(metadata.path, self.text)
            self._entry_points[metadata.path] = info.declared_entry_points()
        return self._entry_points[metadata.path]

    def plugins(self, groups: list[str]) -> list[Plugin]:
        """Return the entry points in these groups as plug-ins, one for each target."""
        by_target: dict[str, Plugin] = {}
        for installed in self.distributions:
            file = f"{installed.path}/entry_points.txt"
            for group, name, target in self.entry_points_of(installed):
                if group in groups:
                    plugin = Plugin(target=target, distribution=installed.name, source=file, group=group, name=name)
                    by_target.setdefault(target, plugin)
        return list(by_target.values())

    def _packages_in_project(self, metadata: Metadata) -> dict[str, str]:
        """Return where an editable project keeps its packages, judging by the usual layouts."""
        project = dist_info.editable_folder(self.text(f"{metadata.path}/direct_url.json"))
        packages = {}
        for name in self.modules_of(metadata) if project else ():
            hits = (self._hit(f"{project}{folder}", name, "") for folder in _USUAL_SOURCE_FOLDERS)
            regular = [hit for hit in hits if hit and hit.is_regular]
            if regular:
                packages[name] = f"{regular[0].folder}/{name}"
        return packages

    @cached_property
    def _editable(self) -> dict[str, str]:
        """Return the path of each editable package that an import hook serves. Only setuptools' hook states it."""
        mapping: dict[str, str] = {}
        if any(self._source.glob(folder, "*editable*.pth") for folder in self.folders):
            for metadata in self.distributions:
                mapping = self._packages_in_project(metadata) | mapping
        for folder in reversed(self.folders):
            for finder in self._source.glob(folder, "__editable__*finder.py"):
                assigned = re.search(r"^MAPPING\b[^=]*= *(\{.*\})$", self.text(finder), re.MULTILINE)
                if assigned:
                    with contextlib.suppress(ValueError, SyntaxError):
                        mapping |= ast.literal_eval(assigned[1])
        return mapping

    def can_import(self, file: str) -> bool:
        """Tell whether the interpreter accepts this file name for an extension module."""
        suffix = paths.module_suffix(file)
        return suffix is not None and (not self._suffixes or suffix in self._suffixes)

    def _compiled_files(self, folder: str) -> list[str]:
        if folder not in self._compiled:
            self._compiled[folder] = [os.path.basename(path) for path in self._source.glob(folder, "*.so")]
        return self._compiled[folder]

    def _module_file(self, folder: str, name: str) -> str | None:
        """Return the file that `import` loads for a module in this folder, or None.

        Python tries an extension module, then source, then bytecode. It never loads a .pyi stub.
        """
        named = [f"{folder}/{file}" for file in self._compiled_files(folder) if file.startswith(f"{name}.")]
        compiled = [file for file in named if paths.module_stem(file) == name and self.can_import(file)]
        files = [*compiled, f"{folder}/{name}.py", f"{folder}/{name}.pyc"]
        return next(filter(self._source.is_file, files), None)

    def _hit(self, folder: str, name: str, why: str) -> Hit | None:
        """Look for a name in one folder: as a regular package, then a module, then a namespace portion."""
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
        """Return every place that has a top-level name, starting with the one that `import` takes.

        A folder without __init__.py wins only if no regular package or module is on the path (PEP 420).
        """
        on_path = []
        for folder, why in self.folders.items():
            hit = self._hit(folder, name, why)
            if hit:
                on_path.append(hit)
        ordered = sorted(on_path, key=lambda hit: not hit.is_regular)
        if name in self._editable:  # its finder is asked last, so even a namespace portion comes before it
            editable = self._hit(*os.path.split(self._editable[name]), "an editable install")
            if editable:
                ordered.append(editable)
        by_real_path: dict[str, Hit] = {}
        for hit in ordered:
            by_real_path.setdefault(self._source.resolve(hit.path), hit)
        return list(by_real_path.values())

    def copies(self, name: str) -> list[Copy]:
        """Return every copy of a package on the path, with its version and why it wins or loses."""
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
        """Return a copy's version from the metadata in the same folder; for an editable install, in any folder."""
        for installed in self.distributions:
            is_beside = hit.folder not in self.folders or os.path.dirname(installed.path) == hit.folder
            if is_beside and installed.name == canonicalize_name(name):
                return installed.version
        return None

    def portions(self, name: str) -> list[str]:
        """Return the paths that `import` reads: one package or module, or every folder of a namespace package."""
        hits = self.hits(name)
        if hits and hits[0].is_regular:
            return [hits[0].path]
        return [hit.path for hit in hits if not hit.is_regular]

    def top_level_names(self) -> list[str]:
        """Return every name that may be importable, judging only by the file names in the import folders."""
        names: set[str] = set()
        for folder in filter(self._source.is_dir, self.folders):
            names.update(entry.partition(".")[0] for entry in self._source.list_dir(folder))
        names.update(self._editable)
        return sorted(filter(str.isidentifier, names))

    def winner(self, name: str) -> str | None:
        """Return the path that `import` takes for a top-level name, or None if there is none."""
        return next(iter(self.portions(name)), None)

    def is_usable(self, name: str) -> bool:
        """Tell whether a name is a regular package or module whose extension modules, if any, suit the interpreter."""
        hits = [hit for hit in self.hits(name) if hit.is_regular]
        if not hits:
            return False
        tagged = self._source.glob(hits[0].path, "*.cpython-*.so")
        return not tagged or any(map(self.can_import, tagged))

"""The files of a scanned host, as far as reports know them."""

import contextlib
import os
import re
from collections.abc import Iterable, Sequence
from enum import Enum
from functools import cached_property

from ixprobe.formats.cxx.spelling import tidy
from ixprobe.formats.records import Symbol
from ixprobe.report import model, tables
from ixprobe.report.reader import ReportReader
from ixprobe.report.tables import FileEntry
from ixprobe.support import paths

_EXPORTS_PER_LOOKUP = 10  # indexing this many costs as much as one bisection
_EXPORT = re.compile(r"^([^\t\n]+)\t([^\t\n]*)\texport\t", re.MULTILINE)


class Absence(Enum):
    ABSENT = "there is no such file"
    UNREAD = "the file could not be read"
    UNKNOWN = "its folder was not scanned"


class Object:
    """A library with its symbols at hand."""

    def __init__(self, report: ReportReader, library: model.Library) -> None:
        self.report, self.library = report, library
        self.path, self.name = library.path, library.name
        self._lookups = 0

    @cached_property
    def _table(self) -> bytes:
        return self.report.read(self.library.table)

    def _parse(self, lines: Iterable[bytes]) -> list[Symbol]:
        return list(self.report.parse(Symbol, self.library.table, lines))

    @cached_property
    def imports(self) -> list[Symbol]:
        return self._parse(tables.lines_with(self._table, self._table, b"\timport\t"))

    @cached_property
    def _index(self) -> dict[str, list[str]]:
        """Each export with its version tags. A demangled dump has only readable names to go by."""
        found: dict[str, list[str]] = {}
        if self.library.dump:
            pairs = [
                (row.mangled or tidy(row.name), row.tag)
                for row in self._parse(self._table.splitlines())
                if row.is_export
            ]
        else:
            pairs = _EXPORT.findall(self._table.decode(errors="replace"))
        for name, tag in pairs:
            found.setdefault(name, []).append(tag)
        return found

    def _tags(self, mangled: str) -> list[str]:
        """A few lookups bisect the table; many pay for an index."""
        self._lookups += 1
        if self.library.dump or self._lookups * _EXPORTS_PER_LOOKUP > self.library.exports:
            return self._index.get(mangled, [])
        return [
            row.tag for row in self._parse(tables.lines_starting(self._table, f"{mangled}\t".encode())) if row.is_export
        ]

    def versions_of(self, symbol: Symbol) -> list[str]:
        return self._tags(symbol.mangled) or (self._tags(tidy(symbol.name)) if self.library.dump else [])

    def offers(self, symbol: Symbol) -> bool:
        """An unversioned export serves any import, and an unversioned import takes the default or the oldest."""
        for tag in self.versions_of(symbol):
            version = tag.lstrip("@")
            if not tag or (
                version == symbol.version if symbol.tag else tag[1] == "@" or [version] == self.library.versions[:1]
            ):
                return True
        return False

    def lacks_version(self, version: str | None) -> bool:
        """A library without any versions is let through by the loader."""
        return bool(version and self.library.versions and version not in self.library.versions)

    def serves(self, symbol: Symbol) -> bool:
        return self.offers(symbol) and not self.lacks_version(symbol.version)

    def other_module_names(self) -> list[str]:
        """The names that it could be imported by, if its file's name is not one."""
        rows = self._parse(tables.lines_starting(self._table, b"PyInit_"))
        names = [row.mangled.removeprefix("PyInit_") for row in rows if row.is_export]
        return [] if paths.module_stem(self.path) in (*names, "__init__") else names

    @property
    def is_python_module(self) -> bool:
        return bool(self._tags(f"PyInit_{paths.module_stem(self.path)}")) or ".cpython-" in self.name

    def is_copy_of(self, other: "Object") -> bool:
        return self is not other and (self.library.soname or self.name) == (other.library.soname or other.name)


class _Listing:
    def __init__(self, report: ReportReader) -> None:
        entries = list(report.rows(FileEntry, tables.FILES_TABLE)) if report.has("elf") else []
        self.objects = {library.path: Object(report, library) for library in report.libraries}
        self.links = {entry.path: entry.target for entry in entries if entry.kind == "link"}
        self.files, self.listed, self.walked = (
            {each.path for each in entries if each.kind == kind} for kind in ("file", "listed", "walked")
        )

    def resolve(self, path: str) -> str:
        with contextlib.suppress(OSError):
            return paths.resolve(path, self.links.get)
        return path

    def look_up(self, path: str) -> Object | Absence:
        real = self.resolve(path)
        if real in self.objects:
            return self.objects[real]
        if real in self.files:
            return Absence.UNREAD
        folder = self.resolve(os.path.dirname(path))
        covered = folder in self.listed or any(paths.is_under(folder, top) for top in self.walked)
        return Absence.ABSENT if covered and paths.is_shared_object_name(path) else Absence.UNKNOWN


class Files:
    """`reports` are asked in order: the files being checked, and then the host that they are to load on."""

    def __init__(self, reports: Sequence[ReportReader]) -> None:
        self._listings = [_Listing(report) for report in dict.fromkeys(reports)]
        self.world = reports[-1]
        self.host = self.world.section(model.Host)
        self.objects = list(
            {path: each for listing in self._listings[::-1] for path, each in listing.objects.items()}.values()
        )

    def resolve(self, path: str) -> str:
        for listing in self._listings:
            path = listing.resolve(path)
        return path

    def look_up(self, path: str) -> Object | Absence:
        answers = (listing.look_up(path) for listing in self._listings)
        found = next((answer for answer in answers if answer is not Absence.UNKNOWN), Absence.UNKNOWN)
        inside = re.split(r"\.whl/", os.path.normpath(path), maxsplit=1)
        if isinstance(found, Absence) and len(inside) == 2 and self.host and self.host.python:
            # A wheel will be unpacked beside the installed packages, and its $ORIGIN paths lead into them.
            installed = (self.look_up(f"{folder}/{inside[1]}") for folder in self.host.python.search_path)
            return next((each for each in installed if isinstance(each, Object)), found)
        return found

    def by_name(self, needed: str) -> Object | None:
        """For loose files and dumps, which have no loader to follow: the one that goes by this name."""
        name, loose = os.path.basename(needed), self._listings[-1].objects.values()
        named = (each for each in loose if name in each.library.names)
        dumps = (
            each for each in loose if each.library.dump and paths.library_stem(each.path) == paths.library_stem(name)
        )
        return next(named, None) or next(dumps, None)

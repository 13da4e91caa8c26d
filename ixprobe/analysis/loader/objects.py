"""One library as the loader sees it: what it imports, and which imports it serves."""

import mmap
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from ixprobe.formats.cxx.spelling import tidy
from ixprobe.formats.records import Symbol
from ixprobe.report import model, tables
from ixprobe.report.reader import ReportReader
from ixprobe.support import paths

_EXPORTS_PER_LOOKUP = 10  # indexing this many costs as much as one bisection
_EXPORT = re.compile(r"\n([^\t]+)\t([^\t]*)\texport\t")
_PYTHON_API = re.compile(r"_?Py[A-Z_]")


def is_python_api(symbol: Symbol) -> bool:
    return _PYTHON_API.match(symbol.mangled) is not None


@dataclass(frozen=True)
class Described:
    """What a fault keeps of a library. It is plain data, since faults go from one process to another."""

    path: str
    name: str
    soname: str
    library: model.Library = field(compare=False)


class Object:
    def __init__(self, report: ReportReader, library: model.Library) -> None:
        self.report, self.library = report, library
        self.path, self.name = library.path, library.name
        self.soname = library.soname or library.name
        self._index: dict[str, tuple[str, ...]] = {}  # the version tags of what was sought, or of every export
        self._is_indexed = False
        self._asked: set[Symbol] = set()
        self._offered: set[Symbol] = set()  # of those
        self.sufficient: set[Object] | None = None  # libraries that are known to serve all that it imports

    @property
    def described(self) -> Described:
        return Described(path=self.path, name=self.name, soname=self.soname, library=self.library)

    @cached_property
    def _table(self) -> bytes | mmap.mmap:
        return self.report.mapped(self.library.table)

    def _parse(self, lines: Iterable[bytes]) -> list[Symbol]:
        return list(self.report.parse(Symbol, self.library.table, lines))

    @property
    def imports(self) -> list[Symbol]:
        return self.report.imports(self.library)

    def _index_all(self) -> None:
        table = self.report.read(self.library.table)
        if self.library.dump:  # a demangled one has only readable names to go by
            rows = self._parse(table.splitlines())
            pairs = [(row.mangled or tidy(row.name), row.tag) for row in rows if row.is_export]
        else:
            pairs = _EXPORT.findall("\n" + table.decode(errors="replace"))
        self._index, self._is_indexed = {}, True
        for name, tag in pairs:
            self._index[name] = (*self._index[name], tag) if name in self._index else (tag,)

    def _prepare_for(self, lookups: int) -> None:
        """A few lookups bisect the table; many pay for an index."""
        is_worth_it = (len(self._index) + lookups) * _EXPORTS_PER_LOOKUP > self.library.exports
        if not self._is_indexed and (self.library.dump or is_worth_it):
            self._index_all()

    def _tags(self, mangled: str) -> Sequence[str]:
        self._prepare_for(1)
        if not self._is_indexed and mangled not in self._index:
            rows = self._parse(tables.lines_starting(self._table, f"{mangled}\t".encode()))
            self._index[mangled] = tuple(row.tag for row in rows if row.is_export)
        return self._index.get(mangled, ())

    def _worth_asking(self, symbols: set[Symbol]) -> Iterable[Symbol]:
        self._prepare_for(len(symbols))
        if self.library.dump or not self._is_indexed:
            return symbols
        return [symbol for symbol in symbols if symbol.mangled in self._index]

    def offered_among(self, symbols: set[Symbol]) -> set[Symbol]:
        """Hundreds of files ask the same runtimes for the same few names, so the answers are kept."""
        new = symbols - self._asked
        if new:
            self._asked |= new
            self._offered.update(filter(self.offers, self._worth_asking(new)))
        return symbols & self._offered

    def versions_of(self, symbol: Symbol) -> Sequence[str]:
        tags = self._tags(symbol.mangled)
        if not tags and self.library.dump:
            return self._tags(tidy(symbol.name))
        return tags

    def _tag_serves(self, tag: str, symbol: Symbol) -> bool:
        if not tag:  # an unversioned export serves any import
            return True
        version = tag.lstrip("@")
        if symbol.version:
            return version == symbol.version
        # An unversioned import takes the default version, or the library's oldest.
        return tag.startswith("@@") or version in self.library.versions[:1]

    def offers(self, symbol: Symbol) -> bool:
        tags = self._index.get(symbol.mangled) or self.versions_of(symbol)
        if "" in tags or f"@{symbol.tag}" in tags:  # nearly every import is served so, and this is quick
            return True
        return any(self._tag_serves(tag, symbol) for tag in tags)

    def lacks_version(self, version: str | None) -> bool:
        """A library without any versions is let through by the loader."""
        return bool(version and self.library.versions and version not in self.library.versions)

    def serves(self, symbol: Symbol) -> bool:
        return self.offers(symbol) and not self.lacks_version(symbol.version)

    @cached_property
    def module_names(self) -> list[str]:
        return self.report.module_names(self.library)

    @property
    def is_python_module(self) -> bool:
        return paths.module_stem(self.path) in self.module_names or ".cpython-" in self.name

    def is_copy_of(self, other: "Object") -> bool:
        return self is not other and self.soname == other.soname

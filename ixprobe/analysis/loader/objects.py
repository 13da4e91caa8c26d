"""One shared object as the loader sees it: the symbols that it imports, and the imports that its exports satisfy."""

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

_EXPORTS_PER_LOOKUP = 10  # indexing this many exports costs as much as one binary search
_EXPORT_ROW = re.compile(r"\n([^\t]+)\t([^\t]*)\texport\t")  # captures the mangled name and the version tag
_PYTHON_API = re.compile(r"_?Py[A-Z_]")


def is_python_api(symbol: Symbol) -> bool:
    """Tell whether the symbol is named like a part of Python's C API."""
    return _PYTHON_API.match(symbol.mangled) is not None


@dataclass(frozen=True)
class Described:
    """A library as plain data. Faults hold this instead of an Object, since workers send them between processes."""

    path: str
    name: str
    soname: str
    library: model.Library = field(compare=False)


class Object:
    """A library in a report, with cached lookups in its symbol table."""

    def __init__(self, report: ReportReader, library: model.Library) -> None:
        self.report = report
        self.library = library
        self.path = library.path
        self.name = library.name
        self.soname = library.soname or library.name
        # Version tags by symbol name: of the names looked up so far, or of every export once `_is_indexed` is set.
        self._index: dict[str, tuple[str, ...]] = {}
        self._is_indexed = False
        self._checked: set[Symbol] = set()  # the symbols that `offered_among` has been given
        self._offered: set[Symbol] = set()  # the checked symbols that this library offers
        self.known_providers: set[Object] | None = None  # libraries that together resolve all its required imports

    @property
    def described(self) -> Described:
        """Return this library as plain data."""
        return Described(path=self.path, name=self.name, soname=self.soname, library=self.library)

    @cached_property
    def _table(self) -> bytes | mmap.mmap:
        return self.report.mapped(self.library.table)

    def _parse(self, lines: Iterable[bytes]) -> list[Symbol]:
        return list(self.report.parse(Symbol, self.library.table, lines))

    @property
    def imports(self) -> list[Symbol]:
        """Return the library's undefined dynamic symbols."""
        return self.report.imports(self.library)

    def _index_all_exports(self) -> None:
        table = self.report.read(self.library.table)
        if self.library.dump:  # a demangled `nm` dump has no mangled names, so readable names are its keys
            rows = self._parse(table.splitlines())
            exports = [(row.mangled or tidy(row.name), row.tag) for row in rows if row.is_export]
        else:
            exports = _EXPORT_ROW.findall("\n" + table.decode(errors="replace"))
        self._index = {}
        self._is_indexed = True
        for name, tag in exports:
            if name in self._index:
                self._index[name] += (tag,)
            else:
                self._index[name] = (tag,)

    def _index_if_cheaper(self, lookups: int) -> None:
        """Index every export once that costs less than a binary search for each lookup. A dump is always indexed."""
        is_cheaper = (len(self._index) + lookups) * _EXPORTS_PER_LOOKUP > self.library.exports
        if not self._is_indexed and (self.library.dump or is_cheaper):
            self._index_all_exports()

    def _tags(self, mangled: str) -> Sequence[str]:
        """Return the version tag of each export with this name."""
        self._index_if_cheaper(1)
        if not self._is_indexed and mangled not in self._index:
            rows = self._parse(tables.lines_starting(self._table, f"{mangled}\t".encode()))
            self._index[mangled] = tuple(row.tag for row in rows if row.is_export)
        return self._index.get(mangled, ())

    def _possibly_exported(self, symbols: set[Symbol]) -> Iterable[Symbol]:
        """Drop the symbols that a complete index of mangled names rules out."""
        self._index_if_cheaper(len(symbols))
        if self.library.dump or not self._is_indexed:
            return symbols
        return [symbol for symbol in symbols if symbol.mangled in self._index]

    def offered_among(self, symbols: set[Symbol]) -> set[Symbol]:
        """Return the given imports that this library offers.

        The answers are cached, since hundreds of files import the same few names from the same runtimes.
        """
        unchecked = symbols - self._checked
        if unchecked:
            self._checked |= unchecked
            self._offered.update(filter(self.offers, self._possibly_exported(unchecked)))
        return symbols & self._offered

    def versions_of(self, symbol: Symbol) -> Sequence[str]:
        """Return the version tags under which the symbol's name is exported. An unversioned export has the tag ""."""
        tags = self._tags(symbol.mangled)
        if not tags and self.library.dump:
            return self._tags(tidy(symbol.name))
        return tags

    def _tag_satisfies(self, tag: str, symbol: Symbol) -> bool:
        """Tell whether an export with this version tag satisfies the import."""
        if not tag:  # an unversioned export satisfies any import
            return True
        version = tag.lstrip("@")
        if symbol.version:
            return version == symbol.version
        # An unversioned import binds to the default version (@@), or to the library's oldest version.
        return tag.startswith("@@") or version in self.library.versions[:1]

    def offers(self, symbol: Symbol) -> bool:
        """Tell whether an export matches the import by name and symbol version."""
        tags = self._index.get(symbol.mangled) or self.versions_of(symbol)
        # The fast path covers nearly every import: an unversioned export, or @@VERSION for an import of @VERSION.
        if "" in tags or f"@{symbol.tag}" in tags:
            return True
        return any(self._tag_satisfies(tag, symbol) for tag in tags)

    def lacks_version(self, version: str | None) -> bool:
        """Tell whether the library defines symbol versions, but not this one.

        The loader accepts a library that defines no versions at all.
        """
        return bool(version and self.library.versions and version not in self.library.versions)

    def serves(self, symbol: Symbol) -> bool:
        """Tell whether the library offers the symbol and also passes the loader's check of its version."""
        return self.offers(symbol) and not self.lacks_version(symbol.version)

    @cached_property
    def module_names(self) -> list[str]:
        """Return the names of the Python modules whose init functions the library exports."""
        return self.report.module_names(self.library)

    @property
    def is_python_module(self) -> bool:
        """Tell whether this is an extension module, by its init function or the CPython tag in its file name."""
        return paths.module_stem(self.path) in self.module_names or ".cpython-" in self.name

    def is_copy_of(self, other: "Object") -> bool:
        """Tell whether this is a different file with the same soname."""
        return self is not other and self.soname == other.soname

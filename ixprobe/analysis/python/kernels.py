"""Find the C++ function that implements an extension function or a torch op."""

from functools import cached_property
from typing import NamedTuple

from ixprobe.analysis.lookups.reach import Reaches
from ixprobe.formats.cxx.names import split
from ixprobe.formats.records import Symbol
from ixprobe.profiles import families
from ixprobe.report import model
from ixprobe.report.reader import ReportReader
from ixprobe.report.tables import Offer


class Kernel(NamedTuple):
    """A C++ function, the library that defines it, and how it was identified."""

    name: str
    mangled: str
    library: str
    evidence: str  # "seen" in the running process, "read" in machine code, or "matched by name"


def _could_be_the_kernel(symbol: Symbol, name: str) -> bool:
    """Tell whether a symbol is an ordinary unversioned function of this name, and not a runtime's support code."""
    if symbol.type == "object" or symbol.version:
        return False
    parts = split(symbol.name)
    if parts.name != name or parts.special:
        return False
    return not families.is_plumbing(families.of_symbol(mangled=symbol.mangled, name=symbol.name))


class Kernels:
    """The three ways to identify a kernel in a report, one for each kind of evidence."""

    def __init__(self, report: ReportReader) -> None:
        self._report = report
        self.reaches = Reaches(report)

    @cached_property
    def _libraries(self) -> dict[str, model.Library]:
        """Return the report's libraries by each of their paths and aliases."""
        by_path = {}
        for library in self._report.libraries:
            for path in (library.path, *library.aliases):
                by_path[path] = library
        return by_path

    def seen_at_import(self, mangled: str, path: str) -> Kernel:
        """Return the kernel for a symbol that the scan saw in the process that imported the module."""
        name = mangled
        if path in self._libraries:
            rows = self._report.symbols(self._libraries[path], mangled)
            name = next((row.name for row in rows if row.mangled == mangled), mangled)
        return Kernel(name, mangled, path, "seen")

    def _exports(self, library: model.Library, mangled: str) -> bool:
        return any(row.is_export and row.mangled == mangled for row in self._report.symbols(library, mangled))

    def read_from_code(self, offers: list[Offer]) -> Kernel | None:
        """Return the function that the machine code registers, if all overloads register the same one."""
        registered = {(offer.symbol, offer.library) for offer in offers if offer.symbol}
        if len(registered) != 1:
            return None
        mangled, path = registered.pop()
        exporter, name = self.reaches.holder(mangled, path)
        return Kernel(name, mangled, exporter.path if exporter else path, "read")

    def match_by_name(self, name: str, path: str | None) -> Kernel | None:
        """Return a library's only function of this name, if that library or a direct dependency exports it."""
        library = self._libraries.get(path or "")
        if not library:
            return None
        matches = [row for row in self._report.symbols(library, name) if _could_be_the_kernel(row, name)]
        if len(matches) != 1:
            return None
        symbol = matches[0]
        needed = {entry.rpartition("/")[2] for entry in library.needed}  # a DT_NEEDED entry may be a path
        dependencies = [other for other in self._report.libraries if needed & {other.soname, other.name}]
        for candidate in (library, *dependencies):
            if self._exports(candidate, symbol.mangled):
                return Kernel(symbol.name, symbol.mangled, candidate.path, "matched by name")
        return None

"""The C++ function behind a native function or op."""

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
    name: str
    mangled: str
    library: str
    evidence: str  # "seen" in the running process, "read" in machine code, or "matched by name"


def _could_be_the_kernel(symbol: Symbol, name: str) -> bool:
    if symbol.type == "object" or symbol.version:
        return False
    parts = split(symbol.name)
    if parts.name != name or parts.special:
        return False
    return not families.is_plumbing(families.of_symbol(mangled=symbol.mangled, name=symbol.name))


class Kernels:
    def __init__(self, report: ReportReader) -> None:
        self._report = report
        self.reaches = Reaches(report)

    @cached_property
    def _libraries(self) -> dict[str, model.Library]:
        return {name: each for each in self._report.libraries for name in (each.path, *each.aliases)}

    def seen(self, mangled: str, path: str) -> Kernel:
        name = mangled
        if path in self._libraries:
            rows = self._report.symbols(self._libraries[path], mangled)
            name = next((row.name for row in rows if row.mangled == mangled), mangled)
        return Kernel(name, mangled, path, "seen")

    def _exports(self, library: model.Library, mangled: str) -> bool:
        return any(row.is_export and row.mangled == mangled for row in self._report.symbols(library, mangled))

    def read(self, offers: list[Offer]) -> Kernel | None:
        """The function that the machine code registers, if all overloads have the same."""
        named = {(row.symbol, row.library) for row in offers if row.symbol}
        if len(named) != 1:
            return None
        mangled, path = named.pop()
        holder, name = self.reaches.holder(mangled, path)
        return Kernel(name, mangled, holder.path if holder else path, "read")

    def matched(self, name: str, path: str | None) -> Kernel | None:
        """The one function of this name that a library defines or imports."""
        library = self._libraries.get(path or "")
        if not library:
            return None
        found = [row for row in self._report.symbols(library, name) if _could_be_the_kernel(row, name)]
        if len(found) != 1:
            return None
        needed = {entry.rpartition("/")[2] for entry in library.needed}
        linked = [each for each in self._report.libraries if needed & {each.soname, each.name}]
        for holder in (library, *linked):
            if self._exports(holder, found[0].mangled):
                return Kernel(found[0].name, found[0].mangled, holder.path, "matched by name")
        return None

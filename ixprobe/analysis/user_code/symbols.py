"""Diagnose a symbol that C++ source or an object file needs, and that the stack does not export."""

from dataclasses import replace

from ixprobe.analysis.causes import symbols
from ixprobe.analysis.causes.symbol_search import Case, Search
from ixprobe.analysis.loader import unread_providers
from ixprobe.analysis.loader.files import Files
from ixprobe.analysis.loader.objects import is_python_api
from ixprobe.analysis.lookups.exports import Export, Exports
from ixprobe.findings.gap import Gap
from ixprobe.findings.lookup import Unknown
from ixprobe.findings.problem import Fault, Site
from ixprobe.formats.cxx.declare import Undeclarable, declare
from ixprobe.formats.cxx.names import split
from ixprobe.formats.records import Symbol
from ixprobe.report.reader import ReportReader


def preferred(exports: list[Export]) -> Export:
    """Choose among exports of one symbol: the stack's own libraries first, and then strong symbols before weak."""
    return min(exports, key=lambda export: (export.library.role != "stack", export.symbol.binding != "global"))


class Offered:
    """The libraries and exports of the stack that the user's code is checked against."""

    def __init__(self, target: ReportReader) -> None:
        self._target = target
        self.files = Files([target])
        self.exports = Exports.of(target)
        self._search = Search(self.files, self.exports)

    def gaps_hiding(self, symbol: Symbol) -> list[Gap]:
        """Return the report's gaps that could hide this symbol. If there are none, its absence is proved."""
        if is_python_api(symbol) and not self.files.python:
            return [Gap("elf", "library", "Python's C API", "the report does not cover an interpreter")]
        dumps = [
            library.path
            for library in self._target.libraries
            if library.dump and unread_providers.dump_may_hide(library.dump, symbol)
        ]
        answer = self.exports.absence(self._target, symbol)
        gaps = list(answer.gaps) if isinstance(answer, Unknown) else []
        return gaps + [gap for gap in self._target.gaps("partial") if gap.subject in dumps]

    def fault_of(self, symbol: Symbol, site: Site) -> Fault:
        """Return the fault of a symbol that is used at `site` and is not exported."""
        fault = symbols.diagnose(Case(symbol, needer=site.path, scope=None, search=self._search))
        return replace(fault, sites=(site,))

    def declaration(self, offered: str, returns: str) -> str | None:
        """Return a C++ declaration that would link to the export `offered`, or None if none can be written."""
        try:
            if split(offered).parameters is None:
                return None
            return declare(offered, returns, self.exports.is_class)
        except Undeclarable:
            return None

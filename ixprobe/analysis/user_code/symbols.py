"""The fault of a symbol that source or an object file wants, and that the stack does not export."""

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
    return min(exports, key=lambda each: (each.library.role != "stack", each.symbol.binding != "global"))


class Offered:
    def __init__(self, target: ReportReader) -> None:
        self._world, self.files = target, Files([target])
        self.exports = Exports.of(target)
        self._search = Search(self.files, self.exports)

    def gaps_hiding(self, symbol: Symbol) -> list[Gap]:
        if is_python_api(symbol) and not self.files.python:
            return [Gap("elf", "library", "Python's C API", "the report does not cover an interpreter")]
        dumps = [
            each.path
            for each in self._world.libraries
            if each.dump and unread_providers.dump_may_hide(each.dump, symbol)
        ]
        answer = self.exports.absence(self._world, symbol)
        partial = [gap for gap in self._world.gaps("partial") if gap.subject in dumps]
        return [*(answer.gaps if isinstance(answer, Unknown) else ()), *partial]

    def fault_of(self, symbol: Symbol, site: Site) -> Fault:
        fault = symbols.diagnose(Case(symbol, needer=site.path, scope=None, search=self._search))
        return replace(fault, sites=(site,))

    def declaration(self, offered: str, returns: str) -> str | None:
        """One that would link."""
        try:
            return declare(offered, returns, self.exports.is_class) if split(offered).parameters is not None else None
        except Undeclarable:
            return None

"""The declaration of a bound symbol, or the reason that it has none."""

from dataclasses import dataclass

from ixprobe.analysis.lookups.exports import Exports
from ixprobe.formats.cxx import declare
from ixprobe.formats.cxx.declare import Undeclarable
from ixprobe.formats.cxx.names import CxxName
from ixprobe.formats.records import Symbol
from ixprobe.report import model
from ixprobe.report.reader import ReportReader


@dataclass(frozen=True)
class Declared:
    declaration: str | None = None
    note: str | None = None


class Declarer:
    def __init__(self, report: ReportReader, exports: Exports) -> None:
        sdk = report.section(model.Sdk)
        self._string_abi = sdk.cxx11_abi.value if sdk else None
        self._exports = exports

    def _refuse_another_string_abi(self, name: str, returns: str) -> None:
        needed = declare.depends_on_string_abi(name)
        if None not in (needed, self._string_abi) and needed != self._string_abi:
            raise Undeclarable("it uses the other C++ string ABI than torch does")
        returns_a_string = declare.depends_on_string_abi(returns) is not None
        if returns_a_string and needed is None and self._string_abi != 0:
            raise Undeclarable(f"returning {returns} would add an ABI tag that the export lacks")

    def _declaration(self, symbol: Symbol, returns: str | None, typed: CxxName) -> str:
        if not returns:
            raise Undeclarable("the manifest gives no `returns`")
        is_c = symbol.name == symbol.mangled and not symbol.name.startswith("_Z")
        if not is_c:
            self._refuse_another_string_abi(symbol.name, returns)
            return declare.declare(symbol.name, returns, self._exports.is_class)
        if typed.parameters is None:
            raise Undeclarable(f"a C symbol does not record its parameters; write {symbol.name}(int, ...)")
        return declare.declare_c(symbol.name, returns, typed.parameters)

    def declare(self, symbol: Symbol, *, returns: str | None, typed: CxxName) -> Declared:
        """`typed` is the name as the manifest gives it."""
        try:
            return Declared(declaration=self._declaration(symbol, returns, typed))
        except Undeclarable as why:
            return Declared(note=f"not declared: {why}")

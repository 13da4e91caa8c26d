"""Write the C or C++ declaration of a bound symbol, or say why it cannot be declared."""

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
    """A declaration, or else a note on why there is none."""

    declaration: str | None = None
    note: str | None = None


class Declarer:
    """A writer of declarations that link against the exports of one report."""

    def __init__(self, report: ReportReader, exports: Exports) -> None:
        sdk = report.section(model.Sdk)
        self._string_abi = sdk.cxx11_abi.value if sdk else None
        self._exports = exports

    def _require_same_string_abi(self, name: str, returns: str) -> None:
        """Raise Undeclarable if a declaration compiled with torch's string ABI would not link to this export."""
        needed = declare.depends_on_string_abi(name)
        if None not in (needed, self._string_abi) and needed != self._string_abi:
            raise Undeclarable("it uses the other C++ string ABI than torch does")
        returns_a_string = declare.depends_on_string_abi(returns) is not None
        # With the C++11 ABI, a function that returns a string gets `[abi:cxx11]` in its mangled name.
        if returns_a_string and needed is None and self._string_abi != 0:
            raise Undeclarable(f"returning {returns} would add an ABI tag that the export lacks")

    def _declaration(self, symbol: Symbol, returns: str | None, typed: CxxName) -> str:
        """Return the symbol's declaration, or raise Undeclarable."""
        if not returns:
            raise Undeclarable("the manifest gives no `returns`")
        is_c = symbol.name == symbol.mangled and not symbol.name.startswith("_Z")
        if not is_c:
            self._require_same_string_abi(symbol.name, returns)
            return declare.declare(symbol.name, returns, self._exports.is_class)
        if typed.parameters is None:
            raise Undeclarable(f"a C symbol does not record its parameters; write {symbol.name}(int, ...)")
        return declare.declare_c(symbol.name, returns, typed.parameters)

    def declare(self, symbol: Symbol, *, returns: str | None, typed: CxxName) -> Declared:
        """Return the symbol's declaration, or a note on why it has none.

        `returns` and `typed` come from the manifest: the return type, and the name with any parameters written there.
        """
        try:
            return Declared(declaration=self._declaration(symbol, returns, typed))
        except Undeclarable as error:
            return Declared(note=f"not declared: {error}")

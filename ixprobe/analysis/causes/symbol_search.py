"""Finds the exports that resemble an unresolved symbol. The rules in symbols.py choose a cause from these."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from ixprobe.analysis.loader.files import Files
from ixprobe.analysis.loader.objects import Object
from ixprobe.analysis.loader.process import Loaded
from ixprobe.analysis.lookups.exports import Export, Exports, ranked
from ixprobe.formats.cxx.names import CxxName, split
from ixprobe.formats.cxx.spelling import tidy
from ixprobe.formats.records import Symbol

# A broad search for similar names reads every table several times, so it is limited for each C++ scope and in total.
_BROAD_SEARCHES_PER_SCOPE = 12
_BROAD_SEARCHES = 60


class Search:
    """The search for similar exports, with a limit on its cost. Each file that is checked gets its own."""

    def __init__(self, files: Files, exports: Exports) -> None:
        self.files = files
        self.exports = exports
        self._requests: Counter[tuple[str, ...]] = Counter()  # calls of `like`, by C++ scope
        self._destinations: dict[tuple[str, ...], list[Export]] = {}  # the exports of each scope in `note_move`

    def note_move(self, scope: tuple[str, ...]) -> None:
        """Record that a function has moved to this C++ scope. Functions move together, so `like` looks there too."""
        if scope not in self._destinations:
            self._destinations[scope] = self.exports.directly_in(scope)

    def like(self, wanted: CxxName) -> list[Export]:
        """Return up to three exports with similar names, best first.

        Past the limit, look only at exports that contain the name, and in the scopes that other functions moved to.
        """
        self._requests[wanted.scope] += 1
        searches = sum(min(requests, _BROAD_SEARCHES_PER_SCOPE) for requests in self._requests.values())
        if self._requests[wanted.scope] <= _BROAD_SEARCHES_PER_SCOPE and searches <= _BROAD_SEARCHES:
            return self.exports.like(wanted)
        candidates = list(self.exports.holding(wanted.name))
        for exports in self._destinations.values():
            candidates += exports
        return ranked(wanted, candidates)[:3]


@dataclass(frozen=True)
class Case:
    """One unresolved symbol, with cached lookups of the exports that could explain it."""

    symbol: Symbol
    needer: str | None  # the path of the file that imports it, if known
    scope: Sequence[Loaded] | None  # the needer's lookup scope; None if the loaded libraries are not known
    search: Search

    @cached_property
    def wanted(self) -> CxxName:
        """Return the symbol's name, split into its C++ parts."""
        return split(self.symbol.name)

    @cached_property
    def holders(self) -> list[Object]:
        """Return the libraries that export exactly this symbol, whether or not they are loaded."""
        binaries = self.search.files.objects
        if self.symbol.mangled:
            return [binary for binary in binaries if binary.offers(self.symbol)]
        # A linker's message gives only the demangled name, so the readable names are compared.
        same_name = self.search.exports.named(self.wanted)
        paths = {export.library.path for export in same_name if tidy(export.symbol.name) == tidy(self.symbol.name)}
        return [binary for binary in binaries if binary.path in paths]

    def is_held_by(self, library: Object) -> bool:
        """Tell whether the library exports exactly this symbol."""
        if self.symbol.mangled:
            return library.offers(self.symbol)
        return library in self.holders

    @cached_property
    def loaded(self) -> list[Object]:
        """Return the loaded libraries. If they are not known, return all libraries, unless one has the symbol."""
        if self.scope is not None:
            return [loaded.object for loaded in self.scope]
        if self.holders:  # the lookup failed, so the holders were not loaded; nothing is known about the others
            return []
        return self.search.files.objects

    @cached_property
    def _all_namesakes(self) -> list[Export]:
        """Return the exports with the same qualified name and any parameters, in all libraries."""
        if self.wanted.name == self.symbol.mangled and self.holders:  # a C function has no overloads
            return []
        return self.search.exports.named(self.wanted)

    @cached_property
    def loaded_namesakes(self) -> list[Export]:
        """Return the exports with the same qualified name in the loaded libraries."""
        loaded_paths = {library.path for library in self.loaded}
        return [export for export in self._all_namesakes if export.library.path in loaded_paths]

    @cached_property
    def namesakes(self) -> list[Export]:
        """Return the exports with the same qualified name, best first: only those in loaded libraries, if any."""
        return ranked(self.wanted, self.loaded_namesakes or self._all_namesakes)

    @cached_property
    def alike(self) -> list[Export]:
        """Return the few exports whose names are most similar, best first."""
        return self.search.like(self.wanted)

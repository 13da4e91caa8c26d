"""What a report offers near a symbol that does not resolve. The rules in symbols.py ask this."""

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

# A search for like names costs several passes over every table, so only some symbols of a scope get one.
_BROAD_SEARCHES_PER_SCOPE = 12
_BROAD_SEARCHES = 60


class Search:
    """One for each file that is judged."""

    def __init__(self, files: Files, exports: Exports) -> None:
        self.files = files
        self.exports = exports
        self._spent: Counter[tuple[str, ...]] = Counter()
        self._destinations: dict[tuple[str, ...], list[Export]] = {}

    def note_move(self, scope: tuple[str, ...]) -> None:
        """Functions move together, so the next ones are sought where this one went."""
        if scope not in self._destinations:
            self._destinations[scope] = self.exports.directly_in(scope)

    def like(self, wanted: CxxName) -> list[Export]:
        self._spent[wanted.scope] += 1
        searches = sum(min(spent, _BROAD_SEARCHES_PER_SCOPE) for spent in self._spent.values())
        if self._spent[wanted.scope] <= _BROAD_SEARCHES_PER_SCOPE and searches <= _BROAD_SEARCHES:
            return self.exports.like(wanted)
        followed = [export for exports in self._destinations.values() for export in exports]
        return ranked(wanted, [*self.exports.holding(wanted.name), *followed])[:3]


@dataclass(frozen=True)
class Case:
    symbol: Symbol
    needer: str | None
    scope: Sequence[Loaded] | None  # None where it is not known which libraries were loaded
    search: Search

    @cached_property
    def wanted(self) -> CxxName:
        return split(self.symbol.name)

    @cached_property
    def holders(self) -> list[Object]:
        """The libraries that have this very symbol, loaded or not."""
        objects = self.search.files.objects
        if self.symbol.mangled:
            return [each for each in objects if each.offers(self.symbol)]
        named = self.search.exports.named(self.wanted)
        holding = {each.library.path for each in named if tidy(each.symbol.name) == tidy(self.symbol.name)}
        return [each for each in objects if each.path in holding]

    def is_held_by(self, library: Object) -> bool:
        return library.offers(self.symbol) if self.symbol.mangled else library in self.holders

    @cached_property
    def loaded(self) -> list[Object]:
        if self.scope is not None:
            return [each.object for each in self.scope]
        if self.holders:  # since it failed, those were not loaded; of the rest nothing is known
            return []
        return self.search.files.objects

    @cached_property
    def _namesakes(self) -> list[Export]:
        if self.wanted.name == self.symbol.mangled and self.holders:  # a C name has no other forms
            return []
        return self.search.exports.named(self.wanted)

    @cached_property
    def loaded_namesakes(self) -> list[Export]:
        loaded = {each.path for each in self.loaded}
        return [each for each in self._namesakes if each.library.path in loaded]

    @cached_property
    def namesakes(self) -> list[Export]:
        """The exports of the same qualified name, best first. Those in loaded libraries hide the rest."""
        return ranked(self.wanted, self.loaded_namesakes or self._namesakes)

    @cached_property
    def alike(self) -> list[Export]:
        return self.search.like(self.wanted)

"""Which function calls, or takes the address of, which other."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cache, cached_property

from ixprobe.formats.machine.image import Image
from ixprobe.formats.machine.operands import SCANNERS, Operands

_VTABLE_HEADER_WORDS = 2


def _reversed(edges: dict[int, set[int]]) -> dict[int, set[int]]:
    sources = defaultdict(set)
    for source, targets in edges.items():
        for target in targets:
            sources[target].add(source)
    return dict(sources)


class References:
    """A function is known by its address, an import by its made-up one. `texts` are strings whose users are sought."""

    def __init__(self, image: Image, texts: Collection[int] = ()) -> None:
        self._image, self._texts = image, frozenset(texts)
        scanner = SCANNERS[image.machine]
        self._scanned = scanner.scan(image.content(image.text), image.text.address, image.functions)
        self._got = [range(each.address, each.address + each.size) for each in image.sections_named(".got")]
        self.stubs = {
            stub: image.relocated[slot]
            for section in image.sections_named(".plt")
            for stub, slot in scanner.stubs(image.content(section), section.address)
            if slot in image.relocated
        }
        direct = {function: function for function in image.functions} | self.stubs
        by_slot = {slot: target for slot, target in image.relocated.items() if image.is_callable(target)}
        # Each kind of call, with what its operands stand for.
        self._calling: list[tuple[Operands, dict[int, int]]] = [
            *((operands, direct) for operands in self._scanned.calls),
            *((operands, by_slot) for operands in self._scanned.calls_through_slots),
        ]

    def _by_function(self, kinds: Iterable[tuple[Operands, dict[int, int]]]) -> dict[int, set[int]]:
        found = defaultdict(set)
        for operands, meaning in kinds:
            for function, meant in operands.by_function(self._image.function_starts, meaning):
                found[function].update(meant)
        return dict(found)

    @cached_property
    def _callees(self) -> dict[int, set[int]]:
        return self._by_function(self._calling)

    @cached_property
    def _callers(self) -> dict[int, set[int]]:
        return _reversed(self._callees)

    def callees(self, function: int) -> set[int]:
        """What it calls or jumps to."""
        return self._callees.get(function, set())

    def callers(self, function: int) -> set[int]:
        return self._callers.get(function, set())

    def sites_in(self, function: int, *, calling: Collection[int]) -> Iterator[int]:
        for operands, meaning in self._calling:
            pairs = operands.pairs_in(self._image.function_around(function))
            yield from (site for site, target in pairs if meaning.get(target) in calling)

    def _in_table(self, address: int) -> Iterator[int]:
        """The functions of a vtable or an array of pointers."""
        image = self._image
        header = range(address, address + 8 * _VTABLE_HEADER_WORDS, 8)
        address = next((each for each in header if image.relocated.get(each) in image.functions), header.stop)
        while image.is_callable(image.relocated.get(address)):
            yield image.relocated[address]
            address += 8

    def _meaning(self, address: int) -> tuple[int, ...]:
        """What a function can get at by loading this address."""
        if address in self._image.functions or address in self._texts:
            return (address,)
        if not any(address in slots for slots in self._got):
            return tuple(self._in_table(address))
        pointer = self._image.relocated.get(address, 0)
        if self._image.is_callable(pointer):
            return (pointer,)
        return tuple(self._in_table(pointer))

    @cached_property
    def _uses(self) -> dict[int, set[int]]:
        image = self._image
        tables = (slot - 8 * words for slot in image.relocated for words in range(_VTABLE_HEADER_WORDS + 1))
        telling = {address: address for address in (*image.functions, *self._texts, *tables)}
        meaning, uses = cache(self._meaning), dict(self._callees)
        for function, loaded in self._by_function((operands, telling) for operands in self._scanned.loads).items():
            uses[function] = self.callees(function).union(*map(meaning, loaded))
        return uses

    @cached_property
    def _users(self) -> dict[int, set[int]]:
        return _reversed(self._uses)

    def used_by(self, function: int) -> set[int]:
        """What it calls, or takes the address of."""
        return self._uses.get(function, set())

    def users(self, target: int) -> set[int]:
        return self._users.get(target, set())

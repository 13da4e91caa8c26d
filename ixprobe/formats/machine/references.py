"""The call graph of an image: which functions each function calls or takes the address of."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cache, cached_property

from ixprobe.formats.machine.image import Image
from ixprobe.formats.machine.operands import SCANNERS, Operands, Scanner

_VTABLE_HEADER_WORDS = 2  # the offset to the top of the object, and the pointer to its typeinfo


def _reverse_edges(edges: dict[int, set[int]]) -> dict[int, set[int]]:
    sources = defaultdict(set)
    for source, targets in edges.items():
        for target in targets:
            sources[target].add(source)
    return dict(sources)


def _plt_targets(image: Image, scanner: Scanner) -> dict[int, int]:
    """Return the function or import that each PLT entry jumps to, by the entry's address."""
    targets = {}
    for section in image.sections_named(".plt"):
        for stub, slot in scanner.stubs(image.content(section), section.address):
            if slot in image.relocated:
                targets[stub] = image.relocated[slot]
    return targets


class References:
    """The references between an image's functions.

    A function is identified by its address, and an import by its made-up address. `texts` are the addresses of
    strings whose users should be found too.
    """

    def __init__(self, image: Image, texts: Collection[int] = ()) -> None:
        self._image = image
        self._texts = frozenset(texts)
        scanner = SCANNERS[image.machine]
        self._scanned = scanner.scan(image.content(image.text), image.text.address, image.functions)
        self._got = [range(section.address, section.address + section.size) for section in image.sections_named(".got")]
        self.stubs = _plt_targets(image, scanner)
        direct = {function: function for function in image.functions} | self.stubs
        by_slot = {slot: target for slot, target in image.relocated.items() if image.is_callable(target)}
        # Each kind of call instruction, with the map from its operand to the function that it calls.
        self._call_operands = [(operands, direct) for operands in self._scanned.calls]
        self._call_operands += [(operands, by_slot) for operands in self._scanned.calls_through_slots]

    def _targets_by_function(self, kinds: Iterable[tuple[Operands, dict[int, int]]]) -> dict[int, set[int]]:
        """Return the resolved targets of these kinds of instruction, grouped by the function that holds them."""
        by_function = defaultdict(set)
        for operands, resolved in kinds:
            for function, targets in operands.by_function(self._image.function_starts, resolved):
                by_function[function].update(targets)
        return dict(by_function)

    @cached_property
    def _callees(self) -> dict[int, set[int]]:
        return self._targets_by_function(self._call_operands)

    @cached_property
    def _callers(self) -> dict[int, set[int]]:
        return _reverse_edges(self._callees)

    def callees(self, function: int) -> set[int]:
        """Return the functions and imports that a function calls or jumps to."""
        return self._callees.get(function, set())

    def callers(self, function: int) -> set[int]:
        """Return the functions that call or jump to a function or an import."""
        return self._callers.get(function, set())

    def sites_in(self, function: int, *, calling: Collection[int]) -> Iterator[int]:
        """Yield the call sites in a function whose target is one of `calling`."""
        for operands, resolved in self._call_operands:
            for site, target in operands.pairs_in(self._image.function_around(function)):
                if resolved.get(target) in calling:
                    yield site

    def _functions_in_table(self, address: int) -> Iterator[int]:
        """Yield the functions in the vtable or array of function pointers at an address."""
        image = self._image
        header = range(address, address + 8 * _VTABLE_HEADER_WORDS, 8)
        # Skip the words that may be a vtable's header, up to the first pointer to a function.
        address = next((slot for slot in header if image.relocated.get(slot) in image.functions), header.stop)
        while image.is_callable(image.relocated.get(address)):
            yield image.relocated[address]
            address += 8

    def _reachable_by_load(self, address: int) -> tuple[int, ...]:
        """Return the functions, imports or tracked string that code can reach by loading an address."""
        if address in self._image.functions or address in self._texts:
            return (address,)
        if not any(address in slots for slots in self._got):
            return tuple(self._functions_in_table(address))
        pointer = self._image.relocated.get(address, 0)
        if self._image.is_callable(pointer):
            return (pointer,)
        return tuple(self._functions_in_table(pointer))

    @cached_property
    def _uses(self) -> dict[int, set[int]]:
        image = self._image
        relevant = {address: address for address in (*image.functions, *self._texts)}
        for slot in image.relocated:
            # Code may load a pointer's own address, or that of the vtable header before it.
            for address in range(slot - 8 * _VTABLE_HEADER_WORDS, slot + 8, 8):
                relevant[address] = address
        reachable_by_load = cache(self._reachable_by_load)
        uses = dict(self._callees)
        loads = self._targets_by_function((operands, relevant) for operands in self._scanned.loads)
        for function, addresses in loads.items():
            uses[function] = self.callees(function).union(*map(reachable_by_load, addresses))
        return uses

    @cached_property
    def _users(self) -> dict[int, set[int]]:
        return _reverse_edges(self._uses)

    def used_by(self, function: int) -> set[int]:
        """Return everything that a function calls or takes the address of."""
        return self._uses.get(function, set())

    def users(self, target: int) -> set[int]:
        """Return the functions that call a target or take its address."""
        return self._users.get(target, set())

"""Following a file's start-up code along one way, with constants for values. Nothing is loaded or run.

Where a condition is unknown, the walk takes the side that succeeds and registers the most. What it passes over is
remembered, so that a reader can tell whether it has seen everything.
"""

from collections import Counter
from collections.abc import Callable, Container
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Protocol

from ixprobe.formats.machine import values
from ixprobe.formats.machine.blocks import Block, Blocks
from ixprobe.formats.machine.branch_lookahead import Outlook, Outlooks
from ixprobe.formats.machine.image import TLS_RESOLVER, Image
from ixprobe.formats.machine.memory import STACK_TOP, Memory
from ixprobe.formats.machine.processor import Flow, State, calculated
from ixprobe.formats.machine.values import Token, Word
from ixprobe.support import limits

_DEEPEST, _RECURSIONS = 100, 3
# A helper is followed for the values that it moves. One that takes more than this does some other work.
_HELPER_BLOCKS, _HELPER_GUESSES = 30_000, 12
_REGISTRAR_BLOCKS = 600_000
_TRIES_OF_A_HELPER, _LONG_VISIT = 3, 500
_WORDS_FOR_A_BLOCK = 8  # copying this many takes as long


@dataclass(frozen=True)
class Call:
    memory: Memory
    target: int | None
    name: str  # empty for a function that is not exported
    arguments: list[Word]
    result_slot: Word
    after_slot: list[Word]  # the arguments of a function that returns an object

    def text(self, place: int) -> str | None:
        return self.memory.text(self.arguments[place])


# Stands in for a function, and gives its result.
Model = Callable[[Call], Word]


class Observer(Protocol):
    def model_of(self, call: Call) -> Model | None: ...

    def on_unfollowed(self, call: Call) -> None:
        """A call that has no model, and whose code is not in the file or was given up on."""

    def is_condition_of_the_host(self, name: str) -> bool:
        """Whether an import without a model may tell of the machine that it runs on, as getenv does."""


class _Ending(Enum):
    RETURNED = auto()
    DIED = auto()
    GIVEN_UP = auto()


@dataclass
class _Visit:
    """One call of one function."""

    is_registrar: bool
    blocks: int = 0
    guesses: int = 0
    sites_passed: int = 0
    blocks_since_call: int = 0
    has_guessed_a_result: bool = False  # of the last call
    turns: Counter[tuple[int, bool]] = field(default_factory=Counter)

    def is_spent(self) -> bool:
        if self.is_registrar:
            return self.blocks > _REGISTRAR_BLOCKS
        return self.blocks > _HELPER_BLOCKS or self.guesses > _HELPER_GUESSES


class Walk:
    """`registrars` can lead to a registration in any way, and `noted` do so by calls alone."""

    def __init__(
        self, image: Image, blocks: Blocks, observer: Observer, *, registrars: Container[int], noted: Container[int]
    ) -> None:
        self.memory = Memory(image)
        self.visited_sites: set[int] = set()
        self.unfinished: set[int] = set()  # noted functions that were not followed to their end
        self._image, self._blocks, self._observer = image, blocks, observer
        self._registrars, self._noted = registrars, noted
        self._processor = blocks.processor
        self._outlooks = Outlooks(image, blocks, noted)
        self._state = State(self.memory)
        self._passed_over: set[int] = set()
        self._failures: Counter[int] = Counter()
        self._long_visits: Counter[int] = Counter()
        self._blocks_left = limits.WALKED_BLOCKS
        self._callers: list[int] = []
        self._has_asked_the_host = False

    @property
    def sites_passed_over(self) -> set[int]:
        return self._passed_over - self.visited_sites

    def run(self, function: int, *arguments: Word) -> Word:
        registers = dict(zip(self._processor.arguments, arguments, strict=False))
        self._state.registers = {self._processor.stack_pointer: STACK_TOP, **registers}
        self._call(function)
        return self._state.registers.get(self._processor.result)

    def _describe(self, target: int | None) -> Call:
        registers, slot = self._state.registers, self._processor.result_slot
        arguments = list(map(registers.get, self._processor.arguments))
        return Call(
            memory=self.memory,
            target=target,
            name=self._image.names.get(target or 0, ""),
            arguments=arguments,
            result_slot=registers.get(slot) if slot else arguments[0],
            after_slot=arguments if slot else arguments[1:],
        )

    def _call(self, target: int | None, *, is_jump: bool = False) -> None:
        state, processor = self._state, self._processor
        if target == TLS_RESOLVER:
            state.registers[processor.result] = None
            return
        call = self._describe(target)
        preserved = {name: state.registers.get(name) for name in processor.preserved}
        model = self._observer.model_of(call)
        self._has_asked_the_host = False
        if model:
            result = model(call)
        elif target is not None and self._follow(target, is_jump=is_jump):
            state.registers.update(preserved)
            state.registers.pop(processor.result_slot or "", None)
            return
        else:
            result = self._pass_over(call)
        state.registers = {**preserved, processor.result: result}
        state.vectors = {name: state.vectors[name] for name in processor.preserved_vectors if name in state.vectors}
        state.flags = values.UNKNOWN_FLAGS

    def _pass_over(self, call: Call) -> Word:
        self._observer.on_unfollowed(call)
        if call.target is not None and call.target in self._noted:
            self.unfinished.add(call.target)
        self._has_asked_the_host = call.target in self._image.imports and self._observer.is_condition_of_the_host(
            call.name
        )
        # It may have written to its object, its result, and any number that it was given a pointer to.
        size = 16 if "cxx11" in call.name else 8  # with a string's length
        self.memory.fill(call.arguments[0], None, size)
        if call.name.startswith("_Z"):
            self.memory.fill(call.result_slot, None, size)
        for pointer in call.arguments[1:]:
            if call.target in self._image.imports and values.is_small(self.memory.load(pointer)):
                self.memory.store(pointer, None)
        if call.target is None:
            return Token()  # most often an allocator, and what it gives is then known by its identity
        return None

    def _follow(self, function: int, *, is_jump: bool) -> bool:
        is_registrar = function in self._registrars
        is_costly = self._long_visits[function] > _HELPER_BLOCKS  # such as one that formats docstrings
        is_hopeless = not is_registrar and (is_costly or self._failures[function] >= _TRIES_OF_A_HELPER)
        is_too_deep = len(self._callers) > _DEEPEST or self._callers.count(function) > _RECURSIONS
        if is_hopeless or is_too_deep or not self._image.is_code(function):
            return False
        registers, pointer = self._state.registers, self._processor.stack_pointer
        if not is_jump:
            registers[pointer] = calculated("sub", registers.get(pointer), self._processor.return_address_size, 8)
        visit = _Visit(is_registrar)
        self._callers.append(function)
        ending = self._walk(function, visit)
        self._callers.pop()
        if visit.blocks > _LONG_VISIT:
            self._long_visits[function] += visit.blocks
        if ending is not _Ending.RETURNED:
            self._failures[function] += 1
            return False
        self._failures[function] -= 1
        # A status that rests on a guess must not decide the caller's way.
        if visit.guesses and values.is_small(self._state.registers.get(self._processor.result)):
            self._state.registers[self._processor.result] = None
        return True

    def _target_of(self, block: Block) -> int | None:
        if block.exit.target is not None or block.exit.computed_target is None:
            return block.exit.target
        target = block.exit.computed_target(self._state)
        if isinstance(target, int) and (
            self._image.is_code(target) or target in self._image.imports or target == TLS_RESOLVER
        ):
            return target
        return None

    def _is_tail_call(self, block: Block, target: int | None) -> bool:
        if target is None or target in self._image.imports:
            return True
        return target not in block.function and target in self._image.functions and block.exit.flow is Flow.JUMP

    def _walk(self, address: int, visit: _Visit) -> _Ending:
        state = self._state
        while self._blocks_left > 0 and not visit.is_spent():
            cost, state.memory.bulk_words = 1 + state.memory.bulk_words // _WORDS_FOR_A_BLOCK, 0
            self._blocks_left -= cost
            visit.blocks += cost
            visit.blocks_since_call += 1
            block = self._blocks.at(address)
            for step in block.steps:
                step(state)
            flow, target = block.exit.flow, self._target_of(block)
            if flow is Flow.RETURN:
                return _Ending.RETURNED
            if flow is Flow.BRANCH and not self._is_taken(block, visit):
                address = block.end
                continue
            if flow is Flow.STOP or (flow is Flow.CALL and self._ends_here(block, target)):
                return _Ending.DIED
            self.visited_sites.add(block.end)
            visit.sites_passed |= self._outlooks.bit_of(block)
            if flow is Flow.CALL:
                self._call(target)
                visit.blocks_since_call, visit.has_guessed_a_result = 0, False
                address = block.end
            elif target is None or self._is_tail_call(block, target):
                self._call(target, is_jump=True)
                return _Ending.RETURNED
            else:
                address = target
        return _Ending.GIVEN_UP

    def _ends_here(self, block: Block, target: int | None) -> bool:
        return block.end not in block.function or (
            target not in self._registrars and self._outlooks.never_returns(target)
        )

    def _is_taken(self, block: Block, visit: _Visit) -> bool:
        assert block.exit.is_taken and block.exit.target is not None
        known = block.exit.is_taken(self._state)
        # A global variable, such as a list of things to register, may have been filled by code that was given up on.
        rests_on_a_variable, self.memory.has_read_a_variable = self.memory.has_read_a_variable, False
        if known is not None and not visit.guesses and not (rests_on_a_variable and visit.is_registrar):
            return known
        taken = self._outlooks.at(block.exit.target, block.function)
        straight = self._outlooks.at(block.end, block.function)
        # This outweighs even a known condition, which may only follow from an earlier guess.
        if taken.succeeds != straight.succeeds:
            return taken.succeeds
        choice = known
        if choice is None:
            choice = self._guess(block, visit, taken=taken, straight=straight)
            visit.guesses += 1
            visit.turns[block.end, choice] += 1
            visit.has_guessed_a_result |= visit.blocks_since_call == 1
        elif not visit.has_guessed_a_result and not rests_on_a_variable:
            return choice
        kept, dropped = (taken, straight) if choice else (straight, taken)
        if dropped.sites & ~kept.sites:
            self._passed_over.update(self._outlooks.sites_in(block.function.start, dropped.sites & ~kept.sites))
        return choice

    def _guess(self, block: Block, visit: _Visit, *, taken: Outlook, straight: Outlook) -> bool:
        if block.exit.target not in block.function and not visit.turns[block.end, False]:
            return False  # the compiler thought it unlikely
        gain = (taken.sites & ~visit.sites_passed).bit_count() - (straight.sites & ~visit.sites_passed).bit_count()
        if gain and self._has_asked_the_host:
            return gain < 0  # what only some hosts register is left unknown, and not claimed
        if gain:
            return gain > 0
        return visit.turns[block.end, True] < visit.turns[block.end, False]  # by turns, so that a loop ends

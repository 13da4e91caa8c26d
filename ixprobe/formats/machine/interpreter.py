"""Emulate one path through a file's start-up code, tracking constant values. Nothing is loaded or run.

This emulation is called a walk. Where a condition is unknown, the walk takes the side that succeeds and registers the
most. It records the call sites that it skips, so that its user can tell whether anything may have been missed.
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
from ixprobe.formats.machine.processor import Flow, State, calculate
from ixprobe.formats.machine.values import Token, Word
from ixprobe.support import limits

_MAX_CALL_DEPTH = 100
_MAX_RECURSION = 3
_MAX_REGISTRAR_BLOCKS = 600_000
# A helper is any function that is not a registrar. It is emulated only for the values that it moves.
# One that exceeds these limits is doing some other work.
_MAX_HELPER_BLOCKS = 30_000
_MAX_HELPER_GUESSES = 12
_MAX_HELPER_FAILURES = 3
_LONG_VISIT_BLOCKS = 500
_WORDS_PER_BLOCK = 8  # copying this many words takes as long as emulating one block


@dataclass(frozen=True)
class Call:
    """A call that the walk has reached, with the values in its argument registers."""

    memory: Memory
    target: int | None  # None for an unknown function pointer
    name: str  # the mangled name; empty for a function that is neither exported nor imported
    arguments: list[Word]
    result_slot: Word  # the address for the result, if the function returns an object by value
    after_slot: list[Word]  # the declared arguments of such a function, without the result slot

    def text(self, index: int) -> str | None:
        """Return the C string that an argument points to; None if it is unknown."""
        return self.memory.text(self.arguments[index])


# A stand-in for a function: it applies the function's effects and returns its result.
Model = Callable[[Call], Word]


class Observer(Protocol):
    """The hooks through which the user of a walk sees and replaces calls."""

    def model_of(self, call: Call) -> Model | None:
        """Return the model to run in place of a call, if there is one."""

    def on_unfollowed(self, call: Call) -> None:
        """Handle a call that has no model, and whose code is not in the file or could not be emulated."""

    def may_depend_on_host(self, name: str) -> bool:
        """Tell whether the result of an import without a model may differ between hosts, as that of getenv does."""


class _Ending(Enum):
    """The way that the emulation of one function ended."""

    RETURNED = auto()
    DIED = auto()  # it reached a trap, or a call that never returns
    GIVEN_UP = auto()  # it ran out of budget


@dataclass
class _Visit:
    """The counters for one call of one function."""

    is_registrar: bool
    blocks: int = 0
    guesses: int = 0  # the branches decided without knowing the condition
    sites_passed: int = 0  # a bit set of the noted call sites reached so far, as in Outlook.sites
    blocks_since_call: int = 0
    has_guessed_a_result: bool = False  # whether the branch right after the last call was guessed
    turns: Counter[tuple[int, bool]] = field(default_factory=Counter)  # the guesses, by branch and side

    def is_over_budget(self) -> bool:
        if self.is_registrar:
            return self.blocks > _MAX_REGISTRAR_BLOCKS
        return self.blocks > _MAX_HELPER_BLOCKS or self.guesses > _MAX_HELPER_GUESSES


class Walk:
    """An emulator that follows one path, and shows each call to an observer.

    `registrars` are the functions that may lead to a registration, by calls or through function pointers. They get a
    larger budget. `noted` are the functions that lead to one by direct calls. The walk prefers paths that call them.
    """

    def __init__(
        self, image: Image, blocks: Blocks, observer: Observer, *, registrars: Container[int], noted: Container[int]
    ) -> None:
        self.memory = Memory(image)
        self.visited_sites: set[int] = set()
        self.unfinished: set[int] = set()  # noted functions that were not followed to their end
        self._image = image
        self._blocks = blocks
        self._observer = observer
        self._registrars = registrars
        self._noted = noted
        self._processor = blocks.processor
        self._outlooks = Outlooks(image, blocks, noted)
        self._state = State(self.memory)
        self._bypassed_sites: set[int] = set()
        self._failures: Counter[int] = Counter()
        self._blocks_in_long_visits: Counter[int] = Counter()
        self._blocks_left = limits.WALKED_BLOCKS
        self._call_stack: list[int] = []
        self._last_call_depends_on_host = False

    @property
    def skipped_sites(self) -> set[int]:
        """The call sites of noted functions that a guess bypassed, and that no other path reached."""
        return self._bypassed_sites - self.visited_sites

    def run(self, function: int, *arguments: Word) -> Word:
        """Emulate a call of a function, and return its result. Memory is kept from one run to the next."""
        registers = dict(zip(self._processor.arguments, arguments, strict=False))
        self._state.registers = {self._processor.stack_pointer: STACK_TOP, **registers}
        self._call(function)
        return self._state.registers.get(self._processor.result)

    def _describe_call(self, target: int | None) -> Call:
        """Collect a call's arguments from the registers, by the processor's calling convention."""
        registers = self._state.registers
        arguments = list(map(registers.get, self._processor.arguments))
        if self._processor.result_slot:
            result_slot = registers.get(self._processor.result_slot)
            after_slot = arguments
        else:
            result_slot = arguments[0]
            after_slot = arguments[1:]
        return Call(
            memory=self.memory,
            target=target,
            name=self._image.names.get(target or 0, ""),
            arguments=arguments,
            result_slot=result_slot,
            after_slot=after_slot,
        )

    def _call(self, target: int | None, *, is_tail_call: bool = False) -> None:
        """Make a call: run its model if it has one, else emulate its code, else skip it."""
        state = self._state
        processor = self._processor
        if target == TLS_RESOLVER:
            state.registers[processor.result] = None
            return
        call = self._describe_call(target)
        preserved = {name: state.registers.get(name) for name in processor.preserved}
        model = self._observer.model_of(call)
        self._last_call_depends_on_host = False
        if model:
            result = model(call)
        elif target is not None and self._follow(target, is_tail_call=is_tail_call):
            state.registers.update(preserved)
            if processor.result_slot:
                state.registers.pop(processor.result_slot, None)
            return
        else:
            result = self._skip_call(call)
        # Only the result and the callee-saved registers are known after a call that was not emulated.
        state.registers = {**preserved, processor.result: result}
        state.vectors = {name: state.vectors[name] for name in processor.preserved_vectors if name in state.vectors}
        state.flags = values.UNKNOWN_FLAGS

    def _skip_call(self, call: Call) -> Word:
        """Forget the memory that an unfollowed call may have written, and return a stand-in for its result."""
        self._observer.on_unfollowed(call)
        if call.target is not None and call.target in self._noted:
            self.unfinished.add(call.target)
        is_import = call.target in self._image.imports
        self._last_call_depends_on_host = is_import and self._observer.may_depend_on_host(call.name)
        # The callee may have written to `this`, to its result slot, and to any number that it got a pointer to.
        size = 16 if "cxx11" in call.name else 8  # a C++11 std::string has its length in the second word
        self.memory.fill(call.arguments[0], None, size)
        if call.name.startswith("_Z"):
            self.memory.fill(call.result_slot, None, size)
        for pointer in call.arguments[1:]:
            if is_import and values.is_small(self.memory.load(pointer)):
                self.memory.store(pointer, None)
        if call.target is None:
            return Token()  # most often an allocator; a token lets its result be recognised later
        return None

    def _follow(self, function: int, *, is_tail_call: bool) -> bool:
        """Emulate a function's code, unless that is too costly. Tell whether it was followed to its return."""
        is_registrar = function in self._registrars
        # An example of a costly helper is one that formats docstrings.
        is_costly = self._blocks_in_long_visits[function] > _MAX_HELPER_BLOCKS
        is_hopeless = not is_registrar and (is_costly or self._failures[function] >= _MAX_HELPER_FAILURES)
        is_too_deep = len(self._call_stack) > _MAX_CALL_DEPTH or self._call_stack.count(function) > _MAX_RECURSION
        if is_hopeless or is_too_deep or not self._image.is_code(function):
            return False
        registers = self._state.registers
        pointer = self._processor.stack_pointer
        if not is_tail_call:
            registers[pointer] = calculate("sub", registers.get(pointer), self._processor.return_address_size, 8)
        visit = _Visit(is_registrar)
        self._call_stack.append(function)
        ending = self._walk(function, visit)
        self._call_stack.pop()
        if visit.blocks > _LONG_VISIT_BLOCKS:
            self._blocks_in_long_visits[function] += visit.blocks
        if ending is not _Ending.RETURNED:
            self._failures[function] += 1
            return False
        self._failures[function] -= 1
        # A status code that depends on a guess must not decide the caller's branches.
        if visit.guesses and values.is_small(self._state.registers.get(self._processor.result)):
            self._state.registers[self._processor.result] = None
        return True

    def _target_of(self, block: Block) -> int | None:
        """Return the address that a block calls or jumps to; None if it is unknown, or computed and implausible."""
        if block.exit.target is not None or block.exit.computed_target is None:
            return block.exit.target
        target = block.exit.computed_target(self._state)
        if not isinstance(target, int):
            return None
        if self._image.is_code(target) or target in self._image.imports or target == TLS_RESOLVER:
            return target
        return None

    def _is_tail_call(self, block: Block, target: int | None) -> bool:
        if target is None or target in self._image.imports:
            return True
        return target not in block.function and target in self._image.functions and block.exit.flow is Flow.JUMP

    def _walk(self, address: int, visit: _Visit) -> _Ending:
        """Emulate blocks from an address on, until the function ends or the budget runs out."""
        state = self._state
        while self._blocks_left > 0 and not visit.is_over_budget():
            cost = 1 + state.memory.bulk_words // _WORDS_PER_BLOCK
            state.memory.bulk_words = 0
            self._blocks_left -= cost
            visit.blocks += cost
            visit.blocks_since_call += 1
            block = self._blocks.at(address)
            for step in block.steps:
                step(state)
            flow = block.exit.flow
            target = self._target_of(block)
            if flow is Flow.RETURN:
                return _Ending.RETURNED
            if flow is Flow.BRANCH and not self._is_taken(block, visit):
                address = block.end
                continue
            if flow is Flow.STOP or (flow is Flow.CALL and self._call_never_returns(block, target)):
                return _Ending.DIED
            self.visited_sites.add(block.end)
            visit.sites_passed |= self._outlooks.bit_of(block)
            if flow is Flow.CALL:
                self._call(target)
                visit.blocks_since_call = 0
                visit.has_guessed_a_result = False
                address = block.end
            elif target is None or self._is_tail_call(block, target):
                self._call(target, is_tail_call=True)
                return _Ending.RETURNED
            else:
                address = target
        return _Ending.GIVEN_UP

    def _call_never_returns(self, block: Block, target: int | None) -> bool:
        if block.end not in block.function:  # the compiler put no code after the call
            return True
        return target not in self._registrars and self._outlooks.never_returns(target)

    def _is_taken(self, block: Block, visit: _Visit) -> bool:
        """Decide whether to take a branch. If the decision is uncertain, record the call sites that it bypasses."""
        assert block.exit.is_taken and block.exit.target is not None
        known = block.exit.is_taken(self._state)
        # A global variable, such as a list of things to register, may have been filled by code that was given up on.
        depends_on_bss = self.memory.has_read_bss
        self.memory.has_read_bss = False
        if known is not None and not visit.guesses and not (depends_on_bss and visit.is_registrar):
            return known
        taken = self._outlooks.at(block.exit.target, block.function)
        fall_through = self._outlooks.at(block.end, block.function)
        # Take the only side that succeeds, even against a known condition, which may follow from an earlier guess.
        if taken.succeeds != fall_through.succeeds:
            return taken.succeeds
        choice = known
        if choice is None:
            choice = self._guess(block, visit, taken=taken, fall_through=fall_through)
            visit.guesses += 1
            visit.turns[block.end, choice] += 1
            visit.has_guessed_a_result |= visit.blocks_since_call == 1
        elif not visit.has_guessed_a_result and not depends_on_bss:
            return choice
        kept, dropped = (taken, fall_through) if choice else (fall_through, taken)
        bypassed = dropped.sites & ~kept.sites
        if bypassed:
            self._bypassed_sites.update(self._outlooks.sites_in(block.function.start, bypassed))
        return choice

    def _guess(self, block: Block, visit: _Visit, *, taken: Outlook, fall_through: Outlook) -> bool:
        """Guess whether to take a branch, preferring the side with more noted call sites that are still to be seen."""
        if block.exit.target not in block.function and not visit.turns[block.end, False]:
            return False  # the target is cold code, which the compiler thought unlikely
        new_if_taken = (taken.sites & ~visit.sites_passed).bit_count()
        new_otherwise = (fall_through.sites & ~visit.sites_passed).bit_count()
        if new_if_taken == new_otherwise:
            # Alternate between the sides, so that a loop ends.
            return visit.turns[block.end, True] < visit.turns[block.end, False]
        if self._last_call_depends_on_host:
            # What only some hosts register must be reported as unknown, so bypass it.
            return new_if_taken < new_otherwise
        return new_if_taken > new_otherwise

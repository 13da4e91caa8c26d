"""What the walk needs to know of a processor. x86.py and arm.py each give one."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from ixprobe.formats.machine import values
from ixprobe.formats.machine.memory import Memory
from ixprobe.formats.machine.values import Flags, Word

# Any constant will do, as long as the check at the end of a function finds it again.
STACK_CANARY = 0x5AFE5AFE5AFE5A00


@dataclass
class State:
    memory: Memory
    registers: dict[str, Word] = field(default_factory=dict)
    vectors: dict[str, tuple[Word, ...]] = field(default_factory=dict)
    flags: Flags = values.UNKNOWN_FLAGS


Step = Callable[[State], None]
Reading = Callable[[State], Word]
Writing = Callable[[State, Word], None]


def do_nothing(state: State, value: Word = None) -> None:
    """As a step, a writing, or a reading of what is unknown."""


def truth_of(condition: str | None) -> Callable[[State], bool | None]:
    """`condition` is in the words of `values.holds`; None for one that is not modelled."""
    if condition is None:
        return do_nothing
    return lambda state: values.holds(condition, state.flags)


class Row(NamedTuple):
    """An instruction, as capstone gives it."""

    address: int
    size: int
    mnemonic: str
    operands: str


class Flow(Enum):
    CALL = auto()
    JUMP = auto()
    BRANCH = auto()
    RETURN = auto()
    STOP = auto()


class Exit(NamedTuple):
    """How a stretch of instructions ends."""

    flow: Flow
    target: int | None = None
    computed_target: Reading | None = None
    slot: int | None = None  # where the computed target is loaded from, if that is a fixed place
    is_taken: Callable[[State], bool | None] | None = None


@dataclass(frozen=True)
class Processor:
    disassemble: Callable[[bytes, int], list[Row]]
    exit_of: Callable[[Row], Exit | None]
    step_of: Callable[[Row], Step | None]
    stack_pointer: str
    arguments: tuple[str, ...]
    result: str
    result_slot: str | None  # points to where an object is returned; without one, that is the first argument
    preserved: tuple[str, ...]  # by a callee
    return_address_size: int  # on the stack
    preserved_vectors: tuple[str, ...] = ()


def _shifted_right_with_sign(number: int, by: int, size: int) -> int:
    return values.signed(number, size) >> by % (8 * size)


_ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "and not": lambda left, right: left & ~right,
}


def calculated(operation: str, left: Word, right: Word, size: int) -> Word:
    """One of _ARITHMETIC, `left`, `right` or `signed right`."""
    if not isinstance(left, int) or not isinstance(right, int):
        return None
    if operation in _ARITHMETIC:
        number = _ARITHMETIC[operation](left, right)
    elif operation == "left":
        number = left << right % (8 * size)
    elif operation == "right":
        number = left >> right % (8 * size)
    else:
        number = _shifted_right_with_sign(left, right, size)
    return number & values.mask(size)


def flags_after(operation: str, left: Word, right: Word, size: int) -> Flags:
    if operation == "sub":
        return values.compared(left, right, size)
    flags = values.compared(calculated(operation, left, right, size), 0, size)
    if operation == "add" and isinstance(left, int) and isinstance(right, int):
        true_sum = values.signed(left, size) + values.signed(right, size)
        return flags._replace(below=left + right > values.mask(size), less=true_sum < 0)
    if operation in ("and", "or", "xor", "and not"):
        return flags
    return flags._replace(below=None, less=None)


def chosen(is_first: bool | None, first: Word, second: Word) -> Word:
    if is_first or first == second:
        return first
    if is_first is None:
        return None
    return second

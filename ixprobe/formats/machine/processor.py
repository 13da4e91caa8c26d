"""The interface that x86.py and arm.py implement for the interpreter, and the arithmetic that they share."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from ixprobe.formats.machine import values
from ixprobe.formats.machine.memory import Memory
from ixprobe.formats.machine.values import Flags, Word

# The stack protector's value. Any constant works: a function only checks that it is unchanged before returning.
STACK_CANARY = 0x5AFE5AFE5AFE5A00


@dataclass
class State:
    """The emulated memory, registers and flags. A missing register is unknown; vectors are held as 8-byte lanes."""

    memory: Memory
    registers: dict[str, Word] = field(default_factory=dict)
    vectors: dict[str, tuple[Word, ...]] = field(default_factory=dict)
    flags: Flags = values.UNKNOWN_FLAGS


Step = Callable[[State], None]  # emulates one instruction
Reader = Callable[[State], Word]  # returns an operand's value
Writer = Callable[[State, Word], None]  # sets an operand's value


def do_nothing(state: State, value: Word = None) -> None:
    """Leave the state unchanged. This serves as a Step, as a Writer, and as the Reader of an unknown value."""


def condition_test(condition: str | None) -> Callable[[State], bool | None]:
    """Return a function that evaluates a condition on a state's flags.

    `values.evaluate_condition` lists the conditions. None stands for one that is not modelled, and is always unknown.
    """
    if condition is None:
        return do_nothing
    return lambda state: values.evaluate_condition(condition, state.flags)


class Instruction(NamedTuple):
    """A disassembled instruction, as capstone's `disasm_lite` returns it."""

    address: int
    size: int
    mnemonic: str
    operands: str


class Flow(Enum):
    """A kind of control transfer. JUMP is unconditional, BRANCH is conditional, and STOP is a trap or a dead end."""

    CALL = auto()
    JUMP = auto()
    BRANCH = auto()
    RETURN = auto()
    STOP = auto()


class Exit(NamedTuple):
    """The control transfer that ends a basic block."""

    flow: Flow
    target: int | None = None
    computed_target: Reader | None = None  # the operand of an indirect call or jump
    slot: int | None = None  # the fixed address that holds the computed target, such as a GOT entry
    is_taken: Callable[[State], bool | None] | None = None  # the condition of a branch


@dataclass(frozen=True)
class Processor:
    """An instruction set's decoder and calling convention."""

    disassemble: Callable[[bytes, int], list[Instruction]]
    exit_of: Callable[[Instruction], Exit | None]
    step_of: Callable[[Instruction], Step | None]
    stack_pointer: str
    arguments: tuple[str, ...]
    result: str
    result_slot: str | None  # the register with the address for a returned object; None if that is the first argument
    preserved: tuple[str, ...]  # the callee-saved registers
    return_address_size: int  # the bytes that a call pushes on the stack
    preserved_vectors: tuple[str, ...] = ()


def _arithmetic_shift_right(number: int, by: int, size: int) -> int:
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


def calculate(operation: str, left: Word, right: Word, size: int) -> Word:
    """Return the result of an operation in `size` bytes; None unless both operands are known numbers.

    The operation is a key of _ARITHMETIC or a shift: `left`, `right` or `signed right`.
    """
    if not isinstance(left, int) or not isinstance(right, int):
        return None
    if operation in _ARITHMETIC:
        number = _ARITHMETIC[operation](left, right)
    elif operation == "left":
        number = left << right % (8 * size)
    elif operation == "right":
        number = left >> right % (8 * size)
    else:
        number = _arithmetic_shift_right(left, right, size)
    return number & values.mask(size)


def flags_after(operation: str, left: Word, right: Word, size: int) -> Flags:
    """Return the flags that an operation sets. After an addition, `below` is the carry, as on x86."""
    if operation == "sub":
        return values.compare(left, right, size)
    flags = values.compare(calculate(operation, left, right, size), 0, size)
    if operation == "add" and isinstance(left, int) and isinstance(right, int):
        true_sum = values.signed(left, size) + values.signed(right, size)
        return flags._replace(below=left + right > values.mask(size), less=true_sum < 0)
    if operation in ("and", "or", "xor", "and not"):
        return flags
    return flags._replace(below=None, less=None)


def choose(is_first: bool | None, first: Word, second: Word) -> Word:
    """Return `first` or `second` by a condition; None if the condition is unknown and the two differ."""
    if is_first or first == second:
        return first
    if is_first is None:
        return None
    return second

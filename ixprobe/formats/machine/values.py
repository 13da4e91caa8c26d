"""The values in emulated registers and memory, which may be known, partly known or unknown."""

from typing import NamedTuple


class Token:
    """A non-null pointer whose address is unknown, such as a pointer to a Python object."""

    has_escaped = False  # set when it is stored at an unknown address, where any code may find it


# The bytes of a partly known word, lowest first. An unknown byte is None.
Bytes = tuple[int | None, ...]
# A 64-bit value. None means that it is unknown.
Word = int | Token | Bytes | None

ALL_BITS = (1 << 64) - 1
_UNKNOWN_BYTES: Bytes = (None,) * 8
# No function or object lies below this, so such a number is a count, a flag or an error code.
_LOWEST_POINTER = 4096


class Flags(NamedTuple):
    """The processor's condition flags. An unknown flag is None."""

    zero: bool | None = None
    negative: bool | None = None
    below: bool | None = None  # unsigned comparison
    less: bool | None = None  # signed comparison


UNKNOWN_FLAGS = Flags()
# The conditions that hold if either of two flags is set.
_COMPOUND_CONDITIONS = {"at_most": ("less", "zero"), "below_or_zero": ("below", "zero")}


def mask(size: int) -> int:
    """Return the number with all bits set in its lowest `size` bytes."""
    return (1 << 8 * size) - 1


def signed(number: int, size: int) -> int:
    """Return the lowest `size` bytes of a number, read as a two's complement integer."""
    return (number & mask(size)) - (number & 1 << 8 * size - 1) * 2


def is_small(value: Word) -> bool:
    """Tell whether a value is a known number that cannot be a pointer: a low one, or -1 in 32 or 64 bits."""
    return isinstance(value, int) and (value < _LOWEST_POINTER or value in (mask(4), ALL_BITS))


def split(value: Word) -> Bytes:
    """Return the bytes of a word, lowest first."""
    if isinstance(value, int):
        return tuple(value.to_bytes(8, "little"))
    if isinstance(value, tuple):
        return value
    return _UNKNOWN_BYTES


def join(parts: Bytes) -> Word:
    """Return the word made of these bytes, padded with zeros; None if all of them are unknown."""
    known = [part for part in parts if part is not None]
    if len(known) == len(parts):
        return int.from_bytes(bytes(known), "little")
    if not known:
        return None
    return parts + (0,) * (8 - len(parts))


def low(value: Word, size: int) -> Word:
    """Return the lowest `size` bytes of a value, zero-extended to a word."""
    if isinstance(value, int):
        return value & mask(size)
    if size == 8 or value is None:
        return value
    return join(split(value)[:size])


def sign_extend(value: Word, size: int) -> Word:
    """Return a value of `size` bytes, sign-extended to a word; None unless it is fully known."""
    if isinstance(value, int):
        return signed(value, size) & ALL_BITS
    return None


def compare(left: Word, right: Word, size: int) -> Flags:
    """Return the flags that comparing two values of `size` bytes sets."""
    if isinstance(left, int) and isinstance(right, int):
        return Flags(
            zero=left == right,
            negative=signed(left - right, size) < 0,
            below=left < right,
            less=signed(left, size) < signed(right, size),
        )
    if isinstance(left, Token) and left is right:
        return compare(0, 0, size)
    if (isinstance(left, Token) and right == 0) or (isinstance(right, Token) and left == 0):
        return Flags(zero=False)
    return UNKNOWN_FLAGS


def evaluate_condition(condition: str, flags: Flags) -> bool | None:
    """Tell whether a condition holds; return None if that depends on an unknown flag.

    A condition is a field of Flags, `at_most` or `below_or_zero`, optionally with the prefix `not `.
    """
    test = condition.removeprefix("not ")
    tested_flags = [getattr(flags, name) for name in _COMPOUND_CONDITIONS.get(test, (test,))]
    is_negated = test != condition
    if any(tested_flags):
        return not is_negated
    if None in tested_flags:
        return None
    return is_negated

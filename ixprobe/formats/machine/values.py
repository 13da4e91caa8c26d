"""What a register or a word of memory holds, as far as reading the code can tell."""

from typing import NamedTuple


class Token:
    """A pointer that is not null and whose number is unknown, such as a Python object."""

    was_stored_out_of_sight = False


# A word of which only some bytes are known, the lowest first.
Bytes = tuple[int | None, ...]
# None is unknown.
Word = int | Token | Bytes | None

ALL_BITS = (1 << 64) - 1
_UNKNOWN_BYTES: Bytes = (None,) * 8
# No function or object lies below this, so such a number is a count, a flag or an error code.
_LOWEST_POINTER = 4096


class Flags(NamedTuple):
    zero: bool | None = None
    negative: bool | None = None
    below: bool | None = None  # without sign
    less: bool | None = None  # with sign


UNKNOWN_FLAGS = Flags()


def mask(size: int) -> int:
    return (1 << 8 * size) - 1


def signed(number: int, size: int) -> int:
    return (number & mask(size)) - (number & 1 << 8 * size - 1) * 2


def is_small(value: Word) -> bool:
    return isinstance(value, int) and (value < _LOWEST_POINTER or value in (mask(4), ALL_BITS))


def split(value: Word) -> Bytes:
    if isinstance(value, int):
        return tuple(value.to_bytes(8, "little"))
    if isinstance(value, tuple):
        return value
    return _UNKNOWN_BYTES


def join(parts: Bytes) -> Word:
    known = [part for part in parts if part is not None]
    if len(known) == len(parts):
        return int.from_bytes(bytes(known), "little")
    if not known:
        return None
    return parts + (0,) * (8 - len(parts))


def low(value: Word, size: int) -> Word:
    """The lowest bytes, with zeros above them."""
    if isinstance(value, int):
        return value & mask(size)
    if size == 8 or value is None:
        return value
    return join(split(value)[:size])


def extended(value: Word, size: int) -> Word:
    """With its sign spread over the whole word."""
    if isinstance(value, int):
        return signed(value, size) & ALL_BITS
    return None


def compared(left: Word, right: Word, size: int) -> Flags:
    if isinstance(left, int) and isinstance(right, int):
        return Flags(
            left == right, signed(left - right, size) < 0, left < right, signed(left, size) < signed(right, size)
        )
    if isinstance(left, Token) and left is right:
        return compared(0, 0, size)
    if (isinstance(left, Token) and right == 0) or (isinstance(right, Token) and left == 0):
        return Flags(zero=False)
    return UNKNOWN_FLAGS


def holds(condition: str, flags: Flags) -> bool | None:
    """A condition is a field of Flags, `at_most` or `below_or_zero`, perhaps after `not `."""
    test = condition.removeprefix("not ")
    parts = [getattr(flags, name) for name in _PARTS_OF.get(test, (test,))]
    if None in parts and not any(parts):
        return None
    return any(parts) == (test == condition)


_PARTS_OF = {"at_most": ("less", "zero"), "below_or_zero": ("below", "zero")}

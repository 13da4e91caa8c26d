"""Emulate how x86_64 vector instructions rearrange 8-byte lanes. Compilers use them to copy pointers in pairs."""

import re
from collections.abc import Callable

from ixprobe.formats.machine import values
from ixprobe.formats.machine.processor import calculate
from ixprobe.formats.machine.values import Word

VECTOR_WORDS = 8  # the lanes of the widest register, zmm
_WHOLE_MOVES = re.compile(r"mov(aps|ups|apd|upd|dqa\d*|dqu\d*)")

Lanes = tuple[Word, ...]
# Each function computes the result from the sources `a` and `b`. In the SSE form, `a` is also the destination.
# A key is the mnemonic without AVX's prefix `v`, followed by the immediate operand if there is one.
_SHUFFLES: dict[str, Callable[[Lanes, Lanes], Lanes]] = {
    **dict.fromkeys(("punpcklqdq", "unpcklpd", "movlhps", "movhps", "movhpd"), lambda a, b: (a[0], b[0])),
    **dict.fromkeys(("punpckhqdq", "unpckhpd"), lambda a, b: (a[1], b[1])),
    **dict.fromkeys(("movlps", "movlpd", "pinsrq 0"), lambda a, b: (b[0], a[1])),
    **dict.fromkeys(("movddup", "pbroadcastq", "broadcastsd", "pshufd 0x44"), lambda a, b: (b[0],) * VECTOR_WORDS),
    **dict.fromkeys(("inserti128 1", "insertf128 1", "inserti64x2 1"), lambda a, b: a[:2] + b[:2]),
    **dict.fromkeys(("movq", "movsd"), lambda a, b: (b[0], 0)),
    **dict.fromkeys(("movd", "movss"), lambda a, b: (values.low(b[0], 4), 0)),
    **dict.fromkeys(("pextrq 1", "pshufd 0xee"), lambda a, b: (b[1], b[1])),
    "movhlps": lambda a, b: (b[1], a[1]),
    "pinsrq 1": lambda a, b: (a[0], b[0]),
    "pshufd 0x4e": lambda a, b: (b[1], b[0]),
    "shufpd 1": lambda a, b: (a[1], b[0]),
    "shufpd 2": lambda a, b: (a[0], b[1]),
    "paddq": lambda a, b: tuple(calculate("add", left, right, 8) for left, right in zip(a, b, strict=True)),
}


def shuffle_of(name: str, texts: list[str]) -> Callable[[Lanes, Lanes], Lanes]:
    """Return the function that computes an instruction's result lanes. They are unknown if it is not modelled."""
    if _WHOLE_MOVES.fullmatch(name):
        return lambda a, b: b
    if name in ("pxor", "xorps", "xorpd") and texts[-1] == texts[-2]:
        return lambda a, b: (0,) * VECTOR_WORDS
    if name in ("movhps", "movhpd") and "[" in texts[0]:  # a store of the high lane
        return lambda a, b: b[1:]
    return _SHUFFLES.get(name, lambda a, b: (None,) * VECTOR_WORDS)

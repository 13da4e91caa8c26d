"""How two signatures of one function differ."""

import difflib
import functools
import re
from collections.abc import Sequence

from ixprobe.formats.cxx.names import split
from ixprobe.formats.cxx.spelling import canonical, short

_MOST_TOKENS = 600


def parameter_changes(old: Sequence[str], new: Sequence[str]) -> list[str]:
    changes = []
    for action, start, end, new_start, new_end in difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        before, after = old[start:end], new[new_start:new_end]
        if action != "equal":
            changes += [
                f"parameter {start + n}: {a} -> {b}" for n, (a, b) in enumerate(zip(before, after, strict=False), 1)
            ]
            changes += [f"parameter {start + n} removed: {a}" for n, a in enumerate(before, 1) if n > len(after)]
            changes += [f"parameter {new_start + n} added: {b}" for n, b in enumerate(after, 1) if n > len(before)]
    return changes


_in_many_functions = functools.lru_cache(maxsize=1024)(parameter_changes)


def difference(old: str, new: str) -> str:
    """In a few words, for two demangled names."""
    if old != new and canonical(old) == canonical(new):
        return "only the string ABI differs"
    before, after = split(short(old)), split(short(new))
    changes = []
    if (before.scope, before.name) != (after.scope, after.name):
        changes.append(f"{before.qualified} -> {after.qualified}")
    changes += _in_many_functions(before.parameters or (), after.parameters or ())
    for part in ("template", "qualifiers", "returns"):
        if getattr(before, part) != getattr(after, part):
            changes.append(f"{part}: {getattr(before, part) or 'none'} -> {getattr(after, part) or 'none'}")
    return "; ".join(changes) or "only the mangled name differs"


def differing_spans(old: str, new: str) -> tuple[list[tuple[int, int]], list[tuple[int, int]]]:
    """Where each text departs from the other, word by word."""
    sides = [list(re.finditer(r"\w+|\S", text))[:_MOST_TOKENS] for text in (old, new)]
    matcher = difflib.SequenceMatcher(
        None, [each[0] for each in sides[0]], [each[0] for each in sides[1]], autojunk=False
    )
    edits = [opcode for opcode in matcher.get_opcodes() if opcode[0] != "equal"]
    return (
        [(sides[0][start].start(), sides[0][end - 1].end()) for _, start, end, _, _ in edits if end > start],
        [(sides[1][start].start(), sides[1][end - 1].end()) for _, _, _, start, end in edits if end > start],
    )

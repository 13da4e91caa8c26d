"""Describe how two signatures of one function differ."""

import difflib
import functools
import re
from collections.abc import Sequence

from ixprobe.formats.cxx.names import split
from ixprobe.formats.cxx.spelling import canonical, short

_MAX_TOKENS = 600


def parameter_changes(old: Sequence[str], new: Sequence[str]) -> list[str]:
    """Return a phrase for each parameter that was changed, removed or added, such as `parameter 2: int -> long`."""
    changes = []
    matcher = difflib.SequenceMatcher(None, old, new, autojunk=False)
    for action, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if action == "equal":
            continue
        before = old[old_start:old_end]
        after = new[new_start:new_end]
        paired = min(len(before), len(after))
        for index in range(paired):
            changes.append(f"parameter {old_start + index + 1}: {before[index]} -> {after[index]}")
        for index in range(paired, len(before)):
            changes.append(f"parameter {old_start + index + 1} removed: {before[index]}")
        for index in range(paired, len(after)):
            changes.append(f"parameter {new_start + index + 1} added: {after[index]}")
    return changes


# The same change often appears in many functions of a library.
_cached_parameter_changes = functools.lru_cache(maxsize=1024)(parameter_changes)


def difference(old: str, new: str) -> str:
    """Describe in a few words how two demangled names differ."""
    if old != new and canonical(old) == canonical(new):
        return "only the string ABI differs"
    before = split(short(old))
    after = split(short(new))
    changes = []
    if (before.scope, before.name) != (after.scope, after.name):
        changes.append(f"{before.qualified} -> {after.qualified}")
    changes += _cached_parameter_changes(before.parameters or (), after.parameters or ())
    for part in ("template", "qualifiers", "returns"):
        if getattr(before, part) != getattr(after, part):
            changes.append(f"{part}: {getattr(before, part) or 'none'} -> {getattr(after, part) or 'none'}")
    return "; ".join(changes) or "only the mangled name differs"


def _tokens(text: str) -> list[re.Match[str]]:
    return list(re.finditer(r"\w+|\S", text))[:_MAX_TOKENS]


def differing_spans(old: str, new: str) -> tuple[list[tuple[int, int]], list[tuple[int, int]]]:
    """Return the character ranges in `old` and in `new` that differ, comparing token by token."""
    old_tokens = _tokens(old)
    new_tokens = _tokens(new)
    old_words = [token[0] for token in old_tokens]
    new_words = [token[0] for token in new_tokens]
    matcher = difflib.SequenceMatcher(None, old_words, new_words, autojunk=False)
    old_spans = []
    new_spans = []
    for action, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if action == "equal":
            continue
        if old_end > old_start:
            old_spans.append((old_tokens[old_start].start(), old_tokens[old_end - 1].end()))
        if new_end > new_start:
            new_spans.append((new_tokens[new_start].start(), new_tokens[new_end - 1].end()))
    return old_spans, new_spans

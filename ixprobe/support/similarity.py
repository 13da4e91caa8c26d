"""How alike two names are, as an engineer would judge it."""

import difflib
import functools
import heapq
import itertools
import re
from collections.abc import Iterable

ALIKE = 0.62
RENAMED = 0.78  # close enough to be the same function under a new name
_WORD = re.compile(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+")
_MOST_COMPARED = 200
_MOST_SCORED = 25


def words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def likeness(wanted: str, offered: str) -> float:
    """From 0 to 1. Shared words count, so that a prefix or suffix costs little; letters count, so typos do too."""
    if wanted == offered:
        return 1.0
    ours, theirs = set(words(wanted)), set(words(offered))
    shared = sum(map(len, ours & theirs))
    by_words = 0.6 * shared / sum(map(len, ours)) + 0.39 * shared / sum(map(len, theirs)) if shared else 0.0
    letters = difflib.SequenceMatcher(None, wanted.lower()[:_MOST_COMPARED], offered.lower()[:_MOST_COMPARED])
    by_letters = letters.ratio() if letters.real_quick_ratio() > 0.75 and letters.quick_ratio() > 0.75 else 0.0
    return max(by_words, 0.9 * by_letters if by_letters > 0.75 else 0.0)


@functools.lru_cache(maxsize=1 << 14)
def _letter_pairs(name: str) -> frozenset[tuple[str, str]]:
    return frozenset(itertools.pairwise(f" {name.lower()} "))


def _shared(wanted: str, offered: str) -> float:
    """A quick measure, to choose the few that are worth the slow one."""
    ours, theirs = _letter_pairs(wanted), _letter_pairs(offered)
    return len(ours & theirs) / (len(ours) + len(theirs) / 2)


def closest(wanted: str, known: Iterable[str], most: int = 3) -> list[str]:
    """Dotted or scoped names, judged by their last parts."""

    def last(name: str) -> str:
        return name.rpartition("::")[2].rpartition(".")[2]

    def is_a_mere_part(name: str) -> bool:
        ours, theirs = set(words(last(wanted))), set(words(last(name)))
        return theirs < ours and 2 * len(theirs) < len(ours)

    rough = heapq.nsmallest(
        _MOST_SCORED, set(known), key=lambda name: (-_shared(last(wanted), last(name)), len(name), name)
    )
    scored = [(-likeness(last(wanted), last(name)), len(name), name) for name in rough if not is_a_mere_part(name)]
    return [name for score, _, name in sorted(scored)[:most] if -score >= ALIKE]


def _style(name: str) -> str:
    bare = name.lstrip("_")
    if bare.isupper():
        return "constant"
    return "class" if bare[:1].isupper() else "function"


def is_same_kind(wanted: str, offered: str) -> bool:
    """For Python's names, whose case tells a class from a function or a constant."""
    return _style(wanted) == _style(offered) or wanted.lower() == offered.lower()

"""Fuzzy matching of identifiers, for suggesting near names and detecting renames."""

import difflib
import functools
import heapq
import itertools
import re
from collections.abc import Iterable

# Thresholds on the result of `likeness`.
ALIKE = 0.62  # close enough to suggest
RENAMED = 0.78  # close enough to be the same function under a new name
_WORD = re.compile(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+")
_MAX_LETTERS = 200  # how much of a name is compared letter by letter
_SHORTLIST_SIZE = 25  # how many names `closest` scores with `likeness`


def words(name: str) -> list[str]:
    """Split a camelCase or snake_case name into lower-case words."""
    return [word.lower() for word in _WORD.findall(name)]


def _word_score(wanted: str, offered: str) -> float:
    """Score two names by how much of each lies in words that they share. The wanted name weighs more."""
    wanted_words, offered_words = set(words(wanted)), set(words(offered))
    shared = sum(map(len, wanted_words & offered_words))
    if not shared:
        return 0.0
    return 0.6 * shared / sum(map(len, wanted_words)) + 0.39 * shared / sum(map(len, offered_words))


def _letter_score(wanted: str, offered: str) -> float:
    """Score two names by their matching letters. The score is 0 unless more than three quarters match."""
    matcher = difflib.SequenceMatcher(None, wanted.lower()[:_MAX_LETTERS], offered.lower()[:_MAX_LETTERS])
    # The quick ratios are cheap upper bounds on the real one.
    if matcher.real_quick_ratio() <= 0.75 or matcher.quick_ratio() <= 0.75:
        return 0.0
    ratio = matcher.ratio()
    return 0.9 * ratio if ratio > 0.75 else 0.0


def likeness(wanted: str, offered: str) -> float:
    """Return how similar two names are, from 0 to 1. Only equal names score 1.

    Shared words count, so that a prefix or suffix costs little. Letters count too, so that a typo costs little.
    """
    if wanted == offered:
        return 1.0
    return max(_word_score(wanted, offered), _letter_score(wanted, offered))


@functools.lru_cache(maxsize=1 << 14)
def _letter_pairs(name: str) -> frozenset[tuple[str, str]]:
    return frozenset(itertools.pairwise(f" {name.lower()} "))


def _letter_pair_overlap(wanted: str, offered: str) -> float:
    """Return a cheap measure of similarity, which picks the few names that are worth the slow `likeness`."""
    wanted_pairs, offered_pairs = _letter_pairs(wanted), _letter_pairs(offered)
    return len(wanted_pairs & offered_pairs) / (len(wanted_pairs) + len(offered_pairs) / 2)


def _unqualified(name: str) -> str:
    return name.rpartition("::")[2].rpartition(".")[2]


def _is_small_fragment(wanted: str, offered: str) -> bool:
    """Tell whether the offered name consists only of words of the wanted one, and of fewer than half of them."""
    wanted_words, offered_words = set(words(wanted)), set(words(offered))
    return offered_words < wanted_words and 2 * len(offered_words) < len(wanted_words)


def closest(wanted: str, known: Iterable[str], most: int = 3) -> list[str]:
    """Return the known names that resemble the wanted one, best first. Modules and C++ scopes are ignored."""
    wanted = _unqualified(wanted)

    def rough_rank(name: str) -> tuple[float, int, str]:
        return -_letter_pair_overlap(wanted, _unqualified(name)), len(name), name

    scores = {}
    for name in heapq.nsmallest(_SHORTLIST_SIZE, set(known), key=rough_rank):
        if not _is_small_fragment(wanted, _unqualified(name)):
            scores[name] = likeness(wanted, _unqualified(name))
    ranked = sorted(scores, key=lambda name: (-scores[name], len(name), name))
    return [name for name in ranked[:most] if scores[name] >= ALIKE]


def _naming_style(name: str) -> str:
    """Guess from its letter case whether a Python name is a constant, a class or a function."""
    bare = name.lstrip("_")
    if bare.isupper():
        return "constant"
    return "class" if bare[:1].isupper() else "function"


def is_same_kind(wanted: str, offered: str) -> bool:
    """Tell whether two Python names are both constants, classes or functions, or differ only in letter case."""
    return _naming_style(wanted) == _naming_style(offered) or wanted.lower() == offered.lower()

"""The resolver's cache. It computes each query once, and handles queries that depend on each other in a cycle."""

from collections.abc import Callable, Hashable, Iterable

from ixprobe.analysis.python.values import DATA, Maybe, Unresolved, Value

_MOST_VALUES = 500
DEEPEST = 300  # the most queries that may be in progress at once
_ROUNDS = 3


def _distinct(options: Iterable[Maybe]) -> list[Maybe]:
    """Remove duplicate values and limit their number. Prefer an option that is not ruled out, then one not inferred."""
    all_options = list(options)
    if len(all_options) < 2:
        return all_options
    best: dict[Value, Maybe] = {}
    for option in all_options:
        kept = best.setdefault(option.value, option)
        if kept is not option and (bool(option.ruled_out), option.inferred) < (bool(kept.ruled_out), kept.inferred):
            best[option.value] = option
    distinct = list(best.values())
    if len(distinct) > _MOST_VALUES:
        distinct.sort(key=lambda option: bool(option.ruled_out))
        return [*distinct[:_MOST_VALUES], Maybe(Unresolved("", f"it has over {_MOST_VALUES} possible targets"))]
    return distinct


class Memo:
    """A cache of query results, with a bounded fixed-point iteration for cycles.

    A query that is asked again while it is in progress gets its result from the previous round, plus unknown data.
    The outermost query of the cycle is then recomputed while its result grows, for at most `_ROUNDS` rounds.
    """

    def __init__(self) -> None:
        self._results: dict[Hashable, list[Maybe]] = {}
        self._in_progress: dict[Hashable, int] = {}  # the nesting depth of each query that is being computed
        self._last_round: dict[Hashable, list[Maybe]] = {}
        # Results that depend on a query that is still in progress, each with the depth of that query.
        self._provisional: dict[Hashable, int] = {}
        # The depth of the outermost query in progress that the current one depends on; DEEPEST if there is none.
        self._cycle_depth = DEEPEST

    @property
    def is_deep(self) -> bool:
        """Tell whether queries nest too deeply to enter another call. The remaining depth is kept for name lookups."""
        return len(self._in_progress) > DEEPEST * 2 // 3

    def answer(self, key: Hashable, compute: Callable[[], Iterable[Maybe]]) -> list[Maybe]:
        """Return the cached result for `key`, calling `compute` if there is none."""
        if key in self._results:
            self._cycle_depth = min(self._cycle_depth, self._provisional.get(key, DEEPEST))
            return self._results[key]
        if key in self._in_progress:
            self._cycle_depth = min(self._cycle_depth, self._in_progress[key])
            return [*self._last_round.get(key, ()), DATA]
        if len(self._in_progress) >= DEEPEST:
            return [Maybe(Unresolved("", "its names nest too deeply"))]
        depth = self._in_progress[key] = len(self._in_progress)
        outer_cycle_depth = self._cycle_depth
        try:
            result = self._results[key] = self._compute_until_stable(key, depth, compute)
        finally:
            del self._in_progress[key]
        if self._cycle_depth < depth:
            self._provisional[key] = self._cycle_depth
        self._cycle_depth = min(outer_cycle_depth, self._provisional.get(key, DEEPEST))
        return result

    def _compute_until_stable(self, key: Hashable, depth: int, compute: Callable[[], Iterable[Maybe]]) -> list[Maybe]:
        """Compute a query. If it is the outermost one of a cycle, repeat while its result grows and rounds are left."""
        provisional_before = len(self._provisional)
        for rounds_left in reversed(range(_ROUNDS)):
            self._cycle_depth = DEEPEST
            result = _distinct(compute())
            if self._cycle_depth != depth:
                break
            # The newest provisional results belong to this cycle. They either become final or are computed again.
            inner_keys = [self._provisional.popitem()[0] for _ in range(len(self._provisional) - provisional_before)]
            if not rounds_left or len(result) <= len(self._last_round.get(key, [DATA])):
                break
            self._last_round[key] = result
            self._last_round |= {inner_key: self._results.pop(inner_key) for inner_key in inner_keys}
        return result

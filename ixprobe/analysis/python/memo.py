"""Answering each question once, though questions may ask each other in circles."""

from collections.abc import Callable, Hashable, Iterable

from ixprobe.analysis.python.values import DATA, Maybe, Unresolved, Value

_MOST_VALUES = 500
DEEPEST = 300
_ROUNDS = 3


def _distinct(found: Iterable[Maybe]) -> list[Maybe]:
    """Each value once, by its surest way."""
    values = list(found)
    if len(values) < 2:
        return values
    best: dict[Value, Maybe] = {}
    for each in values:
        known = best.setdefault(each.value, each)
        if known is not each and (bool(each.ruled_out), each.inferred) < (bool(known.ruled_out), known.inferred):
            best[each.value] = each
    values = list(best.values())
    if len(values) > _MOST_VALUES:
        values.sort(key=lambda each: bool(each.ruled_out))
        return [*values[:_MOST_VALUES], Maybe(Unresolved("", f"it has over {_MOST_VALUES} possible targets"))]
    return values


class Memo:
    """A question that is met again while it is open gets its answer from the last round, and data that could be
    anything. The outermost question of such a circle is asked again while its answer grows, at most _ROUNDS times."""

    def __init__(self) -> None:
        self._known: dict[Hashable, list[Maybe]] = {}
        self._open: dict[Hashable, int] = {}  # with its depth
        self._last_round: dict[Hashable, list[Maybe]] = {}
        self._unsettled: dict[Hashable, int] = {}  # known, but resting on the open question at this depth
        self._lowest = DEEPEST  # the depth of the outermost open question that the current one rests on

    @property
    def is_deep(self) -> bool:
        """Then no further call should be entered, so that the questions about plain names still have room."""
        return len(self._open) > DEEPEST * 2 // 3

    def answer(self, key: Hashable, work: Callable[[], Iterable[Maybe]]) -> list[Maybe]:
        if key in self._known:
            self._lowest = min(self._lowest, self._unsettled.get(key, DEEPEST))
            return self._known[key]
        if key in self._open:
            self._lowest = min(self._lowest, self._open[key])
            return [*self._last_round.get(key, ()), DATA]
        if len(self._open) >= DEEPEST:
            return [Maybe(Unresolved("", "its names nest too deeply"))]
        depth = self._open[key] = len(self._open)
        outer = self._lowest
        try:
            result = self._known[key] = self._work_out(key, depth, work)
        finally:
            del self._open[key]
        if self._lowest < depth:
            self._unsettled[key] = self._lowest
        self._lowest = min(outer, self._unsettled.get(key, DEEPEST))
        return result

    def _work_out(self, key: Hashable, depth: int, work: Callable[[], Iterable[Maybe]]) -> list[Maybe]:
        first_inner = len(self._unsettled)
        for rounds_left in reversed(range(_ROUNDS)):
            self._lowest = DEEPEST
            result = _distinct(work())
            if self._lowest != depth:
                break
            inner = [self._unsettled.popitem()[0] for _ in range(len(self._unsettled) - first_inner)]
            if not rounds_left or len(result) <= len(self._last_round.get(key, [DATA])):
                break
            self._last_round[key] = result
            self._last_round |= {each: self._known.pop(each) for each in inner}
        return result

"""A module's source by its lines. It is kept in one piece, since a list of lines takes three times the memory."""

import itertools
import operator
from array import array


class Lines:
    """They count from 1, and columns are bytes of UTF-8, as in `ast`."""

    def __init__(self, source: str = "") -> None:
        self._data = source.encode()
        without_breaks = itertools.accumulate(map(len, self._data.split(b"\n")), initial=0)
        self._starts = array("I", map(operator.add, without_breaks, itertools.count()))
        self.count = len(self._starts) - 1

    def _bounds(self, first: int, last: int) -> tuple[int, int]:
        if not 0 < first <= min(last, self.count):
            return 0, 0
        return self._starts[first - 1], self._starts[min(last, self.count)] - 1

    def between(self, first: int, last: int) -> str:
        start, end = self._bounds(first, last)
        return self._data[start:end].decode()

    def have(self, text: str, first: int, last: int) -> bool:
        return self._data.find(text.encode(), *self._bounds(first, last)) >= 0

    def piece(self, first: int, first_column: int, last: int, last_column: int) -> bytes:
        return self._data[self._starts[first - 1] + first_column : self._starts[last - 1] + last_column]

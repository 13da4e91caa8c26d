"""Access to a module's source by line number."""

import itertools
import operator
from array import array


class Lines:
    """A module's source. As in `ast`, lines count from 1, and columns are offsets in UTF-8 bytes.

    The source is kept in one piece, since a list of lines takes three times the memory.
    """

    def __init__(self, source: str = "") -> None:
        self._data = source.encode()
        without_breaks = itertools.accumulate(map(len, self._data.split(b"\n")), initial=0)
        # A line starts after the text of all earlier lines, plus one newline for each of them.
        self._starts = array("I", map(operator.add, without_breaks, itertools.count()))
        self.count = len(self._starts) - 1

    def _bounds(self, first: int, last: int) -> tuple[int, int]:
        """Return the byte offsets of a range of lines, without its last newline. An invalid range is empty."""
        if not 0 < first <= min(last, self.count):
            return 0, 0
        return self._starts[first - 1], self._starts[min(last, self.count)] - 1

    def between(self, first: int, last: int) -> str:
        """Return the text of the lines from `first` to `last`, inclusive."""
        start, end = self._bounds(first, last)
        return self._data[start:end].decode()

    def have(self, text: str, first: int, last: int) -> bool:
        """Tell whether the lines from `first` to `last`, inclusive, contain a text."""
        return self._data.find(text.encode(), *self._bounds(first, last)) >= 0

    def piece(self, first: int, first_column: int, last: int, last_column: int) -> bytes:
        """Return the source between two positions, such as the start and the end of an `ast` node."""
        return self._data[self._starts[first - 1] + first_column : self._starts[last - 1] + last_column]

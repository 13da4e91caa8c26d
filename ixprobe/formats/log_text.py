"""Recover a log's lines as the program wrote them, by undoing colours, line wrapping and JSON or repr() quoting."""

import contextlib
import json
import re
from collections import Counter
from collections.abc import Iterator

from ixprobe.support.text import without_colours

_MIN_TERMINAL_WIDTH, _MAX_TERMINAL_WIDTH = 60, 240
_USUAL_TERMINAL_WIDTHS = (80, 100, 120, 132, 160)
_STARTS_A_RECORD = re.compile(
    r"\s*(Traceback \(|File \"|[\w.]*(Error|Exception|Warning): |\[|\((\w+) pid=|(INFO|WARNING|ERROR|DEBUG)\b)"
)


def _strings_in(value: object) -> Iterator[str]:
    """Yield the strings in a JSON value, at any depth. Keys are left out."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        for item in value.values():
            yield from _strings_in(item)
    elif isinstance(value, list):
        for item in value:
            yield from _strings_in(item)


def _unquote(line: str) -> list[str]:
    """Return the lines that a JSON record or a quoted traceback holds. Any other line is returned unchanged."""
    if line.lstrip().startswith("{"):
        with contextlib.suppress(ValueError, RecursionError):
            lines = []
            for text in _strings_in(json.loads(line)):
                lines += without_colours(text).splitlines()
            return lines
    if "\\n" in line and "Traceback (" in line:  # as repr() or a structured logger quotes it
        return line.replace("\\n", "\n").replace('\\"', '"').replace("\\'", "'").splitlines()
    return [line]


def _wrapping_width(lines: list[str]) -> int | None:
    """Guess the width of the terminal that wrapped these lines. Return None if they do not look wrapped.

    Wrapping leaves several lines of exactly the longest length. One such line is enough if its length is a usual width.
    """
    lengths = Counter(map(len, lines))
    longest = max(lengths, default=0)
    looks_wrapped = lengths[longest] > 1 or longest in _USUAL_TERMINAL_WIDTHS
    if looks_wrapped and _MIN_TERMINAL_WIDTH <= longest <= _MAX_TERMINAL_WIDTH:
        return longest
    return None


def _continues(line: str, pieces: list[str], width: int) -> bool:
    """Tell whether a line is the next piece of the wrapped line that `pieces` began."""
    if len(pieces[-1]) != width or _STARTS_A_RECORD.match(line):
        return False
    # A repeated message also gives several lines of equal length, but those start alike.
    return line[:20] != pieces[0][:20]


def _unwrap(lines: list[str], width: int) -> Iterator[str]:
    """Yield the lines, joining those that a terminal of this width wrapped."""
    pieces: list[str] = []
    for line in lines:
        if pieces and not _continues(line, pieces, width):
            yield "".join(pieces)
            pieces = []
        pieces.append(line)
    yield "".join(pieces)


def lines_of(text: str) -> list[str]:
    """Split a log into the lines that the program wrote."""
    lines = without_colours(text).splitlines()
    width = _wrapping_width(lines)
    if width:
        lines = list(_unwrap(lines, width))
    unquoted = []
    for line in lines:
        unquoted += _unquote(line)
    return unquoted

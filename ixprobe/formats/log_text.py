"""A log's lines as the program wrote them, before a collector, a terminal or a worker's prefix changed them."""

import contextlib
import json
import re
from collections import Counter
from collections.abc import Iterator

from ixprobe.support.text import without_colours

_NARROWEST, _WIDEST = 60, 240
_STARTS_A_RECORD = re.compile(
    r"\s*(Traceback \(|File \"|[\w.]*(Error|Exception|Warning): |\[|\((\w+) pid=|(INFO|WARNING|ERROR|DEBUG)\b)"
)


def _texts_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(inner)


def _without_json(line: str) -> list[str]:
    if line.lstrip().startswith("{"):
        with contextlib.suppress(ValueError, RecursionError):
            return [inner for text in _texts_in(json.loads(line)) for inner in without_colours(text).splitlines()]
    if "\\n" in line and "Traceback (" in line:  # as repr() or a structured logger quotes it
        return line.replace("\\n", "\n").replace('\\"', '"').replace("\\'", "'").splitlines()
    return [line]


def _wrapping_width(lines: list[str]) -> int | None:
    """A terminal leaves no longer line, and cuts several at exactly its width; or one, if that is a usual width."""
    lengths = Counter(map(len, lines))
    longest = max(lengths, default=0)
    is_cut = lengths[longest] > 1 or longest in (80, 100, 120, 132, 160)
    return longest if is_cut and _NARROWEST <= longest <= _WIDEST else None


def _unwrapped(lines: list[str], width: int) -> Iterator[str]:
    pieces: list[str] = []
    for line in lines:
        goes_on = bool(pieces) and len(pieces[-1]) == width and not _STARTS_A_RECORD.match(line)
        if pieces and (not goes_on or line[:20] == pieces[0][:20]):  # equal lines are as long as each other
            yield "".join(pieces)
            pieces = []
        pieces.append(line)
    yield "".join(pieces)


def lines_of(text: str) -> list[str]:
    lines = without_colours(text).splitlines()
    width = _wrapping_width(lines)
    if width:
        lines = list(_unwrapped(lines, width))
    return [inner for line in lines for inner in _without_json(line)]

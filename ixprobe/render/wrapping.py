"""Wrapping of text to 80 columns, on a terminal and in a pipe alike. A line never breaks inside a name."""

import textwrap

from ixprobe.render.document import Line, Tone
from ixprobe.support.text import printable

WIDTH = 80
_ELLIPSIS = "..."


def _shortened(word: str, room: int) -> str:
    """Shorten a dotted name or path to `room` characters by dropping its first parts, which say the least."""
    if len(word) <= room:
        return word
    tail = word[len(word) - room + len(_ELLIPSIS) :]
    starts = [tail.index(mark) + 1 for mark in "./" if mark in tail[:-1]]
    return _ELLIPSIS + tail[min(starts, default=0) :]


def fitted(text: str, tone: Tone = "plain", indent: int = 0, most: int | None = None) -> list[Line]:
    """Wrap text into lines that fit 80 columns, and cut it after `most` lines. Later lines get a hanging indent."""
    room = WIDTH - 2 * indent
    # A word must fit on a line that also has the hanging indent and a closing " ...".
    longest_word = room - 2 - len(_ELLIPSIS) - 1
    words = " ".join(_shortened(word, longest_word) for word in printable(text).split(" "))
    lines = textwrap.wrap(
        words,
        room,
        subsequent_indent="  ",
        break_long_words=False,
        break_on_hyphens=False,
        max_lines=most,
        placeholder=f" {_ELLIPSIS}",
    )
    return [Line(line, tone, indent) for line in lines]

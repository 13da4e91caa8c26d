"""Text that fits 80 columns, in a pipe as well, and never breaks inside a name."""

import textwrap

from ixprobe.render.document import Line, Tone
from ixprobe.support.text import printable

WIDTH = 80
_CUT = "..."


def _shortened(word: str, room: int) -> str:
    """A name that is longer than a line loses its first parts, which tell the least."""
    if len(word) <= room:
        return word
    tail = word[len(word) - room + len(_CUT) :]
    starts = [tail.index(mark) + 1 for mark in "./" if mark in tail[:-1]]
    return _CUT + tail[min(starts, default=0) :]


def fitted(text: str, tone: Tone = "plain", indent: int = 0, most: int | None = None) -> list[Line]:
    """Further lines are indented once more. Past `most` lines, the text is cut."""
    room = WIDTH - 2 * indent
    words = " ".join(_shortened(word, room - 2 - len(_CUT) - 1) for word in printable(text).split(" "))
    lines = textwrap.wrap(
        words,
        room,
        subsequent_indent="  ",
        break_long_words=False,
        break_on_hyphens=False,
        max_lines=most,
        placeholder=f" {_CUT}",
    )
    return [Line(line, tone, indent) for line in lines]

"""The blocks that a view produces, whatever the output format. They hold plain text, never markup."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from ixprobe.findings.gap import Gap
from ixprobe.support.text import some

# What a text means to the reader. Each output format chooses the colour.
Tone = Literal["plain", "good", "bad", "warn", "dim"]


@dataclass(frozen=True)
class Heading:
    """The title of a section."""

    text: str
    tone: Tone = "plain"


@dataclass(frozen=True)
class Line:
    """One line of text."""

    text: str
    tone: Tone = "plain"
    indent: int = 0  # in levels, of two spaces each on a terminal
    marks: Sequence[tuple[int, int]] = ()  # spans to highlight, where the text differs from a neighbouring line
    is_verbatim: bool = False  # true for a command or a program's output, which must not be wrapped


@dataclass(frozen=True)
class Table:
    """Rows of cells."""

    columns: Sequence[str]  # the header; empty for a table without one
    rows: Sequence[Sequence[str]]
    grouped: bool = False  # true for a long table, whose first column becomes headings on a terminal


@dataclass(frozen=True)
class Tree:
    """A tree node with its children."""

    text: str
    tone: Tone = "plain"
    children: list["Tree"] = field(default_factory=list)
    caption: str = ""  # a dim line under the node


@dataclass(frozen=True)
class Chart:
    """Lines through positive values, on logarithmic axes. Only a page can show one."""

    title: str
    x_label: str
    y_label: str
    series: Mapping[str, Sequence[tuple[float, float]]]


Block = Heading | Line | Table | Tree


def tree_lines(tree: Tree, lead: str = "", rest: str = "") -> list[tuple[str, Tree]]:
    """Flatten a tree into lines, each a pair of the ASCII branches to draw and the node that follows them.

    `lead` is the prefix of the root's own line, and `rest` is the prefix of the lines under it.
    """
    lines = [(lead, tree)]
    if tree.caption:
        trunk = "|  " if tree.children else "   "
        lines.append((rest + trunk, Tree(tree.caption, "dim")))
    for child in tree.children[:-1]:
        lines += tree_lines(child, f"{rest}|- ", f"{rest}|  ")
    for child in tree.children[-1:]:
        lines += tree_lines(child, f"{rest}`- ", f"{rest}   ")
    return lines


def gap_lines(gaps: Sequence[Gap], most: int | None = 6) -> list[Line]:
    """Return a line for each distinct reason of the gaps, up to `most` lines. With None, nothing is left out."""
    subjects_by_reason = defaultdict(list)
    for gap in gaps:
        subjects_by_reason[gap.reason].append(gap.subject)
    lines = []
    for reason, subjects in subjects_by_reason.items():
        most_subjects = 3 if most else len(subjects)
        lines.append(Line(f"gap: {some(subjects, most_subjects)}: {reason}", "warn"))
    if most and len(lines) > most:
        return [*lines[:most], Line(f"and {len(lines) - most} more, which --format json lists", "warn")]
    return lines

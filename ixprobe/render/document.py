"""What a view produces, whatever the output format. All of it is plain text, never markup."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from ixprobe.findings.gap import Gap
from ixprobe.support.text import some

Tone = Literal["plain", "good", "bad", "warn", "dim"]


@dataclass(frozen=True)
class Heading:
    text: str
    tone: Tone = "plain"


@dataclass(frozen=True)
class Line:
    text: str
    tone: Tone = "plain"
    indent: int = 0
    marks: Sequence[tuple[int, int]] = ()  # spans that differ from a neighbouring line
    is_verbatim: bool = False  # a command or a program's output, which a line break would spoil


@dataclass(frozen=True)
class Table:
    """`columns` may be empty. A `grouped` table is long, and its first column becomes headings on a terminal."""

    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    grouped: bool = False


@dataclass(frozen=True)
class Tree:
    text: str
    tone: Tone = "plain"
    children: list["Tree"] = field(default_factory=list)
    caption: str = ""


Block = Heading | Line | Table | Tree


def tree_lines(tree: Tree, lead: str = "", rest: str = "") -> list[tuple[str, Tree]]:
    """Each node with the branches drawn before it. `rest` goes before the lines under this one."""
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
    """Gaps with one reason share a line."""
    subjects = defaultdict(list)
    for gap in gaps:
        subjects[gap.reason].append(gap.subject)
    lines = [Line(f"gap: {some(names, 3 if most else len(names))}: {why}", "warn") for why, names in subjects.items()]
    if most and len(lines) > most:
        return [*lines[:most], Line(f"and {len(lines) - most} more, which --format json lists", "warn")]
    return lines

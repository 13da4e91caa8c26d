"""Rendering of blocks as text: coloured and wrapped on a terminal, plain and unwrapped in a pipe."""

import itertools
import textwrap
from collections.abc import Iterable, Iterator
from typing import TextIO

from ixprobe.render.document import Block, Heading, Line, Table, Tree, tree_lines
from ixprobe.support.text import printable

_STYLES = {"plain": "", "good": "green", "bad": "red", "warn": "yellow", "dim": "dim"}
_HANGING_INDENT = "    "
_NARROWEST = 30  # with fewer columns than this, text is not wrapped
_LONGEST_WRAPPED = 10_000


def _table_lines(table: Table) -> Iterator[str]:
    """Return a table's plain lines: tab-separated for a grouped table, and otherwise in aligned columns."""
    rows = [[printable(cell) for cell in row] for row in table.rows]
    if table.grouped:
        return ("\t".join(row).rstrip() for row in rows)
    if table.columns:
        rows = [list(table.columns), *rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def plain_lines(blocks: Iterable[Block]) -> Iterator[str]:
    """Yield the blocks as lines of plain text, without colours or wrapping."""
    for position, block in enumerate(blocks):
        if isinstance(block, Heading):
            if position:
                yield ""
            yield printable(block.text)
        elif isinstance(block, Line):
            yield "  " * block.indent + printable(block.text)
        elif isinstance(block, Table):
            yield from _table_lines(block)
        else:
            yield from (lead + printable(node.text) for lead, node in tree_lines(block))


def write(blocks: Iterable[Block], stream: TextIO) -> None:
    """Write the blocks to a stream, with colours and wrapping if it is a terminal."""
    if stream.isatty():
        _write_rich(blocks, stream)
    else:
        stream.writelines(f"{line}\n" for line in plain_lines(blocks))
    stream.flush()


def _wrapped(text: str, room: int) -> list[str]:
    """Wrap text between words. The terminal itself would break inside a name, and would lose the indent."""
    if len(text) <= room or room < _NARROWEST or len(text) > _LONGEST_WRAPPED:
        return [text]
    return textwrap.wrap(text, room, subsequent_indent=_HANGING_INDENT, break_long_words=False, break_on_hyphens=False)


def _write_rich(blocks: Iterable[Block], stream: TextIO) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column
    from rich.table import Table as RichTable
    from rich.text import Text

    console = Console(file=stream, highlight=False, markup=False, emoji=False)

    def print_line(text: str, style: str = "", lead: str = "", marks: Iterable[tuple[int, int]] = ()) -> None:
        line = Text(printable(text), style)
        for start, end in marks:
            line.stylize("bold underline", start, end)
        console.print(Text.assemble((lead, "dim"), line), soft_wrap=True)

    def print_wrapped(text: str, style: str, lead: str = "") -> None:
        for line in _wrapped(printable(text), console.width - len(lead)):
            print_line(line, style, lead)

    for position, block in enumerate(blocks):
        if isinstance(block, Heading):
            if position:
                console.print()
            print_wrapped(block.text, f"bold {_STYLES[block.tone]}")
        elif isinstance(block, Line) and (block.marks or block.is_verbatim):
            print_line(block.text, _STYLES[block.tone], "  " * block.indent, block.marks)
        elif isinstance(block, Line):
            print_wrapped(block.text, _STYLES[block.tone], "  " * block.indent)
        elif isinstance(block, Tree):
            for lead, node in tree_lines(block):
                print_line(node.text, _STYLES[node.tone], lead)
        elif block.grouped:
            for group, rows in itertools.groupby(block.rows, key=lambda row: row[0]):
                print_line(group, "bold")
                for row in rows:
                    print_line("  ".join(row[2:]).rstrip(), lead=f"  {row[1]:7} ")
        elif block.rows:
            headers = block.columns or [""] * len(block.rows[0])
            columns = [Column(Text(header), overflow="fold") for header in headers]
            table = RichTable(*columns, box=box.SIMPLE_HEAD, show_header=bool(block.columns), show_edge=False)
            for row in block.rows:
                table.add_row(*(Text(printable(cell)) for cell in row))
            console.print(table)

"""Rendering of blocks as Markdown, within the size limit of a pull request comment."""

import html
import itertools
import re
from collections.abc import Iterable

from ixprobe.render.document import Block, Heading, Line, Table, tree_lines
from ixprobe.support.text import printable

COMMENT_CHARACTERS = 60_000  # GitHub refuses more than 65,536
_CUT_NOTICE = "\n*Cut to fit a comment. `--format json` and `--format html` hold everything.*\n"
# What Markdown would interpret: its punctuation, an underscore at the edge of a word, and the colon of a URL.
_MARKUP = re.compile(r"[\\`*\[\]|~#!$]|(?<![^\W_])_|_(?![^\W_])|:(?=//)")


def _escape(text: str) -> str:
    """Escape markup with HTML entities, which mean the same in a table, a heading and raw HTML."""
    # The invisible word joiner keeps `@name` from notifying a GitHub user.
    escaped = html.escape(printable(text), quote=False).replace("@", "@\N{WORD JOINER}")
    return _MARKUP.sub(lambda match: f"&#{ord(match[0])};", escaped)


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(map(_escape, cells))} |"


def _table_lines(table: Table) -> list[str]:
    if not table.rows:
        return []
    header = table.columns or [""] * len(table.rows[0])  # a Markdown table must have a header row
    if not header:
        return []
    return ["", _row(header), "|" + "---|" * len(header), *map(_row, table.rows), ""]


def _block_lines(block: Block) -> list[str]:
    if isinstance(block, Heading):
        return ["", f"### {_escape(block.text)}", ""]
    if isinstance(block, Line):
        return [f"{'  ' * block.indent}- {_escape(block.text)}"]
    if isinstance(block, Table):
        return _table_lines(block)
    # `&#10;` is a newline. It keeps the tree on one source line, so that the size limit cannot cut through it.
    body = "&#10;".join(_escape(lead + node.text) for lead, node in tree_lines(block)[1:])
    return ["", f"<details><summary>{_escape(block.text)}</summary><pre>{body}</pre></details>", ""]


def render(blocks: Iterable[Block]) -> str:
    """Return the blocks as Markdown. What does not fit in a comment is replaced by a notice."""
    kept: list[str] = []
    size = 0
    for line in itertools.chain.from_iterable(map(_block_lines, blocks)):
        size += len(line.encode()) + 1
        if size > COMMENT_CHARACTERS:
            kept.append(_CUT_NOTICE)
            break
        if line or (kept and kept[-1]):  # never two blank lines in a row
            kept.append(line)
    return "\n".join(kept).strip() + "\n"

"""Blocks as Markdown, within the size of a pull request comment."""

import html
import re
from collections.abc import Iterable

from ixprobe.render.document import Block, Heading, Line, Table, tree_lines
from ixprobe.support.text import printable

COMMENT_CHARACTERS = 60_000  # GitHub refuses more than 65,536
_CUT = "\n*Cut to fit a comment. `--format json` and `--format html` hold everything.*\n"


def _text(text: str) -> str:
    """Entities, since they mean the same in a table, a heading and raw HTML. `@` would notify someone."""
    escaped = html.escape(printable(text), quote=False).replace("@", "@\N{WORD JOINER}")
    return re.sub(r"[\\`*\[\]|~#!$]|(?<![^\W_])_|_(?![^\W_])|:(?=//)", lambda match: f"&#{ord(match[0])};", escaped)


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(map(_text, cells))} |"


def _lines(block: Block) -> list[str]:
    if isinstance(block, Heading):
        return ["", f"### {_text(block.text)}", ""]
    if isinstance(block, Line):
        return [f"{'  ' * block.indent}- {_text(block.text)}"]
    if isinstance(block, Table):
        header = block.columns or [""] * len(block.rows[0]) if block.rows else []
        return ["", _row(header), "|" + "---|" * len(header), *map(_row, block.rows), ""] if header else []
    body = "&#10;".join(_text(lead + node.text) for lead, node in tree_lines(block)[1:])
    return ["", f"<details><summary>{_text(block.text)}</summary><pre>{body}</pre></details>", ""]


def render(blocks: Iterable[Block]) -> str:
    kept: list[str] = []
    size = 0
    for line in (line for block in blocks for line in _lines(block)):
        size += len(line.encode()) + 1
        if size > COMMENT_CHARACTERS:
            kept.append(_CUT)
            break
        if line or (kept and kept[-1]):
            kept.append(line)
    return "\n".join(kept).strip() + "\n"

"""Rendering of blocks as one self-contained HTML page, from the template `page.html`."""

import html
import json
import re
from collections.abc import Iterable
from importlib import resources

from ixprobe.render import plot
from ixprobe.render.document import Block, Chart, Heading, Line, Table, Tree
from ixprobe.support.records import plain
from ixprobe.support.secrets import redact
from ixprobe.support.text import printable


def _escape(text: str) -> str:
    return html.escape(printable(text))


def _tree(tree: Tree, *, is_root: bool) -> str:
    """Return a tree as nested <details> elements. Only the root starts collapsed, so one click shows it all."""
    if not tree.children:
        return f'<div class="leaf {tree.tone}">{_escape(tree.text)}</div>'
    children = "".join(_tree(child, is_root=False) for child in tree.children)
    attribute = "" if is_root else " open"
    return f'<details{attribute}><summary class="{tree.tone}">{_escape(tree.text)}</summary>{children}</details>'


def _table_row(row: Iterable[str]) -> str:
    cells = "".join(f"<td>{_escape(cell)}</td>" for cell in row)
    return f"<tr>{cells}</tr>"


def _block(block: Block | Chart) -> str:
    if isinstance(block, Chart):
        return f"<h2>{_escape(block.title)}</h2>{plot.svg(block)}"
    if isinstance(block, Heading):
        return f'<h2 class="{block.tone}">{_escape(block.text)}</h2>'
    if isinstance(block, Line):
        return f'<p class="{block.tone}" style="margin-left:{block.indent}em">{_escape(block.text)}</p>'
    if isinstance(block, Table):
        head = "".join(f"<th>{_escape(cell)}</th>" for cell in block.columns)
        rows = "".join(map(_table_row, block.rows))
        return f"<table><thead><tr>{head}</tr></thead><tbody>{rows}</tbody></table>"
    return _tree(block, is_root=True)


def render(title: str, blocks: Iterable[Block | Chart], changes: object = None) -> str:
    """Return the HTML page for the blocks. `changes` is the data for the page's chart and searchable list."""
    parts = {
        "TITLE": _escape(title),
        "BODY": "\n".join(map(_block, blocks)),
        # This JSON goes inside a <script> element, which a literal `</script>` would end.
        "CHANGES": redact(json.dumps(plain(changes), separators=(",", ":"))).replace("<", "\\u003c"),
    }
    template = (resources.files(__package__) / "page.html").read_text(encoding="utf-8")
    return re.sub(r"\{\{(\w+)\}\}", lambda slot: parts[slot[1]], template)

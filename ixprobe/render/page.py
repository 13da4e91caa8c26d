"""Blocks as one self-contained HTML page."""

import html
import json
import re
from collections.abc import Iterable
from importlib import resources

from ixprobe.render.document import Block, Heading, Line, Table, Tree
from ixprobe.support.records import plain
from ixprobe.support.secrets import redact
from ixprobe.support.text import printable


def _text(text: str) -> str:
    return html.escape(printable(text))


def _tree(tree: Tree, top: bool) -> str:
    if not tree.children:
        return f'<div class="leaf {tree.tone}">{_text(tree.text)}</div>'
    inner = "".join(_tree(child, False) for child in tree.children)
    return (
        f'<details{"" if top else " open"}><summary class="{tree.tone}">{_text(tree.text)}</summary>{inner}</details>'
    )


def _block(block: Block) -> str:
    if isinstance(block, Heading):
        return f'<h2 class="{block.tone}">{_text(block.text)}</h2>'
    if isinstance(block, Line):
        return f'<p class="{block.tone}" style="margin-left:{block.indent}em">{_text(block.text)}</p>'
    if isinstance(block, Table):
        head = "".join(f"<th>{_text(cell)}</th>" for cell in block.columns)
        rows = "".join(f"<tr>{''.join(f'<td>{_text(cell)}</td>' for cell in row)}</tr>" for row in block.rows)
        return f"<table><thead><tr>{head}</tr></thead><tbody>{rows}</tbody></table>"
    return _tree(block, True)


def render(title: str, blocks: Iterable[Block], changes: object = None) -> str:
    """`changes` feeds the page's chart and searchable list."""
    parts = {
        "TITLE": _text(title),
        "BODY": "\n".join(map(_block, blocks)),
        "CHANGES": redact(json.dumps(plain(changes), separators=(",", ":"))).replace("<", "\\u003c"),
    }
    template = (resources.files(__package__) / "page.html").read_text(encoding="utf-8")
    return re.sub(r"\{\{(\w+)\}\}", lambda slot: parts[slot[1]], template)

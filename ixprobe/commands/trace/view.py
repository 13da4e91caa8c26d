"""The whole call tree of `trace`, as text and as a Mermaid chart, and the source listings of --source."""

import re
from collections.abc import Iterator

from ixprobe.analysis.python.trees import Step
from ixprobe.commands.trace import screen
from ixprobe.commands.trace.question import Trace
from ixprobe.render import problems
from ixprobe.render.document import Block, Heading, Line, Tone, Tree
from ixprobe.support.text import joined, printable

_TONES: dict[str | None, Tone] = {
    "native": "good",
    "triton": "good",
    "missing": "bad",
    "mismatch": "bad",
    "unknown": "warn",
}
_CHART_COLOURS = {"good": "#1a7f37", "bad": "#d1242f", "warn": "#9a6700", "plain": "#888"}


def _tone(step: Step) -> Tone:
    tone = _TONES.get(step.status, "plain")
    return "warn" if tone == "bad" and step.guarded else tone


def _short_label(step: Step) -> str:
    """Return a step's label, with a Python function's name cut down to its class or module and its own name."""
    if step._definition:
        return step.label().replace(step.name, screen.last_two_parts(step.name), 1)
    return step.label()


def _children(step: Step) -> list[Tree]:
    """Return the subtrees of a step. Of the targets on one source line, the first gets the call site as a caption."""
    trees = []
    previous_line = None
    for child in step.children:
        call_site = ""
        if child.line != previous_line:
            call_site = f"at {child.file}:{child.line}: {child.call or ''}".strip(": ")
        text = _short_label(child)
        if child.condition:
            text += f"  ({screen.condition_text(child.condition)})"
        trees.append(Tree(text, _tone(child), _children(child), call_site))
        previous_line = child.line
    return trees


def tree(result: Trace) -> list[Block]:
    """Return the output of `trace --all`: the verdict, every problem, the whole call tree and the notes."""
    blocks: list[Block] = [*screen.verdict(result), *problems.in_brief(result.problems, most=None), Line("")]
    for step in result.tree:
        place = f"({step.file}:{step.line})" if step.file else None
        condition = f"({step.condition})" if step.condition else None
        text = joined("  ", step.label(), place, condition)
        blocks.append(Tree(text, _tone(step), _children(step)))
    return [*blocks, *(Line(note, "warn", 1) for note in result.notes)]


def listings(result: Trace) -> Iterator[Block]:
    """Yield the source of each function on the chain, with line numbers."""
    for listing in result.sources:
        yield Heading(f"{listing.name}  ({listing.file}:{listing.line})")
        yield from (Line(f"{number:5}  {text.expandtabs(4)}") for number, text in enumerate(listing.text, listing.line))


def _quoted(text: str) -> str:
    """Return a quoted Mermaid label. Any character that could be syntax is written as an entity code, `#NUMBER;`."""
    return '"' + re.sub(r"[^\w .,:=()\[\]/-]", lambda match: f"#{ord(match[0])};", printable(text)) + '"'


def mermaid(result: Trace) -> str:
    """Return the call tree as a Mermaid flowchart, with one node for each name."""
    node_ids: dict[str, str] = {}
    lines = ["flowchart LR"]

    def draw(step: Step) -> str:
        """Add the lines for a step and everything under it, and return the ID of its node."""
        if step.name not in node_ids:
            node_ids[step.name] = f"n{len(node_ids)}"
            status = f" [{step.status}]" if step.status else ""
            label = _quoted(screen.last_two_parts(step.name) + status)
            lines.append(f"  {node_ids[step.name]}[{label}]:::{_tone(step)}")
        for child in step.children:
            condition = f"|{_quoted(child.condition[:60])}|" if child.condition else ""
            child_id = draw(child)
            lines.append(f"  {node_ids[step.name]} -->{condition} {child_id}")
        return node_ids[step.name]

    for step in result.tree:
        draw(step)
    for tone, colour in _CHART_COLOURS.items():
        lines.append(f"  classDef {tone} stroke:{colour},stroke-width:2px")
    return "\n".join(dict.fromkeys(lines)) + "\n"  # an edge that occurs twice in the tree is drawn once

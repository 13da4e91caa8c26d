"""The whole tree of `trace`, as text and as a chart."""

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


def _tone(step: Step) -> Tone:
    tone = _TONES.get(step.status, "plain")
    return "warn" if tone == "bad" and step.guarded else tone


def _brief(step: Step) -> str:
    """A Python function goes by its class or module and name; its file stands beside the calls in it."""
    return step.label().replace(step.name, ".".join(step.name.split(".")[-2:]), 1) if step._definition else step.label()


def _children(step: Step) -> list[Tree]:
    """Under the first target of each call stands the call's own source line."""
    trees, line = [], None
    for child in step.children:
        site = f"at {child.file}:{child.line}: {child.call or ''}".strip(": ") if child.line != line else ""
        condition = re.sub(r"^if (?=after |replaced |set by |case )", "", f"if {child.condition}")
        text = _brief(child)
        if child.condition:
            text += f"  ({condition})"
        trees.append(Tree(text, _tone(child), _children(child), site))
        line = child.line
    return trees


def tree(result: Trace) -> list[Block]:
    blocks: list[Block] = [*screen.verdict(result), *problems.in_brief(result.problems, most=None), Line("")]
    for step in result.tree:
        place = step.file and f"({step.file}:{step.line})"
        text = joined("  ", step.label(), place, step.condition and f"({step.condition})")
        blocks.append(Tree(text, _tone(step), _children(step)))
    return [*blocks, *(Line(note, "warn", 1) for note in result.notes)]


def listings(result: Trace) -> Iterator[Block]:
    for listing in result.sources:
        yield Heading(f"{listing.name}  ({listing.file}:{listing.line})")
        yield from (Line(f"{number:5}  {text.expandtabs(4)}") for number, text in enumerate(listing.text, listing.line))


def _quoted(text: str) -> str:
    return '"' + re.sub(r"[^\w .,:=()\[\]/-]", lambda match: f"#{ord(match[0])};", printable(text)) + '"'


def mermaid(result: Trace) -> str:
    nodes: dict[str, str] = {}
    lines: dict[str, None] = {"flowchart LR": None}

    def draw(step: Step) -> str:
        if step.name not in nodes:
            nodes[step.name] = f"n{len(nodes)}"
            status = f" [{step.status}]" if step.status else ""
            lines[f"  {nodes[step.name]}[{_quoted('.'.join(step.name.split('.')[-2:]) + status)}]:::{_tone(step)}"] = (
                None
            )
        for child in step.children:
            condition = f"|{_quoted(child.condition[:60])}|" if child.condition else ""
            lines[f"  {nodes[step.name]} -->{condition} {draw(child)}"] = None
        return nodes[step.name]

    for step in result.tree:
        draw(step)
    colours = {"good": "#1a7f37", "bad": "#d1242f", "warn": "#9a6700", "plain": "#888"}
    return "\n".join(
        [*lines, *(f"  classDef {tone} stroke:{colour},stroke-width:2px" for tone, colour in colours.items()), ""]
    )

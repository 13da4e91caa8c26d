"""The flags of `trace`."""

import sys
from enum import Enum
from typing import Annotated

import typer

from ixprobe.commands import common
from ixprobe.commands import trace as verb
from ixprobe.commands.common import ReportOption


class TraceFormat(str, Enum):
    text = "text"
    json = "json"
    mermaid = "mermaid"


def command(
    name: Annotated[str, typer.Argument(metavar="NAME", help="A function, method, class or module.")],
    report: ReportOption = None,
    source: Annotated[bool, typer.Option("--source", help="Print the functions on the chain.")] = False,
    everything: Annotated[bool, typer.Option("--all", help="Keep the calls that reach no kernel.")] = False,
    form: Annotated[TraceFormat, typer.Option("--format", help="Text, JSON or a Mermaid chart.")] = TraceFormat.text,
) -> None:
    """Where does this function end up?

    Example: ixprobe trace FusedMoE.forward
    """
    from ixprobe.commands.trace import view

    result = verb.trace(
        name, report=common.named_report(report), everything=everything or form == "json", source=source
    )
    if form == "mermaid":
        sys.stdout.write(view.mermaid(result))
    common.answer(result, form, lambda: view.tree(result) if form == "text" else [])

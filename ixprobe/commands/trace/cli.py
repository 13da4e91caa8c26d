"""The flags of `trace`."""

import sys
from enum import Enum
from typing import Annotated

import typer

from ixprobe.commands import common
from ixprobe.commands import trace as verb
from ixprobe.commands.common import AssumeOption, PlatformOption, ReportOption
from ixprobe.render.document import Block


class TraceFormat(str, Enum):
    """The output formats of `trace`."""

    text = "text"
    json = "json"
    mermaid = "mermaid"


def command(
    name: Annotated[str, typer.Argument(metavar="NAME", help="A function, method, class or module.")],
    report: ReportOption = None,
    source: Annotated[bool, typer.Option("--source", help="Print the functions on the chain.")] = False,
    everything: Annotated[bool, typer.Option("--all", help="The whole tree.")] = False,
    to: Annotated[str | None, typer.Option(metavar="GLOB", help="Only the ways to ends or kernels so named.")] = None,
    run: Annotated[str | None, typer.Option(metavar="FILE", help="Mark the way that this run took.")] = None,
    platform: PlatformOption = None,
    assume: AssumeOption = None,
    form: Annotated[TraceFormat, typer.Option("--format", help="Text, JSON or a Mermaid chart.")] = TraceFormat.text,
) -> None:
    """Where does this function end up?

    Example: ixprobe trace FusedMoE.forward
    """
    from ixprobe.commands.trace import screen, view

    result = verb.trace(
        name,
        report=common.named_report(report),
        everything=everything or form == "json",
        source=source,
        to=to,
        run=run,
        platform=platform,
        assume=assume or (),
    )
    if form == "mermaid":
        sys.stdout.write(view.mermaid(result))

    def blocks() -> list[Block]:
        if form != "text":
            return []
        if everything:
            return [*view.tree(result), *view.listings(result)]
        return [*screen.screen(result, to=to), *view.listings(result)]

    if form == "text" and not everything:  # the one-screen output has its own, shorter list of gaps
        common.answer(result, form, blocks, remarks=screen.gaps(result), gaps=False)
    else:
        common.answer(result, form, blocks)

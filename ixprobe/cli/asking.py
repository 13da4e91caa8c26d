"""The commands that look things up in a report."""

import sys
from enum import Enum
from typing import Annotated

import typer

from ixprobe import api
from ixprobe.cli import common
from ixprobe.cli.common import AllOption, Format, FormatOption, ReportOption

_MATCHES_ON_A_TERMINAL = 100


def find(
    patterns: Annotated[
        list[str] | None, typer.Argument(metavar="[PATTERN]...", help="Parts of names, in any letter case.")
    ] = None,
    report: ReportOption = None,
    regex: Annotated[bool, typer.Option("--regex", help="Patterns are regular expressions.")] = False,
    exact: Annotated[bool, typer.Option("--exact", help="Patterns are whole names, qualified or not.")] = False,
    namespace: Annotated[
        str | None, typer.Option(metavar="NS", help="A C++ scope, Python module or op namespace.")
    ] = None,
    kind: Annotated[
        list[str] | None, typer.Option("--kind", metavar="KIND", help="symbol, import, python, op or kernel.")
    ] = None,
    library: Annotated[str | None, typer.Option(metavar="GLOB", help="Only libraries with such a name.")] = None,
    everything: AllOption = False,
    form: FormatOption = Format.text,
) -> None:
    """Who has this name?

    Example: ixprobe find silu_and_mul topk_softmax --library 'libixformer*'
    """
    from ixprobe.render import find_view

    path = common.named_report(report)
    found = api.find(
        patterns or (), report=path, regex=regex, exact=exact, namespace=namespace, kind=kind or (), library=library
    )
    most = _MATCHES_ON_A_TERMINAL if sys.stdout.isatty() and not everything else None
    common.answer(found, form, lambda: find_view.matches(found, most), find_view.remarks(found))


class TraceFormat(str, Enum):
    text = "text"
    json = "json"
    mermaid = "mermaid"


def trace(
    name: Annotated[str, typer.Argument(metavar="NAME", help="A function, method, class or module.")],
    report: ReportOption = None,
    source: Annotated[bool, typer.Option("--source", help="Print the functions on the chain.")] = False,
    everything: Annotated[bool, typer.Option("--all", help="Keep the calls that reach no kernel.")] = False,
    form: Annotated[TraceFormat, typer.Option("--format", help="Text, JSON or a Mermaid chart.")] = TraceFormat.text,
) -> None:
    """Where does this function end up?

    Example: ixprobe trace FusedMoE.forward
    """
    from ixprobe.render import trace_view

    result = api.trace(name, report=common.named_report(report), everything=everything or form == "json", source=source)
    if form == "mermaid":
        sys.stdout.write(trace_view.mermaid(result))
    common.answer(result, form, lambda: trace_view.tree(result) if form == "text" else [])

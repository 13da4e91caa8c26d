"""The command-line interface of `find`."""

import sys
from typing import Annotated

import typer

from ixprobe.commands import common
from ixprobe.commands import find as verb
from ixprobe.commands.common import AllOption, Format, FormatOption, ReportOption

_MATCHES_ON_A_TERMINAL = 100


def command(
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
        list[str] | None, typer.Option("--kind", metavar="KIND", help="symbol, import, python, op, kernel or library.")
    ] = None,
    library: Annotated[str | None, typer.Option(metavar="GLOB", help="Only libraries with such a name.")] = None,
    no_weak: Annotated[
        bool, typer.Option("--no-weak", help="Leave out weak symbols: templates and inline code.")
    ] = False,
    everything: AllOption = False,
    form: FormatOption = Format.text,
) -> None:
    """Who has this name?

    Example: ixprobe find silu_and_mul topk_softmax --library 'libixformer*'
    """
    from ixprobe.commands.find import view

    path = common.named_report(report)
    result = verb.find(
        patterns or (),
        report=path,
        regex=regex,
        exact=exact,
        namespace=namespace,
        kind=kind or (),
        library=library,
        weak=not no_weak,
    )
    most = _MATCHES_ON_A_TERMINAL if sys.stdout.isatty() and not everything else None
    common.answer(result, form, lambda: view.matches(result, most), view.remarks(result))

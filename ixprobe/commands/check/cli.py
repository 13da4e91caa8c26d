"""The flags of `check`."""

from typing import Annotated

import typer

from ixprobe.commands import check as verb
from ixprobe.commands import common
from ixprobe.commands.common import (
    AllOption,
    AssumePresentOption,
    Format,
    FormatOption,
    HostReportOption,
    IgnoreOption,
    PythonOption,
)


def command(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Extensions, libraries, folders or wheels.")],
    report: HostReportOption = None,
    python: PythonOption = None,
    tree: Annotated[bool, typer.Option("--tree", help="Show the libraries that load, and why each copy wins.")] = False,
    everything: AllOption = False,
    assume_present: AssumePresentOption = None,
    ignore: IgnoreOption = None,
    form: FormatOption = Format.text,
) -> None:
    """Will this load, and if not, why?

    Example: ixprobe check prebuilt/bridge.so --tree
    """
    from ixprobe.commands.check import view

    result = verb.check(
        files,
        report=report and common.named_report(report),
        python=python,
        assume_present=assume_present or (),
        ignore=ignore,
    )
    common.answer(
        result,
        form,
        lambda: view.checked(result, tree=tree, everything=everything),
        common.interpreter_lines(result._interpreter) + common.ignored_lines(result.ignored),
    )

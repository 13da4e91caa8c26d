"""The flags of `check`."""

from typing import Annotated

import typer

from ixprobe.commands import check as verb
from ixprobe.commands import common
from ixprobe.commands.common import (
    AllOption,
    AssumeOption,
    AssumePresentOption,
    CiFormat,
    CiFormatOption,
    HostReportOption,
    IgnoreOption,
    PlatformOption,
    PythonOption,
)


def command(
    files: Annotated[
        list[str], typer.Argument(metavar="FILE...", help="Binaries, wheels, folders, Python, C++, .o or .a.")
    ],
    report: HostReportOption = None,
    python: PythonOption = None,
    tree: Annotated[bool, typer.Option("--tree", help="Show the libraries that load, and why each copy wins.")] = False,
    everything: AllOption = False,
    platform: PlatformOption = None,
    assume: AssumeOption = None,
    assume_present: AssumePresentOption = None,
    ignore: IgnoreOption = None,
    form: CiFormatOption = CiFormat.text,
) -> None:
    """Does this stack have what my code uses? Will this load?

    Example: ixprobe check prebuilt/bridge.so --tree
    """
    from ixprobe.commands.check import view

    result = verb.check(
        files,
        report=common.named_report(report) if report else None,
        python=python,
        platform=platform,
        assume=assume or (),
        assume_present=assume_present or (),
        ignore=ignore,
    )
    common.answer(
        result,
        form,
        lambda: view.checked(result, tree=tree, everything=everything),
        common.interpreter_lines(result._interpreter) + common.ignored_lines(result.ignored),
    )

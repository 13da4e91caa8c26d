"""The flags of `doctor`."""

from enum import Enum
from typing import Annotated

import typer

from ixprobe.commands import common
from ixprobe.commands import doctor as verb
from ixprobe.commands.common import (
    AllOption,
    AssumeOption,
    AssumePresentOption,
    HostReportOption,
    IgnoreOption,
    PlatformOption,
    PythonOption,
)
from ixprobe.render.document import Block
from ixprobe.support import limits


class Form(str, Enum):
    """The output formats of `doctor`."""

    text = "text"
    json = "json"
    markdown = "markdown"
    github = "github"
    sarif = "sarif"


def command(
    report: HostReportOption = None,
    host: Annotated[
        str | None, typer.Option(metavar="REPORT", help="Judge on the devices and driver of this report.")
    ] = None,
    python: PythonOption = None,
    package: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Check this Python package too.")] = None,
    no_trials: Annotated[
        bool, typer.Option("--no-trials", help="Compute nothing on the devices, and import no more than `scan` does.")
    ] = False,
    timeout: Annotated[
        float, typer.Option(metavar="SECONDS", min=0.1, max=86400, help="The limit for one trial or import.")
    ] = limits.TRIAL_SECONDS,
    everything: AllOption = False,
    platform: PlatformOption = None,
    assume: AssumeOption = None,
    assume_present: AssumePresentOption = None,
    ignore: IgnoreOption = None,
    form: Annotated[Form, typer.Option("--format", help="Markdown is for a bug report.")] = Form.text,
) -> None:
    """Is this stack healthy? If not, what do I fix first?

    Example: ixprobe doctor --format markdown > bug-report.md
    """
    from ixprobe.commands.doctor import view

    result = verb.doctor(
        report=common.named_report(report) if report else None,
        host=host,
        python=python,
        packages=package or (),
        platform=platform,
        assume=assume or (),
        assume_present=assume_present or (),
        ignore=ignore,
        trials=not no_trials,
        timeout=timeout,
    )

    def blocks() -> list[Block]:
        if form == "markdown":
            return view.bug_report(result)
        return view.screen(result, everything=everything)

    common.answer(
        result,
        form,
        blocks,
        common.interpreter_lines(result._interpreter) + common.ignored_lines(result.ignored),
    )

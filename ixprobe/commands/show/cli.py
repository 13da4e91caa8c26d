"""The flags of `show`."""

import sys
from typing import Annotated

import typer

from ixprobe.commands import common
from ixprobe.commands import show as verb
from ixprobe.commands.common import AllOption, AssumeOption, PageFormat, PageFormatOption, PlatformOption, ReportOption


def command(
    named: Annotated[str | None, typer.Argument(metavar="[REPORT]", help="The same as -r.")] = None,
    report: ReportOption = None,
    everything: AllOption = False,
    platform: PlatformOption = None,
    assume: AssumeOption = None,
    form: PageFormatOption = PageFormat.text,
) -> None:
    """Sum up a report on one screen.

    Example: ixprobe show reports/examples/miniature-3.2.3
    """
    from ixprobe.commands.show import view
    from ixprobe.render import page

    result = verb.show(common.named_report(named or report), platform=platform, assume=assume or ())
    if form == "html":
        sys.stdout.write(page.render(f"ixprobe: {result.report}", view.overview(result, True, trees=True)))
    else:
        common.answer(result, form, lambda: view.overview(result, everything, form == "markdown"), gaps=False)

"""The flags of `show`."""

import sys
from typing import Annotated

import typer

from ixprobe.commands import common
from ixprobe.commands import show as verb
from ixprobe.commands.common import AllOption, AssumeOption, PageFormat, PageFormatOption, PlatformOption, ReportOption
from ixprobe.render.document import Block


def command(
    named: Annotated[str | None, typer.Argument(metavar="[REPORT]", help="The same as -r.")] = None,
    report: ReportOption = None,
    everything: AllOption = False,
    platform: PlatformOption = None,
    assume: AssumeOption = None,
    form: PageFormatOption = PageFormat.text,
) -> None:
    """Sum up a report or a run on one screen.

    Example: ixprobe show reports/examples/miniature-3.2.3
    """
    from ixprobe.commands.record import view as run_view
    from ixprobe.commands.record.summary import RunOverview
    from ixprobe.commands.show import view
    from ixprobe.render import page

    path = common.named_report(named or report)
    result = verb.show(path, platform=platform, assume=assume or ())

    def blocks() -> list[Block]:
        show_everything = everything or form == "html"
        if isinstance(result, RunOverview):
            return run_view.screen(result, everything=show_everything)
        return view.overview(result, show_everything, trees=form != "text")

    if form == "html":
        sys.stdout.write(page.render(f"ixprobe: {path}", blocks()))
    else:
        common.answer(result, form, blocks, gaps=False)

"""The command-line interface of `fleet`."""

import sys
from typing import Annotated

import typer

from ixprobe.commands import common
from ixprobe.commands import fleet as verb
from ixprobe.commands.common import AllOption, PageFormat, PageFormatOption
from ixprobe.render.document import Block


def command(
    reports: Annotated[
        list[str], typer.Argument(metavar="REPORT...", help="Brief or full reports, or a folder of them.")
    ],
    everything: AllOption = False,
    form: PageFormatOption = PageFormat.text,
) -> None:
    """Which hosts differ from the rest, and how?

    Example: ixprobe fleet fleet/
    """
    from ixprobe.commands.fleet import view
    from ixprobe.render import page

    result = verb.fleet(reports)

    def blocks() -> list[Block]:
        if form == "html":
            sys.stdout.write(page.render("ixprobe fleet", view.page(result)))
            return []
        if form == "markdown":
            return view.page(result)
        return view.screen(result, everything=everything)

    common.answer(result, form, blocks)

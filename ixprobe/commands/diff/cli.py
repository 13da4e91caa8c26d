"""The command-line interface of `diff`."""

import sys
from enum import Enum
from typing import Annotated

import typer

from ixprobe.commands import common
from ixprobe.commands import diff as verb
from ixprobe.commands.common import AllOption, AssumeOption, PlatformOption
from ixprobe.render.document import Block
from ixprobe.support.errors import InputError

_MOST_LISTED = {"text": 8, "markdown": 20}  # changes listed for each kind and direction, without --all


class Form(str, Enum):
    """The values of --format."""

    text = "text"
    json = "json"
    markdown = "markdown"
    html = "html"
    github = "github"
    sarif = "sarif"


def command(
    old: Annotated[str, typer.Argument(metavar="OLD", help="A report, or anything that `scan` takes.")],
    new: Annotated[str, typer.Argument(metavar="NEW")],
    used_by: Annotated[
        list[str] | None, typer.Option(metavar="FILE", help="Judge only what this uses: anything that `check` takes.")
    ] = None,
    manifest: Annotated[str | None, typer.Option(metavar="FILE", help="Judge only what this manifest binds.")] = None,
    ignore: Annotated[str | None, typer.Option(metavar="FILE", help="Accepted changes, each with a reason.")] = None,
    everything: AllOption = False,
    platform: PlatformOption = None,
    assume: AssumeOption = None,
    form: Annotated[Form, typer.Option("--format", help="github and sarif are for --used-by.")] = Form.text,
) -> None:
    """What changed, and does it touch me?

    Example: ixprobe diff corex-3.2.3.tar.gz corex-4.4.0.tar.gz --used-by bridge.so
    """
    from ixprobe.commands.diff import view

    if form in ("github", "sarif") and not used_by:
        raise InputError(f"--format {form.value} marks places in your code; name that with --used-by")
    result = verb.diff(
        old, new, used_by=used_by or (), manifest=manifest, ignore=ignore, platform=platform, assume=assume or ()
    )

    def blocks() -> list[Block]:
        if form == "html":
            sys.stdout.write(view.html(result))
            return []
        most = None if everything else _MOST_LISTED[form.value]
        if form == "markdown":
            return view.comment(result, most)
        return view.changes(result, most)

    common.answer(result, form, blocks, common.warning_lines(result.warnings) + common.ignored_lines(result.ignored))

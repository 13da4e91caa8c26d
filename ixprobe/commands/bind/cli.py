"""The flags of `bind`."""

from typing import Annotated

import typer

from ixprobe.commands import bind as verb
from ixprobe.commands import common
from ixprobe.commands.bind import view as bind_view
from ixprobe.commands.common import (
    AllOption,
    Format,
    FormatOption,
    ManifestArgument,
    ReportOption,
)
from ixprobe.render.document import Line


def command(
    manifest: ManifestArgument,
    report: ReportOption = None,
    output: Annotated[
        str | None, typer.Option("-o", "--output", metavar="DIR", help="Default: bindings/ beside the manifest.")
    ] = None,
    check: Annotated[bool, typer.Option("--check", help="Write nothing; exit 1 if the files are stale.")] = False,
    everything: AllOption = False,
    form: FormatOption = Format.text,
) -> None:
    """Which implementation of each kernel does this stack offer, and how do I link it?

    Example: ixprobe bind kernels.yaml -r corex.tar.gz
    """
    result = verb.bind(manifest, report=common.named_report(report), output=output, check=check)
    changed = f"{'stale, so run `ixprobe bind`' if check else 'wrote'}: {', '.join(result.stale)} in {result._folder}"
    state = Line(
        changed if result.stale else f"up to date: {result._folder}", "bad" if check and result.stale else "dim"
    )
    common.answer(
        result,
        form,
        lambda: bind_view.kernels(result.kernels, everything),
        [state, *common.warning_lines(result.warnings)],
    )

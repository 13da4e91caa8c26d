"""The flags of `bind`."""

from typing import Annotated

import typer

from ixprobe.commands import bind as verb
from ixprobe.commands import common
from ixprobe.commands.common import (
    AllOption,
    AssumeOption,
    Format,
    FormatOption,
    ManifestArgument,
    PlatformOption,
    ReportOption,
)


def command(
    manifest: ManifestArgument,
    report: ReportOption = None,
    output: Annotated[
        str | None, typer.Option("-o", "--output", metavar="DIR", help="Default: bindings/ beside the manifest.")
    ] = None,
    check: Annotated[bool, typer.Option("--check", help="Write nothing; exit 1 if the files are stale.")] = False,
    everything: AllOption = False,
    platform: PlatformOption = None,
    assume: AssumeOption = None,
    form: FormatOption = Format.text,
) -> None:
    """Choose the best candidate for each kernel, and generate code.

    Example: ixprobe bind kernels.yaml -r corex.tar.gz
    """
    from ixprobe.commands.bind import view

    result = verb.bind(
        manifest, report=common.named_report(report), output=output, check=check, platform=platform, assume=assume or ()
    )
    remarks = [view.state(result, only_checked=check), *common.warning_lines(result.warnings)]
    common.answer(result, form, lambda: view.kernels(result.kernels, everything=everything), remarks)

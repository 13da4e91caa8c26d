"""The command-line interface of `build`."""

from typing import Annotated

import typer

from ixprobe.commands import build as verb
from ixprobe.commands import common
from ixprobe.commands.common import (
    AssumeOption,
    Format,
    FormatOption,
    HostReportOption,
    ManifestArgument,
    PlatformOption,
    PythonOption,
)
from ixprobe.render.document import Line


def command(
    manifest: ManifestArgument,
    report: HostReportOption = None,
    output: Annotated[
        str | None, typer.Option("-o", "--output", metavar="DIR", help="Default: prebuilt/ beside the manifest.")
    ] = None,
    python: PythonOption = None,
    platform: PlatformOption = None,
    assume: AssumeOption = None,
    form: FormatOption = Format.text,
) -> None:
    """Bind, compile the manifest's extensions, and check them.

    Example: ixprobe build kernels.yaml --python /usr/bin/python3
    """
    from ixprobe.commands.build import view

    report_path = common.named_report(report) if report else None  # without one, this host is scanned
    result = verb.build(
        manifest,
        report=report_path,
        output=output,
        python=python,
        progress=lambda step: common.remark(Line(f"{step}...", "dim")),
        platform=platform,
        assume=assume or (),
    )
    common.answer(result, form, lambda: view.built(result), common.warning_lines(result.warnings))

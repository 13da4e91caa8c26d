"""The flags of `verify`."""

import sys
from typing import Annotated

import typer

from ixprobe.commands import common
from ixprobe.commands import verify as verb
from ixprobe.commands.common import ManifestArgument, PageFormat, PageFormatOption, PythonOption
from ixprobe.render.document import Line
from ixprobe.support import limits


def command(
    manifest: ManifestArgument,
    python: PythonOption = None,
    device: Annotated[
        str | None, typer.Option(metavar="NAME", help="cuda, cuda:1 or cpu. Default: torch's accelerator, if any.")
    ] = None,
    kernel: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only this kernel.")] = None,
    timeout: Annotated[
        float, typer.Option(metavar="SECONDS", min=0.1, max=86400, help="The limit for one case.")
    ] = limits.CASE_SECONDS,
    output: Annotated[
        str | None, typer.Option("-o", "--output", metavar="FILE", help="Default: verified.yaml, beside the manifest.")
    ] = None,
    case: Annotated[
        str | None, typer.Option(metavar="CANDIDATE:NUMBER", help="Repeat one case of --kernel, and write nothing.")
    ] = None,
    form: PageFormatOption = PageFormat.text,
) -> None:
    """Which candidates are right on this device, and how fast?

    Example: ixprobe verify kernels.yaml
    """
    from ixprobe.commands.verify import view
    from ixprobe.render import page, progress_line

    result = verb.verify(
        manifest,
        python=python,
        device=device,
        kernels=kernel or (),
        timeout=timeout,
        output=output,
        case=case,
    )
    if form == "html":
        progress_line.clear()
        sys.stdout.write(page.render(f"ixprobe verify {manifest}", view.page(result)))
        raise typer.Exit(result.exit_code)
    remarks = common.interpreter_lines(result._interpreter) + common.warning_lines(result.warnings)
    if result.output:
        remarks.append(Line(f"wrote {result.output}", "dim"))
    common.answer(result, form, lambda: view.screen(result), remarks)

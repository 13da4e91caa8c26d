"""The commands that say why something does not load."""

import sys
from typing import Annotated

import typer

from ixprobe import api, limits
from ixprobe.cli import common
from ixprobe.cli.common import AllOption, Format, FormatOption, HostReportOption, PythonOption
from ixprobe.errors import InputError
from ixprobe.render.document import Line
from ixprobe.text import count


def check(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Extensions, libraries, folders or wheels.")],
    report: HostReportOption = None,
    python: PythonOption = None,
    tree: Annotated[bool, typer.Option("--tree", help="Show the libraries that load, and why each copy wins.")] = False,
    everything: AllOption = False,
    form: FormatOption = Format.text,
) -> None:
    """Will this load, and if not, why?

    Example: ixprobe check prebuilt/bridge.so --tree
    """
    from ixprobe.render import check_view

    result = api.check(files, report=report and common.named_report(report), python=python)
    common.answer(result, form, lambda: check_view.checked(result.files, result.problems, tree, everything))


def explain(
    text: Annotated[list[str], typer.Argument(metavar="TEXT", help="An error or a symbol; - reads a log from stdin.")],
    report: HostReportOption = None,
    python: PythonOption = None,
    everything: AllOption = False,
    form: FormatOption = Format.text,
) -> None:
    """Why did this error happen?

    Example: ixprobe explain - < vllm.log
    """
    from ixprobe.render import check_view

    log = sys.stdin.buffer.read(limits.TEXT_FILE_BYTES + 1) if text == ["-"] else b""
    if len(log) > limits.TEXT_FILE_BYTES:
        raise InputError(f"the log is larger than the limit of {limits.TEXT_FILE_BYTES // limits.MIB} MiB")
    pasted = log.decode("utf-8-sig", "replace") if text == ["-"] else " ".join(text)
    result = api.explain(pasted, report=report and common.named_report(report), python=python)
    lines = sum(error.times for error in result.errors)
    folded = [Line(f"{count(len(result.errors), 'distinct error')} in {lines} lines", "dim")] * (lines > 1)
    common.answer(result, form, lambda: check_view.findings(result.problems, everything), folded)

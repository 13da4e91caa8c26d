"""The flags of `explain`."""

import sys
from typing import Annotated

import typer

from ixprobe.commands import common
from ixprobe.commands import explain as verb
from ixprobe.commands.common import AllOption, Format, FormatOption, HostReportOption, PythonOption
from ixprobe.render.document import Line
from ixprobe.support import limits
from ixprobe.support.errors import InputError
from ixprobe.support.text import count


def command(
    text: Annotated[list[str], typer.Argument(metavar="TEXT", help="An error or a symbol; - reads a log from stdin.")],
    report: HostReportOption = None,
    python: PythonOption = None,
    everything: AllOption = False,
    form: FormatOption = Format.text,
) -> None:
    """Why did this error happen?

    Example: ixprobe explain - < vllm.log
    """
    from ixprobe.commands.check import view as check_view

    log = sys.stdin.buffer.read(limits.TEXT_FILE_BYTES + 1) if text == ["-"] else b""
    if len(log) > limits.TEXT_FILE_BYTES:
        raise InputError(f"the log is larger than the limit of {limits.TEXT_FILE_BYTES // limits.MIB} MiB")
    pasted = log.decode("utf-8-sig", "replace") if text == ["-"] else " ".join(text)
    result = verb.explain(pasted, report=report and common.named_report(report), python=python)
    lines = sum(error.times for error in result.errors)
    folded = [Line(f"{count(len(result.errors), 'distinct error')} in {lines} lines", "dim")] * (lines > 1)
    common.answer(result, form, lambda: check_view.findings(result.problems, everything), folded)

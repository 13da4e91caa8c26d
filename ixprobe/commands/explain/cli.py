"""The flags and the text output of `explain`."""

import functools
import os
import sys
from typing import Annotated

import typer

from ixprobe.commands import common
from ixprobe.commands import explain as verb
from ixprobe.commands.common import (
    AllOption,
    AssumeOption,
    AssumePresentOption,
    Format,
    FormatOption,
    HostReportOption,
    IgnoreOption,
    PlatformOption,
    PythonOption,
)
from ixprobe.render.document import Line
from ixprobe.support import limits
from ixprobe.support.errors import InputError, describe
from ixprobe.support.text import count

_MOST_SKIPPED = 3


def _log_bytes(words: list[str]) -> bytes | None:
    """Return the log that the only argument names: a file, or stdin for `-`."""
    if words == ["-"]:
        return sys.stdin.buffer.read(limits.TEXT_FILE_BYTES + 1)
    if len(words) > 1 or not os.path.isfile(words[0]):
        return None
    try:
        with open(words[0], "rb") as file:
            return file.read(limits.TEXT_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {words[0]}: {describe(error)}") from error


def _input_text(words: list[str]) -> str:
    """Return the log that the arguments name, or else the arguments as one text."""
    log = _log_bytes(words)
    if log is None:
        return " ".join(words)
    if len(log) > limits.TEXT_FILE_BYTES:
        raise InputError(f"the log is larger than the limit of {limits.TEXT_FILE_BYTES // limits.MIB} MiB")
    return log.decode("utf-8-sig", "replace")


def command(
    text: Annotated[list[str], typer.Argument(metavar="TEXT", help="An error, a symbol, a log file, or - for stdin.")],
    report: HostReportOption = None,
    python: PythonOption = None,
    everything: AllOption = False,
    platform: PlatformOption = None,
    assume: AssumeOption = None,
    assume_present: AssumePresentOption = None,
    ignore: IgnoreOption = None,
    form: FormatOption = Format.text,
) -> None:
    """Why did this error happen?

    Example: ixprobe explain vllm.log
    """
    from ixprobe.render import problems

    result = verb.explain(
        _input_text(text),
        report=common.named_report(report) if report else None,
        python=python,
        platform=platform,
        assume=assume or (),
        assume_present=assume_present or (),
        ignore=ignore,
    )
    remarks = common.interpreter_lines(result._interpreter)
    remarks += common.ignored_lines(result.ignored)
    remarks += [Line(f"skipped, with no cause found: {text}", "dim") for text in result.skipped[-_MOST_SKIPPED:]]
    lines = sum(error.times for error in result.errors)
    if lines > 1:
        remarks.append(Line(f"{count(len(result.errors), 'distinct error')} in {lines} lines", "dim"))
    is_proven = any(problem.severity == "error" for problem in result.problems)  # no gap can undo that
    view = functools.partial(problems.in_full, result.problems, everything=everything)
    common.answer(result, form, view, remarks, gaps=everything or not is_proven)

"""The command-line interface and terminal output of `init`."""

from typing import TYPE_CHECKING, Annotated

import typer

from ixprobe.commands import common
from ixprobe.commands import init as verb
from ixprobe.commands.common import Format, FormatOption, ReportOption
from ixprobe.render.document import Block, Line, Table
from ixprobe.support.text import count

if TYPE_CHECKING:
    from ixprobe.commands.init.question import Drafted


def _screen(result: "Drafted") -> list[Block]:
    """Return what was written, each kernel's status, and the next step."""
    counts = f"{count(len(result.kernels), 'kernel')}, {count(len(result.targets), 'target')}"
    if all(kernel.status == "resolved" for kernel in result.kernels):
        step = "run"
    else:
        step = "choose among its commented-out candidates, then run"
    return [
        Line(f"wrote {result.manifest}: {counts}"),
        Table([], [[kernel.kernel, kernel.status] for kernel in result.kernels]),
        Line(f"next: {step} `ixprobe bind {result.manifest}`", "dim"),
    ]


def command(
    files: Annotated[list[str], typer.Argument(metavar="PATH...", help="C++, Python, binaries, or folders of them.")],
    report: ReportOption = None,
    output: Annotated[str, typer.Option("-o", "--output", metavar="FILE", help="A new file.")] = verb.DEFAULT_OUTPUT,
    form: FormatOption = Format.text,
) -> None:
    """Write a first manifest from the code that you have.

    Example: ixprobe init csrc/ -r corex.tar.gz
    """
    result = verb.init(files, report=common.named_report(report), output=output)
    common.answer(result, form, lambda: _screen(result))

"""The command-line interface and terminal output of `init`."""

from typing import TYPE_CHECKING, Annotated

import typer

from ixprobe.commands import common
from ixprobe.commands import init as verb
from ixprobe.commands.common import Format, FormatOption, ReportOption
from ixprobe.render.document import Block, Line, Table
from ixprobe.support.text import count

if TYPE_CHECKING:
    from ixprobe.commands.init.question import Drafted, Kernel


def _summary(kernel: "Kernel") -> str:
    """Return a kernel's status. One that a model needs has no name of its own, so its candidates are counted."""
    if kernel.name:
        return kernel.status
    found = f"{count(len(kernel.others), 'candidate')} in the stack" if kernel.others else "only plain torch"
    return f"missing; {found}" if kernel.replaces else found


def _screen(result: "Drafted") -> list[Block]:
    """Return what was written, each kernel's status, and the next step."""
    counts = f"{count(len(result.kernels), 'kernel')}, {count(len(result.targets), 'target')}"
    step = "run"
    if any(kernel.status != "resolved" and not kernel.replaces for kernel in result.kernels):
        step = "choose among its commented-out candidates, then run"
    command = f"bind {result.manifest}"
    if any(kernel.operation for kernel in result.kernels):
        command = f"verify {result.manifest} --python EXE"
    return [
        Line(f"wrote {result.manifest}: {counts}"),
        Table([], [[kernel.kernel, _summary(kernel)] for kernel in result.kernels]),
        Line(f"next: {step} `ixprobe {command}`", "dim"),
    ]


def command(
    files: Annotated[
        list[str] | None,
        typer.Argument(metavar="[PATH]...", help="C++, Python, binaries, folders of them, or a model's config.json."),
    ] = None,
    report: ReportOption = None,
    output: Annotated[str, typer.Option("-o", "--output", metavar="FILE", help="A new file.")] = verb.DEFAULT_OUTPUT,
    form: FormatOption = Format.text,
) -> None:
    """Write a first manifest, from a model, your code or the stack.

    Example: ixprobe init csrc/ -r corex.tar.gz
    """
    result = verb.init(files or (), report=common.named_report(report), output=output)
    common.answer(result, form, lambda: _screen(result))

"""Options and output that the commands share."""

import sys
from collections.abc import Callable, Sequence
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn, Protocol

import typer

from ixprobe.findings.gap import Gap
from ixprobe.render import json_text, progress_line, terminal
from ixprobe.render.document import Block, Line, gap_lines

if TYPE_CHECKING:
    from ixprobe.commands.ignore_file import Ignored
    from ixprobe.report.model import Fact


class Format(str, Enum):
    """The output formats of most commands."""

    text = "text"
    json = "json"


class PageFormat(str, Enum):
    """The output formats of a command whose result can also be a document."""

    text = "text"
    json = "json"
    markdown = "markdown"
    html = "html"


class CiFormat(str, Enum):
    """The output formats of a command whose problems can also be annotations in CI."""

    text = "text"
    json = "json"
    github = "github"
    sarif = "sarif"


FormatOption = Annotated[Format, typer.Option("--format", help="Text for people, JSON for programs.")]
CiFormatOption = Annotated[CiFormat, typer.Option("--format", help="Text, JSON, GitHub annotations or SARIF.")]
PageFormatOption = Annotated[PageFormat, typer.Option("--format", help="Text, JSON, Markdown or one HTML page.")]
ReportOption = Annotated[
    str | None,
    typer.Option(
        "-r",
        "--report",
        metavar="REPORT",
        help="A report, or anything that `scan` takes. Default: $IXPROBE_REPORT, then the newest in ./reports.",
    ),
]
HostReportOption = Annotated[
    str | None, typer.Option("-r", "--report", metavar="REPORT", help="Judge by this report instead of this host.")
]
PythonOption = Annotated[
    str | None,
    typer.Option(metavar="EXE", help="The stack's interpreter. Default: the one that has the stack."),
]
PlatformOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="cuda, rocm, cpu, corex and so on. Default: what the report tells.")
]
AssumeOption = Annotated[
    list[str] | None, typer.Option(metavar="NAME=VALUE", help="The value of a switch, or of a name in a condition.")
]
AssumePresentOption = Annotated[
    list[str] | None,
    typer.Option(metavar="GLOB", help="A library that only the target host has, such as 'libcuda.so*'."),
]
IgnoreOption = Annotated[str | None, typer.Option(metavar="FILE", help="Accepted problems, each with a reason.")]
AllOption = Annotated[bool, typer.Option("--all", help="Leave nothing out.")]


class Result(Protocol):
    """The fields that `answer` needs in a command's result."""

    @property
    def gaps(self) -> Sequence[Gap]: ...

    @property
    def exit_code(self) -> int: ...


def remark(*lines: Line) -> None:
    """Write lines to stderr, after erasing the progress line."""
    if lines:
        progress_line.clear()
        terminal.write(lines, sys.stderr)


def warning_lines(texts: Sequence[str]) -> list[Line]:
    """Return a warning line for each text."""
    return [Line(f"warning: {text}", "warn") for text in texts]


def named_report(report: str | None) -> Path:
    """Return the path of the given report, or of the default one, and print that path on stderr."""
    from ixprobe.commands.inputs import locate

    path = locate(report)
    remark(Line(f"report: {path}", "dim"))
    return path


def print_json(value: object) -> None:
    """Write a value to stdout as JSON."""
    sys.stdout.write(json_text.render(value))


def answer(
    result: Result, form: str, view: Callable[[], Sequence[Block]], remarks: Sequence[Line] = (), gaps: bool = True
) -> NoReturn:
    """Print a result on stdout in the format `form`, print remarks and gaps on stderr, and exit with its code.

    `view` is called only for the formats that need blocks. `gaps=False` is for a caller that shows the gaps itself.
    """
    progress_line.clear()
    if form == "json":
        print_json(result)
    elif form in ("github", "sarif"):
        from ixprobe.render import annotations

        render = annotations.github if form == "github" else annotations.sarif
        sys.stdout.write(render(getattr(result, "problems", []), result.gaps))
    elif form == "markdown":
        from ixprobe.render import markdown

        sys.stdout.write(markdown.render(view()))
    else:
        terminal.write(view(), sys.stdout)
    sys.stdout.flush()
    remark(*remarks)
    if gaps and form != "json":
        remark(*gap_lines(result.gaps))
    raise typer.Exit(result.exit_code)


ManifestArgument = Annotated[str, typer.Argument(metavar="MANIFEST", help="The YAML file of kernels and targets.")]


def interpreter_lines(interpreter: "Fact | None") -> list[Line]:
    """Return a line that says which Python interpreter was scanned and why, or no line if there was none."""
    if interpreter is None:
        return []
    return [Line(f"python: {interpreter.value} ({interpreter.source})", "dim")]


def ignored_lines(ignored: "Sequence[Ignored]") -> list[Line]:
    """Return a line for each problem that the ignore file accepted."""
    return [Line(f"ignored: [{problem.cause}] {problem.name}: {problem.reason}", "dim") for problem in ignored]

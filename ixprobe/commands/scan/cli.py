"""The flags of `scan`."""

import dataclasses
from typing import Annotated

import typer

from ixprobe.commands import common
from ixprobe.commands import scan as verb
from ixprobe.commands.common import (
    Format,
    FormatOption,
    PythonOption,
)
from ixprobe.findings.verdict import decide
from ixprobe.support import limits


def command(
    paths: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[PATH]...",
            help="An image, or - for one on stdin; or libraries, folders, wheels, dumps, MODULE=LISTING.",
        ),
    ] = None,
    output: Annotated[
        str | None, typer.Option("-o", "--output", metavar="DIR", help="A folder or x.tar.gz. Default: in ./reports.")
    ] = None,
    root: Annotated[str | None, typer.Option(metavar="DIR", help="Scan this unpacked image.")] = None,
    image: Annotated[str | None, typer.Option(metavar="NAME", help="Of an archive's images, this one.")] = None,
    image_platform: Annotated[str | None, typer.Option(metavar="OS/ARCH", help="Such as linux/arm64.")] = None,
    brief: Annotated[bool, typer.Option("--brief", help="At most 200 KB, for `fleet`.")] = False,
    sdk: Annotated[str | None, typer.Option(metavar="DIR", help="The SDK root to take as active.")] = None,
    python: PythonOption = None,
    package: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Read this Python package too.")] = None,
    static: Annotated[bool, typer.Option("--static", help="Import no Python package.")] = False,
    trials: Annotated[bool, typer.Option("--trials", help="Also run the trials of `doctor`, and store them.")] = False,
    only: Annotated[
        list[str] | None, typer.Option(metavar="PROBE", help="Run this probe and what it requires.")
    ] = None,
    skip: Annotated[list[str] | None, typer.Option(metavar="PROBE", help="Leave this probe out.")] = None,
    jobs: Annotated[int | None, typer.Option("-j", "--jobs", metavar="N", min=1, help="Worker processes.")] = None,
    timeout: Annotated[
        float, typer.Option(metavar="SECONDS", min=0.1, max=86400, help="The limit for one import or program.")
    ] = limits.CHILD_SECONDS,
    strict: Annotated[bool, typer.Option("--strict", help="Exit 3 if the report has gaps.")] = False,
    form: FormatOption = Format.text,
) -> None:
    """Scan this host, some files or an image into a report.

    Example: ixprobe scan --python /usr/bin/python3 -o corex.tar.gz
    """
    from ixprobe.commands.scan import view

    result = verb.scan(
        paths or (),
        output=output,
        root=root,
        sdk=sdk,
        python=python,
        packages=package or (),
        static=static,
        trials=trials,
        only=only or (),
        skip=skip or (),
        jobs=jobs,
        timeout=timeout,
        image=image,
        image_platform=image_platform,
        brief=brief,
    )
    if strict:
        result = dataclasses.replace(result, exit_code=decide(blocking_gaps=result.gaps).exit_code)
    common.answer(result, form, lambda: view.scanned(result), common.interpreter_lines(result.host.get("interpreter")))

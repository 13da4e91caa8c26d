"""The flags of `record`."""

import contextlib
import gc
import os
import resource
import signal
import sys
from typing import Annotated, NoReturn

import typer

from ixprobe.commands import record as verb
from ixprobe.render import progress_line, terminal

CONTEXT_SETTINGS = {"allow_interspersed_args": False}  # flags after the program's name belong to the program


def _exit_like_command(exit_code: int) -> NoReturn:
    """Exit with the recorded command's code. A negative code is the signal that killed it, which then kills us too."""
    if exit_code < 0:
        gc.collect()  # removes the scratch folders, as a normal exit would
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # our core file would overwrite the command's
        with contextlib.suppress(OSError):  # SIGKILL has no handler to reset
            signal.signal(-exit_code, signal.SIG_DFL)
        os.kill(os.getpid(), -exit_code)
    raise typer.Exit(exit_code)


def command(
    words: Annotated[list[str], typer.Argument(metavar="-- COMMAND...")],
    output: Annotated[
        str | None, typer.Option("-o", "--output", metavar="FILE", help="Default: run-<time>.yaml, here.")
    ] = None,
    package: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Record this Python package too.")] = None,
    no_kernels: Annotated[bool, typer.Option("--no-kernels", help="Leave torch's profiler off.")] = False,
) -> None:
    """Which functions, ops and kernels did this run use?

    Example: ixprobe record -o run.yaml -- python serve.py
    """
    from ixprobe.commands.record import view

    result = verb.record(words, output=output, packages=package or (), kernels=not no_kernels)
    with contextlib.suppress(OSError):
        progress_line.clear()
        terminal.write(view.screen(result), sys.stderr)
        sys.stderr.flush()
    _exit_like_command(result.exit_code)

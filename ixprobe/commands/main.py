"""The `ixprobe` command."""

import contextlib
import gc
import importlib
import os
import pkgutil
import signal
import sys
from collections.abc import Iterator
from typing import Annotated, NoReturn

import typer

from ixprobe import commands
from ixprobe.commands.scan_flags import with_scan_flags
from ixprobe.render import progress_line
from ixprobe.support import errors, progress, scratch
from ixprobe.support.text import printable
from ixprobe.support.version import VERSION

app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
# Each folder here is a verb.
for _verb in pkgutil.iter_modules(commands.__path__):
    if _verb.ispkg:
        _cli = importlib.import_module(f"{commands.__name__}.{_verb.name}.cli")
        app.command(_verb.name, context_settings=getattr(_cli, "CONTEXT_SETTINGS", None))(
            with_scan_flags(_cli.command) if getattr(_cli, "SCANS", True) else _cli.command
        )


def _print_version(asked: bool) -> None:
    if asked:
        print(f"ixprobe {VERSION}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Scan a closed GPU stack once, then ask what it really offers.

    Exit codes: 0 yes, 1 no, 2 bad usage or input, 3 the answer hangs on something that was not scanned.
    """


class _Stopped(BaseException):
    """Unwinds past every handler, so that drafts and children are cleaned up."""


def _stop(number: int, _: object) -> NoReturn:
    raise _Stopped(128 + number)


def _message(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {errors.describe(error)}"
    if isinstance(error, errors.InputError | OSError):
        return errors.describe(error)
    return f"internal error, or a report edited by hand ({errors.describe(error)}); IXPROBE_DEBUG=1 shows where"


@contextlib.contextmanager
def _showing_progress() -> Iterator[None]:
    if not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        yield
        return
    try:
        with progress.listening(progress_line.show):
            yield
    finally:
        progress_line.clear()


def _open_closed_streams() -> None:
    """After `>&-`, Python has None for a stream, and the next file that we open would take its number."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115 (it stays open)


def main() -> None:
    _open_closed_streams()
    gc.set_threshold(200_000, 50, 100)  # we build many objects and few cycles
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace", write_through=False)  # type: ignore[union-attr]
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGPIPE):
        if number == signal.SIGPIPE or signal.getsignal(number) == signal.SIG_DFL:  # nohup stays in force
            signal.signal(number, _stop)
    try:
        with _showing_progress():
            app(prog_name="ixprobe")
    except _Stopped as stopped:
        sys.exit(stopped.args[0])
    except Exception as error:  # Python's own exit code would be 1, which here means a firm "no"
        if os.environ.get("IXPROBE_DEBUG"):
            raise
        print(f"ixprobe: {printable(_message(error))}", file=sys.stderr)
        sys.exit(errors.BAD_INPUT)
    finally:
        for number in (signal.SIGPIPE, *scratch.STOPPING):  # all that is left is to clean up
            signal.signal(number, signal.SIG_IGN)
        gc.freeze()  # or Python spends seconds on freeing what the system is about to take back
        try:
            sys.stdout.flush()
        except OSError:  # the pipe is closed or the disk full; Python would complain again on exit
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())

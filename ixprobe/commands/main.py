"""The entry point of the `ixprobe` CLI. It registers the commands, and handles signals and uncaught errors."""

import contextlib
import gc
import importlib
import os
import pkgutil
import signal
import sys
from collections.abc import Iterator
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperGroup

from ixprobe import commands
from ixprobe.commands.scan_flags import with_scan_flags
from ixprobe.render import progress_line
from ixprobe.support import errors, progress, scratch
from ixprobe.support.text import printable
from ixprobe.support.version import VERSION

# The commands by job, each in the order of use. Any other is listed last.
_JOBS = {
    "From a bare host to a running model": ["doctor", "model", "init", "verify", "bind", "build", "record"],
    "Store and search a stack's facts": ["scan", "show", "find", "trace"],
    "Find out why something fails": ["explain", "check"],
    "Compare versions and hosts": ["diff", "fleet"],
}


class _CommandsByJob(TyperGroup):
    """The top-level command, whose help lists the others under the jobs that they serve."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        listed = [name for names in _JOBS.values() for name in names]
        others = [name for name in self.commands if name not in listed]
        width = max(map(len, self.commands))
        for job, names in {**_JOBS, "Other": others}.items():
            with formatter.section(job):
                first_lines = {name: (self.commands[name].help or "").partition("\n")[0] for name in names}
                formatter.write_dl([(name.ljust(width), line) for name, line in first_lines.items()])


app = typer.Typer(
    cls=_CommandsByJob,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _register_commands() -> None:
    """Register each subpackage of `commands` as a command, through the function `command` of its `cli` module.

    That module may set CONTEXT_SETTINGS for typer, and `SCANS = False` to go without --profile and --no-cache.
    """
    for module in pkgutil.iter_modules(commands.__path__):
        if not module.ispkg:
            continue
        cli = importlib.import_module(f"{commands.__name__}.{module.name}.cli")
        command = cli.command
        if getattr(cli, "SCANS", True):
            command = with_scan_flags(command)
        app.command(module.name, context_settings=getattr(cli, "CONTEXT_SETTINGS", None))(command)


_register_commands()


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
    """Bring a model up on a closed GPU stack. Start with `ixprobe doctor`.

    Exit codes: 0 yes, 1 no, 2 bad usage or input, 3 not certain, since something could not be read or tried.
    """


class _Stopped(BaseException):
    """A signal to stop. It passes every `except Exception`, so unfinished files and child processes are cleaned up."""


def _stop(number: int, _: object) -> NoReturn:
    raise _Stopped(128 + number)  # the exit code that a shell reports for a process killed by this signal


def _error_message(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {errors.describe(error)}"
    if isinstance(error, errors.InputError | OSError):
        return errors.describe(error)
    return f"internal error, or a report edited by hand ({errors.describe(error)}); IXPROBE_DEBUG=1 shows where"


@contextlib.contextmanager
def _showing_progress() -> Iterator[None]:
    """Show the progress line inside the `with` block, if stderr is a terminal that can erase it."""
    if not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        yield
        return
    try:
        with progress.listening(progress_line.show):
            yield
    finally:
        progress_line.clear()


def _open_closed_streams() -> None:
    """Open /dev/null for each standard stream that is closed, as after `>&-`.

    Python has None for such a stream, and the next file that we open would take its file descriptor.
    """
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115 (it stays open)


def main() -> None:
    """Run the CLI. An uncaught error becomes one line on stderr and exit code 2."""
    _open_closed_streams()
    gc.set_threshold(200_000, 50, 100)  # we build many objects and few cycles
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace", write_through=False)  # type: ignore[union-attr]
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGPIPE):
        # A signal that our parent ignores, as `nohup` does, stays ignored. SIGPIPE is ignored by Python itself.
        if number == signal.SIGPIPE or signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, _stop)
    try:
        with _showing_progress():
            app(prog_name="ixprobe")
    except _Stopped as stopped:
        sys.exit(stopped.args[0])
    except Exception as error:  # Python's own exit code would be 1, which here means a firm "no"
        if os.environ.get("IXPROBE_DEBUG"):
            raise
        print(f"ixprobe: {printable(_error_message(error))}", file=sys.stderr)
        sys.exit(errors.BAD_INPUT)
    finally:
        for number in (signal.SIGPIPE, *scratch.STOPPING):  # no signal may interrupt the cleanup
            signal.signal(number, signal.SIG_IGN)
        gc.freeze()  # otherwise Python spends seconds on collecting garbage just before it exits
        try:
            sys.stdout.flush()
        except OSError:  # the pipe is closed or the disk full; Python would complain again on exit
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())

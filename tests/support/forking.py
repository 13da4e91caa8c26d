"""The command in a fork of a process that has imported it, since importing is most of a small command's time."""

import atexit
import multiprocessing
import os
import pkgutil
import subprocess
import sys
import tempfile
from pathlib import Path

import ixprobe

_NOT_OURS_TO_IMPORT = ("ixprobe.__main__", "ixprobe.scanning.scripts.", "ixprobe.commands.build.compile_extension")
_READ_AT_START = ("PYTHON", "LD_PRELOAD", "LANG", "LC_")
_forks = multiprocessing.get_context("forkserver")


def _modules():
    found = (each.name for each in pkgutil.walk_packages(ixprobe.__path__, "ixprobe."))
    return [__name__, "pydantic.type_adapter", *(name for name in found if not name.startswith(_NOT_OURS_TO_IMPORT))]


_forks.set_forkserver_preload(_modules())
_AT_FIRST = dict(os.environ)


def can_run(environment, options):
    """Not where the test is about how a process starts."""
    changed = {name for name, _ in environment.items() ^ _AT_FIRST.items()}
    is_plain = options.keys() <= {"cwd", "input"} and not any(name.startswith(_READ_AT_START) for name in changed)
    return is_plain and not os.environ.get("IXPROBE_TEST_NO_FORKS")


def _be_the_command(arguments, environment, cwd, streams):
    from ixprobe.commands.main import main

    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    tempfile.tempdir = None
    for number, (name, mode) in enumerate([("stdin", "r"), ("stdout", "w"), ("stderr", "w")]):
        with (streams / name).open(mode) as file:
            os.dup2(file.fileno(), number)
        setattr(sys, name, open(number, mode, closefd=False))  # noqa: SIM115 (it stays open)
    sys.argv = ["ixprobe", *arguments]
    try:
        main()
    finally:
        atexit._run_exitfuncs()  # multiprocessing leaves them out


def run(arguments, environment, timeout, cwd=".", input=""):
    with tempfile.TemporaryDirectory() as folder:
        streams = Path(folder)
        (streams / "stdin").write_text(input)
        process = _forks.Process(target=_be_the_command, args=(arguments, environment, Path(cwd).absolute(), streams))
        process.start()
        process.join(timeout)
        exit_code = process.exitcode
        process.kill()
        assert exit_code is not None, f"it did not end in {timeout} s"
        printed = [(streams / name).read_text() for name in ("stdout", "stderr")]
    return subprocess.CompletedProcess(arguments, exit_code, *printed)

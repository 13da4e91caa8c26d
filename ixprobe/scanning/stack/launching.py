"""Find this host's interpreter and the environment to start it in, without scanning the stack."""

from dataclasses import dataclass

from ixprobe.report.model import Interpreter
from ixprobe.scanning.scan import Options, Scan
from ixprobe.scanning.source import Source
from ixprobe.scanning.stack import discovery
from ixprobe.support.errors import InputError
from ixprobe.support.scratch import Scratch


@dataclass(frozen=True)
class Launcher:
    """An interpreter, and the environment in which it finds the SDK's libraries."""

    python: Interpreter
    environment: dict[str, str]


def on_this_host(python: str | None) -> Launcher:
    """Return the named interpreter, or else the one that `scan` would choose."""
    scratch = Scratch()
    scan = Scan(Source("host"), Options(python=python), scratch.path)
    interpreter, library_dirs = discovery.interpreter_and_libraries(scan)
    if interpreter is None:
        raise InputError("no Python was found on this host; name the stack's with --python")
    return Launcher(interpreter, discovery.child_environment(library_dirs))

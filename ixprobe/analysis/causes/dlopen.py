"""Faults of a library that the loader finds and can link, and that dlopen still refuses."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ixprobe.analysis.causes.files import FileFault
from ixprobe.analysis.loader.files import Files
from ixprobe.analysis.loader.objects import Object
from ixprobe.findings.problem import Fault, Fix, Severity
from ixprobe.support import paths
from ixprobe.support.text import version_key

_KEEPS_THE_STACK_FROM = (2, 41)  # from this glibc on, dlopen does not make the stack executable
_SPARE_STATIC_TLS_BYTES = 1664  # what glibc keeps by default for all the libraries that dlopen loads
_ALWAYS_EXECUTABLE = "glibc.rtld.execstack=2"


@dataclass(frozen=True, kw_only=True)
class RefusedByDlopen(FileFault):
    """A file that dlopen refuses: a program, or a library that is linked with -z nodlopen."""

    cause: str = "module"

    def summary(self) -> str:
        return f"{self.name()} is a program, or is linked with -z nodlopen, so dlopen refuses it"

    def fix(self) -> str:
        return f"link {self.name()} with -shared, and without -z nodlopen"


@dataclass(frozen=True, kw_only=True)
class ExecutableStack(FileFault):
    """A library that asks for an executable stack, in a process that does not have one."""

    cause: str = "module"

    def summary(self) -> str:
        return f"{self.name()} asks for an executable stack, which dlopen refuses from glibc 2.41 on"

    def fix(self) -> Fix:
        clear = shlex.join(["patchelf", "--clear-execstack", self.path])
        return Fix("use a newer build, or link it with -z noexecstack, or clear the flag", (clear,))


@dataclass(frozen=True, kw_only=True)
class TooMuchStaticTls(FileFault):
    """A library whose thread-local variables do not fit the space that a process keeps for dlopen."""

    cause: str = "module"

    def summary(self) -> str:
        return f"{self.name()} needs more static TLS than glibc keeps for dlopen"

    def fix(self) -> str:
        return f"run with LD_PRELOAD={shlex.quote(self.path)}, or build it with -ftls-model=global-dynamic"


def _refuses_executable_stacks(files: Files) -> bool:
    """Tell whether this host's dlopen refuses a library that asks for an executable stack."""
    host = files.host
    if host is None or version_key(str(host.glibc.value or "")) < _KEEPS_THE_STACK_FROM:
        return False
    program = files.object_at(host.python.executable) if host.python else None
    if program and program.library.executable_stack:
        return False
    return _ALWAYS_EXECUTABLE not in host.environment.get("GLIBC_TUNABLES", "")


def refusals(files: Files, subject: Object, loaded: Sequence[Object]) -> Iterator[Fault]:
    """Yield a fault for each of the `loaded` libraries, the subject and its dependencies, that dlopen refuses."""
    if not paths.is_shared_object_name(subject.name):
        return
    # A program that links to a plain library may still load it at start-up.
    severity: Severity = "error" if subject.is_python_module else "unknown"
    for binary in loaded:
        if binary.library.refuses_dlopen:
            yield RefusedByDlopen(path=binary.path, severity=severity)
        elif binary.library.executable_stack and _refuses_executable_stacks(files):
            yield ExecutableStack(path=binary.path, severity=severity)
        elif binary.library.static_tls_bytes > _SPARE_STATIC_TLS_BYTES:
            # The flag may be for another library's variables, and a tunable or a preload may make room.
            yield TooMuchStaticTls(path=binary.path, severity="unknown")

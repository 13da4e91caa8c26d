"""The user's command, run so that it cannot tell the difference: same terminal, same signals, same end."""

import contextlib
import errno
import os
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from ixprobe import profiles
from ixprobe.scanning import children, scripts
from ixprobe.support.errors import InputError, describe

_PASSED_ON = (
    signal.SIGINT,
    signal.SIGTERM,
    signal.SIGHUP,
    signal.SIGQUIT,
    signal.SIGUSR1,
    signal.SIGUSR2,
    signal.SIGALRM,
)
_WITNESS = ["/bin/sh", "-c", f"trap 'exit 1' {' '.join(str(int(each)) for each in _PASSED_ON)}; read _"]
_POLL_SECONDS = 0.05
_POLLS_BETWEEN_LOOKS = 10
_KINETO_SILENT = "6"


def _stack_packages(more: Sequence[str]) -> list[str]:
    """A plug-in's package goes by its framework's name, as vllm_ascend does."""
    known = profiles.packages()
    names = {*known.api, *known.libraries, *(name.replace("-", "_") for name in more)}
    names -= set(profiles.tensor_library().plain_packages) - set(more)
    return sorted(name.lower() for name in (*names, *(f"{name}_*" for name in known.api)))


def prepare(folder: Path, packages: Sequence[str], *, with_kernels: bool) -> None:
    hook = Path(scripts.path_of("hook")).with_suffix("")
    shutil.copytree(hook, folder / "_ixprobe_hook", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(hook / "sitecustomize.py", folder)
    nodes = [vendor.devices.nodes.partition("*")[0] for vendor in profiles.vendors() if vendor.devices.nodes]
    lines = [" ".join(_stack_packages(packages)), " ".join(nodes), "kernels" if with_kernels else ""]
    (folder / "request").write_text("".join(f"{line}\n" for line in lines))


class _Relay:
    """A signal to our whole group, as from a terminal, has reached the command too. A witness in the group tells."""

    def __init__(self) -> None:
        self.pending: list[int] = []
        self._witness = self._new_witness()

    @staticmethod
    def _new_witness() -> subprocess.Popen[bytes]:
        return subprocess.Popen(_WITNESS, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def close(self) -> None:
        self._witness.communicate()

    def _was_for_the_group(self) -> bool:
        try:
            self._witness.wait(_POLL_SECONDS)
        except subprocess.TimeoutExpired:
            return False
        self.close()
        self._witness = self._new_witness()
        return True

    def pass_on(self, child: subprocess.Popen[bytes]) -> None:
        while self.pending:
            number = self.pending.pop(0)
            with contextlib.suppress(ProcessLookupError):
                if not self._was_for_the_group() or os.getpgid(child.pid) != os.getpgrp():
                    child.send_signal(number)


@contextlib.contextmanager
def _catching(pending: list[int]) -> Iterator[None]:
    earlier = {}
    with contextlib.suppress(ValueError):  # only the main thread has signals
        for number in _PASSED_ON:
            if signal.getsignal(number) != signal.SIG_IGN:  # nohup stays in force
                earlier[number] = signal.signal(number, lambda caught, _: pending.append(caught))
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


class _Libraries:
    """What C code opens, the hook sees only at the next event. So we look too, which costs the program nothing."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._gone: set[str] = set()
        self.by_log: dict[str, set[str]] = {}

    def look(self) -> None:
        for log in {path.stem for path in self._folder.glob("*.log")} - self._gone:
            try:
                lines = os.fsdecode(Path(f"/proc/{log.partition('-')[2]}/maps").read_bytes()).splitlines()
            except OSError:
                self._gone.add(log)
                continue
            mapped = (line[line.find("/") :] for line in lines if " r-xp " in line and ".so" in line)
            self.by_log.setdefault(log, set()).update(mapped)


def _start(command: Sequence[str], folder: Path) -> subprocess.Popen[bytes]:
    search_path = os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))
    environment = {"KINETO_LOG_LEVEL": _KINETO_SILENT, **os.environ, "PYTHONPATH": search_path}
    try:
        return subprocess.Popen(command, env=environment, close_fds=False, preexec_fn=children.die_with_parent)
    except OSError as error:
        if error.errno == errno.ENOEXEC:  # a script without a #! line, which execvp(3) gives to the shell
            return _start(["/bin/sh", shutil.which(command[0]) or command[0], *command[1:]], folder)
        raise InputError(f"{command[0]}: {describe(error)}") from error


def run(command: Sequence[str], folder: Path) -> tuple[int, dict[str, set[str]]]:
    """Its exit code; and for each process's log, the libraries that were seen in it from outside."""
    libraries, polls = _Libraries(folder), 0
    with contextlib.closing(_Relay()) as relay, _catching(relay.pending):
        child = _start(command, folder)
        while child.poll() is None:
            time.sleep(_POLL_SECONDS)
            relay.pass_on(child)
            polls += 1
            if polls % _POLLS_BETWEEN_LOOKS == 0:
                libraries.look()
    return child.returncode, libraries.by_log

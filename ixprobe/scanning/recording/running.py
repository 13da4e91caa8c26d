"""Run the user's command with the hook, keeping its terminal, its signals and its exit status as they would be."""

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

_FORWARDED_SIGNALS = (
    signal.SIGINT,
    signal.SIGTERM,
    signal.SIGHUP,
    signal.SIGQUIT,
    signal.SIGUSR1,
    signal.SIGUSR2,
    signal.SIGALRM,
)
_SIGNAL_NUMBERS = " ".join(str(int(number)) for number in _FORWARDED_SIGNALS)
# A shell that waits on its stdin, and exits when one of those signals reaches it.
_WITNESS = ["/bin/sh", "-c", f"trap 'exit 1' {_SIGNAL_NUMBERS}; read _"]
_POLL_SECONDS = 0.05
_POLLS_BETWEEN_SAMPLES = 10
_KINETO_SILENT = "6"  # the log level at which Kineto, the engine of torch's profiler, prints nothing


def _stack_packages(requested: Sequence[str]) -> list[str]:
    """Return the names and name patterns of the packages whose functions are recorded.

    A plug-in's package is matched by its framework's name: `vllm_*` matches vllm_ascend.
    """
    known = profiles.packages()
    names = {*known.api, *known.source, *known.libraries, profiles.PLUGIN_PACKAGE}
    names.update(name.replace("-", "_") for name in requested)
    names -= set(profiles.tensor_library().plain_packages) - set(requested)
    return sorted(name.lower() for name in (*names, *(f"{name}_*" for name in known.api)))


def prepare(folder: Path, packages: Sequence[str], *, with_kernels: bool) -> None:
    """Copy the hook into a folder, and write the request file that its `sitecustomize.py` reads."""
    hook = Path(scripts.path_of("hook")).with_suffix("")
    shutil.copytree(hook, folder / "_ixprobe_hook", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(hook / "sitecustomize.py", folder)
    nodes = [vendor.devices.nodes.partition("*")[0] for vendor in profiles.vendors() if vendor.devices.nodes]
    lines = [" ".join(_stack_packages(packages)), " ".join(nodes), "kernels" if with_kernels else ""]
    (folder / "request").write_text("".join(f"{line}\n" for line in lines))


class _SignalRelay:
    """A forwarder of the signals that ixprobe receives to the command.

    A signal to our whole process group, as from a terminal, has already reached the command, and must not be sent
    twice. To detect that, a witness process in the group exits when it receives a signal.
    """

    def __init__(self) -> None:
        self.pending: list[int] = []
        self._witness = self._new_witness()

    @staticmethod
    def _new_witness() -> subprocess.Popen[bytes]:
        return subprocess.Popen(_WITNESS, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def close(self) -> None:
        self._witness.communicate()

    def _was_sent_to_group(self) -> bool:
        """Tell whether the witness received a signal too, and start a new witness if so."""
        try:
            self._witness.wait(_POLL_SECONDS)
        except subprocess.TimeoutExpired:
            return False
        self.close()
        self._witness = self._new_witness()
        return True

    def forward_pending(self, child: subprocess.Popen[bytes]) -> None:
        """Send the child each pending signal that has not reached it through the process group."""
        while self.pending:
            number = self.pending.pop(0)
            with contextlib.suppress(ProcessLookupError):
                if not self._was_sent_to_group() or os.getpgid(child.pid) != os.getpgrp():
                    child.send_signal(number)


@contextlib.contextmanager
def _catch_signals(pending: list[int]) -> Iterator[None]:
    """Append the forwarded signals to `pending` while the `with` block runs, instead of acting on them."""
    earlier = {}
    with contextlib.suppress(ValueError):  # only the main thread may set signal handlers
        for number in _FORWARDED_SIGNALS:
            if signal.getsignal(number) != signal.SIG_IGN:  # nohup stays in force
                earlier[number] = signal.signal(number, lambda caught, _: pending.append(caught))
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


class _LibrarySampler:
    """The libraries that each recorded process has mapped, sampled from outside through /proc.

    The hook sees a dlopen by C code only at its next event. Sampling covers that, and costs the program nothing.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._ended: set[str] = set()
        self.by_log: dict[str, set[str]] = {}

    def sample(self) -> None:
        """Add the libraries that are mapped now in each running process that has a log."""
        for log in {path.stem for path in self._folder.glob("*.log")} - self._ended:
            pid = log.partition("-")[2]  # a log is named <time>-<pid>
            try:
                lines = os.fsdecode(Path(f"/proc/{pid}/maps").read_bytes()).splitlines()
            except OSError:
                self._ended.add(log)
                continue
            mapped = (line[line.find("/") :] for line in lines if " r-xp " in line and ".so" in line)
            self.by_log.setdefault(log, set()).update(mapped)


def _start(command: Sequence[str], folder: Path) -> subprocess.Popen[bytes]:
    """Start the command with the hook's folder first on PYTHONPATH."""
    search_path = os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))
    environment = {"KINETO_LOG_LEVEL": _KINETO_SILENT, **os.environ, "PYTHONPATH": search_path}
    try:
        return subprocess.Popen(command, env=environment, close_fds=False, preexec_fn=children.die_with_parent)
    except OSError as error:
        if error.errno == errno.ENOEXEC:  # a script without a #! line, which execvp(3) gives to the shell
            return _start(["/bin/sh", shutil.which(command[0]) or command[0], *command[1:]], folder)
        raise InputError(f"{command[0]}: {describe(error)}") from error


def run(command: Sequence[str], folder: Path) -> tuple[int, dict[str, set[str]]]:
    """Run the command. Return its exit code, and the libraries seen from outside in each process, by log name."""
    libraries = _LibrarySampler(folder)
    polls = 0
    with contextlib.closing(_SignalRelay()) as relay, _catch_signals(relay.pending):
        child = _start(command, folder)
        while child.poll() is None:
            time.sleep(_POLL_SECONDS)
            relay.forward_pending(child)
            polls += 1
            if polls % _POLLS_BETWEEN_SAMPLES == 0:
                libraries.sample()
    return child.returncode, libraries.by_log

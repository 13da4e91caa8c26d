"""Run other programs with a time limit, so that none of them outlives ixprobe."""

import contextlib
import ctypes
import os
import selectors
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence

from ixprobe.scanning.probe_context import Outcome
from ixprobe.support import limits
from ixprobe.support.errors import describe
from ixprobe.support.scratch import Scratch

_PR_SET_PDEATHSIG = 1
_KEPT_BYTES = 8 * limits.MIB
_POLL_SECONDS = 0.05
# The watchdog leads the child's process group. It kills the whole group once our end of its stdin closes, even if we
# were killed. Unless it read a line, which means that the child has ended, it sends SIGTERM first: ninja puts its
# compilers in process groups of their own, so only ninja can stop them.
_WATCHDOG = ["/bin/sh", "-c", "trap '' TERM; read ended || { kill -TERM 0; sleep 1; }; kill -9 0"]


def die_with_parent() -> None:
    """Ask the kernel to kill this process when its parent dies."""
    with contextlib.suppress(AttributeError):  # only Linux has prctl
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def exit_reason(code: int) -> str:
    """Describe a return code. A negative one is the number of the signal that killed the process."""
    if code < 0:
        return f"was killed by a signal ({signal.strsignal(-code)})"
    return f"exited with status {code}"


def _report_child_ended(watchdog: subprocess.Popen[bytes]) -> None:
    """Tell the watchdog that the child has ended, so that it kills the group without a grace period."""
    if watchdog.poll() is None:  # the child may have killed its whole group
        watchdog.communicate(b"\n")


def run(
    command: Sequence[str],
    seconds: float,
    env: Mapping[str, str] | None = None,
    meanwhile: Callable[[], None] = lambda: None,
) -> Outcome:
    """Run a program with a time limit, and return its outcome.

    It runs in an empty folder, so that it cannot pick up or overwrite anything in the working directory.
    `meanwhile` is called several times a second while it runs.
    """
    folder = Scratch()
    with subprocess.Popen(_WATCHDOG, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, preexec_fn=os.setpgrp) as group:
        try:
            child = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                cwd=folder.path,
                env=env,
                preexec_fn=lambda: os.setpgid(0, group.pid),
            )
        except OSError as error:
            _report_child_ended(group)
            return Outcome("", "", f"could not be started ({describe(error)})")
        stdout, stderr = _drain(child, time.monotonic() + seconds, meanwhile)
        code = child.poll()
        if code is not None:
            _report_child_ended(group)
    if code is None:
        child.kill()
        with contextlib.suppress(subprocess.TimeoutExpired):  # a hung driver call cannot be killed
            child.wait(1)
        return Outcome(stdout, stderr, f"did not finish in {seconds:g} s", timed_out=True)
    if code:
        return Outcome(stdout, stderr, exit_reason(code))
    return Outcome(stdout, stderr, None)


def _drain(child: subprocess.Popen[bytes], deadline: float, meanwhile: Callable[[], None]) -> list[str]:
    """Read the child's stdout and stderr until it ends or the deadline passes, and return the tail of each.

    This does not wait for end-of-file, since the child's own children may keep the pipes open.
    """
    assert child.stdout and child.stderr
    tails = [bytearray(), bytearray()]
    with child.stdout, child.stderr, selectors.DefaultSelector() as selector:
        selector.register(child.stdout, selectors.EVENT_READ, tails[0])
        selector.register(child.stderr, selectors.EVENT_READ, tails[1])
        while selector.get_map() and time.monotonic() < deadline:
            ended = child.poll() is not None
            for key, _ in selector.select(0 if ended else _POLL_SECONDS):
                chunk = os.read(key.fd, limits.MIB)
                key.data.extend(chunk)
                del key.data[:-_KEPT_BYTES]
                if not chunk:
                    selector.unregister(key.fileobj)
            meanwhile()
            if ended:
                break
    with contextlib.suppress(subprocess.TimeoutExpired):
        child.wait(max(0, deadline - time.monotonic()))
    return [tail.decode(errors="replace") for tail in tails]

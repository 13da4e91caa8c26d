"""Other programs, run with a time limit. None outlives ixprobe."""

import contextlib
import ctypes
import os
import selectors
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence

from ixprobe.scanning.probe_context import Outcome
from ixprobe.support import limits
from ixprobe.support.errors import describe
from ixprobe.support.scratch import Scratch

_PR_SET_PDEATHSIG = 1
_KEPT_BYTES = 8 * limits.MIB
_POLL_SECONDS = 0.05
# Holds the child's process group, and kills all of it once our end of the pipe closes, even if we were killed.
# A child that has not ended is asked first, since ninja's compilers have groups of their own, which only it can end.
_WATCHDOG = ["/bin/sh", "-c", "trap '' TERM; read ended || { kill -TERM 0; sleep 1; }; kill -9 0"]


def die_with_parent() -> None:
    with contextlib.suppress(AttributeError):  # prctl is Linux's
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def exit_reason(code: int) -> str:
    return f"was killed by a signal ({signal.strsignal(-code)})" if code < 0 else f"exited with status {code}"


def _tell_of_the_end(watchdog: subprocess.Popen[bytes]) -> None:
    if watchdog.poll() is None:  # the child may have killed its whole group
        watchdog.communicate(b"\n")


def run(command: Sequence[str], seconds: float, env: Mapping[str, str] | None = None) -> Outcome:
    """Run in an empty folder, so that nothing in the working directory is picked up or overwritten."""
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
            _tell_of_the_end(group)
            return Outcome("", "", f"could not be started ({describe(error)})")
        stdout, stderr = _drain(child, time.monotonic() + seconds)
        code = child.poll()
        if code is not None:
            _tell_of_the_end(group)
    if code is None:
        child.kill()
        with contextlib.suppress(subprocess.TimeoutExpired):  # a hung driver call cannot be killed
            child.wait(1)
        return Outcome(stdout, stderr, f"did not finish in {seconds:g} s", timed_out=True)
    return Outcome(stdout, stderr, exit_reason(code) if code else None)


def _drain(child: subprocess.Popen[bytes], deadline: float) -> list[str]:
    """The tails of both streams. Ends with the child, since its own children may hold the pipes open."""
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
            if ended:
                break
    with contextlib.suppress(subprocess.TimeoutExpired):
        child.wait(max(0, deadline - time.monotonic()))
    return [tail.decode(errors="replace") for tail in tails]

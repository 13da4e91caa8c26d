"""Temporary folders, and atomic replacement of files."""

import os
import shutil
import signal
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

STOPPING = (signal.SIGTERM, signal.SIGHUP, signal.SIGINT)  # the signals that ask a process to stop


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Delay the stop signals until the block ends, so that they cannot leave a temporary folder behind."""
    previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, STOPPING)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)


class Scratch:
    """A temporary folder that lasts as long as this object."""

    def __init__(self) -> None:
        with _uninterrupted():
            self.path = Path(tempfile.mkdtemp(prefix="ixprobe-"))
            self.remove = weakref.finalize(self, _remove, self.path, os.getpid())


def _remove(path: Path, owner_pid: int) -> None:
    if os.getpid() == owner_pid:  # forked workers hold a copy of the object
        with _uninterrupted():
            shutil.rmtree(path, ignore_errors=True)


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a temporary path to write. It replaces the target atomically if the block raises no exception."""
    draft = target.with_name(f".{target.name}.{os.getpid()}.part")
    try:
        if target.is_file():  # the target may be private, so the draft is too until it gets the target's mode
            draft.touch(0o600)
        yield draft
        if target.is_file():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)

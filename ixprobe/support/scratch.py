"""Temporary folders, and files that appear whole or not at all."""

import os
import shutil
import signal
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

STOPPING = (signal.SIGTERM, signal.SIGHUP, signal.SIGINT)


@contextmanager
def _uninterrupted() -> Iterator[None]:
    earlier = signal.pthread_sigmask(signal.SIG_BLOCK, STOPPING)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, earlier)


class Scratch:
    """A temporary folder that lasts as long as this object."""

    def __init__(self) -> None:
        with _uninterrupted():
            self.path = Path(tempfile.mkdtemp(prefix="ixprobe-"))
            self.remove = weakref.finalize(self, _remove, self.path, os.getpid())


def _remove(path: Path, owner: int) -> None:
    if os.getpid() == owner:  # forked workers hold a copy of the object
        with _uninterrupted():
            shutil.rmtree(path, ignore_errors=True)


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """A path to write, which takes the target's place if the block ends well."""
    draft = target.with_name(f".{target.name}.{os.getpid()}.part")
    try:
        if target.is_file():  # it stays as private as it was
            draft.touch(0o600)
        yield draft
        if target.is_file():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)

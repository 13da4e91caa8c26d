"""A process pool in which a crash or a hang costs one item."""

import contextlib
import errno
import gc
import multiprocessing
import os
import signal
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar

from ixprobe.scanning.children import die_with_parent, exit_reason
from ixprobe.scanning.probe import Failure
from ixprobe.support import limits
from ixprobe.support.errors import describe
from ixprobe.support.scratch import Scratch

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_DEFAULT_JOBS = 8


def default_jobs() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _MOST_DEFAULT_JOBS)


def is_full_disk(error: BaseException) -> bool:
    """Our own trouble, which ends a scan, as against trouble with what is scanned, which is a gap."""
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class _Worker:
    def __init__(self, work: Callable[[Any], object]) -> None:
        self.pipe, far_end = multiprocessing.Pipe()
        self.process = multiprocessing.get_context("fork").Process(target=_serve, args=(work, far_end), daemon=True)
        self.process.start()
        far_end.close()
        self.item: Any = None

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self.pipe.close()

    def cause_of_death(self) -> Failure:
        self.process.join()
        if self.process.exitcode == -signal.SIGALRM:
            return Failure(f"reading it passed the limit of {limits.SECONDS_PER_FILE} s")
        return Failure(f"the reader {exit_reason(self.process.exitcode or 0)}")


def _serve(work: Callable[[Any], object], pipe: Connection) -> None:
    die_with_parent()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for number in (signal.SIGALRM, signal.SIGTERM, signal.SIGHUP, signal.SIGPIPE):
        signal.signal(number, signal.SIG_DFL)
    gc.disable()  # readers build large trees without cycles, and the collector would only rescan them
    while True:
        item = pipe.recv()
        signal.alarm(limits.SECONDS_PER_FILE)
        try:
            result = work(item)
        except Exception as error:
            result = error if is_full_disk(error) else Failure(describe(error))
        signal.alarm(0)
        pipe.send(result)


@contextlib.contextmanager
def meanwhile(work: Callable[[], Result]) -> Iterator[Callable[[], Result | Failure]]:
    """Start work that has its own time limit, and give the function that waits for its result."""
    scratch = Scratch()  # ours to remove, as the worker may be killed

    def in_worker(_: None) -> Result:
        signal.alarm(0)
        tempfile.tempdir = str(scratch.path)
        return work()

    def wait_for_it() -> Any:
        try:
            return worker.pipe.recv()
        except (EOFError, OSError):
            return worker.cause_of_death()

    worker = _Worker(in_worker)
    try:
        worker.pipe.send(None)
        yield wait_for_it
    finally:
        worker.stop()
        scratch.remove()


def each(work: Callable[[Item], Result], items: Iterable[Item], jobs: int) -> Iterator[tuple[Item, Result | Failure]]:
    """Results as they finish. Workers are forked, so `work` may be a closure and sees what we have imported."""
    waiting = deque(items)
    idle: list[_Worker] = []
    busy: dict[Any, _Worker] = {}
    try:
        while waiting or busy:
            while waiting and len(busy) < jobs:
                worker = idle.pop() if idle else _Worker(work)
                busy[worker.pipe] = worker
                worker.item = waiting.popleft()
                worker.pipe.send(worker.item)
            for pipe in wait(list(busy)):
                worker = busy.pop(pipe)
                try:
                    result = worker.pipe.recv()
                    idle.append(worker)
                except (EOFError, OSError):
                    result = worker.cause_of_death()
                    worker.stop()
                if isinstance(result, OSError):
                    raise result
                yield worker.item, result
    finally:
        for worker in (*idle, *busy.values()):
            worker.stop()

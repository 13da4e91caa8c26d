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
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from typing import Any, Generic, TypeVar

from ixprobe.scanning.children import die_with_parent, exit_reason
from ixprobe.scanning.probe_context import Failure
from ixprobe.support import limits
from ixprobe.support.errors import describe
from ixprobe.support.scratch import Scratch

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_DEFAULT_JOBS = 8
_MOST_AT_ONCE, _PLENTY = 32, 50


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
        self.items: deque[Any] = deque()  # the first is at work

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self.pipe.close()

    def cause_of_death(self) -> Failure:
        self.process.join()
        if self.process.exitcode == -signal.SIGALRM:
            return Failure(f"reading it passed the limit of {limits.SECONDS_PER_FILE} s")
        return Failure(f"the reader {exit_reason(self.process.exitcode or 0)}")


def _result_of(work: Callable[[Any], object], item: object) -> object:
    signal.alarm(limits.SECONDS_PER_FILE)
    try:
        return work(item)
    except Exception as error:
        return error if is_full_disk(error) else Failure(describe(error))
    finally:
        signal.alarm(0)


def _serve(work: Callable[[Any], object], pipe: Connection) -> None:
    die_with_parent()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for number in (signal.SIGALRM, signal.SIGTERM, signal.SIGHUP, signal.SIGPIPE):
        signal.signal(number, signal.SIG_DFL)
    gc.disable()  # readers build large trees without cycles, and the collector would only rescan them
    while True:
        for item in pipe.recv():
            pipe.send(_result_of(work, item))


@dataclass(frozen=True)
class Started(Generic[Result]):
    is_done: Callable[[], bool]
    wait: Callable[[], Result]


@contextlib.contextmanager
def meanwhile(work: Callable[[], Result]) -> Iterator[Started[Result | Failure]]:
    """Start work that has its own time limit."""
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
        worker.pipe.send([None])
        yield Started(is_done=worker.pipe.poll, wait=wait_for_it)
    finally:
        worker.stop()
        scratch.remove()


class _Queue:
    """The items that wait for a worker. Large files wait until there is memory for them."""

    def __init__(self, items: Iterable[Any], jobs: int, bytes_of: Callable[[Any], int]) -> None:
        self.waiting = deque(items)
        self._jobs = jobs
        self._bytes_of = bytes_of

    def _bytes_in_use(self, workers: Iterable[_Worker]) -> int:
        return sum(max(map(self._bytes_of, worker.items), default=0) for worker in workers)

    def next_share(self, workers: Iterable[_Worker]) -> list[Any]:
        """Take the items for one idle worker. While there is plenty it gets several, so that it waits less for us."""
        in_use = self._bytes_in_use(workers)
        most = min(_MOST_AT_ONCE, 1 + len(self.waiting) // (_PLENTY * self._jobs))
        share: list[Any] = []
        while self.waiting and len(share) < most:
            if in_use and in_use + self._bytes_of(self.waiting[0]) > limits.FILES_IN_MEMORY_BYTES:
                break
            share.append(self.waiting.popleft())
        return share


def _hand_out(queue: _Queue, workers: dict[Any, _Worker]) -> None:
    for worker in workers.values():
        if not worker.items:
            worker.items.extend(queue.next_share(workers.values()))
            if worker.items:
                worker.pipe.send(list(worker.items))


def each(
    work: Callable[[Item], Result], items: Iterable[Item], jobs: int, bytes_of: Callable[[Item], int] = lambda _: 0
) -> Iterator[tuple[Item, Result | Failure]]:
    """Yield each item with its result, as they finish. `bytes_of` gives the memory that an item's work needs.

    Workers are forked, so `work` may be a closure and sees what we have imported.
    """
    queue = _Queue(items, jobs, bytes_of)
    workers: dict[Any, _Worker] = {}
    try:
        while queue.waiting or any(worker.items for worker in workers.values()):
            while len(workers) < min(jobs, len(queue.waiting)):
                worker = _Worker(work)
                workers[worker.pipe] = worker
            _hand_out(queue, workers)
            for pipe in wait([pipe for pipe, worker in workers.items() if worker.items]):
                worker = workers[pipe]
                item = worker.items.popleft()
                try:
                    result = worker.pipe.recv()
                except (EOFError, OSError):
                    result = worker.cause_of_death()
                    queue.waiting.extendleft(worker.items)
                    workers.pop(pipe).stop()
                if isinstance(result, OSError):
                    raise result
                yield item, result
    finally:
        for worker in workers.values():
            worker.stop()

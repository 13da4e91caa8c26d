"""A pool of forked worker processes, in which a crash or a hang fails only one item."""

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
_LARGEST_BATCH = 32
_BATCHES_PER_WORKER = 50  # batches are sized so that each worker has about this many still to come


def default_jobs() -> int:
    """Return the default number of workers: one for each usable core, up to a limit."""
    if hasattr(os, "sched_getaffinity"):
        cores = len(os.sched_getaffinity(0))
    else:
        cores = os.cpu_count() or 1
    return min(cores, _MOST_DEFAULT_JOBS)


def is_full_disk(error: BaseException) -> bool:
    """Tell whether an error means that there is no room to write. That ends the scan; other errors become gaps."""
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class _Worker:
    """A forked process that applies one function to the items that are sent to it."""

    def __init__(self, work: Callable[[Any], object]) -> None:
        self.pipe, child_end = multiprocessing.Pipe()
        self.process = multiprocessing.get_context("fork").Process(target=_serve, args=(work, child_end), daemon=True)
        self.process.start()
        child_end.close()
        self.items: deque[Any] = deque()  # sent and not yet answered; the first is in progress

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self.pipe.close()

    def cause_of_death(self) -> Failure:
        """Wait for the process to end, and return why it did as a Failure."""
        self.process.join()
        if self.process.exitcode == -signal.SIGALRM:
            return Failure(f"reading it passed the limit of {limits.SECONDS_PER_FILE} s")
        return Failure(f"the reader {exit_reason(self.process.exitcode or 0)}")


def _run_item(work: Callable[[Any], object], item: object) -> object:
    """Run the work on one item under the time limit, and return its result or a Failure."""
    signal.alarm(limits.SECONDS_PER_FILE)  # SIGALRM kills the worker, even inside C code
    try:
        return work(item)
    except Exception as error:
        if is_full_disk(error):
            return error  # the parent raises it
        return Failure(describe(error))
    finally:
        signal.alarm(0)


def _serve(work: Callable[[Any], object], pipe: Connection) -> None:
    """Run a worker's main loop: receive batches of items, and send back one result for each item."""
    die_with_parent()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for number in (signal.SIGALRM, signal.SIGTERM, signal.SIGHUP, signal.SIGPIPE):
        signal.signal(number, signal.SIG_DFL)
    gc.disable()  # readers build large trees without cycles, and the collector would only rescan them
    while True:
        for item in pipe.recv():
            pipe.send(_run_item(work, item))


@dataclass(frozen=True)
class Started(Generic[Result]):
    """A handle on work that runs in the background."""

    is_done: Callable[[], bool]
    wait: Callable[[], Result]


@contextlib.contextmanager
def in_background(work: Callable[[], Result]) -> Iterator[Started[Result | Failure]]:
    """Run `work` in a forked worker while the `with` block runs. The work must enforce its own time limit."""
    scratch = Scratch()  # for the worker's temporary files; the parent removes it, as the worker may be killed

    def in_worker(_: None) -> Result:
        signal.alarm(0)
        tempfile.tempdir = str(scratch.path)
        return work()

    def wait_for_result() -> Any:
        try:
            return worker.pipe.recv()
        except (EOFError, OSError):
            return worker.cause_of_death()

    worker = _Worker(in_worker)
    try:
        worker.pipe.send([None])
        yield Started(is_done=worker.pipe.poll, wait=wait_for_result)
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
        """Estimate the workers' memory use. Each handles one item at a time, so its largest item counts."""
        return sum(max(map(self._bytes_of, worker.items), default=0) for worker in workers)

    def next_batch(self, workers: Iterable[_Worker]) -> list[Any]:
        """Take the next items for one idle worker. A long queue gives larger batches, which saves round trips."""
        in_use = self._bytes_in_use(workers)
        batch_size = min(_LARGEST_BATCH, 1 + len(self.waiting) // (_BATCHES_PER_WORKER * self._jobs))
        batch: list[Any] = []
        while self.waiting and len(batch) < batch_size:
            if in_use and in_use + self._bytes_of(self.waiting[0]) > limits.FILES_IN_MEMORY_BYTES:
                break
            batch.append(self.waiting.popleft())
        return batch


def _hand_out(queue: _Queue, workers: dict[Any, _Worker]) -> None:
    """Send a batch to each idle worker, as far as the memory limit allows."""
    for worker in workers.values():
        if not worker.items:
            worker.items.extend(queue.next_batch(workers.values()))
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
            busy_pipes = [pipe for pipe, worker in workers.items() if worker.items]
            for pipe in wait(busy_pipes):
                worker = workers[pipe]
                item = worker.items.popleft()
                try:
                    result = worker.pipe.recv()
                except (EOFError, OSError):
                    result = worker.cause_of_death()
                    queue.waiting.extendleft(worker.items)  # the rest of its batch goes to another worker
                    workers.pop(pipe).stop()
                if isinstance(result, OSError):  # a full disk
                    raise result
                yield item, result
    finally:
        for worker in workers.values():
            worker.stop()

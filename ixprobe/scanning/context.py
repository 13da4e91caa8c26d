"""Implement the public `ProbeContext` on top of a running scan."""

import dataclasses
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, BinaryIO, get_args

from ixprobe.findings.gap import Gap, GapKind
from ixprobe.report import tables
from ixprobe.scanning import children, workers
from ixprobe.scanning.probe_context import Failure, FileView, Item, Outcome, ProbeContext, Result
from ixprobe.scanning.scan import Scan
from ixprobe.support import compression
from ixprobe.support.errors import describe
from ixprobe.support.records import plain

_HOST_ONLY = "programs are run only in a host scan"


class ScanContext(ProbeContext):
    """A probe's view of one scan. `ProbeContext` documents the methods."""

    def __init__(self, scan: Scan) -> None:
        self._scan = scan

    @property
    def source(self) -> str:
        return self._scan.source.kind

    @property
    def paths(self) -> tuple[str, ...]:
        return self._scan.source.given

    @property
    def files(self) -> FileView:
        return self._scan.source

    def glob(self, folder: str, pattern: str) -> list[str]:
        return self._scan.source.glob(folder, pattern)

    def open(self, path: str) -> BinaryIO:
        return self._scan.source.open(path)

    def run(self, command: Sequence[str]) -> str:
        if self.source != "host":
            raise OSError(_HOST_ONLY)
        outcome = self.attempt(command)
        if outcome.failure:
            raise OSError(f"{command[0]} {outcome.why()}")
        return outcome.stdout

    def attempt(
        self, command: Sequence[str], *, seconds: float | None = None, environment: Mapping[str, str] | None = None
    ) -> Outcome:
        if self.source != "host":
            return Outcome(stdout="", stderr="", failure=f"was not run: {_HOST_ONLY}")
        limit = self._scan.options.timeout
        return children.run(command, min(limit, seconds or limit), environment)

    def each(self, work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[tuple[Item, Result | Failure]]:
        return self.each_in_memory(work, items, bytes_of=lambda _: 0)

    def each_in_memory(
        self, work: Callable[[Item], Result], items: Sequence[Item], bytes_of: Callable[[Item], int]
    ) -> Iterator[tuple[Item, Result | Failure]]:
        """Run `work` as `each` does, but limit the memory in use. `bytes_of` gives what one item needs."""
        scan = self._scan

        def in_worker(index: int) -> _WorkerResult:
            # The worker's copy of the scan starts empty for each item, so that only what is new is sent back.
            scan.files = {}
            scan.gaps = set()
            try:
                return _WorkerResult(result=work(items[index]), files=scan.files, gaps=scan.gaps)
            except (OSError, MemoryError):  # left to the pool, which ends the scan on a full disk
                raise
            except Exception as error:
                return _WorkerResult(result=Failure(describe(error)), files={}, gaps=set())

        finished = workers.each(in_worker, range(len(items)), scan.free_jobs, lambda index: bytes_of(items[index]))
        for done, (index, reply) in enumerate(finished, 1):
            scan.options.progress(scan.probe, done, len(items))
            if isinstance(reply, Failure):
                yield items[index], reply
                continue
            scan.files |= reply.files
            scan.gaps |= reply.gaps
            yield items[index], reply.result

    def write_table(self, name: str, rows: Iterable[Sequence[str]]) -> None:
        if not re.fullmatch(rf"{re.escape(self._scan.probe)}/[^/]+", name):
            raise ValueError(f"a table of this probe is named {self._scan.probe}/<file>, not {name}")
        pieces = tables.encode(rows)
        if tables.is_stored_packed(name, sum(map(len, pieces))):
            name += tables.PACKED
            pieces = [compression.gzipped(b"".join(pieces))]
        self._scan.write(name, pieces)

    def section(self, probe: str) -> Any:
        return plain(self._scan.sections.get(probe))

    def gap(self, subject: str, reason: str, kind: GapKind = "fact") -> None:
        if kind not in get_args(GapKind):
            raise ValueError(f"no gap is of the kind {kind}")
        self._scan.gap(kind, str(subject), str(reason))


@dataclasses.dataclass(frozen=True)
class _WorkerResult:
    """One item's result, with the tables and gaps that the worker added for it."""

    result: Any
    files: dict[str, str]
    gaps: set[Gap]

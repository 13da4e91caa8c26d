"""The options and the state of one scan."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import datetime, timezone
from pathlib import Path
from typing import Any, TypeVar

from ixprobe.findings.gap import Gap, GapKind
from ixprobe.report import model
from ixprobe.report.reader import ReportReader, checksum
from ixprobe.scanning import scripts, workers
from ixprobe.scanning.cache import Cache
from ixprobe.scanning.source import Source
from ixprobe.scanning.workers import Started, default_jobs
from ixprobe.support import limits
from ixprobe.support.errors import InputError
from ixprobe.support.progress import Listener, report
from ixprobe.support.scratch import Scratch
from ixprobe.support.version import VERSION

T = TypeVar("T")


class BadRequest(InputError):
    """An error in the user's request that stops the whole scan, such as a wrong --python."""


@dataclass(frozen=True)
class Focus:
    """The things that a logged error mentions. A scan with a focus reads only what they need, and is never stored."""

    packages: frozenset[str] = frozenset()
    modules: frozenset[str] = frozenset()  # modules that are said to lack a name
    names: frozenset[str] = frozenset()  # dotted names that are said to be absent
    words: frozenset[str] = frozenset()  # words to search for in compiled modules and in imported names
    definitions: frozenset[str] = frozenset()  # classes and functions whose package the error does not name
    files: frozenset[str] = frozenset()  # the files in the traceback
    symbols: frozenset[str] = frozenset()  # symbols to search for in libraries that nothing links to
    script_folder: str | None = None  # the failing script's folder, which Python put first on sys.path
    is_about_ops: bool = False


@dataclass(frozen=True)
class Options:
    """The settings of a scan, from the command line or from the command that needs the scan."""

    sdk: str | None = None
    python: str | None = None
    packages: Sequence[str] = ()
    static: bool = False
    trials: bool = False
    only: Sequence[str] = ()
    skip: Sequence[str] = ()
    jobs: int = field(default_factory=default_jobs)
    timeout: float = limits.CHILD_SECONDS
    progress: Listener = report
    # Set by `check`: files whose dependencies must be read too.
    loading: Sequence[str] = ()
    protected: frozenset[str] = frozenset()  # the real paths of the user's code, which no child may run
    focus: Focus | None = None
    checksums: bool = False  # checksum each library; this reads every byte, and only `fleet` compares them
    with_model_libraries: bool = True  # read the profiles' `source` packages, such as transformers
    with_kernels: bool = True  # find the kernels that each compiled function reaches, for `find`, `trace` and `diff`


@dataclass
class Scan:
    """The mutable state of a running scan. Probes see it only through a ProbeContext."""

    source: Source
    options: Options
    folder: Path
    cache: Cache | None = None
    probe: str = ""  # the name of the running probe
    states: dict[str, Any] = field(default_factory=dict)  # each probe's state, such as "ok"
    sections: dict[str, Any] = field(default_factory=dict)  # each probe's result
    gaps: set[Gap] = field(default_factory=set)
    files: dict[str, str] = field(default_factory=dict)  # the checksum of each file written, by its name in the report
    _shared: dict[object, Any] = field(default_factory=dict)  # the results of `once`, by function
    _promised: dict[object, Started[Any]] = field(default_factory=dict)  # background work, by its key
    background: ExitStack = field(default_factory=ExitStack)  # closing it stops the background work

    @property
    def live(self) -> bool:
        """Tell whether the scan may import the stack's packages."""
        return self.source.kind == "host" and not self.options.static

    @property
    def environment(self) -> Mapping[str, str]:
        """Return the scanned host's environment variables; empty where they are unknown."""
        if self.source.start is None:
            return {}
        return self.source.start.environment

    def python_command(self, python: str, script: str, *arguments: str) -> list[str]:
        """Return the command that runs one of our scripts in a child interpreter."""
        command = [scripts.path_of(script), *arguments]
        if not self.options.protected:
            return [python, "-B", *command]
        protected_list = self.once(_write_protected_list).path / "files"
        return [python, "-B", "-S", scripts.path_of("guard"), str(protected_list), *command]

    def gap(self, kind: GapKind, subject: str, reason: str) -> None:
        """Record a gap under the name of the running probe."""
        self.gaps.add(Gap(self.probe, kind, subject, reason))

    def once(self, find: Callable[["Scan"], T]) -> T:
        """Return `find(scan)`, computed once per scan. Probes share work this way without depending on each other."""
        if find not in self._shared:
            if find in self._promised:
                self._shared[find] = self._promised.pop(find).wait()
            else:
                self._shared[find] = find(self)
        result: T = self._shared[find]
        return result

    def promise(self, find: Callable[["Scan"], T], started: Started[T]) -> None:
        """Register background work whose result `once(find)` will wait for, instead of calling `find`."""
        self._promised[find] = started

    def start(self, key: object, work: Callable[[], object]) -> None:
        """Start work in a forked worker. It must keep its own time limit."""
        self._promised[key] = self.background.enter_context(workers.in_background(work))

    def take_started(self, key: object) -> Started[Any] | None:
        """Return the handle on the work that was started under this key, if any was."""
        return self._promised.pop(key, None)

    @property
    def free_jobs(self) -> int:
        """Return how many workers to start, leaving one core for each piece of running background work.

        That work cannot be split, and would finish last if it had to share its core.
        """
        busy = sum(not started.is_done() for started in self._promised.values())
        return max(1, self.options.jobs - busy)

    def write(self, name: str, pieces: Sequence[bytes], known_checksum: str | None = None) -> None:
        """Write a file into the report's folder, and record its checksum."""
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        with path.open("wb", buffering=limits.MIB) as file:
            file.writelines(pieces)
        self.files[name] = known_checksum or checksum(*pieces)

    def so_far(self, label: str = "scan") -> ReportReader:
        """Return a report of what has been scanned so far."""
        sdk = self.sections.get("sdk")
        elf = self.sections.get("elf")
        listings = [f"{listed.module}={listed.file}" for listed in self.source.listings]
        libraries = elf.libraries if elf else []
        summary = model.Summary(
            source=self.source.kind,
            paths=[*self.source.given, *listings],
            live=self.live,
            stack=sdk.stack if sdk else None,
            sdk_version=sdk.version.value if sdk else None,
            libraries=len(libraries),
            exports=sum(library.exports for library in libraries),
            imports=sum(library.imports for library in libraries),
        )
        index = model.Index(
            version=model.FORMAT_VERSION,
            summary=summary,
            probes=dict(sorted(self.states.items())),
            gaps=sorted(self.gaps),
            files=dict(sorted(self.files.items())),
            ixprobe=VERSION,
            created=_now().strftime("%Y-%m-%dT%H:%M:%SZ"),
        )
        return ReportReader(self.folder, label, index, self.sections, is_fresh=True)


def _write_protected_list(scan: Scan) -> Scratch:
    """Write the list of protected files for `scripts/guard.py`, and return the temporary folder that holds it."""
    scratch = Scratch()
    (scratch.path / "files").write_text(json.dumps(sorted(scan.options.protected)))
    return scratch


def _now() -> datetime:
    """Return the current time, or the time that SOURCE_DATE_EPOCH sets for reproducible reports."""
    pinned = os.environ.get("SOURCE_DATE_EPOCH")
    try:
        if pinned:
            return datetime.fromtimestamp(int(pinned), timezone.utc)
        return datetime.now(timezone.utc)
    except (ValueError, OverflowError) as error:
        raise InputError(f"SOURCE_DATE_EPOCH must be seconds since 1970, not {pinned}") from error

"""The state of one scan."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timezone
from pathlib import Path
from typing import Any, TypeVar

from ixprobe.findings.gap import Gap, GapKind
from ixprobe.report import model
from ixprobe.report.reader import ReportReader, checksum
from ixprobe.scanning import scripts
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
    """An option that makes the whole scan pointless, such as a wrong --python."""


@dataclass(frozen=True)
class Focus:
    """What an error names. A scan for it reads no more than it needs, and is never stored."""

    packages: frozenset[str] = frozenset()
    modules: frozenset[str] = frozenset()  # said to lack a name
    names: frozenset[str] = frozenset()  # dotted, and said to be absent
    words: frozenset[str] = frozenset()  # sought in compiled modules, and among the names imported from dependencies
    definitions: frozenset[str] = frozenset()  # classes and functions whose package the error does not name
    files: frozenset[str] = frozenset()  # in its traceback
    symbols: frozenset[str] = frozenset()  # sought in the libraries that nothing links to
    script_folder: str | None = None  # which Python put first on its path
    is_about_ops: bool = False


@dataclass(frozen=True)
class Options:
    sdk: str | None = None
    python: str | None = None
    packages: Sequence[str] = ()
    static: bool = False
    only: Sequence[str] = ()
    skip: Sequence[str] = ()
    jobs: int = field(default_factory=default_jobs)
    timeout: float = limits.CHILD_SECONDS
    progress: Listener = report
    # Set by `check`: files whose dependencies must be read too.
    loading: Sequence[str] = ()
    protected: frozenset[str] = frozenset()  # the real paths of the user's code, which no child may run
    focus: Focus | None = None
    checksums: bool = False  # they take reading every byte, and only `fleet` compares them
    with_kernels: bool = True  # which kernels each compiled function reaches; only `find`, `trace` and `diff` ask


@dataclass
class Scan:
    """The engine's own view. Probes see it through a ProbeContext."""

    source: Source
    options: Options
    folder: Path
    cache: Cache | None = None
    probe: str = ""
    states: dict[str, Any] = field(default_factory=dict)
    sections: dict[str, Any] = field(default_factory=dict)
    gaps: set[Gap] = field(default_factory=set)
    files: dict[str, str] = field(default_factory=dict)
    _shared: dict[object, Any] = field(default_factory=dict)
    _promised: dict[object, Started[Any]] = field(default_factory=dict)

    @property
    def live(self) -> bool:
        return self.source.kind == "host" and not self.options.static

    @property
    def environment(self) -> Mapping[str, str]:
        return self.source.start.environment if self.source.start else {}

    def python_command(self, python: str, script: str, *arguments: str) -> list[str]:
        """Return the command that runs one of our scripts in a child interpreter."""
        command = [scripts.path_of(script), *arguments]
        if not self.options.protected:
            return [python, "-B", *command]
        return [python, "-B", "-S", scripts.path_of("guard"), str(self.once(_list_protected).path / "files"), *command]

    def gap(self, kind: GapKind, subject: str, reason: str) -> None:
        self.gaps.add(Gap(self.probe, kind, subject, reason))

    def once(self, find: Callable[["Scan"], T]) -> T:
        """Groundwork that several probes share, so that none of them depends on another for it."""
        if find not in self._shared:
            self._shared[find] = self._promised.pop(find).wait() if find in self._promised else find(self)
        result: T = self._shared[find]
        return result

    def promise(self, find: Callable[["Scan"], T], started: Started[T]) -> None:
        """`once` will take its result from there."""
        self._promised[find] = started

    def is_under_way(self, find: Callable[["Scan"], T]) -> bool:
        """Then `once` would have to wait for it."""
        return find in self._promised and not self._promised[find].is_done()

    @property
    def free_jobs(self) -> int:
        """What is under way cannot be shared out, and would end last if it had to share its core."""
        busy = sum(not started.is_done() for started in self._promised.values())
        return max(1, self.options.jobs - busy)

    def write(self, name: str, pieces: Sequence[bytes], known_checksum: str | None = None) -> None:
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        with path.open("wb", buffering=limits.MIB) as file:
            file.writelines(pieces)
        self.files[name] = known_checksum or checksum(*pieces)

    def so_far(self, label: str = "scan") -> ReportReader:
        """What has been scanned up to now, as a report."""
        sdk, elf = self.sections.get("sdk"), self.sections.get("elf")
        libraries = elf.libraries if elf else []
        summary = model.Summary(
            source=self.source.kind,
            paths=[*self.source.given, *(f"{each.module}={each.file}" for each in self.source.listings)],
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


def _list_protected(scan: Scan) -> Scratch:
    scratch = Scratch()
    (scratch.path / "files").write_text(json.dumps(sorted(scan.options.protected)))
    return scratch


def _now() -> datetime:
    pinned = os.environ.get("SOURCE_DATE_EPOCH")
    try:
        return datetime.fromtimestamp(int(pinned), timezone.utc) if pinned else datetime.now(timezone.utc)
    except (ValueError, OverflowError) as error:
        raise InputError(f"SOURCE_DATE_EPOCH must be seconds since 1970, not {pinned}") from error

"""One difference between two reports, and the list that collects them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Generic, Literal, TypeVar

from ixprobe.findings.gap import Gap
from ixprobe.findings.lookup import Absent, Unknown, not_found
from ixprobe.findings.problem import Severity
from ixprobe.report.reader import ReportReader

Kind = Literal["fact", "library", "chain", "symbol", "op", "python", "kernel"]
Direction = Literal["removed", "changed", "moved", "added"]
T = TypeVar("T")
U = TypeVar("U")


@dataclass(frozen=True)
class Both(Generic[T]):
    """The same thing on either side."""

    old: T
    new: T

    def __iter__(self) -> Iterator[T]:
        return iter((self.old, self.new))

    def map(self, function: Callable[[T], U]) -> "Both[U]":
        return Both(function(self.old), function(self.new))

    def both_ways(self) -> list[tuple[T, T]]:
        """Each side with the other, for rules that treat them alike."""
        return [(self.old, self.new), (self.new, self.old)]


@dataclass(frozen=True)
class Change:
    kind: Kind
    change: Direction
    name: str
    library: str | None = None
    breaking: bool = False
    old: list[str] = field(default_factory=list)
    new: list[str] = field(default_factory=list)
    detail: str | None = None
    causes: list[str] = field(default_factory=list)  # substitutions that wholly explain it
    folded: str | None = None  # why the screen only counts it
    ignored: str | None = None  # the reason in the ignore file
    used: bool | None = None  # by --used-by or --manifest

    @property
    def severity(self) -> Severity | None:
        return "error" if self.breaking else None


@dataclass(frozen=True)
class NotCompared:
    gap: Gap
    could_hide_a_break: bool  # OLD has it, and NEW was not read there
    library: str | None = None
    is_a_whole_probe: bool = False


def unread(why: str, subject: str = "") -> Unknown:
    return Unknown.because(Gap("diff", "fact", subject, why))


@dataclass
class Comparison:
    reports: Both[ReportReader]
    changes: list[Change] = field(default_factory=list)
    not_compared: list[NotCompared] = field(default_factory=list)

    def other(self, report: ReportReader) -> ReportReader:
        return dict(self.reports.both_ways())[report]

    def skip(
        self,
        probe: str,
        subject: str,
        *,
        lacking: ReportReader,
        why: str,
        could_break: bool = True,
        library: str | None = None,
    ) -> None:
        is_new = lacking is self.reports.new
        gap = Gap(probe, "fact", subject, f"not compared: in {'NEW' if is_new else 'OLD'}, {why}")
        self.not_compared.append(NotCompared(gap, could_hide_a_break=could_break and is_new, library=library))

    def only_in(self, having: ReportReader, removal: Change, *, proof: Absent) -> None:
        """Something that the other side is proved to lack, told as a removal. In NEW it is an addition."""
        if having is self.reports.old:
            self.changes.append(removal)
        else:
            self.changes.append(replace(removal, change="added", old=[], new=removal.old, breaking=False))

    def both_ran(self, probe: str) -> bool:
        """False, with a note, where one side has no result of a probe that it might have had."""
        for having, lacking in self.reports.both_ways():
            if not lacking.not_run(probe):
                continue
            if having.has(probe):
                self.skip(probe, f"the {probe} section", lacking=lacking, why="that probe gave no result")
                self.not_compared[-1] = replace(self.not_compared[-1], is_a_whole_probe=True)
            return False
        return True


def _span(report: ReportReader) -> str | None:
    """The sort of whole that a scan covers. Single files are none."""
    summary = report.index.summary
    if summary.source != "files":
        return "a stack" if summary.stack else "an interpreter"
    named = {name for library in report.libraries for name in (library.path, *library.aliases)}
    if any(library.dump for library in report.libraries) or named & set(summary.paths):
        return None
    return f"{len(summary.paths)} folders"


def is_of_single_files(report: ReportReader) -> bool:
    return _span(report) is None


def absence_in(lacking: ReportReader, *, having: ReportReader) -> Absent | Unknown:
    """Of a whole library or package that only one side has. Both scans must span a whole of the same sort."""
    if _span(lacking) is None or _span(lacking) != _span(having):
        return unread("it was outside the scan")
    return not_found(read_whole=[lacking.label], gaps=lacking.missed_stack())

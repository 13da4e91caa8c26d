"""The types in which `diff` collects the differences between two reports, OLD and NEW."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Generic, Literal, TypeVar

from ixprobe.findings.gap import Gap
from ixprobe.findings.lookup import Absent, Unknown, not_found
from ixprobe.findings.problem import Severity
from ixprobe.report.reader import ReportReader

Kind = Literal["fact", "library", "chain", "symbol", "op", "python", "kernel", "candidate"]
Direction = Literal["removed", "changed", "moved", "added"]
T = TypeVar("T")
U = TypeVar("U")


@dataclass(frozen=True)
class Both(Generic[T]):
    """A pair of corresponding values, one from each report."""

    old: T
    new: T

    def __iter__(self) -> Iterator[T]:
        return iter((self.old, self.new))

    def map(self, function: Callable[[T], U]) -> "Both[U]":
        """Apply a function to each side."""
        return Both(function(self.old), function(self.new))

    def both_ways(self) -> list[tuple[T, T]]:
        """Return (old, new) and (new, old), for rules that treat the two sides alike."""
        return [(self.old, self.new), (self.new, self.old)]


@dataclass(frozen=True)
class Change:
    """One difference between the two reports."""

    kind: Kind
    change: Direction
    name: str
    library: str | None = None
    breaking: bool = False
    old: list[str] = field(default_factory=list)
    new: list[str] = field(default_factory=list)
    detail: str | None = None
    causes: list[str] = field(default_factory=list)  # the substitutions that fully explain it
    folded: str | None = None  # the reason that the screen counts it and does not list it
    ignored: str | None = None  # the reason in the ignore file
    used: bool | None = None  # whether the code given by --used-by or --manifest uses it

    @property
    def severity(self) -> Severity | None:
        return "error" if self.breaking else None


@dataclass(frozen=True)
class NotCompared:
    """Something that could not be compared, because one report does not cover it."""

    gap: Gap
    could_hide_a_break: bool  # true if OLD has it, and that part of NEW was not read
    library: str | None = None
    is_a_whole_probe: bool = False


def unread(why: str, subject: str = "") -> Unknown:
    """Return the Unknown answer for something that a report does not cover."""
    return Unknown.because(Gap("diff", "fact", subject, why))


@dataclass
class Comparison:
    """Two reports, with the changes found so far and what could not be compared."""

    reports: Both[ReportReader]
    changes: list[Change] = field(default_factory=list)
    not_compared: list[NotCompared] = field(default_factory=list)

    def other(self, report: ReportReader) -> ReportReader:
        """Return the report on the other side."""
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
        """Record that `subject` was not compared, because the report `lacking` does not cover it."""
        is_new = lacking is self.reports.new
        side = "NEW" if is_new else "OLD"
        gap = Gap(probe, "fact", subject, f"not compared: in {side}, {why}")
        self.not_compared.append(NotCompared(gap, could_hide_a_break=could_break and is_new, library=library))

    def only_in(self, having: ReportReader, removal: Change, *, proof: Absent) -> None:
        """Record something that only the report `having` has: as a removal if that is OLD, or else as an addition.

        `proof` is not read. It makes the caller show that the other report really lacks the thing.
        """
        if having is self.reports.old:
            self.changes.append(removal)
        else:
            self.changes.append(replace(removal, change="added", old=[], new=removal.old, breaking=False))

    def both_ran(self, probe: str) -> bool:
        """Tell whether the probe ran, or did not apply, on both sides.

        If only one side has its result, record that the section was not compared.
        """
        for having, lacking in self.reports.both_ways():
            if not lacking.not_run(probe):
                continue
            if having.has(probe):
                self.skip(probe, f"the {probe} section", lacking=lacking, why="that probe gave no result")
                self.not_compared[-1] = replace(self.not_compared[-1], is_a_whole_probe=True)
            return False
        return True


def _scan_scope(report: ReportReader) -> str | None:
    """Return what a scan covers: a stack, an interpreter or some folders. Return None for single files or dumps."""
    summary = report.index.summary
    if summary.source != "files":
        return "a stack" if summary.stack else "an interpreter"
    given_paths = set(summary.paths)
    for library in report.libraries:
        if library.dump or not given_paths.isdisjoint([library.path, *library.aliases]):
            return None
    return f"{len(summary.paths)} folders"


def is_of_single_files(report: ReportReader) -> bool:
    """Tell whether the scan was given single libraries or symbol dumps, and not only folders or a whole stack."""
    return _scan_scope(report) is None


def absence_in(lacking: ReportReader, *, having: ReportReader) -> Absent | Unknown:
    """Decide whether a library or package that only `having` has is absent from `lacking`, or unknown.

    Absence is proven only if both reports have the same scope, such as two whole stacks.
    """
    if _scan_scope(lacking) is None or _scan_scope(lacking) != _scan_scope(having):
        return unread("it was outside the scan")
    return not_found(read_whole=[lacking.label], gaps=lacking.missed_stack())

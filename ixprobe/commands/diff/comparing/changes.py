"""One difference between two reports, and the list that collects them."""

from dataclasses import dataclass, field
from typing import Literal

from ixprobe.findings.gap import Gap
from ixprobe.report.reader import ReportReader

Kind = Literal["fact", "library", "chain", "symbol", "op", "python", "kernel"]
Direction = Literal["removed", "changed", "moved", "added"]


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


@dataclass
class Comparison:
    old: ReportReader
    new: ReportReader
    changes: list[Change] = field(default_factory=list)
    not_compared: list[Gap] = field(default_factory=list)
    deciding: list[Gap] = field(default_factory=list)  # OLD has it, so a break could hide there

    def skip(self, probe: str, subject: str, lacking: ReportReader, why: str, could_break: bool = True) -> None:
        gap = Gap(probe, "fact", subject, f"not compared: in {'NEW' if lacking is self.new else 'OLD'}, {why}")
        self.not_compared.append(gap)
        self.deciding += [gap] * (could_break and lacking is self.new)

    def sides(self) -> list[tuple[ReportReader, ReportReader]]:
        return [(self.old, self.new), (self.new, self.old)]

    def only_in(self, report: ReportReader, kind: Kind, name: str, values: list[str], **more: object) -> None:
        """A removal or an addition. Only a removal can break."""
        if report is self.old:
            self.changes.append(Change(kind, "removed", name, old=values, **more))  # type: ignore[arg-type]
        else:
            self.changes.append(Change(kind, "added", name, new=values, **{**more, "breaking": False}))  # type: ignore[arg-type]

    def both_ran(self, probe: str) -> bool:
        """False, with a note, where one side has no result of a probe that it might have had."""
        for having, lacking in self.sides():
            if lacking.not_run(probe):
                if having.has(probe):
                    self.skip(
                        probe,
                        f"the {probe} section",
                        lacking,
                        "that probe gave no result",
                        probe not in ("host", "devices"),
                    )
                return False
        return True


def sees_absence(report: ReportReader, other: ReportReader) -> bool:
    """Whether what only `other` has is truly absent from `report`: both scans must span a whole of the same sort."""

    def span(each: ReportReader) -> str:
        summary = each.index.summary
        if summary.source != "files":
            return "stack" if summary.stack else "interpreter"
        named = {name for library in each.libraries for name in (library.path, *library.aliases)}
        if any(library.dump for library in each.libraries) or named & set(summary.paths):
            return "single files"
        return f"{len(summary.paths)} folders"

    return span(report) == span(other) != "single files"

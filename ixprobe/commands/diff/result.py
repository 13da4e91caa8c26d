"""The dataclasses that `diff` returns."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ixprobe.analysis.lookups.changes import Change
from ixprobe.commands.ignore_file import Ignored
from ixprobe.findings.gap import Gap
from ixprobe.findings.problem import Problem, Severity

if TYPE_CHECKING:
    from ixprobe.analysis.binding.result import Binding


@dataclass(frozen=True)
class Rebinding:
    """A kernel of the manifest that binds differently in NEW than in OLD."""

    kernel: str
    old: "Binding"
    new: "Binding"
    breaking: bool

    @property
    def severity(self) -> Severity | None:
        if self.breaking:
            return "error"
        if self.new.status == "unknown":
            return "unknown"
        return None


@dataclass(frozen=True)
class TimeChange:
    """The device time of one op or kernel in both runs, in microseconds."""

    name: str  # an op, or a kernel outside any
    old_us: float
    new_us: float


@dataclass(frozen=True)
class Diff:
    """The result of `diff`."""

    old: str
    new: str
    changes: list[Change]
    headlines: dict[str, int]  # causes that explain several symbol changes, each with its count
    bindings: list[Rebinding]
    narrowed: bool  # whether --used-by or --manifest limited the verdict
    warnings: list[str]
    gaps: list[Gap]
    exit_code: int
    problems: list[Problem]  # the problems that NEW causes in the --used-by files
    broken_before: list[Problem] = field(default_factory=list)  # problems in their source that OLD causes too
    ignored: list[Ignored] = field(default_factory=list)
    device_time: list[TimeChange] = field(default_factory=list)  # only for two runs; the largest change first

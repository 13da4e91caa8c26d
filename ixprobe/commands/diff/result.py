"""What `diff` answers."""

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
    name: str  # an op, or a kernel outside any
    old_us: float
    new_us: float


@dataclass(frozen=True)
class Diff:
    old: str
    new: str
    changes: list[Change]
    headlines: dict[str, int]
    bindings: list[Rebinding]
    narrowed: bool
    warnings: list[str]
    gaps: list[Gap]
    exit_code: int
    problems: list[Problem]  # of the --used-by files
    broken_before: list[Problem] = field(default_factory=list)  # those of their source that OLD has too
    ignored: list[Ignored] = field(default_factory=list)
    device_time: list[TimeChange] = field(default_factory=list)  # of two runs; the greatest change first
    _is_of_runs: bool = False

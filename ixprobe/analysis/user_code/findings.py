"""What holding the user's source against a stack gives."""

from dataclasses import dataclass, field
from typing import Literal

from ixprobe.findings.gap import Gap
from ixprobe.findings.problem import Fault, Site

Status = Literal["resolved", "missing", "unknown"]


@dataclass(frozen=True)
class Needed:
    """A function of the stack that some source declares, links or calls."""

    name: str
    status: Status
    site: Site
    kind: Literal["symbol", "python", "op"] = "symbol"
    mangled: str = ""
    library: str | None = None
    is_weak: bool = False
    returns: str | None = None
    c_parameters: str | None = None
    nearest: tuple[str, ...] = ()


@dataclass
class Findings:
    files: list[str] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    needed: list[Needed] = field(default_factory=list)
    blocking_gaps: dict[Gap, str] = field(default_factory=dict)  # each with its file
    outside: set[str] = field(default_factory=set)  # the packages and namespaces that are not judged
    overridden: dict[str, list[Site]] = field(default_factory=dict)  # the stack's methods
    overriding_nothing: set[Site] = field(default_factory=set)  # methods that no base in the stack has

    def add(self, other: "Findings") -> None:
        self.files += other.files
        self.faults += other.faults
        self.needed += other.needed
        self.blocking_gaps |= other.blocking_gaps
        self.outside |= other.outside
        self.overriding_nothing |= other.overriding_nothing
        self.overridden |= other.overridden

"""The results of checking the user's code against a stack."""

from dataclasses import dataclass, field
from typing import Literal

from ixprobe.findings.gap import Gap
from ixprobe.findings.problem import Fault, Site

Status = Literal["resolved", "missing", "unknown"]


@dataclass(frozen=True)
class Needed:
    """A function of the stack that the user's code declares, links to or calls."""

    name: str
    status: Status
    site: Site
    kind: Literal["symbol", "python", "op"] = "symbol"
    mangled: str = ""
    library: str | None = None
    is_weak: bool = False
    is_guarded: bool = False  # True if the code can do without it: it tests for it first, or never calls it
    returns: str | None = None  # the declared return type
    c_parameters: str | None = None  # the declared parameters of a C function, which its symbol does not record
    nearest: tuple[str, ...] = ()


@dataclass
class Findings:
    """Everything that the check of some files found."""

    files: list[str] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    needed: list[Needed] = field(default_factory=list)
    blocking_gaps: dict[Gap, str] = field(default_factory=dict)  # each with the user's file that it affects, if any
    outside: set[str] = field(default_factory=set)  # packages and namespaces outside the stack, so not checked
    uses_the_stack: bool = False  # True if any Python file imports from the stack, or calls one of its ops
    overridden: dict[str, list[Site]] = field(default_factory=dict)  # by stack method, the user's overrides
    overriding_nothing: set[Site] = field(default_factory=set)  # methods that no base class in the stack has

    def add(self, other: "Findings") -> None:
        """Merge the findings of another check into these."""
        self.files += other.files
        self.faults += other.faults
        self.needed += other.needed
        self.blocking_gaps |= other.blocking_gaps
        self.outside |= other.outside
        self.uses_the_stack |= other.uses_the_stack
        self.overriding_nothing |= other.overriding_nothing
        self.overridden |= other.overridden

"""Faults, which hold the facts of what is wrong, and problems, which put those facts into words.

Analyses create faults. Equal faults are merged before they are worded, so each is reported once.
"""

import itertools
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, TypeVar

from ixprobe.support.text import joined

_Item = TypeVar("_Item")

# `unknown` marks a likely cause that is not proven, because something that was not read could change the answer.
Severity = Literal["error", "warning", "unknown"]
_WORST_FIRST: tuple[Severity, ...] = ("error", "unknown", "warning")
# docs/causes.md says what each means.
CAUSES = (
    "absent arguments attribute crashed cxx11-abi device-arch driver environment failed flavour hung library-missing "
    "limited machine module namespace not-linked op overwritten pybind11-abi python-abi requirement shadowed-library "
    "shadowed-package signature stub symbol-version toolchain undefined-name wrong"
).split()


@dataclass(frozen=True)
class Site:
    """Where the thing at fault is used. A binary has no line."""

    path: str
    line: int | None = None


@dataclass(frozen=True)
class Offer:
    """An exported symbol that could replace an unresolved one, and its library."""

    name: str
    library: str


@dataclass(frozen=True)
class Wanted:
    """An unresolved symbol, with the exports that could replace it."""

    mangled: str  # empty where a linker's message gave only the name
    name: str
    offers: tuple[Offer, ...] = ()


@dataclass(frozen=True)
class Comparison:
    wanted: str  # the unresolved symbol
    offered: str | None = None  # the most similar export
    library: str | None = None  # the library that exports it
    difference: str | None = None  # how the two differ, in words


@dataclass(frozen=True)
class Fix:
    """What to do about a fault: some words, and then the shell commands that do it. Either may be empty."""

    words: str = ""
    commands: tuple[str, ...] = ()

    @staticmethod
    def of(advice: "Fix | str") -> "Fix":
        return Fix(advice) if isinstance(advice, str) else advice

    @staticmethod
    def run(*commands: str) -> "Fix":
        """Return a fix that needs no words."""
        return Fix(commands=commands)

    def after(self, words: str) -> "Fix":
        """Return this fix with some words before it."""
        return Fix(joined(": ", words, self.words), self.commands)

    def __str__(self) -> str:
        return joined(": ", self.words, " && ".join(self.commands))


@dataclass(frozen=True, kw_only=True)
class Fault(ABC):
    """The facts of one problem. `analysis/causes/` has a subclass for each kind.

    Equal faults are reported as one problem. The fields that may differ between two occurrences of the same fault
    are therefore left out of equality.
    """

    cause: str
    severity: Severity = field(default="error", compare=False)
    sites: tuple[Site, ...] = field(default=(), compare=False)
    wanted: tuple[Wanted, ...] = field(default=(), compare=False)
    notes: tuple[str, ...] = field(default=(), compare=False)  # extra details, such as consequences
    origins: tuple[str, ...] = field(default=(), compare=False)  # the image layers that added its files
    # The next three are set once the package that owns the files is known, since users act on packages.
    advice: Fix | str = field(default="", compare=False)  # a fix that replaces the one from `fix()`
    package: str | None = field(default=None, compare=False)
    is_mended_by_rebuilding: bool = field(default=False, compare=False)  # true if rebuilding `package` is the fix
    # True if a log shows that the fault really happened. A mismatch that explains it is then an error.
    was_met: bool = field(default=False, compare=False)

    @abstractmethod
    def name(self) -> str:
        """Return the symbol, dotted name, op, soname or package at fault."""

    @abstractmethod
    def summary(self) -> str:
        """Return one line that says what is wrong."""

    @abstractmethod
    def fix(self) -> Fix | str:
        """Return what the user should do about the fault."""

    def details(self) -> list[str]:
        """Return the lines of evidence to show under the summary."""
        return []

    def nearest(self) -> list[str]:
        """Return the existing names that are most similar to the missing one."""
        return []

    def comparisons(self) -> list[Comparison]:
        """Return each unresolved symbol beside the export that is most similar to it."""
        return []

    def to_change(self) -> str | None:
        """Return the path or dotted name whose package the user has to change."""
        return next((site.path for site in self.sites), None)

    def provider(self) -> str | None:
        """Return the path or dotted name of the library or module that lacks what is wanted."""
        return None

    def explains(self, other: "Fault") -> bool:
        """Tell whether the other fault is only a consequence of this one."""
        return False


@dataclass(frozen=True)
class Problem:
    """A fault in words, as every command gives it."""

    cause: str
    summary: str
    fix: str
    severity: Severity = "error"
    symbols: list[str] = field(default_factory=list)
    nearest: list[str] = field(default_factory=list)
    comparisons: list[Comparison] = field(default_factory=list)
    details: list[str] = field(default_factory=list)
    name: str = ""
    package: str | None = None
    sites: list[Site] = field(default_factory=list)
    commands: list[str] = field(default_factory=list)  # the shell commands that apply the fix, in order


def _severity_rank(fault: Fault) -> int:
    return _WORST_FIRST.index(fault.severity)


def _merge_equal(faults: Sequence[Fault]) -> Fault:
    """Return the most severe of these equal faults, with the sites, symbols and notes of them all."""
    return replace(
        min(faults, key=_severity_rank),
        sites=_unique_items(fault.sites for fault in faults),
        wanted=_unique_items(fault.wanted for fault in faults),
        notes=_unique_items(fault.notes for fault in faults),
    )


def _unique_items(groups: Iterable[Iterable[_Item]]) -> tuple[_Item, ...]:
    """Return the items of all groups in order, without duplicates."""
    return tuple(dict.fromkeys(itertools.chain.from_iterable(groups)))


def merged(faults: Iterable[Fault]) -> list[Fault]:
    """Merge equal faults into one, and sort the result with the most severe first."""
    groups: dict[tuple[Fault, bool], list[Fault]] = defaultdict(list)
    for fault in faults:
        # An unproven fault is not merged with a proven one, or its symbols would look proven too.
        groups[fault, fault.severity == "unknown"].append(fault)
    return sorted(map(_merge_equal, groups.values()), key=_severity_rank)


def as_warnings(faults: Iterable[Fault]) -> list[Fault]:
    """Return copies of the faults that are warnings, and that do not count as seen in a log."""
    return [replace(fault, severity="warning", was_met=False) for fault in faults]


def as_errors(faults: Iterable[Fault]) -> list[Fault]:
    """Return copies of the faults that are errors."""
    return [replace(fault, severity="error") for fault in faults]


def without_consequences(faults: Sequence[Fault]) -> list[Fault]:
    """Return the faults that are not a consequence of any fault in the list."""
    # Only a fault whose class overrides `explains` can be a cause, so the others need not be asked.
    causes = [fault for fault in faults if type(fault).explains is not Fault.explains]
    return [fault for fault in faults if not any(cause.explains(fault) for cause in causes)]


def worded(faults: Iterable[Fault], package_of: Callable[[str], str | None]) -> list[Problem]:
    """Merge the faults and return a problem for each. `package_of` names the package of a path or dotted name."""
    return [_to_problem(fault, package_of) for fault in merged(faults)]


def _to_problem(fault: Fault, package_of: Callable[[str], str | None]) -> Problem:
    fix = Fix.of(fault.advice or fault.fix())
    return Problem(
        cause=fault.cause,
        severity=fault.severity,
        name=fault.name(),
        package=fault.package or package_of(fault.to_change() or ""),
        sites=list(fault.sites),
        symbols=list(dict.fromkeys(symbol.mangled for symbol in fault.wanted if symbol.mangled)),
        nearest=fault.nearest(),
        comparisons=fault.comparisons(),
        summary=fault.summary(),
        details=[*fault.origins[:1], *fault.details(), *fault.notes, *fault.origins[1:]],
        fix=str(fix),
        commands=list(fix.commands),
    )

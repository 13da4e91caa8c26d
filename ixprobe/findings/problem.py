"""One fault, one problem. Analyses gather the facts of a fault; its sentences are made last."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

# `unknown` is the likely cause, if what was not read does not help.
Severity = Literal["error", "warning", "unknown"]
_WORST_FIRST: tuple[Severity, ...] = ("error", "unknown", "warning")
# docs/causes.md says what each means.
CAUSES = (
    "absent arguments attribute cxx11-abi device-arch driver flavour library-missing machine module namespace "
    "not-linked op pybind11-abi python-abi requirement shadowed-library shadowed-package signature stub "
    "symbol-version undefined-name"
).split()


@dataclass(frozen=True)
class Site:
    """Where the thing at fault is used. A binary has no line."""

    path: str
    line: int | None = None


@dataclass(frozen=True)
class Offer:
    """An export that could stand in for a symbol."""

    name: str
    library: str


@dataclass(frozen=True)
class Wanted:
    """A symbol that does not resolve."""

    mangled: str  # empty where a linker's message gave only the name
    name: str
    offers: tuple[Offer, ...] = ()


@dataclass(frozen=True)
class Comparison:
    wanted: str
    offered: str | None = None
    library: str | None = None
    difference: str | None = None


@dataclass(frozen=True, kw_only=True)
class Fault(ABC):
    """The facts of one problem, with a subclass for each kind in `analysis/causes/`.

    Equal faults are one problem. So the fields that pile up when a fault is met again take no part in equality.
    """

    cause: str
    severity: Severity = field(default="error", compare=False)
    sites: tuple[Site, ...] = field(default=(), compare=False)
    wanted: tuple[Wanted, ...] = field(default=(), compare=False)
    notes: tuple[str, ...] = field(default=(), compare=False)  # such as what follows from it
    origins: tuple[str, ...] = field(default=(), compare=False)  # in an image, the layers that brought its files
    # Set once it is known whose files these are, since users act on packages.
    advice: str = field(default="", compare=False)
    package: str | None = field(default=None, compare=False)
    is_mended_by_rebuilding: bool = field(default=False, compare=False)  # that package
    was_met: bool = field(default=False, compare=False)  # a log shows it, so a mismatch that explains it is an error

    @abstractmethod
    def name(self) -> str:
        """The symbol, dotted name, op, soname or package at fault."""

    @abstractmethod
    def summary(self) -> str: ...

    @abstractmethod
    def fix(self) -> str: ...

    def details(self) -> list[str]:
        return []

    def nearest(self) -> list[str]:
        return []

    def comparisons(self) -> list[Comparison]:
        return []

    def to_change(self) -> str | None:
        """The path or dotted name whose package the user has to change."""
        return next((site.path for site in self.sites), None)

    def provider(self) -> str | None:
        """The path or dotted name of what lacks the thing that is wanted."""
        return None

    def explains(self, other: "Fault") -> bool:
        """Whether the other fault is a mere consequence of this one."""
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


def _joined(same: Sequence[Fault]) -> Fault:
    return replace(
        min(same, key=lambda each: _WORST_FIRST.index(each.severity)),
        sites=tuple(dict.fromkeys(site for each in same for site in each.sites)),
        wanted=tuple(dict.fromkeys(symbol for each in same for symbol in each.wanted)),
        notes=tuple(dict.fromkeys(note for each in same for note in each.notes)),
    )


def merged(faults: Iterable[Fault]) -> list[Fault]:
    """Each fault once, worst first."""
    groups: dict[tuple[Fault, bool], list[Fault]] = defaultdict(list)
    for fault in faults:
        # A guess is kept apart, or its symbols would pass for proven.
        groups[fault, fault.severity == "unknown"].append(fault)
    return sorted(map(_joined, groups.values()), key=lambda fault: _WORST_FIRST.index(fault.severity))


def as_warnings(faults: Iterable[Fault]) -> list[Fault]:
    return [replace(fault, severity="warning", was_met=False) for fault in faults]


def as_errors(faults: Iterable[Fault]) -> list[Fault]:
    return [replace(fault, severity="error") for fault in faults]


def without_consequences(faults: Sequence[Fault]) -> list[Fault]:
    causes = [fault for fault in faults if type(fault).explains is not Fault.explains]
    return [fault for fault in faults if not any(cause.explains(fault) for cause in causes)]


def worded(faults: Iterable[Fault], package_of: Callable[[str], str | None]) -> list[Problem]:
    return [_in_words(fault, package_of) for fault in merged(faults)]


def _in_words(fault: Fault, package_of: Callable[[str], str | None]) -> Problem:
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
        fix=fault.advice or fault.fix(),
    )

"""The result types of `check`. Their public fields are the keys of its JSON output."""

from dataclasses import dataclass, field
from typing import Literal

from ixprobe.commands.ignore_file import Ignored
from ixprobe.findings.gap import Gap
from ixprobe.findings.problem import Problem
from ixprobe.report.model import Fact

ImportStatus = Literal["resolved", "missing", "unknown"]


@dataclass(frozen=True)
class Import:
    """A symbol or name that a checked file needs, and the library that provides it."""

    mangled: str
    name: str
    version: str | None
    weak: bool
    status: ImportStatus
    library: str | None


@dataclass(frozen=True)
class LoadedLibrary:
    """One library in the dependency tree of a checked binary."""

    name: str
    path: str | None  # None if it is not found
    rule: str  # the search rule by which the loader finds it, or the reason why it is not found
    needed_by: str | None  # None for the checked file itself


@dataclass(frozen=True)
class FileVerdict:
    """The result for one checked file."""

    path: str
    verdict: Literal["ok", "fails", "unknown"]
    imports: list[Import]
    problems: list[Problem]
    libraries: list[LoadedLibrary] = field(default_factory=list)
    not_covered: dict[str, str] = field(default_factory=dict)  # the reason of each blocking gap, by its subject
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Checked:
    """The result of `check`."""

    files: list[FileVerdict]
    problems: list[Problem]
    gaps: list[Gap]
    exit_code: int
    ignored: list[Ignored] = field(default_factory=list)
    outside: list[str] = field(default_factory=list)  # packages and namespaces outside the stack, so not checked
    notes: list[str] = field(default_factory=list)
    _interpreter: Fact | None = None

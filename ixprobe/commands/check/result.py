"""What `check` answers."""

from dataclasses import dataclass, field
from typing import Literal

from ixprobe.commands.ignore_file import Ignored
from ixprobe.findings.gap import Gap
from ixprobe.findings.problem import Problem
from ixprobe.report.model import Fact

ImportStatus = Literal["resolved", "missing", "unknown"]


@dataclass(frozen=True)
class Import:
    mangled: str
    name: str
    version: str | None
    weak: bool
    status: ImportStatus
    library: str | None


@dataclass(frozen=True)
class LoadedLibrary:
    name: str
    path: str | None
    rule: str
    needed_by: str | None


@dataclass(frozen=True)
class FileVerdict:
    path: str
    verdict: Literal["ok", "fails", "unknown"]
    imports: list[Import]
    problems: list[Problem]
    libraries: list[LoadedLibrary] = field(default_factory=list)
    not_covered: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Checked:
    files: list[FileVerdict]
    problems: list[Problem]
    gaps: list[Gap]
    exit_code: int
    ignored: list[Ignored] = field(default_factory=list)
    outside: list[str] = field(default_factory=list)  # packages and namespaces that the stack lacks, and are not judged
    notes: list[str] = field(default_factory=list)
    _interpreter: Fact | None = None

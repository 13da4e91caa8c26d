"""What `doctor` answers."""

from dataclasses import dataclass
from typing import Literal

from ixprobe.commands.ignore_file import Ignored
from ixprobe.findings.gap import Gap
from ixprobe.findings.problem import Problem
from ixprobe.report.model import Fact


@dataclass(frozen=True)
class Examined:
    verdict: Literal["ok", "fails", "unknown"]
    problems: list[Problem]  # in the order in which to fix them
    checked: list[str]
    not_checked: list[str]
    environment: dict[str, str]
    packages: dict[str, str]  # the stack's distributions, with their versions
    ignored: list[Ignored]
    gaps: list[Gap]  # those that could hide an error
    exit_code: int
    _headline: str = ""
    _interpreter: Fact | None = None

"""The result type of `doctor`. Its public fields are the keys of the JSON output."""

from dataclasses import dataclass, field
from typing import Literal

from ixprobe.commands.ignore_file import Ignored
from ixprobe.findings.gap import Gap
from ixprobe.findings.problem import Problem
from ixprobe.report.model import Fact, Trial


@dataclass(frozen=True)
class Examined:
    """The result of `doctor`."""

    verdict: Literal["ok", "fails", "unknown"]
    problems: list[Problem]  # in the order in which to fix them
    checked: list[str]
    not_checked: list[str]
    environment: dict[str, str]
    packages: dict[str, str]  # the stack's distributions, with their versions
    ignored: list[Ignored]
    gaps: list[Gap]  # only the gaps that could hide an error
    exit_code: int
    trials: list[Trial] = field(default_factory=list)
    _needs_a_device: bool = False  # True if the stack is built to compute on an accelerator
    _headline: str = ""  # the main packages and the devices, shown under the verdict
    _interpreter: Fact | None = None

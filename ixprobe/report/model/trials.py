"""The section trials.yaml: what was run on the host to see whether it works."""

from dataclasses import dataclass
from typing import Literal

from ixprobe.findings.problem import Problem

TrialStatus = Literal["passed", "failed", "not-tried"]


@dataclass(frozen=True)
class Trial:
    """One thing that was run in a child of the stack's interpreter."""

    name: str
    status: TrialStatus
    reason: str | None  # the error, or why it was not tried, or what it showed
    kind: str = "import"  # import, platform, compute, compile or communicate
    on_a_device: bool = False  # True if it passed on an accelerator


@dataclass(frozen=True)
class Trials:
    """trials.yaml"""

    trials: list[Trial]
    problems: list[Problem]  # why the failed ones failed

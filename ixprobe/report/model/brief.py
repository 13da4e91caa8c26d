"""The section brief.yaml: the results of `doctor`, which a brief report stores in place of the larger sections."""

from dataclasses import dataclass, field
from typing import Literal

from ixprobe.findings.gap import Gap
from ixprobe.findings.problem import Problem
from ixprobe.report.model.trials import Trial


@dataclass(frozen=True)
class Brief:
    """brief.yaml"""

    probes: dict[str, str]  # the state of each probe in the full scan
    verdict: Literal["ok", "fails", "unknown"]
    problems: list[Problem]
    problems_left_out: int
    hiding: list[Gap]  # gaps that could hide a problem
    checked: list[str]
    not_checked: list[str]
    trials: list[Trial] = field(default_factory=list)

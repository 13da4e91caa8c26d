"""What stands for a whole report in a brief one."""

from dataclasses import dataclass
from typing import Literal

from ixprobe.findings.gap import Gap
from ixprobe.findings.problem import Problem


@dataclass(frozen=True)
class Brief:
    """brief.yaml"""

    probes: dict[str, str]  # their states in the scan that it was made from
    verdict: Literal["ok", "fails", "unknown"]
    problems: list[Problem]
    problems_left_out: int
    hiding: list[Gap]
    checked: list[str]
    not_checked: list[str]

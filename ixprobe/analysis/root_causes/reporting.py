"""From the faults that a question found to the problems that a command reports."""

from collections.abc import Iterable

from ixprobe.analysis.packages import ownership
from ixprobe.analysis.packages.image_layers import Layers
from ixprobe.analysis.root_causes.blame import Blame
from ixprobe.findings import problem
from ixprobe.findings.problem import Fault, Problem
from ixprobe.report import model
from ixprobe.report.reader import ReportReader


def problems(report: ReportReader, faults: Iterable[Fault]) -> list[Problem]:
    """Every fault once, worst first."""
    return problem.worded(faults, package_of=lambda where: ownership.owner(report, where))


def roots(report: ReportReader, faults: Iterable[Fault]) -> list[Fault]:
    return Blame(report).at_the_root(problem.without_consequences(problem.merged(faults)))


def root_problems(report: ReportReader, faults: Iterable[Fault]) -> list[Problem]:
    """What a command gives as `problems[]`: consequences are left to their causes."""
    found, image = roots(report, faults), report.section(model.Image)
    if found and image and image.layers:
        found = list(map(Layers(report, image).noted, found))
    return problems(report, found)

"""Turns the faults that a command found into the problems that it reports."""

from collections.abc import Iterable

from ixprobe.analysis.packages import ownership
from ixprobe.analysis.packages.image_layers import Layers
from ixprobe.analysis.root_causes.blame import Blame
from ixprobe.findings import problem
from ixprobe.findings.problem import Fault, Problem
from ixprobe.report import model
from ixprobe.report.reader import ReportReader


def problems(report: ReportReader, faults: Iterable[Fault]) -> list[Problem]:
    """Word each distinct fault as a problem, worst first, without looking for root causes."""
    return problem.worded(faults, package_of=lambda where: ownership.owner(report, where))


def roots(report: ReportReader, faults: Iterable[Fault]) -> list[Fault]:
    """Return the root causes of the faults: merge equal ones, drop consequences, and trace the rest to the install."""
    return Blame(report).root_causes(problem.without_consequences(problem.merged(faults)))


def root_problems(report: ReportReader, faults: Iterable[Fault]) -> list[Problem]:
    """Return a command's `problems[]`: one for each root cause. In an image, each also names the layers involved."""
    causes = roots(report, faults)
    image = report.section(model.Image)
    if causes and image and image.layers:
        layers = Layers(report, image)
        causes = [layers.add_origins(cause) for cause in causes]
    return problems(report, causes)

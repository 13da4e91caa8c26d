"""Explain the trials that failed, in the way that `explain` explains a log, so that both give the same problems."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ixprobe.analysis.causes.raised import RaisedError
from ixprobe.analysis.causes.requirements import Requirements
from ixprobe.analysis.log_errors import log_reader
from ixprobe.analysis.log_errors.explainer import Explainer
from ixprobe.analysis.packages.inventory import Inventory
from ixprobe.analysis.python.graph import Graph
from ixprobe.analysis.root_causes import reporting
from ixprobe.commands import inputs
from ixprobe.commands.explain.question import extent_for
from ixprobe.findings.problem import Fault, Problem
from ixprobe.formats import logs
from ixprobe.report.model import Trial


@dataclass(frozen=True)
class FailedTrial:
    """A trial that failed, with all that its child said."""

    trial: Trial
    package: str
    traceback: str


def _unexplained(failed: FailedTrial) -> Fault:
    """Return the fault of a trial that left no error to go by, as after a crash or a hang."""
    return RaisedError(
        raiser=failed.package,
        message=f"`{failed.trial.name}` failed: {failed.trial.reason}",
        sites=tuple(logs.innermost_frame_of_crash(failed.traceback)),
        quotes_an_error=False,
    )


def _unfit_add_ons(graph: Graph, failed: FailedTrial) -> list[Fault]:
    """Return the add-ons of the tried package that are of another release. A compiled one may crash the process."""
    inventory = Inventory.of(graph.report)
    package = inventory.owner_of_module(failed.package)
    if package is None:
        return []
    unfit = Requirements(inventory).unfit_add_ons(package)
    return [replace(fault, severity="error", notes=(f"so: {failed.trial.reason}",)) for fault in unfit]


def _faults_of(graph: Graph, failed: FailedTrial) -> list[Fault]:
    """Return the errors behind one trial. There is at least one, since it did fail."""
    faults = Explainer(graph, log_reader.read(failed.traceback), tried=failed.package).explain().faults
    errors = [fault for fault in reporting.roots(graph.report, faults) if fault.severity == "error"]
    errors = errors or _unfit_add_ons(graph, failed)
    if not errors:
        return [_unexplained(failed)]
    note = f"`{failed.trial.name}` fails"
    return [replace(fault, notes=(note, *fault.notes)) for fault in errors]


def problems_of(failures: Sequence[FailedTrial], *, python: str, sdk: str | None) -> list[Problem]:
    """Scan what the failures mention, and return their root causes."""
    if not failures:
        return []
    whole_log = log_reader.read("\n".join(failed.traceback for failed in failures))
    report = inputs.this_host(python, replace(extent_for(whole_log), sdk=sdk))
    graph = Graph(report)
    faults: list[Fault] = []
    for failed in failures:
        faults += _faults_of(graph, failed)
    return reporting.root_problems(report, faults)

"""The faults that a report shows without a further question."""

from collections.abc import Iterator

from ixprobe.analysis.causes import files as file_causes
from ixprobe.analysis.python import chain_check
from ixprobe.analysis.python.diagnosis import Diagnosis
from ixprobe.analysis.python.graph import Graph
from ixprobe.analysis.root_causes import reporting
from ixprobe.findings.problem import Fault, Problem, as_warnings
from ixprobe.report import model
from ixprobe.report.reader import ReportReader


def _of_compiled_modules(graph: Graph) -> Iterator[Fault]:
    """Warnings, unless a chain meets them too, since a package may do without such a module."""
    diagnosis = Diagnosis(graph)
    for name in diagnosis.compiled_modules():
        yield from as_warnings(diagnosis.of_unusable_module(name))


def _without_device_code(report: ReportReader) -> Iterator[Fault]:
    """That only some containers lack it is usual in a vendor's library, and the table of libraries tells it."""
    for library in report.libraries:
        if library.role == "stack":
            faults = file_causes.without_code(report, library, read_in=report)
            yield from (fault for fault in faults if fault.severity != "warning")


def _of_python(graph: Graph, chains: list[model.Chain]) -> Iterator[Fault]:
    for chain in chains:
        if chain.broken:
            yield from chain_check.faults_of_the_stack(graph, chain.name)
    yield from _of_compiled_modules(graph)
    yield from Diagnosis(graph).stale_entry_points()


def problems(graph: Graph, chains: list[model.Chain]) -> list[Problem]:
    return reporting.root_problems(graph.report, [*_without_device_code(graph.report), *_of_python(graph, chains)])


def of_report(report: ReportReader) -> tuple[list[model.Chain], list[Problem]]:
    """As the scan stored them, unless the user assumes something else."""
    stored = report.section(model.Dispatch)
    if stored and stored.problems is not None and not report.assumptions:
        return stored.chains, stored.problems
    chains = stored.chains if stored else []
    if not report.packages:
        return chains, reporting.root_problems(report, list(_without_device_code(report)))
    graph = Graph(report)
    if stored and report.assumptions:
        chains = chain_check.of_stack(graph)
    return chains, problems(graph, chains)

"""Collects the problems that a report shows by itself. `scan` stores them, and `show` prints them."""

from collections.abc import Iterator

from ixprobe.analysis.causes import files as file_causes
from ixprobe.analysis.health.imports import with_optional_packages_as_warnings
from ixprobe.analysis.python import chain_check
from ixprobe.analysis.python.diagnosis import Diagnosis
from ixprobe.analysis.python.graph import Graph
from ixprobe.analysis.root_causes import reporting
from ixprobe.findings.problem import Fault, Problem, as_warnings
from ixprobe.report import model
from ixprobe.report.reader import ReportReader


def _compiled_module_faults(graph: Graph) -> Iterator[Fault]:
    """Yield a warning for each compiled module that cannot be imported.

    A package may work without such a module. It becomes an error only if a call chain also reaches it.
    """
    diagnosis = Diagnosis(graph)
    for name in diagnosis.compiled_modules():
        yield from as_warnings(diagnosis.of_unusable_module(name))


def _device_code_faults(report: ReportReader) -> Iterator[Fault]:
    """Yield a fault for each stack library that has no code at all for one of the host's devices.

    Code that only some containers lack is usual in a vendor's library, and the table of libraries shows it.
    """
    for library in report.libraries:
        if library.role == "stack":
            faults = file_causes.missing_device_code(report, library, read_in=report)
            yield from (fault for fault in faults if fault.severity != "warning")


def _python_faults(graph: Graph, chains: list[model.Chain]) -> Iterator[Fault]:
    """Yield the faults of broken call chains, compiled modules and entry points."""
    for chain in chains:
        if chain.broken:
            yield from chain_check.faults_of_the_stack(graph, chain.name)
    yield from _compiled_module_faults(graph)
    yield from Diagnosis(graph).stale_entry_points()


def problems(graph: Graph, chains: list[model.Chain]) -> list[Problem]:
    """Return the root problems of a stack's device code and Python code."""
    in_python = with_optional_packages_as_warnings(graph, list(_python_faults(graph, chains)))
    return reporting.root_problems(graph.report, [*_device_code_faults(graph.report), *in_python])


def of_report(report: ReportReader) -> tuple[list[model.Chain], list[Problem]]:
    """Return the report's call chains and problems.

    Use the problems that the scan stored, unless it stored no such list or the user has added assumptions.
    """
    stored = report.section(model.Dispatch)
    if stored and stored.problems is not None and not report.assumptions:
        return stored.chains, stored.problems
    chains = stored.chains if stored else []
    if not report.packages:
        return chains, reporting.root_problems(report, list(_device_code_faults(report)))
    graph = Graph(report)
    if stored and report.assumptions:
        chains = chain_check.of_stack(graph)
    return chains, problems(graph, chains)

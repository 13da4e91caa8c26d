"""The faults that a report shows without a further question."""

from collections.abc import Iterator

from ixprobe.analysis import chain_judge, packages
from ixprobe.analysis.causes import files as file_causes
from ixprobe.analysis.causes.python import Diagnosis
from ixprobe.analysis.python.graph import Graph
from ixprobe.findings.problem import Fault, Problem, as_warnings
from ixprobe.report import model
from ixprobe.report.reader import ReportReader
from ixprobe.scanning import cache
from ixprobe.support.records import plain, typed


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


def _of_stack(report: ReportReader, summaries: list[model.Chain]) -> Iterator[Fault]:
    yield from _without_device_code(report)
    if not report.packages:
        return
    graph = Graph(report)
    for chain in summaries:
        if chain.broken:
            yield from chain_judge.faults_of_the_stack(graph, chain.name)
    yield from _of_compiled_modules(graph)
    yield from Diagnosis(graph).stale_entry_points()


def problems(report: ReportReader, summaries: list[model.Chain]) -> list[Problem]:
    """Kept in the cache, since each broken chain is traced anew for them."""

    def work_out() -> list[object]:
        return list(map(plain, packages.root_problems(report, _of_stack(report, summaries))))

    found = cache.remembered(("overview", report.content_key()), work_out)
    return [typed(Problem, each, "the cache") for each in found]

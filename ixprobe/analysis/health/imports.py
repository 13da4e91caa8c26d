"""The stack's imports: those that failed in the scan, and those across packages that would."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from ixprobe import profiles
from ixprobe.analysis.causes.python import NotInstalled
from ixprobe.analysis.causes.unconfirmed import FromLog
from ixprobe.analysis.health.needed import Needed
from ixprobe.analysis.log_errors import log_reader
from ixprobe.analysis.log_errors.explainer import Explainer
from ixprobe.analysis.lookups import ops
from ixprobe.analysis.python import uses
from ixprobe.analysis.python.diagnosis import Diagnosis
from ixprobe.analysis.python.graph import Graph
from ixprobe.findings.gap import Gap
from ixprobe.findings.problem import Fault, Site, as_errors, as_warnings
from ixprobe.formats.logs import Log
from ixprobe.formats.python.model import Definition
from ixprobe.report import model
from ixprobe.report.reader import ReportReader


def _is_for_want_of_the_assumed(report: ReportReader, log: Log) -> bool:
    has_a_driver = any(
        report.assumes_library(each.devices.driver_api.library)
        for each in profiles.vendors()
        if each.devices.driver_api
    )
    return any(report.assumes_library(error.name) or (error.kind == "driver" and has_a_driver) for error in log.errors)


def _log_of(report: ReportReader, gap: Gap) -> Log:
    python = report.section(model.Python)
    frames = next(
        (each.frames for each in (python.failed_imports if python else ()) if each.subject == gap.subject), []
    )
    log = log_reader.read(gap.reason)
    log.frames = dict.fromkeys(log.errors, frames)
    return log


def _unexplained(gap: Gap, frames: list[Site]) -> Fault:
    module = gap.subject.partition(":")[0]
    return FromLog(
        cause="module",
        severity="error",
        subject=module,
        observation=f"{gap.subject}: {gap.reason}",
        next_step=f"see the whole error: python -c 'import {module}'",
        about=module,
        sites=tuple(frames[-1:]),
    )


def _of_failure(graph: Graph, needed: Needed, gap: Gap) -> list[Fault]:
    log = _log_of(graph.report, gap)
    if _is_for_want_of_the_assumed(graph.report, log):
        return []
    faults = Explainer(graph, log).explain().faults if log.errors else []
    if not needed.is_a_start(gap.subject):  # an optional module may well lack an optional package
        return as_warnings(each for each in faults if each.severity == "error" and not isinstance(each, NotInstalled))
    sure = [fault for fault in faults if fault.severity == "error"]
    if sure:
        return sure
    # The import did fail, whatever else is uncertain.
    frames = next(iter(log.frames.values()), [])
    about = next(filter(None, (fault.provider() for fault in faults)), None)
    fault = _unexplained(gap, frames)
    assert isinstance(fault, FromLog)
    return as_errors([replace(fault, about=about or fault.about, cause=faults[0].cause if faults else fault.cause)])


def failed_in_the_scan(graph: Graph, needed: Needed) -> Iterator[Fault]:
    by_error: dict[str, Gap] = {}
    for gap in sorted(graph.report.gaps("import"), key=lambda gap: not needed.is_a_start(gap.subject)):
        is_a_module = gap.subject.partition(":")[0].replace(".", "").isidentifier()
        if is_a_module and not graph.modules.compiled_file(gap.subject):  # the loader's rules judge those
            by_error.setdefault(gap.reason, gap)
    for gap in by_error.values():
        yield from _of_failure(graph, needed, gap)


def _crossing(graph: Graph) -> dict[Definition, set[str]]:
    """The modules that may use another package in vain, each with the words by which it would."""
    packages = [each.name for each in graph.report.packages]
    plain = profiles.tensor_library().plain_packages
    found: dict[Definition, set[str]] = defaultdict(set)
    for user in packages:
        for other in set(packages) - {user}:
            for module in graph.modules.mentioning(other, within=user):
                found[module].add("")
    for name, neighbour in graph.report.neighbours.items():
        package, word = name.partition(".")[0], name.rpartition(".")[2]
        if neighbour.kind != "function" or package not in plain:
            for module in graph.modules.mentioning(package, name.rpartition(".")[0], word, whole_words=True):
                found[module].add(word)
    return found


def _failing_uses(graph: Graph, module: Definition, words: set[str]) -> set[uses.FailingUse]:
    own = module.name.partition(".")[0]

    def is_elsewhere(name: str) -> bool:
        return name.partition(".")[0] != own and not name.startswith(ops.PYTHON_PREFIX)

    if "" in words:
        found = [use for scope in uses.scopes_of(graph, module) for use in uses.failing(graph, scope, is_elsewhere)]
    else:
        found = [use for word in sorted(words) for use in uses.failing_of_name(graph, module, word, is_elsewhere)]
    return {use for use in found if not use.is_guarded}


def across_packages(graph: Graph, needed: Needed) -> Iterator[Fault]:
    setting, diagnosis = graph.resolver.setting, Diagnosis(graph)
    for module, words in _crossing(graph).items():
        if setting.excludes_class(module.name):
            continue
        for use in sorted(_failing_uses(graph, module, words), key=lambda use: (use.call.line, use.leaf.name)):
            faults = diagnosis.of_leaf(use.leaf, [use.call])
            yield from faults if use.is_at_import and needed.module(module.name) else as_warnings(faults)

"""Checks the stack's imports: those that failed in the scan, and uses of other packages that would fail."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from ixprobe import profiles
from ixprobe.analysis.causes.python import NotInstalled
from ixprobe.analysis.causes.raised import RaisedError
from ixprobe.analysis.health.needed import Needed
from ixprobe.analysis.log_errors import log_reader
from ixprobe.analysis.log_errors.explainer import Explainer
from ixprobe.analysis.lookups import ops
from ixprobe.analysis.python import uses
from ixprobe.analysis.python.diagnosis import Diagnosis
from ixprobe.analysis.python.graph import Graph
from ixprobe.findings.gap import Gap
from ixprobe.findings.problem import Fault, Site, as_warnings
from ixprobe.formats.logs import Log
from ixprobe.formats.python.model import Definition
from ixprobe.report import model
from ixprobe.report.reader import ReportReader

_ANY_NAME = ""  # in a set of names to check, this stands for every name that the module uses


def _lacks_an_assumed_library(report: ReportReader, log: Log) -> bool:
    """Tell whether the import failed for lack of a library or driver that the target host is assumed to have."""
    driver_apis = [vendor.devices.driver_api for vendor in profiles.vendors() if vendor.devices.driver_api]
    assumes_driver = any(report.assumes_library(api.library) for api in driver_apis)
    for error in log.errors:
        if report.assumes_library(error.name):
            return True
        if error.kind == "driver" and assumes_driver:
            return True
    return False


def _frames_of(report: ReportReader, gap: Gap) -> list[Site]:
    """Return the traceback that the scan recorded for a failed import."""
    python = report.section(model.Python)
    failures = python.failed_imports if python else []
    return next((failed.frames for failed in failures if failed.subject == gap.subject), [])


def _failure_log(report: ReportReader, gap: Gap) -> Log:
    """Parse a failed import's message as a log, with its traceback."""
    log = log_reader.read(gap.reason)
    log.frames = dict.fromkeys(log.errors, _frames_of(report, gap))
    return log


def _was_also_tried(report: ReportReader, gap: Gap) -> bool:
    """Tell whether a trial has met the same failure. Its problem is then the one to tell."""
    section = report.section(model.Trials)
    for trial in section.trials if section else ():
        is_the_same_import = trial.name == f"import {gap.subject}" and trial.status != "passed"
        if is_the_same_import or (trial.status == "failed" and trial.reason and trial.reason in gap.reason):
            return True
    return False


def _unexplained(gap: Gap, frames: list[Site]) -> RaisedError:
    """Return the fault for a failed import whose cause is not proven. It quotes the error."""
    package = gap.subject.replace(":", ".").partition(".")[0]
    message = f"{gap.subject}: {gap.reason}"
    return RaisedError(raiser=package, message=message, quotes_an_error=False, sites=tuple(frames[-1:]))


def _explain_failure(graph: Graph, needed: Needed, gap: Gap) -> list[Fault]:
    """Return the faults behind one failed import. They are errors only if the module is a starting point."""
    log = _failure_log(graph.report, gap)
    if _lacks_an_assumed_library(graph.report, log):
        return []
    faults = Explainer(graph, log).explain().faults if log.errors else []
    errors = [fault for fault in faults if fault.severity == "error"]
    if not needed.is_starting_point(gap.subject):  # an optional module may well lack an optional package
        return as_warnings(fault for fault in errors if not isinstance(fault, NotInstalled))
    if errors:
        return errors
    # The import did fail, so it is an error even though its cause is only a guess.
    failure = _unexplained(gap, _frames_of(graph.report, gap))
    provider = next(filter(None, (fault.provider() for fault in faults)), None)
    if provider:
        failure = replace(failure, about=provider)
    if faults:
        failure = replace(failure, cause=faults[0].cause)
    return [failure]


def failed_in_the_scan(graph: Graph, needed: Needed) -> Iterator[Fault]:
    """Yield the faults behind the imports that failed during the scan, once for each distinct error message."""
    by_message: dict[str, Gap] = {}
    for gap in sorted(graph.report.gaps("import"), key=lambda gap: not needed.is_starting_point(gap.subject)):
        is_a_module = gap.subject.partition(":")[0].replace(".", "").isidentifier()
        if _was_also_tried(graph.report, gap):
            continue
        if is_a_module and not graph.modules.compiled_file(gap.subject):  # `binaries.py` checks compiled modules
            by_message.setdefault(gap.reason, gap)
    for gap in by_message.values():
        yield from _explain_failure(graph, needed, gap)


def _examined_packages(report: ReportReader) -> list[str]:
    """Return the packages whose code is searched for faults. A model library is left out unless the user named it."""
    model_libraries = profiles.packages().source
    return [package.name for package in report.packages if package.requested or package.name not in model_libraries]


def _names_to_check(graph: Graph) -> dict[Definition, set[str]]:
    """Map each module whose text mentions another package to the names whose uses have to be checked in it."""
    packages = [package.name for package in graph.report.packages]
    plain_packages = profiles.tensor_library().plain_packages
    names_by_module: dict[Definition, set[str]] = defaultdict(set)
    users = _examined_packages(graph.report)
    for user in users:
        for other in set(packages) - {user}:
            for module in graph.modules.mentioning(other, within=user):
                names_by_module[module].add(_ANY_NAME)
    # A neighbour is a name that the stack imports from a package that was not read whole.
    for dotted, neighbour in graph.report.neighbours.items():
        package = dotted.partition(".")[0]
        parent, _, name = dotted.rpartition(".")
        if neighbour.kind != "function" or package not in plain_packages:
            for user in users:
                for module in graph.modules.mentioning(package, parent, name, within=user, whole_words=True):
                    names_by_module[module].add(name)
    return names_by_module


def _failing_uses(graph: Graph, module: Definition, names: set[str]) -> set[uses.FailingUse]:
    """Return the module's unguarded uses of these names in other packages that would fail. Ops are left out."""
    own_package = module.name.partition(".")[0]

    def is_in_another_package(dotted: str) -> bool:
        return dotted.partition(".")[0] != own_package and not dotted.startswith(ops.PYTHON_PREFIX)

    failing: list[uses.FailingUse] = []
    if _ANY_NAME in names:
        for scope in uses.scopes_of(graph, module):
            failing += uses.failing(graph, scope, is_in_another_package)
    else:
        for name in sorted(names):
            failing += uses.failing_of_name(graph, module, name, is_in_another_package)
    return {use for use in failing if not use.is_guarded}


def across_packages(graph: Graph, needed: Needed) -> Iterator[Fault]:
    """Yield a fault for each use of another package that would fail.

    It is only a warning, unless the use runs when a needed module is imported.
    """
    setting = graph.resolver.setting
    diagnosis = Diagnosis(graph)
    for module, names in _names_to_check(graph).items():
        if setting.excludes_class(module.name):
            continue
        for use in sorted(_failing_uses(graph, module, names), key=lambda use: (use.call.line, use.leaf.name)):
            faults = diagnosis.of_leaf(use.leaf, [use.call])
            if use.is_at_import and needed.module(module.name):
                yield from faults
            else:
                yield from as_warnings(faults)


def _is_tested_for(graph: Graph, package: str) -> bool:
    """Tell whether the stack asks if a package is installed, and so can do without it."""
    tests = ("find_spec", *profiles.dispatch().package_tests)
    return graph.modules.is_mentioned(*(f"{test}({quote}{package}{quote})" for test in tests for quote in "\"'"))


def with_optional_packages_as_warnings(graph: Graph, faults: list[Fault]) -> list[Fault]:
    """Make a warning of each absent package that is optional, provided that the stack's own packages do import."""
    if any("." not in gap.subject for gap in graph.report.gaps("import")):
        return faults
    judged = []
    for fault in faults:
        is_optional = isinstance(fault, NotInstalled) and _is_tested_for(graph, fault.dotted)
        judged.append(replace(fault, severity="warning") if is_optional else fault)
    return judged

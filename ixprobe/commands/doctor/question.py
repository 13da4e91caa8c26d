"""The result of `doctor`: the problems that the health checks find in a report, in the order in which to fix them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from packaging.utils import canonicalize_name

from ixprobe.analysis.causes import containers
from ixprobe.analysis.causes.driver import Driver, is_about_no_driver, is_no_device
from ixprobe.analysis.health import binaries, imports, install
from ixprobe.analysis.health.needed import Needed
from ixprobe.analysis.load_check import bundled
from ixprobe.analysis.packages.inventory import Inventory
from ixprobe.analysis.python import chain_check
from ixprobe.analysis.python.diagnosis import Diagnosis
from ixprobe.analysis.python.graph import Graph
from ixprobe.analysis.root_causes import reporting
from ixprobe.commands import ignore_file
from ixprobe.commands.doctor import facts
from ixprobe.commands.doctor.result import Examined
from ixprobe.findings.gap import Gap
from ixprobe.findings.problem import Fault, Problem
from ixprobe.findings.verdict import decide
from ixprobe.report import model
from ixprobe.report.reader import ReportReader
from ixprobe.support.text import count, some

# The causes to fix first, in order. Fixing one may also fix those after it.
_INSTALL_CAUSES = ("shadowed-package", "overwritten", "flavour", "requirement", "environment", "driver")
_FIX_FIRST = ("machine", *_INSTALL_CAUSES, "library-missing", "shadowed-library")
_WORST_FIRST = ("error", "unknown", "warning")
_PYTHON_NAME_CAUSES = ("attribute", "module", "arguments", "undefined-name")


def _fix_order(problem: Problem) -> tuple[int, int]:
    """Return a problem's sort key: by severity, then by the place of its cause."""
    place = _FIX_FIRST.index(problem.cause) if problem.cause in _FIX_FIRST else len(_FIX_FIRST)
    return _WORST_FIRST.index(problem.severity), place


def _chain_faults(graph: Graph, broken: list[str]) -> list[Fault]:
    """Return the stack's faults on the call chains that start at these names."""
    faults: list[Fault] = []
    for name in broken:
        faults += chain_check.faults_of_the_stack(graph, name)
    return faults


def _python_faults(graph: Graph, needed: Needed) -> list[Fault]:
    """Return the faults in the stack's Python: failing imports, broken call chains and stale entry points."""
    faults = list(imports.failed_in_the_scan(graph, needed))
    if not graph.report.packages:
        return faults
    faults += _chain_faults(graph, chain_check.broken_wrappers(graph))
    faults += _chain_faults(graph, chain_check.broken_entry_points(graph))
    faults += imports.across_packages(graph, needed)
    faults += Diagnosis(graph).stale_entry_points()
    return imports.with_optional_packages_as_warnings(graph, faults)


def _report_missing_driver_once(faults: list[Fault]) -> list[Fault]:
    """Keep one fault about a missing driver library. On a host without a device, that is no fault of its own."""
    without_driver = [fault for fault in faults if is_about_no_driver(fault)]
    others = [fault for fault in faults if not is_about_no_driver(fault)]
    if not without_driver or any(map(is_no_device, faults)):
        return others
    first = min(without_driver, key=lambda fault: fault.severity != "error")  # the first error, if there is one
    return [*others, *(fault for fault in without_driver if fault == first)]


def _is_the_same(read: Problem, tried: Problem) -> bool:
    """Tell whether a problem that was found by reading is the one that a trial met, or has the same cure."""
    if (read.cause, read.name) == (tried.cause, tried.name):
        return True
    return bool(read.commands) and read.commands == tried.commands


def _with_trials(read: list[Problem], section: model.Trials | None) -> list[Problem]:
    """Return the problems of the trials that failed, and then the others."""
    tried = section.problems if section else []
    return [*tried, *(problem for problem in read if not any(_is_the_same(problem, other) for other in tried))]


def _without_moot_warnings(problems: list[Problem]) -> list[Problem]:
    """Leave out the warnings about the code of a package that is the wrong build, and has to be replaced."""
    wrong_builds = {
        problem.package for problem in problems if (problem.severity, problem.cause) == ("error", "flavour")
    }
    kept = []
    for problem in problems:
        is_about_its_code = problem.severity == "warning" and problem.cause not in _INSTALL_CAUSES
        if not (is_about_its_code and problem.package and problem.package in wrong_builds):
            kept.append(problem)
    return kept


def _has_passed(trials: list[model.Trial], kind: str) -> bool:
    return any(trial.kind == kind and trial.on_a_device for trial in trials)


def _fold_warnings(problems: list[Problem]) -> list[Problem]:
    """Combine the warnings about one package into one problem, which lists the others among its details.

    Warnings about ops, and about Python names, are each combined apart from the rest. Those about the install are
    never combined.
    """
    groups: dict[object, list[Problem]] = {}
    for position, problem in enumerate(problems):
        key: object = position  # a group of its own
        if problem.severity == "warning" and problem.package and problem.cause not in _INSTALL_CAUSES:
            key = (problem.package, problem.cause in _PYTHON_NAME_CAUSES, problem.cause == "op")
        groups.setdefault(key, []).append(problem)
    return [_combine(group) for group in groups.values()]


def _combine(problems: list[Problem]) -> Problem:
    """Return the first problem, with the summaries and sites of the others added."""
    first, *others = problems
    summaries = dict.fromkeys(f"also: {problem.summary}" for problem in others)
    sites = list(first.sites)
    for problem in others:
        sites += problem.sites
    return replace(first, details=[*summaries, *first.details], sites=list(dict.fromkeys(sites)))


def _blocking_gaps(report: ReportReader, requested: Sequence[str]) -> list[Gap]:
    """Return the gaps that could hide an error: no stack found, a probe not run, unknown devices, an unread package."""
    # With --host the devices come from the other report, so this one needs no devices probe.
    required_probes = ["elf", "python"]
    if not report.target_host:
        required_probes.append("devices")
    gaps = report.missed_stack() + report.not_run(*required_probes)
    gaps += [gap for gap in report.gaps("probe") if gap.probe == "trials"]
    devices = report.section(model.Devices)
    if devices and devices.count.value is None and not devices.driver_library:
        gaps.append(Gap("devices", "fact", "devices", devices.count.source))
    for name in _unread_packages(report, requested):
        gaps.append(Gap("python", "module", name, "it is not installed, or the scan did not read it"))
    return gaps


def _unread_packages(report: ReportReader, requested: Sequence[str]) -> Iterator[str]:
    """Yield the requested packages that the scan did not read. Each may be an import name or a distribution name."""
    import_names = {package.name for package in report.packages}
    read = set(import_names)
    for distribution in Inventory.of(report).by_name.values():
        if not import_names.isdisjoint(distribution.modules):
            read.add(distribution.name)
    for name in requested:
        if read.isdisjoint([name, name.replace("-", "_"), canonicalize_name(name)]):
            yield name


def _coverage(report: ReportReader, extensions: binaries.Binaries) -> tuple[list[str], list[str]]:
    """Return the descriptions of what was checked, and of what was not."""
    inventory = Inventory.of(report)
    packages = [package.name for package in report.packages]
    devices = report.section(model.Devices)
    checked: list[str] = []
    not_checked: list[str] = []
    if devices is not None and devices.devices:
        checked.append("driver and device code")
    else:
        not_checked.append("driver and device code")
    if inventory.by_name:
        checked.append(f"requirements of {count(len(inventory.by_name), 'package')}")
    else:
        not_checked.append("requirements (the report lists no packages)")
    if extensions.checked:
        checked.append(count(extensions.checked, "extension"))
    if packages:
        checked.append(f"the Python source of {some(packages)}")
    else:
        not_checked.append("Python source")
    if packages and not report.index.summary.live:
        not_checked.append("what only importing shows")
    if extensions.unused:
        not_checked.append(f"{count(len(extensions.unused), 'optional build')} that cannot load here")
    if report.assumed_libraries:
        not_checked.append(f"{some(report.assumed_libraries, 2)} (assumed)")
    return checked, not_checked


def _needs_a_device(report: ReportReader) -> bool:
    devices = report.section(model.Devices)
    return devices is not None and Driver(report, devices).is_needed


def _diagnose(report: ReportReader, requested: Sequence[str], rules: Sequence[ignore_file.Rule]) -> Examined:
    """Run every health check on a full report."""
    graph = Graph(report)
    needed = Needed(graph)
    extensions = binaries.check(graph, needed)
    faults = [
        *containers.against_the_host(report),
        *install.of_packages(report, needed),
        *install.of_the_driver(report),
        *extensions.faults,
        *install.of_device_code(report, needed),
        *_python_faults(graph, needed),
    ]
    # Trials that ran on one host say nothing of the same stack on another.
    section = None if report.target_host else report.section(model.Trials)
    trials = section.trials if section else []
    if not _has_passed(trials, "compute"):
        faults += bundled.shadowed(graph.loadability.judge)
    if _has_passed(trials, "compile"):
        faults = [fault for fault in faults if fault.cause != "toolchain"]
    read = reporting.root_problems(report, _report_missing_driver_once(faults))
    sifted = ignore_file.sift(_with_trials(read, section), rules)
    problems = _fold_warnings(sorted(_without_moot_warnings(sifted.problems), key=_fix_order))
    blocking_gaps = list(dict.fromkeys([*_blocking_gaps(report, requested), *extensions.blocking_gaps]))
    verdict = decide(problems, blocking_gaps=blocking_gaps)
    versions = facts.versions(report, problems)
    checked, not_checked = _coverage(report, extensions)
    return Examined(
        verdict=verdict.word,
        problems=problems,
        checked=checked,
        not_checked=not_checked,
        environment=facts.environment(report),
        packages=versions,
        ignored=sifted.ignored,
        gaps=blocking_gaps,
        exit_code=verdict.exit_code,
        trials=trials,
        _needs_a_device=_needs_a_device(report),
        _headline=facts.headline(report, versions),
        _interpreter=report.interpreter(),
    )


def _stored_diagnosis(
    report: ReportReader, brief: model.Brief, requested: Sequence[str], rules: Sequence[ignore_file.Rule]
) -> Examined:
    """Return the diagnosis that a brief report stores, since it holds too little to run the checks again."""
    sifted = ignore_file.sift(brief.problems, rules)
    blocking_gaps = list(brief.hiding)
    # The stored problems take no account of --package, --host or any assumption that is given with this call.
    is_another_question = requested or report.target_host or report.assumptions or report.assumptions.present
    if is_another_question or brief.problems_left_out:
        blocking_gaps.append(
            Gap("brief", "fact", report.label, "a brief report keeps only the first problems of its own scan")
        )
    verdict = decide(sifted.problems, blocking_gaps=blocking_gaps)
    versions = facts.versions(report, sifted.problems)
    return Examined(
        verdict=verdict.word,
        problems=sifted.problems,
        checked=brief.checked,
        not_checked=brief.not_checked,
        environment=facts.environment(report),
        packages=versions,
        ignored=sifted.ignored,
        gaps=blocking_gaps,
        exit_code=verdict.exit_code,
        trials=brief.trials,
        _needs_a_device=_needs_a_device(report),
        _headline=facts.headline(report, versions),
        _interpreter=report.interpreter(),
    )


def examine(report: ReportReader, requested: Sequence[str] = (), rules: Sequence[ignore_file.Rule] = ()) -> Examined:
    """Return the health of the stack in a report. `requested` are further packages that the user wants checked."""
    brief = report.section(model.Brief)
    if brief:
        return _stored_diagnosis(report, brief, requested, rules)
    return _diagnose(report, requested, rules)

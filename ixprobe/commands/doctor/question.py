"""Is this stack healthy? If not, what do I fix first?"""

from collections.abc import Sequence
from dataclasses import replace

from packaging.utils import canonicalize_name

from ixprobe.analysis.causes import containers
from ixprobe.analysis.causes.driver import DriverFault, is_about_no_driver
from ixprobe.analysis.health import binaries, imports, install
from ixprobe.analysis.health.needed import Needed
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

# Mending one of these may mend those after it.
_OF_THE_INSTALL = ("shadowed-package", "flavour", "requirement", "driver")
_FIX_FIRST = ("machine", *_OF_THE_INSTALL, "library-missing", "shadowed-library")
_WORST_FIRST = ("error", "unknown", "warning")
_ABOUT_NAMES = ("attribute", "module", "op", "arguments", "undefined-name")


def _order(problem: Problem) -> tuple[int, bool, int]:
    place = _FIX_FIRST.index(problem.cause) if problem.cause in _FIX_FIRST else len(_FIX_FIRST)
    return _WORST_FIRST.index(problem.severity), problem.name == "no device", place


def _of_chains(graph: Graph, broken: list[str]) -> list[Fault]:
    return [fault for name in broken for fault in chain_check.faults_of_the_stack(graph, name)]


def _of_python(graph: Graph, needed: Needed) -> list[Fault]:
    failed = list(imports.failed_in_the_scan(graph, needed))
    if not graph.report.packages:
        return failed
    of_wrappers = _of_chains(graph, chain_check.broken_wrappers(graph))
    of_entry_points = _of_chains(graph, chain_check.broken_entry_points(graph))
    across = list(imports.across_packages(graph, needed))
    return [*failed, *of_wrappers, *of_entry_points, *across, *Diagnosis(graph).stale_entry_points()]


def _with_one_for_no_driver(faults: list[Fault]) -> list[Fault]:
    without_driver = [fault for fault in faults if is_about_no_driver(fault)]
    if not without_driver:
        return faults
    kept = [fault for fault in faults if not (isinstance(fault, DriverFault) and fault.kind == "no-device")]
    first = min(without_driver, key=lambda fault: fault.severity != "error")
    return [fault for fault in kept if not is_about_no_driver(fault) or fault == first]


def _folded(problems: list[Problem]) -> list[Problem]:
    """Warnings on one package are one entry, with the others' names under it."""
    groups: dict[object, list[Problem]] = {}
    for place, problem in enumerate(problems):
        is_minor = problem.severity == "warning" and problem.package and problem.cause not in _OF_THE_INSTALL
        groups.setdefault((problem.package, problem.cause in _ABOUT_NAMES) if is_minor else place, []).append(problem)
    return [
        replace(
            first,
            details=[*dict.fromkeys(f"also: {each.summary}" for each in others), *first.details],
            sites=list(dict.fromkeys(site for each in (first, *others) for site in each.sites)),
        )
        for first, *others in groups.values()
    ]


def _blocking_gaps(report: ReportReader, requested: Sequence[str]) -> list[Gap]:
    gaps = report.missed_stack() + report.not_run("elf", "python", "devices" if not report.target_host else "elf")
    devices, read = report.section(model.Devices), {package.name for package in report.packages}
    if devices and devices.count.value is None and not devices.driver_library:
        gaps.append(Gap("devices", "fact", "devices", devices.count.source))
    inventory = Inventory.of(report)
    read |= {each.name for each in inventory.by_name.values() if not read.isdisjoint(each.modules)}
    unread = [name for name in requested if read.isdisjoint([name, name.replace("-", "_"), canonicalize_name(name)])]
    return gaps + [Gap("python", "module", name, "it is not installed, or the scan did not read it") for name in unread]


def _coverage(report: ReportReader, found: binaries.Binaries) -> tuple[list[str], list[str]]:
    inventory, read = Inventory.of(report), [package.name for package in report.packages]
    devices = report.section(model.Devices)
    has_devices = devices is not None and bool(devices.devices)
    requirements = "requirements (the report lists no packages)"
    if inventory.by_name:
        requirements = f"requirements of {count(len(inventory.by_name), 'package')}"
    checks = {
        "driver and device code": has_devices,
        requirements: bool(inventory.by_name),
        count(found.checked, "extension"): bool(found.checked),
        f"imports and chains of {some(read)}" if read else "imports and chains": bool(read),
    }
    left_out = [name for name, was_made in checks.items() if not was_made and name != count(0, "extension")]
    if read and not report.index.summary.live:
        left_out.append("what only importing shows")
    if found.unused:
        left_out.append(f"{count(len(found.unused), 'optional build')} that cannot load here")
    if report.assumed_libraries:
        left_out.append(f"{some(report.assumed_libraries, 2)} (assumed)")
    return [name for name, was_made in checks.items() if was_made], left_out


def _diagnose(report: ReportReader, requested: Sequence[str], rules: Sequence[ignore_file.Rule]) -> Examined:
    graph = Graph(report)
    needed = Needed(graph)
    found = binaries.check(graph, needed)
    faults = [
        *containers.against_the_host(report),
        *install.of_packages(report, needed),
        *install.of_the_driver(report),
        *found.faults,
        *install.of_device_code(report, needed),
        *_of_python(graph, needed),
    ]
    sifted = ignore_file.sift(reporting.root_problems(report, _with_one_for_no_driver(faults)), rules)
    problems = _folded(sorted(sifted.problems, key=_order))
    blocking_gaps = list(dict.fromkeys([*_blocking_gaps(report, requested), *found.blocking_gaps]))
    verdict, versions = decide(problems, blocking_gaps=blocking_gaps), facts.versions(report, problems)
    checked, not_checked = _coverage(report, found)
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
        _headline=facts.headline(report, versions),
        _interpreter=report.interpreter(),
    )


def _as_stored(
    report: ReportReader, brief: model.Brief, requested: Sequence[str], rules: Sequence[ignore_file.Rule]
) -> Examined:
    sifted, blocking_gaps = ignore_file.sift(brief.problems, rules), list(brief.hiding)
    is_another_question = requested or report.target_host or report.assumptions or report.assumptions.present
    if is_another_question or brief.problems_left_out:
        blocking_gaps.append(
            Gap("brief", "fact", report.label, "a brief report keeps only the first problems of its own scan")
        )
    verdict, versions = decide(sifted.problems, blocking_gaps=blocking_gaps), facts.versions(report, sifted.problems)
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
        _headline=facts.headline(report, versions),
        _interpreter=report.interpreter(),
    )


def examine(report: ReportReader, requested: Sequence[str] = (), rules: Sequence[ignore_file.Rule] = ()) -> Examined:
    brief = report.section(model.Brief)
    if brief:
        return _as_stored(report, brief, requested, rules)
    return _diagnose(report, requested, rules)

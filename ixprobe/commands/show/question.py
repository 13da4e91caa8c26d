"""The overview of a report, which is the result of `show` and of `scan`."""

from dataclasses import dataclass, field

from ixprobe.analysis.devices import compatibility
from ixprobe.analysis.health import report_problems
from ixprobe.analysis.python.platform import Setting
from ixprobe.findings.gap import Gap
from ixprobe.findings.problem import Problem
from ixprobe.findings.verdict import OK
from ixprobe.report import model
from ixprobe.report.reader import ReportReader


@dataclass(frozen=True)
class LibraryOverview:
    """A summary of one library: its numbers of symbols, and its device code."""

    path: str
    role: str
    exports: int
    imports: int | None  # None for a dump that leaves them out
    architectures: list[str]
    containers: int  # the number of device code containers (fat binaries)
    containers_without_code: dict[str, int]  # by device architecture: how many containers have no code for it


@dataclass(frozen=True)
class Overview:
    """A summary of one report."""

    report: str
    created: str
    summary: model.Summary
    probes: dict[str, str]
    host: dict[str, model.Fact]
    sdk: model.Sdk | None
    devices: model.Devices | None
    libraries: list[LibraryOverview]
    python: model.Python | None
    ops: int | None
    chains: list[model.Chain]
    gaps: list[Gap]
    exit_code: int = OK.exit_code  # OK even if the report has problems
    problems: list[Problem] = field(default_factory=list)
    compiled_functions: int = 0
    platform: model.Fact | None = None
    image: model.Image | None = None


def _host_facts(report: ReportReader) -> dict[str, model.Fact]:
    """Return the facts of the host section by name, along with the Python version and the interpreter's path."""
    host = report.section(model.Host)
    if not host:
        return {}
    facts = {name: fact for name, fact in vars(host).items() if isinstance(fact, model.Fact)}
    if host.python:
        facts["python"] = model.Fact(host.python.version, host.python.path)
        facts["interpreter"] = model.Fact(host.python.path, host.python.source)
    return facts


def _library_overview(report: ReportReader, library: model.Library) -> LibraryOverview:
    architectures = compatibility.architectures(report, library) if library.device_code else []
    lacking = {name.partition(":")[0]: compatibility.containers_without_code(library, name) for name in architectures}
    leaves_out_imports = library.dump is not None and not library.imports
    return LibraryOverview(
        path=library.path,
        role=library.role,
        exports=library.exports,
        imports=None if leaves_out_imports else library.imports,
        architectures=compatibility.targets(library),
        containers=compatibility.containers(library),
        containers_without_code={name: number for name, number in lacking.items() if number},
    )


def overview(report: ReportReader) -> Overview:
    """Return the overview of a report."""
    devices = report.section(model.Devices)
    ops = report.section(model.Ops)
    brief = report.section(model.Brief)
    if brief:
        chains: list[model.Chain] = []
        problems = brief.problems
    else:
        chains, problems = report_problems.of_report(report)
    return Overview(
        report=report.label,
        created=report.index.created,
        summary=report.index.summary,
        probes=dict(report.index.probes),
        host=_host_facts(report),
        sdk=report.section(model.Sdk),
        devices=devices,
        libraries=[_library_overview(report, library) for library in report.libraries],
        python=report.section(model.Python),
        ops=ops.count if ops else None,
        # The table is tab-separated, so this text search finds the candidate rows without parsing the rest.
        compiled_functions=sum(row.kind == "native" for row in report.python_names("\tnative\t")),
        chains=chains,
        platform=Setting(report).platform,
        gaps=report.index.gaps,
        problems=problems,
        image=report.section(model.Image),
    )

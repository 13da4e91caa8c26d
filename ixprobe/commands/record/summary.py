"""The overview of a run, which is the result of `record`, and of `show` on a run file."""

from dataclasses import dataclass, field

from ixprobe import profiles
from ixprobe.analysis.runs import work
from ixprobe.analysis.runs.work import Work
from ixprobe.findings.gap import Gap
from ixprobe.findings.problem import Problem
from ixprobe.findings.verdict import OK
from ixprobe.report import runs


@dataclass(frozen=True)
class RunOverview:
    """A summary of one recorded run."""

    run: str  # the path of the run file
    program: str
    program_exit_code: int
    fallbacks: list[runs.Fallback]
    work: list[Work]
    failed_imports: list[runs.FailedImport]
    processes: list[runs.Process]
    gaps: list[Gap]
    bound: list[str]  # the kernels that ran through the plug-in of `bind`
    problems: list[Problem] = field(default_factory=list)  # always empty: a fallback is not a fault of the stack
    exit_code: int = OK.exit_code


def _bound_kernels(run: runs.Run) -> list[str]:
    """Return the functions of the plug-in's bindings.py that ran. Its own helpers start with _."""
    names = set()
    for process in run.processes:
        for function in process.functions:
            module, _, name = function.rpartition(".")
            if module == f"{profiles.PLUGIN_PACKAGE}.bindings" and name.isidentifier() and not name.startswith("_"):
                names.add(name)
    return sorted(names)


def overview(run: runs.Run, label: str) -> RunOverview:
    """Return the overview of a run. `label` names its file."""
    failed_imports: list[runs.FailedImport] = []
    for process in run.processes:
        failed_imports += process.failed_imports
    return RunOverview(
        run=label,
        program=run.program,
        program_exit_code=run.exit_code,
        fallbacks=run.fallbacks,
        work=work.of_run(run),
        failed_imports=list(dict.fromkeys(failed_imports)),
        processes=run.processes,
        gaps=run.gaps,
        bound=_bound_kernels(run),
    )

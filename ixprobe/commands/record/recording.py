"""From a command to a run file."""

import os
import shutil
from dataclasses import replace
from datetime import datetime, timezone
from pathlib import Path

from ixprobe import profiles
from ixprobe.analysis.runs import work
from ixprobe.commands.record.summary import RunOverview, overview
from ixprobe.findings.gap import Gap
from ixprobe.report import runs
from ixprobe.scanning.recording import logs, running
from ixprobe.support import paths
from ixprobe.support.errors import InputError, describe
from ixprobe.support.paths import AnyPath
from ixprobe.support.scratch import Scratch
from ixprobe.support.version import VERSION


def _is_another_file(path: Path) -> bool:
    """Tell whether something other than a run is at the path. Only a run may be replaced."""
    return os.path.lexists(path) and not runs.looks_like_run(path)


def _target(output: AnyPath | None, now: datetime) -> Path:
    """Settled before the command starts, so that no run is lost to a wrong -o."""
    target = Path(output or f"run-{now:%Y%m%dT%H%M%SZ}-{os.getpid()}.yaml")
    if _is_another_file(target):
        raise InputError(f"{target} exists and is no ixprobe run; choose another -o")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot write the run to {target}: {describe(error)}") from error
    if not os.access(target.parent, os.W_OK):
        raise InputError(f"cannot write the run to {target}: its folder is read-only; choose another -o")
    return target


def _platform(run: runs.Run) -> str | None:
    """That of the device that was used. Without one, the first that the framework is written for."""
    from ixprobe.analysis.causes.flavours import wish_in_version

    if any(name.startswith(f"{framework}_") for name in run.packages for framework in profiles.packages().api):
        return None  # a plug-in answers for itself
    wishes = (wish_in_version(process.torch_on_device or "") for process in run.processes)
    return next((wish.flavour for wish in wishes if wish), next(iter(profiles.platforms().known)))


def _fallbacks(run: runs.Run) -> list[runs.Fallback]:
    """Scan the source of the packages that ran, and find the layers that took a fallback."""
    from ixprobe.analysis.python.graph import Graph
    from ixprobe.analysis.runs import fallbacks
    from ixprobe.report.assumptions import Assumptions
    from ixprobe.scanning import given_paths, runner
    from ixprobe.scanning.scan import Options

    if not run.packages or not any(map(fallbacks.judged, run.processes)):
        return []
    loose = Scratch()
    for file in filter(os.path.isfile, run.packages.values()):  # a module by itself, without what lies beside it
        shutil.copy(file, loose.path)
    files = given_paths.of_files([*filter(os.path.isdir, run.packages.values()), loose.path])
    report = runner.scan_temporarily(files, Options(only=["python"]), "the run's packages")
    report = report.assuming(Assumptions(platform=_platform(run)))
    return fallbacks.find(Graph(report), run.processes)


def record_to(output: AnyPath | None, command: list[str], packages: list[str], *, with_kernels: bool) -> RunOverview:
    if not command:
        raise InputError("name the command after --, as in `ixprobe record -- python serve.py`")
    now, scratch = datetime.now(timezone.utc), Scratch()
    target = _target(output, now)
    running.prepare(scratch.path, packages, with_kernels=with_kernels)
    exit_code, libraries = running.run(command, scratch.path)
    recorded = logs.read(scratch.path, libraries)
    run = runs.Run(
        kind="run",
        version=runs.RUN_VERSION,
        program=os.path.basename(command[0]),
        exit_code=exit_code,
        packages=recorded.packages,
        fallbacks=[],
        gaps=recorded.gaps,
        processes=recorded.processes,
        ixprobe=VERSION,
        created=f"{now:%Y-%m-%dT%H:%M:%SZ}",
    )
    run = replace(run, gaps=[*run.gaps, *work.coverage_gaps(run, with_kernels=with_kernels)])
    if _is_another_file(target):  # it appeared while the command ran
        taken, target = target, Path(paths.free_name(str(target), os.path.lexists))
        run = _with_gap(run, str(taken), f"the command wrote this file itself, so the run is in {target}")
    return replace(overview(_completed_and_written(run, target), str(target)), exit_code=exit_code)


def _with_gap(run: runs.Run, subject: str, reason: str) -> runs.Run:
    return replace(run, gaps=[*run.gaps, Gap("record", "fact", subject, reason)])


def _completed_and_written(run: runs.Run, target: Path) -> runs.Run:
    """Our own trouble from here on must not hide how the command ended."""
    try:
        runs.write(_with_gap(run, "fallbacks", "ixprobe was stopped before it sought them"), target)
        try:
            run = replace(run, fallbacks=_fallbacks(run))
        except Exception as error:
            run = _with_gap(run, "fallbacks", f"the layers' source could not be followed: {describe(error)}")
        runs.write(run, target)
    except OSError as error:
        return _with_gap(run, str(target), f"it could not be written: {describe(error)}")
    return run

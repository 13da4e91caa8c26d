"""The steps of `record`: choose the output path, run the command, find the fallbacks, and write the run file."""

import os
import shutil
from dataclasses import replace
from datetime import datetime, timezone
from pathlib import Path

from ixprobe import profiles
from ixprobe.analysis.runs import declared, work
from ixprobe.commands.record.sources import Sources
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


def _output_path(output: AnyPath | None, now: datetime) -> Path:
    """Return the path of the run file, after creating its folder and checking that it can be written.

    This is done before the command starts, so that no run is lost to a wrong -o.
    """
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
    """Return the platform of the torch build that used a device, or else the first platform in the profiles.

    Return None if a plug-in of the framework ran, since a plug-in brings its own platform.
    """
    from ixprobe.analysis.causes.flavours import wish_in_version

    plugin_prefixes = tuple(f"{framework}_" for framework in profiles.packages().api)
    if any(name.startswith(plugin_prefixes) for name in run.packages):
        return None
    for process in run.processes:
        build = wish_in_version(process.torch_on_device or "")
        if build:
            return build.flavour
    return next(iter(profiles.platforms().known))


def _find_fallbacks(run: runs.Run) -> list[runs.Fallback]:
    """Scan the source of the packages that ran, and find the layers that took a fallback."""
    from ixprobe.analysis.python.graph import Graph
    from ixprobe.analysis.runs import fallbacks
    from ixprobe.report.assumptions import Assumptions
    from ixprobe.scanning import given_paths, runner
    from ixprobe.scanning.scan import Options

    # A framework that declares its fallbacks need not be scanned whole.
    declaring = {framework.name for framework in profiles.frameworks() if framework.fallbacks}
    packages = [path for name, path in run.packages.items() if name not in declaring]
    if not packages or not any(map(fallbacks.judged, run.processes)):
        return []
    lone_modules = Scratch()
    # A single-file module is copied to a folder of its own, so that the files beside it are not scanned.
    for file in filter(os.path.isfile, packages):
        shutil.copy(file, lone_modules.path)
    files = given_paths.of_files([*filter(os.path.isdir, packages), lone_modules.path])
    report = runner.scan_temporarily(files, Options(only=["python"]), "the run's packages")
    report = report.assuming(Assumptions(platform=_platform(run)))
    return fallbacks.find(Graph(report), run.processes)


def record_to(output: AnyPath | None, command: list[str], packages: list[str], *, with_kernels: bool) -> RunOverview:
    """Run a command under the recording hook, write the run file, and return an overview of the run."""
    if not command:
        raise InputError("name the command after --, as in `ixprobe record -- python serve.py`")
    now = datetime.now(timezone.utc)
    scratch = Scratch()
    target = _output_path(output, now)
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
        taken = target
        target = Path(paths.free_name(str(taken), os.path.lexists))
        run = _with_gap(run, str(taken), f"the command wrote this file itself, so the run is in {target}")
    run = _add_fallbacks_and_write(run, target)
    return replace(overview(run, str(target)), exit_code=exit_code)


def _with_gap(run: runs.Run, subject: str, reason: str) -> runs.Run:
    return replace(run, gaps=[*run.gaps, Gap("record", "fact", subject, reason)])


def _add_fallbacks_and_write(run: runs.Run, target: Path) -> runs.Run:
    """Find the run's fallbacks, write the run file, and return the completed run.

    A failure here becomes a gap, so that it cannot hide how the recorded command ended.
    """
    try:
        # Write the run once before the search, so that it survives if ixprobe is stopped.
        runs.write(_with_gap(run, "fallbacks", "ixprobe was stopped before it sought them"), target)
        try:
            known = declared.find(run.processes, Sources(run.packages).definition_of)
            run = replace(run, fallbacks=[*known, *_find_fallbacks(run)])
        except Exception as error:
            run = _with_gap(run, "fallbacks", f"the layers' source could not be followed: {describe(error)}")
        runs.write(run, target)
    except OSError as error:
        return _with_gap(run, str(target), f"it could not be written: {describe(error)}")
    return run

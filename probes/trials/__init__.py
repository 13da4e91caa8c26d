"""The trials probe: import what the user installed, and compute on the devices. Only `--trials` and `doctor` run it.

`choosing` lists the trials for this stack, in batches that each share one child. `running` runs the batches side by
side. `hardware` tells which cards the trials may use. A failed trial's traceback is explained as `explain` would.
"""

from dataclasses import replace

from ixprobe.analysis.log_errors import log_reader
from ixprobe.commands.explain.trials import FailedTrial, problems_of
from ixprobe.report.model import Trial, Trials
from ixprobe.scanning.probe import Probe
from ixprobe.scanning.stack_context import StackContext

from . import choosing, running
from .hardware import Hardware


def _lacks_only_a_device(result: running.Result, hardware: Hardware) -> bool:
    """Tell whether a trial failed for want of the driver, on a host that has no card to drive."""
    if result.trial.status != "failed" or not hardware.has_no_card:
        return False
    return any(map(log_reader.is_about_no_device, log_reader.read(result.traceback).errors))


def start(context: StackContext) -> None:
    """Start the longest trials, so that they run while the other probes read."""
    if context.options.trials and context.stack.python:
        report = context.report_so_far()
        running.start_first(context, choosing.batches(context, report, Hardware(report)))


def run(context: StackContext) -> Trials | None:
    """Run the trials, and return their results with the problems behind those that failed."""
    python = context.stack.python
    if not context.options.trials or python is None:
        return None
    report = context.report_so_far()
    hardware = Hardware(report)
    trials: list[Trial] = []
    failures = []
    for result in running.run_all(context, choosing.batches(context, report, hardware)):
        trial = result.trial
        if _lacks_only_a_device(result, hardware):
            trial = replace(trial, status="not-tried", reason="it needs a driver, and this host has no device")
        trials.append(trial)
        if trial.status == "failed":
            failures.append(FailedTrial(trial, result.package, result.traceback))
    return Trials(trials, problems_of(failures, python=python.path, sdk=context.options.sdk))


probe = Probe(
    "trials",
    run,
    "with --trials: imports, and a computation on each device",
    requires=("packages",),
    after=("host", "elf", "devices"),
    start=start,
)

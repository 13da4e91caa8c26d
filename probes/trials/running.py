"""Run batches of trials side by side in children, and collect each trial's result, whatever becomes of its child."""

import contextlib
import functools
import json
import signal
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ixprobe.report.model import Trial
from ixprobe.scanning import scripts, workers
from ixprobe.scanning.probe_context import Failure, Outcome
from ixprobe.scanning.stack import sandbox
from ixprobe.scanning.stack_context import StackContext
from ixprobe.support.scratch import Scratch
from ixprobe.support.secrets import redact_message
from ixprobe.support.text import some, without_colours, without_uuids

from .choosing import Batch, Step

_LONGEST_REASON = 600
_LONGEST_TRACEBACK = 200_000


@dataclass(frozen=True)
class Result:
    """How one trial went."""

    trial: Trial
    package: str
    traceback: str = ""


def _cleaned(text: str) -> str:
    return without_uuids(redact_message(without_colours(text)))


def _result(batch: Batch, step: Step, outcome: dict[str, Any]) -> Result:
    """Convert a line of the child's log."""
    reason = " ".join(_cleaned(outcome["reason"] or "").split())[:_LONGEST_REASON] or None
    trial = Trial(step.name, outcome["status"], reason, step.kind, outcome.get("on_a_device", False))
    return Result(trial, batch.package, _cleaned(outcome.get("traceback", "")[-_LONGEST_TRACEBACK:]))


def _death(ended: Outcome, seconds: float) -> dict[str, Any]:
    """Return the outcome of the trial in which a child crashed, hung or left."""
    hung = ended.timed_out or "Timeout (" in ended.stderr  # faulthandler prints this when a step times out
    why = f"did not finish in {seconds:g} s" if hung else ended.failure or "exited with status 0"
    return {"status": "failed", "reason": f"the interpreter {why}", "traceback": ended.stderr}


def _run_child(python: str, batch: Batch, steps: list[Step], seconds: float) -> list[dict[str, Any]]:
    """Run steps in one child until one raises. Return the outcome of each that was begun."""
    home = Scratch()
    log = home.path / "log"
    log.touch()
    request = {"steps": list(map(vars, steps)), "expects_a_device": batch.expects_a_device, "seconds": seconds}
    (home.path / "request.json").write_text(json.dumps({**request, "log": str(log)}))
    command = [python, "-B", scripts.path_of("run_trials"), str(home.path / "request.json")]
    ended = sandbox.run(command, seconds * (len(steps) + 1), batch.environment, home.path)
    outcomes = []
    for line in log.read_text(encoding="utf-8").splitlines():
        with contextlib.suppress(ValueError):  # the last line of a child that was killed
            outcomes.append(json.loads(line))
    if outcomes and outcomes[-1]["status"] == "failed":  # a compiled module may print the cause, and raise without it
        outcomes[-1]["traceback"] = ended.stderr.rpartition("\f")[2] + outcomes[-1]["traceback"]
    if len(outcomes) < len(steps) and all("traceback" not in outcome for outcome in outcomes):
        outcomes.append(_death(ended, seconds))
    return outcomes


def _blocks_the_rest(batch: Batch, step: Step) -> bool:
    """Tell whether the later trials of a batch would only repeat the failure of this one."""
    return step == batch.steps[0] or step.kind == "compute"


def _run_batch(python: str, batch: Batch, seconds: float) -> list[Result]:
    """Run a batch. After an error, a new child takes the remaining trials."""
    outcomes = {step: {"status": "not-tried", "reason": step.skipped_because} for step in batch.steps}
    pending = [step for step in batch.steps if not step.skipped_because]
    while pending:
        ran = dict(zip(pending, _run_child(python, batch, pending, seconds), strict=False))
        outcomes |= ran
        pending = pending[len(ran) :]
        last = list(ran)[-1]
        if _blocks_the_rest(batch, last):
            outcomes |= {step: {"status": "not-tried", "reason": f"`{last.name}` failed"} for step in pending}
            break
    return [_result(batch, step, outcome) for step, outcome in outcomes.items()]


def start_first(context: StackContext, batches: list[Batch]) -> None:
    """Start the first batches in the background, on half of the cores."""
    python = context.stack.python
    assert python
    for batch in batches[: context.options.jobs // 2]:
        work = functools.partial(_run_batch, python.path, batch, context.options.timeout)
        context.start_in_background(batch.package, work)


def _replies(context: StackContext, batches: list[Batch]) -> Iterator[tuple[int, list[Result] | Failure]]:
    """Run the batches that were not started, then wait for those that were. Yield each one's index and results."""
    python = context.stack.python
    assert python
    started = {index: context.take_started(batch.package) for index, batch in enumerate(batches)}

    def in_worker(index: int) -> list[Result]:
        signal.alarm(0)  # each trial has its own time limit
        return _run_batch(python.path, batches[index], context.options.timeout)

    yield from workers.each(in_worker, [index for index in started if not started[index]], context.options.jobs)
    for index, handle in started.items():
        if handle:
            yield index, handle.wait()


def run_all(context: StackContext, batches: list[Batch]) -> Iterator[Result]:
    """Run the batches, and yield the results in their order."""
    options = context.options
    waiting = dict(enumerate(batches))

    def show_progress() -> None:
        running = [batch.package for batch in waiting.values()][: options.jobs]
        options.progress(f"trying {some(running)}", len(batches) - len(waiting), len(batches))

    results: dict[int, list[Result]] = {}
    show_progress()
    for index, reply in _replies(context, batches):
        batch = waiting.pop(index)
        if isinstance(reply, Failure):
            context.gap(batch.package, f"its trials could not be run: {reply.reason}", kind="probe")
        else:
            results[index] = reply
        show_progress()
    for index in sorted(results):
        yield from results[index]

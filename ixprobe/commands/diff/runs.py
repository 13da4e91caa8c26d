"""Two runs: which ops and kernels came or went, and where device time moved."""

from collections.abc import Iterator

from ixprobe.analysis.lookups.changes import Change, Kind
from ixprobe.analysis.runs import work
from ixprobe.commands.diff.result import Diff, TimeChange
from ixprobe.findings.gap import Gap
from ixprobe.findings.verdict import decide
from ixprobe.report.runs import Run


def _names(run: Run) -> dict[Kind, set[str]]:
    return {
        "op": {op.name for process in run.processes for op in process.ops},
        "python": {name for process in run.processes for name in (*process.compiled, *process.triton)},
        "kernel": {kernel.name for process in run.processes for kernel in process.kernels},
    }


def _was_profiled(run: Run) -> bool:
    return any(process.profile and process.profile.seconds for process in run.processes)


def _needs_the_profiler(run: Run) -> set[str]:
    """The hook alone sees the ops that Python calls through `torch.ops`."""
    called = {
        name
        for process in run.processes
        for callers in process.calls.values()
        for each in callers.values()
        for name in each
    }
    names = _names(run)
    return (names["op"] - called) | names["kernel"]


def _only_in(run: Run, other: Run) -> Iterator[tuple[Kind, str]]:
    unseen = set() if _was_profiled(other) else _needs_the_profiler(run)
    others = _names(other)
    for kind, names in _names(run).items():
        yield from ((kind, name) for name in sorted(names - others[kind] - unseen))


def _fallbacks(old: Run, new: Run) -> Iterator[Change]:
    """It breaks only if OLD ran that layer too, and without falling back."""
    before, after = ({each.layer: each for each in run.fallbacks} for run in (old, new))
    ran_before, ran_after = (
        {name for each in run.processes for name in (*each.layers, *each.functions)} for run in (old, new)
    )
    for layer in sorted(after.keys() - before.keys()):
        detail = f"falls back to {after[layer].took}, in place of {after[layer].instead_of}"
        yield Change("chain", "changed", layer, breaking=layer in ran_before, new=[after[layer].took], detail=detail)
    for layer in sorted((before.keys() - after.keys()) & ran_after):
        yield Change("chain", "changed", layer, old=[before[layer].took], detail="no longer falls back")


def _times(old: Run, new: Run) -> list[TimeChange]:
    if not (_was_profiled(old) and _was_profiled(new)):
        return []
    before, after = ({each.name: each.device_us for each in work.of_run(run) if each.device_us} for run in (old, new))
    times = [TimeChange(name, before.get(name, 0), after.get(name, 0)) for name in sorted({*before, *after})]
    return sorted(times, key=lambda each: -abs(each.new_us - each.old_us))


def diff_runs(old: Run, new: Run, labels: tuple[str, str]) -> Diff:
    changes = [
        *_fallbacks(old, new),
        *(Change(kind, "removed", name, old=[name]) for kind, name in _only_in(old, new)),
        *(Change(kind, "added", name, new=[name]) for kind, name in _only_in(new, old)),
    ]
    changes.sort(key=lambda change: ("chain", "op", "python", "kernel").index(change.kind))
    gaps = [
        Gap(gap.probe, gap.kind, label, gap.reason)
        for label, run in zip(labels, (old, new), strict=True)
        for gap in run.gaps
    ]
    is_blind = not new.processes or (_was_profiled(old) and not _was_profiled(new))
    blocking_gaps = gaps if is_blind or any(gap.subject == "fallbacks" for gap in new.gaps) else []
    return Diff(
        old=labels[0],
        new=labels[1],
        changes=changes,
        headlines={},
        bindings=[],
        narrowed=False,
        warnings=[],
        gaps=gaps,
        exit_code=decide(changes, blocking_gaps=blocking_gaps).exit_code,
        problems=[],
        device_time=_times(old, new),
        _is_of_runs=True,
    )

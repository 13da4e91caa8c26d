"""The comparison of two recorded runs: ops and kernels that came or went, fallbacks, and device time."""

from collections.abc import Iterator

from ixprobe.analysis.lookups.changes import Change, Kind
from ixprobe.analysis.runs import work
from ixprobe.commands.diff.result import Diff, TimeChange
from ixprobe.findings.gap import Gap
from ixprobe.findings.verdict import decide
from ixprobe.report.runs import Run

_KIND_ORDER = ("chain", "op", "python", "kernel")


def _names_by_kind(run: Run) -> dict[Kind, set[str]]:
    """Return the ops, the compiled and Triton functions, and the device kernels that a run used."""
    names: dict[Kind, set[str]] = {"op": set(), "python": set(), "kernel": set()}
    for process in run.processes:
        names["op"].update(op.name for op in process.ops)
        names["python"].update(process.compiled, process.triton)
        names["kernel"].update(kernel.name for kernel in process.kernels)
    return names


def _was_profiled(run: Run) -> bool:
    return any(process.profile and process.profile.seconds for process in run.processes)


def _seen_only_by_profiler(run: Run) -> set[str]:
    """Return the run's kernels, and those of its ops that only the profiler saw.

    Without the profiler, the hook of `record` sees only the ops that Python calls through `torch.ops`.
    """
    called_from_python: set[str] = set()
    for process in run.processes:
        for callers in process.calls.values():
            for callees in callers.values():
                called_from_python.update(callees)
    names = _names_by_kind(run)
    return (names["op"] - called_from_python) | names["kernel"]


def _only_in(run: Run, other: Run) -> Iterator[tuple[Kind, str]]:
    """Yield the kind and name of what `run` used and `other` did not, unless `other` could not have recorded it."""
    unrecordable = set() if _was_profiled(other) else _seen_only_by_profiler(run)
    other_names = _names_by_kind(other)
    for kind, names in _names_by_kind(run).items():
        for name in sorted(names - other_names[kind] - unrecordable):
            yield kind, name


def _layers_and_functions(run: Run) -> set[str]:
    names: set[str] = set()
    for process in run.processes:
        names.update(process.layers, process.functions)
    return names


def _fallback_changes(old: Run, new: Run) -> Iterator[Change]:
    """Yield a change for each layer that falls back in only one run. A new fallback breaks if OLD ran that layer."""
    before = {fallback.layer: fallback for fallback in old.fallbacks}
    after = {fallback.layer: fallback for fallback in new.fallbacks}
    ran_before = _layers_and_functions(old)
    ran_after = _layers_and_functions(new)
    for layer in sorted(after.keys() - before.keys()):
        detail = f"falls back to {after[layer].took}, in place of {after[layer].instead_of}"
        yield Change("chain", "changed", layer, breaking=layer in ran_before, new=[after[layer].took], detail=detail)
    for layer in sorted((before.keys() - after.keys()) & ran_after):
        yield Change("chain", "changed", layer, old=[before[layer].took], detail="no longer falls back")


def _device_times(run: Run) -> dict[str, float]:
    return {item.name: item.device_us for item in work.of_run(run) if item.device_us}


def _time_changes(old: Run, new: Run) -> list[TimeChange]:
    """Return the device time of each op or kernel in both runs, the largest change first. Both must be profiled."""
    if not (_was_profiled(old) and _was_profiled(new)):
        return []
    before, after = _device_times(old), _device_times(new)
    times = [TimeChange(name, before.get(name, 0), after.get(name, 0)) for name in sorted({*before, *after})]
    return sorted(times, key=lambda time: -abs(time.new_us - time.old_us))


def _gaps_could_hide_a_break(old: Run, new: Run) -> bool:
    """Tell whether NEW recorded nothing, lacks the profile that OLD has, or has a gap in its fallbacks."""
    if not new.processes:
        return True
    if _was_profiled(old) and not _was_profiled(new):
        return True
    return any(gap.subject == "fallbacks" for gap in new.gaps)


def diff_runs(old: Run, new: Run, labels: tuple[str, str]) -> Diff:
    """Compare two runs. `labels` are the names of OLD and NEW in the output."""
    changes = [
        *_fallback_changes(old, new),
        *(Change(kind, "removed", name, old=[name]) for kind, name in _only_in(old, new)),
        *(Change(kind, "added", name, new=[name]) for kind, name in _only_in(new, old)),
    ]
    changes.sort(key=lambda change: _KIND_ORDER.index(change.kind))
    gaps = []
    for label, run in zip(labels, (old, new), strict=True):
        gaps += [Gap(gap.probe, gap.kind, label, gap.reason) for gap in run.gaps]
    blocking_gaps = gaps if _gaps_could_hide_a_break(old, new) else []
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
        device_time=_time_changes(old, new),
    )

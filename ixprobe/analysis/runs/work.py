"""Add up where a run's work was done: in vendor kernels, in Triton or in plain torch."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Literal

from ixprobe import profiles
from ixprobe.analysis.runs.calls import Calls
from ixprobe.findings.gap import Gap
from ixprobe.profiles import families
from ixprobe.report.runs import Kernel, Run

Place = Literal["vendor", "triton", "torch", "other"]


@dataclass(frozen=True)
class Work:
    """The totals, over all processes, of one op, compiled function, Triton kernel, or kernel without a known op."""

    name: str
    place: Place
    count: int | None
    device_us: float


def _places(run: Run) -> dict[str, Place]:
    """Classify each op, compiled function and Triton kernel of the run as vendor, Triton or torch code."""
    places: dict[str, Place] = {}
    for process in run.processes:
        calls = Calls(process)
        places |= dict.fromkeys(process.compiled, "vendor")
        places |= {name.rpartition(".")[2]: "triton" for name in process.triton}
        for op in process.ops:
            if families.is_torchs_op(op.name):
                places[op.name] = "torch"
            elif calls.kind_of_end(op.name):
                places[op.name] = "vendor"
    return places


def _is_generated_triton(name: str) -> bool:
    """Tell whether the name is that of a Triton kernel which torch's compiler generated."""
    return name.startswith(profiles.tensor_library().triton.generated_prefix)


def _owner(kernel: Kernel, places: dict[str, Place], launchers: dict[str, set[str]]) -> str:
    """Return the name that a kernel's device time is counted under: the op that launched it, or else its own."""
    if places.get(kernel.name) == "triton" or _is_generated_triton(kernel.name):
        return kernel.name
    if kernel.op in places:
        return str(kernel.op)
    # A CUDA graph replays kernels without their ops. The run before the capture shows which op launches each.
    return min(launchers[kernel.name], default=kernel.name)


def of_run(run: Run) -> list[Work]:
    """Return the work of a run, sorted by device time and then by number of calls, the largest first."""
    places = _places(run)
    kernels: list[Kernel] = []
    counts: Counter[str] = Counter()
    for process in run.processes:
        kernels += process.kernels
        for op in process.ops:
            counts[op.name] += op.count or 0
    launchers: dict[str, set[str]] = defaultdict(set)  # by kernel, the ops that launched it
    for kernel in kernels:
        if kernel.op in places:
            launchers[kernel.name].add(kernel.op)
    times: dict[str, float] = defaultdict(float)
    for kernel in kernels:
        owner = _owner(kernel, places, launchers)
        times[owner] += kernel.device_us
        if owner == kernel.name:
            places.setdefault(owner, "triton" if _is_generated_triton(owner) else "other")
            counts[owner] += kernel.count
    work = [Work(name, place, counts[name] or None, round(times[name], 3)) for name, place in places.items()]
    return sorted(work, key=lambda item: (-item.device_us, -(item.count or 0), item.name))


def coverage_gaps(run: Run, *, with_kernels: bool) -> list[Gap]:
    """Return a gap for each reason that the counts and times do not cover the whole run."""
    reasons = []
    profiled = [process for process in run.processes if process.profile]
    if not with_kernels:
        reasons.append("torch's profiler was not asked for, so torch's own ops and all kernels are not listed")
    elif run.processes and not profiled and not any(gap.kind == "ops" for gap in run.gaps):
        reasons.append("torch's profiler ran in no process, so torch's own ops and all kernels are not listed")
    for process in profiled:
        assert process.profile
        if not process.ended:
            reasons.append("a process was killed, so the profiler's last window is lost")
        elif not process.profile.is_whole:
            covered = f"{process.profile.seconds:.1f} s of {process.profile.of_seconds:.1f} s"
            reasons.append(f"counts and times cover {covered}: the profiler stops when it sees nothing new")
    return [Gap("record", "ops", "ops and kernels", reason) for reason in dict.fromkeys(reasons)]

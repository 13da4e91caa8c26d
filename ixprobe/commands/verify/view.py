"""The screen and the page of `verify`."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator

from ixprobe.commands.verify.question import Verified
from ixprobe.render import problems
from ixprobe.render.document import Block, Chart, Heading, Line, Table, Tone
from ixprobe.render.wrapping import fitted
from ixprobe.report.verifications import CandidateResult, CaseResult, KernelResult, Status
from ixprobe.support.text import count

_TONES: dict[int, Tone] = {0: "good", 1: "bad", 3: "warn"}
_STATUSES: tuple[Status, ...] = ("passed", "limited", "wrong", "crashed", "hung", "not-run")


def _candidates(result: Verified) -> Iterator[tuple[str, CandidateResult]]:
    for name, kernel in result.kernels.items():
        for candidate in kernel.candidates:
            yield name, candidate


def _heading(result: Verified) -> list[Block]:
    statuses = Counter(candidate.status for _, candidate in _candidates(result))
    tally = ", ".join(f"{statuses[status]} {status}" for status in _STATUSES if statuses[status])
    blocks: list[Block] = [Heading(f"{count(statuses.total(), 'candidate')}: {tally}", _TONES[result.exit_code])]
    device = next((kernel.device for kernel in result.kernels.values() if kernel.device), None)
    if device:
        blocks += fitted(f"on {device.device} ({device.model}), torch {device.torch}; timed by {device.clock}", "dim")
    return blocks


def _duration(milliseconds: float) -> str:
    if milliseconds < 1:
        return f"{1000 * milliseconds:.3g} us"
    return f"{milliseconds:,.1f} ms"


def _row(kernel: str, candidate: CandidateResult) -> list[str]:
    passed = [case for case in candidate.cases if case.status == "passed"]
    latencies = [case.latency_ms for case in passed if case.latency_ms]
    row = [kernel, candidate.id, candidate.status, f"{len(passed)}/{len(candidate.cases)}" if candidate.cases else ""]
    if not candidate.is_right or not latencies:
        return [*row, "", ""]
    speedup = f"{candidate.speedup:.2f}x" if candidate.speedup else ""
    return [*row, _duration(statistics.geometric_mean(latencies)), speedup]


def _not_run_lines(result: Verified) -> list[Line]:
    """Return one entry for each reason why candidates did not run."""
    names = defaultdict(list)
    for kernel, candidate in _candidates(result):
        if candidate.status == "not-run":
            names[candidate.reason].append(f"{kernel}.{candidate.id}")
    lines = []
    for reason, listed in names.items():
        subject = listed[0] if len(listed) == 1 else f"{listed[0]} and {len(listed) - 1} more"
        lines += fitted(f"not run: {subject}: {reason}", "dim", most=3)
    return lines


def screen(result: Verified) -> list[Block]:
    rows = [_row(kernel, candidate) for kernel, candidate in _candidates(result)]
    table = Table(["kernel", "candidate", "status", "right", "mean time", "speed-up"], rows)
    listed = problems.in_order(result.problems, most=len(result.problems), evidence_lines=3 * len(result.problems))
    legend = Line("times are means over the right cases; speed-ups are over the torch reference", "dim")
    return [*_heading(result), table, legend, *_not_run_lines(result), *listed]


def _apart_from_tokens(case: CaseResult) -> tuple[object, ...]:
    return tuple(value for key, value in case.sizes.items() if key != "tokens")


def _chart(name: str, kernel: KernelResult) -> Chart | None:
    """Plot the cases that differ only in their tokens, taking the largest such group."""
    right = [candidate for candidate in kernel.candidates if candidate.is_right]
    timed = [case for candidate in right for case in candidate.cases if case.latency_ms and "tokens" in case.sizes]
    if not timed:
        return None
    ((group, _),) = Counter(map(_apart_from_tokens, timed)).most_common(1)
    series: dict[str, dict[float, float]] = defaultdict(dict)
    for candidate in right:
        for case in candidate.cases:
            if case.latency_ms and _apart_from_tokens(case) == group:
                series[candidate.id][int(case.sizes["tokens"])] = case.latency_ms
                if case.reference_ms:
                    series["(reference)"][int(case.sizes["tokens"])] = case.reference_ms
    sizes = next(case.sizes for case in timed if _apart_from_tokens(case) == group)
    fixed = ", ".join(f"{key} {value}" for key, value in sizes.items() if key != "tokens")
    return Chart(
        f"{name}: {fixed}", "tokens", "ms", {label: sorted(points.items()) for label, points in series.items()}
    )


def page(result: Verified) -> list[Block | Chart]:
    charts = (_chart(name, kernel) for name, kernel in result.kernels.items())
    return [*screen(result), *filter(None, charts)]

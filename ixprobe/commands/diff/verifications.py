"""Compare two results of `verify`: what became wrong, slower or newly possible."""

import statistics
from collections.abc import Iterator

from ixprobe.analysis.lookups.changes import Change
from ixprobe.commands.diff.result import Diff
from ixprobe.findings.gap import Gap
from ixprobe.findings.verdict import decide
from ixprobe.report.verifications import FAILURES, CandidateResult, CaseResult, Verification
from ixprobe.support.text import count

_NOTABLE_RATIO = 1.2  # two runs of one kernel differ by less


def _candidates(verification: Verification) -> dict[str, CandidateResult]:
    found: dict[str, CandidateResult] = {}
    for name, kernel in verification.kernels.items():
        found |= {f"{name}.{candidate.id}": candidate for candidate in kernel.candidates}
    return found


def _same_cases(old: CandidateResult, new: CandidateResult) -> list[tuple[CaseResult, CaseResult]]:
    before = {frozenset(case.sizes.items()): case for case in old.cases}
    pairs = [(before.get(frozenset(case.sizes.items())), case) for case in new.cases]
    return [(first, second) for first, second in pairs if first]


def _slowdown(pairs: list[tuple[CaseResult, CaseResult]]) -> float:
    """Return NEW's time over OLD's, as the geometric mean of the cases that both timed."""
    ratios = [new.latency_ms / old.latency_ms for old, new in pairs if old.latency_ms and new.latency_ms]
    return statistics.geometric_mean(ratios or [1.0])


def _change(name: str, old: CandidateResult, new: CandidateResult) -> Change | None:
    """Return the most important difference between a candidate's two results."""
    pairs = _same_cases(old, new)
    lost = sum(before.status == "passed" and after.status == "refused" for before, after in pairs)
    gained = sum(before.status == "refused" and after.status == "passed" for before, after in pairs)
    slowdown = _slowdown(pairs)
    is_breaking = lost > 0 or (old.is_right and not new.is_right)
    details = []
    if old.status != new.status:
        details.append(f"{old.status} -> {new.status}" + (f" ({new.reason})" if new.reason else ""))
    elif new.status not in FAILURES:
        details += [f"refuses {count(lost, 'more case')}"] if lost else []
        details += [f"takes {count(gained, 'more case')}"] if gained else []
    if new.is_right and slowdown > _NOTABLE_RATIO:
        details.append(f"{slowdown:.2f} times slower")
    if new.is_right and slowdown < 1 / _NOTABLE_RATIO:
        details.append(f"{1 / slowdown:.2f} times faster")
    if not details:
        return None
    return Change(
        "candidate",
        "changed",
        name,
        breaking=is_breaking,
        old=[old.status],
        new=[new.status],
        detail="; ".join(details),
    )


def _changes(old: dict[str, CandidateResult], new: dict[str, CandidateResult]) -> Iterator[Change | None]:
    for name, result in old.items():
        if name not in new:
            yield Change("candidate", "removed", name, old=[result.status], detail=f"it was {result.status}")
    for name, result in new.items():
        if name in old:
            yield _change(name, old[name], result)
    for name, result in new.items():
        if name not in old:
            yield Change("candidate", "added", name, new=[result.status], detail=result.status)


def _devices(verification: Verification) -> set[str]:
    return {kernel.device.model for kernel in verification.kernels.values() if kernel.device}


def diff_verifications(old: Verification, new: Verification, labels: tuple[str, str]) -> Diff:
    """Compare two result files. `labels` are the names of OLD and NEW in the output."""
    before, after = _candidates(old), _candidates(new)
    changes = list(filter(None, _changes(before, after)))
    untried = [name for name, result in before.items() if result.is_right and name not in after]
    gaps = [Gap("verify", "fact", name, f"{labels[1]} has no result for it") for name in untried]
    is_same_device = _devices(old) == _devices(new)
    return Diff(
        old=labels[0],
        new=labels[1],
        changes=changes,
        headlines={},
        bindings=[],
        narrowed=False,
        warnings=[] if is_same_device else ["the two ran on different devices, so their times say little of the SDK"],
        gaps=gaps,
        exit_code=decide(changes, blocking_gaps=gaps).exit_code,
        problems=[],
    )

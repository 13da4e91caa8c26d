"""From the cases that a candidate ran to its status, and to the problems that `verify` reports."""

import shlex
import statistics
from collections.abc import Iterator, Sequence

from ixprobe.analysis.binding.verification import boundaries
from ixprobe.findings.gap import Gap
from ixprobe.findings.problem import Fix, Problem, Site
from ixprobe.report.verifications import FAILURES, CandidateResult, CaseResult, KernelResult, Sizes, Status
from ixprobe.support.text import count

_VERBS = {"crashed": "crashes", "hung": "hangs", "wrong": "wrong", "limited": "refuses"}


def status_of(cases: Sequence[CaseResult]) -> Status:
    seen = {case.status for case in cases}
    for failure in ("crashed", "hung", "wrong"):
        if failure in seen:
            return failure
    if "passed" not in seen:
        return "not-run"
    return "limited" if "refused" in seen else "passed"


def failing_cases(status: Status, cases: Sequence[CaseResult]) -> list[CaseResult]:
    """Return the cases that gave a candidate its status, the smallest first."""
    wanted = "refused" if status == "limited" else status
    return [case for case in cases if case.status == wanted]


def reason_for(status: Status, cases: Sequence[CaseResult]) -> str | None:
    if status == "passed":
        return None
    if status == "not-run":
        refused = [case for case in cases if case.status == "refused"]
        if refused:
            return f"it refuses every case: {refused[0].message}"
        return next((case.message for case in cases), None)
    passed = [case.sizes for case in cases if case.status == "passed"]
    return boundaries.describe(passed, [case.sizes for case in failing_cases(status, cases)], _VERBS[status])


def speedup_of(cases: Sequence[CaseResult]) -> float | None:
    ratios = [case.reference_ms / case.latency_ms for case in cases if case.reference_ms and case.latency_ms]
    return round(statistics.geometric_mean(ratios), 3) if ratios else None


def spelled_sizes(sizes: Sizes) -> str:
    return ", ".join(f"{key}={str(value).lower()}" for key, value in sizes.items())


def _fix(result: CandidateResult, repeat: str) -> Fix:
    """Return the advice for a failing candidate. `repeat` is the command that runs its smallest failing case."""
    if result.right_order:
        return Fix(f'it is right in another order of arguments: write call: "{result.right_order}"')
    if result.status == "limited":
        return Fix("bindings.py calls the next candidate there; to repeat that case", (repeat,))
    return Fix("`bind` will not use it; to repeat that case", (repeat,))


def problem_of(
    kernel: str, result: CandidateResult, site: Site, command: Sequence[str], first_case: int
) -> Problem | None:
    """Return the problem of a candidate that failed. `command` is the one that was run, without --kernel."""
    if result.status == "not-run" and result.right_order:
        summary = f"{kernel}: {result.id} refuses every case"
        return Problem(
            "arguments", summary, str(_fix(result, "")), "warning", name=f"{kernel}.{result.id}", sites=[site]
        )
    if result.status not in (*FAILURES, "limited"):
        return None
    smallest = failing_cases(result.status, result.cases)[0]
    repeat = shlex.join(
        [*command, "--kernel", kernel, "--case", f"{result.id}:{first_case + result.cases.index(smallest)}"]
    )
    fix = _fix(result, repeat)
    details = [str(smallest.message), f"smallest case: {spelled_sizes(smallest.sizes)}"]
    if not result.is_form_confirmed:
        details.append(f"it was called as ({result.call}), a form that no device had confirmed")
    return Problem(
        cause=result.status,
        severity="warning" if result.status == "limited" else "error",
        name=f"{kernel}.{result.id}",
        summary=f"{kernel}: {result.id}: {result.reason}",
        details=details,
        fix=str(fix),
        commands=list(fix.commands),
        sites=[site],
    )


def gaps_of(kernel: str, result: KernelResult, *, is_optional: bool) -> Iterator[Gap]:
    """Yield what was not tried and could hide a fault. A case that did not run proves nothing."""
    if not is_optional and all(candidate.status == "not-run" for candidate in result.candidates):
        yield Gap("verify", "fact", kernel, "none of its candidates ran")
    for candidate in result.candidates:
        skipped = [case for case in candidate.cases if case.status == "not-run"]
        if skipped and candidate.status not in FAILURES:
            reason = f"{count(len(skipped), 'case')} did not run: {skipped[0].message}"
            yield Gap("verify", "fact", f"{kernel}.{candidate.id}", reason)

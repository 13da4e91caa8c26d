"""Use the results of `verify` to order a kernel's candidates."""

import math
import statistics
from dataclasses import dataclass, field

from ixprobe.analysis.binding.manifest import Manifest
from ixprobe.analysis.binding.verification import staleness
from ixprobe.analysis.binding.verification.plan import PlannedKernel, plan_manifest
from ixprobe.report import verifications
from ixprobe.report.reader import ReportReader
from ixprobe.report.verifications import CandidateResult, CaseResult, Verification


@dataclass(frozen=True)
class Evidence:
    """What is known of one kernel's candidates, by their ids."""

    results: dict[str, CandidateResult] = field(default_factory=dict)
    latencies: dict[str, float] = field(default_factory=dict)  # in milliseconds, of the right ones
    warnings: list[str] = field(default_factory=list)
    device: str | None = None  # as torch names it
    failed_before: frozenset[str] = frozenset()  # those whose stale result is a failure

    def is_right(self, candidate: str) -> bool:
        return candidate in self.results and self.results[candidate].is_right


def _nearest_cases(cases: list[CaseResult], tokens: int | None) -> list[int]:
    """Return the numbers of the cases whose token count is nearest to the workload's; all of them without one."""
    if tokens is None or "tokens" not in cases[0].sizes:
        return list(range(len(cases)))
    distances = [abs(math.log(int(case.sizes["tokens"]) / max(tokens, 1))) for case in cases]
    return [number for number, distance in enumerate(distances) if distance == min(distances)]


def _latencies(right: list[CandidateResult], tokens: int | None) -> dict[str, float]:
    """Return each candidate's geometric mean latency over the same cases.

    Where a candidate refuses a case, that case costs what the fastest other candidate takes, as it does in bindings.py.
    One that refuses all the workload's cases gets no latency.
    """
    times: dict[str, list[float]] = {result.id: [] for result in right}
    served: set[str] = set()
    for number in _nearest_cases(right[0].cases, tokens):
        measured = {result.id: latency for result in right if (latency := result.cases[number].latency_ms)}
        served |= measured.keys()
        for name in times if measured else ():
            times[name].append(measured.get(name, min(measured.values())))
    return {name: float(f"{statistics.geometric_mean(times[name]):.4g}") for name in times if name in served}


def _says_something(result: CandidateResult) -> bool:
    """Tell whether the candidate itself answered on some case. One that was never called is neither right nor wrong."""
    return any(case.status != "not-run" for case in result.cases)


def _evidence_for(planned: PlannedKernel, stored: Verification, report: ReportReader, manifest: Manifest) -> Evidence:
    kernel = stored.kernels.get(planned.kernel.name)
    if kernel is None:
        return Evidence()
    by_id = {result.id: result for result in kernel.candidates}
    results, warnings, failed_before = {}, [], set()
    for candidate in planned.candidates:
        result = by_id.get(candidate.candidate.id)
        if result is None or not _says_something(result):
            continue
        why = staleness.why_stale(result, kernel.device, candidate, report, manifest)
        if not why:
            results[result.id] = result
            continue
        warnings.append(f"{planned.kernel.name}: the result for {result.id} is stale, so run `verify` again: {why}")
        if result.status in verifications.FAILURES:
            failed_before.add(result.id)
    right = [result for result in results.values() if result.is_right and len(result.cases) == len(planned.cases)]
    latencies = _latencies(right, planned.kernel.tokens) if right else {}
    device = kernel.device.device if kernel.device else None
    return Evidence(results, latencies, warnings, device, frozenset(failed_before))


def read_evidence(manifest: Manifest, report: ReportReader) -> dict[str, Evidence]:
    """Return what verified.yaml, beside the manifest, says of each kernel."""
    path = manifest.path.parent / verifications.FILE_NAME
    if not path.exists():
        return {}
    stored = verifications.read(path)
    return {name: _evidence_for(kernel, stored, report, manifest) for name, kernel in plan_manifest(manifest).items()}


def only_failures(evidence: dict[str, Evidence]) -> dict[str, Evidence]:
    """Keep what rules a candidate out. `build` needs no more: a symbol can be timed only once it is compiled in."""
    failures = {}
    for kernel, known in evidence.items():
        failed = {name: result for name, result in known.results.items() if result.status in verifications.FAILURES}
        failures[kernel] = Evidence(results=failed)
    return failures

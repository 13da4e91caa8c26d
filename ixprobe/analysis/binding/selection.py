"""Choose each kernel's implementation: the fastest verified candidate, or else the first that the report proves."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from ixprobe.analysis.binding import measurements
from ixprobe.analysis.binding.candidates import Prover
from ixprobe.analysis.binding.manifest import Candidate, Kernel, Manifest
from ixprobe.analysis.binding.result import Binding, Considered
from ixprobe.analysis.binding.verification.ranking import Evidence
from ixprobe.report.reader import ReportReader

Estimates = Mapping[str, float | None]  # milliseconds, by candidate id; None for a candidate without an estimate


@dataclass(frozen=True)
class Choices:
    """The binding of each kernel, by name, and the warnings that came up while choosing."""

    kernels: dict[str, Binding]
    warnings: list[str]


def _ranked(candidates: list[Candidate], estimates: Estimates, evidence: Evidence) -> list[Candidate]:
    """Sort the verified candidates before the others, then by speed, and then in the manifest's order."""

    def rank(candidate: Candidate) -> tuple[bool, bool, float]:
        estimate = estimates.get(candidate.id)
        return not evidence.is_right(candidate.id), estimate is None, estimate or 0

    return sorted(candidates, key=rank)


def _rejected_as_slower(candidate: Candidate, estimate: float | None) -> Considered:
    reason = "it was not measured"
    if estimate is not None:
        reason = f"it is estimated at {estimate:.4g} ms"
    return Considered(candidate.id, candidate.name, "slower", reason)


def _rejected_by_verify(candidate: Candidate, evidence: Evidence) -> Considered | None:
    """Return the rejection of a candidate that failed on the device, or that refused every case.

    A change may have mended one that failed, but only `verify` can clear it.
    """
    if candidate.id in evidence.failed_before:
        return Considered(candidate.id, candidate.name, "wrong", "it failed its last `verify`; run that again")
    result = evidence.results.get(candidate.id)
    if result is None or result.status == "passed" or result.status == "limited":
        return None
    return Considered(candidate.id, candidate.name, result.status, f"in `verify`: {result.reason}")


def _judge(candidate: Candidate, prover: Prover, evidence: Evidence) -> Binding | Considered:
    """Bind or reject one candidate, by the report and by the results of `verify`."""
    rejection = _rejected_by_verify(candidate, evidence)
    if rejection:
        return rejection
    has_run = evidence.is_right(candidate.id)
    outcome = prover.prove(candidate, has_run=has_run)
    if isinstance(outcome, Binding) and has_run:
        return replace(outcome, verified=True, limits=evidence.results[candidate.id].reason)
    return outcome


def _choose(ranked: list[Candidate], prover: Prover, estimates: Estimates, evidence: Evidence) -> Binding:
    """Bind the best-ranked candidate that can be used, and record why others were rejected."""
    rejected: list[Considered] = []
    for place, candidate in enumerate(ranked, 1):
        outcome = _judge(candidate, prover, evidence)
        if isinstance(outcome, Considered):
            rejected.append(outcome)
            continue
        for later in ranked[place:]:
            failure = _rejected_by_verify(later, evidence)
            if failure or estimates.get(candidate.id) is not None:
                rejected.append(failure or _rejected_as_slower(later, estimates.get(later.id)))
        return replace(outcome, rejected=rejected)
    if any(rejection.status == "unknown" for rejection in rejected):
        return Binding("unknown", rejected=rejected)
    return Binding("missing", rejected=rejected)


def _passed_over_warnings(kernel: Kernel, binding: Binding) -> list[str]:
    """Return a warning for each preferred candidate that lost only because its status is unknown."""
    if binding.candidate is None:
        return []
    unknown = [rejection for rejection in binding.rejected if rejection.status == "unknown"]
    return [f"{kernel.name}: {rejection.name} was passed over only because {rejection.reason}" for rejection in unknown]


class Chooser:
    """The choice of implementations against one report. `evidence` has the results of `verify`, by kernel."""

    def __init__(self, report: ReportReader, evidence: Mapping[str, Evidence] | None = None) -> None:
        self.prover = Prover(report)
        self._evidence = evidence or {}

    def _estimates(self, kernel: Kernel) -> tuple[Estimates, list[str]]:
        """Return the candidates' latencies, with warnings. Those of `verify` go before the user's table."""
        evidence = self.evidence_for(kernel)
        if evidence.latencies or kernel.workload is None:
            return evidence.latencies, []
        return measurements.estimates(kernel, kernel.workload)

    def evidence_for(self, kernel: Kernel) -> Evidence:
        return self._evidence.get(kernel.name, Evidence())

    def usable(self, kernel: Kernel) -> Iterator[Candidate]:
        """Yield each candidate that could be bound, the best first."""
        evidence = self.evidence_for(kernel)
        for candidate in _ranked(kernel.candidates, self._estimates(kernel)[0], evidence):
            if isinstance(_judge(candidate, self.prover, evidence), Binding):
                yield candidate

    def choose(self, manifest: Manifest) -> Choices:
        """Choose a binding for every kernel of the manifest."""
        choices = Choices(kernels={}, warnings=[])
        for kernel in manifest.kernels.values():
            evidence = self.evidence_for(kernel)
            estimates, warnings = self._estimates(kernel)
            binding = _choose(_ranked(kernel.candidates, estimates, evidence), self.prover, estimates, evidence)
            choices.kernels[kernel.name] = replace(binding, optional=kernel.optional, estimates_ms=dict(estimates))
            choices.warnings.extend([*evidence.warnings, *warnings, *_passed_over_warnings(kernel, binding)])
        return choices

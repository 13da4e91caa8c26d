"""Choosing each kernel's implementation: the first candidate that the report proves, or the fastest."""

from dataclasses import dataclass, replace

from ixprobe.analysis.binding import measurements
from ixprobe.analysis.binding.candidates import Prover
from ixprobe.analysis.binding.manifest import Candidate, Kernel, Manifest
from ixprobe.analysis.binding.result import Binding, Considered
from ixprobe.report.reader import ReportReader

Estimates = dict[str, float | None]  # milliseconds, by a candidate's id


@dataclass(frozen=True)
class Choices:
    kernels: dict[str, Binding]
    warnings: list[str]


def _ranked(candidates: list[Candidate], estimates: Estimates) -> list[Candidate]:
    """The measured ones by speed, and then the others in the manifest's order."""
    measured = [each for each in candidates if estimates.get(each.id) is not None]
    measured.sort(key=lambda each: estimates[each.id] or 0)
    return measured + [each for each in candidates if each not in measured]


def _slower(candidate: Candidate, estimate: float | None) -> Considered:
    reason = "it was not measured"
    if estimate is not None:
        reason = f"it is estimated at {estimate:.4g} ms"
    return Considered(candidate.id, candidate.name, "slower", reason)


def _choose(kernel: Kernel, prover: Prover, estimates: Estimates) -> Binding:
    waiting = _ranked(kernel.candidates, estimates)
    rejected: list[Considered] = []
    while waiting:
        candidate = waiting.pop(0)
        outcome = prover.prove(candidate)
        if isinstance(outcome, Binding):
            if estimates.get(candidate.id) is not None:
                rejected += [_slower(later, estimates[later.id]) for later in waiting]
            return replace(outcome, rejected=rejected)
        rejected.append(outcome)
    if any(each.status == "unknown" for each in rejected):
        return Binding("unknown", rejected=rejected)
    return Binding("missing", rejected=rejected)


def _passed_over(kernel: Kernel, binding: Binding) -> list[str]:
    if binding.candidate is None:
        return []
    unknown = [each for each in binding.rejected if each.status == "unknown"]
    return [f"{kernel.name}: {each.name} was passed over only because {each.reason}" for each in unknown]


def choose_kernels(manifest: Manifest, report: ReportReader) -> Choices:
    prover = Prover(report)
    choices = Choices(kernels={}, warnings=[])
    for kernel in manifest.kernels.values():
        estimates: Estimates = {}
        if kernel.workload:
            estimates, remarks = measurements.estimates(kernel, kernel.workload)
            choices.warnings.extend(remarks)
        binding = _choose(kernel, prover, estimates)
        choices.kernels[kernel.name] = replace(binding, optional=kernel.optional, estimates_ms=estimates)
        choices.warnings.extend(_passed_over(kernel, binding))
    return choices

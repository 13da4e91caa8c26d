"""Choose each kernel's implementation: the first candidate that the report proves, or the fastest such one."""

from dataclasses import dataclass, replace

from ixprobe.analysis.binding import measurements
from ixprobe.analysis.binding.candidates import Prover
from ixprobe.analysis.binding.manifest import Candidate, Kernel, Manifest
from ixprobe.analysis.binding.result import Binding, Considered
from ixprobe.report.reader import ReportReader

Estimates = dict[str, float | None]  # milliseconds, by candidate id; None for a candidate without an estimate


@dataclass(frozen=True)
class Choices:
    """The binding of each kernel, by name, and the warnings that came up while choosing."""

    kernels: dict[str, Binding]
    warnings: list[str]


def _ranked(candidates: list[Candidate], estimates: Estimates) -> list[Candidate]:
    """Return the measured candidates, fastest first, and then the others in the manifest's order."""
    measured = [candidate for candidate in candidates if estimates.get(candidate.id) is not None]
    measured.sort(key=lambda candidate: estimates[candidate.id] or 0)
    unmeasured = [candidate for candidate in candidates if candidate not in measured]
    return measured + unmeasured


def _rejected_as_slower(candidate: Candidate, estimate: float | None) -> Considered:
    reason = "it was not measured"
    if estimate is not None:
        reason = f"it is estimated at {estimate:.4g} ms"
    return Considered(candidate.id, candidate.name, "slower", reason)


def _choose(kernel: Kernel, prover: Prover, estimates: Estimates) -> Binding:
    """Bind the best-ranked candidate that the report proves, and record why others were rejected."""
    untried = _ranked(kernel.candidates, estimates)
    rejected: list[Considered] = []
    while untried:
        candidate = untried.pop(0)
        outcome = prover.prove(candidate)
        if isinstance(outcome, Binding):
            if estimates.get(candidate.id) is not None:
                rejected += [_rejected_as_slower(later, estimates[later.id]) for later in untried]
            return replace(outcome, rejected=rejected)
        rejected.append(outcome)
    if any(rejection.status == "unknown" for rejection in rejected):
        return Binding("unknown", rejected=rejected)
    return Binding("missing", rejected=rejected)


def _passed_over_warnings(kernel: Kernel, binding: Binding) -> list[str]:
    """Return a warning for each preferred candidate that lost only because its status is unknown."""
    if binding.candidate is None:
        return []
    unknown = [rejection for rejection in binding.rejected if rejection.status == "unknown"]
    return [f"{kernel.name}: {rejection.name} was passed over only because {rejection.reason}" for rejection in unknown]


def choose_kernels(manifest: Manifest, report: ReportReader) -> Choices:
    """Choose a binding for every kernel of the manifest."""
    prover = Prover(report)
    choices = Choices(kernels={}, warnings=[])
    for kernel in manifest.kernels.values():
        estimates: Estimates = {}
        if kernel.workload:
            estimates, warnings = measurements.estimates(kernel, kernel.workload)
            choices.warnings.extend(warnings)
        binding = _choose(kernel, prover, estimates)
        choices.kernels[kernel.name] = replace(binding, optional=kernel.optional, estimates_ms=estimates)
        choices.warnings.extend(_passed_over_warnings(kernel, binding))
    return choices

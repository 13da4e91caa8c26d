"""Which candidates are right here, on which cases, and how fast?"""

import os
from dataclasses import dataclass, field, replace
from datetime import datetime, timezone
from pathlib import Path

from ixprobe.analysis.binding.manifest import Manifest, read_manifest
from ixprobe.analysis.binding.verification import plan, verdicts
from ixprobe.analysis.binding.verification.plan import PlannedKernel
from ixprobe.analysis.devices import selection
from ixprobe.commands.verify import runnable, running
from ixprobe.findings.gap import Gap
from ixprobe.findings.problem import Problem, Site
from ixprobe.findings.verdict import decide
from ixprobe.report import model, verifications
from ixprobe.report.verifications import CandidateResult, DeviceUsed, KernelResult, Verification
from ixprobe.scanning.stack import launching
from ixprobe.support import limits
from ixprobe.support.errors import InputError, describe
from ixprobe.support.text import choices_hint
from ixprobe.support.version import VERSION

_NOT_REACHED = "`verify` was stopped before it came to this one"


@dataclass(frozen=True)
class Request:
    manifest: str
    python: str | None
    device: str | None
    kernels: list[str]
    timeout: float
    output: str | None
    case: str | None

    def command(self) -> list[str]:
        """Return the command that runs the same manifest in the same place."""
        flags = {"--python": self.python, "--device": self.device}
        if self.timeout != limits.CASE_SECONDS:
            flags["--timeout"] = f"{self.timeout:g}"
        words = [word for flag, value in flags.items() if value for word in (flag, value)]
        return ["ixprobe", "verify", self.manifest, *words]


@dataclass(frozen=True)
class Verified:
    problems: list[Problem]
    kernels: dict[str, KernelResult]
    output: str | None
    warnings: list[str]
    gaps: list[Gap]
    exit_code: int
    _interpreter: model.Fact | None = field(default=None, compare=False)


def _chosen_kernels(planned: dict[str, PlannedKernel], names: list[str]) -> list[PlannedKernel]:
    for name in names:
        if name not in planned:
            raise InputError(f"--kernel {name}: the manifest has no such kernel{choices_hint(name, planned)}")
    return [kernel for name, kernel in planned.items() if not names or name in names]


def _one_case(kernels: list[PlannedKernel], case: str) -> PlannedKernel:
    if len(kernels) != 1:
        raise InputError("--case goes with one --kernel")
    name, _, number = case.rpartition(":")
    candidates = [planned for planned in kernels[0].candidates if planned.candidate.id == name]
    if not candidates or not number.isdecimal() or int(number) >= len(kernels[0].cases):
        raise InputError(f"--case {case}: write a candidate's id, a colon, and a number below {len(kernels[0].cases)}")
    return replace(kernels[0], cases=[kernels[0].cases[int(number)]], candidates=candidates)


def _before_running(kernel: PlannedKernel) -> KernelResult:
    candidates = [
        CandidateResult(planned.candidate.id, planned.candidate.name, "not-run", planned.why_not or _NOT_REACHED)
        for planned in kernel.candidates
    ]
    return KernelResult(kernel.operation.name if kernel.operation else None, device=None, candidates=candidates)


class _Results:
    """Gathers results, and rewrites the file after each one, so that a run that is killed loses none."""

    def __init__(self, manifest: Manifest, kernels: list[PlannedKernel], path: Path | None) -> None:
        self.kernels = {kernel.kernel.name: _before_running(kernel) for kernel in kernels}
        self._path = path
        self._names = list(manifest.kernels)
        self._stored: dict[str, KernelResult] = {}  # an earlier run's stay, until their kernel is run again
        if path and os.path.lexists(path):
            if not verifications.looks_like_verification(path):
                raise InputError(f"{path} exists, and `ixprobe verify` did not write it; move it or choose another -o")
            self._stored = dict(verifications.read(path).kernels)
        self._require_writable()

    def _require_writable(self) -> None:
        if self._path is None:
            return
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot write {self._path}: {describe(error)}") from error
        if not os.access(self._path.parent, os.W_OK):
            raise InputError(f"cannot write {self._path}: its folder is read-only; choose another -o")

    def _save(self) -> None:
        if self._path:
            kernels = {name: self._stored[name] for name in self._names if name in self._stored}
            now = f"{datetime.now(timezone.utc):%Y-%m-%dT%H:%M:%SZ}"
            verification = Verification("verification", verifications.VERIFICATION_VERSION, kernels, VERSION, now)
            verifications.write(verification, self._path)

    def _with_earlier_results(self, name: str) -> KernelResult:
        """Keep an earlier result of each candidate that this run left out, so that a wrong one stays known."""
        kernel, earlier = self.kernels[name], self._stored.get(name)
        if earlier is None or earlier.device != kernel.device:
            return kernel
        by_id = {result.id: result for result in earlier.candidates}
        candidates = []
        for result in kernel.candidates:
            was_left_out = result.reason in (_NOT_REACHED, runnable.NOT_COMPILED_IN)
            candidates.append(by_id.get(result.id, result) if was_left_out else result)
        return replace(kernel, candidates=candidates)

    def add(self, name: str, device: DeviceUsed, result: CandidateResult) -> None:
        candidates = [result if each.id == result.id else each for each in self.kernels[name].candidates]
        self.kernels[name] = replace(self.kernels[name], device=device, candidates=candidates)
        self._stored[name] = self._with_earlier_results(name)
        self._save()

    def finish(self) -> None:
        self._stored |= {name: self._with_earlier_results(name) for name in self.kernels}
        self._save()


def _problems(kernels: list[PlannedKernel], results: dict[str, KernelResult], request: Request) -> list[Problem]:
    problems = []
    first_case = int(request.case.rpartition(":")[2]) if request.case else 0
    for kernel in kernels:
        for planned, result in zip(kernel.candidates, results[kernel.kernel.name].candidates, strict=True):
            path, _, line = planned.candidate.where.rpartition(":")
            site = Site(path, int(line))
            problems.append(verdicts.problem_of(kernel.kernel.name, result, site, request.command(), first_case))
    return sorted(filter(None, problems), key=lambda problem: problem.severity != "error")


def _output_path(request: Request, manifest: Manifest) -> Path | None:
    if request.case:
        return None
    return Path(request.output) if request.output else manifest.path.parent / verifications.FILE_NAME


def verify_manifest(request: Request) -> Verified:
    manifest = read_manifest(Path(request.manifest))
    kernels = _chosen_kernels(plan.plan_manifest(manifest), request.kernels)
    if request.case:
        kernels = [_one_case(kernels, request.case)]
    kernels = runnable.without_absent(kernels, manifest, request.python)
    output = _output_path(request, manifest)
    results = _Results(manifest, kernels, output)
    warnings = [warning for kernel in kernels for warning in kernel.warnings]
    launcher = launching.on_this_host(request.python)
    cards = runnable.cards_to_choose_from(request.device, request.python)
    environment = launcher.environment
    if selection.free_cards(cards):
        environment = selection.hiding_busy_cards(cards, environment)
    elif any(card.busy for card in cards):
        warnings.append("a job holds every card, so the times may be too long")
    child = running.Child(
        python=launcher.python.path,
        environment=environment,
        device=request.device and request.device.lower(),
        timeout=request.timeout,
        import_folders=[os.path.abspath(manifest.built_folder)],
        project=os.path.abspath(manifest.path.parent),
        target_sources=[os.path.abspath(source.path) for target in manifest.targets for source in target.sources],
    )
    callable_kernels = [kernel for kernel in kernels if any(planned.source for planned in kernel.candidates)]
    ended_early = running.run(callable_kernels, child, results.add) if callable_kernels else None
    results.finish()
    gaps = [Gap("verify", "fact", "the run", ended_early)] if ended_early else []
    for name, result in results.kernels.items():
        gaps += verdicts.gaps_of(name, result, is_optional=manifest.kernels[name].optional)
    problems = _problems(kernels, results.kernels, request)
    return Verified(
        problems=problems,
        kernels=results.kernels,
        output=str(output) if output else None,
        warnings=warnings,
        gaps=gaps,
        exit_code=decide(problems, blocking_gaps=gaps).exit_code,
        _interpreter=model.Fact(launcher.python.path, launcher.python.source),
    )

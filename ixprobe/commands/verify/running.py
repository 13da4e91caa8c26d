"""Run a plan in the stack's interpreter, and turn the child's events into results as they come."""

import json
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ixprobe.analysis.binding.verification import forms, staleness, verdicts
from ixprobe.analysis.binding.verification.plan import PlannedCandidate, PlannedKernel
from ixprobe.report.verifications import CandidateResult, CaseResult, DeviceUsed
from ixprobe.scanning import children, scripts
from ixprobe.support import paths, progress
from ixprobe.support.errors import InputError
from ixprobe.support.records import plain
from ixprobe.support.scratch import Scratch
from ixprobe.support.secrets import redact_message

_NO_LIMIT_SECONDS = 365 * 24 * 3600  # the child limits each case itself
_DIGITS = 4

OnResult = Callable[[str, DeviceUsed, CandidateResult], None]


@dataclass(frozen=True)
class Child:
    """Where and how the kernels run."""

    python: str
    environment: dict[str, str]
    device: str | None
    timeout: float
    import_folders: list[str]
    project: str  # the manifest's folder
    target_sources: list[str]  # the files that the manifest's targets are built from


def _candidate_job(planned: PlannedCandidate) -> dict[str, Any]:
    assert planned.source
    return {
        "id": planned.candidate.id,
        "source": planned.source,
        "forms": planned.forms,
        "may_reorder": planned.source.kind in ("python", "op"),  # a file's function has the operation's signature
    }


def _kernel_job(planned: PlannedKernel) -> dict[str, Any]:
    assert planned.operation
    keys = ("name", "file", "parameters", "writes", "results", "layouts", "is_exact")
    return {
        "name": planned.kernel.name,
        "operation": {key: getattr(planned.operation, key) for key in keys},
        "cases": planned.cases,
        "candidates": [_candidate_job(candidate) for candidate in planned.candidates if candidate.source],
    }


def _rounded(milliseconds: float | None) -> float | None:
    return None if milliseconds is None else float(f"{milliseconds:.{_DIGITS}g}")


def _message(text: str | None) -> str | None:
    return text and redact_message(text)


def _is_part_of_its_identity(path: str, source_file: str | None, own_folders: Sequence[str]) -> bool:
    """Keep the libraries, the function's own file and the project's files, of the thousands that an import loads."""
    if paths.is_shared_object_name(path) or path == source_file:
        return True
    return "-packages/" not in path and any(paths.is_under(path, folder) for folder in own_folders)


def _fingerprints(planned: PlannedCandidate, raw: dict[str, Any], child: Child) -> dict[str, str]:
    """Return the fingerprints of the files that a candidate ran. The project's own are relative to its folder."""
    assert planned.source
    own_files = [planned.source.file] if planned.source.kind == "file" else []
    if planned.candidate.kind == "symbol":
        own_files += child.target_sources
    project = child.project
    own_folders = [project, *map(os.path.dirname, own_files)]
    found = {}
    for path in sorted({*raw.get("files", ()), *own_files, *filter(None, [raw.get("source_file")])}):
        fingerprint = None
        if _is_part_of_its_identity(path, raw.get("source_file"), own_folders):
            fingerprint = staleness.fingerprint(path)
        if fingerprint:
            is_the_projects = "-packages/" not in path and paths.is_under(path, project)
            found[os.path.relpath(path, project) if is_the_projects else path] = fingerprint
    return found


class _Listener:
    """Reads the child's file of events."""

    def __init__(self, kernels: Sequence[PlannedKernel], child: Child, events: Path, on_result: OnResult) -> None:
        self._kernels = {planned.kernel.name: planned for planned in kernels}
        self._child = child
        self._events = events
        self._on_result = on_result
        self._read_to = 0
        self._reference_ms: list[float | None] = []
        self._step = ("", 0)
        self.device: DeviceUsed | None = None

    def _cases(self, kernel: PlannedKernel, raw: dict[str, Any]) -> list[CaseResult]:
        references = self._reference_ms + [None] * len(kernel.cases)
        return [
            CaseResult(
                sizes=sizes,
                status=case["status"],
                error=case.get("error"),
                latency_ms=_rounded(case.get("latency_ms")),
                spread_ms=_rounded(case.get("spread_ms")),
                reference_ms=_rounded(reference),
                message=_message(case.get("message")),
            )
            for sizes, case, reference in zip(kernel.cases, raw["cases"], references, strict=False)
        ]

    def _result(self, kernel: PlannedKernel, planned: PlannedCandidate, raw: dict[str, Any]) -> CandidateResult:
        cases = self._cases(kernel, raw)
        status = verdicts.status_of(cases)
        form = None if raw.get("form") is None else planned.forms[raw["form"]]
        right_order = [forms.Argument(**argument) for argument in raw.get("right_order") or ()]
        return CandidateResult(
            id=planned.candidate.id,
            name=planned.candidate.name,
            status=status,
            reason=_message(raw["reason"]) or verdicts.reason_for(status, cases),
            call=planned.candidate.call or (str(form) if form else None),
            form=raw.get("form"),
            is_form_confirmed=form is None or form.is_confirmed or status in ("passed", "limited"),
            right_order=forms.spelled(right_order) or None,
            speedup=verdicts.speedup_of(cases) if status in ("passed", "limited") else None,
            imports=raw.get("imports", []),
            definition=planned.definition,
            files=_fingerprints(planned, raw, self._child),
            cases=cases,
        )

    def _handle(self, event: dict[str, Any]) -> None:
        if "no_device" in event:
            name = self._child.device or "torch's default device"
            raise InputError(f"{name} cannot be used: {_message(event['no_device'])}; see `ixprobe doctor`")
        if "device" in event:
            self.device = DeviceUsed(**event["device"])
        if "starts" in event:
            self._step = (event["starts"], event["cases"])
        if "starts" in event or "progress" in event:
            progress.report(self._step[0], event.get("progress", 0), self._step[1])
        if "reference" in event:
            self._reference_ms = event["reference"]
        if "result" in event:
            assert self.device
            kernel = self._kernels[event["kernel"]]
            planned = next(each for each in kernel.candidates if each.candidate.id == event["candidate"])
            self._on_result(event["kernel"], self.device, self._result(kernel, planned, event["result"]))

    def catch_up(self) -> None:
        with self._events.open("rb") as file:
            file.seek(self._read_to)
            for line in file:
                if line.endswith(b"\n"):  # the child may be in the middle of one
                    self._read_to += len(line)
                    self._handle(json.loads(line))


def run(kernels: Sequence[PlannedKernel], child: Child, on_result: OnResult) -> str | None:
    """Run the kernels' candidates, and hand over each result at once. Return why the child ended early, if it did."""
    scratch = Scratch()
    events, plan = scratch.path / "events", scratch.path / "plan.json"
    events.touch()
    settings = {"device": child.device, "timeout": child.timeout, "import_folders": child.import_folders}
    plan.write_text(json.dumps(plain({**settings, "events": events, "kernels": list(map(_kernel_job, kernels))})))
    listener = _Listener(kernels, child, events, on_result)
    command = [child.python, "-B", scripts.path_of("verify_kernels"), str(plan)]
    outcome = children.run(command, _NO_LIMIT_SECONDS, child.environment, meanwhile=listener.catch_up)
    listener.catch_up()
    if listener.device is None:
        raise InputError(
            f"{child.python} cannot run kernels: it {outcome.why()}; name one that has torch with --python"
        )
    return f"the child {outcome.why()}" if outcome.failure else None

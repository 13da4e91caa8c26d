"""Decide what can run on this host: which candidates exist and are compiled in, and which cards there are."""

import re
from dataclasses import dataclass, replace

from ixprobe.analysis.binding.candidates import Prover
from ixprobe.analysis.binding.manifest import Manifest
from ixprobe.analysis.binding.result import Binding, Considered
from ixprobe.analysis.binding.verification.plan import PlannedCandidate, PlannedKernel
from ixprobe.commands import inputs
from ixprobe.report import model
from ixprobe.scanning import runner
from ixprobe.scanning.scan import Options
from ixprobe.scanning.source import Source
from ixprobe.support import limits, yamlio
from ixprobe.support.records import typed
from ixprobe.support.text import read_user_text

NOT_COMPILED_IN = "its `call` runs another symbol, which `build` compiled in"


@dataclass(frozen=True)
class _Built:
    """The part of a bindings.yaml that tells what was compiled in."""

    kernels: dict[str, Binding]


def _needs_a_report(planned: PlannedCandidate) -> bool:
    """Only a report can tell whether a symbol exists or a `when` holds. Python names and ops are simply tried."""
    return planned.candidate.kind == "symbol" or planned.candidate.when.is_set


def _judged(planned: PlannedCandidate, prover: Prover) -> PlannedCandidate:
    outcome = prover.prove(planned.candidate) if _needs_a_report(planned) else None
    if not isinstance(outcome, Considered):
        return planned
    if outcome.status == "excluded" or (outcome.status == "absent" and planned.candidate.kind == "symbol"):
        return replace(planned, source=None, why_not=f"it is {outcome.status}: {outcome.reason}")
    return planned


def _compiled_in(manifest: Manifest) -> dict[str, str | None]:
    """Return the id of the candidate that the last `build` chose, by kernel."""
    path = manifest.built_folder / "bindings.yaml"
    if not path.is_file():
        return {}
    built = typed(_Built, yamlio.load(read_user_text(path, limits.YAML_BYTES), str(path)), str(path))
    return {name: binding.candidate for name, binding in built.kernels.items()}


def _one_symbol_a_call(candidates: list[PlannedCandidate], compiled_in: str | None) -> list[PlannedCandidate]:
    """Of the symbols that share one adapter, keep the one that is compiled in, or else the first."""
    symbols = [planned.candidate for planned in candidates if planned.source and planned.candidate.kind == "symbol"]
    running: dict[str | None, str] = {}
    for symbol in sorted(symbols, key=lambda symbol: symbol.id != compiled_in):
        running.setdefault(symbol.call, symbol.id)
    left_out = {symbol.id for symbol in symbols} - set(running.values())
    return [
        replace(planned, source=None, why_not=NOT_COMPILED_IN) if planned.candidate.id in left_out else planned
        for planned in candidates
    ]


def without_absent(kernels: list[PlannedKernel], manifest: Manifest, python: str | None) -> list[PlannedKernel]:
    """Mark the candidates that this host lacks, that `when` excludes, or that the built target does not call."""
    if not any(_needs_a_report(planned) for kernel in kernels for planned in kernel.candidates):
        return kernels
    prover = Prover(inputs.this_host(python, inputs.HostScan()))
    compiled_in = _compiled_in(manifest)
    marked = []
    for kernel in kernels:
        candidates = [_judged(planned, prover) for planned in kernel.candidates]
        marked.append(replace(kernel, candidates=_one_symbol_a_call(candidates, compiled_in.get(kernel.kernel.name))))
    return marked


def cards_to_choose_from(device: str | None, python: str | None) -> list[model.Device]:
    """Return this host's cards, or none if `--device` names the CPU or one card."""
    if re.fullmatch(r"cpu|\w+:\d+", device or "", re.IGNORECASE):
        return []
    report = runner.scan_temporarily(Source("host"), Options(python=python, only=["devices"]), inputs.THIS_HOST)
    section = report.section(model.Devices)
    return section.devices if section else []

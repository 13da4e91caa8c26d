"""Whether a report proves one candidate. Matching is exact; likeness only explains a rejection."""

import fnmatch
import os
from functools import cached_property
from typing import Literal

from ixprobe.analysis.binding import conditions
from ixprobe.analysis.binding.declarations import Declarer
from ixprobe.analysis.binding.manifest import Candidate
from ixprobe.analysis.binding.result import Binding, Considered
from ixprobe.analysis.lookups.exports import Export, Exports, ranked, wanted_symbol
from ixprobe.analysis.lookups.linker_flags import link_flags
from ixprobe.analysis.python import chain_check, chains, names
from ixprobe.analysis.python.graph import Graph
from ixprobe.analysis.python.values import Constant, Module
from ixprobe.findings.lookup import Absent, Present, Unknown
from ixprobe.formats.cxx.names import CxxName, demangle, split
from ixprobe.formats.cxx.spelling import as_typed, short
from ixprobe.report.reader import ReportReader
from ixprobe.support import paths
from ixprobe.support.errors import InputError
from ixprobe.support.text import some


def _rejected(
    candidate: Candidate, status: Literal["absent", "unknown"], reason: str, nearest: list[str] | None = None
) -> Considered:
    return Considered(candidate=candidate.id, name=candidate.name, status=status, reason=reason, nearest=nearest or [])


def _is_named(path: str, pattern: str | None) -> bool:
    names = [path, os.path.basename(path), paths.library_stem(path), paths.module_stem(path)]
    return not pattern or bool(fnmatch.filter(names, pattern))


def _preference(export: Export) -> tuple[object, ...]:
    """Among libraries with the same export: the stack's own, strong, and a plain library before a Python module."""
    library = export.library
    return library.role != "stack", export.symbol.binding != "global", not library.name.startswith("lib"), library.path


def _can_be_linked(export: Export) -> bool:
    # A version that is not the default is kept for old binaries only.
    is_old_version = export.symbol.tag.startswith("@") and not export.symbol.tag.startswith("@@")
    return export.symbol.type in ("func", "ifunc") and not is_old_version


def _fits(candidate: Candidate, wanted: CxxName, export: Export) -> bool:
    offered = split(export.symbol.name)
    if candidate.name.startswith("_Z"):  # a demangled dump has no mangled names to compare
        return export.symbol.mangled == candidate.name or (not export.symbol.mangled and offered == wanted)
    if wanted.template and as_typed(wanted.template) != as_typed(offered.template):
        return False
    if wanted.parameters is None or offered.parameters is None:
        return True
    if wanted.qualifiers not in ("", offered.qualifiers):
        return False
    typed = [as_typed(each) for each in wanted.parameters if each != "void"]
    return typed == list(map(as_typed, offered.parameters))


class _Symbols:
    def __init__(self, report: ReportReader) -> None:
        self._report = report
        self._exports = Exports.of(report)
        self._declarer = Declarer(report, self._exports)

    def prove(self, candidate: Candidate) -> Binding | Considered:
        wanted = split(demangle(candidate.name).removeprefix("::"))
        if wanted.is_device_stub:
            return _rejected(candidate, "absent", "a device stub is no function to call")
        named = [each for each in self._exports.named(wanted) if _is_named(each.library.path, candidate.library)]
        fitting = [each for each in named if _can_be_linked(each) and _fits(candidate, wanted, each)]
        overloads = sorted({each.symbol.name for each in fitting})
        if len(overloads) > 1:
            listed = "; ".join(map(short, overloads))
            raise InputError(f"{candidate.where}: {candidate.name} has several overloads; name one of: {listed}")
        if fitting:
            return self._bound(candidate, wanted, min(fitting, key=_preference))
        return self._not_bound(candidate, wanted, named)

    def _bound(self, candidate: Candidate, wanted: CxxName, export: Export) -> Binding:
        declared = self._declarer.declare(export.symbol, returns=candidate.returns, typed=wanted)
        return Binding(
            status="bound",
            candidate=candidate.id,
            kind="symbol",
            name=export.symbol.name,
            mangled=export.symbol.mangled or None,
            library=export.library.path,
            declaration=declared.declaration,
            note=declared.note,
            link_flags=link_flags(export.library),
        )

    def _not_bound(self, candidate: Candidate, wanted: CxxName, named: list[Export]) -> Considered:
        linkable = list(filter(_can_be_linked, named))
        nearest = [each.symbol.name for each in ranked(wanted, linkable) or self._exports.like(wanted)][:3]
        answer = self._exports.absence(
            self._report, wanted_symbol(candidate.name), among=lambda path: _is_named(path, candidate.library)
        )
        if isinstance(answer, Unknown):
            reason = f"it may be in what was not read: {answer.gaps[0].subject} ({answer.reason})"
            return _rejected(candidate, "unknown", reason, nearest)
        if linkable:
            return _rejected(candidate, "absent", "it has other parameters", nearest)
        if named:
            return _rejected(candidate, "absent", "it is data, or an old version that cannot be linked anew", nearest)
        return _rejected(candidate, "absent", "no scanned library exports it", nearest)


def _why_it_cannot_be_called(candidate: Candidate, traced: chains.Chains) -> Considered | None:
    ends = [leaf for leaf, _ in traced.leaves]
    breaking = chain_check.breaking_ends(traced)
    if all(leaf.status == "missing" for leaf in ends):  # a guard helps only if it leaves something to call
        breaking = ends
    if not traced.roots or any(leaf.status == "stub" for leaf in breaking):
        return _rejected(candidate, "absent", "it is no function, or only raises NotImplementedError")
    if not breaking:
        return None
    reason = f"its chain is broken at {some([f'{leaf.name} ({leaf.status})' for leaf in breaking])}"
    if paths.is_within(candidate.name, breaking[0].name):
        reason = "it does not exist"
    return _rejected(candidate, "absent", reason, list(breaking[0].nearest))


def _prove_python(graph: Graph, candidate: Candidate) -> Binding | Considered:
    answer = names.look_up(graph, candidate.name)
    if isinstance(answer, Unknown):
        return _rejected(candidate, "unknown", answer.reason)
    if (
        isinstance(answer, Present)
        and answer.evidence
        and all(isinstance(each, Module | Constant) for each in answer.evidence)
    ):
        return _rejected(candidate, "absent", "it is no function, or only raises NotImplementedError")
    traced = chains.from_name(graph, candidate.name)
    rejection = _why_it_cannot_be_called(candidate, traced)
    if rejection:
        return rejection
    if isinstance(answer, Absent):
        return _rejected(candidate, "absent", "it does not exist")
    unsure = some([leaf.name for leaf in chain_check.unscanned_ends(traced)])
    if unsure and not chain_check.reaches_a_kernel(traced):
        return _rejected(candidate, "unknown", f"its chain could not be followed past {unsure}")
    return Binding(
        status="bound",
        candidate=candidate.id,
        kind="python",
        name=candidate.name,
        library=next((leaf.library for leaf, _ in traced.leaves if leaf.library), None),
        note=f"its chain is unknown past {unsure}" if unsure else None,
    )


def _prove_op(graph: Graph, candidate: Candidate) -> Binding | Considered:
    op, _, overload = candidate.name.partition(".")
    for library in graph.compiled.failing_providers(op):
        return _rejected(candidate, "absent", f"{os.path.basename(library)} cannot load")
    answer = graph.ops.look_up(op)
    if isinstance(answer, Present):
        for each in answer.evidence:
            if overload in ("", each.overload or "default"):
                return Binding("bound", candidate.id, kind="op", name=candidate.name, library=each.library or None)
        answer = graph.ops.absence(op.partition("::")[0])
    nearest = graph.ops.nearest(op)
    if isinstance(answer, Absent):
        return _rejected(candidate, "absent", "torch has no such op", nearest)
    return _rejected(candidate, "unknown", "no schema was found, which proves nothing without importing", nearest)


class Prover:
    def __init__(self, report: ReportReader) -> None:
        self._report = report
        self._symbols = _Symbols(report)

    @cached_property
    def _graph(self) -> Graph:
        return Graph(self._report)

    def _offered(self, candidate: Candidate) -> Binding | Considered:
        if candidate.kind == "symbol":
            return self._symbols.prove(candidate)
        if candidate.kind == "python":
            return _prove_python(self._graph, candidate)
        if candidate.kind == "op":
            return _prove_op(self._graph, candidate)
        return Binding("fallback", candidate.id, kind="fallback", name=candidate.name)

    def prove(self, candidate: Candidate) -> Binding | Considered:
        unmet = conditions.unmet(candidate.when, self._report)
        if unmet and unmet.holds is False:
            return Considered(candidate.id, candidate.name, "excluded", unmet.reason)
        outcome = self._offered(candidate)
        if unmet and isinstance(outcome, Binding):
            return _rejected(candidate, "unknown", unmet.reason)
        return outcome

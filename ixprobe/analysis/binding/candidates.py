"""Decide whether a report proves a candidate. Names must match exactly; similar names only explain a rejection."""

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


def _matches_library(path: str, pattern: str | None) -> bool:
    """Tell whether a candidate's `library:` glob matches the path, file name or stem. No glob matches any library."""
    spellings = [path, os.path.basename(path), paths.library_stem(path), paths.module_stem(path)]
    return not pattern or bool(fnmatch.filter(spellings, pattern))


def _preference(export: Export) -> tuple[object, ...]:
    """Return a sort key for libraries that export the same symbol.

    The stack's own libraries come first, then strong symbols, then plain libraries before Python modules.
    """
    library = export.library
    return library.role != "stack", export.symbol.binding != "global", not library.name.startswith("lib"), library.path


def _can_be_linked(export: Export) -> bool:
    """Tell whether the export is a function that newly built code can link to."""
    # `@@V` marks the default symbol version. `@V` is kept for old binaries, and the linker does not choose it.
    is_old_version = export.symbol.tag.startswith("@") and not export.symbol.tag.startswith("@@")
    return export.symbol.type in ("func", "ifunc") and not is_old_version


def _fits(candidate: Candidate, wanted: CxxName, export: Export) -> bool:
    """Tell whether the export has the mangled name, template arguments and parameters that the candidate gives."""
    offered = split(export.symbol.name)
    if candidate.name.startswith("_Z"):  # a demangled dump has no mangled names to compare
        return export.symbol.mangled == candidate.name or (not export.symbol.mangled and offered == wanted)
    if wanted.template and as_typed(wanted.template) != as_typed(offered.template):
        return False
    if wanted.parameters is None or offered.parameters is None:
        return True
    if wanted.qualifiers not in ("", offered.qualifiers):
        return False
    wanted_types = [as_typed(parameter) for parameter in wanted.parameters if parameter != "void"]
    return wanted_types == list(map(as_typed, offered.parameters))


class _SymbolProver:
    """The check of `symbol:` candidates against a report's exports."""

    def __init__(self, report: ReportReader) -> None:
        self._report = report
        self._exports = Exports.of(report)
        self._declarer = Declarer(report, self._exports)

    def prove(self, candidate: Candidate) -> Binding | Considered:
        """Bind the candidate to an export, or reject it. Raise InputError if it matches several overloads."""
        wanted = split(demangle(candidate.name).removeprefix("::"))
        if wanted.is_device_stub:
            return _rejected(candidate, "absent", "a device stub is no function to call")
        namesakes = [
            export for export in self._exports.named(wanted) if _matches_library(export.library.path, candidate.library)
        ]
        fitting = [export for export in namesakes if _can_be_linked(export) and _fits(candidate, wanted, export)]
        overloads = sorted({export.symbol.name for export in fitting})
        if len(overloads) > 1:
            listed = "; ".join(map(short, overloads))
            raise InputError(f"{candidate.where}: {candidate.name} has several overloads; name one of: {listed}")
        if fitting:
            return self._bound(candidate, wanted, min(fitting, key=_preference))
        return self._not_bound(candidate, wanted, namesakes)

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

    def _not_bound(self, candidate: Candidate, wanted: CxxName, namesakes: list[Export]) -> Considered:
        """Return the rejection of a candidate that no export fits. `namesakes` are the exports with its name."""
        linkable = list(filter(_can_be_linked, namesakes))
        similar = ranked(wanted, linkable)
        if not similar:
            similar = self._exports.like(wanted)
        nearest = [export.symbol.name for export in similar[:3]]
        answer = self._exports.absence(
            self._report, wanted_symbol(candidate.name), among=lambda path: _matches_library(path, candidate.library)
        )
        if isinstance(answer, Unknown):
            reason = f"it may be in what was not read: {answer.gaps[0].subject} ({answer.reason})"
            return _rejected(candidate, "unknown", reason, nearest)
        if linkable:
            return _rejected(candidate, "absent", "it has other parameters", nearest)
        if namesakes:
            return _rejected(candidate, "absent", "it is data, or an old version that cannot be linked anew", nearest)
        return _rejected(candidate, "absent", "no scanned library exports it", nearest)


def _rejection_for_broken_chain(candidate: Candidate, traced: chains.Chains) -> Considered | None:
    """Return a rejection if the call chain shows that calling the candidate would fail; otherwise None."""
    leaves = [leaf for leaf, _ in traced.leaves]
    breaking = chain_check.breaking_ends(traced)
    if all(leaf.status == "missing" for leaf in leaves):  # a guard helps only if it leaves something to call
        breaking = leaves
    if not traced.roots or any(leaf.status == "stub" for leaf in breaking):
        return _rejected(candidate, "absent", "it is no function, or only raises NotImplementedError")
    if not breaking:
        return None
    reason = f"its chain is broken at {some([f'{leaf.name} ({leaf.status})' for leaf in breaking])}"
    if paths.is_within(candidate.name, breaking[0].name):
        reason = "it does not exist"
    return _rejected(candidate, "absent", reason, list(breaking[0].nearest))


def _prove_python(graph: Graph, candidate: Candidate) -> Binding | Considered:
    """Bind a `python:` candidate if the function exists and its call chain is intact; otherwise reject it."""
    answer = names.look_up(graph, candidate.name)
    if isinstance(answer, Unknown):
        return _rejected(candidate, "unknown", answer.reason)
    meanings = answer.evidence if isinstance(answer, Present) else []
    if meanings and all(isinstance(value, Module | Constant) for value in meanings):
        return _rejected(candidate, "absent", "it is no function, or only raises NotImplementedError")
    traced = chains.from_name(graph, candidate.name)
    rejection = _rejection_for_broken_chain(candidate, traced)
    if rejection:
        return rejection
    if isinstance(answer, Absent):
        return _rejected(candidate, "absent", "it does not exist")
    unscanned = some([leaf.name for leaf in chain_check.unscanned_ends(traced)])
    if unscanned and not chain_check.reaches_a_kernel(traced):
        return _rejected(candidate, "unknown", f"its chain could not be followed past {unscanned}")
    return Binding(
        status="bound",
        candidate=candidate.id,
        kind="python",
        name=candidate.name,
        library=next((leaf.library for leaf, _ in traced.leaves if leaf.library), None),
        note=f"its chain is unknown past {unscanned}" if unscanned else None,
    )


def _prove_op(graph: Graph, candidate: Candidate) -> Binding | Considered:
    """Bind an `op:` candidate if the op and its overload are registered; otherwise reject it."""
    op, _, overload = candidate.name.partition(".")
    for library in graph.compiled.failing_providers(op):
        return _rejected(candidate, "absent", f"{os.path.basename(library)} cannot load")
    answer = graph.ops.look_up(op)
    if isinstance(answer, Present):
        for schema in answer.evidence:
            if overload in ("", schema.overload or "default"):  # torch calls the unnamed overload `default`
                return Binding("bound", candidate.id, kind="op", name=candidate.name, library=schema.library or None)
        answer = graph.ops.absence(op.partition("::")[0])
    nearest = graph.ops.nearest(op)
    if isinstance(answer, Absent):
        return _rejected(candidate, "absent", "torch has no such op", nearest)
    return _rejected(candidate, "unknown", "no schema was found, which proves nothing without importing", nearest)


class Prover:
    """The check of candidates of every kind against one report."""

    def __init__(self, report: ReportReader) -> None:
        self._report = report
        self._symbols = _SymbolProver(report)

    @cached_property
    def graph(self) -> Graph:
        return Graph(self._report)

    def _look_up(self, candidate: Candidate) -> Binding | Considered:
        """Bind or reject the candidate by its kind, without regard to its `when:` conditions."""
        if candidate.kind == "symbol":
            return self._symbols.prove(candidate)
        if candidate.kind == "python":
            return _prove_python(self.graph, candidate)
        if candidate.kind == "op":
            return _prove_op(self.graph, candidate)
        return Binding("fallback", candidate.id, kind="fallback", name=candidate.name)

    def prove(self, candidate: Candidate, *, has_run: bool = False) -> Binding | Considered:
        """Return a Binding if the stack offers the candidate and its conditions hold; otherwise its rejection.

        `has_run` says that `verify` called it on this stack, which settles what reading leaves unknown.
        """
        unmet = conditions.unmet(candidate.when, self._report)
        if unmet and unmet.holds is False:
            return Considered(candidate.id, candidate.name, "excluded", unmet.reason)
        outcome = self._look_up(candidate)
        if has_run and outcome.status == "unknown" and candidate.kind != "symbol":
            outcome = Binding("bound", candidate.id, kind=candidate.kind, name=candidate.name)
        if unmet and isinstance(outcome, Binding):
            return _rejected(candidate, "unknown", unmet.reason)
        return outcome

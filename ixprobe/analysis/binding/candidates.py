"""Whether a report proves one candidate. Matching is exact; likeness only explains a rejection."""

import fnmatch
import re
from functools import cached_property

from ixprobe.analysis.binding import conditions
from ixprobe.analysis.binding.manifest import Candidate
from ixprobe.analysis.binding.result import Binding, Considered
from ixprobe.analysis.exports import Export, Exports, ranked
from ixprobe.analysis.loader.problems import link_flags
from ixprobe.analysis.python import chains
from ixprobe.analysis.python.graph import Graph
from ixprobe.analysis.python.values import External, Module, Unknown
from ixprobe.formats.cxx import declare
from ixprobe.formats.cxx.names import CxxName, demangle, split
from ixprobe.formats.cxx.spelling import as_typed, short
from ixprobe.report import model
from ixprobe.report.reader import ReportReader
from ixprobe.support import paths
from ixprobe.support.errors import InputError
from ixprobe.support.likeness import closest
from ixprobe.support.text import some


def _is_named(path: str, pattern: str | None) -> bool:
    return not pattern or bool(
        fnmatch.filter([path, path.rpartition("/")[2], paths.library_stem(path), paths.module_stem(path)], pattern)
    )


def _preference(export: Export) -> tuple[object, ...]:
    """Among libraries with the same export: the stack's own, strong, and a plain library before a Python module."""
    library = export.library
    return library.role != "stack", export.symbol.binding != "global", not library.name.startswith("lib"), library.path


class Prover:
    def __init__(self, report: ReportReader) -> None:
        self._report, self._exports = report, Exports.of(report)
        sdk = report.section(model.Sdk)
        self._string_abi = sdk.cxx11_abi.value if sdk else None

    @cached_property
    def _graph(self) -> Graph:
        return Graph(self._report)

    def prove(self, candidate: Candidate) -> Binding | Considered:
        condition = conditions.unmet(candidate.when, self._report)
        if condition and condition[0] == "excluded":
            return Considered(candidate.id, candidate.name, *condition)
        outcome: Binding | Considered = getattr(self, f"_{candidate.kind}")(candidate)
        return (
            Considered(candidate.id, candidate.name, *condition)
            if condition and isinstance(outcome, Binding)
            else outcome
        )

    def _fallback(self, candidate: Candidate) -> Binding:
        return Binding("fallback", candidate.id, "fallback", candidate.name)

    def _symbol(self, candidate: Candidate) -> Binding | Considered:
        wanted = split(demangle(candidate.name).removeprefix("::"))
        named = [each for each in self._exports.named(wanted) if _is_named(each.library.path, candidate.library)]
        # A version that is not the default is kept for old binaries, and cannot be linked anew.
        usable = [
            each for each in named if each.symbol.type in ("func", "ifunc") and not re.match(r"@[^@]", each.symbol.tag)
        ]
        fitting = sorted(
            (each for each in usable if not wanted.is_device_stub and _fits(candidate, wanted, each)), key=_preference
        )
        overloads = sorted({each.symbol.name for each in fitting})
        if len(overloads) > 1:
            listed = "; ".join(map(short, overloads))
            raise InputError(f"{candidate.where}: {candidate.name} has several overloads; name one of: {listed}")
        if fitting:
            symbol, library = fitting[0]
            declaration, note = self._declaration(candidate, wanted, fitting[0])
            return Binding(
                "bound",
                candidate.id,
                "symbol",
                symbol.name,
                symbol.mangled or None,
                library.path,
                False,
                declaration,
                note,
                link_flags(library),
            )
        nearest = [each.symbol.name for each in ranked(wanted, usable) or self._exports.like(wanted)][:3]
        unread = [gap for gap in self._report.gaps("library") if _is_named(gap.subject, candidate.library)]
        if wanted.is_device_stub:
            return Considered(candidate.id, candidate.name, "absent", "a device stub is no function to call")
        if unread := unread + self._report.not_run("elf"):
            return Considered(
                candidate.id,
                candidate.name,
                "unknown",
                f"it may be in what was not read: {unread[0].subject} ({unread[0].reason})",
                nearest,
            )
        reason = (
            "it has other parameters"
            if usable
            else "it is data, or an old version that cannot be linked anew"
            if named
            else "no scanned library exports it"
        )
        return Considered(candidate.id, candidate.name, "absent", reason, nearest)

    def _declaration(self, candidate: Candidate, wanted: CxxName, export: Export) -> tuple[str | None, str | None]:
        name = export.symbol.name
        try:
            if not candidate.returns:
                raise declare.Undeclarable("the manifest gives no `returns`")
            if name == export.symbol.mangled and not name.startswith("_Z"):
                if wanted.parameters is None:
                    raise declare.Undeclarable(f"a C symbol does not record its parameters; write {name}(int, ...)")
                return declare.declare_c(name, candidate.returns, wanted.parameters), None
            needed = declare.depends_on_string_abi(name)
            if None not in (needed, self._string_abi) and needed != self._string_abi:
                raise declare.Undeclarable("it uses the other C++ string ABI than torch does")
            if (
                self._string_abi != 0
                and needed is None
                and declare.depends_on_string_abi(candidate.returns) is not None
            ):
                raise declare.Undeclarable(f"returning {candidate.returns} would add an ABI tag that the export lacks")
            return declare.declare(name, candidate.returns, self._exports.is_class), None
        except declare.Undeclarable as why:
            return None, f"not declared: {why}"

    def _python(self, candidate: Candidate) -> Binding | Considered:
        found, name = self._graph.named(candidate.name), candidate.name
        roots = chains.starts(self._graph, found)
        if found and all(isinstance(each.value, External | Unknown) for each in found):
            value = found[0].value
            why = (
                value.reason
                if isinstance(value, Unknown)
                else f"{getattr(value, 'name', name).partition('.')[0]} was not scanned"
            )
            return Considered(candidate.id, name, "unknown", why)
        leaves = chains.Chains(self._graph, roots).leaves
        faults = [leaf for leaf, guarded in leaves if leaf.status in ("missing", "mismatch") and not guarded]
        if all(leaf.status == "missing" for leaf, _ in leaves):  # a guard helps only if it leaves something to call
            faults = [leaf for leaf, _ in leaves]
        if faults:
            itself = f"{name}.".startswith(f"{faults[0].name}.")
            reason = (
                "it does not exist"
                if itself
                else f"its chain is broken at {some([f'{each.name} ({each.status})' for each in faults])}"
            )
            return Considered(candidate.id, name, "absent", reason, list(faults[0].nearest))
        if all(leaf.status == "stub" for leaf, _ in leaves if leaf.weight not in ("minor", "framework")) or all(
            isinstance(each.value, Module) for each in found
        ):
            return Considered(candidate.id, name, "absent", "it is no function, or only raises NotImplementedError")
        unsure = [leaf.name for leaf, guarded in leaves if leaf.weight == "unscanned" and not guarded]
        if unsure and not any(leaf.status in ("native", "triton") for leaf, _ in leaves):
            return Considered(candidate.id, name, "unknown", f"its chain could not be followed past {some(unsure)}")
        note = f"its chain is unknown past {some(unsure)}" if unsure else None
        return Binding(
            "bound",
            candidate.id,
            "python",
            name,
            library=next((leaf.library for leaf, _ in leaves if leaf.library), None),
            note=note,
        )

    def _op(self, candidate: Candidate) -> Binding | Considered:
        natives = self._graph.natives
        base, _, overload = candidate.name.partition(".")
        namespace, _, name = base.partition("::")
        if found := [op for op in natives.overloads(namespace, name) if overload in ("", op.overload or "default")]:
            return Binding("bound", candidate.id, "op", candidate.name, library=found[0].library or None)
        nearest = closest(base, natives.by_name)
        all_imported = natives.section and natives.section.live and not self._report.gaps("import", "library")
        if namespace in natives.live_namespaces or (all_imported and not natives.providers(namespace)):
            return Considered(candidate.id, candidate.name, "absent", "torch has no such op", nearest)
        return Considered(
            candidate.id,
            candidate.name,
            "unknown",
            "no schema was found, which proves nothing without importing",
            nearest,
        )


def _fits(candidate: Candidate, wanted: CxxName, export: Export) -> bool:
    offered = split(export.symbol.name)
    if candidate.name.startswith("_Z"):
        return export.symbol.mangled == candidate.name or (not export.symbol.mangled and offered == wanted)
    if wanted.template and as_typed(wanted.template) != as_typed(offered.template):
        return False
    if wanted.parameters is None or offered.parameters is None:
        return True
    ours = () if wanted.parameters == ("void",) else wanted.parameters
    return list(map(as_typed, ours)) == list(map(as_typed, offered.parameters)) and wanted.qualifiers in (
        "",
        offered.qualifiers,
    )

"""Changes in Python APIs."""

import gc
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from ixprobe.analysis.lookups.changes import Both, Change, Comparison, absence_in, unread
from ixprobe.analysis.python import names
from ixprobe.analysis.python.graph import Graph
from ixprobe.analysis.python.values import Class, Function
from ixprobe.findings.lookup import Absent, Lookup, Present, Unknown, not_found
from ixprobe.formats.python import signatures
from ixprobe.formats.python.runtime_names import OVERLOAD_SEPARATOR
from ixprobe.report import tables
from ixprobe.report.reader import ReportReader
from ixprobe.report.tables import PythonName

_CALLABLE = ("function", "native")


def _parent(name: str) -> str:
    return name.rpartition(".")[0]


def _last(name: str) -> str:
    return name.rpartition(".")[2]


def _sharing_texts(row: PythonName) -> PythonName:
    """Most stand in many rows, and on both sides."""
    return PythonName._make(map(sys.intern, row))


class _Api:
    def __init__(self, report: ReportReader, packages: set[str]) -> None:
        self.report = report
        rows = [_sharing_texts(row) for package in sorted(packages) for row in report.names_of(package)]
        self.modules = {row.name for row in rows if row.kind == "module"}
        rows.sort(key=lambda row: row.kind != "module")  # a function hides the module of its name
        self.imported = {package.name for package in report.packages if package.imported}
        self.names = {row.name: row for row in rows}

    @cached_property
    def graph(self) -> Graph:
        return Graph(self.report)

    def forget_its_source(self) -> None:
        """It is most of the memory of a large diff, and only one side's is needed at a time."""
        if vars(self).pop("graph", None):
            gc.collect()

    def target(self, name: str) -> PythonName:
        """What a re-export names in the end."""
        row, seen = self.names[name], set()
        while row.kind == "import" and row.signature in self.names and row.name not in seen:
            seen.add(row.name)
            row = self.names[row.signature]
        return row

    def _was_imported(self, module: str) -> bool:
        found = self.graph.modules.get(module)
        return found is not None and found.was_imported

    def _is_module(self, name: str) -> bool:
        return name in self.graph.modules.rows

    def look_up(self, row: PythonName, *, is_in_a_module: bool) -> Lookup[PythonName | None]:
        """A name of the other side that no table here lists. It may be inherited or imported, from the evidence."""
        parent = _parent(row.name)
        if row.kind == "module" and not row.file.endswith(".so") and self._is_module(parent):
            return self._file_lookup(row.name, parent)
        is_function_here = parent in self.names and self.target(parent).kind in _CALLABLE
        if is_in_a_module and is_function_here and not self._is_module(parent):  # it took its module's place
            return self._file_lookup(parent, _parent(parent))
        is_made_by_import = not row.line and not row.file.endswith(".so")
        if is_made_by_import and self._is_module(parent) and not self._was_imported(parent):
            return unread("it was not imported")
        answer = names.look_up(self.graph, row.name)
        if not isinstance(answer, Present):
            return answer
        defined = [value.definition.name for value in answer.evidence if isinstance(value, Function | Class)]
        return Present(next((self.names[name] for name in defined if name in self.names), None))

    def _file_lookup(self, module: str, package: str) -> Absent | Unknown:
        """A module is a file, so its package's folder tells, whatever names the package makes up."""
        gaps = [gap for gap in self.report.gaps("module") if gap.subject in (module, package)]
        return not_found(read_whole=[package], gaps=gaps)


def _private(row: PythonName) -> str | None:
    last = _last(row.name)
    if row.kind != "module" and last.startswith("_") and last not in ("__init__", "__call__"):
        return "private names"
    return None


def _text(row: PythonName) -> str:
    if row.kind in _CALLABLE:
        return row.signature
    return f"{row.kind} {row.signature}".strip()


def _have_the_same_parameters(old: PythonName, new: PythonName) -> bool:
    before, after = old.signature.split(OVERLOAD_SEPARATOR), new.signature.split(OVERLOAD_SEPARATOR)
    return len(before) == len(after) and not any(map(signatures.changes, before, after))


def _signature_change(name: str, old: PythonName, new: PythonName) -> Iterator[Change]:
    if not old.signature or not new.signature or signatures.normal(old.signature) == signatures.normal(new.signature):
        return
    before, after = old.signature.split(OVERLOAD_SEPARATOR), new.signature.split(OVERLOAD_SEPARATOR)
    breaks = any(all(signatures.breaks_callers(ours, theirs) for theirs in after) for ours in before)
    detail = "its overloads differ"
    if len(before) == len(after) == 1 or _have_the_same_parameters(old, new):
        detail = signatures.changes(before[0], after[0])
    folded = _private(new)
    if not detail:
        detail, folded = "annotations differ", folded or "annotation changes"
    yield Change(
        kind="python",
        change="changed",
        name=name,
        breaking=breaks and not folded,
        old=[old.signature],
        new=[new.signature],
        detail=detail,
        folded=folded,
    )


def _changed(name: str, old: PythonName, new: PythonName) -> Iterator[Change]:
    if old.kind in _CALLABLE and new.kind in _CALLABLE:
        yield from _signature_change(name, old, new)
        return
    # What an import or an attribute stands for is not known well enough to compare.
    if {old.kind, new.kind} & {"import", "attribute"} or _text(old) == _text(new):
        return
    yield Change(
        kind="python",
        change="changed",
        name=name,
        breaking=old.kind != new.kind,
        old=[_text(old)],
        new=[_text(new)],
        detail=f"{_text(old)} -> {_text(new)}",
        folded=_private(new),
    )


def _whole_packages(comparison: Comparison) -> None:
    for having, lacking in comparison.reports.both_ways():
        others = {package.name for package in lacking.packages}
        for package in (each for each in having.packages if each.name not in others):
            answer = absence_in(lacking, having=having)
            is_unread = any(gap.subject == package.name for gap in lacking.gaps("module", "compiled"))
            if isinstance(answer, Absent) and not package.requested and not is_unread:
                detail = "the whole package"
                removal = Change("python", "removed", package.name, breaking=True, old=["package"], detail=detail)
                comparison.only_in(having, removal, proof=answer)
            else:
                comparison.skip("python", package.name, lacking=lacking, why="the package was not scanned")


def _differing_packages(reports: Both[ReportReader]) -> set[str]:
    old, new = reports.map(lambda report: {package.name for package in report.packages})
    tables_of = {name: tables.api_table(name) for name in old & new}
    return {
        name for name, table in tables_of.items() if reports.old.index.files[table] != reports.new.index.files[table]
    }


def _in_both(apis: Both[_Api]) -> Iterator[Change]:
    for name in apis.old.names.keys() & apis.new.names.keys():
        before, after = apis.old.target(name), apis.new.target(name)
        # A re-export's change is told once, where the function is defined.
        is_unmoved_export = before.name == after.name != name
        # An import spells types as Python does, and machine code as C++ does.
        is_spelled_otherwise = before.kind == after.kind == "native" and apis.old.imported != apis.new.imported
        if not is_unmoved_export and not (is_spelled_otherwise and _have_the_same_parameters(before, after)):
            yield from _changed(name, before, after)


@dataclass(frozen=True)
class _Lone:
    row: PythonName
    proof: Absent


def _lone_names(comparison: Comparison, having: _Api, lacking: _Api) -> dict[str, _Lone]:
    """Those that the other side is proved to lack. Of the rest, each is compared or noted as not compared."""
    lone: dict[str, _Lone] = {}
    answers: dict[str, Lookup[PythonName | None]] = {}
    for name in sorted(having.names.keys() - lacking.names.keys()):  # so each comes after what holds it
        row, outer = having.names[name], answers.get(_parent(name))
        shares_its_fate = isinstance(outer, Absent | Unknown)
        if outer and shares_its_fate:
            answer = outer
        else:
            answer = lacking.look_up(row, is_in_a_module=_parent(name) in having.modules)
        answers[name] = answer
        if isinstance(answer, Absent):
            lone[name] = _Lone(row, answer)
        elif isinstance(answer, Unknown) and not shares_its_fate:
            comparison.skip("python", name, lacking=lacking.report, why=answer.reason)
        elif isinstance(answer, Present) and answer.evidence:
            old, new = row, answer.evidence
            if having.report is comparison.reports.new:
                old, new = new, old
            comparison.changes += _changed(name, old, new)
    lacking.forget_its_source()
    return lone


def _movable(lone: dict[str, _Lone], api: _Api) -> dict[tuple[str, str], PythonName]:
    """The module-level functions and classes without a namesake, by last name and kind."""
    rows = [each.row for each in lone.values() if each.row.kind in ("function", "class")]
    rows = [row for row in rows if _parent(row.name) in api.modules]
    uses = Counter(_last(row.name) for row in rows)
    return {(_last(row.name), row.kind): row for row in rows if uses[_last(row.name)] == 1}


def _moves(lone: Both[dict[str, _Lone]], apis: Both[_Api]) -> Iterator[Change]:
    left, entered = _movable(lone.old, apis.old), _movable(lone.new, apis.new)
    for key in left.keys() & entered.keys():
        old, new = left[key], entered[key]
        yield Change(
            kind="python",
            change="moved",
            name=old.name,
            breaking=not _private(old),
            old=[old.name],
            new=[new.name],
            detail=f"likely now {new.name}",
            folded=_private(old),
        )


def _removal(row: PythonName, lone: dict[str, _Lone]) -> Change:
    folded = _private(row)
    if not folded and _parent(row.name) in lone:
        folded = "inside modules and classes that came or went"
    if not folded and row.kind == "attribute":
        folded = "attributes"
    return Change("python", "removed", row.name, breaking=not _private(row), old=[_text(row)], folded=folded)


def compare_apis(comparison: Comparison) -> None:
    _whole_packages(comparison)
    packages = _differing_packages(comparison.reports)
    if not packages:
        return
    apis = comparison.reports.map(lambda report: _Api(report, packages))
    comparison.changes += _in_both(apis)
    lone = Both(_lone_names(comparison, apis.old, apis.new), _lone_names(comparison, apis.new, apis.old))
    moves = list(_moves(lone, apis))
    comparison.changes += moves
    moved = {name for move in moves for name in (*move.old, *move.new)}
    for report, side in zip(comparison.reports, lone, strict=True):
        for name, each in side.items():
            if name not in moved:
                comparison.only_in(report, _removal(each.row, side), proof=each.proof)

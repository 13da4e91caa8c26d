"""Changes in Python APIs: packages, modules, classes, functions and their signatures."""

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
from ixprobe.commands.diff.comparing import methods
from ixprobe.findings.lookup import Absent, Lookup, Present, Unknown, not_found
from ixprobe.formats.python import signatures
from ixprobe.formats.python.runtime_names import OVERLOAD_SEPARATOR
from ixprobe.report import tables
from ixprobe.report.reader import ReportReader
from ixprobe.report.tables import PythonName

_CALLABLE = ("function", "native")


def _parent(name: str) -> str:
    return name.rpartition(".")[0]


def _last_part(name: str) -> str:
    return name.rpartition(".")[2]


def _interned(row: PythonName) -> PythonName:
    """Return the row with its strings interned. Most occur in many rows and on both sides, so this saves memory."""
    return PythonName._make(map(sys.intern, row))


class _Api:
    """The Python names of some packages in one report."""

    def __init__(self, report: ReportReader, packages: set[str]) -> None:
        self.report = report
        rows = [_interned(row) for package in sorted(packages) for row in report.names_of(package)]
        self.modules = {row.name for row in rows if row.kind == "module"}
        rows.sort(key=lambda row: row.kind != "module")  # a function hides the module of its name
        self.imported = {package.name for package in report.packages if package.imported}
        self.names = {row.name: row for row in rows}

    @cached_property
    def graph(self) -> Graph:
        return Graph(self.report)

    def release_graph(self) -> None:
        """Free the parsed source. It takes most of a large diff's memory, and only one side's is needed at a time."""
        if vars(self).pop("graph", None):
            gc.collect()

    def target(self, name: str) -> PythonName:
        """Follow re-exports, and return the last row that they lead to."""
        row = self.names[name]
        seen = set()
        while row.kind == "import" and row.signature in self.names and row.name not in seen:
            seen.add(row.name)
            row = self.names[row.signature]
        return row

    def _was_imported(self, module: str) -> bool:
        scanned = self.graph.modules.get(module)
        return scanned is not None and scanned.was_imported

    def _is_module(self, name: str) -> bool:
        return name in self.graph.modules.rows

    def look_up(self, row: PythonName, *, is_in_a_module: bool) -> Lookup[PythonName | None]:
        """Look up a name of the other side that this side's tables do not list. It may be inherited or imported.

        The evidence of a Present answer is the row that defines the name here, or None if no row does.
        """
        parent = _parent(row.name)
        if row.kind == "module" and not row.file.endswith(".so") and self._is_module(parent):
            return self._file_lookup(row.name, parent)
        is_function_here = parent in self.names and self.target(parent).kind in _CALLABLE
        if is_in_a_module and is_function_here and not self._is_module(parent):
            # The name's module is a function on this side, so the question is whether the module's file is gone.
            return self._file_lookup(parent, _parent(parent))
        # A name with no source line, outside a compiled module, is seen only by importing its module.
        is_made_by_import = not row.line and not row.file.endswith(".so")
        if is_made_by_import and self._is_module(parent) and not self._was_imported(parent):
            return unread("it was not imported")
        answer = names.look_up(self.graph, row.name)
        if not isinstance(answer, Present):
            return answer
        defined = [value.definition.name for value in answer.evidence if isinstance(value, Function | Class)]
        return Present(next((self.names[name] for name in defined if name in self.names), None))

    def _file_lookup(self, module: str, package: str) -> Absent | Unknown:
        """Answer for a module that has no file here: absent, unless it or its package was not read."""
        # A module is a file, so the package's folder decides, whatever names the package creates at run time.
        gaps = [gap for gap in self.report.gaps("module") if gap.subject in (module, package)]
        return not_found(read_whole=[package], gaps=gaps)


def _private_reason(row: PythonName) -> str | None:
    """Return the reason to fold the changes of a private name, or None for a public name or a module."""
    last = _last_part(row.name)
    if row.kind != "module" and last.startswith("_") and last not in ("__init__", "__call__"):
        return "private names"
    return None


def _describe(row: PythonName) -> str:
    """Return a callable's signature, and for any other name its kind and signature."""
    if row.kind in _CALLABLE:
        return row.signature
    return f"{row.kind} {row.signature}".strip()


def _have_the_same_parameters(old: PythonName, new: PythonName) -> bool:
    """Tell whether two callables have the same parameters in every overload, apart from annotations."""
    before, after = old.signature.split(OVERLOAD_SEPARATOR), new.signature.split(OVERLOAD_SEPARATOR)
    return len(before) == len(after) and not any(map(signatures.changes, before, after))


def _has_no_replacement(old_overload: str, new_overloads: list[str]) -> bool:
    return all(signatures.breaks_callers(old_overload, new_overload) for new_overload in new_overloads)


def _signature_change(name: str, old: PythonName, new: PythonName) -> Iterator[Change]:
    """Yield a change if two callables' signatures differ. It breaks if some old overload has no replacement."""
    if not old.signature or not new.signature or signatures.normal(old.signature) == signatures.normal(new.signature):
        return
    before, after = old.signature.split(OVERLOAD_SEPARATOR), new.signature.split(OVERLOAD_SEPARATOR)
    breaks = any(_has_no_replacement(overload, after) for overload in before)
    detail = "its overloads differ"
    if len(before) == len(after) == 1 or _have_the_same_parameters(old, new):
        detail = signatures.changes(before[0], after[0])
    folded = _private_reason(new)
    if not detail:
        detail = "annotations differ"
        if not folded:
            folded = "annotation changes"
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


def _compare_rows(name: str, old: PythonName, new: PythonName) -> Iterator[Change]:
    """Yield the change, if any, between the old and the new definition of one name."""
    if old.kind in _CALLABLE and new.kind in _CALLABLE:
        yield from _signature_change(name, old, new)
        return
    # What an import or an attribute stands for is not known well enough to compare.
    if {old.kind, new.kind} & {"import", "attribute"} or _describe(old) == _describe(new):
        return
    yield Change(
        kind="python",
        change="changed",
        name=name,
        breaking=old.kind != new.kind,
        old=[_describe(old)],
        new=[_describe(new)],
        detail=f"{_describe(old)} -> {_describe(new)}",
        folded=_private_reason(new),
    )


def _compare_package_lists(comparison: Comparison) -> None:
    """Record each package that only one side has, as removed or added if that is proved, else as not compared."""
    for having, lacking in comparison.reports.both_ways():
        others = {package.name for package in lacking.packages}
        for package in having.packages:
            if package.name in others:
                continue
            answer = absence_in(lacking, having=having)
            is_unread = any(gap.subject == package.name for gap in lacking.gaps("module", "compiled"))
            if isinstance(answer, Absent) and not package.requested and not is_unread:
                detail = "the whole package"
                removal = Change("python", "removed", package.name, breaking=True, old=["package"], detail=detail)
                comparison.only_in(having, removal, proof=answer)
            else:
                comparison.skip("python", package.name, lacking=lacking, why="the package was not scanned")


def _differing_packages(reports: Both[ReportReader]) -> set[str]:
    """Return the packages that both sides have, and whose API tables have different checksums."""
    old_packages, new_packages = reports.map(lambda report: {package.name for package in report.packages})
    differing = set()
    for name in old_packages & new_packages:
        table = tables.api_table(name)
        if reports.old.index.files[table] != reports.new.index.files[table]:
            differing.add(name)
    return differing


def _changes_in_shared_names(apis: Both[_Api]) -> Iterator[Change]:
    """Yield the changes in the names that both sides list."""
    for name in apis.old.names.keys() & apis.new.names.keys():
        before, after = apis.old.target(name), apis.new.target(name)
        # The change of a re-exported function is reported once, where it is defined.
        if before.name == after.name != name:
            continue
        # A compiled function has Python's type names if it was imported, and C++'s if read from machine code.
        is_spelled_differently = before.kind == after.kind == "native" and apis.old.imported != apis.new.imported
        if is_spelled_differently and _have_the_same_parameters(before, after):
            continue
        yield from _compare_rows(name, before, after)


@dataclass(frozen=True)
class _OneSided:
    """A name that one side has, with the proof that the other side lacks it."""

    row: PythonName
    proof: Absent


def _one_sided_names(comparison: Comparison, having: _Api, lacking: _Api) -> dict[str, _OneSided]:
    """Return the names of `having` that `lacking` is proved not to have.

    An unlisted name that turns out to exist is compared. One that stays unknown is recorded as not compared.
    """
    one_sided: dict[str, _OneSided] = {}
    answers: dict[str, Lookup[PythonName | None]] = {}
    for name in sorted(having.names.keys() - lacking.names.keys()):  # sorted, so that parents come first
        row = having.names[name]
        parent_answer = answers.get(_parent(name))
        parent_is_missing = isinstance(parent_answer, Absent | Unknown)
        if parent_answer and parent_is_missing:
            answer = parent_answer
        else:
            answer = lacking.look_up(row, is_in_a_module=_parent(name) in having.modules)
        answers[name] = answer
        if isinstance(answer, Absent):
            one_sided[name] = _OneSided(row, answer)
        elif isinstance(answer, Unknown) and not parent_is_missing:
            comparison.skip("python", name, lacking=lacking.report, why=answer.reason)
        elif isinstance(answer, Present) and answer.evidence:
            old, new = row, answer.evidence
            if having.report is comparison.reports.new:
                old, new = new, old
            comparison.changes += _compare_rows(name, old, new)
    lacking.release_graph()
    return one_sided


def _move_candidates(one_sided: dict[str, _OneSided], api: _Api) -> dict[tuple[str, str], PythonName]:
    """Return the module-level functions and classes whose last name is unique, by that name and their kind."""
    rows = [entry.row for entry in one_sided.values() if entry.row.kind in ("function", "class")]
    rows = [row for row in rows if _parent(row.name) in api.modules]
    uses = Counter(_last_part(row.name) for row in rows)
    return {(_last_part(row.name), row.kind): row for row in rows if uses[_last_part(row.name)] == 1}


def _moves(one_sided: Both[dict[str, _OneSided]], apis: Both[_Api]) -> Iterator[Change]:
    """Yield a move for each function or class that left one module and appeared in another."""
    left, entered = _move_candidates(one_sided.old, apis.old), _move_candidates(one_sided.new, apis.new)
    for key in left.keys() & entered.keys():
        old, new = left[key], entered[key]
        yield Change(
            kind="python",
            change="moved",
            name=old.name,
            breaking=not _private_reason(old),
            old=[old.name],
            new=[new.name],
            detail=f"likely now {new.name}",
            folded=_private_reason(old),
        )


def _removal(row: PythonName, one_sided: dict[str, _OneSided]) -> Change:
    """Return the removal of a name. It is folded if it is private, an attribute, or gone with its parent."""
    folded = _private_reason(row)
    if not folded and _parent(row.name) in one_sided:
        folded = "inside modules and classes that came or went"
    if not folded and row.kind == "attribute":
        folded = "attributes"
    return Change("python", "removed", row.name, breaking=not _private_reason(row), old=[_describe(row)], folded=folded)


def compare_apis(comparison: Comparison) -> None:
    """Record the changes in the Python packages of the two reports."""
    _compare_package_lists(comparison)
    packages = _differing_packages(comparison.reports)
    if not packages:
        return
    apis = comparison.reports.map(lambda report: _Api(report, packages))
    comparison.changes += _changes_in_shared_names(apis)
    changed = {change.name for change in comparison.changes if change.breaking}
    of_kind = methods.changes_of_kind(apis.map(lambda api: api.graph.modules))
    comparison.changes += (change for change in of_kind if change.name not in changed)
    one_sided = Both(_one_sided_names(comparison, apis.old, apis.new), _one_sided_names(comparison, apis.new, apis.old))
    moves = list(_moves(one_sided, apis))
    comparison.changes += moves
    moved: set[str] = set()
    for move in moves:
        moved.update(move.old, move.new)
    for report, side in zip(comparison.reports, one_sided, strict=True):
        for name, entry in side.items():
            if name not in moved:
                comparison.only_in(report, _removal(entry.row, side), proof=entry.proof)

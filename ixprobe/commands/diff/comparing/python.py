"""Changes in Python APIs and dispatch chains."""

from collections import Counter

from ixprobe.analysis.python.graph import Graph
from ixprobe.analysis.python.values import Class
from ixprobe.commands.diff.comparing.changes import Change, Comparison, sees_absence
from ixprobe.formats.python import signatures
from ixprobe.report import model, tables
from ixprobe.report.reader import ReportReader
from ixprobe.report.tables import OVERLOAD_SEPARATOR, PythonName
from ixprobe.support import paths
from ixprobe.support.text import some

_CALLABLE = ("function", "native")


class _Api:
    def __init__(self, report: ReportReader, packages: set[str]) -> None:
        self.report, self.graph = report, Graph(report)
        rows = [row for package in sorted(packages) for row in report.rows(PythonName, tables.api_table(package))]
        self.names = {
            row.name: row for row in sorted(rows, key=lambda row: row.kind != "module")
        }  # a function hides its module
        self._unread = {gap.subject for gap in report.gaps("module")}

    def target(self, name: str) -> PythonName:
        """What a re-export names in the end."""
        row, seen = self.names[name], set()
        while row.kind == "import" and row.signature in self.names and row.name not in seen:
            seen.add(row.name)
            row = self.names[row.signature]
        return row

    def why_unseen(self, row: PythonName) -> tuple[str, str] | None:
        """The module where this name would be, if it was not read well enough to say that it is absent."""
        module = row.signature.rpartition(".")[0] if row.kind == "import" else ""
        if module in self._unread:
            return module, "its file could not be read"
        module = row.name
        while module and module not in self.graph.modules.rows:
            module = module.rpartition(".")[0]
        scope = found.scope if (found := self.graph.modules.get(module)) else None
        if module in self._unread:
            return module, "its file could not be read"
        directly_inside = row.name.rpartition(".")[0] == module and row.kind != "module"
        if (
            scope
            and not scope.get("imported")
            and (paths.is_shared_object_name(scope["file"]) or (directly_inside and not row.line))
        ):
            return module, "it was not imported"
        stars = scope.get("stars", []) if scope and directly_inside and not scope.get("imported") else []
        if any(star[0] not in self.graph.modules.rows for star in stars):
            return module, "it takes names from a module that was not scanned"
        if scope and directly_inside and "__getattr__" in scope["names"] and row.kind != "attribute":
            return module, "its __getattr__ may supply names"
        return None

    def inherited(self, name: str) -> PythonName | None:
        """The member of a base class that answers to this name."""
        owner, _, member = name.rpartition(".")
        found = self.graph.named(owner) if owner in self.names and self.names[owner].kind != "module" else []
        classes = [each.value.definition for each in found if isinstance(each.value, Class)]
        bases = [
            base for each in classes for base in self.graph.resolver.classes.order(each) if not isinstance(base, str)
        ]
        return next(filter(None, (self.names.get(f"{base.name}.{member}") for base in bases)), None)


def _private(row: PythonName) -> str | None:
    last = row.name.rpartition(".")[2]
    return (
        "private names"
        if row.kind != "module" and last.startswith("_") and last not in ("__init__", "__call__")
        else None
    )


def _text(row: PythonName) -> str:
    return row.signature if row.kind in _CALLABLE else f"{row.kind} {row.signature}".strip()


def _changed(name: str, old: PythonName, new: PythonName) -> Change | None:
    if old.kind in _CALLABLE and new.kind in _CALLABLE:
        before, after = (each.signature.split(OVERLOAD_SEPARATOR) for each in (old, new))
        if (
            not old.signature
            or not new.signature
            or signatures.normal(old.signature) == signatures.normal(new.signature)
        ):
            return None
        breaking = any(all(signatures.breaks_callers(ours, theirs) for theirs in after) for ours in before)
        detail = signatures.changes(before[0], after[0]) if len(before) == len(after) == 1 else "its overloads differ"
        folded = _private(new) or (None if detail else "annotation changes")
        return Change(
            "python",
            "changed",
            name,
            None,
            breaking and not folded,
            [old.signature],
            [new.signature],
            detail or "annotations differ",
            folded=folded,
        )
    if {old.kind, new.kind} & {"import", "attribute"} or _text(old) == _text(new):
        return None  # what those stand for is not known well enough to compare
    return Change(
        "python",
        "changed",
        name,
        None,
        old.kind != new.kind,
        [_text(old)],
        [_text(new)],
        f"{_text(old)} -> {_text(new)}",
        folded=_private(new),
    )


def _shared_packages(comparison: Comparison) -> set[str]:
    for having, lacking in comparison.sides():
        others = {package.name for package in lacking.packages}
        for package in (each for each in having.packages if each.name not in others):
            if package.requested or not sees_absence(lacking, having):
                comparison.skip("python", package.name, lacking, "the package was not scanned")
            else:
                comparison.only_in(
                    having, "python", package.name, ["package"], breaking=True, detail="the whole package"
                )
    return {each.name for each in comparison.old.packages} & {each.name for each in comparison.new.packages}


def compare_apis(comparison: Comparison) -> None:
    files = [report.index.files for report in (comparison.old, comparison.new)]
    packages = {
        name for name in _shared_packages(comparison) if len({each.get(tables.api_table(name)) for each in files}) > 1
    }
    if not packages:
        return
    old, new = _Api(comparison.old, packages), _Api(comparison.new, packages)
    for name in old.names.keys() & new.names.keys():
        before, after = old.target(name), new.target(name)
        # A re-export's change is told once, where the function is defined.
        if (name in (before.name, after.name) or before.name != after.name) and (
            change := _changed(name, before, after)
        ):
            comparison.changes.append(change)

    lone: list[dict[str, PythonName]] = [{}, {}]
    for found, having, lacking in zip(lone, (old, new), (new, old), strict=True):
        for name in sorted(having.names.keys() - lacking.names.keys()):
            if unseen := lacking.why_unseen(having.names[name]):
                comparison.skip("python", unseen[0], lacking.report, unseen[1])
            elif base := lacking.inherited(name):
                sides = (having.names[name], base)
                comparison.changes += filter(None, [_changed(name, *(sides if having is old else sides[::-1]))])
            else:
                found[name] = having.names[name]
    moves = _moves(lone, old, new)
    comparison.changes += moves
    moved = {name for move in moves for name in (*move.old, *move.new)}
    for found, side in zip(lone, (old, new), strict=True):
        for name, row in found.items():
            inside = "inside modules and classes that came or went" if name.rpartition(".")[0] in found else None
            if name not in moved:
                folded = _private(row) or inside or ("attributes" if row.kind == "attribute" else None)
                comparison.only_in(side.report, "python", name, [_text(row)], breaking=not _private(row), folded=folded)


def _moves(lone: list[dict[str, PythonName]], old: _Api, new: _Api) -> list[Change]:
    """A module-level function or class that left one module and entered another, and has no namesake."""
    sides = []
    for found, api in zip(lone, (old, new), strict=True):
        rows = [
            row
            for row in found.values()
            if row.kind in ("function", "class") and row.name.rpartition(".")[0] in api.graph.modules.rows
        ]
        uses = Counter(row.name.rpartition(".")[2] for row in rows)
        sides.append({(last, row.kind): row for row in rows if uses[last := row.name.rpartition(".")[2]] == 1})
    pairs = [(sides[0][key], sides[1][key]) for key in sides[0].keys() & sides[1].keys()]
    return [
        Change(
            "python",
            "moved",
            a.name,
            None,
            not _private(a),
            [a.name],
            [b.name],
            f"likely now {b.name}",
            folded=_private(a),
        )
        for a, b in pairs
    ]


def compare_chains(comparison: Comparison) -> None:
    sections = [report.section(model.Dispatch) for report in (comparison.old, comparison.new)]
    old, new = ({chain.name: chain for chain in section.chains} if section else {} for section in sections)
    imported = [any(package.imported for package in report.packages) for report in (comparison.old, comparison.new)]
    if old and new and imported[0] != imported[1]:
        comparison.skip(
            "dispatch", "the dispatch chains", comparison.new if imported[0] else comparison.old, "nothing was imported"
        )
        return
    for name in old.keys() & new.keys():
        unknown = {end.name for chain in (old[name], new[name]) for end in chain.ends if end.status == "unknown"}
        before, after = (
            sorted(
                {f"{end.name} ({end.status})" for end in chain.ends if end.status != "stub" and end.name not in unknown}
            )
            for chain in (old[name], new[name])
        )
        broke = new[name].broken and not old[name].broken
        if before != after or old[name].broken != new[name].broken:
            state = "broke; " if broke else "mended; " if old[name].broken and not new[name].broken else ""
            gone, come = (some([each for each in a if each not in b], 2) for a, b in ((before, after), (after, before)))
            ends = (
                f"{gone} -> {come}"
                if gone and come
                else f"no longer reaches {gone}"
                if gone
                else f"also reaches {come}"
            )
            comparison.changes.append(
                Change(
                    "chain",
                    "changed",
                    name,
                    None,
                    broke,
                    before,
                    after,
                    state + ends if gone or come else f"{state}a guard changed",
                )
            )

"""Changes in torch ops: their schemas, their namespaces, and their presence."""

import os
import re
from collections import Counter
from collections.abc import Iterator

from ixprobe.analysis.lookups.changes import Both, Change, Comparison, absence_in, unread
from ixprobe.analysis.lookups.ops import Registry
from ixprobe.findings.lookup import Absent, Unknown
from ixprobe.formats.python import signatures
from ixprobe.report.reader import ReportReader
from ixprobe.report.tables import Op
from ixprobe.support.text import joined


def _without_alias_sets(schema: str) -> str:
    """Remove alias annotations from a schema, and keep the `!`. torch prints `Tensor! x` as `Tensor($0! -> ) x`."""
    schema = re.sub(r"(?<=[r\]])\([^()]*![^()]*\)", "!", schema)
    return re.sub(r"(?<=[r\]])\([^()]*\)", "", schema)


def _result_types(result: str) -> str:
    return result.replace(" ", "").strip("()")


def _schema_change(name: str, old: Op, new: Op) -> Iterator[Change]:
    """Yield a change if an op's parameters or result types differ. An op without a schema is not compared."""
    before, _, old_result = _without_alias_sets(old.schema).partition(" ->")
    after, _, new_result = _without_alias_sets(new.schema).partition(" ->")
    if not before or not after:
        return
    detail = signatures.changes(before, after, schema=True)
    has_other_result = bool(old_result and new_result) and _result_types(old_result) != _result_types(new_result)
    if has_other_result:
        detail = joined("; ", detail, f"returns{old_result} ->{new_result}")
    if detail:
        yield Change(
            kind="op",
            change="changed",
            name=name,
            library=new.library or None,
            breaking=has_other_result or signatures.breaks_callers(before, after, schema=True),
            old=[old.schema],
            new=[new.schema],
            detail=detail,
        )


class _Side:
    """One report's ops, by `name.overload`."""

    def __init__(self, report: ReportReader) -> None:
        self.report = report
        self.registry = Registry(report)
        self.ops = {joined(".", op.name, op.overload): op for op in report.ops()}

    def absence_of(self, op: Op, having: ReportReader) -> Absent | Unknown:
        """Return Absent if this side's scan would have found an op of the other side, and otherwise Unknown."""
        namespace = op.name.rpartition("::")[0]
        if op.evidence == "live" and not self.registry.was_asked and not self.registry.providers(namespace):
            return unread("torch was not imported")
        has_same_scope = isinstance(absence_in(self.report, having=having), Absent)
        return self.registry.absence(namespace, was_registered_here=has_same_scope)


def _by_unique_last_name(names: set[str]) -> dict[str, str]:
    """Map each op name without its namespace to the full name, where only one op has that name."""
    last_names = {name: name.rpartition("::")[2] for name in names}
    uses = Counter(last_names.values())
    return {last: name for name, last in last_names.items() if uses[last] == 1}


def _take_moves(sides: Both[_Side], one_sided: Both[set[str]]) -> Iterator[Change]:
    """Yield a change for each uniquely named op that moved to another namespace, and remove it from `one_sided`."""
    named = one_sided.map(_by_unique_last_name)
    for last in named.old.keys() & named.new.keys():
        old_name, new_name = named.old[last], named.new[last]
        old, new = sides.old.ops[old_name], sides.new.ops[new_name]
        if "::" not in old_name or "::" not in new_name:  # one side could not tell the namespace
            yield from _schema_change(max(old_name, new_name, key=len), old, new)
        elif isinstance(sides.new.absence_of(old, having=sides.old.report), Absent):
            yield Change(
                kind="op",
                change="moved",
                name=old_name,
                library=new.library or None,
                breaking=True,
                old=[old_name],
                new=[new_name],
                detail=f"now {new_name}",
            )
        else:
            continue
        one_sided.old.remove(old_name)
        one_sided.new.remove(new_name)


def compare_ops(comparison: Comparison) -> None:
    """Record the ops that changed, moved, came or went."""
    sides = comparison.reports.map(_Side)
    old, new = sides.old.ops, sides.new.ops
    for name in old.keys() & new.keys():
        comparison.changes += _schema_change(name, old[name], new[name])
    one_sided = Both(old.keys() - new.keys(), new.keys() - old.keys())
    comparison.changes += _take_moves(sides, one_sided)
    for (having, lacking), names in zip(sides.both_ways(), one_sided, strict=True):
        for name in sorted(names):
            op = having.ops[name]
            answer = lacking.absence_of(op, having=having.report)
            if isinstance(answer, Absent):
                removal = Change("op", "removed", name, library=op.library or None, breaking=True, old=[op.schema])
                comparison.only_in(having.report, removal, proof=answer)
            else:
                why = joined(": ", os.path.basename(answer.gaps[0].subject), answer.reason)
                comparison.skip("ops", name, lacking=lacking.report, why=why)

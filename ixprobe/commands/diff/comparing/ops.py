"""Changes in torch ops."""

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
    """Torch prints `Tensor! x` as `Tensor($0! -> ) x`."""
    schema = re.sub(r"(?<=[r\]])\([^()]*![^()]*\)", "!", schema)
    return re.sub(r"(?<=[r\]])\([^()]*\)", "", schema)


def _result_types(result: str) -> str:
    return result.replace(" ", "").strip("()")


def _changed(name: str, old: Op, new: Op) -> Iterator[Change]:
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
    def __init__(self, report: ReportReader) -> None:
        self.report = report
        self.registry = Registry(report)
        self.ops = {joined(".", op.name, op.overload): op for op in report.ops()}

    def absence_of(self, op: Op, having: ReportReader) -> Absent | Unknown:
        namespace = op.name.rpartition("::")[0]
        if op.evidence == "live" and not self.registry.was_asked and not self.registry.providers(namespace):
            return unread("torch was not imported")
        is_same_span = isinstance(absence_in(self.report, having=having), Absent)
        return self.registry.absence(namespace, was_registered_here=is_same_span)


def _by_unique_last_name(names: set[str]) -> dict[str, str]:
    last_names = {name: name.rpartition("::")[2] for name in names}
    uses = Counter(last_names.values())
    return {last: name for name, last in last_names.items() if uses[last] == 1}


def _take_moves(sides: Both[_Side], lone: Both[set[str]]) -> Iterator[Change]:
    """An op that left one namespace and entered another, and has no namesake."""
    named = lone.map(_by_unique_last_name)
    for last in named.old.keys() & named.new.keys():
        was, now = named.old[last], named.new[last]
        old, new = sides.old.ops[was], sides.new.ops[now]
        if "::" not in was or "::" not in now:  # one side could not tell the namespace
            yield from _changed(max(was, now, key=len), old, new)
        elif isinstance(sides.new.absence_of(old, having=sides.old.report), Absent):
            library = new.library or None
            yield Change("op", "moved", was, library=library, breaking=True, old=[was], new=[now], detail=f"now {now}")
        else:
            continue
        lone.old.remove(was)
        lone.new.remove(now)


def compare_ops(comparison: Comparison) -> None:
    sides = comparison.reports.map(_Side)
    old, new = sides.old.ops, sides.new.ops
    for name in old.keys() & new.keys():
        comparison.changes += _changed(name, old[name], new[name])
    lone = Both(old.keys() - new.keys(), new.keys() - old.keys())
    comparison.changes += _take_moves(sides, lone)
    for (having, lacking), names in zip(sides.both_ways(), lone, strict=True):
        for name in sorted(names):
            op = having.ops[name]
            answer = lacking.absence_of(op, having=having.report)
            if isinstance(answer, Absent):
                removal = Change("op", "removed", name, library=op.library or None, breaking=True, old=[op.schema])
                comparison.only_in(having.report, removal, proof=answer)
            else:
                why = joined(": ", os.path.basename(answer.gaps[0].subject), answer.reason)
                comparison.skip("ops", name, lacking=lacking.report, why=why)

"""Changes in torch ops. A binary shows only some of its schemas, so absence from one needs more evidence."""

import re
from collections import Counter

from ixprobe.analysis.python.modules import Modules
from ixprobe.analysis.python.natives import Natives
from ixprobe.commands.diff.comparing.changes import Change, Comparison, sees_absence
from ixprobe.formats.python import signatures
from ixprobe.report.reader import ReportReader
from ixprobe.report.tables import Op


def _last(name: str) -> str:
    return name.rpartition("::")[2]


def _plain_schema(schema: str) -> str:
    """Torch prints `Tensor! x` as `Tensor($0! -> ) x`."""
    return re.sub(r"(?<=[r\]])\(([^()]*)\)", lambda alias: "!" * ("!" in alias[1]), schema)


def _changed(name: str, old: Op, new: Op) -> Change | None:
    (before, _, old_result), (after, _, new_result) = (
        _plain_schema(each.schema).partition(" ->") for each in (old, new)
    )
    if not before or not after:
        return None
    edits = [signatures.changes(before, after, schema=True)]
    results = [each.replace(" ", "").strip("()") for each in (old_result, new_result)]
    other_result = bool(old_result and new_result) and results[0] != results[1]
    edits += [f"returns{old_result} ->{new_result}"] * other_result
    if not any(edits):
        return None
    breaking = other_result or signatures.breaks_callers(before, after, schema=True)
    return Change(
        "op", "changed", name, new.library or None, breaking, [old.schema], [new.schema], "; ".join(filter(None, edits))
    )


def _why_unseen(op: Op, having: ReportReader, lacking: ReportReader, natives: Natives, modules: Modules) -> str | None:
    namespace = op.name.rpartition("::")[0]
    if namespace in natives.live_namespaces:
        return None
    is_live = bool(natives.section and natives.section.live)
    if op.evidence == "live" and not is_live:
        return "torch was not imported"
    providers = natives.providers(namespace)
    if not providers and not (sees_absence(lacking, having) and not lacking.gaps("library", "import", "module")):
        return "what registers it may not have been read"
    if (
        op.evidence != "python"
        and providers
        and (op.name in modules.using_op or any(natives.matched(_last(op.name), each) for each in providers))
    ):
        return "no schema was found, but the op's function or a call of it is there"
    return None


def _by_unique_last(ops: dict[str, Op]) -> dict[str, str]:
    uses = Counter(map(_last, ops))
    return {_last(name): name for name in ops if uses[_last(name)] == 1}


def compare_ops(comparison: Comparison) -> None:
    old, new = (
        {f"{op.name}.{op.overload}".rstrip("."): op for op in report.ops()}
        for report in (comparison.old, comparison.new)
    )
    lone = [{name: op for name, op in ours.items() if name not in theirs} for ours, theirs in ((old, new), (new, old))]
    comparison.changes += filter(None, (_changed(name, old[name], new[name]) for name in old.keys() & new.keys()))
    by_last = [_by_unique_last(side) if len(side) < 1000 else {} for side in lone]
    for last in by_last[0].keys() & by_last[1].keys():
        was, now = by_last[0][last], by_last[1][last]
        before, after = lone[0].pop(was), lone[1].pop(now)
        if "::" in was and "::" in now:
            comparison.changes.append(
                Change("op", "moved", was, after.library or None, True, [was], [now], f"now {now}")
            )
        elif change := _changed(max(was, now, key=len), before, after):  # one side could not tell the namespace
            comparison.changes.append(change)
    for (having, lacking), side in zip(comparison.sides(), lone, strict=True):
        natives, modules = Natives(lacking), Modules.of(lacking) if side else Modules([])
        for name, op in side.items():
            if why := _why_unseen(op, having, lacking, natives, modules):
                comparison.skip("ops", name, lacking, why)
            else:
                comparison.only_in(having, "op", name, [op.schema], library=op.library or None, breaking=True)

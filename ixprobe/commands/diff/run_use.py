"""What a run used, in the names that changes go by."""

from collections.abc import Iterator

from ixprobe import profiles
from ixprobe.analysis.lookups.changes import Change
from ixprobe.analysis.lookups.reach import Reaches
from ixprobe.report.reader import ReportReader
from ixprobe.report.runs import Process, Run


def _with_what_holds_it(dotted: str) -> Iterator[str]:
    """A function goes with its class or module."""
    while dotted:
        yield dotted
        dotted = dotted.rpartition(".")[0]


def _behind(process: Process, old: ReportReader, reaches: Reaches) -> Iterator[str]:
    """The symbols and kernels that its compiled functions and ops can reach."""
    offers = [row for op in process.ops if op.compiled for row in reaches.of_op(op.name)]
    offers += [row for name in process.compiled for path in old.compiled for row in reaches.of_function(name, path)]
    yield from (row.symbol for row in offers if row.symbol)
    yield from (end.name for end in reaches.from_offers("the run", offers).ends)


def names(run: Run, old: ReportReader) -> set[str]:
    reaches, found = Reaches(old), set[str]()
    for process in run.processes:
        for dotted in (*process.functions, *process.compiled, *process.triton, *process.layers):
            found.update(_with_what_holds_it(dotted))
        found.update(op.name for op in process.ops)
        found.update(kernel.name for kernel in process.kernels)
        found.update(_behind(process, old, reaches))
    return found


def touches(change: Change, ran: set[str]) -> bool:
    if change.change == "added":
        return False
    if change.kind == "op":
        return change.name.partition(".")[0] in ran
    if change.kind == "chain":  # a layer's `forward` may be its base's
        return change.name in ran or change.name.removesuffix(f".{profiles.layer_method()}") in ran
    return change.name in ran or (change.kind != "fact" and not ran.isdisjoint(change.old))

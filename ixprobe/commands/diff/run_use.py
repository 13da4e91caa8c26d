"""Support for `--used-by RUN`: the names that a recorded run used, and the changes that affect them."""

from collections.abc import Iterator

from ixprobe import profiles
from ixprobe.analysis.lookups.changes import Change
from ixprobe.analysis.lookups.reach import Reaches
from ixprobe.report.reader import ReportReader
from ixprobe.report.runs import Process, Run
from ixprobe.report.tables import Offer


def _name_and_parents(dotted: str) -> Iterator[str]:
    """Yield a dotted name and its enclosing classes and modules, since removing one of those removes it too."""
    while dotted:
        yield dotted
        dotted = dotted.rpartition(".")[0]


def _reachable_names(process: Process, old: ReportReader, reaches: Reaches) -> Iterator[str]:
    """Yield the symbols and kernels that the process's compiled ops and functions can reach."""
    offers: list[Offer] = []
    for op in process.ops:
        if op.compiled:
            offers += reaches.of_op(op.name)
    for name in process.compiled:
        for path in old.compiled:
            offers += reaches.of_function(name, path)
    yield from (offer.symbol for offer in offers if offer.symbol)
    yield from (end.name for end in reaches.from_offers("the run", offers).ends)


def names(run: Run, old: ReportReader) -> set[str]:
    """Return every name that the run used or could reach in OLD, spelled as changes spell them."""
    reaches = Reaches(old)
    used: set[str] = set()
    for process in run.processes:
        for dotted in (*process.functions, *process.compiled, *process.triton, *process.layers):
            used.update(_name_and_parents(dotted))
        used.update(op.name for op in process.ops)
        used.update(kernel.name for kernel in process.kernels)
        used.update(_reachable_names(process, old, reaches))
    return used


def touches(change: Change, ran: set[str]) -> bool:
    """Tell whether a change affects one of the names that a run used."""
    if change.change == "added":
        return False
    if change.kind == "op":  # a run names an op without its overload
        return change.name.partition(".")[0] in ran
    if change.kind == "chain":  # the layer's class counts too, since its `forward` may be inherited
        return change.name in ran or change.name.removesuffix(f".{profiles.layer_method()}") in ran
    if change.name in ran:
        return True
    return change.kind != "fact" and not ran.isdisjoint(change.old)

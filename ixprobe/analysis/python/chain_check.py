"""Is this chain broken? Every command asks here."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ixprobe import profiles
from ixprobe.analysis.python import chains, entry_points, trees
from ixprobe.analysis.python.chains import Chains
from ixprobe.analysis.python.diagnosis import Diagnosis
from ixprobe.analysis.python.graph import Graph
from ixprobe.analysis.python.leaves import Leaf
from ixprobe.findings.gap import Gap
from ixprobe.findings.problem import Fault, as_warnings
from ixprobe.report.model import Chain, Dispatch
from ixprobe.report.reader import ReportReader


@dataclass(frozen=True)
class ChainJudgement:
    faults: list[Fault]
    blocking_gaps: list[Gap]


def _unguarded(traced: Chains) -> list[Leaf]:
    return [leaf for leaf, guarded in traced.leaves if not guarded]


def reaches_a_kernel(traced: Chains) -> bool:
    return any(leaf.status in ("native", "triton") for leaf, _ in traced.leaves)


def breaking_ends(traced: Chains) -> list[Leaf]:
    """The ends that raise with nothing to catch it. A stub does so only where no other way leads on."""
    unguarded = _unguarded(traced)
    if all(leaf.status == "stub" for leaf, _ in traced.leaves if leaf.does_work):
        return [leaf for leaf in unguarded if leaf.status == "stub"]
    return [leaf for leaf in unguarded if leaf.status in ("missing", "mismatch")]


def unscanned_ends(traced: Chains) -> list[Leaf]:
    """Those that a fuller scan could settle."""
    return [leaf for leaf in _unguarded(traced) if leaf.status == "unknown" and leaf.weight == "unscanned"]


def _open_ends(traced: Chains) -> list[Leaf]:
    ends = unscanned_ends(traced)
    if not reaches_a_kernel(traced):  # then the kernel is behind one of the objects that only a run can tell
        ends += [leaf for leaf in _unguarded(traced) if leaf.status == "unknown" and leaf.weight == "dynamic"]
    return ends


def faults_at(traced: Chains, leaf: Leaf) -> list[Fault]:
    return Diagnosis(traced.graph).of_leaf(leaf, traced.unguarded_calls[leaf])


def judge(traced: Chains) -> ChainJudgement:
    faults = [fault for leaf in breaking_ends(traced) for fault in faults_at(traced, leaf)]
    blocking_gaps = [
        Gap("python", "module", leaf.name, leaf.detail or "only a run can tell") for leaf in _open_ends(traced)
    ]
    return ChainJudgement(faults, blocking_gaps=list(dict.fromkeys(blocking_gaps)))


def _summary(graph: Graph, name: str, *, is_wrapper: bool) -> Chain:
    traced = chains.from_name(graph, name)
    is_broken = bool(breaking_ends(traced)) and (not is_wrapper or entry_points.is_called(graph, name))
    lines = [line for step in trees.tree(traced) for line in step.lines()]
    return Chain(name=name, broken=is_broken, ends=traced.ends(), tree=lines)


def of_stack(graph: Graph) -> list[Chain]:
    """A wrapper that nothing on this platform calls is not broken for the stack, wherever it leads."""
    starts = set(filter(None, entry_points.resolved(graph).values()))
    return [
        _summary(graph, name, is_wrapper=name not in starts)
        for name in sorted(starts.union(entry_points.wrappers(graph)))
    ]


def of_report(report: ReportReader) -> list[Chain]:
    """As the scan stored them, unless the user assumes something else."""
    stored = report.section(Dispatch)
    if stored and report.assumptions:
        return of_stack(Graph(report))
    return stored.chains if stored else []


def _stored_as_broken(report: ReportReader) -> set[str] | None:
    stored = report.section(Dispatch)
    if stored is None or report.assumptions:
        return None
    return {chain.name for chain in stored.chains if chain.broken}


def _is_wrapper(name: str) -> bool:
    return name.rpartition(".")[0] in profiles.wrapper_modules()


def _breaking(graph: Graph, names: Iterable[str]) -> Iterator[str]:
    return (name for name in sorted(set(names)) if breaking_ends(chains.from_name(graph, name)))


def broken_entry_points(graph: Graph) -> list[str]:
    """As `of_report` would tell, without drawing any tree."""
    stored = _stored_as_broken(graph.report)
    if stored is not None:
        return sorted(name for name in stored if not _is_wrapper(name))
    return list(_breaking(graph, filter(None, entry_points.resolved(graph).values())))


def broken_wrappers(graph: Graph) -> list[str]:
    stored = _stored_as_broken(graph.report)
    if stored is not None:
        return sorted(filter(_is_wrapper, stored))
    return [name for name in _breaking(graph, entry_points.wrappers(graph)) if entry_points.is_called(graph, name)]


def faults_of_the_stack(graph: Graph, name: str) -> Iterator[Fault]:
    """An error is one that a model must meet. None need call a wrapper, or take an open branch."""
    traced = chains.from_name(graph, name)
    for leaf in breaking_ends(traced):
        faults = faults_at(traced, leaf)
        if not _is_wrapper(name) and leaf in traced.unavoidable:
            yield from faults
        else:
            yield from as_warnings(faults)

"""Decide whether call chains are broken. All commands use these checks, so that they agree."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ixprobe import profiles
from ixprobe.analysis.python import chains, entry_points, trees
from ixprobe.analysis.python.chains import Chains
from ixprobe.analysis.python.conditions import UNDECIDED
from ixprobe.analysis.python.diagnosis import Diagnosis
from ixprobe.analysis.python.graph import Graph
from ixprobe.analysis.python.leaves import Leaf
from ixprobe.findings.gap import Gap
from ixprobe.findings.problem import Fault, as_warnings
from ixprobe.report.model import Chain, Dispatch
from ixprobe.report.reader import ReportReader


@dataclass(frozen=True)
class ChainJudgement:
    """The verdict on the chains from one starting point."""

    faults: list[Fault]
    blocking_gaps: list[Gap]  # the unknown leaves that prevent a proof that the chains work


def _unguarded(traced: Chains) -> list[Leaf]:
    return [leaf for leaf, guarded in traced.leaves if not guarded]


def reaches_a_kernel(traced: Chains) -> bool:
    """Tell whether any chain ends in compiled code or a Triton kernel."""
    return any(leaf.status in ("native", "triton") for leaf, _ in traced.leaves)


def breaking_ends(traced: Chains) -> list[Leaf]:
    """Return the leaves that raise an uncaught error. Stubs count only if all the leaves that do work are stubs."""
    unguarded = _unguarded(traced)
    if all(leaf.status == "stub" for leaf, _ in traced.leaves if leaf.does_work):
        return [leaf for leaf in unguarded if leaf.status == "stub"]
    return [leaf for leaf in unguarded if leaf.raises]


def unscanned_ends(traced: Chains) -> list[Leaf]:
    """Return the unguarded unknown leaves that a fuller scan could resolve."""
    return [leaf for leaf in _unguarded(traced) if leaf.status == "unknown" and leaf.weight == "unscanned"]


def _blocking_ends(traced: Chains) -> list[Leaf]:
    """Return the unknown leaves that prevent a verdict."""
    ends = unscanned_ends(traced)
    if not reaches_a_kernel(traced):  # the kernel may be behind an object that is known only at run time
        ends += [leaf for leaf in _unguarded(traced) if leaf.status == "unknown" and leaf.weight == "dynamic"]
    return ends


def _undecided_failures(traced: Chains) -> Iterator[Gap]:
    """Yield a gap for each failure that a context manager may swallow, or that may be meant for another Python."""
    for (leaf, _), way in traced.ways.items():
        if leaf.raises and UNDECIDED in way.guards.tested and not way.guards.catch(leaf):
            why = "it would fail, but a context manager or a test of Python's version around it may prevent that"
            yield Gap("python", "module", leaf.name, why)


def _stubs_on_the_way(traced: Chains) -> Iterator[Gap]:
    """Yield a gap for each function that only raises, and that no visible condition keeps from being called."""
    for leaf in _unguarded(traced):
        is_a_function = leaf.definition is not None and leaf.definition.receiver is None  # a method may be overridden
        if leaf.status == "stub" and is_a_function and leaf in traced.unavoidable:
            yield Gap("python", "module", leaf.name, f"it only raises {leaf.error}, and a run may reach it")


def faults_at(traced: Chains, leaf: Leaf) -> list[Fault]:
    """Return the faults behind a leaf that raises, with the unguarded call sites that reach it."""
    return Diagnosis(traced.graph).of_leaf(leaf, traced.unguarded_calls[leaf])


def judge(traced: Chains) -> ChainJudgement:
    """Return the faults that break these chains, and the gaps that leave them unproven."""
    faults = []
    for leaf in breaking_ends(traced):
        faults += faults_at(traced, leaf)
    blocking_gaps = [
        Gap("python", "module", leaf.name, leaf.detail or "only a run can tell") for leaf in _blocking_ends(traced)
    ]
    blocking_gaps += _undecided_failures(traced)
    if not faults:
        blocking_gaps += _stubs_on_the_way(traced)
    return ChainJudgement(faults, blocking_gaps=list(dict.fromkeys(blocking_gaps)))


def _summary(graph: Graph, name: str, *, is_wrapper: bool) -> Chain:
    """Trace a name, and return the result in the form that a report stores."""
    traced = chains.from_name(graph, name)
    is_broken = bool(breaking_ends(traced))
    if is_broken and is_wrapper:  # a wrapper that nothing on this platform calls does no harm
        is_broken = entry_points.is_called(graph, name)
    lines: list[str] = []
    for step in trees.tree(traced):
        lines += step.lines()
    return Chain(name=name, broken=is_broken, ends=traced.ends(), tree=lines)


def _entry_point_names(graph: Graph) -> set[str]:
    return {name for name in entry_points.resolved(graph).values() if name}


def of_stack(graph: Graph) -> list[Chain]:
    """Trace every entry point and op wrapper of the stack."""
    entry_point_names = _entry_point_names(graph)
    names = sorted(entry_point_names.union(entry_points.wrappers(graph)))
    return [_summary(graph, name, is_wrapper=name not in entry_point_names) for name in names]


def of_report(report: ReportReader) -> list[Chain]:
    """Return the chains that the scan stored. Trace them again if the user's assumptions may change them."""
    stored = report.section(Dispatch)
    if stored and report.assumptions:
        return of_stack(Graph(report))
    return stored.chains if stored else []


def _stored_as_broken(report: ReportReader) -> set[str] | None:
    """Return the names of the chains that the scan found broken, or None if no stored result applies."""
    stored = report.section(Dispatch)
    if stored is None or report.assumptions:
        return None
    return {chain.name for chain in stored.chains if chain.broken}


def _is_wrapper(name: str) -> bool:
    return name.rpartition(".")[0] in profiles.wrapper_modules()


def _broken_among(graph: Graph, names: Iterable[str]) -> Iterator[str]:
    return (name for name in sorted(set(names)) if breaking_ends(chains.from_name(graph, name)))


def broken_entry_points(graph: Graph) -> list[str]:
    """Return the entry points whose chains are broken. This is faster than `of_report`, as it builds no trees."""
    stored = _stored_as_broken(graph.report)
    if stored is not None:
        return sorted(name for name in stored if not _is_wrapper(name))
    return list(_broken_among(graph, _entry_point_names(graph)))


def broken_wrappers(graph: Graph) -> list[str]:
    """Return the op wrappers that are broken and that code on this platform calls."""
    stored = _stored_as_broken(graph.report)
    if stored is not None:
        return sorted(filter(_is_wrapper, stored))
    return [name for name in _broken_among(graph, entry_points.wrappers(graph)) if entry_points.is_called(graph, name)]


def faults_of_the_stack(graph: Graph, name: str) -> Iterator[Fault]:
    """Yield the faults on the chains from an entry point or wrapper.

    A fault that a model can avoid is only a warning: a model need not call a wrapper, or take an undecided branch.
    """
    traced = chains.from_name(graph, name)
    for leaf in breaking_ends(traced):
        faults = faults_at(traced, leaf)
        if not _is_wrapper(name) and leaf in traced.unavoidable:
            yield from faults
        else:
            yield from as_warnings(faults)

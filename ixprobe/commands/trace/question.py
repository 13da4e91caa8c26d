"""Where does this function, class or module end up?"""

from collections.abc import Iterator
from dataclasses import dataclass

from ixprobe.analysis import chain_judge, ops, packages
from ixprobe.analysis.exports import needles
from ixprobe.analysis.python import chains
from ixprobe.analysis.python.chains import Chains, Step
from ixprobe.analysis.python.graph import Graph, Leaf
from ixprobe.analysis.python.values import External, Maybe, Missing, Unresolved
from ixprobe.analysis.reach import Reach, Reached
from ixprobe.findings.gap import Gap
from ixprobe.findings.problem import Problem
from ixprobe.findings.verdict import decide
from ixprobe.report.model import LeafStatus
from ixprobe.report.reader import ReportReader
from ixprobe.support import paths
from ixprobe.support.errors import InputError
from ixprobe.support.likeness import closest
from ixprobe.support.text import some


@dataclass(frozen=True)
class TraceLeaf:
    name: str
    status: LeafStatus
    guarded: bool
    library: str | None
    detail: str | None
    nearest: list[str]
    symbol: str | None
    mangled: str | None
    symbol_library: str | None
    evidence: str | None
    reaches: list[Reached]
    _weight: str = ""


@dataclass(frozen=True)
class Listing:
    name: str
    file: str
    line: int
    text: list[str]


@dataclass(frozen=True)
class Trace:
    name: str
    leaves: list[TraceLeaf]
    tree: list[Step]
    sources: list[Listing]
    notes: list[str]
    gaps: list[Gap]
    exit_code: int
    problems: list[Problem]


def _exists(found: list[Maybe], name: str) -> bool:
    """A re-export of something missing or unknown still exists; a name that nothing binds does not."""
    for each in found:
        if not isinstance(each.value, Missing | Unresolved | External) or each.value.name != name:
            return True
        if isinstance(each.value, Unresolved) and each.value.weight == "unscanned":
            return True
    return False


def _by_short_name(graph: Graph, name: str) -> list[str]:
    """The different things whose names end so."""
    parts = name.split(".")
    for length in range(len(parts), 0, -1):  # the rest may be inherited: SiluAndMul.forward
        head, rest = ".".join(parts[:length]), parts[length:]
        rows = [row for row in graph.report.python_names(f".{head}\t") if row.name.endswith(f".{head}")]
        defined = [row for row in rows if row.kind not in ("import", "attribute")] or rows
        meant: dict[tuple[object, ...], str] = {}
        for full in sorted({".".join([row.name, *rest]) for row in defined}):
            found = graph.named(full)
            if _exists(found, full):
                meant.setdefault(tuple(each.value for each in found), full)
        if meant:
            return list(meant.values())
    return []


def _no_such_name(report: ReportReader, name: str) -> InputError:
    known = (row.name for needle in needles(name.rpartition(".")[2]) for row in report.python_names(needle))
    nearest = closest(name, known)
    if nearest:
        return InputError(f"{name}: no such name in the report; did you mean {' or '.join(nearest)}?")
    scanned = ", ".join(package.name for package in report.packages) or "no Python package"
    return InputError(f"{name}: no such name in the report, which covers {scanned} (add one with `scan --package`)")


def _full_name(graph: Graph, name: str) -> str:
    """A full name, an op, or a short name that only one definition ends with."""
    op = ops.from_python_name(name)
    if "::" in op:
        return ops.python_name(op)
    if name.partition(".")[0] in graph.modules.rows and _exists(graph.named(name), name):
        return name
    meant = _by_short_name(graph, name)
    if len(meant) > 1:
        raise InputError(f"{name} is ambiguous: {some(meant, 8)}")
    if not meant:
        raise _no_such_name(graph.report, name)
    return meant[0]


def _leaf(leaf: Leaf, guarded: bool, reach: Reach) -> TraceLeaf:
    symbol, mangled, holder, evidence = leaf.kernel or (None, None, None, None)
    return TraceLeaf(
        name=leaf.name,
        status=leaf.status,
        guarded=guarded,
        library=leaf.library,
        detail=leaf.detail,
        nearest=list(leaf.nearest),
        symbol=symbol,
        mangled=mangled,
        symbol_library=holder,
        evidence=evidence,
        reaches=reach.ends,
        _weight=leaf.weight,
    )


def _leaves(traced: Chains, reaches: dict[Leaf, Reach]) -> list[TraceLeaf]:
    distinct = {}
    for leaf, guarded in traced.leaves:
        distinct[leaf.name, leaf.status, guarded, leaf.library, leaf.detail] = _leaf(leaf, guarded, reaches[leaf])
    return list(distinct.values())


def _listings(graph: Graph, steps: list[Step]) -> Iterator[Listing]:
    for step in steps:
        definition = step._definition
        if definition:
            first, last = definition.scope["span"]
            text = graph.modules.source(definition.module.name, first, last)
            yield Listing(name=definition.name, file=chains.file_of(definition), line=first, text=text)
        yield from _listings(graph, step.children)


def _python_gaps(report: ReportReader, names: list[str]) -> list[Gap]:
    """The gaps that could change an answer about these dotted names."""
    tops = {name.partition(".")[0] for name in names}
    gaps = [gap for gap in report.gaps("module") if any(paths.is_within(name, gap.subject) for name in names)]
    gaps += [gap for gap in report.gaps("import") if gap.subject.partition(".")[0].partition(":")[0] in tops]
    for package in report.packages:
        if package.plugin and not package.imported:
            why = "the plug-in was not imported, so functions that it replaces may be shown as they were"
            gaps.append(Gap("python", "import", package.name, why))
    return gaps + report.not_run("python", "ops")


def follow(report: ReportReader, name: str, *, everything: bool = False, with_source: bool = False) -> Trace:
    for gap in report.not_run("python"):
        raise InputError(f"{report.label}: {gap.reason}, so there is nothing to trace")
    graph = Graph(report)
    full_name = _full_name(graph, name)
    traced = chains.from_name(graph, full_name)
    if not traced.roots:
        raise InputError(f"{full_name} is no function, and holds none")
    reaches = {leaf: graph.reach(leaf) for leaf, _ in traced.leaves}
    leaves = _leaves(traced, reaches)
    tree = traced.tree(everything)
    sources = []
    if with_source:
        sources = list({(each.file, each.line): each for each in _listings(graph, tree)}.values())
    names = [full_name, *(leaf.name for leaf in leaves)]
    judgement = chain_judge.judge(traced)
    return Trace(
        name=full_name,
        leaves=leaves,
        tree=tree,
        sources=sources,
        notes=packages.shadowed_copies(report, names),
        gaps=_python_gaps(report, names) + judgement.hiding + [gap for reach in reaches.values() for gap in reach.gaps],
        exit_code=decide(judgement.faults, hiding=judgement.hiding).exit_code,
        problems=packages.root_problems(report, judgement.faults),
    )

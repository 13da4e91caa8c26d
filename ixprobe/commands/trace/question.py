"""Where does this function, class or module end up?"""

import fnmatch
import itertools
import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from ixprobe import profiles
from ixprobe.analysis.lookups import ops
from ixprobe.analysis.lookups.exports import needles
from ixprobe.analysis.lookups.reach import Reach, Reached
from ixprobe.analysis.packages import ownership
from ixprobe.analysis.python import chain_check, chains, trees
from ixprobe.analysis.python.chains import Way
from ixprobe.analysis.python.graph import Graph
from ixprobe.analysis.python.leaves import Leaf
from ixprobe.analysis.python.trees import Step
from ixprobe.analysis.python.values import Class, External, Maybe, Missing, Unresolved
from ixprobe.analysis.root_causes import reporting
from ixprobe.findings.gap import Gap
from ixprobe.findings.problem import Problem
from ixprobe.findings.verdict import decide
from ixprobe.report.model import Fact, LeafStatus
from ixprobe.report.reader import ReportReader
from ixprobe.support import paths
from ixprobe.support.errors import InputError
from ixprobe.support.similarity import closest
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
    ruled_out: bool
    ruled_out_by: str | None
    way: list[str]  # the functions on the shortest one
    conditions: list[str]  # those on it that are open
    calls: list[str]  # for a package that was not scanned, the names in it
    ran: bool | None = None  # None without a run
    only_in_run: bool = False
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
    platform: Fact
    _roots: tuple[str, ...] = ()  # the functions at which it starts
    _class: str | None = None  # whose methods those are
    _blocking_gaps: tuple[Gap, ...] = ()


def _exists(found: list[Maybe], name: str) -> bool:
    """A re-export of something missing or unknown still exists; a name that nothing binds does not."""
    for each in found:
        if not isinstance(each.value, Missing | Unresolved | External):
            return True
        if not paths.is_within(name, each.value.name) or (isinstance(each.value, Missing) and each.value.unset_because):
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


def _as_entry_point(graph: Graph, name: str) -> list[str]:
    """Models have classes of their own with such names, but the framework's layer is the one that is meant."""
    owner, dot, rest = name.partition(".")
    layers = (
        each.removesuffix(f".{profiles.layer_method()}")
        for names in profiles.entry_points()
        for each in names
        if each.endswith(f".{profiles.layer_method()}")
    )
    spellings = [layer + dot + rest for layer in layers if layer.endswith(f".{owner}")]
    return [
        full for full in spellings if full.partition(".")[0] in graph.modules.rows and _exists(graph.named(full), full)
    ][:1]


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
    meant = _as_entry_point(graph, name) or _by_short_name(graph, name)
    if len(meant) > 1:
        raise InputError(f"{name} is ambiguous: {some(meant, 8)}")
    if not meant:
        raise _no_such_name(graph.report, name)
    return meant[0]


def _leaf(leaf: Leaf, way: Way, *, guarded: bool, reach: Reach) -> TraceLeaf:
    symbol, mangled, holder, evidence = leaf.kernel or (None, None, None, None)
    edges = way.edges()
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
        ruled_out=bool(way.ruled_out),
        ruled_out_by=way.ruled_out or None,
        way=[edge.target.definition.name for edge in edges[:-1] if edge.target.definition],
        conditions=[edge.condition for edge in edges if edge.condition],
        calls=[leaf.name] if leaf.package else [],
        _weight=leaf.weight,
    )


def _as_one(same: list[TraceLeaf]) -> TraceLeaf:
    """The calls into one package go by what their names share."""
    calls = sorted({name for leaf in same for name in leaf.calls})
    if len(calls) < 2:
        return same[0]
    columns = zip(*(name.replace("()", "").split(".") for name in calls), strict=False)
    shared = [parts[0] for parts in itertools.takewhile(lambda parts: len(set(parts)) == 1, columns)]
    return replace(same[0], name=".".join(shared), calls=calls, guarded=all(leaf.guarded for leaf in same))


def _leaves(graph: Graph, ways: dict[tuple[Leaf, bool], Way], reaches: dict[Leaf, Reach]) -> list[TraceLeaf]:
    groups: dict[object, list[TraceLeaf]] = defaultdict(list)
    for (leaf, guarded), way in ways.items():
        why = leaf.detail if leaf.status != "unknown" else None
        package = "" if graph.modules.is_of_format_1 else leaf.package
        same = groups[package or (leaf.name, leaf.status, guarded, leaf.library, why)]
        if not (same and way.ruled_out and not same[0].ruled_out):
            same.append(_leaf(leaf, way, guarded=guarded, reach=reaches[leaf]))
    return list(map(_as_one, groups.values()))


def _matching(pattern: str, reaches: dict[Leaf, Reach]) -> Callable[[Leaf], bool]:
    def matches(leaf: Leaf) -> bool:
        names = [
            leaf.name,
            leaf.name.rpartition(".")[2],
            ops.from_python_name(leaf.name),
            os.path.basename(leaf.library or ""),
        ]
        names += [name for end in reaches[leaf].ends for name in (end.name, end.template or "")]
        return any(fnmatch.fnmatchcase(name.lower(), pattern.lower()) for name in names)

    return matches


def _listings(graph: Graph, steps: list[Step]) -> Iterator[Listing]:
    for step in steps:
        definition = step._definition
        if definition:
            first, last = definition.span
            text = graph.modules.source(definition.module.name, first, last)
            yield Listing(name=definition.name, file=chains.file_of(definition), line=first, text=text)
        yield from _listings(graph, step.children)


def _python_gaps(report: ReportReader, names: list[str]) -> list[Gap]:
    """The gaps that could change an answer about these dotted names."""
    tops = {name.partition(".")[0] for name in names}
    gaps = [gap for gap in report.gaps("module") if any(paths.is_within(name, gap.subject) for name in names)]
    gaps += [gap for gap in report.gaps("import") if gap.subject.partition(".")[0].partition(":")[0] in tops]
    for package in report.packages:
        if package.plugin and not package.imported and package.name not in profiles.packages().api:
            why = "the plug-in was not imported, so functions that it replaces may be shown as they were"
            gaps.append(Gap("python", "import", package.name, why))
    return gaps + report.not_run("python", "ops")


def _class_of(graph: Graph, name: str) -> str | None:
    """The class that is named, or whose method is."""
    found = (each.value for dotted in (name, name.rpartition(".")[0]) if "." in dotted for each in graph.named(dotted))
    return next((value.definition.name for value in found if isinstance(value, Class)), None)


def _unknown(name: str, gap: Gap) -> Trace:
    return Trace(
        name=name,
        leaves=[],
        tree=[],
        sources=[],
        notes=[],
        gaps=[gap],
        exit_code=decide(blocking_gaps=[gap]).exit_code,
        _blocking_gaps=(gap,),
        problems=[],
        platform=Fact(None, "not scanned"),
    )


def follow(
    report: ReportReader, name: str, *, everything: bool = False, with_source: bool = False, to: str | None = None
) -> Trace:
    if report.has("brief"):
        return _unknown(
            name, Gap("brief", "probe", report.label, "a brief report holds no Python; scan without --brief")
        )
    for gap in report.not_run("python"):
        raise InputError(f"{report.label}: {gap.reason}, so there is nothing to trace")
    graph = Graph(report)
    full_name = _full_name(graph, name)
    traced = chains.from_name(graph, full_name)
    if not traced.roots:
        raise InputError(f"{full_name} is no function, and holds none")
    ways = traced.ways | traced.ruled_out_ways
    reaches = {leaf: graph.compiled.reach(leaf) for leaf, _ in ways}
    is_wanted = _matching(to, reaches) if to else None
    leaves = _leaves(graph, {key: way for key, way in ways.items() if is_wanted is None or is_wanted(key[0])}, reaches)
    tree = trees.tree(traced, everything=everything, to=is_wanted)
    sources = []
    if with_source:
        sources = list({(each.file, each.line): each for each in _listings(graph, tree)}.values())
    names = [full_name, *(leaf.name for leaf in leaves)]
    judgement = chain_check.judge(traced)
    notes = ownership.shadowed_copies(report, names)
    notes += [
        f"--assume {each}: no condition on the way tests it" for each in graph.resolver.setting.unused_assumptions()
    ]
    unfollowed = [gap for leaf, _ in traced.leaves for gap in reaches[leaf].gaps]
    return Trace(
        name=full_name,
        leaves=leaves,
        tree=tree,
        sources=sources,
        notes=notes,
        gaps=list(dict.fromkeys(_python_gaps(report, names) + judgement.blocking_gaps + unfollowed)),
        exit_code=decide(judgement.faults, blocking_gaps=judgement.blocking_gaps).exit_code,
        problems=reporting.root_problems(report, judgement.faults),
        platform=graph.resolver.setting.platform,
        _roots=tuple(edge.target.definition.name for edge in traced.roots if edge.target.definition),
        _class=_class_of(graph, full_name),
        _blocking_gaps=tuple(judgement.blocking_gaps),
    )

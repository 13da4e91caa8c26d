"""The result of `trace`: the ends that a function, class or module reaches, and the call tree that leads to them."""

import fnmatch
import itertools
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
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
    """One end of a call chain, such as a native kernel, a Triton kernel or a missing name."""

    name: str
    status: LeafStatus
    guarded: bool  # true if a `try` or a test for the name protects the call
    library: str | None
    detail: str | None
    nearest: list[str]  # similar names, for a missing one
    # The next four describe the C++ function behind a native end, and how it was identified.
    symbol: str | None
    mangled: str | None
    symbol_library: str | None
    evidence: str | None
    reaches: list[Reached]  # what its machine code calls or launches
    ruled_out: bool  # true if the platform or an assumption excludes the way to it
    ruled_out_by: str | None
    way: list[str]  # the functions on the shortest call path to it
    conditions: list[str]  # the conditions on that path that could not be decided
    calls: list[str]  # for a package that was not scanned, the names in it that are called
    ran: bool | None = None  # None without a run
    only_in_run: bool = False  # true if a run showed it, and the source did not
    _weight: str = ""  # the `weight` of its `Leaf`


@dataclass(frozen=True)
class Listing:
    """The source text of one function, for --source."""

    name: str
    file: str
    line: int
    text: list[str]


@dataclass(frozen=True)
class Trace:
    """The result of `trace`."""

    name: str
    leaves: list[TraceLeaf]
    tree: list[Step]
    sources: list[Listing]
    notes: list[str]
    gaps: list[Gap]
    exit_code: int
    problems: list[Problem]
    platform: Fact
    _roots: tuple[str, ...] = ()  # the functions at which the trace starts
    _class: str | None = None  # the class of those functions, if they are methods
    _blocking_gaps: tuple[Gap, ...] = ()


def _exists(candidates: list[Maybe], name: str) -> bool:
    """Tell whether a dotted name is bound, given the values that it may have.

    A re-export of something missing or unknown still exists. A name that nothing binds does not.
    """
    for candidate in candidates:
        value = candidate.value
        if not isinstance(value, Missing | Unresolved | External):
            return True
        if not paths.is_within(name, value.name):  # it is an alias of another name
            return True
        if isinstance(value, Missing) and value.unset_because:  # it is bound in a branch that is ruled out
            return True
        if isinstance(value, Unresolved) and value.weight == "unscanned":
            return True
    return False


def _is_full_name(graph: Graph, name: str) -> bool:
    """Tell whether a dotted name starts with a scanned package, and exists in it."""
    return name.partition(".")[0] in graph.modules.rows and _exists(graph.named(name), name)


def _names_ending_with(graph: Graph, name: str) -> list[str]:
    """Return one full name for each distinct object whose dotted name ends with this short name."""
    parts = name.split(".")
    # Try ever shorter heads, because the last parts may be inherited, as `forward` is in `SiluAndMul.forward`.
    for length in range(len(parts), 0, -1):
        head = ".".join(parts[:length])
        rest = parts[length:]
        rows = [row for row in graph.report.python_names(f".{head}\t") if row.name.endswith(f".{head}")]
        definitions = [row for row in rows if row.kind not in ("import", "attribute")]
        if definitions:
            rows = definitions
        names_by_value: dict[tuple[object, ...], str] = {}
        for full_name in sorted({".".join([row.name, *rest]) for row in rows}):
            candidates = graph.named(full_name)
            if _exists(candidates, full_name):
                names_by_value.setdefault(tuple(candidate.value for candidate in candidates), full_name)
        if names_by_value:
            return list(names_by_value.values())
    return []


def _layer_classes() -> Iterator[str]:
    """Yield the full name of each layer class whose method the profiles list as an entry point."""
    method_suffix = f".{profiles.layer_method()}"
    for spellings in profiles.entry_points():
        for entry_point in spellings:
            if entry_point.endswith(method_suffix):
                yield entry_point.removesuffix(method_suffix)


def _framework_layer(graph: Graph, name: str) -> str | None:
    """Return the full name for a short name that starts with one of the framework's layer classes.

    Models define classes of their own with the same names, but the user means the framework's layer.
    """
    class_name, dot, rest = name.partition(".")
    for layer in _layer_classes():
        full_name = layer + dot + rest
        if layer.endswith(f".{class_name}") and _is_full_name(graph, full_name):
            return full_name
    return None


def _no_such_name(report: ReportReader, name: str) -> InputError:
    """Return the error for an unknown name. It suggests similar names, or lists the packages that were scanned."""
    rows = itertools.chain.from_iterable(map(report.python_names, needles(name.rpartition(".")[2])))
    nearest = closest(name, (row.name for row in rows))
    if nearest:
        return InputError(f"{name}: no such name in the report; did you mean {' or '.join(nearest)}?")
    scanned = ", ".join(package.name for package in report.packages) or "no Python package"
    return InputError(f"{name}: no such name in the report, which covers {scanned} (add one with `scan --package`)")


def _full_name(graph: Graph, name: str) -> str:
    """Resolve what the user typed to a full dotted name. It may be a full name, an op, or a unique short name."""
    op = ops.from_python_name(name)
    if "::" in op:
        return ops.python_name(op)
    if _is_full_name(graph, name):
        return name
    layer = _framework_layer(graph, name)
    if layer:
        return layer
    matches = _names_ending_with(graph, name)
    if len(matches) > 1:
        raise InputError(f"{name} is ambiguous: {some(matches, 8)}")
    if not matches:
        raise _no_such_name(graph.report, name)
    return matches[0]


def _trace_leaf(leaf: Leaf, way: Way, *, guarded: bool, reach: Reach) -> TraceLeaf:
    symbol, mangled, symbol_library, evidence = leaf.kernel or (None, None, None, None)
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
        symbol_library=symbol_library,
        evidence=evidence,
        reaches=reach.ends,
        ruled_out=bool(way.ruled_out),
        ruled_out_by=way.ruled_out or None,
        way=[edge.target.definition.name for edge in edges[:-1] if edge.target.definition],
        conditions=[edge.condition for edge in edges if edge.condition],
        calls=[leaf.name] if leaf.package else [],
        _weight=leaf.weight,
    )


def _merge_package_calls(group: list[TraceLeaf]) -> TraceLeaf:
    """Return one leaf for a group. Several calls into an unscanned package are named by their common prefix."""
    calls: set[str] = set()
    for leaf in group:
        calls.update(leaf.calls)
    if len(calls) < 2:
        return group[0]
    guarded = all(leaf.guarded for leaf in group)
    return replace(group[0], name=_common_prefix(calls), calls=sorted(calls), guarded=guarded)


def _common_prefix(names: Iterable[str]) -> str:
    """Return the leading parts that these dotted names share, ignoring any `()` in them."""
    split_names = [name.replace("()", "").split(".") for name in names]
    shared = []
    for parts in zip(*split_names, strict=False):
        if len(set(parts)) > 1:
            break
        shared.append(parts[0])
    return ".".join(shared)


def _leaves(graph: Graph, ways: dict[tuple[Leaf, bool], Way], reaches: dict[Leaf, Reach]) -> list[TraceLeaf]:
    """Return the ends of a trace, with one leaf for ends that look alike and one for each unscanned package."""
    groups: dict[object, list[TraceLeaf]] = defaultdict(list)
    for (leaf, guarded), way in ways.items():
        if leaf.package and not graph.modules.is_of_format_1:
            group = groups[leaf.package]
        else:
            detail = leaf.detail if leaf.status != "unknown" else None
            group = groups[leaf.name, leaf.status, guarded, leaf.library, detail]
        if way.ruled_out and group and not group[0].ruled_out:
            continue  # another way to this end is possible
        group.append(_trace_leaf(leaf, way, guarded=guarded, reach=reaches[leaf]))
    return list(map(_merge_package_calls, groups.values()))


def _leaf_filter(pattern: str, reaches: dict[Leaf, Reach]) -> Callable[[Leaf], bool]:
    """Return the test for --to: does the glob match a leaf's name, its library or something that it reaches?"""

    def matches(leaf: Leaf) -> bool:
        names = [
            leaf.name,
            leaf.name.rpartition(".")[2],
            ops.from_python_name(leaf.name),
            os.path.basename(leaf.library or ""),
        ]
        for end in reaches[leaf].ends:
            names += [end.name, end.template or ""]
        return any(fnmatch.fnmatchcase(name.lower(), pattern.lower()) for name in names)

    return matches


def _listings(graph: Graph, steps: list[Step]) -> Iterator[Listing]:
    """Yield the source text of each Python function in the tree, depth first."""
    for step in steps:
        definition = step._definition
        if definition:
            first, last = definition.span
            text = graph.modules.source(definition.module.name, first, last)
            yield Listing(name=definition.name, file=chains.file_of(definition), line=first, text=text)
        yield from _listings(graph, step.children)


def _python_gaps(report: ReportReader, names: list[str]) -> list[Gap]:
    """Return the gaps that could change an answer about these dotted names."""
    top_packages = {name.partition(".")[0] for name in names}
    gaps = []
    for gap in report.gaps("module"):
        if any(paths.is_within(name, gap.subject) for name in names):
            gaps.append(gap)
    for gap in report.gaps("import"):
        # The subject is a module, or an entry point in the form `module:function`.
        if gap.subject.partition(".")[0].partition(":")[0] in top_packages:
            gaps.append(gap)
    for package in report.packages:
        if package.plugin and not package.imported and package.name not in profiles.packages().api:
            why = "the plug-in was not imported, so functions that it replaces may be shown as they were"
            gaps.append(Gap("python", "import", package.name, why))
    return gaps + report.not_run("python", "ops")


def _class_of(graph: Graph, name: str) -> str | None:
    """Return the class that the name refers to, or the class whose method it refers to."""
    for dotted in (name, name.rpartition(".")[0]):
        if "." not in dotted:
            continue
        for candidate in graph.named(dotted):
            if isinstance(candidate.value, Class):
                return candidate.value.definition.name
    return None


def _unknown_trace(name: str, gap: Gap) -> Trace:
    """Return an empty trace whose verdict is unknown because of this gap."""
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


def _without_repeated_imports(ways: dict[tuple[Leaf, bool], Way]) -> dict[tuple[Leaf, bool], Way]:
    """Drop the end for the import of a missing module, if the calls into that module are ends as well."""
    called_into = {(leaf.missing, guarded) for leaf, guarded in ways if leaf.missing and leaf.missing != leaf.name}
    kept = {}
    for (leaf, guarded), way in ways.items():
        is_a_call = way.edge.call >= 0
        if is_a_call or (leaf.name, guarded) not in called_into:
            kept[leaf, guarded] = way
    return kept


def follow(
    report: ReportReader, name: str, *, everything: bool = False, with_source: bool = False, to: str | None = None
) -> Trace:
    """Trace a function, class or module in a report. Raise InputError if the name is unknown or ambiguous."""
    if report.has("brief"):
        gap = Gap("brief", "probe", report.label, "a brief report holds no Python; scan without --brief")
        return _unknown_trace(name, gap)
    not_run = report.not_run("python")
    if not_run:
        raise InputError(f"{report.label}: {not_run[0].reason}, so there is nothing to trace")
    graph = Graph(report)
    full_name = _full_name(graph, name)
    traced = chains.from_name(graph, full_name)
    if not traced.roots:
        raise InputError(f"{full_name} is no function, and holds none")

    reaches = {leaf: graph.compiled.reach(leaf) for leaf, _ in traced.ways | traced.ruled_out_ways}
    ways = _without_repeated_imports(traced.ways) | traced.ruled_out_ways
    is_wanted = _leaf_filter(to, reaches) if to else None
    if is_wanted is not None:
        ways = {(leaf, guarded): way for (leaf, guarded), way in ways.items() if is_wanted(leaf)}
    leaves = _leaves(graph, ways, reaches)
    tree = trees.tree(traced, everything=everything, to=is_wanted)
    sources = []
    if with_source:
        by_location = {(listing.file, listing.line): listing for listing in _listings(graph, tree)}
        sources = list(by_location.values())
    names = [full_name, *(leaf.name for leaf in leaves)]
    judgement = chain_check.judge(traced)
    notes = ownership.shadowed_copies(report, names)
    for assumption in graph.resolver.setting.unused_assumptions():
        notes.append(f"--assume {assumption}: no condition on the way tests it")
    machine_code_gaps: list[Gap] = []
    for leaf, _ in traced.leaves:
        machine_code_gaps += reaches[leaf].gaps
    return Trace(
        name=full_name,
        leaves=leaves,
        tree=tree,
        sources=sources,
        notes=notes,
        gaps=list(dict.fromkeys(_python_gaps(report, names) + judgement.blocking_gaps + machine_code_gaps)),
        exit_code=decide(judgement.faults, blocking_gaps=judgement.blocking_gaps).exit_code,
        problems=reporting.root_problems(report, judgement.faults),
        platform=graph.resolver.setting.platform,
        _roots=tuple(edge.target.definition.name for edge in traced.roots if edge.target.definition),
        _class=_class_of(graph, full_name),
        _blocking_gaps=tuple(judgement.blocking_gaps),
    )

"""Where does this function, class or module end up?"""

from collections.abc import Iterator
from dataclasses import dataclass

from ixprobe.analysis.exports import needles
from ixprobe.analysis.python import chains
from ixprobe.analysis.python.chains import Chains, Step
from ixprobe.analysis.python.graph import Graph, Leaf
from ixprobe.analysis.python.values import External, Maybe, Missing, Unknown
from ixprobe.findings.gap import Gap
from ixprobe.report.model import LeafStatus
from ixprobe.report.reader import ReportReader
from ixprobe.support import errors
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


def _exists(found: list[Maybe], name: str) -> bool:
    """A re-export of something missing or unknown still exists; a name that nothing binds does not."""
    return any(
        not isinstance(value, Missing | Unknown | External)
        or value.name != name
        or (isinstance(value, Unknown) and value.weight == "unscanned")
        or name.startswith("torch.ops.")
        for value, _, _ in found
    )


def _resolve(report: ReportReader, graph: Graph, name: str) -> tuple[str, list[Maybe]]:
    """A full name, or a short one that only one definition ends with."""
    name = f"torch.ops.{name.replace('::', '.')}" if "::" in name else name
    if name.partition(".")[0] in graph.modules.rows or name.startswith("torch.ops."):
        found = graph.named(name)
        if _exists(found, name):
            return name, found
    parts = name.split(".")
    for length in range(len(parts), 0, -1):  # the rest may be inherited: SiluAndMul.forward
        head, rest = ".".join(parts[:length]), parts[length:]
        rows = [row for row in report.python_names(f".{head}\t") if row.name.endswith(f".{head}")]
        defined = [row.name for row in rows if row.kind not in ("import", "attribute")] or [row.name for row in rows]
        full = sorted({".".join([each, *rest]) for each in defined})
        meant = {each: found for each in full if _exists(found := graph.named(each), each)}
        if len({tuple(each.value for each in found) for found in meant.values()}) > 1:
            raise InputError(f"{name} is ambiguous: {some(list(meant), 8)}")
        if meant:
            return next(iter(meant.items()))
    known = (row.name for needle in needles(parts[-1]) for row in report.python_names(needle))
    if nearest := closest(name, known):
        raise InputError(f"{name}: no such name in the report; did you mean {' or '.join(nearest)}?")
    scanned = ", ".join(package.name for package in report.packages) or "no Python package"
    raise InputError(f"{name}: no such name in the report, which covers {scanned} (add one with `scan --package`)")


def _verdict(leaves: list[tuple[Leaf, bool]]) -> int:
    if any(leaf.status in ("missing", "mismatch") and not guarded for leaf, guarded in leaves):
        return errors.NO
    unknown = {leaf.weight for leaf, guarded in leaves if leaf.status == "unknown" and not guarded}
    has_kernel = any(leaf.status in ("native", "triton") for leaf, _ in leaves)
    return errors.UNKNOWN if "unscanned" in unknown or ("dynamic" in unknown and not has_kernel) else errors.YES


def _leaf(leaf: Leaf, guarded: bool) -> TraceLeaf:
    symbol, mangled, holder, evidence = leaf.kernel or (None, None, None, None)
    return TraceLeaf(
        leaf.name,
        leaf.status,
        guarded,
        leaf.library,
        leaf.detail,
        list(leaf.nearest),
        symbol,
        mangled,
        holder,
        evidence,
        leaf.weight,
    )


def _listings(graph: Graph, steps: list[Step]) -> Iterator[Listing]:
    for step in steps:
        if definition := step._definition:
            first, last = definition.scope["span"]
            yield Listing(
                definition.name,
                chains.file_of(definition),
                first,
                graph.modules.source(definition.module.name, first, last),
            )
        yield from _listings(graph, step.children)


def shadowed_copies(report: ReportReader, names: list[str]) -> list[str]:
    """Why an edit may have no effect: every copy of these names' packages, where there are several."""
    tops = {name.partition(".")[0] for name in names}
    copies = [copy for each in report.packages if each.name in tops and len(each.copies) > 1 for copy in each.copies]
    return [f"{'imported' if copy.wins else 'shadowed'} copy: {copy.path} ({copy.why})" for copy in copies]


def _python_gaps(report: ReportReader, names: list[str]) -> list[Gap]:
    """The gaps that could change an answer about these dotted names."""
    packages = {name.partition(".")[0] for name in names}
    gaps = [gap for gap in report.gaps("module") if any(f"{name}.".startswith(f"{gap.subject}.") for name in names)]
    gaps += [gap for gap in report.gaps("import") if gap.subject.partition(".")[0].partition(":")[0] in packages]
    for package in report.packages:
        if package.plugin and not package.imported:
            why = "the plug-in was not imported, so functions that it replaces may be shown as they were"
            gaps.append(Gap("python", "import", package.name, why))
    return gaps + report.not_run("python", "ops")


def follow(report: ReportReader, name: str, everything: bool = False, with_source: bool = False) -> Trace:
    if gaps := report.not_run("python"):
        raise InputError(f"{report.label}: {gaps[0].reason}, so there is nothing to trace")
    graph = Graph(report)
    full_name, found = _resolve(report, graph, name)
    traced = Chains(graph, chains.starts(graph, found))
    if not traced.roots:
        raise InputError(f"{full_name} is no function, and holds none")
    leaves = {
        (leaf.name, leaf.status, guarded, leaf.library, leaf.detail): _leaf(leaf, guarded)
        for leaf, guarded in traced.leaves
    }
    tree = traced.tree(everything)
    sources = list({(each.file, each.line): each for each in _listings(graph, tree)}.values()) if with_source else []
    names = [full_name, *(leaf.name for leaf in leaves.values())]
    gaps, notes = _python_gaps(report, names), shadowed_copies(report, names)
    return Trace(full_name, list(leaves.values()), tree, sources, notes, gaps, _verdict(traced.leaves))

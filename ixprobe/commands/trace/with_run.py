"""A trace, held against what really ran."""

from collections.abc import Iterator
from dataclasses import replace

from ixprobe import profiles
from ixprobe.analysis.lookups import ops
from ixprobe.analysis.python.trees import Step
from ixprobe.analysis.runs.calls import Calls
from ixprobe.commands.trace.question import Trace, TraceLeaf
from ixprobe.findings.verdict import decide
from ixprobe.report.model import LeafStatus
from ixprobe.report.runs import Run

Ways = dict[str, tuple[str, ...]]


def _under(calls: Calls, traced: Trace) -> Iterator[Ways]:
    """A method that classes share is taken only under the class that was asked for."""
    owner = traced._class
    layers = calls.layers_of_class(owner) if owner else None
    if (
        owner
        and not layers
        and any(root.rpartition(".")[2].startswith(profiles.layer_method()) for root in traced._roots)
    ):
        return
    for root in traced._roots:
        yield calls.under_function(root, layers or None)


class _Seen:
    def __init__(self, run: Run, traced: Trace) -> None:
        self.ways: Ways = {}
        self.ends: dict[str, LeafStatus] = {}
        self._named_by_leaves = {
            ops.from_python_name(name) for leaf in traced.leaves for name in (leaf.name, *leaf.calls)
        }
        for calls in map(Calls, run.processes):
            for ways in _under(calls, traced):
                self.ways = ways | self.ways
                self.ends |= {name: kind for name in ways if (kind := calls.kind_of_end(name))}
            # A root may be an end itself.
            roots = (ops.from_python_name(leaf.name) for leaf in traced.leaves if not leaf.way)
            self.ways |= {name: () for name in roots if calls.was_called(name)}

    def name_of(self, leaf: TraceLeaf) -> str | None:
        """A compiled function may be offered under another module's name. An unknown one has only its last name."""
        names = [ops.from_python_name(name) for name in (leaf.name, *leaf.calls)]
        exact = next((name for name in names if name in self.ways), None)
        if exact or leaf.status not in ("native", "unknown"):
            return exact
        last, caller = leaf.name.rpartition(".")[2], leaf.way[-1:]
        unclaimed = (name for name in self.ways if name not in self._named_by_leaves)
        alike = (name for name in unclaimed if name.replace("::", ".").endswith(f".{last}"))
        return next((name for name in alike if list(self.ways[name][-1:]) == caller), None)

    def _is_unavoidable(self, leaf: TraceLeaf) -> bool:
        """Calls into other packages are not recorded. One under no condition ran if its caller did."""
        return bool(leaf.calls and leaf.way) and leaf.way[-1] in self.ways and not (leaf.conditions or leaf.ruled_out)

    def marked(self, leaf: TraceLeaf) -> TraceLeaf:
        name = self.name_of(leaf)
        if name is None:
            return replace(leaf, ran=leaf._weight == "framework" and self._is_unavoidable(leaf))
        way = [step for step in self.ways[name] if "::" not in step]
        ran = replace(leaf, ran=True, ruled_out=False, ruled_out_by=None, way=way)
        if way != leaf.way:
            ran = replace(ran, conditions=[])
        if leaf.status != "unknown":
            return ran
        detail = "it ran" if name == ops.from_python_name(leaf.name) else f"it ran as {name}"
        return replace(ran, status=self.ends.get(name, "python"), detail=detail, evidence="seen", _weight="")

    def added(self, name: str) -> TraceLeaf:
        return TraceLeaf(
            name=ops.python_name(name) if "::" in name else name,
            status=self.ends[name],
            guarded=False,
            library=None,
            detail="only the run shows it",
            nearest=[],
            symbol=None,
            mangled=None,
            symbol_library=None,
            evidence="seen",
            reaches=[],
            ruled_out=False,
            ruled_out_by=None,
            way=[step for step in self.ways[name] if "::" not in step],
            conditions=[],
            calls=[],
            ran=True,
            only_in_run=True,
        )

    def marked_step(self, step: Step, ran_leaves: set[str]) -> Step:
        ran = step.name in self.ways or step.name in ran_leaves
        children = [self.marked_step(child, ran_leaves) if ran else _not_run(child) for child in step.children]
        return replace(step, ran=ran, children=children)


def _not_run(step: Step) -> Step:
    return replace(step, ran=False, children=list(map(_not_run, step.children)))


def held_against(traced: Trace, run: Run, *, add_ends: bool) -> Trace:
    seen = _Seen(run, traced)
    accounted = set(map(seen.name_of, traced.leaves))
    added = [seen.added(name) for name in sorted(seen.ends) if add_ends and name not in accounted]
    leaves = [*map(seen.marked, traced.leaves), *added]
    ran = {leaf.name for leaf in leaves if leaf.ran}
    tree = [seen.marked_step(step, ran) for step in traced.tree]
    tree += [Step(leaf.name, leaf.status, note=leaf.detail, ran=True) for leaf in added]
    # Once a kernel is seen, the objects that only a run can tell hide none.
    dynamic = {leaf.name for leaf in traced.leaves if leaf._weight == "dynamic" and seen.ends}
    settled = [gap for gap in traced._blocking_gaps if gap.subject in ran | dynamic]
    notes = [f"ruled out, and yet it ran: {leaf.name}" for leaf in traced.leaves if leaf.ruled_out and leaf.name in ran]
    if not seen.ways:
        notes.append("the run did not come here, which does not mean that it cannot")
    return replace(
        traced,
        leaves=leaves,
        tree=tree,
        notes=[*notes, *traced.notes],
        gaps=[gap for gap in traced.gaps if gap not in settled],
        exit_code=decide(
            traced.problems, blocking_gaps=[gap for gap in traced._blocking_gaps if gap not in settled]
        ).exit_code,
    )

"""The part of `trace --run` that marks which calls of a trace really ran, and adds the ends that only the run shows."""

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

# For each name that was called, the functions and ops on the shortest call path to it.
Ways = dict[str, tuple[str, ...]]


def _ways_from_roots(calls: Calls, traced: Trace) -> Iterator[Ways]:
    """Yield, for each root of the trace, what one process called under it.

    Layer classes may share an inherited method. Its calls count only where they ran in the class that was traced.
    """
    layers = None
    if traced._class:
        layers = calls.layers_of_class(traced._class)
        if not layers and any(map(_is_layer_method, traced._roots)):
            return  # the class is a layer, and this process never ran it
    for root in traced._roots:
        yield calls.under_function(root, layers or None)


def _is_layer_method(name: str) -> bool:
    return name.rpartition(".")[2].startswith(profiles.layer_method())


def _recorded_spellings(leaf: TraceLeaf) -> list[str]:
    """Return the names of a leaf as a run records them, which is `namespace::name` for an op."""
    return [ops.from_python_name(name) for name in (leaf.name, *leaf.calls)]


class _RecordedCalls:
    """The calls that a run made under the roots of a trace, in all of its processes."""

    def __init__(self, run: Run, traced: Trace) -> None:
        self.ways: Ways = {}
        self.ends: dict[str, LeafStatus] = {}  # the native and Triton kernels that ran
        self._named_by_leaves: set[str] = set()
        for leaf in traced.leaves:
            self._named_by_leaves.update(_recorded_spellings(leaf))
        for process in run.processes:
            self._add_process(Calls(process), traced)

    def _add_process(self, calls: Calls, traced: Trace) -> None:
        for ways in _ways_from_roots(calls, traced):
            self.ways = ways | self.ways  # a call path that is already known is kept
            for name in ways:
                kind = calls.kind_of_end(name)
                if kind:
                    self.ends[name] = kind
        for leaf in traced.leaves:
            if not leaf.way:  # a root that is an end itself
                name = ops.from_python_name(leaf.name)
                if calls.was_called(name):
                    self.ways[name] = ()

    def _functions_on_way(self, name: str) -> list[str]:
        """Return the recorded call path to a name, without the ops on it."""
        return [step for step in self.ways[name] if "::" not in step]

    def recorded_name(self, leaf: TraceLeaf) -> str | None:
        """Return the name under which the run recorded a call of this leaf, or None if it recorded none."""
        for name in _recorded_spellings(leaf):
            if name in self.ways:
                return name
        if leaf.status not in ("native", "unknown"):
            return None
        # A compiled function may be re-exported by another module, and of an unknown one only the last part of the
        # name is known. So accept a call with the same last part and the same caller, if no other leaf names it.
        suffix = "." + leaf.name.rpartition(".")[2]
        for name, way in self.ways.items():
            if name in self._named_by_leaves:
                continue
            if name.replace("::", ".").endswith(suffix) and list(way[-1:]) == leaf.way[-1:]:
                return name
        return None

    def _is_unavoidable(self, leaf: TraceLeaf) -> bool:
        """Tell whether a call into another package must have run, because it is unconditional and its caller ran.

        A run does not record such calls.
        """
        if not leaf.calls or not leaf.way:
            return False
        if leaf.conditions or leaf.ruled_out:
            return False
        return leaf.way[-1] in self.ways

    def mark_leaf(self, leaf: TraceLeaf) -> TraceLeaf:
        """Return the leaf with `ran` set. A leaf that ran gets its real call path, and a status if it was unknown."""
        name = self.recorded_name(leaf)
        if name is None:
            return replace(leaf, ran=leaf._weight == "framework" and self._is_unavoidable(leaf))
        way = self._functions_on_way(name)
        ran = replace(leaf, ran=True, ruled_out=False, ruled_out_by=None, way=way)
        if way != leaf.way:  # the conditions are those of a path that was not taken
            ran = replace(ran, conditions=[])
        if leaf.status != "unknown":
            return ran
        detail = "it ran" if name == ops.from_python_name(leaf.name) else f"it ran as {name}"
        return replace(ran, status=self.ends.get(name, "python"), detail=detail, evidence="seen", _weight="")

    def new_leaf(self, name: str) -> TraceLeaf:
        """Return a leaf for a kernel that ran, but that the trace of the source did not find."""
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
            way=self._functions_on_way(name),
            conditions=[],
            calls=[],
            ran=True,
            only_in_run=True,
        )

    def mark_step(self, step: Step, ran_leaves: set[str]) -> Step:
        """Return a subtree with `ran` set on each step. Nothing under a step that did not run counts as run."""
        if step.name not in self.ways and step.name not in ran_leaves:
            return _mark_not_run(step)
        children = [self.mark_step(child, ran_leaves) for child in step.children]
        return replace(step, ran=True, children=children)


def _mark_not_run(step: Step) -> Step:
    return replace(step, ran=False, children=list(map(_mark_not_run, step.children)))


def mark_what_ran(traced: Trace, run: Run, *, add_ends: bool) -> Trace:
    """Return the trace with what ran marked, and without the gaps that the run settles.

    With `add_ends`, kernels that ran but that the trace did not find are added as leaves.
    """
    recorded = _RecordedCalls(run, traced)
    added = []
    if add_ends:
        already_traced = set(map(recorded.recorded_name, traced.leaves))
        added = [recorded.new_leaf(name) for name in sorted(recorded.ends) if name not in already_traced]
    leaves = [*map(recorded.mark_leaf, traced.leaves), *added]
    ran = {leaf.name for leaf in leaves if leaf.ran}
    tree = [recorded.mark_step(step, ran) for step in traced.tree]
    tree += [Step(leaf.name, leaf.status, note=leaf.detail, ran=True) for leaf in added]

    settled_names = set(ran)
    if recorded.ends:
        # The run shows its kernels, so a call on an object that is known only at run time cannot hide one.
        settled_names.update(leaf.name for leaf in traced.leaves if leaf._weight == "dynamic")
    settled_gaps = [gap for gap in traced._blocking_gaps if gap.subject in settled_names]
    blocking_gaps = [gap for gap in traced._blocking_gaps if gap not in settled_gaps]

    notes = [f"ruled out, and yet it ran: {leaf.name}" for leaf in traced.leaves if leaf.ruled_out and leaf.name in ran]
    if not recorded.ways:
        notes.append("the run did not come here, which does not mean that it cannot")
    return replace(
        traced,
        leaves=leaves,
        tree=tree,
        notes=[*notes, *traced.notes],
        gaps=[gap for gap in traced.gaps if gap not in settled_gaps],
        exit_code=decide(traced.problems, blocking_gaps=blocking_gaps).exit_code,
    )

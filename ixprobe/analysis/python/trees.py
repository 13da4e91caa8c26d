"""Turn call chains into a readable tree, folding the branches that lead to no kernel or fault."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from ixprobe.analysis.lookups import ops
from ixprobe.analysis.python.chains import Chains, Guards, file_of, matters
from ixprobe.analysis.python.graph import may_run_a_kernel
from ixprobe.analysis.python.leaves import Edge, Leaf
from ixprobe.analysis.python.values import Frame
from ixprobe.formats.cxx.spelling import short
from ixprobe.formats.python.model import Definition
from ixprobe.report.model import LeafStatus
from ixprobe.support.graphs import closure
from ixprobe.support.text import joined

_MOST_DEPTH = 60


@dataclass(frozen=True)
class Step:
    """One node of the tree. `file` and `line` locate the call, or the definition for a root."""

    name: str
    status: LeafStatus | None = None
    guarded: bool = False
    file: str | None = None
    line: int | None = None
    call: str | None = None  # the source line of the call
    condition: str | None = None
    note: str | None = None
    children: list["Step"] = field(default_factory=list)
    ran: bool | None = None  # whether a recorded run made this call; None if unknown
    _definition: Definition | None = None

    def label(self) -> str:
        """Return the name, the status in brackets and the note."""
        guarded = "guarded" if self.guarded else None
        ran = "ran" if self.ran else None
        status = joined(", ", self.status, guarded, ran)
        return joined(" ", self.name, f"[{status}]" if status else None, self.note)

    def lines(self, depth: int = 0) -> Iterator[str]:
        """Yield this step and its descendants as indented lines of text."""
        line = "  " * depth + self.label()
        if self.file:
            line += f"  ({self.file}:{self.line})"
        yield joined(" if ", line, self.condition)
        for child in self.children:
            yield from child.lines(depth + 1)


def _leaf_note(leaf: Leaf) -> str | None:
    """Describe a leaf's library, detail, C++ function and similar names, as far as it has them."""
    parts = []
    if leaf.library:
        parts.append(f"in {os.path.basename(leaf.library)}")
    if leaf.detail:
        parts.append(leaf.detail)
    kernel = leaf.kernel
    if kernel:
        other_library = os.path.basename(kernel.library) if kernel.library != leaf.library else None
        parts.append(f"{joined(' in ', short(kernel.name), other_library)} ({kernel.evidence})")
    if leaf.nearest:
        parts.append(f"nearest: {', '.join(leaf.nearest)}")
    return joined("; ", *parts) or None


def _may_be_kernel_or_fault(leaf: Leaf) -> bool:
    if leaf.status in ("native", "triton", "missing", "mismatch") or leaf.library:
        return True
    if leaf.weight == "unscanned":
        return leaf.name.startswith(ops.PYTHON_PREFIX)
    return leaf.weight == "dynamic" and may_run_a_kernel(leaf.name)


class _Builder:
    """The state of building one tree: which functions to expand, and which are already shown."""

    def __init__(self, chains: Chains, *, everything: bool, to: Callable[[Leaf], bool] | None) -> None:
        self._chains = chains
        self._graph = chains.graph
        self._leaves = [leaf for leaf, _ in chains.leaves]
        self._leaf_filter = to
        self._shows_everything = to is None and (everything or not any(map(matters, self._leaves)))
        self._has_faults = any(leaf.raises for leaf in self._leaves)
        self._shown: set[object] = set()

    def _live_edges(self, frame: Frame) -> list[Edge]:
        return [edge for edge in self._chains.calls(frame) if not edge.ruled_out]

    @cached_property
    def _callers(self) -> dict[Frame | Leaf, list[Frame | Leaf]]:
        """Return the reversed call graph, without the edges that are ruled out."""
        callers: dict[Frame | Leaf, list[Frame | Leaf]] = defaultdict(list)
        for frame in self._chains.reached:
            for edge in self._chains.edges(frame):
                if not edge.ruled_out:
                    callers[edge.target].append(frame)
        return callers

    def _leading_to(self, leaves: list[Leaf]) -> set[Frame | Leaf]:
        """Return these leaves and all the functions from which one of them is reached."""
        return closure(leaves, lambda target: self._callers.get(target, ()))

    @cached_property
    def _worthwhile(self) -> set[Frame | Leaf]:
        """Return the leaves of interest and the functions that lead to them.

        Kernels and faults are of interest, unless a filter is given. Other leaves count only if there are none.
        """
        if self._leaf_filter:
            return self._leading_to(list(filter(self._leaf_filter, self._leaves)))
        for is_of_interest in (_may_be_kernel_or_fault, matters):
            leaves = list(filter(is_of_interest, self._leaves))
            if leaves:
                return self._leading_to(leaves)
        return self._leading_to(self._leaves)

    def _is_worthwhile(self, target: Frame | Leaf) -> bool:
        if isinstance(target, Leaf) and not self._leaf_filter:
            return matters(target)
        return target in self._worthwhile

    def _edges_to_show(self, frame: Frame) -> list[Edge]:
        """Return a function's worthwhile edges, and the other functions that the same calls may run, but no guesses."""
        distinct: dict[object, Edge] = {}
        for edge in self._live_edges(frame):
            distinct.setdefault((edge.target, edge.condition), edge)
        edges = list(distinct.values())
        if self._shows_everything:
            return edges
        if self._leaf_filter:
            return [edge for edge in edges if self._is_worthwhile(edge.target)]
        worthwhile_calls = {edge.call for edge in edges if self._is_worthwhile(edge.target)}

        def is_alternative(edge: Edge) -> bool:
            return edge.call in worthwhile_calls and isinstance(edge.target, Frame) and not edge.inferred

        return [edge for edge in edges if self._is_worthwhile(edge.target) or is_alternative(edge)]

    def step(self, edge: Edge, outer_guards: Guards, path: tuple[Frame, ...]) -> Step:
        """Build the subtree for an edge. `path` lists the functions from the root down to the caller."""
        guards = outer_guards.below(edge)
        target = edge.target
        if isinstance(target, Leaf):
            step = Step(target.name, target.status, guards.cover(target), note=_leaf_note(target))
        else:
            step = self._function_step(target, guards, path)
        via = f"(as {edge.via})" if edge.via else None
        note = joined(" ", via, step.note) or None
        step = replace(step, condition=edge.condition or None, note=note, _definition=target.definition)
        if path or edge.scope:
            caller = edge.scope or path[-1].definition
            source = "".join(self._graph.modules.source(caller.module.name, edge.line, edge.line)).strip()
            return replace(step, file=file_of(caller), line=edge.line, call=source or None)
        if target.definition:
            return replace(step, file=file_of(target.definition), line=target.definition.line)
        return step

    def _function_step(self, frame: Frame, guards: Guards, path: tuple[Frame, ...]) -> Step:
        """Build the step for a function: expanded, folded, or a reference to where it is already shown."""
        name = frame.definition.name
        if frame in path:
            return Step(name, note="(calls itself)")
        if len(path) > _MOST_DEPTH:
            return Step(name, note="(too deep to show)")
        is_expanded = self._shows_everything or frame in self._worthwhile or not path
        edges = self._edges_to_show(frame) if is_expanded else []
        if not edges:
            return self._folded_step(frame)
        # Where there are faults, show a function both with and without guards, because the outcome differs.
        is_guarded = self._has_faults and bool(guards.errors or guards.tested)
        key = (frame.definition, tuple(edge.target for edge in edges), is_guarded)
        if key in self._shown:
            return Step(name, note="(see above)")
        self._shown.add(key)
        return Step(name, children=[self.step(edge, guards, (*path, frame)) for edge in edges])

    @cached_property
    def _unknown_below(self) -> dict[Frame | Leaf, Leaf]:
        """Map each function that leads to unknown leaves that matter to the first of those leaves."""
        first_unknown: dict[Frame | Leaf, Leaf] = {}

        def new_callers(target: Frame | Leaf) -> list[Frame | Leaf]:
            return [caller for caller in self._callers.get(target, ()) if caller not in first_unknown]

        for leaf in self._leaves:
            if leaf.status == "unknown" and matters(leaf):
                starts: list[Frame | Leaf] = [leaf]
                first_unknown.update(dict.fromkeys(closure(starts, new_callers), leaf))
        return first_unknown

    @cached_property
    def _leading_to_more_than_stubs(self) -> set[Frame | Leaf]:
        return self._leading_to([leaf for leaf in self._leaves if leaf.status != "stub"])

    def _folded_step(self, frame: Frame) -> Step:
        """Summarise a function in one step, with the status `unknown`, `python` or `stub`."""
        name = frame.definition.name
        unknown = self._unknown_below.get(frame)
        if unknown:
            return Step(name, "unknown", note=f"calls {unknown.name}: {unknown.detail}")
        return Step(name, "python" if frame in self._leading_to_more_than_stubs else "stub")


def tree(chains: Chains, *, everything: bool = False, to: Callable[[Leaf], bool] | None = None) -> list[Step]:
    """Return the call tree of each root, without the calls that are ruled out.

    With `everything`, fold nothing. With `to`, show only the paths to the leaves that it accepts.
    """
    builder = _Builder(chains, everything=everything, to=to)
    return [builder.step(edge, Guards(), ()) for edge in chains.roots if not edge.ruled_out]

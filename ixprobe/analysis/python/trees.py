"""A chain as a tree that a person can read."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from ixprobe.analysis.lookups import ops
from ixprobe.analysis.python.chains import Chains, Guards, file_of, matters
from ixprobe.analysis.python.graph import computes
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
    """One line of the tree. `file` and `line` are the call's; at the top, the definition's."""

    name: str
    status: LeafStatus | None = None
    guarded: bool = False
    file: str | None = None
    line: int | None = None
    call: str | None = None
    condition: str | None = None
    note: str | None = None
    children: list["Step"] = field(default_factory=list)
    ran: bool | None = None
    _definition: Definition | None = None

    def label(self) -> str:
        guarded = "guarded" if self.guarded else None
        ran = "ran" if self.ran else None
        status = joined(", ", self.status, guarded, ran)
        return joined(" ", self.name, status and f"[{status}]", self.note)

    def lines(self, depth: int = 0) -> Iterator[str]:
        line = "  " * depth + self.label()
        if self.file:
            line += f"  ({self.file}:{self.line})"
        yield joined(" if ", line, self.condition)
        for child in self.children:
            yield from child.lines(depth + 1)


def note_on(leaf: Leaf) -> str | None:
    parts = [leaf.library and f"in {os.path.basename(leaf.library)}", leaf.detail]
    kernel = leaf.kernel
    if kernel:
        holder = os.path.basename(kernel.library) if kernel.library != leaf.library else None
        parts.append(f"{joined(' in ', short(kernel.name), holder)} ({kernel.evidence})")
    if leaf.nearest:
        parts.append(f"nearest: {', '.join(leaf.nearest)}")
    return joined("; ", *parts) or None


def _may_be_a_kernel(leaf: Leaf) -> bool:
    if leaf.status in ("native", "triton", "missing", "mismatch") or leaf.library:
        return True
    if leaf.weight == "unscanned":
        return leaf.name.startswith(ops.PYTHON_PREFIX)
    return leaf.weight == "dynamic" and computes(leaf.name)


class _Builder:
    def __init__(self, chains: Chains, *, everything: bool, to: Callable[[Leaf], bool] | None) -> None:
        self._chains, self._graph = chains, chains.graph
        self._leaves = [leaf for leaf, _ in chains.leaves]
        self._to = to
        self._everything = to is None and (everything or not any(map(matters, self._leaves)))
        self._has_faults = any(leaf.status in ("missing", "mismatch") for leaf in self._leaves)
        self._shown: set[object] = set()

    def _edges(self, frame: Frame) -> list[Edge]:
        return [edge for edge in self._graph.edges(frame) if not edge.ruled_out]

    @cached_property
    def _callers(self) -> dict[Frame | Leaf, list[Frame | Leaf]]:
        callers: dict[Frame | Leaf, list[Frame | Leaf]] = defaultdict(list)
        for frame in self._chains.reached:
            for edge in self._chains.edges(frame):
                if not edge.ruled_out:
                    callers[edge.target].append(frame)
        return callers

    def _leading_to(self, leaves: list[Leaf]) -> set[Frame | Leaf]:
        return closure(leaves, lambda target: self._callers.get(target, ()))

    @cached_property
    def _worthwhile(self) -> set[Frame | Leaf]:
        """The functions that lead to a kernel or a fault. An unknown or a stub alone counts only without those."""
        if self._to:
            return self._leading_to(list(filter(self._to, self._leaves)))
        sought = list(filter(_may_be_a_kernel, self._leaves)) or list(filter(matters, self._leaves))
        return self._leading_to(sought or self._leaves)

    def _is_worthwhile(self, target: Frame | Leaf) -> bool:
        if isinstance(target, Leaf) and not self._to:
            return matters(target)
        return target in self._worthwhile

    def _kept(self, frame: Frame) -> list[Edge]:
        """The calls that lead somewhere, each with its other possible targets unless those are guesses."""
        first: dict[object, Edge] = {}
        for edge in self._edges(frame):
            first.setdefault((edge.target, edge.condition), edge)
        if self._everything:
            return list(first.values())
        calls = {edge.call for edge in first.values() if self._is_worthwhile(edge.target) and not self._to}

        def is_alternative(edge: Edge) -> bool:
            return edge.call in calls and isinstance(edge.target, Frame) and not edge.inferred

        return [edge for edge in first.values() if self._is_worthwhile(edge.target) or is_alternative(edge)]

    def step(self, edge: Edge, above: Guards, path: tuple[Frame, ...]) -> Step:
        guards, target = above.below(edge), edge.target
        if isinstance(target, Leaf):
            step = Step(target.name, target.status, guards.cover(target), note=note_on(target))
        else:
            step = self._function_step(target, guards, path)
        note = joined(" ", edge.via and f"(as {edge.via})", step.note) or None
        step = replace(step, condition=edge.condition or None, note=note, _definition=target.definition)
        if path:
            caller = path[-1].definition
            source = "".join(self._graph.modules.source(caller.module.name, edge.line, edge.line)).strip()
            return replace(step, file=file_of(caller), line=edge.line, call=source or None)
        if target.definition:
            return replace(step, file=file_of(target.definition), line=target.definition.line)
        return step

    def _function_step(self, frame: Frame, guards: Guards, path: tuple[Frame, ...]) -> Step:
        name = frame.definition.name
        if frame in path:
            return Step(name, note="(calls itself)")
        if len(path) > _MOST_DEPTH:
            return Step(name, note="(too deep to show)")
        edges = self._kept(frame) if self._everything or frame in self._worthwhile or not path else []
        if not edges:
            return self._folded(frame)
        key = (
            frame.definition,
            tuple(edge.target for edge in edges),
            self._has_faults and bool(guards.errors or guards.tested),
        )
        if key in self._shown:
            return Step(name, note="(see above)")
        self._shown.add(key)
        return Step(name, children=[self.step(edge, guards, (*path, frame)) for edge in edges])

    @cached_property
    def _unknown_below(self) -> dict[Frame | Leaf, Leaf]:
        found: dict[Frame | Leaf, Leaf] = {}

        def new_callers(target: Frame | Leaf) -> list[Frame | Leaf]:
            return [caller for caller in self._callers.get(target, ()) if caller not in found]

        for leaf in self._leaves:
            if leaf.status == "unknown" and matters(leaf):
                found.update(dict.fromkeys(closure(list[Frame | Leaf]([leaf]), new_callers), leaf))
        return found

    @cached_property
    def _doing_something(self) -> set[Frame | Leaf]:
        return self._leading_to([leaf for leaf in self._leaves if leaf.status != "stub"])

    def _folded(self, frame: Frame) -> Step:
        name, unknown = frame.definition.name, self._unknown_below.get(frame)
        if unknown:
            return Step(name, "unknown", note=f"calls {unknown.name}: {unknown.detail}")
        return Step(name, "python" if frame in self._doing_something else "stub")


def tree(chains: Chains, *, everything: bool = False, to: Callable[[Leaf], bool] | None = None) -> list[Step]:
    """Without what is ruled out. With `to`, only the ways to such ends."""
    builder = _Builder(chains, everything=everything, to=to)
    return [builder.step(edge, Guards(), ()) for edge in chains.roots if not edge.ruled_out]

"""From one starting point in the call graph to its ends, and to a tree that a person can read."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from ixprobe.analysis.python.graph import Arguments, Edge, Graph, Leaf, computes
from ixprobe.analysis.python.modules import Definition
from ixprobe.analysis.python.values import Class, Function, Instance, Maybe, Module, Native, absorbs
from ixprobe.formats.cxx.spelling import short
from ixprobe.formats.python.outline import is_import
from ixprobe.report.model import End, LeafStatus

_ERRORS = "AttributeError ImportError ModuleNotFoundError NameError TypeError RuntimeError NotImplementedError".split()
_MOST_DEPTH = 60


class Guards(NamedTuple):
    """What the callers above a call protect it from."""

    errors: frozenset[str] = frozenset()
    tested: frozenset[str] = frozenset()

    def below(self, edge: Edge) -> "Guards":
        if not edge.handlers and not edge.tested:
            return self
        absorbed = {error for error in _ERRORS if absorbs(edge.handlers, error)}
        return Guards(self.errors | absorbed, self.tested.union(edge.tested))

    def cover(self, leaf: Leaf) -> bool:
        if leaf.status != "mismatch" and any(f"{leaf.name}.".startswith(f"{name}.") for name in self.tested):
            return True
        return leaf.guarded or (leaf.error or "AttributeError") in self.errors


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
    _definition: Definition | None = None

    def label(self) -> str:
        status = f" [{self.status}{', guarded' * self.guarded}]" if self.status else ""
        return self.name + status + (f" {self.note}" if self.note else "")

    def lines(self, depth: int = 0) -> Iterator[str]:
        place = f"  ({self.file}:{self.line})" if self.file else ""
        yield "  " * depth + self.label() + place + (f" if {self.condition}" if self.condition else "")
        for child in self.children:
            yield from child.lines(depth + 1)


def note_on(leaf: Leaf) -> str | None:
    parts = [f"in {os.path.basename(leaf.library)}" if leaf.library else None, leaf.detail]
    if kernel := leaf.kernel:
        holder = f" in {os.path.basename(kernel.library)}" if kernel.library != leaf.library else ""
        parts.append(f"{short(kernel.name)}{holder} ({kernel.evidence})")
    parts.append(f"nearest: {', '.join(leaf.nearest)}" if leaf.nearest else None)
    return "; ".join(filter(None, parts)) or None


def file_of(definition: Definition) -> str:
    """From the package's folder on, which is the same on every host."""
    module, file = definition.module.name, definition.module.scope["file"]
    return "/".join(file.split("/")[-module.count(".") - 1 - file.endswith("__init__.py") :])


def _matters(leaf: Leaf) -> bool:
    return leaf.status != "python" and leaf.weight not in ("minor", "framework")


def starts(graph: Graph, found: list[Maybe]) -> list[Edge]:
    """A module stands for its public functions and classes, and a class for its forward, or else all its methods."""
    edges: list[Edge] = []
    for each in found:
        value = each.value
        if isinstance(value, Module):
            for name in public_names(graph, value.name):
                edges += starts(
                    graph,
                    [
                        one
                        for one in graph.resolver.member(value.name, name)
                        if isinstance(one.value, Function | Class | Native)
                    ],
                )
        elif isinstance(value, Class):
            instance = Instance(value.definition)
            methods = [one for one in graph.resolver.classes.when_called(instance) if isinstance(one.value, Function)]
            names = (
                [] if methods else [member.scope["name"] for member in value.definition.members() if member.is_function]
            )
            methods += [
                one
                for name in names
                for one in graph.resolver.attribute(instance, name)
                if isinstance(one.value, Function)
            ]
            edges += graph.targets(methods, Arguments())
        else:
            edges += graph.targets([each], Arguments())
    return list({edge.target: edge for edge in edges}.values())


def public_names(graph: Graph, module_name: str) -> list[str]:
    """What a module defines; a package also offers what it re-exports."""
    module = graph.modules.get(module_name)
    assert module
    own = [name for name, bindings in module.scope["names"].items() if not all(is_import(each[0]) for each in bindings)]
    offered = sorted(graph.modules.star_names(module_name)) if module.scope["file"].endswith("__init__.py") else []
    return [name for name in dict.fromkeys([*own, *offered]) if not name.startswith("_")]


class Call(NamedTuple):
    caller: Definition
    line: int


def from_name(graph: Graph, name: str) -> "Chains":
    return Chains(graph, starts(graph, graph.named(name)))


class Chains:
    def __init__(self, graph: Graph, roots: list[Edge]) -> None:
        self.graph, self.roots = graph, roots
        self._reached: list[Function] = []
        self.unguarded_calls: dict[Leaf, list[Call]] = defaultdict(list)  # filled along with `leaves`
        self._shown: set[object] = set()
        self._everything = self._has_faults = False

    def _edges(self, function: Function) -> list[Edge]:
        """A function that calls nothing of note is itself an end."""
        edges = self.graph.edges(function)
        if all(isinstance(edge.target, Leaf) and edge.target.weight in ("minor", "framework") for edge in edges):
            return [*edges, Edge(Leaf(function.definition.name, "python", definition=function.definition))]
        return edges

    @cached_property
    def leaves(self) -> list[tuple[Leaf, bool]]:
        """Each end, and whether it is guarded; twice if it is on some paths only."""
        found: dict[tuple[Leaf, bool], None] = {}
        seen: dict[Function, list[Guards]] = defaultdict(list)
        pending: list[tuple[Edge, Guards, Function | None]] = [(edge, Guards(), None) for edge in reversed(self.roots)]
        while pending:
            edge, above, caller = pending.pop()
            guards, target = above.below(edge), edge.target
            if isinstance(target, Leaf):
                found[target, guards.cover(target)] = None
                if caller and not guards.cover(target):
                    self.unguarded_calls[target].append(Call(caller.definition, edge.line))
            elif not any(each.errors <= guards.errors and each.tested <= guards.tested for each in seen[target]):
                seen[target].append(guards)
                pending += [(inner, guards, target) for inner in reversed(self._edges(target))]
        self._reached = list(seen)
        return list(found)

    @cached_property
    def unavoidable(self) -> set[Leaf]:
        """The ends on a way without any condition or choice."""
        found: set[Leaf] = set()
        seen: set[Function] = set()
        pending = list(self.roots)
        while pending:
            target = pending.pop().target
            if isinstance(target, Leaf):
                found.add(target)
            elif target not in seen:
                seen.add(target)
                edges = self._edges(target)
                choices = Counter(edge.call for edge in edges)
                pending += [e for e in edges if not e.condition and not e.inferred and choices[e.call] == 1]
        return found

    def ends(self) -> list[End]:
        ends = {End(leaf.name, leaf.status, guarded, leaf.library) for leaf, guarded in self.leaves if _matters(leaf)}
        return sorted(ends, key=lambda end: (end.name, end.status, end.guarded))

    @cached_property
    def _worthwhile(self) -> set[Function]:
        """The functions that lead to a kernel or a fault. An unknown or a stub alone counts only without those."""
        leaves = [leaf for leaf, _ in self.leaves]
        callers = defaultdict(list)
        for function in self._reached:
            for edge in self.graph.edges(function):
                callers[edge.target].append(function)
        sought = [leaf for leaf in leaves if leaf.status in ("native", "triton", "missing", "mismatch") or leaf.library]
        sought += [leaf for leaf in leaves if leaf.weight == "unscanned" and leaf.name.startswith("torch.ops.")]
        sought += [leaf for leaf in leaves if leaf.weight == "dynamic" and computes(leaf.name)]
        pending: list[Function | Leaf] = list(sought or filter(_matters, leaves)) or list(leaves)
        found: set[Function] = set()
        while pending:
            new = set(callers[pending.pop()]) - found
            found |= new
            pending += new
        return found

    def tree(self, everything: bool = False) -> list[Step]:
        self._everything = everything or not any(_matters(leaf) for leaf, _ in self.leaves)
        self._has_faults = any(leaf.status in ("missing", "mismatch") for leaf, _ in self.leaves)
        self._shown.clear()
        return [self._step(edge, Guards(), ()) for edge in self.roots]

    def _kept(self, function: Function) -> list[Edge]:
        """The calls that lead somewhere, each with its other possible targets unless those are guesses."""
        first: dict[object, Edge] = {}
        for edge in self.graph.edges(function):
            first.setdefault((edge.target, edge.condition), edge)
        edges = list(first.values())
        if self._everything:
            return edges
        leading = [
            e for e in edges if (_matters(e.target) if isinstance(e.target, Leaf) else e.target in self._worthwhile)
        ]
        calls = {edge.call for edge in leading}
        others = [e for e in edges if e.call in calls and isinstance(e.target, Function) and not e.inferred]
        return [edge for edge in edges if edge in leading or edge in others]

    def _step(self, edge: Edge, above: Guards, path: tuple[Function, ...]) -> Step:
        guards, target = above.below(edge), edge.target
        if isinstance(target, Leaf):
            step = Step(target.name, target.status, guards.cover(target), note=note_on(target))
        else:
            step = self._function_step(target, guards, path)
        file = line = call = None
        if path:
            caller = path[-1].definition
            source = self.graph.modules.source(caller.module.name, edge.line, edge.line)
            file, line, call = file_of(caller), edge.line, "".join(source).strip() or None
        elif target.definition:
            file, line = file_of(target.definition), target.definition.scope["line"]
        note = " ".join(filter(None, [edge.via and f"(as {edge.via})", step.note])) or None
        return replace(
            step,
            file=file,
            line=line,
            call=call,
            condition=edge.condition or None,
            note=note,
            _definition=target.definition,
        )

    def _function_step(self, function: Function, guards: Guards, path: tuple[Function, ...]) -> Step:
        name = function.definition.name
        if function in path or len(path) > _MOST_DEPTH:
            return Step(name, note="(calls itself)" if function in path else "(too deep to show)")
        edges = self._kept(function) if self._everything or function in self._worthwhile or not path else []
        key = (function.definition, tuple(edge.target for edge in edges), self._has_faults and guards)
        if edges and key in self._shown:
            return Step(name, note="(see above)")
        if edges:
            self._shown.add(key)
            return Step(name, children=[self._step(edge, guards, (*path, function)) for edge in edges])
        below = [leaf for leaf, _ in Chains(self.graph, [Edge(function)]).leaves]
        if unknown := [leaf for leaf in below if leaf.status == "unknown" and _matters(leaf)]:
            return Step(name, "unknown", note=f"calls {unknown[0].name}: {unknown[0].detail}")
        return Step(name, "stub" if all(leaf.status == "stub" for leaf in below) else "python")

"""From one starting point in the call graph to its ends."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from ixprobe.analysis.python import values
from ixprobe.analysis.python.graph import Graph
from ixprobe.analysis.python.leaves import Edge, Leaf
from ixprobe.analysis.python.values import Class, Dispatcher, Frame, Function, Instance, Maybe, Module, Native, Value
from ixprobe.formats.python import model
from ixprobe.formats.python.model import Definition
from ixprobe.report.model import End

_ERRORS = "AttributeError ImportError ModuleNotFoundError NameError TypeError RuntimeError NotImplementedError".split()
# A function is followed again under other guards only so often, and then once under none.
_MOST_VISITS = 6


class Guards(NamedTuple):
    """What the callers above a call protect it from."""

    errors: frozenset[str] = frozenset()
    tested: frozenset[str] = frozenset()

    def below(self, edge: Edge) -> "Guards":
        if not edge.handlers and not edge.tested:
            return self
        absorbed = {error for error in _ERRORS if values.absorbs(edge.handlers, error)}
        return Guards(self.errors | absorbed, self.tested | edge.tested)

    def cover(self, leaf: Leaf) -> bool:
        if leaf.status != "mismatch" and any(f"{leaf.name}.".startswith(f"{name}.") for name in self.tested):
            return True
        return leaf.guarded or (leaf.error or "AttributeError") in self.errors

    def are_within(self, other: "Guards") -> bool:
        return self.errors <= other.errors and self.tested <= other.tested


class Call(NamedTuple):
    caller: Definition
    line: int


class Way(NamedTuple):
    """The last edge of a way from a root, and the way to the function that it leaves."""

    edge: Edge
    before: "Way | None" = None
    guards: Guards = Guards()
    ruled_out: str = ""

    def edges(self) -> list[Edge]:
        found, way = [], self
        while way.before:
            found.append(way.edge)
            way = way.before
        return [way.edge, *reversed(found)]

    def along(self, edge: Edge) -> "Way":
        return Way(edge, self, self.guards.below(edge), self.ruled_out or edge.ruled_out)


def file_of(definition: Definition) -> str:
    """From the package's folder on, which is the same on every host."""
    module = definition.module
    depth = module.name.count(".") + 1 + module.file.endswith("__init__.py")
    return "/".join(module.file.split("/")[-depth:])


def matters(leaf: Leaf) -> bool:
    return leaf.status != "python" and leaf.does_work


def public_names(graph: Graph, module_name: str) -> list[str]:
    """What a module defines; a package also offers what it re-exports."""
    module = graph.modules.get(module_name)
    assert module
    own = [name for name, bindings in module.body.bindings.items() if not all(map(_is_import, bindings))]
    if module.file.endswith("__init__.py"):
        own += sorted(graph.modules.star_names(module_name))
    return [name for name in dict.fromkeys(own) if not name.startswith("_")]


def _is_import(binding: model.Binding) -> bool:
    return isinstance(model.unguarded(binding.value), model.Import | model.ImportFrom)


def _methods(graph: Graph, instance: Value) -> list[Maybe]:
    """Its forward, or else all its own."""
    assert isinstance(instance, Instance)
    called = [each for each in graph.resolver.classes.when_called(instance) if isinstance(each.value, Function)]
    names = [each.short_name for each in instance.definition.body.inner if each.is_function]
    own = (each for name in names for each in graph.resolver.attribute(instance, name))
    return called or [each for each in own if isinstance(each.value, Function)]


def _callables(graph: Graph, value: Value) -> Iterator[Maybe]:
    """A module stands for its public functions and classes, and a class for its methods."""
    if isinstance(value, Module):
        members = (
            each
            for name in public_names(graph, value.name)
            for each in graph.resolver.namespaces.member(value.name, name)
        )
        kept = (each for each in members if isinstance(each.value, Function | Class | Native | Dispatcher))
        yield from values.through(kept, lambda member: _callables(graph, member))
    elif isinstance(value, Class):
        yield from values.through(graph.resolver.frameworks.instances(value), lambda made: _methods(graph, made))
    else:
        yield Maybe(value)


def from_name(graph: Graph, name: str) -> "Chains":
    found = values.through(graph.named(name), lambda value: _callables(graph, value))
    edges = [edge for each in found for edge in graph.targets([each])]
    return Chains(graph, list({edge.target: edge for edge in edges}.values()))


class Chains:
    def __init__(self, graph: Graph, roots: list[Edge]) -> None:
        self.graph, self.roots = graph, roots
        self.unguarded_calls: dict[Leaf, list[Call]] = defaultdict(list)  # filled along with `ways`
        self._visits: dict[Frame, list[Guards]] = defaultdict(list)
        self._set_aside: list[Way] = []

    def edges(self, frame: Frame) -> list[Edge]:
        """A function that calls nothing of note is itself an end."""
        edges = self.graph.edges(frame)
        if all(edge.ruled_out or (isinstance(edge.target, Leaf) and not edge.target.does_work) for edge in edges):
            return [*edges, Edge(Leaf(frame.definition.name, "python", definition=frame.definition))]
        return edges

    def _ways_on(self, way: Way, frame: Frame) -> list[Way]:
        visits = self._visits[frame]
        if len(visits) >= _MOST_VISITS:
            way = way._replace(guards=Guards())
        if any(way.ruled_out or earlier.are_within(way.guards) for earlier in visits):
            return []
        visits.append(way.guards)
        return list(map(way.along, self.edges(frame)))

    def _follow(self, starts: list[Way], *, also_ruled_out: bool) -> dict[tuple[Leaf, bool], Way]:
        """Breadth first, so that each end comes with its shortest way."""
        found: dict[tuple[Leaf, bool], Way] = {}
        pending = deque(starts)
        while pending:
            way = pending.popleft()
            target = way.edge.target
            if way.ruled_out and not also_ruled_out:
                self._set_aside.append(way)
            elif isinstance(target, Frame):
                pending += self._ways_on(way, target)
            else:
                is_guarded = way.guards.cover(target)
                found.setdefault((target, is_guarded), way)
                caller = way.before and way.before.edge.target.definition
                if caller and not is_guarded and not way.ruled_out:
                    self.unguarded_calls[target].append(Call(caller, way.edge.line))
        return found

    @cached_property
    def ways(self) -> dict[tuple[Leaf, bool], Way]:
        """To each end that is not ruled out, and whether it is guarded; twice if it is on some ways only."""
        return self._follow([Way(edge, ruled_out=edge.ruled_out) for edge in self.roots], also_ruled_out=False)

    @property
    def leaves(self) -> list[tuple[Leaf, bool]]:
        return list(self.ways)

    @cached_property
    def reached(self) -> list[Frame]:
        """The functions on those ways."""
        return list(self._visits) if self.ways else []

    @cached_property
    def ruled_out_ways(self) -> dict[tuple[Leaf, bool], Way]:
        """To the ends that have no other way."""
        others = {(leaf.name, leaf.status) for leaf, _ in self.ways} if self.reached or self.ways else set()
        found = self._follow(self._set_aside, also_ruled_out=True)
        return {key: way for key, way in found.items() if (key[0].name, key[0].status) not in others}

    @cached_property
    def unavoidable(self) -> set[Leaf]:
        """The ends on a way without any open condition or choice."""
        found: set[Leaf] = set()
        seen: set[Frame] = set()
        pending = [edge for edge in self.roots if not edge.ruled_out]
        while pending:
            target = pending.pop().target
            if isinstance(target, Leaf):
                found.add(target)
            elif target not in seen:
                seen.add(target)
                edges = [edge for edge in self.edges(target) if not edge.ruled_out]
                choices = Counter(edge.call for edge in edges)
                sure = (edge for edge in edges if edge.call < 0 or choices[edge.call] == 1)
                pending += [edge for edge in sure if not edge.inferred and not edge.is_conditional]
        return found

    def ends(self) -> list[End]:
        ends = {End(leaf.name, leaf.status, guarded, leaf.library) for leaf, guarded in self.leaves if matters(leaf)}
        return sorted(ends, key=lambda end: (end.name, end.status, end.guarded))

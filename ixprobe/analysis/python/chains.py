"""Walk the call graph from a starting point, and collect the leaves that it reaches with the path to each."""

from collections import defaultdict, deque
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from ixprobe.analysis.python import set_up, values
from ixprobe.analysis.python.conditions import UNDECIDED
from ixprobe.analysis.python.graph import Graph
from ixprobe.analysis.python.leaves import Edge, Leaf
from ixprobe.analysis.python.values import Class, Dispatcher, Frame, Function, Instance, Maybe, Module, Native, Value
from ixprobe.formats.python import model
from ixprobe.formats.python.model import Definition
from ixprobe.report.model import End

_ERRORS = "AttributeError ImportError ModuleNotFoundError NameError TypeError RuntimeError NotImplementedError".split()
# A function is visited again under different guards at most this many times, and then once more under none.
_MOST_VISITS = 6


class Guards(NamedTuple):
    """The protection that a call gets from the `try` blocks and tests around it and around its callers."""

    errors: frozenset[str] = frozenset()  # the exceptions that are caught
    tested: frozenset[str] = frozenset()  # the dotted names whose existence was tested

    def below(self, edge: Edge) -> "Guards":
        """Return these guards together with the handlers and tests of one more call."""
        if not edge.handlers and not edge.tested:
            return self
        absorbed = {error for error in _ERRORS if values.absorbs(edge.handlers, error)}
        return Guards(self.errors | absorbed, self.tested | edge.tested)

    def cover(self, leaf: Leaf) -> bool:
        """Tell whether a failure at this leaf would be avoided by a test or caught by a handler."""
        if leaf.status != "mismatch" and any(f"{leaf.name}.".startswith(f"{name}.") for name in self.tested):
            return True
        if UNDECIDED in self.tested and leaf.status != "unknown":
            return True
        return self.catch(leaf)

    def catch(self, leaf: Leaf) -> bool:
        """Tell whether a failure at this leaf would be caught by a handler."""
        error = leaf.error or "AttributeError"
        return leaf.guarded or error in self.errors or (error not in _ERRORS and bool(self.errors))

    def are_within(self, other: "Guards") -> bool:
        """Tell whether `other` protects against everything that these guards do."""
        return self.errors <= other.errors and self.tested <= other.tested


class Call(NamedTuple):
    """The location of a call."""

    caller: Definition
    line: int


class Way(NamedTuple):
    """A path from a root through the call graph, as a linked list that starts at its last edge."""

    edge: Edge
    before: "Way | None" = None  # the path to the function that makes this call
    guards: Guards = Guards()  # the guards collected along the path
    ruled_out: str = ""  # the reason from the first edge that is ruled out, if any

    def edges(self) -> list[Edge]:
        """Return the edges of the path, starting at the root."""
        later_edges = []
        way = self
        while way.before:
            later_edges.append(way.edge)
            way = way.before
        return [way.edge, *reversed(later_edges)]

    def along(self, edge: Edge) -> "Way":
        """Return this path extended by one edge."""
        return Way(edge, self, self.guards.below(edge), self.ruled_out or edge.ruled_out)


def file_of(definition: Definition) -> str:
    """Return a definition's file path from its top-level package on, which is the same on every host."""
    module = definition.module
    depth = module.name.count(".") + 1
    if module.file.endswith("__init__.py"):
        depth += 1
    return "/".join(module.file.split("/")[-depth:])


def matters(leaf: Leaf) -> bool:
    """Tell whether a leaf is worth reporting: it is not plain Python, plain torch or a minor unknown."""
    return leaf.status != "python" and leaf.does_work


def public_names(graph: Graph, module_name: str) -> list[str]:
    """Return the public names that a module defines. For a package, include those that it re-exports."""
    module = graph.modules.get(module_name)
    assert module
    names = [name for name, bindings in module.body.bindings.items() if not all(map(_is_import, bindings))]
    if module.file.endswith("__init__.py"):
        names += sorted(graph.modules.star_names(module_name))
    return [name for name in dict.fromkeys(names) if not name.startswith("_")]


def _is_import(binding: model.Binding) -> bool:
    return isinstance(model.unguarded(binding.value), model.Import | model.ImportFrom)


def _methods_to_trace(graph: Graph, instance: Value) -> list[Maybe]:
    """Return the methods that calling this instance runs; if there are none, every method that its class defines."""
    assert isinstance(instance, Instance)
    called = _functions_among(graph.resolver.classes.methods_run_by_call(instance))
    if called:
        return called
    methods = []
    for inner in instance.definition.body.inner:
        if inner.is_function:
            methods += _functions_among(graph.resolver.attribute(instance, inner.short_name))
    return methods


def _functions_among(options: list[Maybe]) -> list[Maybe]:
    return [option for option in options if isinstance(option.value, Function)]


def _public_callables(graph: Graph, module_name: str) -> Iterator[Maybe]:
    for name in public_names(graph, module_name):
        for member in graph.resolver.namespaces.member(module_name, name):
            if isinstance(member.value, Function | values.Partial | Class | Native | Dispatcher):
                yield member


def _starting_points(graph: Graph, value: Value) -> Iterator[Maybe]:
    """Yield what to trace for a value: a module's public callables, a class's methods, or else the value itself."""
    if isinstance(value, Module):
        members = _public_callables(graph, value.name)
        yield from values.through(members, lambda member: _starting_points(graph, member))
    elif isinstance(value, Class):
        instances = graph.resolver.frameworks.instances(value)
        yield from values.through(instances, lambda instance: _methods_to_trace(graph, instance))
    else:
        yield Maybe(value)


def starts_of(graph: Graph, name: str) -> list[Edge]:
    """Return the edges to the functions that a trace of this dotted name starts with."""
    roots: dict[Frame | Leaf, Edge] = {}
    for start in values.through(graph.named(name), lambda value: _starting_points(graph, value)):
        for edge in graph.targets([start]):
            roots[edge.target] = edge
    return list(roots.values())


def from_name(graph: Graph, name: str) -> "Chains":
    """Return the call chains that start at the function, class or module with this dotted name."""
    starts = starts_of(graph, name)
    return Chains(graph, [*_import_failures(graph, name), *starts] if starts else [])


def _import_failures(graph: Graph, name: str) -> list[Edge]:
    """Return what may keep a program from importing the module that holds a dotted name."""
    module = name
    while module and module not in graph.modules.rows:
        module = module.rpartition(".")[0]
    return set_up.of_first_import(graph, module) if module else []


class Chains:
    """The call chains that start at some root edges. The graph is walked when a result is first needed."""

    def __init__(self, graph: Graph, roots: list[Edge]) -> None:
        self.graph = graph
        self.roots = roots
        self.unguarded_calls: dict[Leaf, list[Call]] = defaultdict(list)  # filled when `ways` is computed
        self._visits: dict[Frame, list[Guards]] = defaultdict(list)
        self._calls: dict[Frame, list[Edge]] = {}
        self._ruled_out_starts: list[Way] = []  # the paths that `ways` stopped at

    def calls(self, frame: Frame) -> list[Edge]:
        """Return a function's edges, with the failures in the code that runs before it."""
        if frame not in self._calls:
            self._calls[frame] = [*self.graph.edges(frame), *set_up.of_function(self.graph, frame)]
        return self._calls[frame]

    def edges(self, frame: Frame) -> list[Edge]:
        """Return a function's calls. If none of them does any work, add the function itself as a leaf."""
        edges = self.calls(frame)
        if all(edge.ruled_out or (isinstance(edge.target, Leaf) and not edge.target.does_work) for edge in edges):
            return [*edges, Edge(Leaf(frame.definition.name, "python", definition=frame.definition))]
        return edges

    def _extend(self, way: Way, frame: Frame) -> list[Way]:
        """Extend a path by each edge of the function that it reaches, unless an earlier visit makes that needless."""
        visits = self._visits[frame]
        if len(visits) >= _MOST_VISITS:
            way = way._replace(guards=Guards())
        # An earlier visit with no more protection has already found every failure that this one could.
        if any(way.ruled_out or earlier.are_within(way.guards) for earlier in visits):
            return []
        visits.append(way.guards)
        return list(map(way.along, self.edges(frame)))

    def _follow(self, starts: list[Way], *, also_ruled_out: bool) -> dict[tuple[Leaf, bool], Way]:
        """Walk the graph breadth first, and return the shortest path for each pair of a leaf and `is_guarded`."""
        shortest: dict[tuple[Leaf, bool], Way] = {}
        pending = deque(starts)
        while pending:
            way = pending.popleft()
            target = way.edge.target
            if way.ruled_out and not also_ruled_out:
                self._ruled_out_starts.append(way)
            elif isinstance(target, Frame):
                pending += self._extend(way, target)
            else:
                is_guarded = way.guards.cover(target)
                shortest.setdefault((target, is_guarded), way)
                caller = way.edge.scope or (way.before and way.before.edge.target.definition)
                if caller and not is_guarded and not way.ruled_out:
                    self.unguarded_calls[target].append(Call(caller, way.edge.line))
        return shortest

    @cached_property
    def ways(self) -> dict[tuple[Leaf, bool], Way]:
        """Return the shortest path to each leaf that is not ruled out, keyed by the leaf and whether it is guarded.

        A leaf appears twice if only some of the paths to it are guarded.
        """
        return self._follow([Way(edge, ruled_out=edge.ruled_out) for edge in self.roots], also_ruled_out=False)

    @property
    def leaves(self) -> list[tuple[Leaf, bool]]:
        """Return each leaf that is not ruled out, and whether it is guarded."""
        return list(self.ways)

    @cached_property
    def reached(self) -> list[Frame]:
        """Return the functions on the paths that are not ruled out."""
        if not self.ways:  # computing `ways` fills `_visits`
            return []
        return list(self._visits)

    @cached_property
    def ruled_out_ways(self) -> dict[tuple[Leaf, bool], Way]:
        """Return the paths to the leaves that only ruled-out paths reach."""
        _ = self.reached  # cache it first, because the walk below adds to `_visits`
        reachable = {(leaf.name, leaf.status) for leaf, _is_guarded in self.ways}
        ways = self._follow(self._ruled_out_starts, also_ruled_out=True)
        return {
            (leaf, is_guarded): way
            for (leaf, is_guarded), way in ways.items()
            if (leaf.name, leaf.status) not in reachable
        }

    @cached_property
    def unavoidable(self) -> set[Leaf]:
        """Return the leaves that some path reaches with no undecided condition, guess or choice among targets."""
        leaves: set[Leaf] = set()
        seen: set[Frame] = set()
        pending = [edge for edge in self.roots if not edge.ruled_out]
        while pending:
            target = pending.pop().target
            if isinstance(target, Leaf):
                leaves.add(target)
            elif target not in seen:
                seen.add(target)
                pending += set_up.edges_always_taken(self.edges(target))
        return leaves

    def ends(self) -> list[End]:
        """Return the leaves that matter, sorted and in the form that a report stores."""
        ends = {End(leaf.name, leaf.status, guarded, leaf.library) for leaf, guarded in self.leaves if matters(leaf)}
        return sorted(ends, key=lambda end: (end.name, end.status, end.guarded))

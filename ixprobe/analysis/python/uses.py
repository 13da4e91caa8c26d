"""Find the imports, attribute reads and calls in a module that would fail, and the modules that it always imports."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from ixprobe.analysis.python import failing_reads, values
from ixprobe.analysis.python.chains import Call, Guards
from ixprobe.analysis.python.graph import Graph
from ixprobe.analysis.python.importing import import_sites
from ixprobe.analysis.python.leaves import Edge, Leaf
from ixprobe.analysis.python.values import Frame
from ixprobe.formats.python import model, origins
from ixprobe.formats.python.model import Definition, Expression, Guard
from ixprobe.support.graphs import closure
from ixprobe.support.text import joined


class FailingUse(NamedTuple):
    """An import, attribute read or call that raises if it runs."""

    leaf: Leaf
    call: Call
    is_guarded: bool  # True if a `try` or a test such as `hasattr` protects it
    condition: str  # the text of the tests around it that could not be decided
    is_at_import: bool  # True if it runs whenever its module is imported


class Scope(NamedTuple):
    """A module, class or function that can run on this platform."""

    frame: Frame
    guards: Guards = Guards()  # the handlers and tests that protect everything in it
    is_at_import: bool = True  # True if its body runs whenever its module is imported
    condition: str = ""  # the text of the tests around it that could not be decided


def scopes(graph: Graph, outer: Scope, mentioning: str = "") -> Iterator[Scope]:
    """Yield a scope, and the scopes nested in it that are not ruled out and whose source contains `mentioning`."""
    yield outer
    for inner in outer.frame.definition.body.inner:
        if not inner.may_mention(mentioning):
            continue
        standing = graph.resolver.logic.standing(inner.guard, outer.frame)
        if standing.ruled_out:
            continue
        if inner.is_class:
            handlers = inner.guard.handlers
            inherited = outer.guards
        else:
            # A `try` around a `def` does not catch what the function raises later.
            handlers = ()
            inherited = Guards(tested=outer.guards.tested)
        inner_scope = Scope(
            frame=graph.resolver.frame(inner),
            guards=inherited.below(Edge(outer.frame, handlers=handlers, tested=standing.tested)),
            is_at_import=outer.is_at_import and inner.is_class and not standing.open_conditions,
            condition=joined(" and ", outer.condition, standing.condition),
        )
        yield from scopes(graph, inner_scope, mentioning)


def scopes_of(graph: Graph, module: Definition, mentioning: str = "") -> Iterator[Scope]:
    """Return a module's own scope and its nested scopes, filtered as in `scopes`."""
    return scopes(graph, Scope(graph.resolver.frame(module)), mentioning)


def edge_at(graph: Graph, leaf: Leaf, scope: Scope, guard: Guard, line: int) -> Edge:
    """Return an edge from a line of a scope to a leaf, with the conditions and handlers of the line's guard."""
    standing = graph.resolver.logic.standing(guard, scope.frame)
    return Edge(leaf, line, standing.condition, guard.handlers, standing.tested, ruled_out=standing.ruled_out)


def _import_mentions(imported: Expression, name: str) -> bool:
    if isinstance(imported, model.ImportFrom) and imported.name == name:
        return True
    return isinstance(imported, model.Import | model.ImportFrom) and name in imported.module.split(".")


def _failing_imports(graph: Graph, scope: Scope, only_name: str) -> Iterator[Edge]:
    """Yield the imports of missing names. A non-empty `only_name` limits the search to that name."""
    for site in import_sites(scope.frame.definition.body):
        if only_name and not _import_mentions(site.value, only_name):
            continue
        missing = values.surely_missing(graph.resolver.evaluate(site.value, scope.frame))
        if missing and not graph.resolver.logic.is_import_fallback(site.guard, scope.frame):
            yield edge_at(graph, graph.missing(missing), scope, site.guard, site.line)


def _failing_reads(graph: Graph, scope: Scope, only_name: str) -> Iterator[Edge]:
    """Yield the reads of missing attributes. A non-empty `only_name` limits the search to that name."""
    for read in failing_reads.evaluated(graph.resolver, scope.frame.definition.body.reads):
        if only_name not in ("", read.value.name):
            continue
        if not only_name and not hasattr(None, read.value.name):
            none = failing_reads.left_as_none(graph.resolver.evaluate(read.value.owner, scope.frame), "AttributeError")
            if none:
                yield edge_at(graph, graph.missing(none), scope, read.guard, read.line)
        missing = values.surely_missing(graph.resolver.evaluate(read.value, scope.frame))
        # If it has a path, the attribute's owner is missing, and that is reported at its own import or read.
        if missing and not missing.path and missing.error == "AttributeError":
            yield edge_at(graph, graph.missing(missing), scope, read.guard, read.line)


def _failing_dynamic_lookups(graph: Graph, scope: Scope, only_name: str) -> Iterator[Edge]:
    """Yield the calls to `import_module`, and to `getattr` without a default, whose constant name is missing."""
    if only_name and not scope.frame.definition.has_word(only_name):
        return
    for site in scope.frame.definition.body.calls:
        if site.label.rpartition(".")[2] not in ("getattr", "import_module"):
            continue
        missing = values.surely_missing(graph.resolver.evaluate(site.call, scope.frame))
        if missing and not missing.path:
            yield edge_at(graph, graph.missing(missing), scope, site.guard, site.line)


def _failing_calls(call_edges: list[Edge]) -> Iterator[Edge]:
    """Yield the mismatches, missing ops and uses of None. A missing function is told at its import or read instead."""
    edges = [edge for edge in call_edges if not edge.ruled_out]
    calls_that_fit = {edge.call for edge in edges if isinstance(edge.target, Frame) and not edge.inferred}
    unfit_calls = set()  # a call that fits none of its many possible targets is still one fault
    for edge in edges:
        leaf = edge.target
        if not isinstance(leaf, Leaf) or edge.inferred or edge.call in calls_that_fit or edge.call in unfit_calls:
            continue
        if leaf.status == "mismatch" and edge.call >= 0:
            unfit_calls.add(edge.call)
        is_a_missing_op = leaf.status == "missing" and not leaf.missing
        if leaf.status == "mismatch" or is_a_missing_op or (leaf.is_left_as_none and edge.call >= 0):
            yield edge


def as_uses(scope: Scope, edges: Iterable[Edge], is_target: Callable[[str], bool]) -> Iterator[FailingUse]:
    """Convert edges to failing leaves into uses. Skip those that are ruled out, or whose name `is_target` rejects."""
    for edge in edges:
        assert isinstance(edge.target, Leaf)
        if not edge.ruled_out and is_target(edge.target.missing or edge.target.name):
            yield FailingUse(
                leaf=edge.target,
                call=Call(scope.frame.definition, edge.line),
                is_guarded=scope.guards.below(edge).cover(edge.target),
                condition=joined(" and ", scope.condition, edge.condition),
                is_at_import=scope.is_at_import and not edge.condition,
            )


def failing(graph: Graph, scope: Scope, is_target: Callable[[str], bool]) -> Iterator[FailingUse]:
    """Yield the failing uses in one scope, for the dotted names that `is_target` accepts."""
    for find in (_failing_imports, _failing_reads, _failing_dynamic_lookups):
        yield from as_uses(scope, find(graph, scope, ""), is_target)
    yield from as_uses(scope, _failing_calls(graph.edges(scope.frame)), is_target)


def failing_of_name(
    graph: Graph, module: Definition, name: str, is_target: Callable[[str], bool]
) -> Iterator[FailingUse]:
    """Yield the failing uses of one name in a whole module, without the cost of evaluating its other names."""
    spellings = origins.spellings(module, name)
    relevant_scopes: list[Scope] = []
    for spelling in sorted(spellings):
        relevant_scopes += scopes_of(graph, module, spelling)
    for scope in dict.fromkeys(relevant_scopes):
        for find in (_failing_imports, _failing_reads, _failing_dynamic_lookups):
            yield from as_uses(scope, find(graph, scope, name), is_target)
        yield from as_uses(scope, _failing_calls(graph.edges_of_calls_from(scope.frame, spellings)), is_target)


def _required_imports(graph: Graph, name: str) -> Iterator[str]:
    """Yield a module's parent package, and the names that it imports unconditionally and with no fallback."""
    module = graph.modules.get(name)
    if module is None:
        return
    yield name.rpartition(".")[0]
    for site in import_sites(module.body):
        standing = graph.resolver.logic.standing(site.guard, graph.resolver.frame(module))
        always_runs = not (standing.ruled_out or standing.open_conditions)
        if always_runs and not values.absorbs(site.guard.handlers, "ImportError"):
            assert isinstance(site.value, model.Import | model.ImportFrom)
            yield site.value.module
            if isinstance(site.value, model.ImportFrom):
                yield f"{site.value.module}.{site.value.name}"


def surely_imported(graph: Graph, roots: Iterable[str]) -> set[str]:
    """Return these modules and all that importing them always imports. Some of the names may not be modules."""
    return closure(roots, lambda name: _required_imports(graph, name))

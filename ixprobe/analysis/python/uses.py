"""All that a module takes from other packages, and what of it fails: imports, attributes and calls."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from ixprobe.analysis.python import values
from ixprobe.analysis.python.chains import Call, Guards
from ixprobe.analysis.python.graph import Graph
from ixprobe.analysis.python.leaves import Edge, Leaf
from ixprobe.analysis.python.values import Frame, Missing
from ixprobe.formats.python import model, origins
from ixprobe.formats.python.model import Definition, Expression, Guard
from ixprobe.support.graphs import closure
from ixprobe.support.text import joined


class FailingUse(NamedTuple):
    leaf: Leaf
    call: Call
    is_guarded: bool
    condition: str  # what is open of the tests around it
    is_at_import: bool  # it runs, under no open condition, whenever its module is imported


class Scope(NamedTuple):
    """A module, class or function that can run on this platform, with what protects all that is in it."""

    frame: Frame
    guards: Guards = Guards()
    is_at_import: bool = True
    condition: str = ""


def scopes(graph: Graph, outer: Scope, mentioning: str = "") -> Iterator[Scope]:
    yield outer
    for inner in outer.frame.definition.body.inner:
        standing = graph.resolver.logic.standing(inner.guard, outer.frame) if inner.may_mention(mentioning) else None
        if standing is None or standing.ruled_out:
            continue
        # A `try` around a definition does not catch what the function raises later.
        handlers = inner.guard.handlers if inner.is_class else ()
        caught = outer.guards if inner.is_class else Guards(tested=outer.guards.tested)
        yield from scopes(
            graph,
            Scope(
                frame=graph.resolver.frame(inner),
                guards=caught.below(Edge(outer.frame, handlers=handlers, tested=standing.tested)),
                is_at_import=outer.is_at_import and inner.is_class and not standing.open_conditions,
                condition=joined(" and ", outer.condition, standing.condition),
            ),
            mentioning,
        )


def scopes_of(graph: Graph, module: Definition, mentioning: str = "") -> Iterator[Scope]:
    return scopes(graph, Scope(graph.resolver.frame(module)), mentioning)


def surely_missing(graph: Graph, expression: Expression, frame: Frame) -> Missing | None:
    found = values.live(graph.resolver.evaluate(expression, frame))
    missing = [value for value in found if isinstance(value, Missing)]
    if not found or len(missing) < len(found):
        return None
    return missing[0]


def edge_at(graph: Graph, leaf: Leaf, scope: Scope, guard: Guard, line: int) -> Edge:
    standing = graph.resolver.logic.standing(guard, scope.frame)
    return Edge(leaf, line, standing.condition, guard.handlers, standing.tested, ruled_out=standing.ruled_out)


def _spells(imported: Expression, name: str) -> bool:
    if isinstance(imported, model.ImportFrom) and imported.name == name:
        return True
    return isinstance(imported, model.Import | model.ImportFrom) and name in imported.module.split(".")


def _imports(graph: Graph, scope: Scope, named: str) -> Iterator[Edge]:
    body = scope.frame.definition.body
    starred = [model.ImportSite(model.Import(star.module), star.guard, star.line) for star in body.stars]
    for site in (*body.imports, *starred):
        if named and not _spells(site.value, named):
            continue
        missing = surely_missing(graph, site.value, scope.frame)
        if missing and not graph.resolver.logic.is_an_idle_fallback(site.guard, scope.frame):
            yield edge_at(graph, graph.missing(missing), scope, site.guard, site.line)


def _reads(graph: Graph, scope: Scope, named: str) -> Iterator[Edge]:
    for read in scope.frame.definition.body.reads:
        if named not in ("", read.value.name):
            continue
        missing = surely_missing(graph, read.value, scope.frame)
        # With a path, what is missing is its owner, whose import or read is told.
        if missing and not missing.path and missing.error == "AttributeError":
            yield edge_at(graph, graph.missing(missing), scope, read.guard, read.line)


def _by_name(graph: Graph, scope: Scope, named: str) -> Iterator[Edge]:
    """getattr without a default, and import_module, with a name that is spelled out."""
    if named and not scope.frame.definition.has_word(named):
        return
    for site in scope.frame.definition.body.calls:
        is_a_lookup = site.label.rpartition(".")[2] in ("getattr", "import_module")
        missing = surely_missing(graph, site.call, scope.frame) if is_a_lookup else None
        if missing and not missing.path:
            yield edge_at(graph, graph.missing(missing), scope, site.guard, site.line)


def _failing_calls(of_calls: list[Edge]) -> Iterator[Edge]:
    """Those that do not fit, and ops that are not there. A missing function is told as an import or a read."""
    edges = [edge for edge in of_calls if not edge.ruled_out]
    fitting = {edge.call for edge in edges if isinstance(edge.target, Frame) and not edge.inferred}
    for edge in edges:
        leaf = edge.target
        if not isinstance(leaf, Leaf) or edge.inferred or edge.call in fitting:
            continue
        if leaf.status == "mismatch" or (leaf.status == "missing" and not leaf.missing):
            yield edge


def as_uses(scope: Scope, edges: Iterable[Edge], is_target: Callable[[str], bool]) -> Iterator[FailingUse]:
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
    """`is_target` takes the dotted name of what is used."""
    for find in (_imports, _reads, _by_name):
        yield from as_uses(scope, find(graph, scope, ""), is_target)
    yield from as_uses(scope, _failing_calls(graph.edges(scope.frame)), is_target)


def failing_of_name(
    graph: Graph, module: Definition, name: str, is_target: Callable[[str], bool]
) -> Iterator[FailingUse]:
    """As `failing` in each scope of the module, without the cost of working out its other names."""
    spellings = origins.spellings(module, name)
    for scope in dict.fromkeys(scope for each in sorted(spellings) for scope in scopes_of(graph, module, each)):
        for find in (_imports, _reads, _by_name):
            yield from as_uses(scope, find(graph, scope, name), is_target)
        yield from as_uses(scope, _failing_calls(graph.edges_of_calls_from(scope.frame, spellings)), is_target)


def _imported_by(graph: Graph, name: str) -> Iterator[str]:
    module = graph.modules.get(name)
    if module is None:
        return
    yield name.rpartition(".")[0]
    starred = [model.ImportSite(model.Import(star.module), star.guard, star.line) for star in module.body.stars]
    for site in (*module.body.imports, *starred):
        standing = graph.resolver.logic.standing(site.guard, graph.resolver.frame(module))
        is_sure = not (standing.ruled_out or standing.open_conditions)
        if is_sure and not values.absorbs(site.guard.handlers, "ImportError"):
            assert isinstance(site.value, model.Import | model.ImportFrom)
            yield site.value.module
            if isinstance(site.value, model.ImportFrom):
                yield f"{site.value.module}.{site.value.name}"


def surely_imported(graph: Graph, roots: Iterable[str]) -> set[str]:
    """The modules that importing these brings along, whatever the conditions. Some of the names are no modules."""
    return closure(roots, lambda name: _imported_by(graph, name))

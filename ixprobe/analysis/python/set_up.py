"""Find the failures in code that runs before a function does: the import of its module, and its decorators' wrappers.

Such code is not what the user asked about, so only its certain failures join the chain, and none of its other calls.
"""

from collections import Counter
from collections.abc import Container, Iterator

from ixprobe.analysis.python import values
from ixprobe.analysis.python.graph import Graph
from ixprobe.analysis.python.importing import import_sites
from ixprobe.analysis.python.leaves import Edge, Leaf
from ixprobe.analysis.python.values import Frame, Function
from ixprobe.formats.python import model
from ixprobe.formats.python.model import Definition, Expression


def edges_with_one_target(edges: list[Edge]) -> Iterator[Edge]:
    """Yield a function's edges that are no guess, and no choice among targets."""
    possible = [edge for edge in edges if not edge.ruled_out]
    target_counts = Counter(edge.call for edge in possible)
    for edge in possible:
        is_only_target = edge.call < 0 or target_counts[edge.call] == 1  # a negative index is an import or a read
        if is_only_target and not edge.inferred:
            yield edge


def edges_always_taken(edges: list[Edge]) -> Iterator[Edge]:
    """Yield those of them that depend on no undecided condition either."""
    return (edge for edge in edges_with_one_target(edges) if not edge.is_conditional)


def _certain_failures(
    graph: Graph, starts: list[Frame], seen: set[Frame], skipped: Container[Frame] = ()
) -> Iterator[Edge]:
    """Yield the unguarded failures that running these scopes always reaches, except through those seen or skipped."""
    pending = [frame for frame in starts if frame not in seen and frame not in skipped]
    seen.update(pending)
    for frame in pending:
        for edge in edges_always_taken(graph.edges(frame)):
            target = edge.target
            if edge.tested:
                continue
            if isinstance(target, Leaf):
                if target.raises and not target.guarded and not values.absorbs(edge.handlers, target.error):
                    yield Edge(target, edge.line, call=-1, scope=frame.definition)
            elif target not in seen and target not in skipped and not edge.handlers:
                seen.add(target)
                pending.append(target)


def certain_failure_in(graph: Graph, frame: Frame, known_to_work: set[Frame]) -> Edge | None:
    """Return a failure that every call of a function meets. If there is none, `known_to_work` learns that."""
    seen: set[Frame] = set()
    failure = next(_certain_failures(graph, [frame], seen, known_to_work), None)
    if failure is None:
        known_to_work.update(seen)
    return failure


def _unproven_imports(graph: Graph, modules: list[Definition]) -> Iterator[Edge]:
    """Yield an unknown for each of these modules that the scan could not read, or failed to import."""
    gaps = graph.report.gaps("module")
    if not graph.report.assumed_libraries:  # the import may have failed only for lack of such a library
        gaps += graph.report.gaps("import")
    reasons = {gap.subject: gap.reason for gap in gaps}
    for module in modules:
        if module.name in reasons and module.file.endswith(".py"):
            yield Edge(Leaf(module.name, "unknown", detail=reasons[module.name], weight="unscanned"), call=-1)


def of_import(graph: Graph, imported: Expression) -> list[Edge]:
    """Return the failure that an import must meet in the modules that it runs, or else what leaves it unproven."""
    importing = graph.resolver.importing
    failure = importing.failure_of(imported)
    if failure:
        return [Edge(graph.failing(failure), failure.line, call=-1, scope=failure.scope)]
    modules = list(importing.modules_run_by(imported, known_to_work=graph.importable))
    scopes: list[Frame] = []
    for module in modules:
        scopes += importing.scopes_run_by_import(module)
    failures = list(_certain_failures(graph, scopes, set()))
    edges = failures[:1] or list(_unproven_imports(graph, modules))
    if not edges:
        graph.importable.update(modules)
    return edges


def of_first_import(graph: Graph, module: str) -> list[Edge]:
    """Return the same as `of_import`, for a module that is the first that a program imports."""
    edges = of_import(graph, model.Import(module))
    circular = graph.resolver.importing.first_circular_import(module)
    if edges or circular is None:
        return edges
    detail = f"its import is circular, and fails unless a program has imported another module before {module}"
    leaf = Leaf(circular.scope.name, "unknown", detail=detail, weight="unscanned")
    return [Edge(leaf, circular.line, call=-1, scope=circular.scope)]


def _of_local_imports(graph: Graph, frame: Frame) -> Iterator[Edge]:
    for site in import_sites(frame.definition.body):
        standing = graph.resolver.logic.standing(site.guard, frame)
        if standing.ruled_out or graph.resolver.logic.is_import_fallback(site.guard, frame):
            continue
        for edge in of_import(graph, site.value):
            yield edge._replace(condition=standing.condition, handlers=site.guard.handlers, tested=standing.tested)


def _wrappers(graph: Graph, function: Definition) -> Iterator[Frame]:
    """Yield the functions that scanned decorators put in a function's place."""
    resolver = graph.resolver
    outer = resolver.frame(function.parent or function)
    for decorator in function.decorators:
        match values.live(resolver.evaluate(decorator.value, outer)):
            case [Function() as decorating]:
                results = values.live(resolver.results.returned(decorating))
                if len(results) == 1 and isinstance(results[0], Function):
                    yield resolver.results.frame_of(results[0])


def of_function(graph: Graph, frame: Frame) -> list[Edge]:
    """Return the failures in the modules that a function imports, and in the wrappers that run before it."""
    in_wrappers = _certain_failures(graph, list(_wrappers(graph, frame.definition)), {frame})
    return [*_of_local_imports(graph, frame), *in_wrappers]

"""Find where to start tracing in the installed version of a framework: its entry points and op wrappers.

An entry point is a function that models run, which a profile lists under every name that it has had. A wrapper is a
public function in a module of one-line calls to ops, not all of which exist on every platform.
"""

from collections.abc import Iterator, Sequence

from ixprobe import profiles
from ixprobe.analysis.python import chains
from ixprobe.analysis.python.graph import Graph
from ixprobe.analysis.python.leaves import Edge
from ixprobe.analysis.python.values import Function, Native
from ixprobe.formats.python.model import Definition


def _is_concrete_function(graph: Graph, name: str) -> bool:
    """Tell whether a dotted name resolves, without guessing, to a function that is not abstract."""
    if name.partition(".")[0] not in graph.modules.rows:
        return False
    for option in graph.named(name):
        if option.ruled_out or option.inferred:
            continue
        if isinstance(option.value, Native):
            return True
        if isinstance(option.value, Function) and not option.value.definition.is_decorated("abstractmethod"):
            return True
    return False


def _candidate_names(graph: Graph, names: Sequence[str]) -> Iterator[str]:
    """Yield an entry point's listed names, then guesses for a method whose class has moved within its package."""
    yield from names
    for name in names:
        *_, class_name, method = name.split(".")
        package = name.partition(".")[0]
        classes = [dotted for dotted in graph.classes_named(class_name) if dotted.partition(".")[0] == package]
        if len(classes) == 1:
            yield f"{classes[0]}.{method}"


def resolved(graph: Graph) -> dict[str, str | None]:
    """Map each entry point's newest name to its name in this stack, or to None if it was not found."""
    local_names = {}
    for names in profiles.entry_points():
        candidates = _candidate_names(graph, names)
        local_names[names[0]] = next((name for name in candidates if _is_concrete_function(graph, name)), None)
    return local_names


def _module_of(entry_point: str) -> str:
    """Return the module of a name such as `module.function` or `module.Class.forward`."""
    if entry_point.endswith(f".{profiles.layer_method()}"):
        return entry_point.rsplit(".", 2)[0]
    return entry_point.rsplit(".", 1)[0]


def lost(graph: Graph, local_names: dict[str, str | None]) -> Iterator[str]:
    """Yield the entry points that should exist but were not found, given the result of `resolved`.

    If fewer than half of a framework's were found, the scan covers only a part of it. An entry point is then expected
    only if its module was scanned.
    """
    for framework in profiles.frameworks():
        not_found = [names for names in framework.entry_points if local_names[names[0]] is None]
        is_whole = 2 * len(not_found) <= len(framework.entry_points)
        for names in not_found:
            if is_whole or any(_module_of(name) in graph.modules.rows for name in names):
                yield names[0]


def wrappers(graph: Graph) -> list[str]:
    """Return the dotted names of the public functions in the frameworks' wrapper modules."""
    functions = []
    for module in profiles.wrapper_modules():
        if module not in graph.modules.rows:
            continue
        for member in chains.public_names(graph, module):
            name = f"{module}.{member}"
            if _is_concrete_function(graph, name):
                functions.append(name)
    return functions


def _can_run(graph: Graph, function: Definition) -> bool:
    """Tell whether a function can run on this platform, judging by its name and the conditions around its `def`."""
    scope = function
    while scope.parent:
        if graph.resolver.logic.standing(scope.guard, graph.resolver.frame(scope.parent)).ruled_out:
            return False
        scope = scope.parent
    return not graph.resolver.setting.excludes_class(function.name)


def _edges_towards(graph: Graph, function: Definition, name: str) -> Iterator[Edge]:
    """Yield the edges that may lead to `name`. Calls written with that name come first, as they usually suffice."""
    frame = graph.resolver.frame(function)
    yield from graph.edges_of_calls_named(frame, name)
    if function.has_word(name):
        yield from graph.edges(frame)


def _calls_directly(graph: Graph, function: Definition, wrapper: str) -> bool:
    for edge in _edges_towards(graph, function, wrapper.rpartition(".")[2]):
        callee = edge.target.definition
        if not edge.ruled_out and callee and callee.name == wrapper:
            return True
    return False


def is_called(graph: Graph, wrapper: str) -> bool:
    """Tell whether any function outside a wrapper's module calls it on this platform."""
    module_name, _, name = wrapper.rpartition(".")
    for module in graph.modules.mentioning(module_name.rpartition(".")[2], name):
        if module.name == module_name:
            continue
        for scope in module.walk(name):
            if scope.is_function and _calls_directly(graph, scope, wrapper) and _can_run(graph, scope):
                return True
    return False

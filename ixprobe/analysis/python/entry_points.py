"""Where a model's work starts in this version of a framework, and the wrappers that its platform calls."""

import itertools
from collections.abc import Iterator

from ixprobe import profiles
from ixprobe.analysis.python import chains
from ixprobe.analysis.python.graph import Graph
from ixprobe.analysis.python.leaves import Edge
from ixprobe.analysis.python.values import Function, Native
from ixprobe.formats.python.model import Definition


def _is_function(graph: Graph, name: str) -> bool:
    if name.partition(".")[0] not in graph.modules.rows:
        return False
    found = [each.value for each in graph.named(name) if not each.ruled_out and not each.inferred]
    concrete = (
        each for each in found if not (isinstance(each, Function) and each.definition.is_decorated("abstractmethod"))
    )
    return any(isinstance(each, Function | Native) for each in concrete)


def _moved(graph: Graph, name: str) -> Iterator[str]:
    """A method whose class now has its only definition elsewhere in the package."""
    *_, owner, method = name.split(".")
    classes = [each for each in graph.classes_named(owner) if each.partition(".")[0] == name.partition(".")[0]]
    if len(classes) == 1:
        yield f"{classes[0]}.{method}"


def resolved(graph: Graph) -> dict[str, str | None]:
    """For each entry point's newest name, the name that it has here."""
    found = {}
    for names in profiles.entry_points():
        candidates = itertools.chain(names, (moved for name in names for moved in _moved(graph, name)))
        found[names[0]] = next((name for name in candidates if _is_function(graph, name)), None)
    return found


def lost(graph: Graph, found: dict[str, str | None]) -> Iterator[str]:
    """Those that no longer resolve. A package that is only a part of the framework is not expected to have them all."""
    is_whole = 2 * sum(map(bool, found.values())) >= len(found)
    for names in profiles.entry_points():
        homes = {name.rsplit(".", 2 if name.endswith(f".{profiles.layer_method()}") else 1)[0] for name in names}
        if found[names[0]] is None and (is_whole or not homes.isdisjoint(graph.modules.rows)):
            yield names[0]


def wrappers(graph: Graph) -> list[str]:
    modules = (module for module in profiles.wrapper_modules() if module in graph.modules.rows)
    names = (f"{module}.{member}" for module in modules for member in chains.public_names(graph, module))
    return [name for name in names if _is_function(graph, name)]


def _can_run(graph: Graph, function: Definition) -> bool:
    """As far as its own name and place tell."""
    scope = function
    while scope.parent:
        if graph.resolver.logic.standing(scope.guard, graph.resolver.frame(scope.parent)).ruled_out:
            return False
        scope = scope.parent
    return not graph.resolver.setting.excludes_class(function.name)


def _edges_towards(graph: Graph, function: Definition, name: str) -> Iterator[Edge]:
    """First of the calls that spell the name, which mostly spares working out the others."""
    frame = graph.resolver.frame(function)
    yield from graph.edges_of_calls_named(frame, name)
    if function.has_word(name):
        yield from graph.edges(frame)


def is_called(graph: Graph, wrapper: str) -> bool:
    """By any function outside its module, on this platform."""
    module_name, _, name = wrapper.rpartition(".")
    for module in graph.modules.mentioning(module_name.rpartition(".")[2], name):
        functions = (each for each in module.walk(name) if each.is_function and module.name != module_name)
        for function in functions:
            targets = (edge.target.definition for edge in _edges_towards(graph, function, name) if not edge.ruled_out)
            if any(each and each.name == wrapper for each in targets) and _can_run(graph, function):
                return True
    return False

"""Does this dotted name exist? Every command asks here."""

from ixprobe.analysis.python.graph import Graph
from ixprobe.analysis.python.values import Class, Data, External, Missing, Module, Unresolved, Value, live
from ixprobe.findings.gap import Gap
from ixprobe.findings.lookup import Absent, Lookup, Present, Unknown, not_found
from ixprobe.formats.python.model import Definition


def _gap(name: str, value: Unresolved | External) -> Gap:
    if isinstance(value, Unresolved):
        return Gap("python", "module", name, value.reason)
    return Gap("python", "module", name, f"{value.name.partition('.')[0]} was not scanned")


def _read_whole(graph: Graph, owner: Definition) -> list[str]:
    """The files of a class and its bases, if nothing else can give it a member."""
    files = []
    for base in graph.resolver.classes.order(owner):
        if isinstance(base, str) or "__getattr__" in base.body.names or base.decorators:
            return []
        files.append(base.module.file)
    return files


def look_up(graph: Graph, name: str) -> Lookup[list[Value]]:
    """The evidence is what the name may stand for: nothing, for plain data."""
    owner, _, last = name.rpartition(".")
    values: list[Value] = [each for each in live(graph.named(name)) if not isinstance(each, Data)]
    owners = live(graph.named(owner)) if owner else []
    if any(not isinstance(value, Missing | Unresolved | External) for value in values):
        return Present(values)
    is_bound = any(isinstance(each, Module) and graph.resolver.namespaces.binds(each.name, last) for each in owners)
    is_dangling = bool(values) and all(isinstance(value, Missing) for value in values)
    if is_bound and not is_dangling:
        return Present(values)
    unread = [value for value in values if isinstance(value, Unresolved | External)]
    read = [file for value in values if isinstance(value, Missing) for file in value.proof.read_whole]
    if len(owners) == 1 and isinstance(owners[0], Class):
        return _member(graph, owners[0].definition, name)
    if not values:
        return Unknown.because(Gap("python", "module", name, "only a run can tell"))
    return not_found(read_whole=read, gaps=(_gap(name, value) for value in unread))


def _member(graph: Graph, owner: Definition, name: str) -> Lookup[list[Value]]:
    """One that leads to no function."""
    last = name.rpartition(".")[2]
    classes = [base for base in graph.resolver.classes.order(owner) if isinstance(base, Definition)]
    if any(last in base.body.names for base in classes):
        return Present([])
    files = _read_whole(graph, owner)
    if files:
        return Absent(read_whole=tuple(files))
    return Unknown.because(Gap("python", "module", name, "a base class or a decorator may supply it"))

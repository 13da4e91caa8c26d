"""Tell whether a dotted Python name exists. All commands use this one lookup, so that they agree."""

from ixprobe.analysis.python.graph import Graph
from ixprobe.analysis.python.values import Class, Data, External, Missing, Module, Unresolved, Value, live
from ixprobe.findings.gap import Gap
from ixprobe.findings.lookup import Absent, Lookup, Present, Unknown, not_found
from ixprobe.formats.python.model import Definition


def _gap(name: str, value: Unresolved | External) -> Gap:
    if isinstance(value, Unresolved):
        return Gap("python", "module", name, value.reason)
    return Gap("python", "module", name, f"{value.name.partition('.')[0]} was not scanned")


def _files_with_all_members(graph: Graph, owner: Definition) -> list[str]:
    """Return the files that define a class and its bases, or an empty list if it may get members from elsewhere."""
    files = []
    for base in graph.resolver.classes.order(owner):
        if isinstance(base, str) or "__getattr__" in base.body.names or base.decorators:
            return []
        files.append(base.module.file)
    return files


def look_up(graph: Graph, name: str) -> Lookup[list[Value]]:
    """Look up a dotted name. If it is present, the evidence lists its possible values, apart from plain data."""
    owner, _, last = name.rpartition(".")
    values: list[Value] = [value for value in live(graph.named(name)) if not isinstance(value, Data)]
    owners = live(graph.named(owner)) if owner else []
    if any(not isinstance(value, Missing | Unresolved | External) for value in values):
        return Present(values)
    is_bound = any(isinstance(value, Module) and graph.resolver.namespaces.binds(value.name, last) for value in owners)
    is_dangling = bool(values) and all(isinstance(value, Missing) for value in values)
    if is_bound and not is_dangling:
        return Present(values)
    if len(owners) == 1 and isinstance(owners[0], Class):
        return _look_up_class_member(graph, owners[0].definition, name)
    if not values:
        return Unknown.because(Gap("python", "module", name, "only a run can tell"))
    files_read: list[str] = []
    for value in values:
        if isinstance(value, Missing):
            files_read += value.proof.read_whole
    unread = [value for value in values if isinstance(value, Unresolved | External)]
    return not_found(read_whole=files_read, gaps=(_gap(name, value) for value in unread))


def _look_up_class_member(graph: Graph, owner: Definition, name: str) -> Lookup[list[Value]]:
    """Look up a class member whose value the resolver could not determine, by its name in the class bodies."""
    last = name.rpartition(".")[2]
    classes = [base for base in graph.resolver.classes.order(owner) if isinstance(base, Definition)]
    if any(last in base.body.names for base in classes):
        return Present([])
    files = _files_with_all_members(graph, owner)
    if files:
        return Absent(read_whole=tuple(files))
    return Unknown.because(Gap("python", "module", name, "a base class or a decorator may supply it"))

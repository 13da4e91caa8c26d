"""Layers that had a native way, and took another."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace

from ixprobe import profiles
from ixprobe.analysis.lookups import ops
from ixprobe.analysis.python import chains
from ixprobe.analysis.python.chains import Way
from ixprobe.analysis.python.graph import Graph
from ixprobe.analysis.python.leaves import Leaf
from ixprobe.analysis.python.values import Frame
from ixprobe.analysis.runs.calls import Calls
from ixprobe.report.runs import OUTSIDE, FailedImport, Fallback, Process
from ixprobe.support import paths, progress

_MOST_FUNCTIONS = 150  # followed under one layer; its native way is near, if it has one
_MOST_LOOSE_FUNCTIONS = 40


def _failed_import(process: Process, leaf: Leaf, way: Way) -> FailedImport | None:
    """One that the end, or a module on the way to it, is named after."""
    parts = set(leaf.name.split("."))
    modules = {edge.target.definition.module.name for edge in way.edges() if edge.target.definition}
    for failed in process.failed_imports:
        is_its_name = paths.is_within(leaf.name, failed.name) or (failed.by in modules and failed.name in parts)
        is_its_namespace = f".{failed.name.rpartition('.')[2]}." in leaf.name and leaf.name.startswith(
            ops.PYTHON_PREFIX
        )
        if failed.name and (is_its_name or is_its_namespace):
            return failed
    return None


def _is_native(leaf: Leaf) -> bool:
    """Also an end that would be, if it were installed and loaded."""
    if leaf.status in ("native", "triton") or (leaf.library and leaf.status != "python"):
        return True
    known, torch = profiles.packages(), profiles.tensor_library()
    namespace, is_op, _ = ops.from_python_name(leaf.name).partition("::")
    if is_op:  # Python serves the ops that go by a framework's name
        return namespace not in torch.builtin_op_namespaces and not namespace.startswith(tuple(known.api))
    frameworks = {name for each in profiles.frameworks() for name in each.packages.api}
    of_kernels = {*known.api, *known.libraries} - frameworks - set(torch.plain_packages)
    return leaf.status in ("missing", "mismatch", "unknown") and leaf.name.partition(".")[0] in of_kernels


def _is_elsewhere(frame: Frame, root: Frame) -> bool:
    """Another layer answers for itself."""
    definition = frame.definition
    if any(paths.is_within(definition.name, name) for each in profiles.frameworks() for name in each.between_devices):
        return True
    is_forward = definition.short_name.startswith(profiles.layer_method()) and frame.receiver is not None
    return is_forward and (root.receiver is None or frame.receiver != root.receiver)


def _ways_to_ends(graph: Graph, name: str) -> Iterator[Way]:
    """Shortest first, and without the classes that an object only might have."""
    roots = [
        edge for edge in chains.from_name(graph, name).roots if isinstance(edge.target, Frame) and not edge.inferred
    ]
    pending, seen = deque(map(Way, roots)), {edge.target for edge in roots}
    while pending:
        way = pending.popleft()
        frame, root = way.edge.target, way.edges()[0].target
        assert isinstance(frame, Frame) and isinstance(root, Frame)
        for edge in graph.edges(frame):
            if edge.inferred or edge.ruled_out or edge.target in seen:
                continue
            seen.add(edge.target)
            if isinstance(edge.target, Leaf):
                yield way.along(edge)
            elif len(seen) < _MOST_FUNCTIONS and not _is_elsewhere(edge.target, root):
                pending.append(way.along(edge))


def _took(calls: Calls, ran: dict[str, tuple[str, ...]], way: Way, layer: str) -> tuple[str, str]:
    """The function that did the work where the run left the native way, and the condition of that way there."""
    edges = way.edges()
    names = [edge.target.definition.name if edge.target.definition else "" for edge in edges]
    left_at = next((place for place, name in enumerate(names) if place and name not in ran), len(names) - 1)
    last = names[left_at - 1]
    context = layer if layer in calls.process.layers else OUTSIDE
    callees = calls.process.calls.get(context, {}).get(last, ())
    functions = [name for name in callees if name in calls.process.functions]
    others = [name for name in functions if f".{profiles.layer_method()}" in name] or functions
    condition = next((edge.condition for edge in edges[left_at:] if edge.condition), "")
    return (others[0] if len(others) == 1 else last), condition


def _why(failed: FailedImport | None, leaf: Leaf, condition: str) -> str | None:
    if failed:
        return f"importing {failed.name} failed: {failed.error}"
    if leaf.status == "missing":
        return "it does not exist"
    return f"that way is taken if {condition}" if condition else None


def _of(graph: Graph, calls: Calls, name: str, ran: dict[str, tuple[str, ...]]) -> Iterator[Fallback]:
    has_kernels = any(map(calls.kind_of_end, ran))
    for way in _ways_to_ends(graph, name):
        leaf = way.edge.target
        assert isinstance(leaf, Leaf)
        failed = _failed_import(calls.process, leaf, way)
        if ops.from_python_name(leaf.name) in ran or not (failed or _is_native(leaf)):
            continue
        # Beside a kernel that ran, an untaken way is a choice, unless it cannot be taken.
        if has_kernels and not failed and not (leaf.status == "missing" and way.guards.cover(leaf)):
            continue
        took, condition = _took(calls, ran, way, name)
        yield Fallback(name, took, ops.from_python_name(leaf.name), _why(failed, leaf, condition), processes=[])
        return


def _loose_functions(process: Process) -> list[str]:
    """Outside any layer, those that the program calls itself and that are a framework's kernels or beside a failure."""
    called = process.calls.get(OUTSIDE, {}).get(OUTSIDE, [])
    frameworks = {name for each in profiles.frameworks() for name in each.packages.api}
    entries = {name for names in profiles.entry_points() for name in names}

    def may_have_kernels(name: str) -> bool:
        is_wrapper = name.rpartition(".")[0] in profiles.wrapper_modules()
        return name in entries or is_wrapper or name.partition(".")[0] not in frameworks

    loose = (name for name in called if name in process.functions and not name.endswith("__"))
    return list(filter(may_have_kernels, loose))[:_MOST_LOOSE_FUNCTIONS]


def judged(process: Process) -> list[str]:
    return [*process.layers, *_loose_functions(process)]


def _in_process(graph: Graph, process: Process) -> Iterator[Fallback]:
    calls, names = Calls(process), judged(process)
    for done, name in enumerate(names):
        progress.report("fallbacks", done, len(names))
        if name in process.layers:
            yield from _of(graph, calls, name, calls.under_layer(name, into_layers=False))
        else:
            yield from _of(graph, calls, name, calls.under_function(name, [OUTSIDE]))


def find(graph: Graph, processes: list[Process]) -> list[Fallback]:
    found: dict[tuple[str, str], Fallback] = {}
    for place, process in enumerate(processes):
        for fallback in _in_process(graph, process):
            first = found.setdefault((fallback.layer, fallback.took), fallback)
            found[fallback.layer, fallback.took] = replace(first, processes=[*first.processes, place])
    return list(found.values())

"""Find fallbacks: layers whose source has a path to a native kernel, but which ran something else.

A `Way` is one path through the static call graph, and a `Leaf` is the op or function at its end.
"""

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

_MOST_FUNCTIONS = 150  # followed under one layer; a layer's native kernel is only a few calls away
_MOST_FUNCTIONS_OUTSIDE_LAYERS = 40


def _failed_import(process: Process, leaf: Leaf, way: Way) -> FailedImport | None:
    """Return a failed import that explains why the leaf did not run, going by the name of the imported module."""
    name_parts = set(leaf.name.split("."))
    modules_on_path = {edge.target.definition.module.name for edge in way.edges() if edge.target.definition}
    is_op = leaf.name.startswith(ops.PYTHON_PREFIX)
    for failed in process.failed_imports:
        if not failed.name:
            continue
        if paths.is_within(leaf.name, failed.name):
            return failed
        if failed.by in modules_on_path and failed.name in name_parts:
            return failed
        # An op's namespace is usually named after its module: vllm._C registers torch.ops._C.
        if is_op and f".{failed.name.rpartition('.')[2]}." in leaf.name:
            return failed
    return None


def _framework_packages() -> set[str]:
    return {name for framework in profiles.frameworks() for name in framework.packages.api}


def _is_native(leaf: Leaf) -> bool:
    """Tell whether the leaf is compiled code or a Triton kernel, or would be if it were installed and loaded."""
    if leaf.status in ("native", "triton") or (leaf.library and leaf.status != "python"):
        return True
    known = profiles.packages()
    torch = profiles.tensor_library()
    namespace, is_op, _ = ops.from_python_name(leaf.name).partition("::")
    if is_op:  # the ops in a namespace that is named after a framework are implemented in Python
        return namespace not in torch.builtin_op_namespaces and not namespace.startswith(tuple(known.api))
    kernel_packages = {*known.api, *known.libraries} - _framework_packages() - set(torch.plain_packages)
    return leaf.status in ("missing", "mismatch", "unknown") and leaf.name.partition(".")[0] in kernel_packages


def _is_outside_layer(frame: Frame, root: Frame) -> bool:
    """Tell whether a function is another layer's `forward`, or part of the communication between devices."""
    definition = frame.definition
    for framework in profiles.frameworks():
        if any(paths.is_within(definition.name, module) for module in framework.between_devices):
            return True
    is_forward = definition.short_name.startswith(profiles.layer_method()) and frame.receiver is not None
    return is_forward and (root.receiver is None or frame.receiver != root.receiver)


def _ways_to_leaves(graph: Graph, name: str) -> Iterator[Way]:
    """Yield the shortest path from a layer or function to each leaf under it, nearest leaf first.

    Calls that are ruled out on this platform, or that rest on a guess at an object's class, are not followed.
    """
    roots = [edge for edge in chains.starts_of(graph, name) if isinstance(edge.target, Frame) and not edge.inferred]
    pending = deque(map(Way, roots))
    seen = {edge.target for edge in roots}
    while pending:
        way = pending.popleft()
        frame = way.edge.target
        root = way.edges()[0].target
        assert isinstance(frame, Frame) and isinstance(root, Frame)
        for edge in graph.edges(frame):
            if edge.inferred or edge.ruled_out or edge.target in seen:
                continue
            seen.add(edge.target)
            if isinstance(edge.target, Leaf):
                yield way.along(edge)
            elif len(seen) < _MOST_FUNCTIONS and not _is_outside_layer(edge.target, root):
                pending.append(way.along(edge))


def _branch_taken(calls: Calls, ran: dict[str, tuple[str, ...]], way: Way, layer: str) -> tuple[str, str]:
    """Find where the run left the native path.

    Return the function that did the work in its place, and the condition under which the native path is taken.
    """
    edges = way.edges()
    names = [edge.target.definition.name if edge.target.definition else "" for edge in edges]
    first_not_run = next((index for index in range(1, len(names)) if names[index] not in ran), len(names) - 1)
    last_run = names[first_not_run - 1]
    condition = next((edge.condition for edge in edges[first_not_run:] if edge.condition), "")

    context = layer if layer in calls.process.layers else OUTSIDE
    callees = calls.process.calls.get(context, {}).get(last_run, ())
    functions = [name for name in callees if name in calls.process.functions]
    forward_methods = [name for name in functions if f".{profiles.layer_method()}" in name]
    if len(forward_methods) == 1:
        return forward_methods[0], condition
    if len(functions) == 1:
        return functions[0], condition
    return last_run, condition


def _fallback_reason(failed: FailedImport | None, leaf: Leaf, condition: str) -> str | None:
    """Say why the native leaf did not run. Return None if nothing shows why."""
    if failed:
        return f"importing {failed.name} failed: {failed.error}"
    if leaf.status == "missing":
        return "it does not exist"
    return f"that way is taken if {condition}" if condition else None


def _first_fallback(graph: Graph, calls: Calls, name: str, ran: dict[str, tuple[str, ...]]) -> Iterator[Fallback]:
    """Yield at most one fallback for a layer or function: that of its nearest native leaf that did not run."""
    if any(paths.is_within(function, profiles.PLUGIN_PACKAGE) for function in ran):
        return  # the user has bound what runs here
    ran_a_kernel = any(map(calls.kind_of_end, ran))
    for way in _ways_to_leaves(graph, name):
        leaf = way.edge.target
        assert isinstance(leaf, Leaf)
        failed = _failed_import(calls.process, leaf, way)
        if ops.from_python_name(leaf.name) in ran or not (failed or _is_native(leaf)):
            continue
        # If another kernel ran, skipping this one was a choice: unless its import failed, or it is missing and guarded.
        if ran_a_kernel and not failed and not (leaf.status == "missing" and way.guards.cover(leaf)):
            continue
        took, condition = _branch_taken(calls, ran, way, name)
        reason = _fallback_reason(failed, leaf, condition)
        yield Fallback(name, took, ops.from_python_name(leaf.name), reason, processes=[])
        return


def _functions_outside_layers(process: Process) -> list[str]:
    """Return the functions that the program called directly, outside any layer, and that may lead to a kernel.

    Of a framework's functions, only its entry points and op wrappers count.
    """
    called = process.calls.get(OUTSIDE, {}).get(OUTSIDE, [])
    frameworks = _framework_packages()
    entry_points = {name for names in profiles.entry_points() for name in names}

    def may_have_kernels(name: str) -> bool:
        is_wrapper = name.rpartition(".")[0] in profiles.wrapper_modules()
        return name in entry_points or is_wrapper or name.partition(".")[0] not in frameworks

    functions = (name for name in called if name in process.functions and not name.endswith("__"))
    return list(filter(may_have_kernels, functions))[:_MOST_FUNCTIONS_OUTSIDE_LAYERS]


def judged(process: Process) -> list[str]:
    """Return the layers and functions of a process that are checked for fallbacks."""
    return [*process.layers, *_functions_outside_layers(process)]


def _fallbacks_in(graph: Graph, process: Process) -> Iterator[Fallback]:
    calls = Calls(process)
    names = judged(process)
    for done, name in enumerate(names):
        progress.report("fallbacks", done, len(names))
        if name in process.layers:
            yield from _first_fallback(graph, calls, name, calls.under_layer(name, into_layers=False))
        else:
            yield from _first_fallback(graph, calls, name, calls.under_function(name, [OUTSIDE]))


def find(graph: Graph, processes: list[Process]) -> list[Fallback]:
    """Return the fallbacks of a run. Each is listed once, with the indexes of the processes that took it."""
    fallbacks: dict[tuple[str, str], Fallback] = {}
    for index, process in enumerate(processes):
        for fallback in _fallbacks_in(graph, process):
            key = (fallback.layer, fallback.took)
            first = fallbacks.get(key, fallback)
            fallbacks[key] = replace(first, processes=[*first.processes, index])
    return list(fallbacks.values())

"""Search the recorded call graph of a process for what ran under a function or a layer."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from ixprobe import profiles
from ixprobe.profiles import families
from ixprobe.report.runs import OUTSIDE, Process


class _Node(NamedTuple):
    """A function or op, and the innermost layer that it ran in. The name OUTSIDE stands for the layer's entry."""

    layer: str
    name: str


class Calls:
    """The recorded call graph of one process."""

    def __init__(self, process: Process) -> None:
        self.process = process
        self._callees_in_any_layer: dict[str, set[str]] = defaultdict(set)
        for callers in process.calls.values():
            for caller, callees in callers.items():
                self._callees_in_any_layer[caller].update(callees)
        self._compiled = set(process.compiled)
        self._triton = set(process.triton)
        self._ops = {op.name: op for op in process.ops}

    def kind_of_end(self, name: str) -> Literal["native", "triton"] | None:
        """Return whether the name is compiled code ("native") or a Triton kernel ("triton").

        Return None for a Python function, for one of torch's own ops, and for an op that is implemented in Python.
        """
        if name in self._triton:
            return "triton"
        if name in self._compiled:
            return "native"
        op = self._ops.get(name)
        if op is None or families.is_torchs_op(name):
            return None
        if op.compiled:
            return "native"
        if name not in self._callees_in_any_layer and self.was_called(name):  # it ran, and called no Python
            return "native"
        return None

    def was_called(self, name: str) -> bool:
        """Tell whether any recorded caller called this function or op."""
        return any(name in callees for callees in self._callees_in_any_layer.values())

    def _callees(self, node: _Node, *, into_layers: bool) -> Iterator[_Node]:
        """Yield what the node called. A call of another layer is followed only with `into_layers`."""
        callees: Iterable[str] | None = self.process.calls.get(node.layer, {}).get(node.name)
        if callees is None and node.name != OUTSIDE and not self._was_surely_traced(node):
            # The recorder may have stopped tracing it, so use what it was seen to call under any layer.
            callees = sorted(self._callees_in_any_layer.get(node.name, ()))
        for callee in callees or ():
            if callee not in self.process.layers:
                yield _Node(node.layer, callee)
            elif into_layers:
                yield _Node(callee, OUTSIDE)

    def _was_surely_traced(self, node: _Node) -> bool:
        """Tell whether the node is an op or a layer's `forward` method, whose callees are recorded in every layer.

        The recorder stops tracing other functions after a few calls: it then sees them called, but not what they call.
        """
        return node.name.rpartition(".")[2].startswith(profiles.layer_method()) or "::" in node.name

    def _shortest_paths(self, starts: list[_Node], *, into_layers: bool) -> dict[str, tuple[str, ...]]:
        """Search breadth first, and return each name reached with the functions on the shortest path to it."""
        paths: dict[_Node, tuple[str, ...]] = dict.fromkeys(starts, ())
        pending = deque(starts)
        while pending:
            node = pending.popleft()
            if self.kind_of_end(node.name) is not None:
                continue
            path = paths[node]
            if node.name != OUTSIDE:
                path += (node.name,)
            for callee in self._callees(node, into_layers=into_layers):
                if callee not in paths:
                    paths[callee] = path
                    pending.append(callee)
        # In reverse, so that a name which ran under several layers keeps its first, shortest path.
        return {node.name: path for node, path in reversed(paths.items()) if node.name != OUTSIDE}

    def under_layer(self, layer: str, *, into_layers: bool) -> dict[str, tuple[str, ...]]:
        """Return each name that ran under the layer, with the functions on the shortest path to it.

        With `into_layers`, this includes what ran under the layers that it called.
        """
        return self._shortest_paths([_Node(layer, OUTSIDE)], into_layers=into_layers)

    def under_function(self, name: str, layers: Iterable[str] | None = None) -> dict[str, tuple[str, ...]]:
        """Return the function and each name that ran under it, with the functions on the shortest path to each.

        Only its calls in `layers` count; by default, those in any layer.
        """
        if layers is None:
            layers = self.process.calls
        starts = []
        for layer in layers:
            callees_by_caller = self.process.calls.get(layer, {})
            if any(name in callees for callees in callees_by_caller.values()):
                starts.append(_Node(layer, name))
        return self._shortest_paths(starts, into_layers=True)

    def layers_of_class(self, name: str) -> list[str]:
        """Return the recorded layers that are this class or a subclass of it."""
        return [layer for layer, bases in self.process.layers.items() if name in (layer, *bases)]

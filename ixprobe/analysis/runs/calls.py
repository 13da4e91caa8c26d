"""What ran under a function or a layer."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from ixprobe import profiles
from ixprobe.profiles import families
from ixprobe.report.runs import OUTSIDE, Process


class _Place(NamedTuple):
    layer: str
    name: str


class Calls:
    def __init__(self, process: Process) -> None:
        self.process = process
        self._in_any_layer: dict[str, set[str]] = defaultdict(set)
        for callers in process.calls.values():
            for caller, callees in callers.items():
                self._in_any_layer[caller].update(callees)
        self._compiled, self._triton = set(process.compiled), set(process.triton)
        self._ops = {op.name: op for op in process.ops}

    def kind_of_end(self, name: str) -> Literal["native", "triton"] | None:
        """None for Python, and for torch's own ops and those that Python serves."""
        if name in self._triton:
            return "triton"
        if name in self._compiled:
            return "native"
        op = self._ops.get(name)
        if op is None or families.is_torchs_op(name):
            return None
        return "native" if op.compiled or (name not in self._in_any_layer and self.was_called(name)) else None

    def was_called(self, name: str) -> bool:
        return any(name in callees for callees in self._in_any_layer.values())

    def _next(self, place: _Place, *, into_layers: bool) -> Iterator[_Place]:
        callees: Iterable[str] | None = self.process.calls.get(place.layer, {}).get(place.name)
        if callees is None and place.name != OUTSIDE and not self._was_watched(place):
            callees = sorted(self._in_any_layer.get(place.name, ()))
        for callee in callees or ():
            if callee not in self.process.layers:
                yield _Place(place.layer, callee)
            elif into_layers:
                yield _Place(callee, OUTSIDE)

    def _was_watched(self, place: _Place) -> bool:
        """A function that had gone quiet was seen to be called, but not what it called. A layer's own never is."""
        return place.name.rpartition(".")[2].startswith(profiles.layer_method()) or "::" in place.name

    def _ways(self, starts: list[_Place], *, into_layers: bool) -> dict[str, tuple[str, ...]]:
        ways: dict[_Place, tuple[str, ...]] = dict.fromkeys(starts, ())
        pending = deque(starts)
        while pending:
            place = pending.popleft()
            is_an_end = self.kind_of_end(place.name) is not None
            for following in () if is_an_end else self._next(place, into_layers=into_layers):
                if following not in ways:
                    ways[following] = (*ways[place], *filter(None, [place.name]))
                    pending.append(following)
        return {place.name: way for place, way in reversed(ways.items()) if place.name != OUTSIDE}

    def under_layer(self, layer: str, *, into_layers: bool) -> dict[str, tuple[str, ...]]:
        """Each name, with the functions on its shortest way."""
        return self._ways([_Place(layer, OUTSIDE)], into_layers=into_layers)

    def under_function(self, name: str, layers: Iterable[str] | None = None) -> dict[str, tuple[str, ...]]:
        chosen = self.process.calls if layers is None else layers
        having = [layer for layer in chosen if any(name in each for each in self.process.calls.get(layer, {}).values())]
        return self._ways([_Place(layer, name) for layer in having], into_layers=True)

    def layers_of_class(self, name: str) -> list[str]:
        return [layer for layer, bases in self.process.layers.items() if name in (layer, *bases)]

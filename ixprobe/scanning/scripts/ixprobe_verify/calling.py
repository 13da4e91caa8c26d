"""Call a candidate in its form: its own order of arguments, with the results and layouts that it expects."""

import itertools
from collections.abc import Iterator
from typing import Any

import torch

from . import loading, matching
from .buffers import Buffer
from .cases import Operation

_ALL_ORDERS_UP_TO = 5  # arguments; with more, only one argument is moved or two are swapped


def choose_form(forms: list[dict[str, Any]], function: Any) -> int | None:
    """Return the index of the first form whose parameters the function has, in that order."""
    actual = loading.parameters_of(function)
    for index, form in enumerate(forms):
        if matching.fits(form["parameters"], actual):
            return index
    return None


def other_orders(arguments: list[dict[str, Any]]) -> Iterator[list[dict[str, Any]]]:
    """Yield other orders of a form's positional arguments, the likeliest mistakes first."""
    positional = [argument for argument in arguments if not argument["keyword"]]
    keywords = [argument for argument in arguments if argument["keyword"]]
    places = list(range(len(positional)))
    orders = []
    for source, target in itertools.permutations(places, 2):
        moved, swapped = list(places), list(places)
        moved.insert(target, moved.pop(source))
        swapped[source], swapped[target] = target, source
        orders += [tuple(moved), tuple(swapped)]
    if len(places) <= _ALL_ORDERS_UP_TO:
        orders += list(itertools.permutations(places))[1:]
    for order in dict.fromkeys(orders):
        yield [*(positional[place] for place in order), *keywords]


class Call:
    """One call, prepared so that `run` does nothing but call the kernel."""

    def __init__(self, operation: Operation, function: Any, form: dict[str, Any], inputs: dict[str, Any]) -> None:
        self._operation = operation
        self._function = function
        self._finish = form["finish"]
        self._values = dict(inputs)
        self._copies: list[tuple[torch.Tensor, torch.Tensor]] = []  # each view of an argument, and its contiguous copy
        self.result_buffers: dict[str, Buffer] = {}
        self._positional = [self._value(argument) for argument in form["arguments"] if not argument["keyword"]]
        self._keywords = {
            argument["keyword"]: self._value(argument) for argument in form["arguments"] if argument["keyword"]
        }

    def _value(self, argument: dict[str, Any]) -> Any:
        name = argument["name"]
        if name is None:
            return argument["literal"]
        if name not in self._values:
            self._values[name] = self._derive(name)
        return self._values[name]

    def _derive(self, name: str) -> Any:
        value = loading.call_by_name(getattr(self._operation.module, name), self._values)
        if name in self._operation.results:
            self.result_buffers[name] = Buffer(value, value.device)
            return self.result_buffers[name].tensor
        if name in self._operation.layouts:
            self._copies.append((value, value.contiguous()))
            return self._copies[-1][1]
        return value

    def run(self) -> Any:
        return self._function(*self._positional, **self._keywords)

    def outputs(self, returned: Any) -> dict[str, Any]:
        """Return what the call produced, in the operation's own layout."""
        for view, copy in self._copies:
            view.copy_(copy)
        found = self._operation.outputs(self._values, returned)
        found |= {name: buffer.tensor for name, buffer in self.result_buffers.items()}
        if self._finish:
            loading.call_by_name(getattr(self._operation.module, self._finish), self._values | found)
        return found

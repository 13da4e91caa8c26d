"""Follow a layer once, however many blocks of a model have it.

A model's own code is followed for every block, since it may choose by the block's number. A layer of the framework sees
that number only in its name, which it looks up in the quantisation config. So two that are made from the same
arguments, and that this config names alike, are one layer here, unless the first was changed after it was made.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ixprobe.analysis.python.graph import Graph
from ixprobe.analysis.python.values import Class
from ixprobe.analysis.symbolic.executor import Executor
from ixprobe.analysis.symbolic.objects import ABSENT, Arguments, Bound, Closure, Object, OneOf
from ixprobe.analysis.symbolic.stand_ins import StandIns
from ixprobe.profiles.model import Models

_NUMBER = re.compile(r"(?<![^.])\d+(?![^.])")  # a whole part of a dotted name
_PATTERN_OF_NUMBERS = re.compile(r"\d[-|\]),*]|[\[(|]\d|\\d\{")


def _strings_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list):
        for item in value:
            yield from _strings_in(item)
    elif isinstance(value, str):
        yield value


def _quantised_names(config: dict[str, Any]) -> list[str]:
    parts = [config, *(value for value in config.values() if isinstance(value, dict))]
    return [name for part in parts for name in _strings_in(part.get("quantization_config"))]


class _Making(NamedTuple):
    """How a layer was made."""

    key: Any
    fields: dict[str, Any]  # as its constructor left them


class SharingExecutor(Executor):
    """An executor that makes equal layers once, and runs a layer once for equal arguments."""

    def __init__(self, graph: Graph, rules: Models, stand_ins: StandIns, config: dict[str, Any]) -> None:
        super().__init__(graph, rules.usual_tests, stand_ins)
        self._own_modules = re.compile(rules.own_modules)
        self._name_parameter = rules.name_parameter
        self._results: dict[Any, Any] = {}
        self._makings: dict[Object, _Making] = {}
        self._mentions: dict[str, set[str]] = {}  # by block number, the quantisation config's names with it blanked
        names = _quantised_names(config)
        self._can_share = not any(map(_PATTERN_OF_NUMBERS.search, names))
        for name in names:
            plain = name.replace("\\", "")
            for number in _NUMBER.findall(plain):
                self._mentions.setdefault(number, set()).add(_NUMBER.sub("", plain))

    def _changes(self, layer: Object) -> dict[str, Any]:
        """Return the fields of a layer that were set after it was made."""
        original = self._makings[layer].fields
        return {name: value for name, value in layer.fields.items() if original.get(name, ABSENT) is not value}

    def _key(self, value: Any, depth: int = 3) -> Any:
        """Return something that is equal for two arguments exactly if a layer cannot tell them apart."""
        if isinstance(value, Object) and value.is_layer and value.children():
            return value.cls, tuple(self._key(child, depth) for child in value.children().values())
        if isinstance(value, Object) and value in self._makings and depth:
            return self._makings[value].key, self._key(self._changes(value), depth - 1)
        if isinstance(value, OneOf):
            value = value.alternatives
        if isinstance(value, dict):
            value = list(value.items())
        if isinstance(value, list | tuple | set) and depth:
            return type(value), tuple(self._key(item, depth - 1) for item in value)
        if isinstance(value, Bound):
            return value.function, self._key(value.first, depth)
        return (type(value), value) if not isinstance(value, list | tuple | set | slice) else object()

    def _blanked(self, name: str) -> Any:
        mentions = tuple(frozenset(self._mentions.get(number, ())) for number in _NUMBER.findall(name))
        return _NUMBER.sub("", name), mentions

    def _is_the_frameworks(self, callee: Any) -> bool:
        if not isinstance(callee, Class | Closure):
            return False
        module = callee.definition.module if isinstance(callee, Class) else callee.scope.definition.module
        return bool(module.file) and not self._own_modules.search(module.name)

    def _key_of_making(self, callee: Any, arguments: Arguments) -> Any:
        name = arguments.keywords.get(self._name_parameter)
        if not isinstance(name, str) or not self._can_share or not self._is_the_frameworks(callee):
            return None
        others = {key: value for key, value in arguments.keywords.items() if key != self._name_parameter}
        return callee, self._blanked(name), self._key([arguments.positional, others], 5), self.conditions

    def _key_of_running(self, callee: Any, arguments: Arguments) -> Any:
        if not isinstance(callee, Object) or not callee.is_layer:
            return None
        return callee, self._key(list(arguments), 5), self.conditions, bool(self.handlers)

    def _make(self, callee: Any, arguments: Arguments, label: str) -> Any:
        key = self._key_of_making(callee, arguments)
        if key in self._results and not self._changes(self._results[key]):
            return self._results[key]
        made = super().call(callee, arguments, label)
        if key is not None and isinstance(made, Object) and made.is_layer:
            self._results[key] = made
            self._makings[made] = _Making(key, dict(made.fields))  # this replaces the record of its `__new__`
        return made

    def _run(self, callee: Any, arguments: Arguments, label: str) -> Any:
        key = self._key_of_running(callee, arguments)
        if key is None:
            return super().call(callee, arguments, label)
        if key not in self._results:
            self._results[key] = super().call(callee, arguments, label)
        return self._results[key]

    def call(self, callee: Any, arguments: Arguments, label: str = "") -> Any:
        if self.is_computing:
            return self._run(callee, arguments, label)
        return self._make(callee, arguments, label)

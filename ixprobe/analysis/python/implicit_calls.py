"""Find the functions that Python calls with no call in the source: special methods, properties and callbacks."""

from collections.abc import Iterator
from typing import NamedTuple

from ixprobe.analysis.python import constructors, values
from ixprobe.analysis.python.resolver import Resolver
from ixprobe.analysis.python.values import Class, External, Frame, Function, Instance, Maybe, Value
from ixprobe.formats.python.model import Guard

# The functions of the standard library that call one of their arguments, with its position and keyword.
_CALLBACKS: dict[str, tuple[int | None, str]] = {
    "builtins.map": (0, ""),
    "builtins.filter": (0, ""),
    "builtins.sorted": (None, "key"),
    "builtins.min": (None, "key"),
    "builtins.max": (None, "key"),
    "functools.reduce": (0, ""),
    "itertools.starmap": (0, ""),
    "asyncio.to_thread": (0, ""),
    "threading.Thread": (1, "target"),
    "multiprocessing.Process": (1, "target"),
}
_CALLBACK_TAKERS = frozenset(name.rpartition(".")[2] for name in _CALLBACKS)


class ImplicitCall(NamedTuple):
    """The functions that one piece of syntax may run."""

    callees: list[Maybe]
    guard: Guard
    line: int


def _methods(resolver: Resolver, owner: Value, name: str) -> list[Maybe]:
    if not isinstance(owner, Instance):
        return []
    return [option for option in resolver.attribute(owner, name) if isinstance(option.value, Function)]


def _of_operations(resolver: Resolver, frame: Frame) -> Iterator[ImplicitCall]:
    for operation in frame.definition.body.operations:
        subjects = resolver.evaluate(operation.subject, frame)
        instances = [subject for subject in subjects if isinstance(subject.value, Instance)]
        for name in operation.methods:
            methods: list[Maybe] = []
            for instance in instances:
                methods += map(instance.then, _methods(resolver, instance.value, name))
            yield ImplicitCall(methods, operation.guard, operation.line)


def _accessors(resolver: Resolver, owners: list[Maybe], name: str, *, is_write: bool) -> Iterator[Maybe]:
    """Yield what reading or writing an attribute runs: a property, or else `__getattr__` or `__setattr__`."""
    for owner in owners:
        if not isinstance(owner.value, Instance):
            continue
        accessors = resolver.classes.accessors(owner.value, name, is_write=is_write)
        if is_write:
            accessors += _methods(resolver, owner.value, "__setattr__")
        elif _methods(resolver, owner.value, "__getattr__") and resolver.classes.is_undeclared(owner.value, name):
            accessors += _methods(resolver, owner.value, "__getattr__")
        yield from map(owner.then, accessors)


def _of_attributes(resolver: Resolver, frame: Frame) -> Iterator[ImplicitCall]:
    body = frame.definition.body
    for read in body.reads:
        owners = resolver.evaluate(read.value.owner, frame)
        yield ImplicitCall(list(_accessors(resolver, owners, read.value.name, is_write=False)), read.guard, read.line)
    for write in body.writes:
        owners = resolver.evaluate(write.owner, frame)
        yield ImplicitCall(list(_accessors(resolver, owners, write.name, is_write=True)), write.guard, write.line)


def _of_callbacks(resolver: Resolver, frame: Frame) -> Iterator[ImplicitCall]:
    for site in frame.definition.body.calls:
        if site.label.rpartition(".")[2] not in _CALLBACK_TAKERS:
            continue
        for taker in values.live(resolver.evaluate(site.call.callee, frame)):
            if not isinstance(taker, External) or taker.name not in _CALLBACKS:
                continue
            callback = site.call.argument(*_CALLBACKS[taker.name])
            if callback:
                yield ImplicitCall(resolver.evaluate(callback, frame), site.guard, site.line)


def _of_constructors(resolver: Resolver, frame: Frame) -> Iterator[ImplicitCall]:
    for site in frame.definition.body.calls:
        for callee in resolver.evaluate(site.call.callee, frame):
            if isinstance(callee.value, Class):
                for methods in constructors.other_methods(resolver, callee.value):
                    yield ImplicitCall(list(map(callee.then, methods)), site.guard, site.line)


def in_frame(resolver: Resolver, frame: Frame) -> Iterator[ImplicitCall]:
    """Yield the implicit calls of a scope that run some scanned code."""
    for find in (_of_operations, _of_attributes, _of_callbacks, _of_constructors):
        yield from (call for call in find(resolver, frame) if call.callees)

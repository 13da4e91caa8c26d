"""Models of the functions that build, walk and copy containers."""

from dataclasses import replace
from typing import Any

from ixprobe.analysis.symbolic import operators
from ixprobe.analysis.symbolic.classes import Classes
from ixprobe.analysis.symbolic.expressions import as_value
from ixprobe.analysis.symbolic.library.registry import models
from ixprobe.analysis.symbolic.objects import (
    ABSENT,
    TENSOR,
    UNKNOWN,
    Object,
    Perhaps,
    is_plain,
    merged,
)


def _sure_items(machine: Classes, iterable: Any) -> list[Any] | None:
    items = machine.items_of(iterable)
    return None if items is None or any(isinstance(item, Perhaps) for item in items) else items


def _opaque_like(value: Any) -> Any:
    return UNKNOWN if value is UNKNOWN else TENSOR


@models("len")
def _length(machine: Classes, value: Any) -> Any:
    if isinstance(value, Object):
        return TENSOR if (length := machine.special_method(value, "__len__")) is ABSENT else length
    items = _sure_items(machine, value)
    return TENSOR if items is None or any(item is UNKNOWN for item in items if isinstance(value, dict)) else len(items)


@models("list", "iter", "collections.deque")
def _list(machine: Classes, iterable: Any = ()) -> Any:
    items = machine.items_of(iterable)
    return _opaque_like(iterable) if items is None else machine.note_birth(items)


@models("tuple")
def _tuple(machine: Classes, iterable: Any = ()) -> Any:
    items = machine.items_of(iterable)
    return _opaque_like(iterable) if items is None else tuple(items)


@models("set", "frozenset")
def _set(machine: Classes, iterable: Any = ()) -> Any:
    items = machine.items_of(iterable)
    return TENSOR if items is None else machine.set_of(items)


@models("dict", "collections.OrderedDict", "types.MappingProxyType", "weakref.WeakValueDictionary")
def _dict(machine: Classes, source: Any = (), /, *_: Any, **entries: Any) -> Any:
    if isinstance(source, dict):
        return source | entries
    items = machine.items_of(source)
    return machine.dict_of([UNKNOWN] if items is None else items) | entries


@models("builtins.dict.fromkeys")
def _from_keys(machine: Classes, keys: Any, value: Any = None) -> Any:
    items = machine.items_of(keys)
    return machine.dict_of([UNKNOWN] if items is None else [(key, value) for key in items])


@models("reversed")
def _reversed(machine: Classes, iterable: Any) -> Any:
    items = machine.items_of(iterable)
    return _opaque_like(iterable) if items is None else items[::-1]


@models("enumerate")
def _enumerate(machine: Classes, iterable: Any, start: Any = 0) -> Any:
    items = machine.items_of(iterable)
    if items is None or not isinstance(start, int):
        return [Perhaps((TENSOR, _opaque_like(iterable)))]
    pairs = enumerate(items, start)
    return [Perhaps((index, item.item)) if isinstance(item, Perhaps) else (index, item) for index, item in pairs]


@models("zip")
def _zip(machine: Classes, *iterables: Any, **_: Any) -> Any:
    columns = [_sure_items(machine, iterable) for iterable in iterables]
    known = [column for column in columns if column is not None]
    if not known:
        return [Perhaps(tuple(map(_opaque_like, iterables)))]
    length = min(map(len, known))
    filled = [[TENSOR] * length if column is None else column for column in columns]
    return list(zip(*filled, strict=False))


@models("itertools.chain")
def _chain(machine: Classes, *iterables: Any, **_: Any) -> Any:
    lists = [machine.items_of(iterable) for iterable in iterables]
    return [item for items in lists for item in ([Perhaps(UNKNOWN)] if items is None else items)]


@models("itertools.islice")
def _islice(machine: Classes, iterable: Any, first: Any, second: Any = ABSENT) -> Any:
    items = machine.items_of(iterable)
    start, stop = (0, first) if second is ABSENT else (first, second)
    if items is None or not isinstance(start, int) or not isinstance(stop, int | None):
        return _list(machine, iterable)
    return items[start:stop]


@models("map")
def _map(machine: Classes, function: Any, iterable: Any) -> Any:
    items = _sure_items(machine, iterable)
    return TENSOR if items is None else [machine.invoke(function, item) for item in items]


@models("filter")
def _filter(machine: Classes, function: Any, iterable: Any) -> Any:
    items = _sure_items(machine, iterable)
    if items is None:
        return TENSOR
    kept = []
    for item in items:
        passes = machine.truth(item if function is None else machine.invoke(function, item))
        if passes is None:
            kept.append(Perhaps(item))
        elif passes:
            kept.append(item)
    return kept


@models("next")
def _next(machine: Classes, iterator: Any, default: Any = ABSENT) -> Any:
    if not isinstance(iterator, list):
        return _opaque_like(iterator)
    options = []
    while iterator:
        options.append(iterator.pop(0))
        if not isinstance(options[-1], Perhaps):
            return merged(options)
    if default is not ABSENT:
        options.append(default)
    return merged(options) if options else machine.slip("StopIteration")


@models("any")
def _any(machine: Classes, iterable: Any) -> Any:
    items = machine.items_of(iterable)
    answers = [machine.truth(getattr(item, "item", item)) for item in items or ()]
    doubtful = [isinstance(item, Perhaps) and answer for item, answer in zip(items or (), answers, strict=True)]
    sure_answers = [None if is_doubtful else answer for answer, is_doubtful in zip(answers, doubtful, strict=True)]
    return TENSOR if items is None else as_value(operators.any_holds(sure_answers))


@models("all")
def _all(machine: Classes, iterable: Any) -> Any:
    items = machine.items_of(iterable)
    failures: list[Any] = []
    for item in [UNKNOWN] if items is None else items:
        fails = as_value(operators.negated(machine.truth(getattr(item, "item", item))))
        failures.append(Perhaps(fails) if isinstance(item, Perhaps) else fails)
    return as_value(operators.negated(machine.truth(_any(machine, failures))))


@models("sorted")
def _sorted(machine: Classes, iterable: Any, key: Any = None, reverse: Any = False) -> Any:
    items = machine.items_of(iterable)
    bare = [item.item if isinstance(item, Perhaps) else item for item in items or ()]
    keys = bare if key is None else [machine.invoke(key, item) for item in bare]
    if items is None or not is_plain(keys):
        return TENSOR
    try:
        order = sorted(range(len(items)), key=keys.__getitem__, reverse=reverse is True)
    except TypeError:
        return TENSOR
    return [items[index] for index in order]


@models("min")
def _min(machine: Classes, *given: Any, **options: Any) -> Any:
    ordered = _sorted(machine, given[0] if len(given) == 1 else given, options.get("key"))
    return _next(machine, ordered, options.get("default", ABSENT))


@models("max")
def _max(machine: Classes, *given: Any, **options: Any) -> Any:
    ordered = _sorted(machine, given[0] if len(given) == 1 else given, options.get("key"), reverse=True)
    return _next(machine, ordered, options.get("default", ABSENT))


@models("copy.copy", "copy.deepcopy", "dataclasses.replace")
def _copy(machine: Classes, value: Any, /, *_: Any, **changed: Any) -> Any:
    """Copy an object or a container, and the plain containers in it. Other objects in it stay shared."""
    if isinstance(value, Object):
        return replace(value, fields=_copy(machine, value.fields) | changed, doubts=tuple(machine.doubts))
    if isinstance(value, dict):
        return {key: _copy(machine, item) if is_plain(item) else item for key, item in value.items()}
    return list(value) if isinstance(value, list) else value

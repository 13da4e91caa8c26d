"""Models of the builtins and of the standard library.

Each takes the executor and the call's arguments. `function_named` finds one by the dotted name that it stands for.
"""

import builtins
import fnmatch
import functools
import math
import operator
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ixprobe import profiles
from ixprobe.analysis.python.values import Class, External, Missing, Module, Native
from ixprobe.analysis.symbolic import operators
from ixprobe.analysis.symbolic.classes import AUTO, Classes
from ixprobe.analysis.symbolic.expressions import as_value
from ixprobe.analysis.symbolic.objects import (
    ABSENT,
    CONTAINERS,
    DATA,
    SCALARS,
    TENSOR,
    UNKNOWN,
    Arguments,
    Bound,
    Closure,
    FieldDefault,
    Object,
    OneOf,
    Perhaps,
    alternatives_of,
    is_known,
    is_plain,
    merged,
    object_of,
)
from ixprobe.analysis.symbolic.plain_methods import natively

Model = Callable[[Classes, Arguments], Any]
_MODELS: dict[str, Model] = {}
_PLAIN_TYPES = {f"builtins.{kind.__name__}": kind for kind in (*SCALARS[1:], *CONTAINERS)} | {
    "collections.abc.Mapping": dict,
    "typing.Dict": dict,
    "typing.List": list,
}
_PURE_FUNCTIONS: dict[str, Any] = {
    **{f"builtins.{name}": getattr(builtins, name) for name in "abs divmod float int range sum".split()},
    **{f"math.{name}": getattr(math, name) for name in "ceil floor gcd lcm log log2 sqrt".split()},
    "builtins.round": lambda number, digits=None: round(number, None if digits is None else max(digits, -20)),
    "operator.index": operator.index,
}
_LONGEST_PATTERN = 300


def function_named(dotted: str) -> Model | None:
    if dotted in _PURE_FUNCTIONS:
        return functools.partial(_pure, _PURE_FUNCTIONS[dotted])
    return _MODELS.get(dotted)


def _models(*names: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Register a model. It takes the executor, and then the parameters of the function that it stands for."""

    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        required = function.__code__.co_argcount - 1 - len(function.__defaults__ or ())
        most = function.__code__.co_argcount - 1
        names_taken = function.__code__.co_varnames[1 : most + 1 + function.__code__.co_kwonlyargcount]
        takes_any = function.__code__.co_flags & 0x0C  # it has *args or **kwargs

        def call(machine: Classes, arguments: Arguments) -> Any:
            count = len(arguments.positional)
            fits = count <= most and all(name in names_taken[count:] for name in arguments.keywords)
            if arguments.is_open or count < required or not (fits or takes_any):
                return UNKNOWN
            return function(machine, *arguments.positional, **arguments.keywords)

        _MODELS.update(dict.fromkeys((name if "." in name else f"builtins.{name}" for name in names), call))
        return function

    return register


def _pure(function: Any, machine: Classes, arguments: Arguments) -> Any:
    given = [*arguments.positional, *arguments.keywords.values()]
    is_small = all(not isinstance(value, range) or not value[operators.LONGEST :] for value in given)
    return natively(machine, function, arguments) if is_plain(given) and is_small else TENSOR


def _sure_items(machine: Classes, iterable: Any) -> list[Any] | None:
    items = machine.items_of(iterable)
    return None if items is None or any(isinstance(item, Perhaps) for item in items) else items


def _opaque_like(value: Any) -> Any:
    return UNKNOWN if value is UNKNOWN else TENSOR


# Containers.


@_models("len")
def _length(machine: Classes, value: Any) -> Any:
    if isinstance(value, Object):
        return TENSOR if (length := machine.special_method(value, "__len__")) is ABSENT else length
    items = _sure_items(machine, value)
    return TENSOR if items is None or any(item is UNKNOWN for item in items if isinstance(value, dict)) else len(items)


@_models("list", "iter", "collections.deque")
def _list(machine: Classes, iterable: Any = ()) -> Any:
    items = machine.items_of(iterable)
    return _opaque_like(iterable) if items is None else machine.note_birth(items)


@_models("tuple")
def _tuple(machine: Classes, iterable: Any = ()) -> Any:
    items = machine.items_of(iterable)
    return _opaque_like(iterable) if items is None else tuple(items)


@_models("set", "frozenset")
def _set(machine: Classes, iterable: Any = ()) -> Any:
    items = machine.items_of(iterable)
    return TENSOR if items is None else machine.set_of(items)


@_models("dict", "collections.OrderedDict", "types.MappingProxyType", "weakref.WeakValueDictionary")
def _dict(machine: Classes, source: Any = (), /, *_: Any, **entries: Any) -> Any:
    if isinstance(source, dict):
        return source | entries
    items = machine.items_of(source)
    return machine.dict_of([UNKNOWN] if items is None else items) | entries


@_models("builtins.dict.fromkeys")
def _from_keys(machine: Classes, keys: Any, value: Any = None) -> Any:
    items = machine.items_of(keys)
    return machine.dict_of([UNKNOWN] if items is None else [(key, value) for key in items])


@_models("reversed")
def _reversed(machine: Classes, iterable: Any) -> Any:
    items = machine.items_of(iterable)
    return _opaque_like(iterable) if items is None else items[::-1]


@_models("enumerate")
def _enumerate(machine: Classes, iterable: Any, start: Any = 0) -> Any:
    items = machine.items_of(iterable)
    if items is None or not isinstance(start, int):
        return [Perhaps((TENSOR, _opaque_like(iterable)))]
    pairs = enumerate(items, start)
    return [Perhaps((index, item.item)) if isinstance(item, Perhaps) else (index, item) for index, item in pairs]


@_models("zip")
def _zip(machine: Classes, *iterables: Any, **_: Any) -> Any:
    columns = [_sure_items(machine, iterable) for iterable in iterables]
    known = [column for column in columns if column is not None]
    if not known:
        return [Perhaps(tuple(map(_opaque_like, iterables)))]
    length = min(map(len, known))
    filled = [[TENSOR] * length if column is None else column for column in columns]
    return list(zip(*filled, strict=False))


@_models("itertools.chain")
def _chain(machine: Classes, *iterables: Any, **_: Any) -> Any:
    lists = [machine.items_of(iterable) for iterable in iterables]
    return [item for items in lists for item in ([Perhaps(UNKNOWN)] if items is None else items)]


@_models("itertools.islice")
def _islice(machine: Classes, iterable: Any, first: Any, second: Any = ABSENT) -> Any:
    items = machine.items_of(iterable)
    start, stop = (0, first) if second is ABSENT else (first, second)
    if items is None or not isinstance(start, int) or not isinstance(stop, int | None):
        return _list(machine, iterable)
    return items[start:stop]


@_models("map")
def _map(machine: Classes, function: Any, iterable: Any) -> Any:
    items = _sure_items(machine, iterable)
    return TENSOR if items is None else [machine.invoke(function, item) for item in items]


@_models("filter")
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


@_models("next")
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


@_models("any")
def _any(machine: Classes, iterable: Any) -> Any:
    items = machine.items_of(iterable)
    answers = [machine.truth(getattr(item, "item", item)) for item in items or ()]
    doubtful = [isinstance(item, Perhaps) and answer for item, answer in zip(items or (), answers, strict=True)]
    sure_answers = [None if is_doubtful else answer for answer, is_doubtful in zip(answers, doubtful, strict=True)]
    return TENSOR if items is None else as_value(operators.any_holds(sure_answers))


@_models("all")
def _all(machine: Classes, iterable: Any) -> Any:
    items = machine.items_of(iterable)
    failures: list[Any] = []
    for item in [UNKNOWN] if items is None else items:
        fails = as_value(operators.negated(machine.truth(getattr(item, "item", item))))
        failures.append(Perhaps(fails) if isinstance(item, Perhaps) else fails)
    return as_value(operators.negated(machine.truth(_any(machine, failures))))


@_models("sorted")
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


@_models("min")
def _min(machine: Classes, *given: Any, **options: Any) -> Any:
    ordered = _sorted(machine, given[0] if len(given) == 1 else given, options.get("key"))
    return _next(machine, ordered, options.get("default", ABSENT))


@_models("max")
def _max(machine: Classes, *given: Any, **options: Any) -> Any:
    ordered = _sorted(machine, given[0] if len(given) == 1 else given, options.get("key"), reverse=True)
    return _next(machine, ordered, options.get("default", ABSENT))


@_models("copy.copy", "copy.deepcopy", "dataclasses.replace")
def _copy(machine: Classes, value: Any, /, *_: Any, **changed: Any) -> Any:
    """Copy an object or a container, and the plain containers in it. Other objects in it stay shared."""
    if isinstance(value, Object):
        return replace(value, fields=_copy(machine, value.fields) | changed, doubts=tuple(machine.doubts))
    if isinstance(value, dict):
        return {key: _copy(machine, item) if is_plain(item) else item for key, item in value.items()}
    return list(value) if isinstance(value, list) else value


# Types and attributes.


@_models("bool")
def _bool(machine: Classes, value: Any = False) -> Any:
    return as_value(machine.truth(value))


@_models("str", "repr")
def _str(machine: Classes, value: Any = "") -> Any:
    is_exact = isinstance(value, SCALARS) or operators.is_dtype(value)
    return machine.text_of(value) if is_exact or machine.is_wording_an_error else TENSOR


@_models("type")
def _type(machine: Classes, value: Any, bases: Any = None, members: Any = None) -> Any:
    if bases is not None:  # a class that is made at run time; what it overrides is not followed
        return bases[0] if isinstance(bases, tuple) and len(bases) == 1 else UNKNOWN
    instance = object_of(value)
    if instance is not None:
        return instance.cls
    if isinstance(value, OneOf):
        return merged(_type(machine, option) for option in value.alternatives)
    return External(f"builtins.{type(value).__name__}") if isinstance(value, SCALARS + CONTAINERS) else TENSOR


def _derives(machine: Classes, cls: Class, base: Any) -> bool | None:
    if not isinstance(base, Class | External):
        return None
    name = base.name if isinstance(base, External) else base.definition.name
    stand_in = machine.stand_ins.of(name)
    is_shared = stand_in and name.rpartition(".")[2] != stand_in.short_name  # one stand-in for many classes
    if name in machine.lineage(cls) or (stand_in and not is_shared and stand_in in machine.order(cls.definition)):
        return True
    may_be_hidden = isinstance(base, External) and not name.startswith("builtins.") and is_shared
    return None if may_be_hidden or name.startswith("collections.abc.") else False


def _is_instance(machine: Classes, value: Any, kind: Any) -> bool | None:
    if isinstance(kind, tuple):
        return operators.any_holds(_is_instance(machine, value, one) for one in kind)
    if isinstance(value, OneOf):
        return operators.unanimous(_is_instance(machine, option, kind) for option in value.alternatives)
    if kind is None:
        return operators.are_equal(value, None)
    name = kind.name if isinstance(kind, External) else ""
    if name == "builtins.object":
        return True
    if isinstance(value, SCALARS + CONTAINERS) and name in _PLAIN_TYPES:
        return isinstance(value, _PLAIN_TYPES[name])
    instance = object_of(value)
    if (
        isinstance(value, Object | Class)
        and isinstance(kind, Class)
        and kind.definition.is_decorated("runtime_checkable")
    ):
        wanted = [member for member in kind.definition.body.names if not member.startswith("_")]
        return all(machine.find_attribute(value, member) is not ABSENT for member in wanted)
    if instance is not None and name and not machine.stand_ins.of(name):
        own_answer = machine.special_method(instance, "__is_instance_of__", name)  # a stand-in may know
        if own_answer is not ABSENT:
            return machine.truth(own_answer)
    if instance is not None:
        return instance.title == name.rpartition(".")[2] or _derives(machine, instance.cls, kind)
    if isinstance(value, Class):
        return name == "builtins.type"
    if operators.is_dtype(value):
        return name.endswith(".dtype")
    if isinstance(value, SCALARS + CONTAINERS) and name.startswith(("collections.abc.", "typing.")):
        return isinstance(value, (str, *CONTAINERS))
    if isinstance(value, (*SCALARS, *CONTAINERS, Closure, Bound)) and is_known(kind):
        return False
    return None


@_models("isinstance")
def _isinstance(machine: Classes, value: Any, kind: Any) -> Any:
    return as_value(_is_instance(machine, value, kind))


@_models("issubclass")
def _issubclass(machine: Classes, cls: Any, base: Any) -> Any:
    answers = []
    for option in alternatives_of(cls):
        bases = base if isinstance(base, tuple) else [base]
        is_scanned = isinstance(option, Class)
        answers.append(operators.any_holds(_derives(machine, option, one) for one in bases) if is_scanned else None)
    return as_value(operators.unanimous(answers))


@_models("callable")
def _callable(machine: Classes, value: Any) -> Any:
    if isinstance(value, Object):
        return machine.find_attribute(value, "__call__") is not ABSENT
    if isinstance(value, Closure | Bound | Class | Native):
        return True
    return False if isinstance(value, SCALARS + CONTAINERS) else TENSOR


def _is_there(machine: Classes, found: Any) -> bool | None:
    """Tell whether what `find_attribute` gave is an attribute that exists."""
    if isinstance(found, External) and not operators.is_dtype(found):
        owner, _, name = found.name.rpartition(".")
        return machine.resolver.standard.has_attribute(External(owner), name).holds
    if found is ABSENT or isinstance(found, Missing):
        return False
    return None if found is UNKNOWN or found is DATA else True


def _attribute_or_absent(machine: Classes, owner: Any, name: Any) -> Any:
    if not isinstance(name, str):
        return UNKNOWN
    return machine.suppressing("AttributeError", lambda: machine.find_attribute(owner, name), ABSENT)


@_models("hasattr")
def _hasattr(machine: Classes, owner: Any, name: Any) -> Any:
    if isinstance(owner, Object) and isinstance(name, str) and owner.fields.get(name, ABSENT) is not ABSENT:
        return all(option is not ABSENT for option in alternatives_of(owner.fields[name])) or TENSOR
    found = alternatives_of(_attribute_or_absent(machine, owner, name))
    return as_value(operators.unanimous(_is_there(machine, option) for option in found))


@_models("getattr", "inspect.getattr_static")
def _getattr(machine: Classes, owner: Any, name: Any, default: Any = ABSENT) -> Any:
    if default is ABSENT:
        return machine.attribute(owner, name) if isinstance(name, str) else UNKNOWN
    found = alternatives_of(_attribute_or_absent(machine, owner, name))
    return merged(default if _is_there(machine, option) is False else option for option in found)


@_models("setattr", "builtins.object.__setattr__")
def _setattr(machine: Classes, owner: Any, name: Any, value: Any) -> None:
    if isinstance(name, str):
        machine.set_attribute(owner, name, value)


@_models("delattr")
def _delattr(machine: Classes, owner: Any, name: Any) -> None:
    _setattr(machine, owner, name, ABSENT)


@_models("builtins.object.__getattribute__")
def _own_field(machine: Classes, owner: Any, name: Any) -> Any:
    return owner.fields.get(name, UNKNOWN) if isinstance(owner, Object) and isinstance(name, str) else UNKNOWN


@_models("vars", "dataclasses.asdict")
def _vars(machine: Classes, owner: Any) -> Any:
    if not isinstance(owner, Object):
        return TENSOR
    return {name: value for name, value in owner.fields.items() if value is not ABSENT}


@_models("builtins.object.__new__")
def _new(machine: Classes, cls: Any, *_: Any, **__: Any) -> Any:
    return machine.new_object(cls) if isinstance(cls, Class) else UNKNOWN


@_models("dataclasses.field", "pydantic.Field", "pydantic.fields.Field")
def _field(machine: Classes, *given: Any, **options: Any) -> Any:
    return FieldDefault(given[0] if given else options.get("default", UNKNOWN), options.get("default_factory"))


@_models("object")
def _sentinel(machine: Classes) -> Any:
    return object()


@_models("enum.auto")
def _auto(machine: Classes) -> Any:
    return AUTO


@_models("functools.partial")
def _partial(machine: Classes, function: Any, /, *first: Any, **keywords: Any) -> Any:
    return Bound(function, list(first), keywords)


@_models("types.MethodType")
def _method(machine: Classes, function: Any, receiver: Any) -> Any:
    return Bound(function, [receiver])


@_models("typing.cast")
def _cast(machine: Classes, kind: Any, value: Any) -> Any:
    return value


@_models("staticmethod", "typing.get_args", "weakref.proxy")
def _itself(machine: Classes, value: Any) -> Any:
    return value if not isinstance(value, External) else TENSOR


# The environment.


@_models("os.getenv", "os.environ.get")
def _getenv(machine: Classes, name: Any, default: Any = None) -> Any:
    """Return a variable. One that the report does not record counts as not set, since that is the usual case."""
    variable = machine.resolver.setting.variable(name) if isinstance(name, str) else None
    return default if variable is None or variable.value is None else variable.value


@_models("importlib.import_module")
def _import_module(machine: Classes, name: Any, package: Any = None) -> Any:
    if isinstance(name, str) and isinstance(package, str) and re.match(r"\.\w", name):
        name = package + name
    return machine.present(machine.module_named(name)) if isinstance(name, str) and name[:1].isalpha() else UNKNOWN


@_models("importlib.util.find_spec")
def _find_spec(machine: Classes, name: Any) -> Any:
    module = machine.module_named(name) if isinstance(name, str) else UNKNOWN
    if isinstance(module, Missing):
        return None
    is_usual = name in profiles.tensor_library().plain_packages and machine.resolver.can_import(name) is None
    if name in profiles.tensor_library().plain_packages and machine.resolver.can_import(name) is False:
        return None
    is_sure = (
        is_usual or isinstance(module, Module) or (isinstance(module, External) and machine.resolver.can_import(name))
    )
    return True if is_sure else DATA


@_models("fnmatch.fnmatch", "fnmatch.fnmatchcase")
def _matches_glob(machine: Classes, text: Any, pattern: Any) -> Any:
    if not isinstance(pattern, str) or not isinstance(text, str) or len(pattern + text) > _LONGEST_PATTERN:
        return TENSOR
    return fnmatch.fnmatchcase(text, pattern)


@_models("re.match", "regex.match")
def _match(machine: Classes, pattern: Any, text: Any) -> Any:
    """Tell whether a text matches. A pattern with a repeated group could take forever, so it is not tried."""
    if not isinstance(pattern, str) or not isinstance(text, str) or len(pattern + text) > _LONGEST_PATTERN:
        return DATA
    if re.search(r"\)[*+{]", pattern) or len(re.findall(r"[*+{]", pattern)) > 4:
        return DATA
    try:
        return True if re.match(pattern, text) else None
    except re.error:
        return DATA

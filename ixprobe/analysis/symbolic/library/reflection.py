"""Models of the functions that ask about types, and that read and set attributes."""

from typing import Any

from ixprobe.analysis.python.values import Class, External, Missing, Native
from ixprobe.analysis.symbolic import operators
from ixprobe.analysis.symbolic.classes import AUTO, Classes
from ixprobe.analysis.symbolic.expressions import as_value
from ixprobe.analysis.symbolic.library.registry import models
from ixprobe.analysis.symbolic.objects import (
    ABSENT,
    CONTAINERS,
    DATA,
    SCALARS,
    TENSOR,
    UNKNOWN,
    Bound,
    Closure,
    FieldDefault,
    Object,
    OneOf,
    alternatives_of,
    is_known,
    merged,
    object_of,
)

_PLAIN_TYPES = {f"builtins.{kind.__name__}": kind for kind in (*SCALARS[1:], *CONTAINERS)} | {
    "collections.abc.Mapping": dict,
    "typing.Dict": dict,
    "typing.List": list,
}


@models("bool")
def _bool(machine: Classes, value: Any = False) -> Any:
    return as_value(machine.truth(value))


@models("str", "repr")
def _str(machine: Classes, value: Any = "") -> Any:
    is_exact = isinstance(value, SCALARS) or operators.is_dtype(value)
    return machine.text_of(value) if is_exact or machine.is_wording_an_error else TENSOR


@models("type")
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


@models("isinstance")
def _isinstance(machine: Classes, value: Any, kind: Any) -> Any:
    return as_value(_is_instance(machine, value, kind))


@models("issubclass")
def _issubclass(machine: Classes, cls: Any, base: Any) -> Any:
    answers = []
    for option in alternatives_of(cls):
        bases = base if isinstance(base, tuple) else [base]
        is_scanned = isinstance(option, Class)
        answers.append(operators.any_holds(_derives(machine, option, one) for one in bases) if is_scanned else None)
    return as_value(operators.unanimous(answers))


@models("callable")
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


@models("hasattr")
def _hasattr(machine: Classes, owner: Any, name: Any) -> Any:
    if isinstance(owner, Object) and isinstance(name, str) and owner.fields.get(name, ABSENT) is not ABSENT:
        return all(option is not ABSENT for option in alternatives_of(owner.fields[name])) or TENSOR
    found = alternatives_of(_attribute_or_absent(machine, owner, name))
    return as_value(operators.unanimous(_is_there(machine, option) for option in found))


@models("getattr", "inspect.getattr_static")
def _getattr(machine: Classes, owner: Any, name: Any, default: Any = ABSENT) -> Any:
    if default is ABSENT:
        return machine.attribute(owner, name) if isinstance(name, str) else UNKNOWN
    found = alternatives_of(_attribute_or_absent(machine, owner, name))
    return merged(default if _is_there(machine, option) is False else option for option in found)


@models("setattr", "builtins.object.__setattr__")
def _setattr(machine: Classes, owner: Any, name: Any, value: Any) -> None:
    if isinstance(name, str):
        machine.set_attribute(owner, name, value)


@models("delattr")
def _delattr(machine: Classes, owner: Any, name: Any) -> None:
    _setattr(machine, owner, name, ABSENT)


@models("builtins.object.__getattribute__")
def _own_field(machine: Classes, owner: Any, name: Any) -> Any:
    return owner.fields.get(name, UNKNOWN) if isinstance(owner, Object) and isinstance(name, str) else UNKNOWN


@models("vars", "dataclasses.asdict")
def _vars(machine: Classes, owner: Any) -> Any:
    if not isinstance(owner, Object):
        return TENSOR
    return {name: value for name, value in owner.fields.items() if value is not ABSENT}


@models("builtins.object.__new__")
def _new(machine: Classes, cls: Any, *_: Any, **__: Any) -> Any:
    return machine.new_object(cls) if isinstance(cls, Class) else UNKNOWN


@models("dataclasses.field", "pydantic.Field", "pydantic.fields.Field")
def _field(machine: Classes, *given: Any, **options: Any) -> Any:
    return FieldDefault(given[0] if given else options.get("default", UNKNOWN), options.get("default_factory"))


@models("object")
def _sentinel(machine: Classes) -> Any:
    return object()


@models("enum.auto")
def _auto(machine: Classes) -> Any:
    return AUTO


@models("functools.partial")
def _partial(machine: Classes, function: Any, /, *first: Any, **keywords: Any) -> Any:
    return Bound(function, list(first), keywords)


@models("types.MethodType")
def _method(machine: Classes, function: Any, receiver: Any) -> Any:
    return Bound(function, [receiver])


@models("typing.cast")
def _cast(machine: Classes, kind: Any, value: Any) -> Any:
    return value


@models("staticmethod", "typing.get_args", "weakref.proxy")
def _itself(machine: Classes, value: Any) -> Any:
    return value if not isinstance(value, External) else TENSOR

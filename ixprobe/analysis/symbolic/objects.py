"""The values of symbolic execution. Numbers, strings and containers stand for themselves; the rest are here."""

import ast
import functools
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ixprobe.analysis.python.values import Class
from ixprobe.formats.python import flow
from ixprobe.formats.python.model import Definition

_MOST_ALTERNATIVES = 24
_LAYER_LIST = "_items"  # the field in which the stand-in for a list of layers holds them
SCALARS = (type(None), bool, int, float, str, bytes)
CONTAINERS = (tuple, list, set, frozenset, dict)


@dataclass(frozen=True, eq=False)
class Opaque:
    """A value that only a run can tell."""

    may_be_none: bool = True
    may_be_code: bool = False  # True if calling it may run a kernel of the stack


UNKNOWN = Opaque(may_be_code=True)
DATA = Opaque()
TENSOR = Opaque(may_be_none=False)  # or any other data that is not None
ABSENT = Opaque()  # the result of looking for an attribute that is surely not there


@dataclass(frozen=True, eq=False)
class OneOf:
    """The values that the sides of an undecided test have left."""

    alternatives: list[Any]


@dataclass(frozen=True, eq=False)
class Perhaps:
    """An item that a list has only if an undecided test holds."""

    item: Any


class Doubt(NamedTuple):
    """An undecided test that the code being followed depends on."""

    text: str  # empty if nearly every run passes it
    lasts_until: str = ""  # after an early exit: the statement, such as "return", whose target ends the doubt
    is_a_choice: bool = False  # True if it is open which of several functions or objects is called


@dataclass(eq=False)
class Scope:
    """The variables of a module, a class body or one call of a function."""

    definition: Definition  # the module or class; for a function, the one around it
    parent: "Scope | None" = None
    variables: dict[str, Any] = field(default_factory=dict)
    # For a module or class: the statements that set or change each name. They are followed when it is first read.
    pending: dict[str, list[ast.stmt]] | None = None
    followed: set[ast.stmt] = field(default_factory=set)
    outer_names: dict[str, "Scope"] = field(default_factory=dict)  # declared `global` or `nonlocal`


@dataclass(eq=False)
class Closure:
    """A function, with the scope that defines it."""

    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
    scope: Scope
    name: str  # dotted
    decorators: list[str]  # the last part of each one's name
    results: dict[Any, Any] = field(default_factory=dict)  # by arguments, if it is decorated with a cache

    @functools.cached_property
    def is_generator(self) -> bool:
        statements = () if isinstance(self.node, ast.Lambda) else flow.statements(self.node, into_definitions=False)
        return any(isinstance(getattr(statement, "value", None), ast.Yield | ast.YieldFrom) for statement in statements)


class Arguments(NamedTuple):
    positional: list[Any]
    keywords: dict[str, Any]
    is_open: bool = False  # True if `*` or `**` of an unknown value may add more


@dataclass(frozen=True, eq=False)
class Bound:
    """A bound method, or the result of `functools.partial`."""

    function: Any
    first: list[Any]
    keywords: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class PlainMethod:
    """A method of a string or a container."""

    owner: Any
    name: str


@dataclass(frozen=True, eq=False)
class SuperProxy:
    after: Definition
    receiver: Any


@dataclass(frozen=True, eq=False)
class FieldDefault:
    """The result of `dataclasses.field`."""

    default: Any
    factory: Any


@dataclass(eq=False)
class Object:
    """An instance of a scanned class, or of a stand-in."""

    cls: Class
    title: str  # the name of its class, as the user knows it
    doubts: tuple[Doubt, ...] = ()  # those under which it was made
    is_layer: bool = False
    fields: dict[str, Any] = field(default_factory=dict, repr=False)
    compared: tuple[str, ...] = ()  # the fields by which a dataclass is equal to another

    def children(self, *, only_sure: bool = False) -> dict[str, "Object"]:
        """Return the layers that its fields hold. Where a field may hold one of several, each is listed."""
        found = {}
        for name, value in self.fields.items():
            if not isinstance(value, Object | OneOf | list):
                continue
            held = value if name == _LAYER_LIST and isinstance(value, list) else [value]
            layers = [layer for item in held for layer in _layers_in(item, only_sure)]
            for index, layer in enumerate(layers):
                own_name = f"{name}.{index}" if index else name
                found[str(index) if name == _LAYER_LIST else own_name] = layer
        return found

    def descendants(self, *, only_sure: bool = False) -> list["Object"]:
        """Return this layer and all the layers in it, each once, outermost first."""
        seen = {self}
        queue = [self]
        for layer in queue:
            new = [child for child in dict.fromkeys(layer.children(only_sure=only_sure).values()) if child not in seen]
            seen.update(new)
            queue += new
        return queue

    def __eq__(self, other: object) -> bool:
        if self is other or not self.compared or not isinstance(other, Object):
            return self is other
        return self.cls == other.cls and all(self.fields.get(name) == other.fields.get(name) for name in self.compared)

    def __hash__(self) -> int:
        return hash(self.cls) if self.compared else id(self)


class Text(str):
    """A member of an enum that derives from `str`."""

    instance: Object


class Number(int):
    """A member of an enum that derives from `int`."""

    instance: Object


class Row(tuple[Any, ...]):
    """A named tuple."""

    instance: Object


def object_of(value: Any) -> Object | None:
    """Return the object that holds a value's class and fields, if it has a scanned class."""
    if isinstance(value, Text | Number | Row):
        return value.instance
    return value if isinstance(value, Object) else None


def alternatives_of(value: Any) -> list[Any]:
    if isinstance(value, Perhaps):
        return alternatives_of(value.item)
    return value.alternatives if isinstance(value, OneOf) else [value]


def _layers_in(value: Any, only_sure: bool) -> list[Object]:
    """Return the layers that a value may be. The sure ones depend on no undecided test, and have no rival."""
    layers = [option for option in alternatives_of(value) if isinstance(option, Object) and option.is_layer]
    if not only_sure:
        return layers
    if len({layer.title for layer in layers}) > 1:
        return []
    return [layer for layer in layers if len(layers) > 1 or not any(doubt.text for doubt in layer.doubts)]


def _is_the_same(one: Any, other: Any) -> bool:
    if one is other:
        return True
    is_a_name = type(one).__module__ == Class.__module__  # a value of the resolver
    return type(one) is type(other) and (is_a_name or isinstance(one, SCALARS)) and bool(one == other)


def merged(options: Iterable[Any]) -> Any:
    """Return one value that stands for any of these. Tuples of one length are merged item by item."""
    distinct: list[Any] = []
    for option in options:
        for value in alternatives_of(option):
            if not any(_is_the_same(value, known) for known in distinct):
                distinct.append(value)
    if len(distinct) == 1:
        return distinct[0]
    if not distinct or len(distinct) > _MOST_ALTERNATIVES:
        return UNKNOWN if not distinct or not all(map(_is_data, distinct)) else DATA
    if all(type(value) is tuple and len(value) == len(distinct[0]) for value in distinct):
        return tuple(map(merged, zip(*distinct, strict=True)))
    if all(map(_is_data, distinct)) and any(isinstance(value, Opaque) for value in distinct):
        return DATA if any(value is None or value is DATA for value in distinct) else TENSOR
    return OneOf(distinct)


def _is_data(value: Any) -> bool:
    return isinstance(value, SCALARS) or value is DATA or value is TENSOR


def is_plain(value: Any, depth: int = 4) -> bool:
    """Tell whether a value is made of numbers, strings and containers alone, so that Python can compute with it."""
    if isinstance(value, dict):
        return is_plain(tuple(value.items()), depth)
    if isinstance(value, CONTAINERS):
        return depth > 0 and all(is_plain(item, depth - 1) for item in value)
    return isinstance(value, (*SCALARS, range))


def is_known(value: Any) -> bool:
    """Tell whether a value is exactly known, so that it can be a key."""
    if isinstance(value, tuple):
        return all(map(is_known, value))
    return not isinstance(value, Opaque | OneOf | Perhaps)

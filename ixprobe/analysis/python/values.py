"""What an expression may stand for.

No value is ever changed. They are not frozen, since that would triple the cost of making each of a million.
"""

import builtins
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ixprobe.findings.lookup import Absent
from ixprobe.formats.python import model
from ixprobe.formats.python.model import Definition, Handlers


@dataclass(unsafe_hash=True, slots=True)
class Data:
    """Something that is no function, such as a tensor. `tested` are the names that exist if it is true."""

    truth: bool | None = None
    tested: frozenset[str] = frozenset()


@dataclass(unsafe_hash=True, slots=True)
class Constant:
    value: object
    because: str = ""  # the fact of the platform that it follows from; empty for a literal
    tested: frozenset[str] = frozenset()


@dataclass(unsafe_hash=True, slots=True)
class Module:
    name: str


@dataclass(unsafe_hash=True, slots=True)
class Class:
    definition: Definition
    exact: bool = True  # False where only an annotation names it, so that a subclass may stand in


@dataclass(unsafe_hash=True, slots=True)
class Instance:
    definition: Definition
    exact: bool = True
    member: str = ""  # of an enum


@dataclass(unsafe_hash=True, slots=True)
class Super:
    after: Definition
    receiver: Instance | Class


@dataclass(eq=False, slots=True)
class Frame:
    """One scope at work. The resolver makes one object for each, so identity is equality."""

    definition: Definition
    receiver: Instance | Class | None = None
    closure: "Frame | None" = None  # of the function around it
    call: model.Call | None = None  # which gives its arguments, in `caller`
    caller: "Frame | None" = None
    depth: int = 0  # how many calls it remembers


@dataclass(unsafe_hash=True, slots=True)
class Function:
    definition: Definition
    receiver: Instance | Class | None = None
    wrapped: bool = False  # its signature may not be the one that a caller meets
    closure: Frame | None = None


@dataclass(unsafe_hash=True, slots=True)
class Container:
    collection: model.Collection
    frame: Frame


@dataclass(unsafe_hash=True, slots=True)
class Native:
    function: model.NativeFunction
    is_bound: bool = False  # its first parameter is filled by the object that it was taken from
    wrapped: bool = False


@dataclass(unsafe_hash=True, slots=True)
class External:
    """A name in a package that was not scanned."""

    name: str


@dataclass(unsafe_hash=True, slots=True)
class PlatformObject:
    """The framework's object that tells the platform; or, with a name, one of its tests."""

    test: str = ""


@dataclass(unsafe_hash=True, slots=True)
class Dispatcher:
    """A function that has been made into a choice among implementations."""

    definition: Definition


@dataclass(unsafe_hash=True, slots=True)
class Missing:
    name: str
    error: Literal["AttributeError", "ImportError", "ModuleNotFoundError", "NameError"]
    proof: Absent
    path: str = ""  # what is taken from it, such as `.silu`
    guarded: bool = False
    unset_because: str = ""  # the fact that rules out the branch which would set it


@dataclass(unsafe_hash=True, slots=True)
class Unbound:
    """A global on the branch that does not set it."""


@dataclass(unsafe_hash=True, slots=True)
class Unresolved:
    """`unscanned`: a fuller scan could tell. `dynamic`: only a run could. `minor`: that, and hardly a kernel."""

    name: str
    reason: str
    weight: Literal["unscanned", "dynamic", "minor"] = "dynamic"
    library: str | None = None
    is_lacking: bool = False  # it is an attribute that a scanned class does not have


Value = (
    Data
    | Constant
    | Module
    | Class
    | Instance
    | Super
    | Function
    | Container
    | Native
    | External
    | PlatformObject
    | Dispatcher
    | Missing
    | Unbound
    | Unresolved
)


class Remark(str):
    """A note that stands where a condition would, such as "replaced by X". It does not make a call conditional."""


class Maybe(NamedTuple):
    """One possible value. An `inferred` one comes from a subclass of an annotated type, and may never occur."""

    value: Value
    condition: str = ""
    inferred: bool = False
    ruled_out: str = ""  # the fact by which it cannot occur here

    def then(self, inner: "Maybe") -> "Maybe":
        """A value that is reached through this one."""
        _, condition, inferred, ruled_out = self
        if not (condition or inferred or ruled_out):
            return inner
        # By place, since this runs millions of times.
        return Maybe(
            inner.value, inner.condition or condition, inferred or inner.inferred, ruled_out or inner.ruled_out
        )


RUN_TIME = "only a run can tell"
DATA = Maybe(Data())
ANY_VALUE = Maybe(Unresolved("", RUN_TIME, "minor"))


def live(found: Iterable[Maybe]) -> list[Value]:
    return [each.value for each in found if not each.ruled_out]


def through(found: Iterable[Maybe], step: Callable[[Value], Iterable[Maybe]]) -> Iterator[Maybe]:
    for first in found:
        if first.condition or first.inferred or first.ruled_out:
            yield from map(first.then, step(first.value))
        else:
            yield from step(first.value)


def texts(found: Iterable[Maybe]) -> list[str] | None:
    """The strings that it may be; None if it may be anything else."""
    values = live(found)
    strings = [each.value for each in values if isinstance(each, Constant) and isinstance(each.value, str)]
    if len(strings) < len(values) or not strings:
        return None
    return strings


def absorbs(handlers: Handlers, error: str) -> bool:
    """Whether the first handler that catches a built-in error carries on."""
    catching = {kind.__name__ for kind in getattr(builtins, error).__mro__}
    return next((handler.carries_on for handler in handlers if handler.exception in catching), False)

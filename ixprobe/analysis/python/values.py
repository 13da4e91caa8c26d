"""The abstract values that the resolver computes for an expression, and helpers for lists of possible values.

Values are never mutated. The dataclasses are not frozen, because that triples the cost of creating one, and a large
trace creates about a million.
"""

import builtins
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from ixprobe.findings.lookup import Absent
from ixprobe.formats.python import model
from ixprobe.formats.python.model import Definition, Handlers

RaisedError = Literal["AttributeError", "ImportError", "ModuleNotFoundError", "NameError", "TypeError"]


@dataclass(unsafe_hash=True, slots=True)
class Data:
    """An object that is not callable and whose value is unknown, such as a tensor."""

    truth: bool | None = None  # its truth value, if known
    tested: frozenset[str] = frozenset()  # the dotted names that exist if it is true, as after `hasattr`


@dataclass(unsafe_hash=True, slots=True)
class Constant:
    """A value that is known exactly."""

    value: object
    because: str = ""  # the fact about the platform that gives this value; empty for a literal
    tested: frozenset[str] = frozenset()  # as in `Data`


@dataclass(unsafe_hash=True, slots=True)
class Module:
    """A scanned module."""

    name: str


@dataclass(unsafe_hash=True, slots=True)
class Class:
    """A scanned class."""

    definition: Definition
    exact: bool = True  # False if it may also be a subclass, as when only an annotation names it


@dataclass(unsafe_hash=True, slots=True)
class Instance:
    """An instance of a scanned class."""

    definition: Definition
    exact: bool = True  # False if it may also be an instance of a subclass
    member: str = ""  # the member's name, for an enum
    made_by: "tuple[model.Call, Frame] | None" = None  # the call of its class, if it keeps what that passes in


@dataclass(unsafe_hash=True, slots=True)
class Super:
    """The result of `super()`."""

    after: Definition  # the class after which lookup starts in the method resolution order
    receiver: Instance | Class


@dataclass(eq=False, slots=True)
class Frame:
    """The context in which expressions are evaluated: a module, class or function, and what is known of its call.

    The resolver creates one object for each context, so frames compare by identity.
    """

    definition: Definition
    receiver: Instance | Class | None = None  # the value of `self` or `cls`
    closure: "Frame | None" = None  # the frame of the enclosing function
    call: model.Call | None = None  # the call that supplies the arguments, which are evaluated in `caller`
    caller: "Frame | None" = None
    depth: int = 0  # the length of the chain of `caller` frames


@dataclass(unsafe_hash=True, slots=True)
class Function:
    """A Python function, or a bound method if it has a receiver."""

    definition: Definition
    receiver: Instance | Class | None = None
    wrapped: bool = False  # True if a wrapper may have changed the signature that callers see
    closure: Frame | None = None  # the frame of the enclosing function


@dataclass(unsafe_hash=True, slots=True)
class Partial:
    """A callable with some of its arguments already given, as `functools.partial` makes it."""

    inner: "Value"
    preset: model.Call


@dataclass(unsafe_hash=True, slots=True)
class NamesOf:
    """The result of `dir(owner)` or `vars(owner)`."""

    owner: "Value"


@dataclass(unsafe_hash=True, slots=True)
class Container:
    """A tuple, list, set or dict, with the frame in which its items are evaluated."""

    collection: model.Collection
    frame: Frame


@dataclass(unsafe_hash=True, slots=True)
class Native:
    """A function of a compiled extension module."""

    function: model.NativeFunction
    is_bound: bool = False  # True for a bound method, whose first parameter is already filled
    wrapped: bool = False


@dataclass(unsafe_hash=True, slots=True)
class External:
    """A name in a package that was not scanned."""

    name: str


@dataclass(unsafe_hash=True, slots=True)
class PlatformObject:
    """The framework's platform object, such as vllm's `current_platform`, or one of its test methods."""

    test: str = ""  # the method's name, such as `is_cuda`; empty for the object itself


@dataclass(unsafe_hash=True, slots=True)
class Dispatcher:
    """A function that a decorator has turned into a choice among registered implementations."""

    definition: Definition


@dataclass(unsafe_hash=True, slots=True)
class Missing:
    """A name that is proven not to exist, or a compiled module that cannot be imported."""

    name: str
    error: RaisedError
    proof: Absent
    path: str = ""  # the attributes that the code reads from it, such as `.silu`
    guarded: bool = False  # True if a `try`, `hasattr` or default protects the place where it is looked up
    unset_because: str = ""  # the fact that rules out the branch which would set it
    is_left_as_none: bool = False  # True if its import was caught, and the code goes on to use the None in its place


@dataclass(unsafe_hash=True, slots=True)
class Unbound:
    """A global on the branch that does not set it."""


@dataclass(unsafe_hash=True, slots=True)
class Unresolved:
    """A value that the resolver cannot determine.

    Its `weight` is `unscanned` if a fuller scan could determine it, `dynamic` if only running the code could, and
    `minor` if it is dynamic and also unlikely to be a kernel.
    """

    name: str
    reason: str
    weight: Literal["unscanned", "dynamic", "minor"] = "dynamic"
    library: str | None = None
    is_lacking: bool = False  # True for an attribute that a scanned class does not have


Value = (
    Data
    | Constant
    | Module
    | Class
    | Instance
    | Super
    | Function
    | Partial
    | NamesOf
    | Container
    | Native
    | External
    | PlatformObject
    | Dispatcher
    | Missing
    | Unbound
    | Unresolved
)


class Failure(NamedTuple):
    """A line that raises whenever it runs, for another reason than a call."""

    error: str  # the name of the exception
    scope: Definition
    guard: model.Guard
    line: int
    missing: Missing | None = None  # the name that it needs; None for a `raise` statement


class Remark(str):
    """A note that is shown in place of a condition, such as "replaced by X". It does not make a call conditional."""


class Maybe(NamedTuple):
    """One possible value of an expression, with the condition under which it occurs."""

    value: Value
    condition: str = ""  # the text of the tests that could not be decided
    inferred: bool = False  # True for a guess that may never occur, such as a subclass of an annotated type
    ruled_out: str = ""  # the reason why it cannot occur on this platform; empty if it can

    def then(self, inner: "Maybe") -> "Maybe":
        """Return `inner`, a value derived from this one, with this one's condition and flags where it has none."""
        _, condition, inferred, ruled_out = self
        if not (condition or inferred or ruled_out):
            return inner
        # Positional arguments are faster, and this runs millions of times.
        return Maybe(
            inner.value, inner.condition or condition, inferred or inner.inferred, ruled_out or inner.ruled_out
        )


RUN_TIME = "only a run can tell"
DATA = Maybe(Data())
ANY_VALUE = Maybe(Unresolved("", RUN_TIME, "minor"))


def live(options: Iterable[Maybe]) -> list[Value]:
    """Return the values that are not ruled out."""
    return [option.value for option in options if not option.ruled_out]


def through(options: Iterable[Maybe], step: Callable[[Value], Iterable[Maybe]]) -> Iterator[Maybe]:
    """Apply `step` to each possible value and yield the results, which inherit that value's condition and flags."""
    for option in options:
        if option.condition or option.inferred or option.ruled_out:
            yield from map(option.then, step(option.value))
        else:
            yield from step(option.value)


def texts(options: Iterable[Maybe]) -> list[str] | None:
    """Return the live values as strings, or None unless there are some and all of them are string constants."""
    values = live(options)
    strings = [value.value for value in values if isinstance(value, Constant) and isinstance(value.value, str)]
    if len(strings) < len(values) or not strings:
        return None
    return strings


def absorbs(handlers: Handlers, error: str) -> bool:
    """Tell whether the first `except` clause that matches this exception lets the code continue."""
    matching_names = {error, *(kind.__name__ for kind in getattr(builtins, error, Exception).__mro__)}
    for handler in handlers:
        if handler.exception in matching_names:
            return handler.carries_on
    return False


def surely_missing(options: Iterable[Maybe]) -> Missing | None:
    """Return the missing name that these options stand for, or None if there may be any other value."""
    possible = live(options)
    missing = [value for value in possible if isinstance(value, Missing)]
    if not possible or len(missing) < len(possible):
        return None
    return missing[0]


def wrapped(value: Value) -> Value:
    """Mark a function as wrapped, so that calls are not checked against its signature."""
    if isinstance(value, Partial):
        return wrapped(value.inner)
    if isinstance(value, Function | Native):
        return replace(value, wrapped=True)
    return value

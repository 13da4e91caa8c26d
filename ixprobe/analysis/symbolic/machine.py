"""The state of a symbolic execution: the calls in progress, the undecided tests around them, and what was reached."""

import builtins
import contextlib
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ixprobe.analysis.python.chains import Call
from ixprobe.analysis.python.graph import Graph
from ixprobe.analysis.python.leaves import Leaf
from ixprobe.analysis.python.values import Class, External, Module
from ixprobe.analysis.symbolic import operators
from ixprobe.analysis.symbolic.objects import (
    ABSENT,
    CONTAINERS,
    SCALARS,
    TENSOR,
    UNKNOWN,
    Arguments,
    Bound,
    Closure,
    Doubt,
    Object,
    OneOf,
    Perhaps,
    Scope,
    is_known,
    merged,
    object_of,
)

MOST_STEPS = 8_000_000  # a model of 94 MoE layers takes about one million


class TooLong(Exception):
    """The program has taken more than MOST_STEPS statements."""


@dataclass
class Raised(Exception):
    """An exception in the program that is being followed."""

    kinds: list[str]  # the names of its class and of that class's bases
    message: str
    place: Call


class Reached(NamedTuple):
    """An end that the program reaches: a kernel, a torch function, a missing name or a call that is not followed."""

    leaf: Leaf
    layer: Object | None  # the innermost layer that was at work
    method: str  # the last of that layer's methods on the way
    conditions: tuple[str, ...]  # the undecided tests on the way
    place: Call
    is_computing: bool  # False while layers are being made, when no test depends on a request
    is_one_of_several: bool  # True if the way to it has a call whose callee is one of several


class Refusal(NamedTuple):
    """An exception that nothing catches, and that depends on no undecided test."""

    error: Raised
    layer: Object | None


@dataclass(eq=False)
class Frame:
    """A call in progress."""

    scope: Scope
    function: Closure | None = None
    receiver: Any = None  # its first argument
    layer: Object | None = None
    method: str = ""
    line: int = 0
    returned: list[Any] = field(default_factory=list)
    yielded: list[Any] | None = None
    has_read_unset_state: bool = False  # True once it has read a global that only the program's start-up sets


def kinds_of(error: str) -> list[str]:
    """Return the name of an exception class with those of its bases."""
    return [error, *(kind.__name__ for kind in getattr(builtins, error, Exception).__mro__)]


class Machine(ABC):
    """The state, and the operations through which the layers of the executor call each other."""

    def __init__(self, graph: Graph, usual_tests: str) -> None:
        """`usual_tests` is a regular expression for the undecided tests that every run passes at some step."""
        self.graph = graph
        self.resolver = graph.resolver
        self.frames: list[Frame] = []
        self.doubts: list[Doubt] = []
        self.handlers: list[str] = []  # the exceptions that the `try` statements in progress catch and survive
        self.is_computing = False  # False while layers are being made, True while they run
        self.reached: list[Reached] = []
        self.refusals: list[Refusal] = []
        self.suspected: list[Raised] = []
        self.layers_run: set[Object] = set()
        self.steps = 0
        self.helpers: dict[str, Callable[..., Any]] = {}  # our own functions that a program may call, by dotted name
        self._usual_tests = re.compile(usual_tests)
        self._depths: dict[int, tuple[Any, int]] = {}  # by id: a list that was made under doubts, and their number

    @abstractmethod
    def call(self, callee: Any, arguments: Arguments, label: str = "") -> Any:
        """Return the result of a call. `label` is the callee as it is written."""

    @abstractmethod
    def find_attribute(self, owner: Any, name: str) -> Any:
        """Return an attribute; ABSENT or the resolver's `Missing` if it is surely not there."""

    @abstractmethod
    def attribute(self, owner: Any, name: str) -> Any:
        """Return an attribute as a read of it does, which may fail."""

    @abstractmethod
    def set_attribute(self, owner: Any, name: str, value: Any) -> None: ...

    @abstractmethod
    def look_up(self, scope: Scope, name: str) -> Any: ...

    @abstractmethod
    def lineage(self, cls: Class) -> list[str]:
        """Return the dotted names of a class and of all its bases."""

    @abstractmethod
    def enum_members(self, cls: Class) -> dict[str, Any] | None:
        """Return the members of an enum by name, or None for another class."""

    @abstractmethod
    def translated(self, value: Any) -> Any:
        """Return what a value of the resolver stands for here."""

    @property
    def frame(self) -> Frame:
        return self.frames[-1]

    @property
    def place(self) -> Call:
        """Return the line of the stack that is being followed. A stand-in's line would mean nothing to the user."""
        frames = (frame for frame in reversed(self.frames) if frame.scope.definition.module.file)
        frame = next(frames, self.frame)
        return Call(frame.scope.definition, frame.line)

    @property
    def conditions(self) -> tuple[str, ...]:
        return tuple(doubt.text for doubt in self.doubts if doubt.text)

    def invoke(self, callee: Any, *positional: Any) -> Any:
        return self.call(callee, Arguments(list(positional), {}))

    def special_method(self, value: Any, name: str, *positional: Any) -> Any:
        """Call a method such as `__len__`. Return ABSENT if no scanned class of the value defines it."""
        method = self.find_attribute(value, name) if isinstance(value, Object) else None
        return self.invoke(method, *positional) if isinstance(method, Bound) else ABSENT

    def doubt(self, text: str, lasts_until: str = "") -> Doubt:
        return Doubt("" if self._usual_tests.search(text) else text, lasts_until)

    @contextlib.contextmanager
    def doubting(self, text: str, *, is_a_choice: bool = False) -> Iterator[None]:
        """Follow the code in a `with` block as depending on an undecided test. Doubts from early exits outlast it."""
        depth = len(self.doubts)
        self.doubts.append(self.doubt(text)._replace(is_a_choice=is_a_choice))
        try:
            yield
        finally:
            del self.doubts[depth]

    def for_each(self, choice: OneOf, step: Callable[[Any], Any], text: str = "") -> Any:
        """Take a step with each alternative but None, and merge the results of those that do not raise."""
        results = []
        options = [option for option in choice.alternatives if option is not None]
        if len(options) == 1:
            text = ""
        for option in options:
            with contextlib.suppress(Raised), self.doubting(text, is_a_choice=bool(text)):
                results.append(step(option))
        return merged(results)

    def note_birth(self, made: list[Any]) -> list[Any]:
        if self.doubts:
            self._depths[id(made)] = (made, len(self.doubts))
        return made

    def is_older_than_a_doubt(self, value: Any) -> bool:
        """Tell whether a change to an object or a container may not happen, although the thing itself exists."""
        if isinstance(value, Object):
            return tuple(self.doubts) != value.doubts[: len(self.doubts)]
        return len(self.doubts) > self._depths.get(id(value), (None, 0))[1]

    def catches(self, kinds: list[str]) -> bool:
        return any(kind in self.handlers for kind in kinds)

    def suppressing(self, error: str, step: Callable[[], Any], default: Any, *, is_seen: bool = True) -> Any:
        """Return the result of a step, or a default if it raises this error. `is_seen`: the program catches it."""
        depth = len(self.handlers)
        self.handlers += [error] if is_seen else []
        try:
            return step()
        except Raised as raised:
            if error not in raised.kinds:
                raise
            return default
        finally:
            del self.handlers[depth:]

    def reach(self, leaf: Leaf) -> None:
        """Record an end. One that raises is thrown if something catches it; if not, the rest is followed."""
        if leaf.raises and self.catches(kinds_of(leaf.error)):
            raise Raised(kinds_of(leaf.error), leaf.name, self.place)
        if leaf.raises or self.is_computing:
            frame = self.frame
            is_chosen = any(doubt.is_a_choice for doubt in self.doubts)
            self.reached.append(
                Reached(leaf, frame.layer, frame.method, self.conditions, self.place, self.is_computing, is_chosen)
            )

    def slip(self, error: str) -> Any:
        """Handle an error such as a KeyError, which may as well come from something that was not followed."""
        if self.catches(kinds_of(error)):
            raise Raised(kinds_of(error), "", self.place)
        return UNKNOWN

    def suspect(self, error: str | None) -> None:
        """Note an error that making a layer surely meets here, unless code that was not followed set the values."""
        if error and not self.is_computing and not self.doubts and not self.catches(kinds_of(error)):
            self.suspected.append(Raised(kinds_of(error), "", self.place))

    def truth(self, value: Any) -> bool | None:
        if isinstance(value, list | tuple) and value:
            return True if any(not isinstance(item, Perhaps) for item in value) else None
        if isinstance(value, (*SCALARS, *CONTAINERS, range)):
            return bool(value)
        if isinstance(value, OneOf):
            return operators.unanimous(map(self.truth, value.alternatives))
        if isinstance(value, Object):
            for name in ("__bool__", "__len__"):
                answer = self.special_method(value, name)
                if answer is not ABSENT:
                    return self.truth(answer)
        if isinstance(value, Object | Closure | Bound | Class | Module) or operators.is_dtype(value):
            return True
        return None

    def items_of(self, value: Any) -> list[Any] | None:
        """Return what iterating over a value yields, or None if that is not known."""
        if isinstance(value, range) and value[operators.LONGEST :]:
            return None
        if isinstance(value, set | frozenset):
            return sorted(value, key=self.text_of)  # so that no answer depends on hashes
        if isinstance(value, (*CONTAINERS, range, str)):
            return list(value)
        if isinstance(value, Class):
            members = self.enum_members(value)
            return None if members is None else list(members.values())
        if isinstance(value, OneOf):
            lists = [self.items_of(option) for option in value.alternatives if option is not None]
            return [Perhaps(item) for items in lists for item in items or [TENSOR]]
        if isinstance(value, Object):
            return self.items_of(self.special_method(value, "__iter__"))
        return None

    def text_of(self, value: Any, depth: int = 3) -> str:
        """Return a value as a message would print it, with "..." for what is not known."""
        instance = object_of(value)
        if instance and "_value_" in instance.fields:
            return str(value) if isinstance(value, str) else f"{instance.title}.{instance.fields['name']}"
        if isinstance(value, list | tuple | set | frozenset) and depth:
            return f"[{', '.join(self.text_of(item, depth - 1) for item in (self.items_of(value) or [])[:50])}]"
        if isinstance(value, SCALARS) and (isinstance(value, str) or operators.size_of(value) < 4096):
            return str(value)
        if isinstance(value, External):
            return value.name
        if isinstance(value, Class):
            return value.definition.short_name
        return instance.title if instance and is_known(value) else "..."

"""The model of Python code that the resolver evaluates: expressions, their conditions, and their scopes.

A local variable does not appear by name. Each use of it is replaced with the expression that was assigned to it. Where
two branches join, that is an `Either` of both values, each guarded by its branch's condition.
"""

import ast
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal as OneOf
from typing import NamedTuple

from ixprobe.formats.python.lines import Lines
from ixprobe.support.text import has_word

ANY_NAME = "*"  # in a patch or in `__all__`, the stand-in for a name that is computed at run time


class Expression:
    """The base class of all expressions. They compare by identity, which is the key for cached results."""

    __slots__ = ()


@dataclass(eq=False, slots=True)
class Literal(Expression):
    """A constant, such as a string, a number or None."""

    value: object


@dataclass(eq=False, slots=True)
class Plain(Expression):
    """Ordinary data: a value that is not callable, and has no methods worth following."""


@dataclass(eq=False, slots=True)
class Anything(Expression):
    """A value about which nothing is known."""


PLAIN, ANYTHING, NONE = Plain(), Anything(), Literal(None)


@dataclass(eq=False, slots=True)
class Name(Expression):
    """A name that its own scope has not bound: a variable of an enclosing function, a global or a builtin."""

    name: str


@dataclass(eq=False, slots=True)
class Unbound(Expression):
    """A variable that was deleted, or that this branch does not assign."""

    name: str


@dataclass(eq=False, slots=True)
class Parameter(Expression):
    """A function's parameter."""

    name: str
    place: int | None  # its position, from 0; None for a keyword-only parameter
    annotation: Expression | None = None
    default: Expression | None = None


@dataclass(eq=False, slots=True)
class Import(Expression):
    """A module, by its absolute name."""

    module: str


@dataclass(eq=False, slots=True)
class ImportFrom(Expression):
    """The result of `from module import name`."""

    module: str
    name: str


@dataclass(eq=False, slots=True)
class Defined(Expression):
    """The function or class that a `def`, `lambda` or `class` creates."""

    definition: "Definition"


@dataclass(eq=False, slots=True)
class Attribute(Expression):
    """`owner.name`."""

    owner: Expression
    name: str


@dataclass(eq=False, slots=True)
class Item(Expression):
    """`container[key]`."""

    container: Expression
    key: Expression


@dataclass(eq=False, slots=True)
class Element(Expression):
    """Any value that iterating over a container yields."""

    container: Expression


@dataclass(eq=False, slots=True)
class Collection(Expression):
    """A tuple, list, set or dict."""

    items: list[Expression]
    keys: list[Expression] | None = None  # a dict's keys
    is_whole: bool = False  # True if it has exactly these items, in this order


@dataclass(eq=False, slots=True, kw_only=True)
class Prefix(Collection):
    """`container[:length]`. Its `items` stand for the result where the container is no constant."""

    container: Expression
    length: int


@dataclass(eq=False, slots=True)
class Call(Expression):
    """The result of a call."""

    callee: Expression
    arguments: list[Expression] = field(default_factory=list)
    keywords: dict[str, Expression] = field(default_factory=dict)
    is_spread: bool = False  # True if `*args` or `**kwargs` hides some arguments

    def argument(self, place: int | None, keyword: str = "") -> Expression | None:
        """Return the argument at a position, or else the one passed by this keyword, or else None."""
        if place is not None and 0 <= place < len(self.arguments):
            return self.arguments[place]
        return self.keywords.get(keyword)


@dataclass(eq=False, slots=True)
class Super(Expression):
    """The result of `super()`."""

    after: Expression | None  # its first argument: the class after which the method lookup starts


@dataclass(eq=False, slots=True)
class Wrapped(Expression):
    """A function behind a wrapper that may change its signature."""

    inner: Expression


@dataclass(eq=False, slots=True)
class Partial(Expression):
    """The result of `functools.partial`."""

    inner: Expression
    preset: Call  # the arguments that it adds to every call


@dataclass(eq=False, slots=True)
class Annotated(Expression):
    """A value with a type annotation. The annotation is the fallback when the value cannot be resolved."""

    value: Expression
    annotation: Expression


@dataclass(eq=False, slots=True)
class InstanceOf(Expression):
    """Any instance of the class `kind`."""

    kind: Expression


@dataclass(eq=False, slots=True)
class SubclassOf(Expression):
    """The class `kind` or any subclass of it, as in the annotation `type[kind]`."""

    kind: Expression


@dataclass(eq=False, slots=True)
class Not(Expression):
    """`not operand`."""

    operand: Expression


@dataclass(eq=False, slots=True)
class Logic(Expression):
    """An `and` or an `or` of several operands."""

    is_and: bool
    operands: list[Expression]


@dataclass(eq=False, slots=True)
class Compare(Expression):
    """A comparison of two values."""

    left: Expression
    operator: str  # the name of the operator's class in `ast`, such as NotEq
    right: Expression


@dataclass(eq=False, slots=True)
class Spelled(Expression):
    """A part of a condition together with its source text, by which `--assume` can give it a value."""

    text: str
    inner: Expression


@dataclass(eq=False, slots=True)
class Succeeds(Expression):
    """The condition that the body of a `try` or `with suppress(...)`, which has these imports, raises nothing."""

    imports: list[Expression]
    handlers: "Handlers"


@dataclass(eq=False, slots=True)
class NativeFunction(Expression):
    """A function of a compiled module."""

    name: str
    signatures: tuple[str, ...]
    library: str
    symbol: str = ""
    symbol_library: str = ""


@dataclass(eq=False, slots=True)
class SeenFunction(Expression):
    """A Python function that importing a module revealed, identified by the line where its code starts."""

    module: str
    name: str
    line: int
    note: str


class Handler(NamedTuple):
    """One exception class that an `except` clause or `suppress(...)` catches."""

    exception: str
    carries_on: bool  # False if the handler always raises or exits


Handlers = tuple[Handler, ...]  # in the order in which they are tried


@dataclass(frozen=True, eq=False, slots=True)
class Condition:
    """A test, and the outcome that it must have."""

    test: Expression
    holds: bool
    text: str  # its source text; empty if it chooses no alternative, as with a check of the arguments
    is_a_handler: bool = False  # True for an `except` clause


@dataclass(frozen=True, eq=False, slots=True)
class Guard:
    """The conditions under which some code runs, outermost first, and the handlers that catch its exceptions."""

    conditions: tuple[Condition, ...] = ()
    handlers: Handlers = ()
    managers: tuple[Expression, ...] = ()  # the context managers around it, which may swallow an exception too

    def under(self, condition: Condition) -> "Guard":
        """Return this guard with one more condition."""
        return Guard((*self.conditions, condition), self.handlers, self.managers)

    def caught_by(self, handlers: Handlers) -> "Guard":
        """Return this guard with the handlers of an inner `try`, which are tried first."""
        return Guard(self.conditions, handlers + self.handlers, self.managers)


ALWAYS = Guard()


@dataclass(eq=False, slots=True)
class Guarded(Expression):
    """A value that applies only under a guard."""

    inner: Expression
    guard: Guard


@dataclass(eq=False, slots=True)
class Either(Expression):
    """Any one of several values."""

    options: list[Expression]


def choice(when: Condition, then: Expression, otherwise: Condition, other: Expression) -> Either:
    """Build the value that is `then` under the condition `when`, and `other` under `otherwise`."""
    return Either([Guarded(then, Guard((when,))), Guarded(other, Guard((otherwise,)))])


class Binding(NamedTuple):
    """One assignment, definition or import of a name."""

    value: Expression
    line: int  # 0 for a name that is not from the source (see `runtime_names`)
    guard: Guard = ALWAYS


class CallSite(NamedTuple):
    """A call, and where it is made."""

    call: Call
    guard: Guard
    line: int
    label: str  # the callee as written, if that is a dotted name


class ImportSite(NamedTuple):
    """An imported module or name, and where it is imported."""

    value: Expression
    guard: Guard
    line: int


class Read(NamedTuple):
    """An attribute access, and where it is made."""

    value: Attribute
    guard: Guard
    line: int
    is_in_annotation: bool = False


class NameRead(NamedTuple):
    """A read of a global, a builtin or a variable of an enclosing function, and where it is made."""

    value: Name
    guard: Guard
    line: int
    is_in_annotation: bool = False


class Operation(NamedTuple):
    """Syntax for which Python calls special methods of an object, such as `with` or `+`, and where it is."""

    subject: Expression
    methods: tuple[str, ...]
    guard: Guard
    line: int


class Write(NamedTuple):
    """An assignment to an attribute, which may run a property's setter, and where it is made."""

    owner: Expression
    name: str
    guard: Guard
    line: int


class Raise(NamedTuple):
    """A `raise` statement."""

    exception: str
    guard: Guard
    line: int


class Star(NamedTuple):
    """A `from module import *` statement."""

    module: str
    guard: Guard
    line: int


class Patch(NamedTuple):
    """An assignment `owner.name = value`, where the owner is not `self`."""

    owner: Expression
    name: str
    value: Expression
    guard: Guard = ALWAYS
    line: int = 0


class Store(NamedTuple):
    """A `container[key] = value` or a call such as `container.append(value)`, on a non-local container."""

    container: Expression
    value: Expression


@dataclass(eq=False)
class Body:
    """The names that a module, class or function binds, and what its statements do."""

    names: dict[str, Expression] = field(default_factory=dict)  # each name's value, as code that runs later sees it
    bindings: dict[str, list[Binding]] = field(default_factory=dict)  # every binding of each name, in order
    stars: list[Star] = field(default_factory=list)
    calls: list[CallSite] = field(default_factory=list)
    imports: list[ImportSite] = field(default_factory=list)
    reads: list[Read] = field(default_factory=list)
    name_reads: list[NameRead] = field(default_factory=list)
    writes: list[Write] = field(default_factory=list)
    operations: list[Operation] = field(default_factory=list)
    raises: list[Raise] = field(default_factory=list)
    temporaries: set[str] = field(default_factory=set)  # bound by a comprehension, an `except` or a `case`
    returns: list[Expression] = field(default_factory=list)
    fields: dict[str, list[Expression]] = field(default_factory=dict)  # the attributes that it sets on `self`
    patches: list[Patch] = field(default_factory=list)
    stores: list[Store] = field(default_factory=list)
    inner: list["Definition"] = field(default_factory=list)  # the classes and functions defined directly in it
    exported: list[str] | None = None  # the names in `__all__`, if it has one
    promises: Expression | None = None  # the return annotation
    only_raises: str = ""  # the name of the exception, if it does nothing but raise that
    seen: set[str] = field(default_factory=set)  # names whose run-time value is known, and overrides stars and patches

    @property
    def is_stub(self) -> bool:
        """Tell whether it does nothing but raise NotImplementedError."""
        return self.only_raises == "NotImplementedError"

    def bind_seen(self, name: str, value: Expression) -> None:
        """Bind a name to a value that was observed by importing the module, or read from its machine code."""
        self.names[name] = value
        self.bindings.setdefault(name, []).append(Binding(value, line=0))
        self.seen.add(name)


class Decorator(NamedTuple):
    """A decorator of a function or class."""

    name: str  # as written, without its arguments
    value: Expression


@dataclass(eq=False, kw_only=True)
class Definition:
    """A module, class or function. Its body is read when it is first needed."""

    kind: OneOf["module", "class", "function"]
    short_name: str
    parent: "Definition | None" = None
    read_body: Callable[["Definition"], Body] = lambda _: Body()
    node: ast.AST | None = None  # its syntax tree; None if it has no source
    line: int = 0
    span: tuple[int, int] = (0, 0)  # the first line, including decorators, and the last line
    guard: Guard = ALWAYS  # the guard around the `def` or `class` statement
    decorators: list[Decorator] = field(default_factory=list)
    # For a class:
    bases: list[Expression] = field(default_factory=list)
    base_names: list[str] = field(default_factory=list)
    metaclass: Expression | None = None
    # For a function:
    spell_signature: Callable[[], str] = str  # formats the signature on demand
    receiver: str | None = None  # the name of a method's first parameter, usually self or cls
    # For a module:
    file: str = ""
    lines: Lines | None = None
    why_open: str = ""  # the reason why it may have names that were not read; empty if there is none
    was_imported: bool = False

    @cached_property
    def name(self) -> str:
        """Return the full dotted name, which starts with the module's."""
        if self.parent is None:
            return self.short_name
        return f"{self.parent.name}.{self.short_name}"

    @cached_property
    def module(self) -> "Definition":
        if self.parent is None:
            return self
        return self.parent.module

    @cached_property
    def body(self) -> Body:
        return self.read_body(self)

    @cached_property
    def signature(self) -> str:
        return self.spell_signature()

    @property
    def is_class(self) -> bool:
        return self.kind == "class"

    @property
    def is_function(self) -> bool:
        return self.kind == "function"

    def is_decorated(self, *names: str) -> bool:
        """Tell whether the last part of any decorator's dotted name is one of `names`."""
        return any(decorator.name.rpartition(".")[2] in names for decorator in self.decorators)

    def may_mention(self, text: str) -> bool:
        """Tell whether the source contains a text, or is unavailable. This is much cheaper than reading the body."""
        lines = self.module.lines
        return lines is None or lines.have(text, *self.span)

    def has_word(self, word: str) -> bool:
        """Tell whether the source contains a whole word, or is unavailable."""
        lines = self.module.lines
        return lines is None or has_word(lines.between(*self.span), word)

    def walk(self, mentioning: str = "") -> Iterator["Definition"]:
        """Yield this definition and all those nested in it, except those whose source lacks `mentioning`."""
        if self.may_mention(mentioning):
            yield self
            for inner in self.body.inner:
                yield from inner.walk(mentioning)


def unguarded(expression: Expression) -> Expression:
    """Return the expression without the guards around it."""
    while isinstance(expression, Guarded):
        expression = expression.inner
    return expression

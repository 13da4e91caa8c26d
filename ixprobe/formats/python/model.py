"""Python code as the resolver sees it: typed expressions, the conditions around them, and the scopes that hold them.

A local variable does not appear by name. Each use of it is the expression that reaches there, and where two branches
meet, that is an `Either` of both, each under its test.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal as OneOf
from typing import NamedTuple

from ixprobe.formats.python.lines import Lines
from ixprobe.support.text import has_word

ANY_NAME = "*"  # in a patch or in `__all__`: a name that is computed


class Expression:
    """Each is its own identity, which is what answers about it are kept by."""

    __slots__ = ()


@dataclass(eq=False, slots=True)
class Literal(Expression):
    value: object


@dataclass(eq=False, slots=True)
class Plain(Expression):
    """Data that is no function, and has none worth following."""


@dataclass(eq=False, slots=True)
class Anything(Expression):
    pass


PLAIN, ANYTHING, NONE = Plain(), Anything(), Literal(None)


@dataclass(eq=False, slots=True)
class Name(Expression):
    """One that its own scope has not bound: an enclosing function's, a global or a builtin."""

    name: str


@dataclass(eq=False, slots=True)
class Unbound(Expression):
    """A variable on the branch that does not set it."""

    name: str


@dataclass(eq=False, slots=True)
class Parameter(Expression):
    name: str
    place: int | None  # None where it is only given by keyword
    annotation: Expression | None = None
    default: Expression | None = None


@dataclass(eq=False, slots=True)
class Import(Expression):
    module: str


@dataclass(eq=False, slots=True)
class ImportFrom(Expression):
    module: str
    name: str


@dataclass(eq=False, slots=True)
class Defined(Expression):
    definition: "Definition"


@dataclass(eq=False, slots=True)
class Attribute(Expression):
    owner: Expression
    name: str


@dataclass(eq=False, slots=True)
class Item(Expression):
    container: Expression
    key: Expression


@dataclass(eq=False, slots=True)
class Element(Expression):
    """What a loop takes from a container."""

    container: Expression


@dataclass(eq=False, slots=True)
class Collection(Expression):
    """A tuple, list, set or dict. One that `is_whole` has just these items, in this order."""

    items: list[Expression]
    keys: list[Expression] | None = None
    is_whole: bool = False


@dataclass(eq=False, slots=True)
class Call(Expression):
    callee: Expression
    arguments: list[Expression] = field(default_factory=list)
    keywords: dict[str, Expression] = field(default_factory=dict)
    is_spread: bool = False  # * or ** hides some arguments

    def argument(self, place: int | None, keyword: str = "") -> Expression | None:
        if place is not None and 0 <= place < len(self.arguments):
            return self.arguments[place]
        return self.keywords.get(keyword)


@dataclass(eq=False, slots=True)
class Super(Expression):
    after: Expression | None


@dataclass(eq=False, slots=True)
class Wrapped(Expression):
    """A function whose signature may no longer be the one that a caller meets."""

    inner: Expression


@dataclass(eq=False, slots=True)
class Annotated(Expression):
    """Where the value cannot be told, it is what the annotation allows."""

    value: Expression
    annotation: Expression


@dataclass(eq=False, slots=True)
class InstanceOf(Expression):
    kind: Expression


@dataclass(eq=False, slots=True)
class SubclassOf(Expression):
    kind: Expression


@dataclass(eq=False, slots=True)
class Not(Expression):
    operand: Expression


@dataclass(eq=False, slots=True)
class Logic(Expression):
    is_and: bool
    operands: list[Expression]


@dataclass(eq=False, slots=True)
class Compare(Expression):
    left: Expression
    operator: str  # the name of its class in `ast`
    right: Expression


@dataclass(eq=False, slots=True)
class Spelled(Expression):
    """Part of a test, with its words in the source, by which a user can assume its value."""

    text: str
    inner: Expression


@dataclass(eq=False, slots=True)
class Succeeds(Expression):
    """The test of a `try`: whether its body, with these imports, runs to its end."""

    imports: list[Expression]
    handlers: "Handlers"


@dataclass(eq=False, slots=True)
class NativeFunction(Expression):
    name: str
    signatures: tuple[str, ...]
    library: str
    symbol: str = ""
    symbol_library: str = ""


@dataclass(eq=False, slots=True)
class SeenFunction(Expression):
    """One that an import showed, known by where its code starts."""

    module: str
    name: str
    line: int
    note: str


class Handler(NamedTuple):
    exception: str
    carries_on: bool


Handlers = tuple[Handler, ...]  # in the order in which they are tried


@dataclass(frozen=True, eq=False, slots=True)
class Condition:
    test: Expression
    holds: bool
    text: str  # in the source's words; empty for one that selects nothing, such as a check of the arguments


@dataclass(frozen=True, eq=False, slots=True)
class Guard:
    """What must hold for some code to run, outermost first, and what catches its errors."""

    conditions: tuple[Condition, ...] = ()
    handlers: Handlers = ()

    def under(self, condition: Condition) -> "Guard":
        return Guard((*self.conditions, condition), self.handlers)

    def caught_by(self, handlers: Handlers) -> "Guard":
        return Guard(self.conditions, handlers + self.handlers)


ALWAYS = Guard()


@dataclass(eq=False, slots=True)
class Guarded(Expression):
    inner: Expression
    guard: Guard


@dataclass(eq=False, slots=True)
class Either(Expression):
    options: list[Expression]


def choice(when: Condition, then: Expression, otherwise: Condition, other: Expression) -> Either:
    return Either([Guarded(then, Guard((when,))), Guarded(other, Guard((otherwise,)))])


class Binding(NamedTuple):
    value: Expression
    line: int  # 0 for what only an import showed
    guard: Guard = ALWAYS


class CallSite(NamedTuple):
    call: Call
    guard: Guard
    line: int
    label: str  # the callee as written, if that is a dotted name


class ImportSite(NamedTuple):
    value: Expression
    guard: Guard
    line: int


class Read(NamedTuple):
    value: Attribute
    guard: Guard
    line: int


class Star(NamedTuple):
    module: str
    guard: Guard
    line: int


class Patch(NamedTuple):
    """`owner.name = value`, on something other than self."""

    owner: Expression
    name: str
    value: Expression
    guard: Guard = ALWAYS
    line: int = 0


class Store(NamedTuple):
    """`container[key] = value`, or an `append`, on what is no local variable."""

    container: Expression
    value: Expression


@dataclass(eq=False)
class Body:
    names: dict[str, Expression] = field(default_factory=dict)  # as code that runs later finds them
    bindings: dict[str, list[Binding]] = field(default_factory=dict)  # every one
    stars: list[Star] = field(default_factory=list)
    calls: list[CallSite] = field(default_factory=list)
    imports: list[ImportSite] = field(default_factory=list)
    reads: list[Read] = field(default_factory=list)
    returns: list[Expression] = field(default_factory=list)
    fields: dict[str, list[Expression]] = field(default_factory=dict)  # set on self
    patches: list[Patch] = field(default_factory=list)
    stores: list[Store] = field(default_factory=list)
    inner: list["Definition"] = field(default_factory=list)
    exported: list[str] | None = None
    promises: Expression | None = None  # the return annotation
    is_stub: bool = False
    seen: set[str] = field(default_factory=set)  # the names that an import settled

    def bind_seen(self, name: str, value: Expression) -> None:
        self.names[name] = value
        self.bindings.setdefault(name, []).append(Binding(value, line=0))
        self.seen.add(name)


class Decorator(NamedTuple):
    name: str  # as written, without its arguments
    value: Expression


@dataclass(eq=False, kw_only=True)
class Definition:
    """A module, class or function. Its body is read when it is first needed."""

    kind: OneOf["module", "class", "function"]
    short_name: str
    parent: "Definition | None" = None
    read_body: Callable[["Definition"], Body] = lambda _: Body()
    line: int = 0
    span: tuple[int, int] = (0, 0)  # its first line, with decorators, and its last
    guard: Guard = ALWAYS  # under which it is defined
    decorators: list[Decorator] = field(default_factory=list)
    # A class's.
    bases: list[Expression] = field(default_factory=list)
    base_names: list[str] = field(default_factory=list)
    # A function's.
    spell_signature: Callable[[], str] = str
    receiver: str | None = None
    # A module's.
    file: str = ""
    lines: Lines | None = None
    why_open: str = ""  # why it may have names that were not read
    was_imported: bool = False

    @cached_property
    def name(self) -> str:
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
        body = self.read_body(self)
        self.read_body = lambda _: body  # which lets go of the syntax tree
        return body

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
        return any(each.name.rpartition(".")[2] in names for each in self.decorators)

    def may_mention(self, text: str) -> bool:
        """This spares reading the bodies that cannot matter."""
        lines = self.module.lines
        return lines is None or lines.have(text, *self.span)

    def has_word(self, word: str) -> bool:
        lines = self.module.lines
        return lines is None or has_word(lines.between(*self.span), word)

    def walk(self, mentioning: str = "") -> Iterator["Definition"]:
        if self.may_mention(mentioning):
            yield self
            for inner in self.body.inner:
                yield from inner.walk(mentioning)


def unguarded(expression: Expression) -> Expression:
    while isinstance(expression, Guarded):
        expression = expression.inner
    return expression

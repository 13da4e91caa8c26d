"""The stored outline of a module: what each scope binds, calls and returns. docs/report-format.md gives the forms."""

from typing import Any, NamedTuple, TypedDict

# DATA, OPAQUE, a dotted name, or a list that starts with its form, such as ["from", module, name].
Expression = Any
DATA = 0  # a value that is no function and has none worth following
OPAQUE = 1  # a value that could be anything

Binding = list[Any]  # expression, index into `contexts`, line
Call = list[Any]  # callee, positional count (-1 with * or **), keywords, index into `contexts`, line
Context = list[Any]  # condition, exceptions that a handler absorbs, names under a hasattr test

ANY_NAME = "*"  # in a patch or in `exported`: a name that is computed
ALWAYS = 0  # the context of code that is under no condition
AT_RUN_TIME = 10**9  # the line of a binding that only an import showed
AFTER_IMPORT = AT_RUN_TIME + 1


class Scope(TypedDict, total=False):
    name: str
    line: int
    span: list[int]  # first line, with decorators, and last
    names: dict[str, list[Binding]]
    contexts: list[Context]
    calls: list[Call]
    decorators: list[Expression]
    # functions
    signature: str
    receiver: str
    returns: list[Binding]
    promises: Expression  # the return annotation
    attributes: dict[str, list[Binding]]  # set on the receiver
    patches: list[list[Any]]  # owner, attribute, binding: set on something imported
    stub: bool
    # classes
    bases: list[Expression]
    # modules
    file: str
    stars: list[Binding]
    submodules: list[str]  # those that an `import a.b` names
    exported: list[str]
    open: str  # why it may have names that the outline lacks
    imported: bool
    ops: list[list[str]]  # name, schema, function
    unread_ops: list[str]  # the namespace of each registration whose name is computed; empty if that is too


class OutlineRow(NamedTuple):
    """The middle columns let a reader find a module without parsing every outline."""

    module: str
    bases: str
    patches: str
    ops: str  # the ops that it calls or registers
    outline: str


class SourceRow(NamedTuple):
    module: str
    lines: str  # a JSON list, in which every line outside a function is empty


def in_force(bindings: list[Binding], line: int = AFTER_IMPORT) -> list[Binding]:
    """Of the bindings before a line, those from the last unconditional one on."""
    earlier = [binding for binding in bindings if binding[2] < line]
    start = max((place for place, binding in enumerate(earlier) if binding[1] == ALWAYS), default=0)
    return earlier[start:]


def is_import(expression: Expression) -> bool:
    return isinstance(expression, list) and expression[0] in ("import", "from")

"""The form of a call: which values a candidate takes, and in which order. It is parsed and never evaluated."""

import ast
import fnmatch
from collections.abc import Sequence
from dataclasses import dataclass, field

from ixprobe import profiles
from ixprobe.analysis.binding.verification.operations import Operation
from ixprobe.formats.python import syntax
from ixprobe.support.errors import InputError
from ixprobe.support.text import choices_hint

Literal = bool | int | float | str | None
_EXAMPLE = 'write names and plain values, such as "x, weight, out, eps=eps"; or FILE.py:FUNCTION; or reference'


@dataclass(frozen=True)
class Argument:
    name: str | None  # a parameter or a helper of the operation; None for a literal
    literal: Literal = None
    keyword: str | None = None

    def __str__(self) -> str:
        value = self.name or repr(self.literal)
        return f"{self.keyword}={value}" if self.keyword else value


@dataclass(frozen=True)
class Form:
    arguments: list[Argument]
    parameters: list[str] = field(default_factory=list)  # it fits a function whose parameters start so
    finish: str | None = None  # a helper that completes the kernel's work
    fixed: dict[str, bool] = field(default_factory=dict)  # the flags that the kernel cannot be told, and how it acts
    schema: str | None = None
    is_confirmed: bool = True

    def __str__(self) -> str:
        return spelled(self.arguments)


def spelled(arguments: Sequence[Argument]) -> str:
    return ", ".join(map(str, arguments))


def _literal(node: ast.expr) -> Literal:
    try:
        value = ast.literal_eval(node)
    except (ValueError, TypeError) as error:
        raise InputError(f"{ast.unparse(node)} is no name or plain value; {_EXAMPLE}") from error
    if not isinstance(value, bool | int | float | str | None) or repr(value).endswith("inf"):
        raise InputError(f"{ast.unparse(node)} is no name or plain value; {_EXAMPLE}")
    return value


def _argument(node: ast.expr, keyword: str | None, operation: Operation) -> Argument:
    if not isinstance(node, ast.Name):
        return Argument(None, _literal(node), keyword)
    given = set(operation.parameters)
    known = [*operation.parameters, *(name for name, needs in operation.helpers.items() if given.issuperset(needs))]
    if node.id not in known:
        raise InputError(f"{operation.name} has no value named {node.id}{choices_hint(node.id, known)}")
    return Argument(node.id, keyword=keyword)


def parse_arguments(text: str, operation: Operation) -> list[Argument]:
    """Parse an argument list, such as `x, weight, out, eps`."""
    try:
        body = syntax.parse(f"call({text})", "call").body
    except (*syntax.NOT_PARSED, MemoryError) as error:
        raise InputError(f"it is no argument list; {_EXAMPLE}") from error
    call = body[0].value if len(body) == 1 and isinstance(body[0], ast.Expr) else None
    if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name):
        raise InputError(f"it is no argument list; {_EXAMPLE}")
    keywords = [keyword.arg for keyword in call.keywords]
    if None in keywords or len(set(keywords)) < len(keywords):
        raise InputError(f"it has ** or a repeated keyword; {_EXAMPLE}")
    positional = [_argument(node, None, operation) for node in call.args]
    return positional + [_argument(keyword.value, keyword.arg, operation) for keyword in call.keywords]


def own_form(operation: Operation) -> Form:
    return Form([Argument(name) for name in operation.parameters])


def known_forms(name: str, operation: Operation) -> list[Form]:
    """Return the profiles' forms for a function or an op of this name, in the order in which they are tried."""
    forms = []
    for known in profiles.kernel_forms():
        if known.operation == operation.name and any(fnmatch.fnmatchcase(name, glob) for glob in known.names):
            arguments = parse_arguments(known.call, operation)
            forms.append(Form(arguments, known.parameters, known.finish, known.fixed, known.schema, known.confirmed))
    return forms


def operation_of(name: str) -> str | None:
    """Return the operation that a function or an op of this name computes, if a profile knows it."""
    for known in profiles.kernel_forms():
        if any(fnmatch.fnmatchcase(name, glob) for glob in known.names):
            return known.operation
    return None

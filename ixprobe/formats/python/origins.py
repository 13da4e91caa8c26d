"""The names from which an expression may have its value, as far as its own scope tells."""

from collections.abc import Iterable

from ixprobe.formats.python import model
from ixprobe.formats.python.model import Expression
from ixprobe.support.graphs import closure


def _sources(expression: Expression) -> Iterable[Expression]:
    """A test or a key only chooses among values, and so is none."""
    match expression:
        case model.Either():
            return expression.options
        case model.Guarded() | model.Wrapped() | model.Spelled():
            return [expression.inner]
        case model.Annotated():
            return [expression.value]
        case model.Attribute():
            return [expression.owner]
        case model.Item() | model.Element():
            return [expression.container]
        case model.Collection():
            return [*expression.items, *(expression.keys or ())]
        case model.Logic():
            return expression.operands
        case model.Call():
            return [expression.callee, *expression.arguments, *expression.keywords.values()]
        case model.Parameter() if expression.default:
            return [expression.default]
    return ()


def _spelling(expression: Expression) -> object:
    if isinstance(expression, model.Name | model.Attribute | model.ImportFrom):
        return expression.name
    return expression.value if isinstance(expression, model.Literal) else None  # as for getattr


def may_come_from(expression: Expression, names: set[str]) -> bool:
    return any(_spelling(each) in names for each in closure([expression], _sources))

"""The names from which an expression may have its value, as far as its own scope tells."""

from collections.abc import Iterable, Iterator

from ixprobe.formats.python import model
from ixprobe.formats.python.model import Definition, Expression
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


def _sources_but_callees(expression: Expression) -> Iterable[Expression]:
    if isinstance(expression, model.Call):
        return [*expression.arguments, *expression.keywords.values()]
    return _sources(expression)


def _spelling(expression: Expression) -> object:
    if isinstance(expression, model.Name | model.Attribute | model.ImportFrom):
        return expression.name
    return expression.value if isinstance(expression, model.Literal) else None  # as for getattr


def may_come_from(expression: Expression, names: set[str]) -> bool:
    return any(_spelling(each) in names for each in closure([expression], _sources))


def _kept_values(scope: Definition) -> Iterator[tuple[str, Expression]]:
    """Each with the name by which another scope gets it. A function's variables are not among them."""
    body = scope.body
    yield from ((name, value) for name, given in body.fields.items() for value in given)
    yield from ((patch.name, patch.value) for patch in body.patches)
    if scope.is_function:
        yield from ((scope.short_name, value) for value in body.returns)
    else:
        yield from ((name, each.value) for name, bindings in body.bindings.items() for each in bindings)


def spellings(module: Definition, name: str) -> set[str]:
    """The name, and the globals, fields and functions of the module that may hold or return what it stands for."""

    def holders(held: str) -> Iterator[str]:
        for scope in module.walk(held):
            for holder, value in _kept_values(scope):
                if any(_spelling(each) == held for each in closure([value], _sources_but_callees)):
                    yield holder

    return closure([name], holders)

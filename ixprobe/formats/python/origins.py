"""Trace the names from which an expression may get its value, without resolving imports or calls."""

from collections.abc import Iterable, Iterator

from ixprobe.formats.python import model
from ixprobe.formats.python.model import Definition, Expression
from ixprobe.support.graphs import closure


def _sources(expression: Expression) -> Iterable[Expression]:
    """Return the subexpressions that a value may come from. Conditions and subscripts only select, and are left out."""
    match expression:
        case model.Either():
            return expression.options
        case model.Guarded() | model.Wrapped() | model.Partial() | model.Spelled():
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


def _sources_except_callees(expression: Expression) -> Iterable[Expression]:
    if isinstance(expression, model.Call):
        return [*expression.arguments, *expression.keywords.values()]
    return _sources(expression)


def _name_in(expression: Expression) -> object:
    """Return the name that an expression refers to, or None. A literal counts too, since `getattr` takes one."""
    if isinstance(expression, model.Name | model.Attribute | model.ImportFrom):
        return expression.name
    if isinstance(expression, model.Literal):
        return expression.value
    return None


def may_come_from(expression: Expression, names: set[str]) -> bool:
    """Tell whether an expression may get its value from any of these names."""
    return any(_name_in(source) in names for source in closure([expression], _sources))


def _values_visible_outside(scope: Definition) -> Iterator[tuple[str, Expression]]:
    """Yield each value that a scope stores or returns, with the name by which other scopes reach it.

    A function's local variables are left out.
    """
    body = scope.body
    for name, values in body.fields.items():
        for value in values:
            yield name, value
    for patch in body.patches:
        yield patch.name, patch.value
    if scope.is_function:
        for value in body.returns:
            yield scope.short_name, value
        return
    for name, bindings in body.bindings.items():
        for binding in bindings:
            yield name, binding.value


def spellings(module: Definition, name: str) -> set[str]:
    """Return a name and its aliases: the module's globals, attributes and functions that may hold or return it."""

    def holders(held: str) -> Iterator[str]:
        for scope in module.walk(held):
            for holder, value in _values_visible_outside(scope):
                if any(_name_in(source) == held for source in closure([value], _sources_except_callees)):
                    yield holder

    return closure([name], holders)

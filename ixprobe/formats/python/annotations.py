"""Convert a type annotation to an expression that stands for any value of that type."""

import ast
from collections.abc import Iterator

from ixprobe.formats.python import model
from ixprobe.formats.python.flow import dotted
from ixprobe.formats.python.model import ANYTHING, PLAIN, Expression

_PLAIN_TYPES = frozenset("bool bytes complex dict float int list set str tuple Literal".split())
_CONTAINERS = frozenset(
    "list List set Set frozenset Sequence Iterable Iterator Generator Collection deque ModuleList".split()
)
_MAPPINGS = frozenset("dict Dict Mapping MutableMapping defaultdict OrderedDict".split())
_LONGEST_QUOTED = 1000


def from_dotted(name: str) -> Expression:
    """Convert a dotted name to a Name followed by attribute accesses."""
    first, *rest = name.split(".")
    expression: Expression = model.Name(first)
    for part in rest:
        expression = model.Attribute(expression, part)
    return expression


def _unquoted(node: ast.expr) -> ast.expr:
    """Parse an annotation that is written as a string. Return any other node, or an invalid string, unchanged."""
    if not isinstance(node, ast.Constant) or not isinstance(node.value, str) or len(node.value) > _LONGEST_QUOTED:
        return node
    try:
        return ast.parse(node.value.strip(), mode="eval").body
    except (SyntaxError, ValueError):
        return node


def are_postponed(module: ast.AST | None) -> bool:
    """Tell whether a module has `from __future__ import annotations`. Only a docstring may precede such imports."""
    for position, statement in enumerate(getattr(module, "body", ())):
        if isinstance(statement, ast.ImportFrom) and statement.module == "__future__":
            if any(alias.name == "annotations" for alias in statement.names):
                return True
        elif position > 0:
            break
    return False


def of_function(node: ast.FunctionDef | ast.AsyncFunctionDef) -> list[ast.expr]:
    """Return the annotations of a function's parameters and of its result."""
    arguments = node.args
    parameters = [*arguments.posonlyargs, *arguments.args, arguments.vararg, *arguments.kwonlyargs, arguments.kwarg]
    found = [parameter.annotation for parameter in parameters if parameter]
    return list(filter(None, [*found, node.returns]))


def names_in(node: ast.expr) -> Iterator[ast.expr]:
    """Yield the dotted names that evaluating an annotation reads."""
    if dotted(node):
        yield node
    elif isinstance(node, ast.Subscript | ast.BinOp | ast.Tuple | ast.List):
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.expr):
                yield from names_in(child)


def _allowed_classes(node: ast.expr) -> Expression:
    """Return the classes that `type[node]` allows."""
    node = _unquoted(node)
    if isinstance(node, ast.BinOp):
        return model.Either([_allowed_classes(node.left), _allowed_classes(node.right)])
    name = dotted(node.value if isinstance(node, ast.Subscript) else node)
    if name is None:
        return ANYTHING
    return model.SubclassOf(from_dotted(name))


def _allowed_by_generic(node: ast.Subscript) -> Expression:
    """Return the values that a subscripted annotation allows, such as `Optional[X]` or `list[X]`."""
    generic = (dotted(node.value) or "").rpartition(".")[2]
    parts = node.slice.elts if isinstance(node.slice, ast.Tuple) and node.slice.elts else [node.slice]
    if generic in ("Type", "type"):
        return _allowed_classes(parts[0])
    if generic in ("Optional", "Union"):
        return model.Either(list(map(allowed_by, parts)))
    if generic in ("ClassVar", "Final", "Annotated"):
        return allowed_by(parts[0])
    has_any_length = isinstance(parts[-1], ast.Constant) and parts[-1].value is ...  # tuple[X, ...]
    if generic in _CONTAINERS or (generic in ("tuple", "Tuple") and has_any_length):
        return model.Collection([allowed_by(parts[0])])
    if generic in ("tuple", "Tuple"):
        return model.Collection(list(map(allowed_by, parts)), is_whole=True)
    if generic in _MAPPINGS:
        return model.Collection([allowed_by(parts[-1])], keys=[allowed_by(parts[0])])
    return allowed_by(node.value)


def allowed_by(node: ast.expr) -> Expression:
    """Return an expression for the values that an annotation allows."""
    node = _unquoted(node)
    if isinstance(node, ast.Constant):
        return PLAIN if node.value is None else ANYTHING
    if isinstance(node, ast.BinOp):  # X | Y
        return model.Either([allowed_by(node.left), allowed_by(node.right)])
    if isinstance(node, ast.Subscript):
        return _allowed_by_generic(node)
    name = dotted(node)
    if name is None:
        return ANYTHING
    if name.rpartition(".")[2] in _PLAIN_TYPES:
        return PLAIN
    return model.InstanceOf(from_dotted(name))

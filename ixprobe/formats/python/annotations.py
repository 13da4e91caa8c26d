"""What an annotation allows, as an expression for such a value."""

import ast

from ixprobe.formats.python import model
from ixprobe.formats.python.flow import dotted
from ixprobe.formats.python.model import ANYTHING, PLAIN, Expression

_PLAIN_TYPES = frozenset("bool bytes complex dict float int list set str tuple Literal".split())
_HOLDERS = frozenset(
    "list List set Set frozenset Sequence Iterable Iterator Generator Collection deque ModuleList".split()
)
_MAPPINGS = frozenset("dict Dict Mapping MutableMapping defaultdict OrderedDict".split())
_LONGEST_QUOTED = 1000


def from_dotted(name: str) -> Expression:
    first, *rest = name.split(".")
    expression: Expression = model.Name(first)
    for part in rest:
        expression = model.Attribute(expression, part)
    return expression


def _unquoted(node: ast.expr) -> ast.expr:
    if not isinstance(node, ast.Constant) or not isinstance(node.value, str) or len(node.value) > _LONGEST_QUOTED:
        return node
    try:
        return ast.parse(node.value.strip(), mode="eval").body
    except (SyntaxError, ValueError):
        return node


def _classes(node: ast.expr) -> Expression:
    """Of `type[...]`."""
    node = _unquoted(node)
    if isinstance(node, ast.BinOp):
        return model.Either([_classes(node.left), _classes(node.right)])
    name = dotted(node.value if isinstance(node, ast.Subscript) else node)
    if name is None:
        return ANYTHING
    return model.SubclassOf(from_dotted(name))


def _generic(node: ast.Subscript) -> Expression:
    generic = (dotted(node.value) or "").rpartition(".")[2]
    parts = node.slice.elts if isinstance(node.slice, ast.Tuple) and node.slice.elts else [node.slice]
    if generic in ("Type", "type"):
        return _classes(parts[0])
    if generic in ("Optional", "Union"):
        return model.Either(list(map(allowed_by, parts)))
    if generic in ("ClassVar", "Final", "Annotated"):
        return allowed_by(parts[0])
    is_open_tuple = isinstance(parts[-1], ast.Constant) and parts[-1].value is ...
    if generic in _HOLDERS or (generic in ("tuple", "Tuple") and is_open_tuple):
        return model.Collection([allowed_by(parts[0])])
    if generic in ("tuple", "Tuple"):
        return model.Collection(list(map(allowed_by, parts)), is_whole=True)
    if generic in _MAPPINGS:
        return model.Collection([allowed_by(parts[-1])], keys=[allowed_by(parts[0])])
    return allowed_by(node.value)


def allowed_by(node: ast.expr) -> Expression:
    node = _unquoted(node)
    if isinstance(node, ast.Constant):
        return PLAIN if node.value is None else ANYTHING
    if isinstance(node, ast.BinOp):
        return model.Either([allowed_by(node.left), allowed_by(node.right)])
    if isinstance(node, ast.Subscript):
        return _generic(node)
    name = dotted(node)
    if name is None:
        return ANYTHING
    if name.rpartition(".")[2] in _PLAIN_TYPES:
        return PLAIN
    return model.InstanceOf(from_dotted(name))

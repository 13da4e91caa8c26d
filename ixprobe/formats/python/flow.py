"""What a piece of syntax says about control flow."""

import ast
from collections.abc import Iterable, Iterator, Sequence

from ixprobe.formats.python.model import Handler, Handlers

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
DEFINITIONS = (*FUNCTIONS, ast.ClassDef)
_SIMPLE = frozenset([ast.Assign, ast.Expr, ast.Return, ast.AnnAssign, ast.AugAssign, ast.ImportFrom, ast.Assert])
_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")


def dotted(node: ast.AST | None) -> str | None:
    if type(node) is ast.Name:
        return node.id
    if type(node) is ast.Attribute and (owner := dotted(node.value)):
        return f"{owner}.{node.attr}"
    return None


def literal(node: ast.AST | None) -> str | None:
    return node.value if type(node) is ast.Constant and isinstance(node.value, str) else None


def _inner(statement: ast.stmt) -> Iterable[ast.stmt]:
    return () if type(statement) in _SIMPLE else statements(statement)


def always_raises(body: Sequence[ast.stmt]) -> bool:
    for statement in body:
        if isinstance(statement, ast.Raise):
            return True
        if isinstance(statement, ast.If) and always_raises(statement.body) and always_raises(statement.orelse):
            return True
        if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call):
            if dotted(statement.value.func) in ("sys.exit", "exit", "os._exit"):
                return True
        elif any(isinstance(node, ast.Return | ast.Continue | ast.Break) for node in (statement, *_inner(statement))):
            return False
    return False


def _is_class_name(name: str) -> bool:
    return name.lstrip("_")[:1].isupper() and not name.isupper()


def exception_names(node: ast.expr | None) -> list[str]:
    """A variable may hold any, and so does a bare `except`."""
    listed = node.elts if isinstance(node, ast.Tuple) else [node]
    names = [(dotted(each) or "").rpartition(".")[2] for each in listed]
    return [name if _is_class_name(name) else "Exception" for name in names]


def is_stub(body: Sequence[ast.stmt]) -> bool:
    """A body that only raises NotImplementedError, perhaps after a docstring or a message."""
    last = body[-1]
    if not isinstance(last, ast.Raise) or not all(isinstance(each, ast.Expr | ast.Assign) for each in body[:-1]):
        return False
    calls = [
        each.value for each in body[:-1] if isinstance(each, ast.Expr | ast.Assign) and isinstance(each.value, ast.Call)
    ]
    if not all((dotted(call.func) or "").startswith(("print", "log", "warn")) for call in calls):
        return False
    return dotted(last.exc.func if isinstance(last.exc, ast.Call) else last.exc) == "NotImplementedError"


def handlers_of(handlers: Sequence[ast.ExceptHandler]) -> Handlers:
    return tuple(
        Handler(name, carries_on=not always_raises(each.body))
        for each in handlers
        for name in exception_names(each.type)
    )


def statements(node: ast.AST, *, into_definitions: bool = True) -> Iterator[ast.stmt]:
    """All that a node holds, without the cost of visiting their expressions."""
    for block in _BLOCKS:
        for statement in getattr(node, block, ()):
            yield statement
            if type(statement) not in _SIMPLE and (into_definitions or not isinstance(statement, DEFINITIONS)):
                yield from statements(statement, into_definitions=into_definitions)

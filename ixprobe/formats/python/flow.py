"""Helpers for syntax trees: read names and literals, walk statements, and tell how a block ends."""

import ast
from collections.abc import Iterator, Sequence

from ixprobe.formats.python.model import Handler, Handlers

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
DEFINITIONS = (*FUNCTIONS, ast.ClassDef)
# The most common statements that contain no others. A walk skips them for speed.
_WITHOUT_BLOCKS = frozenset(
    [ast.Assign, ast.Expr, ast.Return, ast.AnnAssign, ast.AugAssign, ast.ImportFrom, ast.Assert]
)
_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")  # the fields of a node that hold statements
_JUMPS = (ast.Return, ast.Continue, ast.Break)


def dotted(node: ast.AST | None) -> str | None:
    """Return the text of a dotted name such as `a.b.c`, or None for any other node."""
    if type(node) is ast.Name:
        return node.id
    if type(node) is ast.Attribute and (owner := dotted(node.value)):
        return f"{owner}.{node.attr}"
    return None


def literal(node: ast.AST | None) -> str | None:
    """Return the value of a string literal, or None for any other node."""
    return node.value if type(node) is ast.Constant and isinstance(node.value, str) else None


def _may_jump(statement: ast.stmt) -> bool:
    """Tell whether a statement is or contains a `return`, `continue` or `break`."""
    if isinstance(statement, _JUMPS):
        return True
    if type(statement) in _WITHOUT_BLOCKS:
        return False
    return any(isinstance(inner, _JUMPS) for inner in statements(statement))


def always_raises(body: Sequence[ast.stmt]) -> bool:
    """Tell whether every path through a block raises an exception or exits the process."""
    for statement in body:
        if isinstance(statement, ast.Raise):
            return True
        if isinstance(statement, ast.If) and always_raises(statement.body) and always_raises(statement.orelse):
            return True
        if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call):
            if dotted(statement.value.func) in ("sys.exit", "exit", "os._exit"):
                return True
        elif _may_jump(statement):
            return False
    return False


def _is_class_name(name: str) -> bool:
    """Tell whether a name is in CamelCase."""
    return name.lstrip("_")[:1].isupper() and not name.isupper()


def exception_names(node: ast.expr | None) -> list[str]:
    """Return the class names in an `except` clause. A bare `except` or a variable counts as "Exception"."""
    listed = node.elts if isinstance(node, ast.Tuple) and node.elts else [node]
    names = [(dotted(exception) or "").rpartition(".")[2] for exception in listed]
    return [name if _is_class_name(name) else "Exception" for name in names]


def raised_by(statement: ast.Raise) -> str:
    """Return the name of the exception class that a statement raises; "Exception" if the source does not show it."""
    raised = statement.exc.func if isinstance(statement.exc, ast.Call) else statement.exc
    return exception_names(raised)[0]


def only_raises(body: Sequence[ast.stmt]) -> str:
    """Return the exception that a body raises after at most a docstring or a message; "" for any other body."""
    last = body[-1]
    if not isinstance(last, ast.Raise):
        return ""
    for statement in body[:-1]:
        if not isinstance(statement, ast.Expr | ast.Assign):
            return ""
        if isinstance(statement.value, ast.Call):
            callee = dotted(statement.value.func) or ""
            if not callee.startswith(("print", "log", "warn")):
                return ""
    return raised_by(last)


def handlers_of(clauses: Sequence[ast.ExceptHandler]) -> Handlers:
    """Convert the `except` clauses of a `try` to one Handler for each exception class."""
    handlers = []
    for clause in clauses:
        for name in exception_names(clause.type):
            handlers.append(Handler(name, carries_on=not always_raises(clause.body)))
    return tuple(handlers)


def statements(node: ast.AST, *, into_definitions: bool = True) -> Iterator[ast.stmt]:
    """Yield the statements in a node at any depth, with `except` and `case` clauses. Expressions are not visited."""
    for block in _BLOCKS:
        for statement in getattr(node, block, ()):
            yield statement
            if type(statement) in _WITHOUT_BLOCKS:
                continue
            if into_definitions or not isinstance(statement, DEFINITIONS):
                yield from statements(statement, into_definitions=into_definitions)

"""What a piece of syntax says about control flow."""

import ast
from collections.abc import Mapping, Sequence


def dotted(node: ast.AST | None) -> str | None:
    if type(node) is ast.Name:
        return node.id
    if type(node) is ast.Attribute and (owner := dotted(node.value)):
        return f"{owner}.{node.attr}"
    return None


def literal(node: ast.AST | None) -> str | None:
    return node.value if type(node) is ast.Constant and isinstance(node.value, str) else None


def proven_names(test: ast.expr, holds: bool, flags: Mapping[str, ast.expr]) -> list[str]:
    """The dotted names that must exist when a test holds, or when it fails. `flags` are tests kept in variables."""
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        return proven_names(test.operand, not holds, flags)
    if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And) == holds:
        return [name for value in test.values for name in proven_names(value, holds, flags)]
    if flags and (flag := flags.get(dotted(test) or "")):
        return proven_names(flag, holds, {})
    if (
        isinstance(test, ast.Compare)
        and isinstance(test.left, ast.Call)
        and isinstance(test.ops[0], ast.Is | ast.IsNot)
    ):
        return proven_names(test.left, holds == isinstance(test.ops[0], ast.IsNot), flags)  # getattr(...) is not None
    if holds and isinstance(test, ast.Call) and (dotted(test.func), len(test.args)) in (("hasattr", 2), ("getattr", 3)):
        owner, attribute = dotted(test.args[0]), literal(test.args[1])
        return [f"{owner}.{attribute}"] if owner and attribute else []
    return []


def always_raises(body: Sequence[ast.stmt]) -> bool:
    for statement in body:
        if isinstance(statement, ast.Raise):
            return True
        if isinstance(statement, ast.If) and always_raises(statement.body) and always_raises(statement.orelse):
            return True
        if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call):
            if dotted(statement.value.func) in ("sys.exit", "exit", "os._exit"):
                return True
        elif any(isinstance(node, ast.Return | ast.Continue | ast.Break) for node in ast.walk(statement)):
            return False
    return False


def exception_names(node: ast.expr | None) -> list[str]:
    listed = node.elts if isinstance(node, ast.Tuple) else [node]
    names = [(dotted(each) or "").rpartition(".")[2] for each in listed]
    return [
        name if name.lstrip("_")[:1].isupper() and not name.isupper() else "Exception" for name in names
    ]  # a variable may hold any


def absorbed(handlers: Sequence[ast.ExceptHandler]) -> list[str]:
    """What the handlers carry on from. `!Name` is an exception that an earlier handler raises again."""
    names = [("!" * always_raises(each.body)) + name for each in handlers for name in exception_names(each.type)]
    return names if any(not name.startswith("!") for name in names) else []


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

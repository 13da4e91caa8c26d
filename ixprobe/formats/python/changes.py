"""Which variables a piece of code can change."""

import ast

from ixprobe.formats.python import flow

ADDING_METHODS = ("append", "add", "extend", "update", "insert", "setdefault")
CHANGING_METHODS = (*ADDING_METHODS, "pop", "popleft", "popitem", "remove", "discard", "clear")


def _adds_to_its_owner(node: ast.Attribute | ast.Subscript) -> bool:
    if isinstance(node, ast.Attribute):
        return node.attr in ADDING_METHODS
    return isinstance(node.ctx, ast.Store)


def changed_names(code: ast.AST) -> set[str]:
    names = set()
    for node in ast.walk(code):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            names.add(node.id)
        elif isinstance(node, ast.Attribute | ast.Subscript) and _adds_to_its_owner(node):
            names.add(flow.dotted(node.value) or "")
    return names


def nonlocal_names(function: ast.AST) -> set[str]:
    """An inner function may set these at any time."""
    return {name for each in flow.statements(function) if isinstance(each, ast.Nonlocal) for name in each.names}

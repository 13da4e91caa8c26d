"""Find the variables that a piece of code may change."""

import ast

from ixprobe.formats.python import flow

ADDING_METHODS = ("append", "add", "extend", "update", "insert", "setdefault")
CHANGING_METHODS = (*ADDING_METHODS, "pop", "popleft", "popitem", "remove", "discard", "clear")


def _adds_to_its_owner(node: ast.Attribute | ast.Subscript) -> bool:
    """Tell whether a node adds to a container, as `owner.append` and `owner[key] = ...` do."""
    if isinstance(node, ast.Attribute):
        return node.attr in ADDING_METHODS
    return isinstance(node.ctx, ast.Store)


def changed_names(code: ast.AST) -> set[str]:
    """Return the names that the code assigns or deletes, and those of the containers that it adds to."""
    names = set()
    for node in ast.walk(code):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            names.add(node.id)
        elif isinstance(node, ast.Attribute | ast.Subscript) and _adds_to_its_owner(node):
            names.add(flow.dotted(node.value) or "")
    return names


def nonlocal_names(function: ast.AST) -> set[str]:
    """Return the names declared `nonlocal` anywhere in a function. An inner function may set them at any time."""
    names: set[str] = set()
    for statement in flow.statements(function):
        if isinstance(statement, ast.Nonlocal):
            names.update(statement.names)
    return names

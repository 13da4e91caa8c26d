"""Summarize a module during a scan, so that a later question can find the relevant modules without parsing all.

A module is called open if it may have names that its source does not show, as when it writes to `globals()`.
"""

import ast
import re
from dataclasses import dataclass, field
from typing import NamedTuple

from ixprobe.formats.python import flow
from ixprobe.formats.python.flow import dotted, literal
from ixprobe.formats.python.model import ANY_NAME

_SIGNS_OF_OPEN_MODULE = ("globals(", "exec(", "vars(", "locals(", "sys.modules[", "NameError")
_REGISTERING_CALL = re.compile(r"\.(register\w*)\(")


@dataclass
class Survey:
    """The summary of one module."""

    bases: set[str] = field(default_factory=set)  # its classes' bases, by the last part of each dotted name
    patches: set[str] = field(default_factory=set)  # names set on its imports or classes, or declared `global`
    assigned: set[str] = field(default_factory=set)  # attributes that it sets on any object but self or cls
    registers: set[str] = field(default_factory=set)  # its decorators, and the `register*` methods that it calls
    imported: set[str] = field(default_factory=set)  # its absolute imports, as `module` or `module:name`
    why_open: str = ""  # the reason why the module is open; empty if it is not


class _AttributeTarget(NamedTuple):
    """The `owner.name` that a statement assigns to."""

    owner: str  # empty if the owner is not a dotted name
    name: str


def _attributes_set_by(statement: ast.stmt) -> list[_AttributeTarget]:
    """Return the attributes that an assignment or a `setattr` call sets."""
    if type(statement) is ast.Assign and len(statement.targets) == 1 and type(statement.targets[0]) is ast.Name:
        return []  # a fast path: half of all statements assign to one variable
    call = statement.value if isinstance(statement, ast.Expr) else None
    if isinstance(call, ast.Call) and dotted(call.func) == "setattr" and len(call.args) == 3:
        return [_AttributeTarget(dotted(call.args[0]) or "", literal(call.args[1]) or ANY_NAME)]
    if not isinstance(statement, ast.Assign | ast.AnnAssign | ast.AugAssign):
        return []
    targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
    attributes = []
    for target in targets:
        for element in getattr(target, "elts", [target]):  # a tuple or list of targets has `elts`
            if isinstance(element, ast.Attribute):
                attributes.append(_AttributeTarget(dotted(element.value) or "", element.attr))
    return attributes


def _absolute_imports(statement: ast.Import | ast.ImportFrom) -> list[str]:
    if isinstance(statement, ast.Import):
        return [alias.name for alias in statement.names]
    if statement.level:
        return []
    return [f"{statement.module}:{alias.name}" for alias in statement.names if alias.name != ANY_NAME]


def _why_node_opens(node: ast.AST, *, is_in_function: bool) -> str:
    """Return the reason why this one node makes its module open, or "" if it does not."""
    if isinstance(node, ast.ExceptHandler) and "NameError" in flow.exception_names(node.type):
        return "it expects names that it does not define"
    if isinstance(node, ast.Subscript) and dotted(node.value) == "sys.modules":
        if isinstance(node.ctx, ast.Store):
            return "it writes to sys.modules"
        if dotted(node.slice) == "__name__":
            return "it takes itself from sys.modules"
    callee = dotted(node.func) if isinstance(node, ast.Call) else None
    if callee in ("globals", "exec") or (callee in ("vars", "locals") and not is_in_function):
        return f"it uses {callee}()"
    return ""


def _is_lazy_import(node: ast.AST) -> bool:
    """Tell whether a node is like `np = LazyLoader("np", globals(), "numpy")`, which only replaces its own name."""
    if not isinstance(node, ast.Assign) or not isinstance(node.value, ast.Call) or not node.value.args:
        return False
    own_name = literal(node.value.args[0])
    return own_name is not None and own_name == dotted(node.targets[0])


def _find_why_open(node: ast.AST, lines: set[int], *, is_in_function: bool = False) -> str:
    """Return the first reason under a node why its module is open. Only nodes that span one of `lines` are searched."""
    if _is_lazy_import(node):
        return ""
    if why := _why_node_opens(node, is_in_function=is_in_function):
        return why
    is_in_function = is_in_function or isinstance(node, flow.FUNCTIONS)
    for child in ast.iter_child_nodes(node):
        first = getattr(child, "lineno", None)
        if first is not None and lines.isdisjoint(range(first, getattr(child, "end_lineno", first) + 1)):
            continue
        if why := _find_why_open(child, lines, is_in_function=is_in_function):
            return why
    return ""


def _lines_with(texts: tuple[str, ...], source: str) -> set[int]:
    """Return the numbers of the lines that contain any of these texts."""
    present = [text for text in texts if text in source]
    if not present:
        return set()
    numbers = set()
    for number, line in enumerate(source.split("\n"), 1):
        if any(text in line for text in present):
            numbers.add(number)
    return numbers


def why_open(tree: ast.Module, source: str) -> str:
    """Return the reason why a module may have names that its source does not show, or "" if there is none."""
    suspect_lines = _lines_with(_SIGNS_OF_OPEN_MODULE, source)
    return _find_why_open(tree, suspect_lines) if suspect_lines else ""


def _owners_of_dicts(source: str) -> set[str]:
    """Return the first name of each dotted name that ends in `.__dict__`."""
    owners: set[str] = set()
    if "__dict__" not in source:
        return owners
    for line in source.split("\n"):
        if "__dict__" in line:
            owners.update(re.findall(r"(\w+)(?:\.\w+)*\.__dict__", line))
    return owners


def _last_name(node: ast.expr) -> str:
    """Return the last part of a dotted name, or "" for any other node."""
    return (dotted(node) or "").rpartition(".")[2]


def survey(tree: ast.Module, source: str, statements: list[ast.stmt]) -> Survey:
    """Summarize a module. `statements` are all of its statements, at any depth."""
    summary = Survey(why_open=why_open(tree, source))
    patchable: set[str] = set()  # the names of its imports and classes
    attributes = []
    for statement in statements:
        attributes += _attributes_set_by(statement)
        if isinstance(statement, ast.Import | ast.ImportFrom):
            patchable.update(alias.asname or alias.name.partition(".")[0] for alias in statement.names)
            summary.imported.update(_absolute_imports(statement))
        elif isinstance(statement, ast.Global):
            summary.patches.update(statement.names)
        elif isinstance(statement, flow.DEFINITIONS):
            for decorator in statement.decorator_list:
                summary.registers.add(_last_name(decorator.func if isinstance(decorator, ast.Call) else decorator))
        if isinstance(statement, ast.ClassDef):
            patchable.add(statement.name)
            for base in statement.bases:
                summary.bases.add(_last_name(base.value if isinstance(base, ast.Subscript) else base))
    summary.registers.update(_REGISTERING_CALL.findall(source))
    summary.assigned = {name for owner, name in attributes if owner not in ("self", "cls")}
    summary.patches |= {name for owner, name in attributes if owner.partition(".")[0] in patchable}
    if patchable & _owners_of_dicts(source):  # through `__dict__`, it could set any name
        summary.patches.add(ANY_NAME)
    return summary

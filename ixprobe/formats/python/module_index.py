"""What a reader must know of a module without parsing it, so that it can tell which modules matter to a question."""

import ast
import re
from dataclasses import dataclass, field
from typing import NamedTuple

from ixprobe.formats.python import flow
from ixprobe.formats.python.flow import dotted, literal
from ixprobe.formats.python.model import ANY_NAME

_MAY_BE_OPEN = ("globals(", "exec(", "vars(", "locals(", "sys.modules[", "NameError")
_REGISTERING_CALL = re.compile(r"\.(register\w*)\(")


@dataclass
class Survey:
    bases: set[str] = field(default_factory=set)  # the last names of its classes' bases
    patches: set[str] = field(default_factory=set)  # the names that it sets on what it imports, or as globals
    assigned: set[str] = field(default_factory=set)  # the attributes that it sets on any object but self
    registers: set[str] = field(default_factory=set)  # its decorators, and the methods named register… that it calls
    imported: set[str] = field(default_factory=set)  # `module` or `module:name`, of its absolute imports
    why_open: str = ""


class Target(NamedTuple):
    owner: str  # empty where that is no dotted name
    name: str


def targets(statement: ast.stmt) -> list[Target]:
    """The attributes that it sets."""
    if type(statement) is ast.Assign and len(statement.targets) == 1 and type(statement.targets[0]) is ast.Name:
        return []  # half of all statements
    call = statement.value if isinstance(statement, ast.Expr) else None
    if isinstance(call, ast.Call) and dotted(call.func) == "setattr" and len(call.args) == 3:
        return [Target(dotted(call.args[0]) or "", literal(call.args[1]) or ANY_NAME)]
    if not isinstance(statement, ast.Assign | ast.AnnAssign | ast.AugAssign):
        return []
    written = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
    flat = [each for target in written for each in getattr(target, "elts", [target])]
    return [Target(dotted(each.value) or "", each.attr) for each in flat if isinstance(each, ast.Attribute)]


def _absolute_imports(statement: ast.Import | ast.ImportFrom) -> list[str]:
    if isinstance(statement, ast.Import):
        return [alias.name for alias in statement.names]
    if statement.level:
        return []
    return [f"{statement.module}:{alias.name}" for alias in statement.names if alias.name != ANY_NAME]


def _opening(node: ast.AST, *, is_in_function: bool) -> str:
    """Why this node may give the module names that are not written in it."""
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


def _is_placeholder(node: ast.AST) -> bool:
    """`np = LazyLoader("np", globals(), "numpy")` takes the globals only to replace itself."""
    if not isinstance(node, ast.Assign) or not isinstance(node.value, ast.Call) or not node.value.args:
        return False
    own_name = literal(node.value.args[0])
    return own_name is not None and own_name == dotted(node.targets[0])


def _why_open(node: ast.AST, lines: set[int], *, is_in_function: bool = False) -> str:
    """Only the nodes that span one of these lines are looked at."""
    if _is_placeholder(node):
        return ""
    why = _opening(node, is_in_function=is_in_function)
    for child in ast.iter_child_nodes(node):
        first = getattr(child, "lineno", None)
        if not why and (first is None or not lines.isdisjoint(range(first, getattr(child, "end_lineno", first) + 1))):
            why = _why_open(child, lines, is_in_function=is_in_function or isinstance(node, flow.FUNCTIONS))
    return why


def _lines_with(texts: tuple[str, ...], source: str) -> set[int]:
    present = [text for text in texts if text in source]
    lines = enumerate(source.split("\n") if present else (), 1)
    return {number for number, line in lines if any(text in line for text in present)}


def why_open(tree: ast.Module, source: str) -> str:
    suspects = _lines_with(_MAY_BE_OPEN, source)
    return _why_open(tree, suspects) if suspects else ""


def _owners_of_dicts(source: str) -> set[str]:
    lines = (line for line in source.split("\n") if "__dict__" in line) if "__dict__" in source else ()
    return {name for line in lines for name in re.findall(r"(\w+)(?:\.\w+)*\.__dict__", line)}


def complete(found: Survey, source: str, *, attributes: list[Target], outsiders: set[str]) -> None:
    """`attributes` are those that it sets, and `outsiders` the names of its imports and classes."""
    found.registers.update(_REGISTERING_CALL.findall(source))
    found.assigned = {name for owner, name in attributes if owner not in ("self", "cls")}
    found.patches |= {name for owner, name in attributes if owner.partition(".")[0] in outsiders}
    if outsiders & _owners_of_dicts(source):
        found.patches.add(ANY_NAME)


def survey(tree: ast.Module, source: str, statements: list[ast.stmt]) -> Survey:
    found = Survey(why_open=why_open(tree, source))
    imported: set[str] = set()
    attributes = []
    for statement in statements:
        attributes += targets(statement)
        if isinstance(statement, ast.Import | ast.ImportFrom):
            imported.update(alias.asname or alias.name.partition(".")[0] for alias in statement.names)
            found.imported.update(_absolute_imports(statement))
        elif isinstance(statement, ast.Global):
            found.patches.update(statement.names)
        elif isinstance(statement, flow.DEFINITIONS):
            called = (each.func if isinstance(each, ast.Call) else each for each in statement.decorator_list)
            found.registers.update((dotted(each) or "").rpartition(".")[2] for each in called)
        if isinstance(statement, ast.ClassDef):
            imported.add(statement.name)
            bases = (each.value if isinstance(each, ast.Subscript) else each for each in statement.bases)
            found.bases.update((dotted(each) or "").rpartition(".")[2] for each in bases)
    complete(found, source, attributes=attributes, outsiders=imported)
    return found

"""Expressions of one scope, turned into their outline form. Every call met on the way is recorded."""

import ast
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ixprobe.formats.python import flow
from ixprobe.formats.python.flow import dotted, literal
from ixprobe.formats.python.outline import ALWAYS, ANY_NAME, DATA, OPAQUE, Binding, Expression, Scope, is_import

_PLAIN_BUILTINS = frozenset(
    "abs all any bool bytes callable dict divmod enumerate float format frozenset hasattr hash id int isinstance "
    "issubclass len list max min print range repr reversed round set slice sorted str sum tuple zip".split()
)
_MAKES_NAMES = frozenset(["globals", "exec"])
_MOST_CONDITION = 160


@dataclass
class ModuleFacts:
    """What the scopes of one module gather together."""

    name: str
    package: str
    lines: list[bytes]
    flags: dict[str, ast.expr] = field(default_factory=dict)
    bases: set[str] = field(default_factory=set)
    patches: set[str] = field(default_factory=set)
    used_ops: set[str] = field(default_factory=set)
    spans: list[list[int]] = field(default_factory=list)
    open: str = ""

    def text(self, node: Any) -> str:
        """A node's source on one line. Slicing is many times faster than ast.unparse."""
        if node.lineno == node.end_lineno:
            line: bytes = self.lines[node.lineno - 1]
            return line[node.col_offset : node.end_col_offset].decode(errors="replace")
        lines = self.lines[node.lineno - 1 : node.end_lineno]
        lines[0], lines[-1] = lines[0][node.col_offset :], lines[-1][: node.end_col_offset]
        joined = b" ".join(re.sub(rb"(^|\s)# .*|\\\s*$", b"", line).strip() for line in lines).decode(errors="replace")
        return re.sub(r"(?<=[(\[]) |,? (?=[)\]])", "", joined)


class ExpressionReader:
    def __init__(self, module: ModuleFacts, scope: Scope, keeps_arguments: bool) -> None:
        self.module, self.scope = module, scope
        self.names = scope["names"] = {}
        self.context = ALWAYS
        self._calls = scope["calls"] = []
        self._contexts = scope["contexts"] = [["", [], []]]
        self._keeps_arguments = keeps_arguments

    def read_lambda(self, node: ast.Lambda) -> Expression:
        raise NotImplementedError

    def binding(self, value: Expression, line: int) -> Binding:
        return [value, self.context, line]

    def narrowed(self, condition: str = "", absorbs: list[str] | None = None, proven: list[str] | None = None) -> int:
        """A context inside the current one. Inner handlers come first, as they are tried first."""
        outer, handled, names = self._contexts[self.context]
        joined = f"{outer} and {condition}" if outer and condition else outer or condition
        self._contexts.append([joined, (absorbs or []) + handled, names + (proven or [])])
        return len(self._contexts) - 1

    def condition(self, test: ast.expr, holds: bool) -> str:
        text = self.module.text(test)
        text = text if len(text) <= _MOST_CONDITION else text[:_MOST_CONDITION] + "..."
        if holds:
            return f"({text})" if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.Or) else text
        if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
            return text.removeprefix("not ")
        if isinstance(test, ast.Compare) and (tested := re.fullmatch(r"([\w.]+) is (not )?None", text)):
            return f"{tested[1]} is {'' if tested[2] else 'not '}None"
        return f"not ({text})" if isinstance(test, ast.BoolOp | ast.Compare) else f"not {text}"

    def branch(self, test: ast.expr, holds: bool) -> int:
        return self.narrowed(self.condition(test, holds), proven=flow.proven_names(test, holds, self.module.flags))

    def within(self, context: int, read: Callable[[Any], Any], node: Any) -> Any:
        outer, self.context = self.context, context
        result = read(node)
        self.context = outer
        return result

    def value(self, node: Any) -> Expression:
        kind = type(node)
        if kind is ast.Name:
            return node.id
        if kind is ast.Constant or node is None:
            return DATA
        if kind is ast.Attribute:
            owner = self.value(node.value)
            if type(owner) is not str:
                return owner and ["attribute", owner, node.attr]
            if node.attr == "__dict__" and self.is_imported(owner.partition(".")[0]):
                self._set_attribute(owner, ANY_NAME, self.binding(OPAQUE, node.lineno))
            if owner.startswith("torch.ops.") and owner.count(".") == 2:
                self.module.used_ops.add(f"{owner.rpartition('.')[2]}::{node.attr}")
            return f"{owner}.{node.attr}"
        if kind is ast.Call:
            return self._call(node)
        if kind is ast.Subscript:
            if self.value(node.slice) == "__name__" and dotted(node.value) == "sys.modules":
                self.module.open = "it takes itself from sys.modules"
            return ["item", self.value(node.value)]
        if kind is ast.IfExp:
            self.value(node.test)
            sides = [(self.branch(node.test, holds), side) for holds, side in ((True, node.body), (False, node.orelse))]
            return ["either", *([self.within(at, self.value, side), at, node.lineno] for at, side in sides)]
        if kind is ast.BoolOp:
            return self._boolean(node)
        if kind is ast.Lambda:
            return self.read_lambda(node)
        if kind is ast.Await:
            return self.value(node.value)
        if kind is ast.NamedExpr:
            self.assign(node.target, value := self.value(node.value))
            return value
        if kind is ast.comprehension:
            self.assign(node.target, OPAQUE)
        self._children(node)
        return OPAQUE if kind is ast.Yield or kind is ast.YieldFrom else DATA

    def _children(self, node: Any) -> None:
        for name in node._fields:
            child = getattr(node, name, None)
            for each in child if type(child) is list else (child,):
                if type(each) is not ast.Name and getattr(each, "_fields", None):
                    self.value(each)

    def _boolean(self, node: ast.BoolOp) -> Expression:
        outer, sides = self.context, []
        for operand in node.values:
            sides.append(self.binding(self.value(operand), node.lineno))
            if proven := flow.proven_names(operand, isinstance(node.op, ast.And), self.module.flags):
                self.context = self.narrowed(proven=proven)
        self.context = outer
        return ["either", *sides]

    def _call(self, node: ast.Call) -> Expression:
        callee = self.value(node.func)
        arguments = [self.value(argument) for argument in node.args]
        arguments += [self.value(keyword.value) for keyword in node.keywords]
        last = callee.rpartition(".")[2] if type(callee) is str else ""
        if not callee or (last in _PLAIN_BUILTINS and last == callee):
            return DATA
        if last and (special := self._special(node, callee, last, arguments)) is not None:
            return special
        keywords = [keyword.arg for keyword in node.keywords]
        spread = None in keywords or any(type(argument) is ast.Starred for argument in node.args)
        count = -1 if spread else len(node.args)
        self._calls.append([callee, count, list(filter(None, keywords)), self.context, node.lineno])
        passed = [each for each in arguments[:1] if each] if self._keeps_arguments else []
        return ["result", callee, *passed]

    def _special(self, node: ast.Call, callee: str, last: str, arguments: list[Expression]) -> Expression | None:
        if callee == "super":
            return ["super", *arguments[:1]]
        if callee == "getattr" and len(node.args) > 1:
            if not (name := literal(node.args[1])):
                return OPAQUE
            found = ["attribute", arguments[0], name]
            if len(node.args) == 2:
                return found
            tolerant = self.narrowed(absorbs=["AttributeError"])
            return ["either", [found, tolerant, node.lineno], self.binding(arguments[2], node.lineno)]
        if node.args and (last == "partial" or callee == "torch.compile"):
            return ["wrapped", arguments[0]]
        if last == "cast" and len(node.args) == 2:
            return arguments[1]
        if last == "import_module" and len(node.args) == 1 and (name := literal(node.args[0])):
            return ["import", name]
        if callee == "setattr" and len(node.args) == 3:
            self._set_by_call(node, arguments)
        elif callee in _MAKES_NAMES or (callee in ("vars", "locals") and self._keeps_arguments):
            self.module.open = f"it uses {callee}()"
        return None

    def _set_by_call(self, node: ast.Call, arguments: list[Expression]) -> None:
        owner, name = dotted(node.args[0]), literal(node.args[1])
        if owner and name:
            self._set_attribute(owner, name, self.binding(arguments[2], node.lineno))
        elif owner and self.is_imported(owner.partition(".")[0]):
            self._set_attribute(owner, ANY_NAME, self.binding(OPAQUE, node.lineno))
        elif self._keeps_arguments and not name:
            self.module.open = "it sets names with setattr()"

    def assign(self, target: Any, value: Expression) -> None:
        kind = type(target)
        if kind is ast.Name:
            self.bind(target.id, value, target.lineno)
        elif kind is ast.Attribute and (owner := dotted(target.value)):
            self._set_attribute(owner, target.attr, self.binding(value, target.lineno))
        elif kind is ast.Tuple or kind is ast.List:
            for element in target.elts:
                self.assign(element.value if type(element) is ast.Starred else element, ["item", value])
        elif target is not None:
            if "sys.modules" in (dotted(getattr(target, "value", None)) or ""):
                self.module.open = "it writes to sys.modules"
            self.value(target)

    def bind(self, name: str, value: Expression, line: int) -> None:
        self.names.setdefault(name, []).append([value, self.context, line])

    def _set_attribute(self, owner: str, name: str, binding: Binding) -> None:
        if owner == self.scope.get("receiver"):
            self.scope.setdefault("attributes", {}).setdefault(name, []).append(binding)
        elif self.is_imported(owner.partition(".")[0]):
            self.scope.setdefault("patches", []).append([owner, name, binding])
            self.module.patches.add(name)

    def is_imported(self, name: str) -> bool:
        return any(is_import(value) for value, _, _ in self.names.get(name, ()))

    def annotation(self, node: Any) -> Expression:
        """The classes that an annotation allows, as instances."""
        if type(node) is ast.Constant:
            names = re.fullmatch(r"(?:Optional\[)?([\w.]+)\]?", literal(node) or "")
            return ["instance", names[1]] if names else DATA if node.value is None else OPAQUE
        if name := dotted(node):
            return DATA if name in _PLAIN_BUILTINS else ["instance", name]
        if type(node) is ast.BinOp:
            options = [node.left, node.right]
        elif type(node) is ast.Subscript:
            generic = (dotted(node.value) or "").rpartition(".")[2]
            if generic in ("Type", "type"):
                return ["subclass", dotted(node.slice)] if dotted(node.slice) else OPAQUE
            if generic not in ("Optional", "Union"):
                return self.annotation(node.value)
            options = node.slice.elts if type(node.slice) is ast.Tuple else [node.slice]
        else:
            return OPAQUE
        kept = [each for each in map(self.annotation, options) if each]
        return ["either", *([each, ALWAYS, node.lineno] for each in kept)] if len(kept) > 1 else [*kept, DATA][0]

"""From the syntax of an expression to the model, noting each call on the way."""

import ast
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from ixprobe.formats.python import annotations, model, snippets
from ixprobe.formats.python.changes import ADDING_METHODS, CHANGING_METHODS
from ixprobe.formats.python.flow import dotted, literal
from ixprobe.formats.python.lines import Lines
from ixprobe.formats.python.model import (
    ALWAYS,
    ANY_NAME,
    ANYTHING,
    PLAIN,
    Body,
    Condition,
    Definition,
    Expression,
    Guard,
)

# Their result is no function, and they call none of note.
_PLAIN_BUILTINS = frozenset(
    "abs all any divmod float isinstance issubclass len print range repr round slice sum".split()
)


class ExpressionReader(ABC):
    def __init__(self, definition: Definition) -> None:
        self.definition = definition
        self.lines = definition.module.lines or Lines()
        self.body = Body()
        self.guard = ALWAYS
        self.variables: dict[str, Expression] = {}
        self._free: dict[str, model.Name] = {}
        self._is_in_a_test = False
        self._walruses: list[tuple[str, Expression | None, Expression]] = []  # name, earlier value, new value

    @abstractmethod
    def function(self, node: ast.Lambda) -> Definition: ...

    @abstractmethod
    def bind(self, name: str, value: Expression, line: int) -> None: ...

    def value(self, node: Any) -> Expression:
        if node is None:
            return model.NONE
        read: Callable[[Any], Expression] = getattr(self, f"_read_{type(node).__name__}", self._read_any_other)
        found = read(node)
        if self._is_in_a_test and isinstance(node, ast.Name | ast.Attribute | ast.Call):
            return model.Spelled(snippets.text_of(self.lines, node), found)
        return found

    def _operand(self, node: Any, *, is_test: bool = False) -> Expression:
        outer, self._is_in_a_test = self._is_in_a_test, is_test
        found = self.value(node)
        self._is_in_a_test = outer
        return found

    def sides(self, node: ast.expr) -> tuple[Condition, Condition]:
        """A test's condition for each of its outcomes."""
        test = self._operand(node, is_test=True)
        return (
            Condition(test, holds=True, text=snippets.affirmed(self.lines, node)),
            Condition(test, holds=False, text=snippets.denied(self.lines, node)),
        )

    def _value_under(self, guard: Guard, node: ast.expr) -> Expression:
        outer, self.guard = self.guard, guard
        first_walrus = len(self._walruses)
        found = self.value(node)
        self.guard = outer
        if guard is not outer:
            self._may_be_skipped(first_walrus)
        return found

    def _may_be_skipped(self, first_walrus: int) -> None:
        """After a `:=` that need not have run, the variable may still have its earlier value."""
        for name, earlier, value in self._walruses[first_walrus:]:
            self.variables[name] = value if earlier is None else model.Either([earlier, value])

    def guarded(self, value: Expression) -> Expression:
        if self.guard is ALWAYS:
            return value
        return model.Guarded(value, self.guard)

    def _read_any_other(self, node: ast.AST) -> Expression:
        for child in ast.iter_child_nodes(node):
            if not isinstance(child, ast.Name | ast.Constant | ast.expr_context | ast.operator):
                self._operand(child)
        return PLAIN

    def _read_Constant(self, node: ast.Constant) -> Expression:
        if node.value is ...:  # also what stands for a value that the report left out
            return PLAIN
        return model.Literal(node.value)

    def _read_Name(self, node: ast.Name) -> Expression:
        if node.id in self.variables:
            return self.variables[node.id]
        return self._free.setdefault(node.id, model.Name(node.id))

    def _read_Attribute(self, node: ast.Attribute) -> Expression:
        owner = self._operand(node.value)
        if node.attr == "__dict__":
            self.body.patches.append(model.Patch(owner, ANY_NAME, ANYTHING))
        read = model.Attribute(owner, node.attr)
        self.body.reads.append(model.Read(read, self.guard, node.lineno))
        return read

    def _read_Subscript(self, node: ast.Subscript) -> Expression:
        container, key = self._operand(node.value), self._operand(node.slice)
        if isinstance(node.slice, ast.Slice):
            return model.Collection([model.Element(container)])
        return model.Item(container, key)

    def _read_Starred(self, node: ast.Starred) -> Expression:
        return model.Element(self._operand(node.value))

    def _read_Tuple(self, node: ast.Tuple | ast.List | ast.Set) -> Expression:
        is_whole = not any(isinstance(each, ast.Starred) for each in node.elts)
        # A list that is only tested cannot have been changed.
        is_whole = is_whole and (isinstance(node, ast.Tuple) or self._is_in_a_test)
        return model.Collection(list(map(self._operand, node.elts)), is_whole=is_whole)

    _read_List = _read_Set = _read_Tuple

    def _read_Dict(self, node: ast.Dict) -> Expression:
        keys, items = list[Expression](), list[Expression]()
        for key, value in zip(node.keys, node.values, strict=True):
            keys.append(self._operand(key) if key else PLAIN)
            items.append(self._operand(value) if key else model.Item(self._operand(value), PLAIN))
        return model.Collection(items, keys=keys)

    def _read_ListComp(self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp) -> Expression:
        outer_guard, outer_variables = self.guard, dict(self.variables)
        first_walrus = len(self._walruses)
        for loop in node.generators:
            self.assign(loop.target, model.Element(self._operand(loop.iter)), is_private=True)
            for test in loop.ifs:
                self.guard = self.guard.under(self.sides(test)[0])
        if isinstance(node, ast.DictComp):
            found = model.Collection([self._operand(node.value)], keys=[self._operand(node.key)])
        else:
            found = model.Collection([self._operand(node.elt)])
        self.guard, self.variables = outer_guard, outer_variables
        self._may_be_skipped(first_walrus)
        return found

    _read_SetComp = _read_GeneratorExp = _read_DictComp = _read_ListComp

    def _read_BinOp(self, node: ast.BinOp) -> Expression:
        sides = [self._operand(node.left), self._operand(node.right)]
        if any(isinstance(side, model.Collection) for side in sides):
            return model.Collection([model.Element(side) for side in sides if not isinstance(side, model.Literal)])
        return PLAIN

    def _read_UnaryOp(self, node: ast.UnaryOp) -> Expression:
        if isinstance(node.op, ast.Not):
            return model.Not(self.value(node.operand))
        return self._read_any_other(node)

    def _read_Compare(self, node: ast.Compare) -> Expression:
        operands = list(map(self.value, [node.left, *node.comparators]))
        pairs: list[Expression] = [
            model.Compare(left, type(operator).__name__, right)
            for left, operator, right in zip(operands, node.ops, operands[1:], strict=False)
        ]
        if len(pairs) == 1:
            return pairs[0]
        return model.Logic(is_and=True, operands=pairs)

    def _read_BoolOp(self, node: ast.BoolOp) -> Expression:
        is_and, guard, operands = isinstance(node.op, ast.And), self.guard, list[Expression]()
        for operand in node.values:
            operands.append(self._value_under(guard, operand))
            words = snippets.affirmed if is_and else snippets.denied
            guard = guard.under(Condition(operands[-1], holds=is_and, text=words(self.lines, operand)))
        return model.Logic(is_and, operands)

    def _read_IfExp(self, node: ast.IfExp) -> Expression:
        when, otherwise = self.sides(node.test)
        then = self._value_under(self.guard.under(when), node.body)
        return model.choice(when, then, otherwise, self._value_under(self.guard.under(otherwise), node.orelse))

    def _read_Lambda(self, node: ast.Lambda) -> Expression:
        return model.Defined(self.function(node))

    def _read_Await(self, node: ast.Await) -> Expression:
        return self.value(node.value)

    def _read_Yield(self, node: ast.Yield | ast.YieldFrom) -> Expression:
        found = self._operand(node.value)
        if isinstance(node, ast.YieldFrom):
            found = model.Element(found)
        self.body.returns.append(self.guarded(model.Collection([found])))
        return ANYTHING

    _read_YieldFrom = _read_Yield

    def _read_NamedExpr(self, node: ast.NamedExpr) -> Expression:
        found = self.value(node.value)
        self._walruses.append((node.target.id, self.variables.get(node.target.id), found))
        self.assign(node.target, found)
        return found

    def _read_Call(self, node: ast.Call) -> Expression:
        label = dotted(node.func) or ""
        keywords = {keyword.arg or "": self._operand(keyword.value) for keyword in node.keywords}
        call = model.Call(self._operand(node.func), list(map(self._operand, node.args)), keywords)
        call.is_spread = keywords.pop("", None) is not None or any(isinstance(each, ast.Starred) for each in node.args)
        if label in _PLAIN_BUILTINS and label not in self.variables:
            return PLAIN
        special = self._special_form(label, node, call)
        if special:
            return special
        if isinstance(node.func, ast.Attribute) and node.func.attr in ADDING_METHODS and call.arguments:
            self._note_addition(node.func, call.arguments[-1])
        owner, _, method = label.rpartition(".")
        if method in CHANGING_METHODS and owner in self.variables:  # so that an earlier test of it says nothing now
            self.variables[owner] = model.Either([self.variables[owner]])
        self.body.calls.append(model.CallSite(call, self.guard, node.lineno, label))
        return call

    def _special_form(self, label: str, node: ast.Call, call: model.Call) -> Expression | None:
        last = label.rpartition(".")[2]
        if label == "super":
            return model.Super(call.argument(0))
        if last in ("partial", "partialmethod") and call.arguments:
            return model.Wrapped(call.arguments[0])
        if last == "cast" and len(node.args) == 2:
            return model.Annotated(call.arguments[1], annotations.allowed_by(node.args[0]))
        if label == "setattr" and len(node.args) == 3:
            self._set_attribute(node.args[0], call.arguments[0], literal(node.args[1]) or ANY_NAME, call.arguments[2])
            return PLAIN
        return None

    def _note_addition(self, method: ast.Attribute, added: Expression) -> None:
        if method.attr == "extend":
            added = model.Element(added)
        elif method.attr == "update":
            added = model.Item(added, PLAIN)
        self._put_into(method.value, added)

    def _put_into(self, container: ast.expr, value: Expression, key: Expression | None = None) -> None:
        keys = None if key is None else [key]
        added = model.Collection([self.guarded(value)], keys=keys)
        if isinstance(container, ast.Name) and isinstance(
            self.variables.get(container.id), model.Collection | model.Either
        ):
            self.variables[container.id] = model.Either([self.variables[container.id], added])
            self.note_change(container.id)
        elif isinstance(container, ast.Attribute) and dotted(container.value) == self.definition.receiver:
            if not isinstance(value, model.Plain | model.Literal):
                self.body.fields.setdefault(container.attr, []).append(added)
        elif isinstance(container, ast.Name) and container.id not in self.variables:
            self.body.stores.append(model.Store(self._read_Name(container), self.guarded(value)))

    @abstractmethod
    def note_change(self, name: str) -> None: ...

    def _set_attribute(self, owner_node: ast.expr, owner: Expression, name: str, value: Expression) -> None:
        if self.definition.receiver and dotted(owner_node) == self.definition.receiver:
            self.body.fields.setdefault(name, []).append(self.guarded(value))
        else:
            self.body.patches.append(model.Patch(owner, name, self.guarded(value), self.guard, owner_node.lineno))

    def assign(self, target: ast.expr, value: Expression, *, is_private: bool = False) -> None:
        """A private variable, such as a comprehension's, is no name of the scope."""
        if isinstance(target, ast.Name) and is_private:
            self.variables[target.id] = value
        elif isinstance(target, ast.Name):
            self.bind(target.id, value, target.lineno)
        elif isinstance(target, ast.Attribute):
            self._set_attribute(target.value, self._operand(target.value), target.attr, value)
        elif isinstance(target, ast.Subscript):
            self._operand(target.value)
            self._put_into(target.value, value, key=self._operand(target.slice))
        elif isinstance(target, ast.Starred):
            self.assign(target.value, model.Collection([value]), is_private=is_private)
        elif isinstance(target, ast.Tuple | ast.List):
            has_star = any(isinstance(each, ast.Starred) for each in target.elts)
            for place, element in enumerate(target.elts):
                part = model.Element(value) if has_star else model.Item(value, model.Literal(place))
                self.assign(element, part, is_private=is_private)

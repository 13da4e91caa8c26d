"""Convert `ast` expressions to the model, and record the calls, attribute accesses and assignments in them."""

import ast
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from ixprobe.formats.python import annotations, model, snippets, special_methods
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

# Builtins that return plain data and call nothing worth following. Their calls are not recorded.
_PLAIN_BUILTINS = frozenset(
    "abs all any divmod float isinstance issubclass len print range repr round slice sum".split()
)
_NEVER_AN_OBJECT = (model.Plain, model.Anything, model.Literal, model.Collection, model.Compare, model.Not)


def _prefix_length(bounds: ast.Slice) -> int | None:
    """Return the number in `[:2]` or `[0:2]`, or None for any other slice."""
    starts_at_zero = bounds.lower is None or getattr(bounds.lower, "value", None) == 0
    length = getattr(bounds.upper, "value", None)
    if starts_at_zero and bounds.step is None and isinstance(length, int):
        return length
    return None


def _has_starred(nodes: list[ast.expr]) -> bool:
    return any(isinstance(node, ast.Starred) for node in nodes)


class ExpressionReader(ABC):
    """The part of the reader of one body that converts expressions. Subclasses add the statements.

    `value` dispatches to the method `_read_<class of the ast node>`. What the code does is recorded in `body`.
    """

    def __init__(self, definition: Definition) -> None:
        self.definition = definition
        self.lines = definition.module.lines or Lines()
        self.body = Body()
        self.guard = ALWAYS  # the guard at the point being read
        self.variables: dict[str, Expression] = {}  # each variable's value at that point
        self._free_names: dict[str, model.Name] = {}  # one shared Name for each name that this scope has not bound
        self._is_in_a_test = False
        self._walruses: list[tuple[str, Expression | None, Expression]] = []  # name, earlier value, new value

    @abstractmethod
    def function(self, node: ast.Lambda) -> Definition:
        """Create the Definition of a function in this scope."""

    @abstractmethod
    def bind(self, name: str, value: Expression, line: int) -> None:
        """Assign a value to a name of this scope."""

    def value(self, node: Any) -> Expression:
        """Convert a node to an expression. Inside a condition, names and calls keep their source text."""
        if node is None:
            return model.NONE
        read: Callable[[Any], Expression] = getattr(self, f"_read_{type(node).__name__}", self._read_any_other)
        expression = read(node)
        if self._is_in_a_test and isinstance(node, ast.Name | ast.Attribute | ast.Call):
            return model.Spelled(snippets.text_of(self.lines, node), expression)
        return expression

    def _operand(self, node: Any, *, is_test: bool = False) -> Expression:
        """Convert a node as `value` does, but as part of a condition only if `is_test` is set."""
        outer, self._is_in_a_test = self._is_in_a_test, is_test
        expression = self.value(node)
        self._is_in_a_test = outer
        return expression

    def sides(self, node: ast.expr) -> tuple[Condition, Condition]:
        """Read a test, and return the conditions for its true and its false outcome."""
        test = self._operand(node, is_test=True)
        self.note_operation(test, special_methods.TRUTH, node)
        return (
            Condition(test, holds=True, text=snippets.affirmed(self.lines, node)),
            Condition(test, holds=False, text=snippets.denied(self.lines, node)),
        )

    def _value_under(self, guard: Guard, node: ast.expr) -> Expression:
        """Convert a node that is evaluated only under a guard, such as the second operand of `and`."""
        outer, self.guard = self.guard, guard
        first_walrus = len(self._walruses)
        expression = self.value(node)
        self.guard = outer
        if guard is not outer:
            self._make_walruses_optional(first_walrus)
        return expression

    def _make_walruses_optional(self, first_walrus: int) -> None:
        """Let the target of each `:=` from this index on keep its earlier value too, since the `:=` may not run."""
        for name, earlier, value in self._walruses[first_walrus:]:
            self.variables[name] = value if earlier is None else model.Either([earlier, value])

    def guarded(self, value: Expression) -> Expression:
        """Wrap a value in the current guard, if there is one."""
        if self.guard is ALWAYS:
            return value
        return model.Guarded(value, self.guard)

    def note_operation(self, subject: Expression, methods: special_methods.Methods, node: Any) -> None:
        """Record that Python calls these special methods of a value, unless it cannot be an object of a class."""
        if isinstance(subject, model.Spelled):
            subject = subject.inner
        if methods and not isinstance(subject, _NEVER_AN_OBJECT):
            self.body.operations.append(model.Operation(subject, methods, self.guard, node.lineno))

    def _read_any_other(self, node: ast.AST) -> Expression:
        """Record what the children of an unmodelled node do, and treat its result as plain data."""
        for child in ast.iter_child_nodes(node):
            if not isinstance(child, ast.Constant | ast.expr_context | ast.operator):
                self._operand(child)
        return PLAIN

    def _read_Constant(self, node: ast.Constant) -> Expression:
        if node.value is ...:  # `...` also replaces the literals that redaction removed
            return PLAIN
        return model.Literal(node.value)

    def _read_Name(self, node: ast.Name) -> Expression:
        if node.id in self.variables:
            return self.variables[node.id]
        name = self._free_names.setdefault(node.id, model.Name(node.id))
        self.body.name_reads.append(model.NameRead(name, self.guard, node.lineno))
        return name

    def _read_Attribute(self, node: ast.Attribute) -> Expression:
        owner = self._operand(node.value)
        if node.attr == "__dict__":  # through it, the code could set any attribute
            self.body.patches.append(model.Patch(owner, ANY_NAME, ANYTHING))
        read = model.Attribute(owner, node.attr)
        self.body.reads.append(model.Read(read, self.guard, node.lineno))
        return read

    def _read_Subscript(self, node: ast.Subscript) -> Expression:
        container = self._operand(node.value)
        key = self._operand(node.slice)
        self.note_operation(container, ("__getitem__",), node)
        if not isinstance(node.slice, ast.Slice):
            return model.Item(container, key)
        length = _prefix_length(node.slice)
        if length is None:
            return model.Collection([model.Element(container)])
        return model.Prefix([model.Element(container)], container=container, length=length)

    def element_of(self, node: ast.expr) -> Expression:
        """Convert a node that is iterated over, and return any one of its elements."""
        iterable = self._operand(node)
        self.note_operation(iterable, special_methods.ITERATION, node)
        return model.Element(iterable)

    def _read_Starred(self, node: ast.Starred) -> Expression:
        return self.element_of(node.value)

    def _read_FormattedValue(self, node: ast.FormattedValue) -> Expression:
        self.note_operation(self._operand(node.value), special_methods.FORMATTING, node)
        return PLAIN

    def _read_Tuple(self, node: ast.Tuple | ast.List | ast.Set) -> Expression:
        # A list or set may be changed later, unless it is written inside a condition.
        cannot_change = isinstance(node, ast.Tuple) or self._is_in_a_test
        is_whole = cannot_change and not _has_starred(node.elts)
        return model.Collection(list(map(self._operand, node.elts)), is_whole=is_whole)

    _read_List = _read_Set = _read_Tuple

    def _read_Dict(self, node: ast.Dict) -> Expression:
        keys: list[Expression] = []
        items: list[Expression] = []
        for key, value in zip(node.keys, node.values, strict=True):
            if key is None:  # {**value}
                keys.append(PLAIN)
                items.append(model.Item(self._operand(value), PLAIN))
            else:
                keys.append(self._operand(key))
                items.append(self._operand(value))
        return model.Collection(items, keys=keys)

    def _read_ListComp(self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp) -> Expression:
        outer_guard = self.guard
        outer_variables = dict(self.variables)
        first_walrus = len(self._walruses)
        for loop in node.generators:
            self.assign(loop.target, self.element_of(loop.iter), is_temporary=True)
            for test in loop.ifs:
                self.guard = self.guard.under(self.sides(test)[0])
        if isinstance(node, ast.DictComp):
            collection = model.Collection([self._operand(node.value)], keys=[self._operand(node.key)])
        else:
            collection = model.Collection([self._operand(node.elt)])
        self.guard = outer_guard
        self.variables = outer_variables
        self._make_walruses_optional(first_walrus)
        return collection

    _read_SetComp = _read_GeneratorExp = _read_DictComp = _read_ListComp

    def _read_BinOp(self, node: ast.BinOp) -> Expression:
        sides = [self._operand(node.left), self._operand(node.right)]
        self.note_operation(sides[0], special_methods.of_left_operand(node.op), node)
        self.note_operation(sides[1], special_methods.of_right_operand(node.op), node)
        if any(isinstance(side, model.Collection) for side in sides):
            return model.Collection([model.Element(side) for side in sides if not isinstance(side, model.Literal)])
        return PLAIN

    def _read_UnaryOp(self, node: ast.UnaryOp) -> Expression:
        is_not = isinstance(node.op, ast.Not)
        operand = self.value(node.operand) if is_not else self._operand(node.operand)
        self.note_operation(operand, special_methods.OF_UNARY[type(node.op)], node)
        return model.Not(operand) if is_not else PLAIN

    def _read_Compare(self, node: ast.Compare) -> Expression:
        operands = list(map(self.value, [node.left, *node.comparators]))
        pairs: list[Expression] = []
        for left, operator, right in zip(operands, node.ops, operands[1:], strict=False):
            pairs.append(model.Compare(left, type(operator).__name__, right))
            self.note_operation(left, special_methods.OF_COMPARISON.get(type(operator), ()), node)
            if isinstance(operator, ast.In | ast.NotIn):
                self.note_operation(right, ("__contains__",), node)
        if len(pairs) == 1:
            return pairs[0]
        return model.Logic(is_and=True, operands=pairs)

    def _read_BoolOp(self, node: ast.BoolOp) -> Expression:
        is_and = isinstance(node.op, ast.And)
        describe = snippets.affirmed if is_and else snippets.denied
        guard = self.guard
        operands: list[Expression] = []
        for operand in node.values:
            operands.append(self._value_under(guard, operand))
            # The next operand runs only if this one is true (for `and`) or false (for `or`).
            guard = guard.under(Condition(operands[-1], holds=is_and, text=describe(self.lines, operand)))
        return model.Logic(is_and, operands)

    def _read_IfExp(self, node: ast.IfExp) -> Expression:
        when, otherwise = self.sides(node.test)
        then = self._value_under(self.guard.under(when), node.body)
        other = self._value_under(self.guard.under(otherwise), node.orelse)
        return model.choice(when, then, otherwise, other)

    def _read_Lambda(self, node: ast.Lambda) -> Expression:
        return model.Defined(self.function(node))

    def _read_Await(self, node: ast.Await) -> Expression:
        return self.value(node.value)

    def _read_Yield(self, node: ast.Yield | ast.YieldFrom) -> Expression:
        yielded = self._operand(node.value)
        if isinstance(node, ast.YieldFrom):
            yielded = model.Element(yielded)
        # A generator is modelled as a function that returns a collection of what it yields.
        self.body.returns.append(self.guarded(model.Collection([yielded])))
        return ANYTHING

    _read_YieldFrom = _read_Yield

    def _read_NamedExpr(self, node: ast.NamedExpr) -> Expression:
        value = self.value(node.value)
        self._walruses.append((node.target.id, self.variables.get(node.target.id), value))
        self.assign(node.target, value)
        return value

    def _read_Call(self, node: ast.Call) -> Expression:
        label = dotted(node.func) or ""
        keywords = {keyword.arg or "": self._operand(keyword.value) for keyword in node.keywords}
        call = model.Call(self._operand(node.func), list(map(self._operand, node.args)), keywords)
        has_double_star = keywords.pop("", None) is not None  # `**mapping` is a keyword without a name
        call.is_spread = has_double_star or _has_starred(node.args)
        if call.arguments and label not in self.variables:
            self.note_operation(call.arguments[0], special_methods.OF_BUILTIN.get(label, ()), node)
        if label in _PLAIN_BUILTINS and label not in self.variables:
            return PLAIN
        special = self._read_special_call(label, node, call)
        if special:
            return special
        if isinstance(node.func, ast.Attribute) and node.func.attr in ADDING_METHODS and call.arguments:
            self._note_addition(node.func, call.arguments[-1])
        owner, _, method = label.rpartition(".")
        if method in CHANGING_METHODS and owner in self.variables:
            # Give the changed container a new identity, so that earlier conditions on it do not apply to it.
            self.variables[owner] = model.Either([self.variables[owner]])
        self.body.calls.append(model.CallSite(call, self.guard, node.lineno, label))
        return call

    def _read_special_call(self, label: str, node: ast.Call, call: model.Call) -> Expression | None:
        """Model a call of `super`, `partial`, `cast` or `setattr`. Return None for any other call."""
        last = label.rpartition(".")[2]
        if label == "super":
            return model.Super(call.argument(0))
        if last == "partial" and call.arguments:
            preset = model.Call(PLAIN, call.arguments[1:], call.keywords, call.is_spread)
            return model.Partial(call.arguments[0], preset)
        if last == "partialmethod" and call.arguments:
            return model.Wrapped(call.arguments[0])
        if last == "cast" and len(node.args) == 2:
            return model.Annotated(call.arguments[1], annotations.allowed_by(node.args[0]))
        if label == "setattr" and len(node.args) == 3:
            self._set_attribute(node.args[0], call.arguments[0], literal(node.args[1]) or ANY_NAME, call.arguments[2])
            return PLAIN
        return None

    def _note_addition(self, method: ast.Attribute, added: Expression) -> None:
        """Record what a method such as `append`, `extend` or `update` adds to its container."""
        if method.attr == "extend":
            added = model.Element(added)
        elif method.attr == "update":
            added = model.Item(added, PLAIN)
        self._add_to_container(method.value, added)

    def _add_to_container(self, container: ast.expr, value: Expression, key: Expression | None = None) -> None:
        """Record a value that is put into a container: a local variable, an attribute of `self`, or an outer name."""
        keys = None if key is None else [key]
        added = model.Collection([self.guarded(value)], keys=keys)
        if isinstance(container, ast.Name):
            current = self.variables.get(container.id)
            if current is None:
                self.body.stores.append(model.Store(self._read_Name(container), self.guarded(value)))
            elif isinstance(current, model.Collection | model.Either):
                self.variables[container.id] = model.Either([current, added])
                self.note_change(container.id)
        elif isinstance(container, ast.Attribute) and self._is_receiver(container.value):
            if isinstance(value, model.Plain | model.Literal):
                return
            self.body.fields.setdefault(container.attr, []).append(added)

    @abstractmethod
    def note_change(self, name: str) -> None:
        """Tell the enclosing loops that a variable has a new value."""

    def _is_receiver(self, node: ast.expr) -> bool:
        """Tell whether a node is the `self` or `cls` of the method that is being read."""
        return self.definition.receiver is not None and dotted(node) == self.definition.receiver

    def _set_attribute(self, owner_node: ast.expr, owner: Expression, name: str, value: Expression) -> None:
        """Record `owner.name = value`: as a field if the owner is `self`, and otherwise as a patch."""
        self.body.writes.append(model.Write(owner, name, self.guard, owner_node.lineno))
        if self._is_receiver(owner_node):
            self.body.fields.setdefault(name, []).append(self.guarded(value))
        else:
            self.body.patches.append(model.Patch(owner, name, self.guarded(value), self.guard, owner_node.lineno))

    def assign(self, target: ast.expr, value: Expression, *, is_temporary: bool = False) -> None:
        """Assign a value to any kind of target. A temporary, such as a comprehension's variable, gets no binding."""
        if isinstance(target, ast.Name) and is_temporary:
            self.variables[target.id] = value
            self.body.temporaries.add(target.id)
        elif isinstance(target, ast.Name):
            self.bind(target.id, value, target.lineno)
        elif isinstance(target, ast.Attribute):
            self._set_attribute(target.value, self._operand(target.value), target.attr, value)
        elif isinstance(target, ast.Subscript):
            self.note_operation(self._operand(target.value), ("__setitem__",), target)
            self._add_to_container(target.value, value, key=self._operand(target.slice))
        elif isinstance(target, ast.Starred):
            self.assign(target.value, model.Collection([value]), is_temporary=is_temporary)
        elif isinstance(target, ast.Tuple | ast.List):
            self.note_operation(value, special_methods.ITERATION, target)
            has_star = _has_starred(target.elts)
            for index, element in enumerate(target.elts):
                part = model.Element(value) if has_star else model.Item(value, model.Literal(index))
                self.assign(element, part, is_temporary=is_temporary)

"""Evaluate expressions. `value` dispatches to the method `_read_<class of the ast node>`."""

import ast
import contextlib
from abc import abstractmethod
from collections.abc import Callable
from typing import Any

from ixprobe.analysis.python.values import Class, External, Missing
from ixprobe.analysis.symbolic import operators
from ixprobe.analysis.symbolic.machine import Machine, Raised
from ixprobe.analysis.symbolic.objects import (
    ABSENT,
    DATA,
    SCALARS,
    TENSOR,
    UNKNOWN,
    Arguments,
    Closure,
    Object,
    OneOf,
    Opaque,
    Perhaps,
    Scope,
    SuperProxy,
    is_known,
    is_plain,
    merged,
)
from ixprobe.formats.python import snippets
from ixprobe.formats.python.flow import dotted
from ixprobe.formats.python.lines import Lines

_Comprehension = ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp


def as_value(answer: bool | None) -> Any:
    return TENSOR if answer is None else answer


def is_a_key(value: Any) -> bool:
    """Tell whether a value is known and can be hashed."""
    if isinstance(value, tuple):
        return all(map(is_a_key, value))
    return is_known(value) and not isinstance(value, list | dict | set | slice)


class Expressions(Machine):
    """The part of the executor that evaluates expressions."""

    @abstractmethod
    def assign(self, target: ast.expr, value: Any) -> None: ...

    @abstractmethod
    def closure(self, node: Any, scope: Scope) -> Closure: ...

    def value(self, node: Any) -> Any:
        if node is None:
            return None
        read = getattr(self, f"_read_{type(node).__name__}", None)
        return read(node) if read else UNKNOWN

    def sides_of(self, test: ast.expr) -> tuple[str, str]:
        """Return the words for a test that holds, and for one that does not."""
        lines = self.frame.scope.definition.module.lines or Lines()
        return snippets.affirmed(lines, test), snippets.denied(lines, test)

    def _value_if(self, text: str, node: ast.expr) -> list[Any]:
        """Evaluate a node under an undecided test. Return its value in a list, which is empty if it raises."""
        with contextlib.suppress(Raised), self.doubting(text):
            return [self.value(node)]
        return []

    def _read_Constant(self, node: ast.Constant) -> Any:
        return TENSOR if node.value is ... else node.value  # `...` replaces the literals that redaction removed

    def _read_Name(self, node: ast.Name) -> Any:
        return self.look_up(self.frame.scope, node.id)

    def _read_Attribute(self, node: ast.Attribute) -> Any:
        return self.attribute(self.value(node.value), node.attr)

    def _read_Slice(self, node: ast.Slice) -> Any:
        bounds = [self.value(bound) for bound in (node.lower, node.upper, node.step)]
        return slice(*bounds) if all(isinstance(bound, int | None) for bound in bounds) else TENSOR

    def _read_Subscript(self, node: ast.Subscript) -> Any:
        return self.item(self.value(node.value), self.value(node.slice))

    def _item_of_container(self, container: Any, key: Any) -> Any:
        is_a_sequence = not isinstance(container, dict)
        if is_a_sequence and isinstance(key, slice):
            return container[key] if key.step != 0 else TENSOR
        if not is_a_key(key) or (isinstance(container, list) and any(isinstance(one, Perhaps) for one in container)):
            items = (self.items_of(container) or []) if is_a_sequence else container.values()
            return merged(items) if isinstance(container, list | tuple | dict) else TENSOR
        try:
            return container[key]
        except (LookupError, TypeError) as error:
            if container and is_plain(container):  # a part of the config, and no registry that imports may fill
                self.suspect(type(error).__name__)
            return self.slip(type(error).__name__)

    def item(self, container: Any, key: Any) -> Any:
        """Return `container[key]`."""
        if isinstance(container, OneOf):
            return self.for_each(container, lambda option: self.item(option, key))
        if isinstance(key, OneOf):
            return self.for_each(key, lambda option: self.item(container, option))
        if isinstance(container, str | list | tuple | dict | range):
            return self._item_of_container(container, key)
        if isinstance(container, Class):
            members = self.enum_members(container)
            return container if members is None else self.item(members, key)
        if isinstance(container, Object):
            found = self.special_method(container, "__getitem__", key)
            return UNKNOWN if found is ABSENT else found
        if container == External("typing.Literal"):
            return key if isinstance(key, tuple) else (key,)
        if isinstance(container, Closure | External | Missing) or container is UNKNOWN:
            return container  # such as a Triton kernel with its grid
        return TENSOR

    def _sequence(self, nodes: list[ast.expr]) -> list[Any]:
        items: list[Any] = []
        for node in nodes:
            if isinstance(node, ast.Starred):
                spread = self.items_of(self.value(node.value))
                items += [Perhaps(UNKNOWN)] if spread is None else spread[: operators.LONGEST - len(items)]
            else:
                items.append(self.value(node))
        return items

    def _read_Tuple(self, node: ast.Tuple) -> Any:
        return tuple(self._sequence(node.elts))

    def _read_List(self, node: ast.List) -> Any:
        return self.note_birth(self._sequence(node.elts))

    def set_of(self, items: list[Any]) -> set[Any]:
        return {item if is_a_key(item) else UNKNOWN for item in items}

    def _read_Set(self, node: ast.Set) -> Any:
        return self.set_of(self._sequence(node.elts))

    def _read_Dict(self, node: ast.Dict) -> Any:
        """Build a dict. The key UNKNOWN stands for the entries that are not known."""
        entries: dict[Any, Any] = {}
        for key_node, value_node in zip(node.keys, node.values, strict=True):
            key = self.value(key_node)
            value = self.value(value_node)
            if key_node is None:
                entries.update(value if isinstance(value, dict) else {UNKNOWN: UNKNOWN})
            else:
                entries[key if is_a_key(key) else UNKNOWN] = value
        return entries

    @abstractmethod
    def iterate(self, target: ast.expr, iterable: Any, run_body: Callable[[], bool]) -> bool:
        """Run a loop's body for each item until it returns True, and tell whether it did."""

    def _filtered(self, tests: list[ast.expr], step: Callable[[], object]) -> bool:
        """Take a step if a comprehension's tests pass."""
        if not tests:
            step()
            return False
        holds = self.truth(self.value(tests[0]))
        if holds is None:
            with contextlib.suppress(Raised), self.doubting(self.sides_of(tests[0])[0]):
                self._filtered(tests[1:], step)
        return bool(holds) and self._filtered(tests[1:], step)

    def _generate(self, loops: list[ast.comprehension], emit: Callable[[], None]) -> None:
        if not loops:
            emit()
            return
        first = loops[0]

        def run_body() -> bool:
            return self._filtered(first.ifs, lambda: self._generate(loops[1:], emit))

        self.iterate(first.target, self.value(first.iter), run_body)

    def _comprehension(self, node: _Comprehension, element: ast.expr) -> list[Any]:
        items: list[Any] = []
        depth = len(self.doubts)

        def emit() -> None:
            item = self.value(element)
            items.append(Perhaps(item) if len(self.doubts) > depth else item)

        outer = self.frame.scope
        self.frame.scope = Scope(outer.definition, parent=outer)
        try:
            self._generate(node.generators, emit)
        finally:
            self.frame.scope = outer
        return self.note_birth(items)

    def _read_ListComp(self, node: ast.ListComp | ast.GeneratorExp) -> Any:
        return self._comprehension(node, node.elt)

    _read_GeneratorExp = _read_ListComp

    def _read_SetComp(self, node: ast.SetComp) -> Any:
        return self.set_of(self._comprehension(node, node.elt))

    def dict_of(self, pairs: list[Any]) -> dict[Any, Any]:
        entries = {}
        for pair in pairs:
            match getattr(pair, "item", pair):
                case [key, value] if is_a_key(key):
                    entries[key] = value
                case _:
                    entries[UNKNOWN] = UNKNOWN
        return entries

    def _read_DictComp(self, node: ast.DictComp) -> Any:
        return self.dict_of(self._comprehension(node, ast.Tuple([node.key, node.value], ast.Load())))

    def _read_JoinedStr(self, node: ast.JoinedStr) -> Any:
        pieces = [self.value(part.value if isinstance(part, ast.FormattedValue) else part) for part in node.values]
        is_exact = all(isinstance(piece, SCALARS) or operators.is_dtype(piece) for piece in pieces)
        text = "".join(map(self.text_of, pieces))
        has_format = any(getattr(part, "format_spec", None) for part in node.values)
        if self.is_wording_an_error or (is_exact and not has_format and len(text) < operators.LONGEST):
            return text[: operators.LONGEST]
        return TENSOR

    is_wording_an_error = False  # True while the message of a `raise` is evaluated, where a rough text will do

    def _read_BinOp(self, node: ast.BinOp) -> Any:
        left, right = self.value(node.left), self.value(node.right)
        self.suspect(operators.error_of(node.op, left, right))
        return operators.compute(node.op, left, right)

    def _read_UnaryOp(self, node: ast.UnaryOp) -> Any:
        operand = self.value(node.operand)
        if isinstance(node.op, ast.Not):
            return as_value(operators.negated(self.truth(operand)))
        if isinstance(node.op, ast.USub) and isinstance(operand, int | float):
            return -operand
        return TENSOR

    def _read_Compare(self, node: ast.Compare) -> Any:
        failures = []
        left = self.value(node.left)
        for test, operand in zip(node.ops, node.comparators, strict=True):
            right = self.value(operand)
            self.suspect(operators.error_of(test, left, right))
            if isinstance(test, ast.In | ast.NotIn) and isinstance(right, Object | Class | External):
                failures.append(self._lacks(right, left) if isinstance(test, ast.In) else self._has(right, left))
            else:
                failures.append(operators.negated(operators.compare(test, left, right)))
            left = right
        return as_value(operators.negated(operators.any_holds(failures)))

    def _has(self, container: Object | Class | External, item: Any) -> bool | None:
        if container == External("os.environ"):
            return operators.negated(operators.are_equal(self.invoke(External("os.getenv"), item), None))
        answer = self.special_method(container, "__contains__", item)
        if answer is ABSENT:
            return operators.contains(self.items_of(container), item)
        return self.truth(answer)

    def _lacks(self, container: Object | Class | External, item: Any) -> bool | None:
        return operators.negated(self._has(container, item))

    def _junction(self, operands: list[ast.expr], stops_on: bool) -> Any:
        """Evaluate `or`, which stops on a true operand, or `and`, which stops on a false one."""
        first = self.value(operands[0])
        if len(operands) == 1:
            return first
        holds = self.truth(first)
        if holds is not None:
            return first if holds == stops_on else self._junction(operands[1:], stops_on)
        rest = UNKNOWN
        with contextlib.suppress(Raised), self.doubting(self.sides_of(operands[0])[stops_on]):
            rest = self._junction(operands[1:], stops_on)
        if isinstance(rest, bool) and rest == stops_on:
            return rest
        if isinstance(first, OneOf):
            return merged([*(one for one in first.alternatives if self.truth(one) != (not stops_on)), rest])
        return merged([first, rest]) if stops_on else merged([False, rest])

    def _read_BoolOp(self, node: ast.BoolOp) -> Any:
        return self._junction(node.values, stops_on=isinstance(node.op, ast.Or))

    def _read_IfExp(self, node: ast.IfExp) -> Any:
        holds = self.truth(self.value(node.test))
        if holds is not None:
            return self.value(node.body if holds else node.orelse)
        when, otherwise = self.sides_of(node.test)
        return merged(self._value_if(when, node.body) + self._value_if(otherwise, node.orelse))

    def _read_Lambda(self, node: ast.Lambda) -> Any:
        return self.closure(node, self.frame.scope)

    def _read_NamedExpr(self, node: ast.NamedExpr) -> Any:
        value = self.value(node.value)
        self.assign(node.target, value)
        return value

    def _read_Yield(self, node: ast.Yield | ast.YieldFrom) -> Any:
        """Collect what a generator yields. It is followed to its end at once, and gives a list."""
        value = self.value(node.value)
        items = [value] if isinstance(node, ast.Yield) else self.items_of(value)
        yielded = self.frame.yielded
        if yielded is None:
            return DATA
        if items is None:
            yielded.append(Perhaps(UNKNOWN))
        elif self.is_older_than_a_doubt(yielded):
            yielded += [Perhaps(item) for item in items]
        else:
            yielded += items
        return DATA

    _read_YieldFrom = _read_Yield

    def arguments_of(self, node: ast.Call) -> Arguments:
        positional = self._sequence(node.args)
        known_count = next((index for index, item in enumerate(positional) if isinstance(item, Perhaps)), None)
        is_open = known_count is not None
        keywords = {}
        for keyword in node.keywords:
            value = self.value(keyword.value)
            if keyword.arg:
                keywords[keyword.arg] = value
            elif isinstance(value, dict):
                keywords |= {key: item for key, item in value.items() if isinstance(key, str)}
                is_open = is_open or any(isinstance(key, Opaque) for key in value)
            else:
                is_open = True
        return Arguments(positional[:known_count], keywords, is_open)

    def _read_Call(self, node: ast.Call) -> Any:
        label = dotted(node.func) or (f"(...).{node.func.attr}" if isinstance(node.func, ast.Attribute) else "")
        if label == "super":
            after = self.value(node.args[0]) if node.args else Class(self.frame.scope.definition)
            return SuperProxy(after.definition, self.frame.receiver) if isinstance(after, Class) else UNKNOWN
        callee = self.value(node.func)
        arguments = self.arguments_of(node)
        self.frame.line = node.lineno
        return self.call(callee, arguments, label)

"""Conditions: true, false, or open."""

import contextlib
import operator
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

from ixprobe.analysis.python import values
from ixprobe.analysis.python.conditions import Standing, Truth
from ixprobe.analysis.python.evaluator import Evaluator
from ixprobe.analysis.python.values import (
    DATA,
    Constant,
    Container,
    Data,
    Frame,
    Instance,
    Maybe,
    Missing,
    Unresolved,
    Value,
)
from ixprobe.formats.python import model
from ixprobe.formats.python.model import Expression, Guard
from ixprobe.support.text import joined

_ORDERINGS: dict[str, Callable[[Any, Any], object]] = {
    "Lt": operator.lt,
    "LtE": operator.le,
    "Gt": operator.gt,
    "GtE": operator.ge,
}
_IMPORT_ERRORS = ("ImportError", "ModuleNotFoundError", "AttributeError")
_ALWAYS_TRUE = (values.Module, values.Class, values.Function, values.Native, values.Dispatcher, values.PlatformObject)


_UNCONDITIONAL = Standing()


def _truth_of(value: Value) -> bool | None:
    if isinstance(value, Constant):
        return bool(value.value)
    if isinstance(value, Data):
        return value.truth
    if isinstance(value, _ALWAYS_TRUE):
        return True
    return None


def _unanimous(answers: Iterable[bool | None]) -> bool | None:
    distinct = set(answers)
    if len(distinct) == 1:
        return distinct.pop()
    return None


def _reason(found: Iterable[Maybe]) -> str:
    """The fact that a value follows from, or by which the other values fell away."""
    found = list(found)
    facts = (each.value.because for each in found if isinstance(each.value, Constant) and not each.ruled_out)
    return next(filter(None, (*facts, *(each.ruled_out for each in found))), "")


def _tested(found: Iterable[Maybe]) -> frozenset[str]:
    names: set[str] = set()
    for each in found:
        if isinstance(each.value, Data | Constant):
            names |= each.value.tested
    return frozenset(names)


def truth_of(found: list[Maybe]) -> Truth:
    return Truth(_unanimous(map(_truth_of, values.live(found))), _reason(found), _tested(found))


def _are_equal(left: Value, right: Value) -> bool | None:
    if isinstance(left, Constant) and isinstance(right, Constant):
        return left.value == right.value
    if isinstance(left, Instance) and isinstance(right, Instance) and left.member and right.member:
        return left == right
    for one, other in ((left, right), (right, left)):
        is_an_object = isinstance(other, (*_ALWAYS_TRUE, Container)) or (isinstance(other, Instance) and other.exact)
        if isinstance(one, Constant) and one.value is None and is_an_object:
            return False
    return None


def _leaves_open(left: list[Maybe], comparison: str) -> bool:
    """Whatever the right side is. Only `in` can be settled by that alone, where it is empty."""
    return not comparison.endswith("In") and any(isinstance(each, Data | Unresolved) for each in values.live(left))


def _facts(test: Expression, holds: bool) -> Iterator[tuple[object, bool]]:
    """What a test's outcome says of local variables, which cannot change before the next test of them."""
    if isinstance(test, model.Spelled):
        yield from _facts(test.inner, holds)
    elif isinstance(test, model.Not):
        yield from _facts(test.operand, not holds)
    elif isinstance(test, model.Logic) and test.is_and == holds:
        yield from (fact for operand in test.operands for fact in _facts(operand, holds))
    elif isinstance(test, model.Compare) and isinstance(test.right, model.Literal):
        subject = test.left.inner if isinstance(test.left, model.Spelled) else test.left
        if test.operator in ("Is", "IsNot", "Eq", "NotEq") and _is_stable(subject):
            yield (subject, test.right.value, test.operator.startswith("Is")), holds == (test.operator in ("Is", "Eq"))
    elif _is_stable(test):
        yield test, holds


def _is_stable(test: Expression) -> bool:
    return not isinstance(test, model.Name | model.Plain | model.Anything | model.Collection)


def _only_tries_imports(test: Expression) -> bool:
    if not isinstance(test, model.Succeeds) or not test.imports:
        return False
    return all(handler.exception in _IMPORT_ERRORS for handler in test.handlers)


class Logic:
    def __init__(self, resolver: Evaluator) -> None:
        self._resolver = resolver
        self._standings: dict[tuple[tuple[model.Condition, ...], Frame], Standing] = {}

    def truth(self, test: Expression, frame: Frame) -> Truth:
        return truth_of(self._resolver.evaluate(test, frame))

    def _tested_by(self, test: Expression, holds: bool, frame: Frame) -> frozenset[str]:
        if isinstance(test, model.Not):
            return self._tested_by(test.operand, not holds, frame)
        if isinstance(test, model.Logic) and test.is_and == holds:
            return frozenset[str]().union(*(self._tested_by(each, holds, frame) for each in test.operands))
        if isinstance(test, model.Compare) and test.operator in ("Is", "IsNot"):  # getattr(...) is not None
            return self._tested_by(test.left, holds == (test.operator == "IsNot"), frame)
        return self.truth(test, frame).tested if holds else frozenset()

    def _with(self, outer: Standing, condition: model.Condition, frame: Frame) -> Standing:
        truth = self.truth(condition.test, frame)
        ruled_out, open_conditions = outer.ruled_out, outer.open_conditions
        if truth.holds is not None and truth.holds != condition.holds:
            needs = condition.text and f"it needs {condition.text}"
            ruled_out = ruled_out or joined(", and ", needs, truth.because) or "it cannot run"
        facts = frozenset(_facts(condition.test, condition.holds))
        if any((subject, not holds) in outer.facts for subject, holds in facts):
            ruled_out = ruled_out or f"it needs {condition.text or 'a test'}, which an earlier test excludes"
        if truth.holds is None and condition.text:
            open_conditions += (condition.text,)
        tested = outer.tested | self._tested_by(condition.test, condition.holds, frame)
        return Standing(ruled_out, open_conditions, tested, outer.facts | facts)

    def _standing(self, conditions: tuple[model.Condition, ...], frame: Frame) -> Standing:
        if not conditions:
            return _UNCONDITIONAL
        # In a circle of questions a test comes out open, which is safe to keep.
        if (conditions, frame) not in self._standings:
            self._standings[conditions, frame] = self._with(
                self._standing(conditions[:-1], frame), conditions[-1], frame
            )
        return self._standings[conditions, frame]

    def standing(self, guard: Guard, frame: Frame) -> Standing:
        return self._standing(guard.conditions, frame)

    def is_an_idle_fallback(self, guard: Guard, frame: Frame) -> bool:
        """In `try: import new; except ImportError: import old`, the old is meant to be absent beside the new."""
        tests = (each.test for each in guard.conditions if not each.holds)
        return any(_only_tries_imports(test) and self.truth(test, frame).holds is None for test in tests)

    def _is_excused(self, value: Missing, guard: Guard, standing: Standing, frame: Frame) -> bool:
        if values.absorbs(guard.handlers, value.error) or value.name in standing.tested:
            return True
        return self.is_an_idle_fallback(guard, frame)

    def guarded(self, node: model.Guarded, frame: Frame) -> Iterator[Maybe]:
        standing = self.standing(node.guard, frame)
        outer = Maybe(Data(), standing.condition, ruled_out=standing.ruled_out)
        for each in self._resolver.evaluate(node.inner, frame):
            value = each.value
            if isinstance(value, Missing) and self._is_excused(value, node.guard, standing, frame):
                each = each._replace(value=replace(value, guarded=True))
            yield outer.then(each)

    def negation(self, node: model.Not, frame: Frame) -> list[Maybe]:
        truth = self.truth(node.operand, frame)
        if truth.holds is None:
            return [DATA]
        return [Truth(not truth.holds, truth.because).as_value()]

    def junction(self, node: model.Logic, frame: Frame) -> Iterator[Maybe]:
        """`and` gives its first false operand, `or` its first true one, and either gives its last."""
        deciding, because, tested = not node.is_and, "", frozenset[str]()
        for operand in node.operands[:-1]:
            found = self._resolver.evaluate(operand, frame)
            truth = truth_of(found)
            if node.is_and:
                tested |= truth.tested
            if truth.holds == deciding:
                yield from found
                return
            because = because or truth.because
            if truth.holds is None:
                yield Maybe(Data(truth=deciding, tested=tested))
                yield from (each for each in found if deciding and not isinstance(each.value, Data | Constant))
        for each in self._resolver.evaluate(node.operands[-1], frame):
            if isinstance(each.value, Constant) and not each.value.because:
                each = each._replace(value=replace(each.value, because=because))
            yield each

    def _is_in(self, left: Value, right: Value) -> bool | None:
        if (
            isinstance(left, Constant)
            and isinstance(right, Constant)
            and isinstance(left.value, str)
            and isinstance(right.value, str)
        ):
            return left.value in right.value
        if not isinstance(right, Container) or not right.collection.is_whole:
            return None
        items = (values.live(self._resolver.evaluate(item, right.frame)) for item in right.collection.items)
        answers = [_unanimous(_are_equal(left, each) for each in item) for item in items]
        if any(answers):
            return True
        return _unanimous([False, *answers])

    def as_constant(self, value: Value) -> Constant | None:
        """A tuple of constants too."""
        if isinstance(value, Constant):
            return value
        if not isinstance(value, Container) or not value.collection.is_whole:
            return None
        items = [each.value for each in value.collection.items if isinstance(each, model.Literal)]
        return Constant(tuple(items)) if len(items) == len(value.collection.items) else None

    def _compared(self, name: str, left: Value, right: Value) -> bool | None:
        ours, theirs = self.as_constant(left), self.as_constant(right)
        if name in _ORDERINGS:
            with contextlib.suppress(TypeError):
                return bool(_ORDERINGS[name](ours.value, theirs.value)) if ours and theirs else None
            return None
        answer = self._is_in(left, right) if name.endswith("In") else _are_equal(ours or left, theirs or right)
        if answer is None:
            return None
        return answer != ("Not" in name)

    def comparison(self, node: model.Compare, frame: Frame) -> list[Maybe]:
        left = self._resolver.evaluate(node.left, frame)
        tested = _tested(left) if node.operator == "IsNot" else frozenset[str]()
        if _leaves_open(left, node.operator):
            return [Truth(None, tested=tested).as_value()]
        right = self._resolver.evaluate(node.right, frame)
        answers = set()
        for pair in ((one, other) for one in values.live(left) for other in values.live(right)):
            answers.add(self._compared(node.operator, *pair))
            if None in answers:
                break
        return [Truth(_unanimous(answers), _reason([*left, *right]), tested).as_value()]

    def success(self, node: model.Succeeds, frame: Frame) -> list[Maybe]:
        """An import can be known to fail. That it works cannot be, since the module's own code may raise."""
        for each in node.imports:
            found = values.live(self._resolver.evaluate(each, frame))
            if len(found) != 1:
                continue
            if isinstance(found[0], Missing) and values.absorbs(node.handlers, found[0].error):
                return [Maybe(Constant(False, f"{found[0].name} cannot be imported"))]
            package = found[0].name.partition(".")[0] if isinstance(found[0], values.External) else ""
            if package and self._resolver.can_import(package) is False:
                return [Maybe(Constant(False, f"{package} is not installed"))]
        return [DATA]

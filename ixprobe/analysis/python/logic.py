"""Evaluate conditions. A test is true, false, or open (None) if it cannot be decided without running the code."""

import itertools
import operator
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any, TypeGuard

from ixprobe.analysis.python import values
from ixprobe.analysis.python.conditions import UNDECIDED, Standing, Truth
from ixprobe.analysis.python.evaluator import Evaluator
from ixprobe.analysis.python.interpreter_facts import VERSION_ATTRIBUTES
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
_ALWAYS_TRUE = (
    values.Module,
    values.Class,
    values.Function,
    values.Partial,
    values.Native,
    values.Dispatcher,
    values.PlatformObject,
)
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
    """Return the answer on which all agree, or None if they differ or there are none."""
    distinct = set(answers)
    if len(distinct) == 1:
        return distinct.pop()
    return None


def _deciding_fact(options: list[Maybe]) -> str:
    """Return the fact that gives a live constant its value, or else the first fact that rules out an option."""
    for option in options:
        if isinstance(option.value, Constant) and option.value.because and not option.ruled_out:
            return option.value.because
    for option in options:
        if option.ruled_out:
            return option.ruled_out
    return ""


def _tested_names(options: Iterable[Maybe]) -> frozenset[str]:
    """Return the dotted names that exist if these values are true."""
    names: set[str] = set()
    for option in options:
        if isinstance(option.value, Data | Constant):
            names |= option.value.tested
    return frozenset(names)


def truth_of(options: list[Maybe]) -> Truth:
    """Return the truth value that all the live options share; it is open if they differ."""
    return Truth(_unanimous(map(_truth_of, values.live(options))), _deciding_fact(options), _tested_names(options))


def _are_equal(left: Value, right: Value) -> bool | None:
    """Compare two constants, two enum members, or None and an object. Return None for any other pair."""
    if isinstance(left, Constant) and isinstance(right, Constant):
        return left.value == right.value
    if isinstance(left, Instance) and isinstance(right, Instance) and left.member and right.member:
        return left == right
    for one, other in ((left, right), (right, left)):
        is_an_object = isinstance(other, (*_ALWAYS_TRUE, Container)) or (isinstance(other, Instance) and other.exact)
        if isinstance(one, Constant) and one.value is None and is_an_object:
            return False
    return None


def _is_open_for_any_right_side(left: list[Maybe], comparison: str) -> bool:
    """Tell whether an unknown left side already makes a comparison open."""
    if comparison.endswith("In"):  # `x in ()` is false for every x
        return False
    return any(isinstance(value, Data | Unresolved) for value in values.live(left))


def _implied_facts(test: Expression, holds: bool) -> Iterator[tuple[object, bool]]:
    """Yield what a test's outcome implies about local variables, as pairs of a claim and its truth.

    A later test that implies the opposite of such a pair cannot pass.
    """
    if isinstance(test, model.Spelled):
        yield from _implied_facts(test.inner, holds)
    elif isinstance(test, model.Not):
        yield from _implied_facts(test.operand, not holds)
    elif isinstance(test, model.Logic) and test.is_and == holds:  # a true `and` or a false `or` fixes every operand
        for operand in test.operands:
            yield from _implied_facts(operand, holds)
    elif isinstance(test, model.Compare) and isinstance(test.right, model.Literal):
        subject = test.left.inner if isinstance(test.left, model.Spelled) else test.left
        if test.operator in ("Is", "IsNot", "Eq", "NotEq") and _is_stable(subject):
            claim = (subject, test.right.value, test.operator.startswith("Is"))
            is_positive = test.operator in ("Is", "Eq")
            yield claim, holds == is_positive
    elif _is_stable(test):
        yield test, holds


def _is_stable(test: Expression) -> bool:
    """Tell whether two tests of this expression must agree. A global or a collection may change between them."""
    return not isinstance(test, model.Name | model.Plain | model.Anything | model.Collection)


def _only_tries_imports(test: Expression) -> TypeGuard[model.Succeeds]:
    """Tell whether this is the test of a `try` that has imports, and catches only import and attribute errors."""
    if not isinstance(test, model.Succeeds) or not test.imports:
        return False
    return all(handler.exception in _IMPORT_ERRORS for handler in test.handlers)


def _catches_at_its_yield(function: Value) -> bool:
    """Tell whether this is a `@contextmanager` whose `yield` is in a `try` that carries on, or `pytest.raises`."""
    if isinstance(function, values.External):
        return function.name.endswith(".raises")
    if not isinstance(function, values.Function):
        return False
    for yielded in function.definition.body.returns:
        while isinstance(yielded, model.Guarded):
            is_yield = isinstance(model.unguarded(yielded), model.Collection)
            if is_yield and any(handler.carries_on for handler in yielded.guard.handlers):
                return True
            yielded = yielded.inner
    return False


def _why_branch_is_skipped(condition: model.Condition, truth: Truth) -> str:
    needs = f"it needs {condition.text}" if condition.text else ""
    return joined(", and ", needs, truth.because) or "it cannot run"


class Logic:
    """The resolver's rules for tests, boolean operators and the branches that depend on them."""

    def __init__(self, resolver: Evaluator) -> None:
        self._resolver = resolver
        self._standings: dict[tuple[tuple[model.Condition, ...], Frame], Standing] = {}

    def truth(self, test: Expression, frame: Frame) -> Truth:
        """Evaluate an expression as a test."""
        return truth_of(self._resolver.evaluate(test, frame))

    def _names_proven_by(self, test: Expression, holds: bool, frame: Frame) -> frozenset[str]:
        """Return the dotted names that must exist if a test has this outcome."""
        if isinstance(test, model.Not):
            return self._names_proven_by(test.operand, not holds, frame)
        if isinstance(test, model.Logic) and test.is_and == holds:
            return frozenset[str]().union(*(self._names_proven_by(operand, holds, frame) for operand in test.operands))
        if isinstance(test, model.Compare) and test.operator in ("Is", "IsNot"):  # getattr(...) is not None
            return self._names_proven_by(test.left, holds == (test.operator == "IsNot"), frame)
        return self.truth(test, frame).tested if holds else frozenset()

    def _add_condition(self, outer: Standing, condition: model.Condition, frame: Frame) -> Standing:
        """Return the standing of a branch, given that of the code around it and the branch's own condition."""
        truth = self.truth(condition.test, frame)
        ruled_out = outer.ruled_out
        if not ruled_out and truth.holds is not None and truth.holds != condition.holds:
            ruled_out = _why_branch_is_skipped(condition, truth)
        facts = frozenset(_implied_facts(condition.test, condition.holds))
        if not ruled_out and any((claim, not holds) in outer.facts for claim, holds in facts):
            ruled_out = f"it needs {condition.text or 'a test'}, which an earlier test excludes"
        open_conditions = outer.open_conditions
        if truth.holds is None and condition.text:
            open_conditions += (condition.text,)
        tested = outer.tested | self._names_proven_by(condition.test, condition.holds, frame)
        if truth.holds is None and any(attribute in condition.text for attribute in VERSION_ATTRIBUTES):
            tested |= {UNDECIDED}
        is_certain = outer.is_certain and truth.holds is not None
        return Standing(ruled_out, open_conditions, tested, outer.facts | facts, is_certain)

    def _standing(self, conditions: tuple[model.Condition, ...], frame: Frame) -> Standing:
        if not conditions:
            return _UNCONDITIONAL
        # A test that is evaluated inside a cycle of queries comes out open, which is safe to cache.
        if (conditions, frame) not in self._standings:
            outer = self._standing(conditions[:-1], frame)
            self._standings[conditions, frame] = self._add_condition(outer, conditions[-1], frame)
        return self._standings[conditions, frame]

    def standing(self, guard: Guard, frame: Frame) -> Standing:
        """Evaluate the conditions around a piece of code, to tell whether it can run and which tests stay open."""
        standing = self._standing(guard.conditions, frame)
        if any(self._may_swallow_errors(manager, frame) for manager in guard.managers):
            return standing._replace(tested=standing.tested | {UNDECIDED})
        return standing

    def _may_swallow_errors(self, manager: Expression, frame: Frame) -> bool:
        """Tell whether the context manager of a `with` statement may end an exception that its block raises."""
        factories = self._resolver.evaluate(manager.callee, frame) if isinstance(manager, model.Call) else []
        if any(map(_catches_at_its_yield, values.live(factories))):
            return True
        objects = values.live(self._resolver.evaluate(manager, frame))
        return any(isinstance(value, Instance) and self._exit_may_return_true(value) for value in objects)

    def _exit_may_return_true(self, manager: Instance) -> bool:
        for method in values.live(self._resolver.attribute(manager, "__exit__")):
            results = self._resolver.results.returned(method) if isinstance(method, values.Function) else []
            if any(_truth_of(result) is not False for result in values.live(results)):
                return True
        return False

    def is_import_fallback(self, guard: Guard, frame: Frame) -> bool:
        """Tell whether code runs only if an import fails, and that import is not known to fail.

        In `try: import new` / `except ImportError: import old`, it is normal that `old` is absent when `new` exists.
        """
        return any(self.imports_tried_before(guard, frame))

    def imports_tried_before(self, guard: Guard, frame: Frame) -> Iterator[model.Import | model.ImportFrom]:
        """Yield the imports that may well succeed, and to which this code is the fallback."""
        for condition in guard.conditions:
            test = condition.test
            if not condition.holds and _only_tries_imports(test) and self.truth(test, frame).holds is None:
                yield from (tried for tried in test.imports if isinstance(tried, model.Import | model.ImportFrom))

    def _is_protected(self, value: Missing, guard: Guard, standing: Standing, frame: Frame) -> bool:
        """Tell whether a missing name is harmless here: its error is caught, it was tested for, or it is a fallback."""
        if values.absorbs(guard.handlers, value.error) or value.name in standing.tested:
            return True
        return self.is_import_fallback(guard, frame)

    def guarded(self, node: model.Guarded, frame: Frame) -> Iterator[Maybe]:
        """Yield the values of an expression inside a branch or a `try`, each with the branch's condition."""
        standing = self.standing(node.guard, frame)
        branch = Maybe(Data(), standing.condition, ruled_out=standing.ruled_out)
        for option in self._resolver.evaluate(node.inner, frame):
            value = option.value
            if isinstance(value, Missing) and self._is_protected(value, node.guard, standing, frame):
                option = option._replace(value=replace(value, guarded=True))
            yield branch.then(option)

    def negation(self, node: model.Not, frame: Frame) -> list[Maybe]:
        """Evaluate `not`."""
        truth = self.truth(node.operand, frame)
        if truth.holds is None:
            return [DATA]
        return [Truth(not truth.holds, truth.because).as_value()]

    def junction(self, node: model.Logic, frame: Frame) -> Iterator[Maybe]:
        """Evaluate `and` or `or`. The result is the first operand that short-circuits, or else the last operand."""
        short_circuits_on = not node.is_and
        because = ""
        tested = frozenset[str]()
        for operand in node.operands[:-1]:
            options = self._resolver.evaluate(operand, frame)
            truth = truth_of(options)
            if node.is_and:
                tested |= truth.tested
            if truth.holds == short_circuits_on:
                yield from options
                return
            because = because or truth.because
            if truth.holds is None:
                yield Maybe(Data(truth=short_circuits_on, tested=tested))
                if not node.is_and:  # `f or g` may be the object `f` itself
                    yield from (option for option in options if not isinstance(option.value, Data | Constant))
        for option in self._resolver.evaluate(node.operands[-1], frame):
            if isinstance(option.value, Constant) and not option.value.because:
                option = option._replace(value=replace(option.value, because=because))
            yield option

    def _is_in(self, left: Value, right: Value) -> bool | None:
        """Evaluate `left in right` for two strings, or for a container whose items are all known."""
        if (
            isinstance(left, Constant)
            and isinstance(right, Constant)
            and isinstance(left.value, str)
            and isinstance(right.value, str)
        ):
            return left.value in right.value
        if not isinstance(right, Container) or not right.collection.is_whole:
            return None
        answers = []
        for item in right.collection.items:
            item_values = values.live(self._resolver.evaluate(item, right.frame))
            answers.append(_unanimous(_are_equal(left, value) for value in item_values))
        if any(answers):
            return True
        return _unanimous([False, *answers])

    def as_constant(self, value: Value) -> Constant | None:
        """Return a constant as it is, and a tuple of literals as one constant. Return None for anything else."""
        if isinstance(value, Constant):
            return value
        if not isinstance(value, Container) or not value.collection.is_whole:
            return None
        literals = [item.value for item in value.collection.items if isinstance(item, model.Literal)]
        if len(literals) != len(value.collection.items):
            return None
        return Constant(tuple(literals))

    def _compare(self, comparison: str, left: Value, right: Value) -> bool | None:
        """Compare one pair of values. `comparison` is the operator's class name in `ast`, such as `NotIn`."""
        left_constant = self.as_constant(left)
        right_constant = self.as_constant(right)
        if comparison in _ORDERINGS:
            if left_constant is None or right_constant is None:
                return None
            try:
                return bool(_ORDERINGS[comparison](left_constant.value, right_constant.value))
            except TypeError:
                return None
        if comparison.endswith("In"):
            answer = self._is_in(left, right)
        else:
            answer = _are_equal(left_constant or left, right_constant or right)
        if answer is None:
            return None
        is_negated = "Not" in comparison
        return answer != is_negated

    def _membership_in_names(self, left: list[Maybe], comparison: str, right: list[Maybe]) -> Truth | None:
        """Evaluate `"name" in dir(owner)` as `hasattr` is evaluated. Return None for any other comparison."""
        match values.texts(left), comparison, values.live(right):
            case [name], "In", [values.NamesOf(owner)]:
                return self._resolver.standard.has_attribute(owner, name)
            case [name], "NotIn", [values.NamesOf(owner)]:
                truth = self._resolver.standard.has_attribute(owner, name)
                return Truth(None if truth.holds is None else not truth.holds, truth.because)
        return None

    def comparison(self, node: model.Compare, frame: Frame) -> list[Maybe]:
        """Evaluate a comparison. It is decided only if all pairs of possible values give the same answer."""
        left = self._resolver.evaluate(node.left, frame)
        tested = _tested_names(left) if node.operator == "IsNot" else frozenset[str]()
        if _is_open_for_any_right_side(left, node.operator):
            return [Truth(None, tested=tested).as_value()]
        right = self._resolver.evaluate(node.right, frame)
        membership = self._membership_in_names(left, node.operator, right)
        if membership:
            return [membership.as_value()]
        answers = set()
        for left_value, right_value in itertools.product(values.live(left), values.live(right)):
            answers.add(self._compare(node.operator, left_value, right_value))
            if None in answers:
                break
        return [Truth(_unanimous(answers), _deciding_fact([*left, *right]), tested).as_value()]

    def success(self, node: model.Succeeds, frame: Frame) -> list[Maybe]:
        """Evaluate whether the body of a `try` completes: false if one of its imports must fail, otherwise open.

        The result is never true, because the code of an imported module may raise.
        """
        for import_expression in node.imports:
            failure = self._resolver.importing.failure_of(import_expression)
            if failure and values.absorbs(node.handlers, failure.error):
                return [Maybe(Constant(False, f"{failure.scope.module.name} cannot be imported"))]
            imported = values.live(self._resolver.evaluate(import_expression, frame))
            if len(imported) != 1:
                continue
            value = imported[0]
            if isinstance(value, Missing) and values.absorbs(node.handlers, value.error):
                return [Maybe(Constant(False, f"{value.name} cannot be imported"))]
            if isinstance(value, values.External):
                package = value.name.partition(".")[0]
                if package and self._resolver.can_import(package) is False:
                    return [Maybe(Constant(False, f"{package} is not installed"))]
        return [DATA]

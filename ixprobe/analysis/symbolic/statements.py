"""Follow statements. `block` dispatches to the method `_run_<class of the ast node>`.

Each returns how it ends: None if the next statement follows, else "return", "break", "continue" or "raise".
"""

import ast
import functools
from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

from ixprobe.analysis.python.values import Class
from ixprobe.analysis.symbolic import operators
from ixprobe.analysis.symbolic.expressions import Expressions, is_a_key
from ixprobe.analysis.symbolic.machine import MOST_STEPS, Raised, TooLong, kinds_of
from ixprobe.analysis.symbolic.objects import (
    ABSENT,
    DATA,
    SCALARS,
    TENSOR,
    UNKNOWN,
    Object,
    OneOf,
    Opaque,
    Perhaps,
    merged,
)
from ixprobe.formats.python import flow
from ixprobe.support.text import joined

Ending = str | None
_MOST_ROUNDS = 2000  # of a `while` loop


class Statements(Expressions):
    """The part of the executor that follows control flow and assignments."""

    @abstractmethod
    def bind(self, name: str, value: Any) -> None: ...

    def step(self) -> None:
        self.steps += 1
        if self.steps > MOST_STEPS:
            raise TooLong

    def block(self, body: Sequence[ast.stmt]) -> Ending:
        for statement in body:
            self.step()
            self.frame.line = statement.lineno
            run = getattr(self, f"_run_{type(statement).__name__}", None)
            ending: Ending = run(statement) if run else None
            if ending:
                return ending
        return None

    def _store_item(self, container: Any, key: Any, value: Any) -> None:
        if isinstance(container, OneOf):
            self.for_each(container, lambda option: self._store_item(option, key, value))
        elif isinstance(container, Object):
            self.special_method(container, "__setitem__", key, value)
        elif isinstance(container, dict) and is_a_key(key):
            may_stay = key in container and self.is_older_than_a_doubt(container)
            container[key] = merged([container[key], value]) if may_stay else value
        elif isinstance(container, list) and isinstance(key, int) and -len(container) <= key < len(container):
            container[key] = value

    def _unpack(self, targets: list[ast.expr], value: Any) -> None:
        star = next((index for index, target in enumerate(targets) if isinstance(target, ast.Starred)), None)
        items = None if isinstance(value, OneOf) else self.items_of(value)
        if isinstance(value, OneOf) and star is None:
            items = [self.item(value, index) for index in range(len(targets))]
        if items is not None and star is not None:
            end = len(items) - (len(targets) - star - 1)
            items = [*items[:star], items[star:end], *items[end:]]
        if items is None or len(items) != len(targets) or any(isinstance(item, Perhaps) for item in items):
            items = [value if value is TENSOR or value is DATA else UNKNOWN] * len(targets)
        for target, item in zip(targets, items, strict=True):
            self.assign(target.value if isinstance(target, ast.Starred) else target, item)

    def assign(self, target: ast.expr, value: Any) -> None:
        if isinstance(target, ast.Name):
            self.bind(target.id, value)
        elif isinstance(target, ast.Attribute):
            self.set_attribute(self.value(target.value), target.attr, value)
        elif isinstance(target, ast.Subscript):
            self._store_item(self.value(target.value), self.value(target.slice), value)
        elif isinstance(target, ast.Tuple | ast.List):
            self._unpack(target.elts, value)

    def _run_Expr(self, node: ast.Expr) -> None:
        self.value(node.value)

    def _run_Assign(self, node: ast.Assign) -> None:
        value = self.value(node.value)
        for target in node.targets:
            self.assign(target, value)

    def _run_AnnAssign(self, node: ast.AnnAssign) -> None:
        if node.value:
            self.assign(node.target, self.value(node.value))

    def _run_AugAssign(self, node: ast.AugAssign) -> None:
        self.assign(node.target, operators.compute(node.op, self.value(node.target), self.value(node.value)))

    def _run_Delete(self, node: ast.Delete) -> None:
        for target in node.targets:
            owner = self.value(target.value) if isinstance(target, ast.Attribute | ast.Subscript) else None
            if isinstance(target, ast.Attribute) and isinstance(owner, Object):
                self.set_attribute(owner, target.attr, ABSENT)
            elif isinstance(target, ast.Subscript) and isinstance(owner, dict):
                self.invoke(self.attribute(owner, "pop"), self.value(target.slice), None)

    def _run_Return(self, node: ast.Return) -> Ending:
        self.frame.returned.append(self.value(node.value))
        return "return"

    def _run_Break(self, node: ast.Break) -> Ending:
        return "break"

    def _run_Continue(self, node: ast.Continue) -> Ending:
        return "continue"

    def _message(self, node: ast.expr | None) -> str:
        was_wording, self.is_wording_an_error = self.is_wording_an_error, True
        try:
            message = self.value(node)
        finally:
            self.is_wording_an_error = was_wording
        return message if isinstance(message, str) else ""

    def _throw(self, kinds: list[str], message: str) -> Ending:
        if self.frame.has_read_unset_state:  # such as "not initialised", which a real run never meets
            self.frame.returned.append(UNKNOWN)
            return "return"
        raise Raised(kinds, message, self.place)

    def _run_Raise(self, node: ast.Raise) -> Ending:
        kinds = kinds_of(flow.raised_by(node))
        message = ""
        if isinstance(node.exc, ast.Call):
            message = self._message(node.exc.args[0]) if node.exc.args else ""
            cls = self.value(node.exc.func)
            if isinstance(cls, Class):
                kinds = [kind for name in self.lineage(cls) for kind in kinds_of(name.rpartition(".")[2])]
        self.frame.line = node.lineno
        return self._throw(kinds, message)

    def _operands_of(self, test: ast.expr) -> dict[str, Any]:
        """Return the values of the variables and attributes in a test, by how they are written."""
        named = {flow.dotted(node): node for node in ast.walk(test)}
        return {name: self.value(node) for name, node in named.items() if name}

    def _run_Assert(self, node: ast.Assert) -> Ending:
        # While layers run, an assertion is mostly about state that the framework's scheduler would have set.
        if self.is_computing or self.truth(self.value(node.test)) is not False:
            return None
        operands = self._operands_of(node.test)
        if any(value is None for value in operands.values()):  # code that was not followed may well have set it
            return None
        facts = [f"{name} is {self.text_of(value)}" for name, value in operands.items() if isinstance(value, SCALARS)]
        message = self._message(node.msg) or joined("; ", f"it asserts {self.sides_of(node.test)[0]}", ", ".join(facts))
        self.frame.line = node.lineno
        return self._throw(kinds_of("AssertionError"), message)

    def _side(self, text: str, run: Callable[[], Ending]) -> tuple[Ending, bool]:
        """Follow one side of an undecided test. Return how it ends, and whether it did any work or chose a value."""
        ends_before = len(self.reached)
        try:
            with self.doubting(text):
                ending = run()
        except Raised:
            return "raise", False
        has_kernel = any(end.leaf.does_work for end in self.reached[ends_before:])
        last = self.frame.returned[-1] if ending == "return" else None
        return ending, has_kernel or not self.is_computing or not isinstance(last, Opaque | tuple | None)

    def fork(self, texts: tuple[str, str], then: Callable[[], Ending], otherwise: Callable[[], Ending]) -> Ending:
        """Follow both sides of an undecided test, and merge the variables of those that go on."""
        scope = self.frame.scope
        before = dict(scope.variables)
        first_ending, first_worked = self._side(texts[0], then)
        after_first = scope.variables
        scope.variables = before
        if scope.pending is not None:  # a module's names that were read meanwhile are not read again
            scope.variables = after_first | before
        second_ending, second_worked = self._side(texts[1], otherwise)
        if first_ending in (None, "break", "continue") and second_ending in ("return", "raise"):
            scope.variables = after_first
        elif first_ending not in ("return", "raise"):
            for name, value in after_first.items():
                if scope.variables.setdefault(name, value) is not value:
                    scope.variables[name] = merged([value, scope.variables[name]])
        if first_ending and second_ending:
            endings = (first_ending, second_ending)
            return next(ending for ending in ("continue", "break", "return", "raise") if ending in endings)
        # What follows an early exit runs only on the other side. An exit that does nothing is only a sanity check.
        if first_ending and first_worked:
            self.doubts.append(self.doubt(texts[1], lasts_until=first_ending))
        if second_ending and second_worked:
            self.doubts.append(self.doubt(texts[0], lasts_until=second_ending))
        return None

    def _run_If(self, node: ast.If) -> Ending:
        holds = self.truth(self.value(node.test))
        if holds is not None:
            return self.block(node.body if holds else node.orelse)
        when, otherwise = self.sides_of(node.test)
        if flow.always_raises(node.body):
            otherwise = ""
        elif flow.always_raises(node.orelse):
            when = ""
        return self.fork((when, otherwise), lambda: self.block(node.body), lambda: self.block(node.orelse))

    def _end_doubts(self, depth: int, ending: str) -> None:
        self.doubts[depth:] = [doubt for doubt in self.doubts[depth:] if doubt.lasts_until != ending]

    def iterate(self, target: ast.expr, iterable: Any, run_body: Callable[[], bool]) -> bool:
        items = self.items_of(iterable)
        if items is None:  # the body is followed once, for any item
            items = [Perhaps(UNKNOWN if iterable is UNKNOWN else TENSOR)]
        depth = len(self.doubts)

        def run_round(item: Any) -> Ending:
            self.step()
            self.assign(target, item)
            return "break" if run_body() else None

        has_stopped = False
        for item in items:
            if isinstance(item, Perhaps):
                self.fork(("", ""), functools.partial(run_round, item.item), lambda: None)
            else:
                has_stopped = bool(run_round(item))
            self._end_doubts(depth, "continue")
            if has_stopped:
                break
        self._end_doubts(depth, "break")
        return has_stopped

    def _run_For(self, node: ast.For) -> Ending:
        endings: list[Ending] = []

        def run_body() -> bool:
            endings.append(self.block(node.body))
            return endings[-1] not in (None, "continue")

        if not self.iterate(node.target, self.value(node.iter), run_body):
            return self.block(node.orelse)
        return None if endings[-1] == "break" else endings[-1]

    def _run_While(self, node: ast.While) -> Ending:
        depth = len(self.doubts)
        ending = None
        for _ in range(_MOST_ROUNDS):
            holds = self.truth(self.value(node.test))
            if holds is None:
                self.fork(("", ""), lambda: self.block(node.body), lambda: None)
            ending = self.block(node.body) if holds else "break"
            if ending not in (None, "continue") or len(self.doubts) > depth:
                break
        self._end_doubts(depth, "continue")
        self._end_doubts(depth, "break")
        return ending if ending in ("return", "raise") else None

    def _block_catching(self, kinds: list[str], body: list[ast.stmt]) -> Ending:
        depth = len(self.handlers)
        self.handlers += kinds
        try:
            return self.block(body)
        finally:
            del self.handlers[depth:]

    def _run_With(self, node: ast.With) -> Ending:
        suppressed = []
        for item in node.items:
            manager = item.context_expr
            if isinstance(manager, ast.Call) and (flow.dotted(manager.func) or "").endswith("suppress"):
                suppressed += [name for kind in manager.args for name in flow.exception_names(kind)]
            self.value(manager)
            if item.optional_vars:
                self.assign(item.optional_vars, DATA)
        try:
            return self._block_catching(suppressed, node.body)
        except Raised as error:
            if set(error.kinds).isdisjoint(suppressed):
                raise
        return None

    def _handle(self, error: Raised, clauses: list[ast.ExceptHandler]) -> Ending:
        for clause in clauses:
            if not set(error.kinds).isdisjoint(flow.exception_names(clause.type)):
                if clause.name:
                    self.bind(clause.name, error.message)
                return self.block(clause.body)
        raise error

    def _run_Try(self, node: ast.Try) -> Ending:
        survived = [handler.exception for handler in flow.handlers_of(node.handlers) if handler.carries_on]
        try:
            ending = self._block_catching(survived, node.body)
        except Raised as error:
            ending = self._handle(error, node.handlers)
        else:
            ending = ending or self.block(node.orelse)
        return self.block(node.finalbody) or ending

    def _matches(self, pattern: ast.pattern, subject: Any) -> bool | None:
        if isinstance(pattern, ast.MatchValue):
            return operators.are_equal(subject, self.value(pattern.value))
        if isinstance(pattern, ast.MatchSingleton):
            return operators.are_equal(subject, pattern.value)
        if isinstance(pattern, ast.MatchOr):
            return operators.any_holds(self._matches(option, subject) for option in pattern.patterns)
        for inner in ast.walk(pattern):
            name = getattr(inner, "name", None)
            if name:
                self.bind(name, subject if inner is pattern else UNKNOWN)
        return True if isinstance(pattern, ast.MatchAs) and pattern.pattern is None else None

    def _run_cases(self, cases: list[ast.match_case], subject: Any) -> Ending:
        for index, case in enumerate(cases):
            holds = self._matches(case.pattern, subject)
            if holds is not False and case.guard:
                guard_holds = self.truth(self.value(case.guard))
                holds = holds if guard_holds else guard_holds
            if holds is None:
                text = f"case {ast.unparse(case.pattern)}"
                later_cases = functools.partial(self._run_cases, cases[index + 1 :], subject)
                return self.fork((text, f"not {text}"), functools.partial(self.block, case.body), later_cases)
            if holds:
                return self.block(case.body)
        return None

    def _run_Match(self, node: ast.Match) -> Ending:
        return self._run_cases(node.cases, self.value(node.subject))

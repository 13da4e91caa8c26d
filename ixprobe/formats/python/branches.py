"""Read the statements that direct control flow: `if`, loops, `try`, `with`, `match`, `assert` and the exits.

Each branch is read with its own copy of the variables, under its own guard. Where branches join, a variable that
differs between them becomes a choice between its values.
"""

import ast
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from ixprobe.formats.python import annotations, changes, flow, model, snippets, special_methods
from ixprobe.formats.python.expressions import ExpressionReader
from ixprobe.formats.python.flow import dotted
from ixprobe.formats.python.model import ANYTHING, PLAIN, Condition, Definition, Expression, Guard

Variables = dict[str, Expression]
# Early returns and assertions add no conditions past this many, so that a long run of them takes linear time.
_MOST_CONDITIONS = 40


def _undecidable() -> Condition:
    """Return a new condition that the resolver can neither prove nor rule out, and does not show."""
    return Condition(PLAIN, holds=True, text="")


def _without_text(condition: Condition) -> Condition:
    """Return a copy of a condition that still applies, but is not shown to the user."""
    return replace(condition, text="")


class BranchReader(ExpressionReader):
    """The part of the reader of one body that follows control flow.

    `block` dispatches to the method `_run_<class of the ast node>`, which returns True if its statement always exits.
    """

    def __init__(self, definition: Definition) -> None:
        super().__init__(definition)
        self._globals: set[str] = set()  # the names declared `global`
        self._assigned: list[tuple[str, Expression]] = []  # every assignment so far, in order
        # For each enclosing loop, the values that each variable may have at the start of an iteration.
        self._loops: list[dict[str, model.Either]] = []

    def note_change(self, name: str) -> None:
        for loop in self._loops:
            if name in loop:
                loop[name].options.append(self.guarded(self.variables[name]))

    def block(self, body: Sequence[ast.stmt]) -> bool:
        """Read a block, and tell whether it always exits, as by `return` or `raise`. Dead code is skipped."""
        for statement in body:
            run: Callable[[Any], bool | None] = getattr(self, f"_run_{type(statement).__name__}", self._run_any_other)
            if run(statement):
                return True
        return False

    def _read_branch(self, guard: Guard, body: Sequence[ast.stmt], start: Variables) -> tuple[Variables | None, Guard]:
        """Read a branch. Return its final variables (None if it always exits), and the guard at its end."""
        outer_guard = self.guard
        self.guard = guard
        self.variables = dict(start)
        always_exits = self.block(body)
        final_guard = self.guard
        self.guard = outer_guard
        if always_exits:
            return None, final_guard
        return self.variables, final_guard

    def _merge(self, when: Condition, then: Variables, otherwise: Condition, other: Variables) -> None:
        """Join the variables of two branches. A variable that differs becomes a choice between its two values."""
        self.variables = {**then, **other}
        for name in self.variables:
            if then.get(name) is not other.get(name):
                unbound = model.Unbound(name)
                self.variables[name] = model.choice(when, then.get(name, unbound), otherwise, other.get(name, unbound))

    def _continue_under(self, conditions: Sequence[Condition]) -> None:
        """Set the conditions for the rest of the block, as after an assertion or an early return."""
        if len(conditions) <= _MOST_CONDITIONS:
            self.guard = replace(self.guard, conditions=tuple(conditions))

    def _run_any_other(self, node: ast.stmt) -> None:
        self._read_any_other(node)

    def _run_Return(self, node: ast.Return) -> bool:
        self.body.returns.append(self.guarded(self.value(node.value)))
        return True

    def _run_Raise(self, node: ast.Raise) -> bool:
        # Building the exception leads to no kernel, so its expression is not read.
        self.body.raises.append(model.Raise(flow.raised_by(node), self.guard, node.lineno))
        return True

    def _run_Continue(self, node: ast.stmt) -> bool:
        return True

    _run_Break = _run_Continue

    def _run_Assert(self, node: ast.Assert) -> None:
        earlier = self.guard.conditions
        asserted, _ = self.sides(node.test)
        self._continue_under([*earlier, _without_text(asserted)])
        self._narrow_type(node.test)

    def _narrow_type(self, test: ast.expr) -> None:
        """Treat `assert isinstance(x, C)` in a function as the annotation `x: C`."""
        if not isinstance(test, ast.Call) or dotted(test.func) != "isinstance" or len(test.args) != 2:
            return
        name = dotted(test.args[0]) or ""
        if name not in self.variables or not self.definition.is_function:
            return
        classes = test.args[1]
        options = classes.elts if isinstance(classes, ast.Tuple) else [classes]
        allowed = model.Either(list(map(annotations.allowed_by, options)))
        self.variables[name] = model.Annotated(self.variables[name], allowed)

    def _run_If(self, node: ast.If) -> bool:
        when, otherwise = self.sides(node.test)
        # If one branch only raises, the test is a sanity check and chooses no alternative, so it is not shown.
        if flow.always_raises(node.body):
            otherwise = _without_text(otherwise)
        elif flow.always_raises(node.orelse):
            when = _without_text(when)
        start = self.variables
        then, then_guard = self._read_branch(self.guard.under(when), node.body, start)
        other, other_guard = self._read_branch(self.guard.under(otherwise), node.orelse, start)
        if then is not None and other is not None:
            self._merge(when, then, otherwise, other)
            return False
        # At least one branch always exits, so the code after the `if` continues the other branch.
        self.variables = then or other or {}
        remaining_guard = other_guard if then is None else then_guard
        self._continue_under(remaining_guard.conditions)
        return then is None and other is None

    def _run_For(self, node: ast.For | ast.AsyncFor | ast.While) -> None:
        """Read a loop's body once, with each variable that it changes standing for its value in any iteration."""
        element = None if isinstance(node, ast.While) else self.element_of(node.iter)
        changed = changes.changed_names(node) - self._globals
        # Each Either starts with the value before the loop, if any. `note_change` adds those that the body assigns.
        loop_values = {name: model.Either([self.variables[name]]) for name in changed if name in self.variables}
        self.variables |= loop_values
        loop_values |= {name: model.Either([]) for name in changed - loop_values.keys()}
        start = dict(self.variables)
        guard = self.guard
        self._loops.append(loop_values)
        if isinstance(node, ast.While):
            keeps_looping, _ = self.sides(node.test)
            guard = guard.under(_without_text(keeps_looping))
        elif element:
            self.assign(node.target, element)
        end, _ = self._read_branch(guard, node.body, self.variables)
        self._loops.pop()
        assigned = {name: either for name, either in loop_values.items() if either.options}
        after_loop = (end or {}) | start | assigned
        # A `break` skips the `else` block, so that block may or may not run.
        after_else, _ = self._read_branch(self.guard, node.orelse, after_loop)
        unknown = _undecidable()
        self._merge(unknown, after_loop, unknown, after_else or after_loop)

    _run_AsyncFor = _run_While = _run_For

    def _run_With(self, node: ast.With | ast.AsyncWith) -> bool:
        """Read a `with` statement. One that uses `contextlib.suppress` is read like a `try` that ignores the error."""
        suppressed: list[model.Handler] = []
        managers = []
        for item in node.items:
            manager = item.context_expr
            if isinstance(manager, ast.Call) and (dotted(manager.func) or "").endswith("suppress"):
                for argument in manager.args:
                    suppressed += [model.Handler(name, carries_on=True) for name in flow.exception_names(argument)]
            managers.append(self.value(manager))
            self.note_operation(managers[-1], special_methods.CONTEXT, manager)
            if item.optional_vars:
                self.assign(item.optional_vars, ANYTHING)
        if not suppressed:
            return self._read_managed(node.body, managers)
        start = self.variables
        first_import = len(self.body.imports)
        end, _ = self._read_branch(self.guard.caught_by(tuple(suppressed)), node.body, start)
        test = self._success_test(first_import, tuple(suppressed))
        self._merge(Condition(test, True, ""), end or start, Condition(test, False, ""), start)
        return False

    _run_AsyncWith = _run_With

    def _read_managed(self, body: Sequence[ast.stmt], managers: list[Expression]) -> bool:
        """Read the block of a `with` statement, and tell whether it always exits."""
        outer = self.guard
        inside = self.guard = replace(outer, managers=(*outer.managers, *managers))
        always_exits = self.block(body)
        # An assertion or an early return in the block adds conditions that outlast it.
        self.guard = outer if self.guard is inside else replace(self.guard, managers=outer.managers)
        return always_exits

    def _success_test(self, first_import: int, handlers: model.Handlers) -> model.Succeeds:
        """Build the test that the block just read raises nothing, from its unconditional imports."""
        sites = self.body.imports[first_import:]
        unconditional = [site.value for site in sites if site.guard.conditions == self.guard.conditions]
        return model.Succeeds(unconditional, handlers)

    def _variables_at_any_point(self, end: Variables, first_assigned: int, *, covered: Variables) -> Variables:
        """Return the variables as they may be if an exception interrupts a block at any point.

        That is `end`, plus each value assigned from the index `first_assigned` on. `end` already includes `covered`.
        """
        options: dict[str, list[Expression]] = {}
        for name, value in self._assigned[first_assigned:]:
            if value is covered.get(name):
                continue
            if name not in options:
                options[name] = [end[name]] if name in end else []
            options[name].append(value)
        return end | {name: model.Either(values) for name, values in options.items()}

    def _read_finally(self, body: Sequence[ast.stmt], first_assigned: int) -> bool:
        """Read a `finally` block, which may start at any point of its `try`. Tell whether it always exits."""
        after_try = self.variables
        start = self._variables_at_any_point(after_try, first_assigned, covered=after_try)
        self.variables = dict(start)
        always_exits = self.block(body)
        changed = {name: value for name, value in self.variables.items() if value is not start.get(name)}
        self.variables = after_try | changed
        return always_exits

    def _run_Try(self, node: ast.Try) -> bool:
        """Read a `try` as a choice: either its body succeeds and `else` runs, or one of its handlers runs."""
        handlers = flow.handlers_of(node.handlers)
        start = self.variables
        first_import = len(self.body.imports)
        first_return = len(self.body.returns)
        first_assigned = len(self._assigned)

        after_body, _ = self._read_branch(self.guard.caught_by(handlers), node.body, start)
        test = self._success_test(first_import, handlers)
        succeeded = Condition(test, holds=True, text="")
        self.body.returns[first_return:] = [
            model.Guarded(returned, Guard((succeeded,))) for returned in self.body.returns[first_return:]
        ]

        # When a handler starts, any number of the body's assignments may have run.
        self._merge(_undecidable(), start, succeeded, after_body or start)
        at_failure = self._variables_at_any_point(self.variables, first_assigned, covered=after_body or start)

        result = None  # the merged variables of the paths that reach the end of the statement
        result_condition = succeeded
        if after_body is not None:
            result, _ = self._read_branch(self.guard.under(succeeded), node.orelse, after_body)
        for handler in node.handlers:
            errors = " or ".join(flow.exception_names(handler.type))
            failed = Condition(test, holds=False, text=f"after {errors}", is_a_handler=True)
            caught = {handler.name: PLAIN} if handler.name else {}
            self.body.temporaries.update(caught)
            after_handler, _ = self._read_branch(self.guard.under(failed), handler.body, at_failure | caught)
            if after_handler is None:
                continue
            if result is None:
                result = after_handler
            else:
                self._merge(result_condition, result, failed, after_handler)
                result = self.variables
                result_condition = _undecidable()
        self.variables = at_failure if result is None else result
        finally_exits = self._read_finally(node.finalbody, first_assigned)
        return finally_exits or result is None

    _run_TryStar = _run_Try

    def _run_Match(self, node: ast.Match) -> None:
        self.value(node.subject)
        start = merged = self.variables
        for case in node.cases:
            captured = {}
            for pattern in ast.walk(case.pattern):
                # A pattern that captures a value has a name; the `**rest` of a mapping has its own field.
                name = getattr(pattern, "name", None) or getattr(pattern, "rest", None)
                if name:
                    captured[name] = ANYTHING
            self.body.temporaries.update(captured)
            when = Condition(PLAIN, holds=True, text=f"case {snippets.text_of(self.lines, case.pattern)}")
            end, _ = self._read_branch(self.guard.under(when), case.body, {**start, **captured})
            self._merge(when, end or merged, _undecidable(), merged)
            merged = self.variables

"""From a module's source to its definitions. A body is read in one pass, and nothing is run."""

import ast
import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from ixprobe.formats.python import annotations, changes, flow, model, snippets, syntax
from ixprobe.formats.python.expressions import ExpressionReader
from ixprobe.formats.python.flow import dotted, literal
from ixprobe.formats.python.lines import Lines
from ixprobe.formats.python.model import ANY_NAME, ANYTHING, PLAIN, Body, Condition, Definition, Expression, Guard

Variables = dict[str, Expression]
_Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
# Past this many, a further condition is not kept, so that a long run of early returns costs no more than its length.
_MOST_CONDITIONS = 40


def _silent(condition: Condition) -> Condition:
    return replace(condition, text="")


def _allowed_by(annotation: ast.expr | None) -> Expression | None:
    if annotation is None:
        return None
    return annotations.allowed_by(annotation)


class _BodyReader(ExpressionReader):
    def __init__(self, definition: Definition) -> None:
        super().__init__(definition)
        self.nonlocals: set[str] = set()
        self._globals: set[str] = set()
        self._assigned: list[tuple[str, Expression]] = []
        self._loops: list[dict[str, model.Either]] = []  # for each loop around, what a variable may be at its top

    def bind(self, name: str, value: Expression, line: int) -> None:
        if name in self._globals:
            self.body.patches.append(model.Patch(model.Import(self.definition.module.name), name, self.guarded(value)))
            return
        if name in self.nonlocals:
            value = model.Either([value, ANYTHING])
        if self.guard.handlers:
            value = model.Guarded(value, Guard(handlers=self.guard.handlers))
        self.variables[name] = value
        self.body.bindings.setdefault(name, []).append(model.Binding(value, line, self.guard))
        self._assigned.append((name, value))
        self.note_change(name)

    def note_change(self, name: str) -> None:
        for loop in self._loops:
            if name in loop:
                loop[name].options.append(self.guarded(self.variables[name]))

    def block(self, body: Sequence[ast.stmt]) -> bool:
        """Whether it never falls through. What follows such a statement is dead, and is left out."""
        for statement in body:
            run: Callable[[Any], bool | None] = getattr(self, f"_run_{type(statement).__name__}", self._run_any_other)
            if run(statement):
                return True
        return False

    def _branch(self, guard: Guard, body: Sequence[ast.stmt], start: Variables) -> tuple[Variables | None, Guard]:
        """Its variables at its end, or None if it has no end; and what holds there."""
        outer = self.guard
        self.guard, self.variables = guard, dict(start)
        ends = self.block(body)
        last, self.guard = self.guard, outer
        return (None if ends else self.variables), last

    def _merge(self, when: Condition, then: Variables, otherwise: Condition, other: Variables) -> None:
        self.variables = {**then, **other}
        for name in self.variables:
            if then.get(name) is not other.get(name):
                unbound = model.Unbound(name)
                self.variables[name] = model.choice(when, then.get(name, unbound), otherwise, other.get(name, unbound))

    def _go_on_under(self, conditions: Sequence[Condition]) -> None:
        if len(conditions) <= _MOST_CONDITIONS:
            self.guard = Guard(tuple(conditions), self.guard.handlers)

    def _run_any_other(self, node: ast.stmt) -> None:
        self._read_any_other(node)

    def _run_Expr(self, node: ast.Expr) -> None:
        call = node.value
        if isinstance(call, ast.Call) and (dotted(call.func) or "").startswith("__all__."):
            self._export(call.args[0] if call.args else call, extend=True)
        self.value(node.value)

    def _export(self, node: ast.expr, *, extend: bool) -> None:
        listed = node.elts if isinstance(node, ast.List | ast.Tuple) else [node]
        earlier = self.body.exported if extend or self.guard.conditions else None
        self.body.exported = (earlier or []) + [literal(each) or ANY_NAME for each in listed]

    def _run_Assign(self, node: ast.Assign) -> None:
        value = self.value(node.value)
        for target in node.targets:
            self.assign(target, value)
        if dotted(node.targets[0]) == "__all__":
            self._export(node.value, extend=False)

    def _run_AnnAssign(self, node: ast.AnnAssign) -> None:
        if node.value is None and self.definition.is_function and isinstance(node.target, ast.Name):
            return
        value = self.value(node.value) if node.value else ANYTHING
        self.assign(node.target, model.Annotated(value, annotations.allowed_by(node.annotation)))
        if node.value and dotted(node.target) == "__all__":
            self._export(node.value, extend=False)

    def _run_AugAssign(self, node: ast.AugAssign) -> None:
        added = self.value(node.value)
        if isinstance(added, model.Collection) and isinstance(node.target, ast.Name):
            self.assign(node.target, model.Either([self._read_Name(node.target), added]))
        else:
            self.assign(node.target, PLAIN)
        if dotted(node.target) == "__all__":
            self._export(node.value, extend=True)

    def _run_Delete(self, node: ast.Delete) -> None:
        for target in node.targets:
            if isinstance(target, ast.Name) and target.id in self.variables:
                self.variables[target.id] = model.Unbound(target.id)

    def _run_TypeAlias(self, node: Any) -> None:
        self.assign(node.name, PLAIN)

    def _run_Return(self, node: ast.Return) -> bool:
        self.body.returns.append(self.guarded(self.value(node.value)))
        return True

    def _run_Raise(self, node: ast.stmt) -> bool:
        return True  # building the exception leads to no kernel

    _run_Continue = _run_Break = _run_Raise

    def _run_Assert(self, node: ast.Assert) -> None:
        self._go_on_under([*self.guard.conditions, _silent(self.sides(node.test)[0])])
        self._narrow(node.test)

    def _narrow(self, test: ast.expr) -> None:
        """`isinstance(x, C)` tells as much as an annotation."""
        if isinstance(test, ast.Call) and dotted(test.func) == "isinstance" and len(test.args) == 2:
            name, kinds = dotted(test.args[0]) or "", test.args[1]
            if name in self.variables and self.definition.is_function:
                options = kinds.elts if isinstance(kinds, ast.Tuple) else [kinds]
                allowed = model.Either(list(map(annotations.allowed_by, options)))
                self.variables[name] = model.Annotated(self.variables[name], allowed)

    def _run_Global(self, node: ast.Global) -> None:
        if self.definition.is_function:
            self._globals.update(node.names)

    def _run_If(self, node: ast.If) -> bool:
        when, otherwise = self.sides(node.test)
        # Where the other side only raises, the test selects nothing.
        if flow.always_raises(node.body):
            otherwise = _silent(otherwise)
        elif flow.always_raises(node.orelse):
            when = _silent(when)
        start = self.variables
        then, then_guard = self._branch(self.guard.under(when), node.body, start)
        other, other_guard = self._branch(self.guard.under(otherwise), node.orelse, start)
        if then is not None and other is not None:
            self._merge(when, then, otherwise, other)
            return False
        self.variables = then or other or {}
        self._go_on_under((other_guard if then is None else then_guard).conditions)
        return then is None and other is None

    def _run_For(self, node: ast.For | ast.AsyncFor | ast.While) -> None:
        source = None if isinstance(node, ast.While) else self.value(node.iter)
        names = changes.changed_names(node) - self._globals
        tops = {name: model.Either([self.variables[name]]) for name in names if name in self.variables}
        self.variables |= tops
        tops |= {name: model.Either([]) for name in names - tops.keys()}
        start, guard = dict(self.variables), self.guard
        self._loops.append(tops)
        if isinstance(node, ast.While):
            guard = guard.under(_silent(self.sides(node.test)[0]))
        elif source:
            self.assign(node.target, model.Element(source))
        end, _ = self._branch(guard, node.body, self.variables)
        self._loops.pop()
        self.variables = (end or {}) | start | {name: top for name, top in tops.items() if top.options}
        after = self.variables
        other, _ = self._branch(self.guard, node.orelse, after)
        unknown = Condition(PLAIN, holds=True, text="")
        self._merge(unknown, after, unknown, other or after)

    _run_AsyncFor = _run_While = _run_For

    def _run_With(self, node: ast.With | ast.AsyncWith) -> bool:
        suppressed: list[model.Handler] = []
        for item in node.items:
            manager = item.context_expr
            if isinstance(manager, ast.Call) and (dotted(manager.func) or "").endswith("suppress"):
                names = (name for each in manager.args for name in flow.exception_names(each))
                suppressed += [model.Handler(name, carries_on=True) for name in names]
            self.value(manager)
            if item.optional_vars:
                self.assign(item.optional_vars, ANYTHING)
        if not suppressed:
            return self.block(node.body)
        start, first_import = self.variables, len(self.body.imports)
        end, _ = self._branch(self.guard.caught_by(tuple(suppressed)), node.body, start)
        test = self._success_since(first_import, tuple(suppressed))
        self._merge(Condition(test, True, ""), end or start, Condition(test, False, ""), start)
        return False

    _run_AsyncWith = _run_With

    def _success_since(self, first_import: int, handlers: model.Handlers) -> model.Succeeds:
        sites = self.body.imports[first_import:]
        return model.Succeeds(
            [site.value for site in sites if site.guard.conditions == self.guard.conditions], handlers
        )

    def _at_any_point(self, end: Variables, first_assigned: int, *, covered: Variables) -> Variables:
        """The variables where a block may be left midway. `end` allows for the values in `covered` already."""
        passed: dict[str, list[Expression]] = {}
        for name, value in self._assigned[first_assigned:]:
            if value is not covered.get(name):
                passed.setdefault(name, [end[name]] if name in end else []).append(value)
        return end | {name: model.Either(options) for name, options in passed.items()}

    def _finally(self, body: Sequence[ast.stmt], first_assigned: int) -> bool:
        after = self.variables
        start = self._at_any_point(after, first_assigned, covered=after)
        self.variables = dict(start)
        ends = self.block(body)
        self.variables = after | {name: value for name, value in self.variables.items() if value is not start.get(name)}
        return ends

    def _run_Try(self, node: ast.Try) -> bool:
        handlers, start, first_import = flow.handlers_of(node.handlers), self.variables, len(self.body.imports)
        first_return, first_assigned = len(self.body.returns), len(self._assigned)
        tried, _ = self._branch(self.guard.caught_by(handlers), node.body, start)
        test = self._success_since(first_import, handlers)
        succeeded = Condition(test, holds=True, text="")
        self.body.returns[first_return:] = [
            model.Guarded(each, Guard((succeeded,))) for each in self.body.returns[first_return:]
        ]
        # A handler may find any of the body's assignments done.
        self._merge(Condition(PLAIN, True, ""), start, succeeded, tried or start)
        at_failure = self._at_any_point(self.variables, first_assigned, covered=tried or start)
        result, when = None, succeeded
        if tried is not None:
            result, _ = self._branch(self.guard.under(succeeded), node.orelse, tried)
        for handler in node.handlers:
            failed = Condition(test, holds=False, text=f"after {' or '.join(flow.exception_names(handler.type))}")
            caught = {handler.name: PLAIN} if handler.name else {}
            end, _ = self._branch(self.guard.under(failed), handler.body, at_failure | caught)
            if result is not None and end is not None:
                self._merge(when, result, failed, end)
                end, when = self.variables, Condition(PLAIN, True, "")
            result = result if end is None else end
        self.variables = at_failure if result is None else result
        return self._finally(node.finalbody, first_assigned) or result is None

    _run_TryStar = _run_Try

    def _run_Match(self, node: ast.Match) -> None:
        self.value(node.subject)
        start = merged = self.variables
        for case in node.cases:
            captured = {name: ANYTHING for part in ast.walk(case.pattern) if (name := getattr(part, "name", None))}
            when = Condition(PLAIN, holds=True, text=f"case {snippets.text_of(self.lines, case.pattern)}")
            end, _ = self._branch(self.guard.under(when), case.body, {**start, **captured})
            self._merge(when, end or merged, Condition(PLAIN, True, ""), merged)
            merged = self.variables

    def _import(self, name: str, value: Expression, line: int, *, loads: Expression | None = None) -> None:
        self.body.imports.append(model.ImportSite(loads or value, self.guard, line))
        self.bind(name, value, line)

    def _run_Import(self, node: ast.Import) -> None:
        for alias in node.names:
            whole, top = model.Import(alias.name), alias.name.partition(".")[0]
            self._import(alias.asname or top, whole if alias.asname else model.Import(top), node.lineno, loads=whole)

    def _run_ImportFrom(self, node: ast.ImportFrom) -> None:
        module = self.definition.module
        source = syntax.absolute_module(node, module.name, module.file)
        for alias in node.names:
            if alias.name == "*":
                self.body.stars.append(model.Star(source, self.guard, node.lineno))
            elif source == module.name and self.definition is module and alias.name not in self.variables:
                self._import(alias.asname or alias.name, model.Import(f"{source}.{alias.name}"), node.lineno)
            else:
                self._import(alias.asname or alias.name, model.ImportFrom(source, alias.name), node.lineno)

    def _decorators(self, node: Any) -> list[model.Decorator]:
        first_call, found = len(self.body.calls), []
        for each in getattr(node, "decorator_list", ()):
            name = dotted(each.func if isinstance(each, ast.Call) else each) or ""
            found.append(model.Decorator(name, self.value(each)))
        del self.body.calls[first_call:]
        return found

    def _define(self, node: Any, definition: Definition) -> Definition:
        first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
        definition.parent, definition.guard = self.definition, self.guard
        definition.line, definition.span = node.lineno, (first, node.end_lineno)
        definition.decorators = self._decorators(node)
        self.body.inner.append(definition)
        return definition

    def function(self, node: _Function) -> Definition:
        made = Definition(
            kind="function",
            short_name=getattr(node, "name", "<lambda>"),
            read_body=functools.partial(_function_body, node),
            spell_signature=functools.partial(
                snippets.signature, self.lines, node.args, getattr(node, "returns", None)
            ),
        )
        self._define(node, made)
        positional = node.args.posonlyargs + node.args.args
        if self.definition.is_class and positional and not made.is_decorated("staticmethod"):
            made.receiver = positional[0].arg
        return made

    def _run_FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        made = self.function(node)
        if not made.is_decorated("setter", "deleter", "overload"):
            self.bind(node.name, model.Defined(made), node.lineno)

    _run_AsyncFunctionDef = _run_FunctionDef

    def _run_ClassDef(self, node: ast.ClassDef) -> None:
        bases = [each.value if isinstance(each, ast.Subscript) else each for each in node.bases]
        made = Definition(
            kind="class",
            short_name=node.name,
            read_body=functools.partial(_plain_body, node),
            bases=list(map(self.value, bases)),
            base_names=list(filter(None, map(dotted, bases))),
        )
        self.bind(node.name, model.Defined(self._define(node, made)), node.lineno)

    def take_parameters(self, given: ast.arguments) -> None:
        by_place = [(*pair, place) for place, pair in enumerate(snippets.with_defaults(given))]
        by_keyword = [(*pair, None) for pair in zip(given.kwonlyargs, given.kw_defaults, strict=True)]
        made = {}
        for parameter, default, place in (*by_place, *by_keyword):
            made[parameter.arg] = model.Parameter(
                name=parameter.arg,
                place=place,
                annotation=_allowed_by(parameter.annotation),
                default=self.value(default) if default else None,
            )
        self.body.calls.clear()  # a default is made once, and not in a call
        for name, value in (*made.items(), *((each.arg, PLAIN) for each in (given.vararg, given.kwarg) if each)):
            self.bind(name, value, self.definition.line)


def _plain_body(node: ast.Module | ast.ClassDef, definition: Definition) -> Body:
    reader = _BodyReader(definition)
    has_no_end = reader.block(node.body)
    reader.body.names = reader.variables
    if reader.body.exported is not None and any(each.may_mention("__all__") for each in reader.body.inner):
        reader.body.exported.append(ANY_NAME)
    if has_no_end:
        reader.body.names = {name: bindings[-1].value for name, bindings in reader.body.bindings.items()}
    return reader.body


def _function_body(node: _Function, definition: Definition) -> Body:
    reader = _BodyReader(definition)
    body = reader.body
    if definition.may_mention("nonlocal"):
        reader.nonlocals = changes.nonlocal_names(node)
    reader.take_parameters(node.args)
    if isinstance(node, ast.Lambda):
        body.returns.append(reader.value(node.body))
    else:
        if not reader.block(node.body):
            body.returns.append(reader.guarded(model.NONE))
        body.is_stub = flow.is_stub(node.body)
        body.promises = _allowed_by(node.returns)
    # An inner function may run at any time, so it can see each value that a variable ever has.
    body.names = {name: model.Either([each.value for each in bindings]) for name, bindings in body.bindings.items()}
    return body


def module_of(tree: ast.Module, source: str, *, name: str, file: str) -> Definition:
    lines = Lines(source)
    return Definition(
        kind="module",
        short_name=name,
        file=file,
        lines=lines,
        span=(1, lines.count),
        read_body=functools.partial(_plain_body, tree),
    )

"""The outlines of report format 1, as today's model. Their conditions are only text, so each stays open.

An outline is JSON. A binding is `[expression, context, line]`, and a context `[condition, handlers, names under a
hasattr test]`. An expression is 0 for plain data, 1 for anything, a dotted name, or a list that starts with its form.
"""

import functools
from typing import Any

from ixprobe.formats.python import model
from ixprobe.formats.python.model import ANYTHING, PLAIN, Body, Condition, Definition, Expression, Guard

_AT_RUN_TIME = 10**9  # the line of a binding that only an import showed
_AFTER_ALL = _AT_RUN_TIME + 1


def _in_force(bindings: list[Any], line: int) -> list[Any]:
    """Of the bindings before a line, those from the last unconditional one on."""
    earlier = [binding for binding in bindings if binding[2] < line]
    start = max((place for place, binding in enumerate(earlier) if binding[1] == 0), default=0)
    return earlier[start:]


class _Converter:
    def __init__(self, scope: dict[str, Any], definition: Definition) -> None:
        self._scope, self._definition = scope, definition
        self._body = Body(exported=scope.get("exported"), is_stub=scope.get("stub", False))
        self._values: dict[int, Expression] = {}

    def _guard(self, context: int, line: int, *, is_worded: bool = True) -> Guard:
        text, handled, tested = self._scope["contexts"][context]
        conditions = [Condition(self._has(name, line), holds=True, text="") for name in tested]
        if text and is_worded and text != "TYPE_CHECKING":
            conditions.append(Condition(PLAIN, holds=True, text=text))
        handlers = tuple(model.Handler(name.lstrip("!"), carries_on=not name.startswith("!")) for name in handled)
        return Guard(tuple(conditions), handlers)

    def _has(self, dotted: str, line: int) -> Expression:
        """A test that guards the name, and rules nothing out."""
        owner, _, name = dotted.rpartition(".")
        test = model.Call(model.Name("hasattr"), [self._expression(owner, line), model.Literal(name)])
        return model.Logic(is_and=True, operands=[model.Either([test, PLAIN])])

    def _value(self, binding: list[Any]) -> Expression:
        if id(binding) not in self._values:
            self._values[id(binding)] = waiting = model.Either([])  # for one that names itself
            waiting.options.append(self._expression(binding[0], binding[2]))
            self._values[id(binding)] = waiting.options[0]
        return self._values[id(binding)]

    def _guarded(self, binding: list[Any], *, is_worded: bool = True) -> Expression:
        return model.Guarded(self._value(binding), self._guard(binding[1], binding[2], is_worded=is_worded))

    def _one_of(self, bindings: list[Any]) -> Expression:
        return model.Either([self._guarded(each, is_worded=len(bindings) > 1) for each in bindings])

    def _named(self, dotted: str, line: int) -> Expression:
        first, *rest = dotted.split(".")
        every = self._scope["names"].get(first, [])
        bindings = _in_force(every, line) or (every if self._definition.is_function else [])
        found = self._one_of(bindings) if bindings else model.Name(first)
        if first == self._definition.receiver:
            found = model.Parameter(first, place=0)
        return functools.reduce(model.Attribute, rest, found)

    def _expression(self, stored: Any, line: int) -> Expression:
        if isinstance(stored, str):
            return self._named(stored, line)
        if not isinstance(stored, list):
            return ANYTHING if stored else PLAIN
        form, *parts = stored
        if form in ("def", "class"):
            return model.Defined(self._inner(parts[0]))
        if form == "either":
            return model.Either(
                [model.Guarded(self._expression(each[0], line), self._guard(each[1], line)) for each in parts]
            )
        if form in ("instance", "subclass"):
            kind = self._named(parts[0], 0)
            return model.InstanceOf(kind) if form == "instance" else model.SubclassOf(kind)
        return _without_operands(form, parts) or self._with_operands(form, parts, line)

    def _with_operands(self, form: str, parts: list[Any], line: int) -> Expression:
        first = self._expression(parts[0], line) if parts else None
        if form == "super" or first is None:
            return model.Super(first)
        if form == "attribute":
            return model.Attribute(first, parts[1])
        if form == "item":
            return model.Item(first, PLAIN)
        if form == "result":
            return model.Call(first, [self._expression(each, line) for each in parts[1:]], is_spread=True)
        if form == "parameter":
            return model.Parameter("", place=None, annotation=first)
        return model.Wrapped(first)

    def _inner(self, scope: dict[str, Any]) -> Definition:
        line = scope["line"]
        written = [each for each in scope.get("bases", ()) if isinstance(each, str)]
        made = Definition(
            kind="class" if "bases" in scope else "function",
            short_name=scope["name"],
            parent=self._definition,
            read_body=functools.partial(_body, scope),
            line=line,
            span=tuple(scope["span"]),
            decorators=[
                model.Decorator(str(each), self._expression(each, line)) for each in scope.get("decorators", ())
            ],
            bases=[self._expression(each, line) for each in scope.get("bases", ())],
            base_names=written,
            spell_signature=lambda: str(scope.get("signature", "")),
            receiver=scope.get("receiver"),
        )
        self._body.inner.append(made)
        return made

    def _add_name(self, name: str, bindings: list[Any]) -> None:
        body = self._body
        kept = bindings if self._definition.is_function else _in_force(bindings, _AFTER_ALL)
        body.names[name] = self._one_of(kept)
        body.bindings[name] = [model.Binding(self._value(each), each[2] % _AT_RUN_TIME) for each in bindings]
        if bindings[-1][2] == _AT_RUN_TIME:
            body.seen.add(name)
        for each in bindings:
            if isinstance(self._value(each), model.Import | model.ImportFrom):
                body.imports.append(model.ImportSite(self._value(each), self._guard(each[1], each[2]), each[2]))

    def body(self) -> Body:
        scope, body = self._scope, self._body
        for name, bindings in scope.get("names", {}).items():
            self._add_name(name, bindings)
        for callee, positional, keywords, context, line in scope.get("calls", ()):
            arguments: list[Expression] = [PLAIN] * max(positional, 0)
            call = model.Call(self._expression(callee, line), arguments, dict.fromkeys(keywords, PLAIN), positional < 0)
            body.calls.append(
                model.CallSite(call, self._guard(context, line), line, callee if isinstance(callee, str) else "")
            )
        body.stars = [
            model.Star(module, self._guard(context, line), line) for module, context, line in scope.get("stars", ())
        ]
        body.returns = [*map(self._guarded, scope.get("returns", ())), PLAIN]
        body.fields = {name: list(map(self._guarded, each)) for name, each in scope.get("attributes", {}).items()}
        for owner, name, binding in scope.get("patches", ()):
            body.patches.append(model.Patch(self._expression(owner, binding[2]), name, self._guarded(binding)))
        if "promises" in scope:
            body.promises = self._expression(scope["promises"], 0)
        return body


def _without_operands(form: str, parts: list[Any]) -> Expression | None:
    if form == "import":
        return model.Import(*parts)
    if form == "from":
        return model.ImportFrom(*parts)
    if form == "native":
        return model.NativeFunction(parts[0], tuple(parts[1]), *parts[2:])
    if form == "seen":
        return model.SeenFunction(*parts)
    return None


def _body(scope: dict[str, Any], definition: Definition) -> Body:
    return _Converter(scope, definition).body()


def module_of(scope: dict[str, Any]) -> Definition:
    return Definition(
        kind="module",
        short_name=scope["name"],
        file=scope["file"],
        why_open=scope.get("open", ""),
        was_imported=scope.get("imported", False),
        read_body=functools.partial(_body, scope),
    )

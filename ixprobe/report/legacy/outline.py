"""Convert a format 1 outline to the current model of Python code.

An outline is JSON. A binding is `[expression, context, line]`, where `context` is an index into the scope's contexts
and 0 means unconditional. A context is `[condition, handlers, names under a hasattr test]`. An expression is 0 for
plain data, 1 for anything, a dotted name, or a list that starts with its form. Conditions are only text, so none of
them can be decided.
"""

import functools
from typing import Any

from ixprobe.formats.python import model
from ixprobe.formats.python.model import ANYTHING, PLAIN, Body, Condition, Definition, Expression, Guard

_EXPRESSION, _CONTEXT, _LINE = 0, 1, 2  # the positions in a binding
_AT_RUN_TIME = 10**9  # the line number of a binding that was seen only by importing the module
_AFTER_ALL = _AT_RUN_TIME + 1


def _reaching_bindings(bindings: list[Any], line: int) -> list[Any]:
    """Return the bindings that may be in effect at a line: the last unconditional one before it, and later ones."""
    earlier = [binding for binding in bindings if binding[_LINE] < line]
    start = max((index for index, binding in enumerate(earlier) if binding[_CONTEXT] == 0), default=0)
    return earlier[start:]


class _Converter:
    """A converter from the outline of one module, class or function to its Body."""

    def __init__(self, scope: dict[str, Any], definition: Definition) -> None:
        self._scope = scope
        self._definition = definition
        only_raises = "NotImplementedError" if scope.get("stub") else ""
        self._body = Body(exported=scope.get("exported"), only_raises=only_raises)
        self._values: dict[int, Expression] = {}  # converted bindings, by id()

    def _guard(self, context: int, line: int, *, with_text: bool = True) -> Guard:
        """Convert a context to a Guard. Without `with_text`, the context's condition is left out."""
        text, handled, tested = self._scope["contexts"][context]
        conditions = [Condition(self._hasattr_test(name, line), holds=True, text="") for name in tested]
        if text and with_text and text != "TYPE_CHECKING":
            conditions.append(Condition(PLAIN, holds=True, text=text))
        # A leading "!" marks a handler that raises again.
        handlers = tuple(model.Handler(name.lstrip("!"), carries_on=not name.startswith("!")) for name in handled)
        return Guard(tuple(conditions), handlers)

    def _hasattr_test(self, dotted: str, line: int) -> Expression:
        """Build a `hasattr` test that guards a dotted name, but can never rule a branch out."""
        owner, _, name = dotted.rpartition(".")
        test = model.Call(model.Name("hasattr"), [self._expression(owner, line), model.Literal(name)])
        return model.Logic(is_and=True, operands=[model.Either([test, PLAIN])])

    def _value(self, binding: list[Any]) -> Expression:
        """Convert a binding's expression, only once."""
        if id(binding) not in self._values:
            # The placeholder ends the recursion if the expression refers to its own binding.
            placeholder = model.Either([])
            self._values[id(binding)] = placeholder
            value = self._expression(binding[_EXPRESSION], binding[_LINE])
            placeholder.options.append(value)
            self._values[id(binding)] = value
        return self._values[id(binding)]

    def _guarded(self, binding: list[Any], *, with_text: bool = True) -> Expression:
        value = self._value(binding)
        return model.Guarded(value, self._guard(binding[_CONTEXT], binding[_LINE], with_text=with_text))

    def _one_of(self, bindings: list[Any]) -> Expression:
        """Build the choice among bindings. Their conditions are shown only if there is more than one."""
        return model.Either([self._guarded(binding, with_text=len(bindings) > 1) for binding in bindings])

    def _resolve_name(self, dotted: str, line: int) -> Expression:
        """Convert a dotted name, replacing its first part with the bindings that reach this line."""
        first, *attributes = dotted.split(".")
        all_bindings = self._scope["names"].get(first, [])
        bindings = _reaching_bindings(all_bindings, line)
        if not bindings and self._definition.is_function:  # a local variable, even if it is bound only later
            bindings = all_bindings
        root = self._one_of(bindings) if bindings else model.Name(first)
        if first == self._definition.receiver:
            root = model.Parameter(first, place=0)
        return functools.reduce(model.Attribute, attributes, root)

    def _expression(self, stored: Any, line: int) -> Expression:
        """Convert a stored expression that is used at this line."""
        if isinstance(stored, str):
            return self._resolve_name(stored, line)
        if not isinstance(stored, list):
            return ANYTHING if stored else PLAIN
        form, *parts = stored
        if form in ("def", "class"):
            return model.Defined(self._inner_definition(parts[0]))
        if form == "either":
            options: list[Expression] = []
            for option in parts:
                value = self._expression(option[_EXPRESSION], line)
                options.append(model.Guarded(value, self._guard(option[_CONTEXT], line)))
            return model.Either(options)
        if form in ("instance", "subclass"):
            kind = self._resolve_name(parts[0], 0)
            return model.InstanceOf(kind) if form == "instance" else model.SubclassOf(kind)
        if leaf := _leaf_expression(form, parts):
            return leaf
        return self._compound_expression(form, parts, line)

    def _compound_expression(self, form: str, parts: list[Any], line: int) -> Expression:
        """Convert a form whose first part is another expression."""
        first = self._expression(parts[0], line) if parts else None
        if form == "super" or first is None:
            return model.Super(first)
        if form == "attribute":
            return model.Attribute(first, parts[1])
        if form == "item":
            return model.Item(first, PLAIN)
        if form == "result":
            return model.Call(first, [self._expression(argument, line) for argument in parts[1:]], is_spread=True)
        if form == "parameter":
            return model.Parameter("", place=None, annotation=first)
        return model.Wrapped(first)

    def _inner_definition(self, scope: dict[str, Any]) -> Definition:
        """Convert the outline of a nested class or function, and add it to this body."""
        line = scope["line"]
        decorators = scope.get("decorators", ())
        bases = scope.get("bases", ())
        definition = Definition(
            kind="class" if "bases" in scope else "function",
            short_name=scope["name"],
            parent=self._definition,
            read_body=functools.partial(_body, scope),
            line=line,
            span=tuple(scope["span"]),
            decorators=[model.Decorator(str(decorator), self._expression(decorator, line)) for decorator in decorators],
            bases=[self._expression(base, line) for base in bases],
            base_names=[base for base in bases if isinstance(base, str)],
            spell_signature=lambda: str(scope.get("signature", "")),
            receiver=scope.get("receiver"),
        )
        self._body.inner.append(definition)
        return definition

    def _add_name(self, name: str, bindings: list[Any]) -> None:
        """Add a name to the body, with its final value, its bindings and the imports among them."""
        body = self._body
        final = bindings if self._definition.is_function else _reaching_bindings(bindings, _AFTER_ALL)
        body.names[name] = self._one_of(final)
        # The modulo turns _AT_RUN_TIME into 0, which is the line of such a binding in the model.
        body.bindings[name] = [
            model.Binding(self._value(binding), binding[_LINE] % _AT_RUN_TIME) for binding in bindings
        ]
        if bindings[-1][_LINE] == _AT_RUN_TIME:
            body.seen.add(name)
        for binding in bindings:
            value = self._value(binding)
            if isinstance(value, model.Import | model.ImportFrom):
                guard = self._guard(binding[_CONTEXT], binding[_LINE])
                body.imports.append(model.ImportSite(value, guard, binding[_LINE]))

    def _call_site(self, stored: list[Any]) -> model.CallSite:
        """Convert a call. An outline has only its keywords and its number of positional arguments, or -1 if unknown."""
        callee, positional, keywords, context, line = stored
        arguments: list[Expression] = [PLAIN] * max(positional, 0)
        call = model.Call(self._expression(callee, line), arguments, dict.fromkeys(keywords, PLAIN), positional < 0)
        label = callee if isinstance(callee, str) else ""
        return model.CallSite(call, self._guard(context, line), line, label)

    def body(self) -> Body:
        """Convert the whole scope."""
        scope = self._scope
        body = self._body
        for name, bindings in scope.get("names", {}).items():
            self._add_name(name, bindings)
        for call in scope.get("calls", ()):
            body.calls.append(self._call_site(call))
        for module, context, line in scope.get("stars", ()):
            body.stars.append(model.Star(module, self._guard(context, line), line))
        body.returns = [*map(self._guarded, scope.get("returns", ())), PLAIN]
        for name, bindings in scope.get("attributes", {}).items():
            body.fields[name] = list(map(self._guarded, bindings))
        for owner, name, binding in scope.get("patches", ()):
            body.patches.append(model.Patch(self._expression(owner, binding[_LINE]), name, self._guarded(binding)))
        if "promises" in scope:
            body.promises = self._expression(scope["promises"], 0)
        return body


def _leaf_expression(form: str, parts: list[Any]) -> Expression | None:
    """Convert a form that contains no other expression. Return None for any other form."""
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
    """Return the Definition of a module from its parsed outline. Its body is converted when it is first used."""
    return Definition(
        kind="module",
        short_name=scope["name"],
        file=scope["file"],
        why_open=scope.get("open", ""),
        was_imported=scope.get("imported", False),
        read_body=functools.partial(_body, scope),
    )

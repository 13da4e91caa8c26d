"""Evaluate a Python expression to the values that it may have on the target platform, without running it.

The resolver dispatches on the type of the expression. Most of the rules are in the rule sets that it creates.
"""

import functools
import sys
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import replace
from typing import Any

from ixprobe import profiles
from ixprobe.analysis.lookups import ops
from ixprobe.analysis.python import interpreter_facts, layer_dispatch, memo, standard_library, values
from ixprobe.analysis.python.call_results import Results
from ixprobe.analysis.python.classes import Hierarchy
from ixprobe.analysis.python.containers import Containers
from ixprobe.analysis.python.evaluator import Made
from ixprobe.analysis.python.frameworks import Frameworks
from ixprobe.analysis.python.importing import Importing
from ixprobe.analysis.python.loadability import Loadability
from ixprobe.analysis.python.logic import Logic
from ixprobe.analysis.python.namespaces import Namespaces
from ixprobe.analysis.python.platform import Setting, as_value
from ixprobe.analysis.python.values import (
    ANY_VALUE,
    DATA,
    Class,
    Constant,
    Container,
    Data,
    External,
    Frame,
    Function,
    Instance,
    Maybe,
    Missing,
    Module,
    Native,
    Unresolved,
    Value,
)
from ixprobe.findings.lookup import Lookup
from ixprobe.formats.python import model
from ixprobe.formats.python.model import Definition, Expression
from ixprobe.report.python_modules import Modules
from ixprobe.report.reader import ReportReader

_UNINFORMATIVE_TYPES = ("typing.Any", "typing.Callable", "collections.abc.Callable", "builtins.object")
_STACK_FRAMES_PER_QUERY = 20
_LONGEST_NAME = 200
# Attributes of a decorated function or a bound method that lead back to the function itself.
_UNWRAPPING_ATTRIBUTES = ("run", "__wrapped__", "fn", "__func__")


class Resolver:
    """An abstract interpreter for the Python modules in one report."""

    def __init__(self, report: ReportReader, loadability: Loadability, modules: Modules) -> None:
        sys.setrecursionlimit(max(sys.getrecursionlimit(), memo.DEEPEST * _STACK_FRAMES_PER_QUERY))
        self.modules = modules
        self.setting = Setting(report)
        self.memo = memo.Memo()
        self.ops = ops.Registry(report)
        self.neighbours = report.neighbours
        self.namespaces = Namespaces(self, loadability)
        self.classes = Hierarchy(self)
        self.containers = Containers(self)
        self.logic = Logic(self)
        self.results = Results(self)
        self.standard = standard_library.StandardLibrary(self)
        self.frameworks = Frameworks(self)
        self.importing = Importing(self)
        self._frames: dict[Hashable, Frame] = {}
        self._synthetic: dict[Hashable, Any] = {}
        # These expressions cost less to evaluate than to cache.
        self._uncached_rules: dict[type, Callable[[Any, Frame], list[Maybe]]] = {
            model.Plain: lambda node, frame: [DATA],
            model.Anything: lambda node, frame: [ANY_VALUE],
            model.Literal: lambda node, frame: [Maybe(Constant(node.value))],
            model.Collection: lambda node, frame: [Maybe(Container(node, frame))],
            model.NativeFunction: lambda node, frame: [Maybe(Native(node))],
            model.Unbound: lambda node, frame: [] if frame.definition.is_function else [Maybe(values.Unbound())],
            model.Defined: self._evaluate_definition,
            model.Spelled: self._evaluate_test_operand,
        }
        self._cached_rules: dict[type, Callable[[Any, Frame], Iterable[Maybe]]] = {
            model.Name: self._evaluate_name,
            model.Parameter: self.results.parameter,
            model.Import: lambda node, frame: self.namespaces.module(node.module),
            model.ImportFrom: lambda node, frame: self.namespaces.imported(node.module, node.name),
            model.Attribute: lambda node, frame: self.attributes(self.evaluate(node.owner, frame), node.name),
            model.Item: self._evaluate_subscript,
            model.Prefix: self._evaluate_prefix,
            model.Partial: self._evaluate_partial,
            model.Element: lambda node, frame: values.through(
                self.evaluate(node.container, frame), self.containers.element
            ),
            model.Call: self.results.evaluate_call,
            model.Super: self._evaluate_super,
            model.Wrapped: lambda node, frame: map(_mark_wrapped, self.evaluate(node.inner, frame)),
            model.Annotated: lambda node, frame: self.results.refine_by_annotation(
                self.evaluate(node.value, frame), node.annotation, frame
            ),
            model.InstanceOf: lambda node, frame: self._values_of_type(node.kind, frame, Instance),
            model.SubclassOf: lambda node, frame: self._values_of_type(node.kind, frame, Class),
            model.Not: self.logic.negation,
            model.Logic: self.logic.junction,
            model.Compare: self.logic.comparison,
            model.Succeeds: self.logic.success,
            model.Guarded: self.logic.guarded,
            model.Either: self._evaluate_branches,
            model.SeenFunction: self._evaluate_seen_function,
        }

    def frame(
        self, definition: Definition, receiver: Instance | Class | None = None, closure: Frame | None = None
    ) -> Frame:
        """Return the shared frame of a scope. It belongs to no particular call, so its arguments are unknown."""
        key = (definition, receiver, closure)
        if key not in self._frames:
            self._frames[key] = Frame(definition, receiver, closure)
        return self._frames[key]

    def synthetic(self, key: Hashable, make: Callable[[], Made]) -> Made:
        """Return an expression that appears in no source. Build it once per key, as results are cached by identity."""
        if key not in self._synthetic:
            self._synthetic[key] = make()
        expression: Made = self._synthetic[key]
        return expression

    def evaluate(self, expression: Expression, frame: Frame) -> list[Maybe]:
        """Return the possible values of an expression in a frame, including those that are ruled out."""
        kind = type(expression)
        if kind in self._uncached_rules:
            return self._uncached_rules[kind](expression, frame)
        return self.memo.answer((expression, frame), lambda: self._cached_rules[kind](expression, frame))

    def _evaluate_branches(self, node: model.Either, frame: Frame) -> list[Maybe]:
        options: list[Maybe] = []
        for branch in node.options:
            options += self.evaluate(branch, frame)
        return options

    def _evaluate_definition(self, node: model.Defined, frame: Frame) -> list[Maybe]:
        """Return the object that a `def` or `class` statement creates."""
        definition = node.definition
        if definition.is_class:
            return [Maybe(Class(definition))]
        if self.frameworks.is_dispatcher(definition):
            return [Maybe(values.Dispatcher(definition))]
        if self._is_decorated_away(definition, frame):
            return [Maybe(Constant(None, f"the decorator of {definition.short_name} returns None"))]
        function = Function(definition, closure=frame if frame.definition.is_function else None)
        return layer_dispatch.behind_kernel_decorator(self, function) or [Maybe(function)]

    def _is_decorated_away(self, function: Definition, frame: Frame) -> bool:
        """Tell whether a function's outermost decorator returns nothing, which leaves its name as None."""
        for decorator in function.decorators[:1]:
            match values.live(self.evaluate(decorator.value, frame)):
                case [Function(definition)] if not definition.decorators and definition.receiver is None:
                    returned = [model.unguarded(value) for value in definition.body.returns]
                    return bool(returned) and all(map(_is_literal_none, returned))
        return False

    def _evaluate_test_operand(self, node: model.Spelled, frame: Frame) -> list[Maybe]:
        """Evaluate a part of a test. A value that the user gave for it with `--assume` takes precedence."""
        assumed = self.setting.assumed(node.text)
        if assumed is not None:
            return [Maybe(Constant(as_value(assumed), f"{node.text}={assumed} is assumed"))]
        if self._derives_from_unknown(node.inner, frame):
            return [DATA]  # the test is undecided anyway, so its other values need not be computed
        return self.evaluate(node.inner, frame)

    def _derives_from_unknown(self, expression: Expression, frame: Frame) -> bool:
        """Tell whether an expression is an unknown argument, or a call, item or attribute of an unknown value."""
        if isinstance(expression, model.Call):
            return self._derives_from_unknown(expression.callee, frame)
        if isinstance(expression, model.Parameter):
            return frame.call is None and expression.name != frame.definition.receiver
        if isinstance(expression, model.Item | model.Element):
            source = expression.container
        elif isinstance(expression, model.Attribute):
            source = expression.owner
        else:
            return False
        if self._derives_from_unknown(source, frame) or self._is_unpredictable_field(source, frame):
            return True
        return any(isinstance(value, Data | Unresolved) for value in values.live(self.evaluate(source, frame)))

    def _is_unpredictable_field(self, expression: Expression, frame: Frame) -> bool:
        if not isinstance(expression, model.Attribute):
            return False
        owners = values.live(self.evaluate(expression.owner, frame))
        return any(self.classes.may_hold_anything(owner, expression.name) for owner in owners)

    def _evaluate_name(self, node: model.Name, frame: Frame) -> list[Maybe]:
        """Look up a name that is not local: in the enclosing functions, then among the globals and builtins."""
        scope = frame.definition.parent
        if scope and node.name in scope.body.temporaries and node.name not in scope.body.names:
            return [ANY_VALUE]  # such as the variable of the comprehension that this lambda is in
        enclosing = frame.closure
        while scope is not None and scope.parent is not None:
            if scope.is_function:  # Python skips the enclosing class bodies
                if enclosing is None or enclosing.definition is not scope:
                    enclosing = self.frame(scope)
                if node.name in scope.body.names:
                    return self.evaluate(scope.body.names[node.name], enclosing)
                enclosing = enclosing.closure
            scope = scope.parent
        return self.namespaces.free_name(frame.definition.module, node.name)

    def _evaluate_subscript(self, node: model.Item, frame: Frame) -> Iterable[Maybe]:
        layers = self.frameworks.layers_in_table(node.container, frame)
        if layers:
            return layers
        containers = self.evaluate(node.container, frame)
        key = []
        if any(isinstance(option.value, Container | Constant) for option in containers):
            key = values.live(self.evaluate(node.key, frame))
        return values.through(containers, lambda value: self.containers.item(value, key))

    def _evaluate_prefix(self, node: model.Prefix, frame: Frame) -> Iterator[Maybe]:
        def prefix(value: Value) -> list[Maybe]:
            if isinstance(value, Constant) and isinstance(value.value, tuple):
                return [Maybe(Constant(value.value[: node.length], value.because))]
            return [Maybe(Container(node, frame))]

        return values.through(self.evaluate(node.container, frame), prefix)

    def _evaluate_partial(self, node: model.Partial, frame: Frame) -> Iterator[Maybe]:
        for option in self.evaluate(node.inner, frame):
            if isinstance(option.value, Function | Native | Class | Instance | External | values.Partial):
                option = option._replace(value=values.Partial(option.value, node.preset))
            yield option

    def _evaluate_super(self, node: model.Super, frame: Frame) -> list[Maybe]:
        method: Frame | None = frame
        while method and not (method.definition.parent and method.definition.parent.is_class):
            method = method.closure
        if method is None or method.definition.parent is None:
            return [ANY_VALUE]
        receiver = method.receiver or self.classes.receiver(method.definition)
        starts = [method.definition.parent]
        if node.after:  # `super(Class, self)`
            named_classes = values.live(self.evaluate(node.after, frame))
            starts = [value.definition for value in named_classes if isinstance(value, Class)]
        if receiver is None or not starts:
            return [ANY_VALUE]
        return [Maybe(values.Super(start, receiver)) for start in starts]

    def _values_of_type(self, kind: Expression, frame: Frame, form: type[Instance] | type[Class]) -> Iterator[Maybe]:
        """Yield the values that a type annotation allows, as instances or as classes according to `form`."""
        # Keep the values that are ruled out, so that an import under `if TYPE_CHECKING` counts.
        types = [option.value for option in self.evaluate(kind, frame)]
        classes = [value for value in types if isinstance(value, Class)]
        if classes:
            for cls in classes:
                yield Maybe(form(cls.definition, exact=False))
            return
        existing = [value for value in types if not isinstance(value, Missing)]
        yield from map(self._instance_of_unscanned_type, existing or types)

    def _instance_of_unscanned_type(self, kind: Value) -> Maybe:
        """Return the value that an annotation allows when it names no scanned class."""
        torch = profiles.tensor_library()
        if not isinstance(kind, External) or kind.name in (*_UNINFORMATIVE_TYPES, torch.module_class):
            return ANY_VALUE
        if self.setting.is_standard(kind.name) or kind.name.partition(".")[0] in torch.plain_packages:
            return DATA
        return Maybe(External(f"{kind.name}()"))

    def _evaluate_seen_function(self, node: model.SeenFunction, frame: Frame) -> list[Maybe]:
        """Find the source of a function that the scan saw after importing its module, by its first line."""
        module = self.modules.get(node.module)
        name = f"{node.module}.{node.name}"
        remark = values.Remark(node.note)
        if module is None:
            return [Maybe(External(name), remark)]
        for definition in module.walk(node.name.strip("<>")):  # Python names a lambda `<lambda>`
            if definition.is_function and definition.span[0] == node.line:
                return [Maybe(Function(definition), remark)]
        return [Maybe(Unresolved(name, "its source was not read", "unscanned"), remark)]

    def attributes(self, owners: Iterable[Maybe], name: str) -> list[Maybe]:
        """Return the possible values of an attribute, over all the possible owners."""
        options = list(values.through(owners, lambda value: self.attribute(value, name)))
        # If one possible class has the attribute, a class that lacks it is only a wrong guess at the owner.
        if any(not isinstance(value, Unresolved | Data) for value in values.live(options)):
            return [DATA if _is_lacking(option.value) else option for option in options]
        return options

    def attribute(self, value: Value, name: str) -> list[Maybe]:
        """Return the possible values of `value.name`."""
        if isinstance(value, Module):
            return self.namespaces.member(value.name, name)
        if isinstance(value, Class | Instance | values.Super):
            return self.memo.answer((value, name), lambda: self.classes.attribute(value, name))
        if isinstance(value, External) and "()." in value.name:  # stop here, or a loop would extend the name forever
            return [Maybe(value)]
        if isinstance(value, External):
            dotted = f"{value.name}.{name}"
            known = self.frameworks.member(value.name, name)
            return known or interpreter_facts.value_of(dotted, self.setting.python_version) or [Maybe(External(dotted))]
        if isinstance(value, values.PlatformObject):
            return self.frameworks.platform_attribute(name)
        if isinstance(value, Unresolved):  # the name is cut short for the same reason
            return [Maybe(replace(value, name=f"{value.name}.{name}"[:_LONGEST_NAME]))]
        if isinstance(value, Missing):
            return [Maybe(replace(value, path=f"{value.path}.{name}"[:_LONGEST_NAME]))]
        if isinstance(value, Constant) and name in getattr(value.value, "_fields", ()):  # of a named tuple
            return [Maybe(Constant(getattr(value.value, name), value.because))]
        if isinstance(value, values.Dispatcher) or (isinstance(value, Function) and name in _UNWRAPPING_ATTRIBUTES):
            return [Maybe(value)]
        if isinstance(value, Data | Constant | Container | values.NamesOf | values.Unbound):
            return [DATA]
        return [Maybe(Unresolved(f".{name}", values.RUN_TIME, "minor"))]

    def can_import(self, package: str) -> bool | None:
        """Tell whether a top-level package is available for import; None if that is unknown."""
        is_installed = self.setting.is_installed(package)
        # A stack may ship a copy of a package that is not installed, and put it in `sys.modules` under that name.
        if is_installed is False and self.modules.supply(package):
            return None
        return is_installed

    def look_up_op(self, name: str) -> Lookup[object] | None:
        """Look up the op that a name under `torch.ops` refers to. Return None for any other name."""
        op = ops.from_python_name(name)
        if "::" not in op:
            return None
        return self.ops.look_up(op.partition(".")[0])  # without the overload's name

    def _named_member(self, owner: Value, name: str) -> Iterator[Maybe]:
        """Yield the values of `owner.name`, taking a method of a class from the instances that the class creates.

        So `SiluAndMul.forward` is bound to a `SiluAndMul`, even though a base class defines it.
        """
        for option in self.attribute(owner, name):
            if isinstance(owner, Class) and _is_unbound_method(option.value):
                yield from self.attributes(self.frameworks.instances(owner), name)
            else:
                yield option

    def named(self, dotted: str) -> list[Maybe]:
        """Return the possible values of a full dotted name.

        First follow attributes from the top-level package, as Python does. If that finds nothing, start from each
        longer module name in turn, because a function can hide a submodule of the same name.
        """
        if not dotted:
            return []
        parts = dotted.split(".")
        options: list[Maybe] = []
        for length in range(1, len(parts) + 1):
            module_name = ".".join(parts[:length])
            if length > 1 and module_name not in self.modules.rows:
                continue
            options = self.namespaces.module(module_name)
            for name in parts[length:]:
                options = list(values.through(options, functools.partial(self._named_member, name=name)))
            if any(not isinstance(value, Unresolved | Missing | Data) for value in values.live(options)):
                break
        return options


def _is_lacking(value: Value) -> bool:
    return isinstance(value, Unresolved) and value.is_lacking


def _is_unbound_method(value: Value) -> bool:
    if not isinstance(value, Function) or value.definition.is_decorated("property", "cached_property"):
        return False
    return value.definition.receiver is not None and value.receiver is None


def _mark_wrapped(option: Maybe) -> Maybe:
    return option._replace(value=values.wrapped(option.value))


def _is_literal_none(expression: model.Expression) -> bool:
    return isinstance(expression, model.Literal) and expression.value is None

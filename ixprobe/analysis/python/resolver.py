"""What an expression may stand for on this platform. Each kind of thing has its rules in a file beside this one."""

import functools
import sys
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import replace
from typing import Any

from ixprobe import profiles
from ixprobe.analysis.lookups import ops
from ixprobe.analysis.python import memo, standard_library, values
from ixprobe.analysis.python.call_results import Results
from ixprobe.analysis.python.classes import Hierarchy
from ixprobe.analysis.python.containers import Containers
from ixprobe.analysis.python.evaluator import Made
from ixprobe.analysis.python.frameworks import Frameworks
from ixprobe.analysis.python.loadability import Loadability
from ixprobe.analysis.python.logic import Logic
from ixprobe.analysis.python.namespaces import Namespaces
from ixprobe.analysis.python.platform import Capability, Setting, as_value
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

_SAYS_NOTHING = ("typing.Any", "typing.Callable", "collections.abc.Callable", "builtins.object")
_PYTHON_FRAMES_A_QUESTION = 20
_LONGEST_NAME = 200
_OF_A_WRAPPED_FUNCTION = ("run", "__wrapped__", "fn", "__func__")


class Resolver:
    def __init__(self, report: ReportReader, loadability: Loadability, modules: Modules) -> None:
        sys.setrecursionlimit(max(sys.getrecursionlimit(), memo.DEEPEST * _PYTHON_FRAMES_A_QUESTION))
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
        self.standard = standard_library.Standard(self)
        self.frameworks = Frameworks(self)
        self._frames: dict[Hashable, Frame] = {}
        self._made: dict[Hashable, Any] = {}
        # These cost less to work out than to remember.
        self._at_once: dict[type, Callable[[Any, Frame], list[Maybe]]] = {
            model.Plain: lambda node, frame: [DATA],
            model.Anything: lambda node, frame: [ANY_VALUE],
            model.Literal: lambda node, frame: [Maybe(Constant(node.value))],
            model.Collection: lambda node, frame: [Maybe(Container(node, frame))],
            model.NativeFunction: lambda node, frame: [Maybe(Native(node))],
            model.Unbound: lambda node, frame: [] if frame.definition.is_function else [Maybe(values.Unbound())],
            model.Defined: self._defined,
            model.Spelled: self._spelled,
        }
        self._remembered: dict[type, Callable[[Any, Frame], Iterable[Maybe]]] = {
            model.Name: self._name,
            model.Parameter: self.results.parameter,
            model.Import: lambda node, frame: self.namespaces.module(node.module),
            model.ImportFrom: lambda node, frame: self.namespaces.imported(node.module, node.name),
            model.Attribute: lambda node, frame: self.attributes(self.evaluate(node.owner, frame), node.name),
            model.Item: self._item,
            model.Element: lambda node, frame: values.through(
                self.evaluate(node.container, frame), self.containers.element
            ),
            model.Call: self.results.of_call,
            model.Super: self._super,
            model.Wrapped: lambda node, frame: map(_wrapped, self.evaluate(node.inner, frame)),
            model.Annotated: lambda node, frame: self.results.or_as_annotated(
                self.evaluate(node.value, frame), node.annotation, frame
            ),
            model.InstanceOf: lambda node, frame: self._allowed(node.kind, frame, Instance),
            model.SubclassOf: lambda node, frame: self._allowed(node.kind, frame, Class),
            model.Not: self.logic.negation,
            model.Logic: self.logic.junction,
            model.Compare: self.logic.comparison,
            model.Succeeds: self.logic.success,
            model.Guarded: self.logic.guarded,
            model.Either: lambda node, frame: [
                each for option in node.options for each in self.evaluate(option, frame)
            ],
            model.SeenFunction: self._seen,
        }

    def frame(
        self, definition: Definition, receiver: Instance | Class | None = None, closure: Frame | None = None
    ) -> Frame:
        """Of no call in particular."""
        key = (definition, receiver, closure)
        if key not in self._frames:
            self._frames[key] = Frame(definition, receiver, closure)
        return self._frames[key]

    def made(self, key: Hashable, make: Callable[[], Made]) -> Made:
        """An expression that stands in no source. It is made once, since answers are kept by identity."""
        if key not in self._made:
            self._made[key] = make()
        expression: Made = self._made[key]
        return expression

    def evaluate(self, expression: Expression, frame: Frame) -> list[Maybe]:
        kind = type(expression)
        if kind in self._at_once:
            return self._at_once[kind](expression, frame)
        return self.memo.answer((expression, frame), lambda: self._remembered[kind](expression, frame))

    def _defined(self, node: model.Defined, frame: Frame) -> list[Maybe]:
        definition = node.definition
        if definition.is_class:
            return [Maybe(Class(definition))]
        if self.frameworks.is_dispatcher(definition):
            return [Maybe(values.Dispatcher(definition))]
        return [Maybe(Function(definition, closure=frame if frame.definition.is_function else None))]

    def _spelled(self, node: model.Spelled, frame: Frame) -> list[Maybe]:
        assumed = self.setting.assumed(node.text)
        if assumed is not None:
            return [Maybe(Constant(as_value(assumed), f"{node.text}={assumed} is assumed"))]
        if self._is_taken_from_the_unknown(node.inner, frame):
            return [DATA]
        return self.evaluate(node.inner, frame)

    def _is_taken_from_the_unknown(self, expression: Expression, frame: Frame) -> bool:
        """Then a test of it is open, and all else that it may be need not be worked out."""
        if isinstance(expression, model.Call):
            return self._is_taken_from_the_unknown(expression.callee, frame)
        if isinstance(expression, model.Parameter):
            return frame.call is None and expression.name != frame.definition.receiver
        if isinstance(expression, model.Item | model.Element):
            source = expression.container
        elif isinstance(expression, model.Attribute):
            source = expression.owner
        else:
            return False
        if self._is_taken_from_the_unknown(source, frame) or self._is_a_changing_field(source, frame):
            return True
        return any(isinstance(each, Data | Unresolved) for each in values.live(self.evaluate(source, frame)))

    def _is_a_changing_field(self, expression: Expression, frame: Frame) -> bool:
        if not isinstance(expression, model.Attribute):
            return False
        owners = values.live(self.evaluate(expression.owner, frame))
        return any(self.classes.may_hold_anything(owner, expression.name) for owner in owners)

    def _name(self, node: model.Name, frame: Frame) -> list[Maybe]:
        scope, outer = frame.definition.parent, frame.closure
        while scope is not None and scope.parent is not None:
            if scope.is_function:
                outer = outer if outer and outer.definition is scope else self.frame(scope)
                if node.name in scope.body.names:
                    return self.evaluate(scope.body.names[node.name], outer)
                outer = outer.closure
            scope = scope.parent
        return self.namespaces.free_name(frame.definition.module, node.name)

    def _item(self, node: model.Item, frame: Frame) -> Iterable[Maybe]:
        layers = self.frameworks.layers_in_table(node.container, frame)
        containers = [] if layers else self.evaluate(node.container, frame)
        key = []
        if any(isinstance(each.value, Container) for each in containers):
            key = values.live(self.evaluate(node.key, frame))
        return layers or values.through(containers, lambda value: self.containers.item(value, key))

    def _super(self, node: model.Super, frame: Frame) -> list[Maybe]:
        method: Frame | None = frame
        while method and not (method.definition.parent and method.definition.parent.is_class):
            method = method.closure
        if method is None or method.definition.parent is None:
            return [ANY_VALUE]
        receiver = method.receiver or self.classes.receiver(method.definition)
        starts = [method.definition.parent]
        if node.after:
            starts = [
                each.definition for each in values.live(self.evaluate(node.after, frame)) if isinstance(each, Class)
            ]
        return [Maybe(values.Super(start, receiver)) for start in starts if receiver] or [ANY_VALUE]

    def _allowed(self, kind: Expression, frame: Frame, form: type[Instance] | type[Class]) -> Iterator[Maybe]:
        """An annotation is read as a type checker would, so what is imported only for one counts."""
        found = [each.value for each in self.evaluate(kind, frame)]
        classes = [value for value in found if isinstance(value, Class)]
        yield from (Maybe(form(each.definition, exact=False)) for each in classes)
        for value in [] if classes else [each for each in found if not isinstance(each, Missing)] or found:
            if not isinstance(value, External) or value.name in (
                *_SAYS_NOTHING,
                profiles.tensor_library().module_class,
            ):
                yield ANY_VALUE
            elif (
                standard_library.is_standard(value.name)
                or value.name.partition(".")[0] in profiles.tensor_library().plain_packages
            ):
                yield DATA
            else:
                yield Maybe(External(f"{value.name}()"))

    def _seen(self, node: model.SeenFunction, frame: Frame) -> list[Maybe]:
        module = self.modules.get(node.module)
        for definition in module.walk(node.name.strip("<>")) if module else ():
            if definition.is_function and definition.span[0] == node.line:
                return [Maybe(Function(definition), values.Remark(node.note))]
        name = f"{node.module}.{node.name}"
        return [
            Maybe(
                Unresolved(name, "its source was not read", "unscanned") if module else External(name),
                values.Remark(node.note),
            )
        ]

    def attributes(self, found: Iterable[Maybe], name: str) -> list[Maybe]:
        taken = list(values.through(found, lambda value: self.attribute(value, name)))
        # Among guesses at an object's class, one that lacks the attribute is just not the one.
        if any(not isinstance(each, Unresolved | Data) for each in values.live(taken)):
            return [DATA if isinstance(each.value, Unresolved) and each.value.is_lacking else each for each in taken]
        return taken

    def attribute(self, value: Value, name: str) -> list[Maybe]:
        if isinstance(value, Module):
            return self.namespaces.member(value.name, name)
        if isinstance(value, Class | Instance | values.Super):
            return self.memo.answer((value, name), lambda: self.classes.attribute(value, name))
        if isinstance(value, External) and "()." in value.name:  # so that a loop makes no endless name
            return [Maybe(value)]
        if isinstance(value, External):
            return self.frameworks.member(value.name, name) or [Maybe(External(f"{value.name}.{name}"))]
        if isinstance(value, values.PlatformObject):
            return self.frameworks.platform_attribute(name)
        if isinstance(value, Unresolved):  # its name stays short, however long the way round a loop
            return [Maybe(replace(value, name=f"{value.name}.{name}"[:_LONGEST_NAME]))]
        if isinstance(value, Missing):
            return [Maybe(replace(value, path=f"{value.path}.{name}"[:_LONGEST_NAME]))]
        if isinstance(value, Constant) and isinstance(value.value, Capability) and name in Capability._fields:
            return [Maybe(Constant(getattr(value.value, name), value.because))]
        if isinstance(value, values.Dispatcher) or (isinstance(value, Function) and name in _OF_A_WRAPPED_FUNCTION):
            return [Maybe(value)]
        if isinstance(value, Data | Constant | Container | values.Unbound):
            return [DATA]
        return [Maybe(Unresolved(f".{name}", values.RUN_TIME, "minor"))]

    def can_import(self, package: str) -> bool | None:
        """A stack may ship a copy of a package that is not installed, and put that in `sys.modules` under its name."""
        is_installed = self.setting.is_installed(package)
        if is_installed is False and self.modules.supply(package):
            return None
        return is_installed

    def op_behind(self, name: str) -> Lookup[object] | None:
        """For a name under torch.ops."""
        op = ops.from_python_name(name)
        if "::" not in op:
            return None
        return self.ops.look_up(op.partition(".")[0])

    def _member(self, owner: Value, name: str) -> Iterator[Maybe]:
        """`SiluAndMul.forward` is the forward of what that class makes, though a base defines it."""
        for each in self.attribute(owner, name):
            if isinstance(owner, Class) and _is_unbound_method(each.value):
                yield from self.attributes(self.frameworks.instances(owner), name)
            else:
                yield each

    def named(self, dotted: str) -> list[Maybe]:
        """As attributes from the top, as Python goes; else from a module that a function of its name hides."""
        if not dotted:
            return []
        parts = dotted.split(".")
        found: list[Maybe] = []
        for length in range(1, len(parts) + 1):
            if length == 1 or ".".join(parts[:length]) in self.modules.rows:
                found = self.namespaces.module(".".join(parts[:length]))
                for name in parts[length:]:
                    found = list(values.through(found, functools.partial(self._member, name=name)))
                if any(not isinstance(each, Unresolved | Missing | Data) for each in values.live(found)):
                    break
        return found


def _is_unbound_method(value: Value) -> bool:
    if not isinstance(value, Function) or value.definition.is_decorated("property", "cached_property"):
        return False
    return value.definition.receiver is not None and value.receiver is None


def _wrapped(each: Maybe) -> Maybe:
    if isinstance(each.value, Function | Native):
        return each._replace(value=replace(each.value, wrapped=True))
    return each

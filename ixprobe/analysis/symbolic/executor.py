"""Calls: of functions, of classes, and of the things where following ends, such as ops and Triton kernels."""

import ast
import functools
from typing import Any

from ixprobe import profiles
from ixprobe.analysis.lookups import ops
from ixprobe.analysis.python import values
from ixprobe.analysis.python.graph import may_run_a_kernel
from ixprobe.analysis.python.leaves import Leaf
from ixprobe.analysis.python.values import Class, External, Function, Maybe, Missing, Unresolved
from ixprobe.analysis.symbolic import library, operators, plain_methods
from ixprobe.analysis.symbolic.classes import Classes
from ixprobe.analysis.symbolic.machine import Frame, Raised, Refusal
from ixprobe.analysis.symbolic.objects import (
    ABSENT,
    DATA,
    TENSOR,
    UNKNOWN,
    Arguments,
    Bound,
    Closure,
    FieldDefault,
    Object,
    OneOf,
    PlainMethod,
    Scope,
    merged,
    object_of,
)
from ixprobe.formats.python import model, snippets
from ixprobe.formats.python.model import Definition

_DEEPEST = 120  # calls in progress
_MOST_RECURSION = 16
_CACHES = {"cache", "lru_cache"}


def _call_site(arguments: Arguments, label: str) -> model.CallSite:
    """Return a call site of the same shape, by which the graph checks the call against a signature."""
    positional: list[model.Expression] = [model.PLAIN] * len(arguments.positional)
    call = model.Call(model.PLAIN, positional, dict.fromkeys(arguments.keywords, model.PLAIN), arguments.is_open)
    return model.CallSite(call, model.ALWAYS, line=0, label=label)


def _cache_key(arguments: Arguments) -> Any:
    key = (*arguments.positional, *arguments.keywords.items())
    try:
        hash(key)
    except TypeError:
        return None
    return key


class Executor(Classes):
    """Follows calls through the source of one report."""

    @functools.cached_property
    def _targets(self) -> dict[Any, list[Leaf | Closure]]:
        return {}

    def call(self, callee: Any, arguments: Arguments, label: str = "") -> Any:
        if isinstance(callee, Closure):
            return self._call_function(callee, arguments)
        if isinstance(callee, Bound):
            whole = Arguments(callee.first + arguments.positional, callee.keywords | arguments.keywords)
            return self.call(callee.function, whole._replace(is_open=arguments.is_open), label)
        if isinstance(callee, PlainMethod):
            return plain_methods.call(self, callee, arguments)
        if isinstance(callee, External):
            return self._call_outside(callee, arguments, label)
        if isinstance(callee, Class):
            return self._call_class(callee, arguments)
        if isinstance(callee, Object):
            return self._call_object(callee, arguments, label)
        if isinstance(callee, OneOf):
            choice = f"`{label}` is one of several"
            return self.for_each(callee, lambda option: self.call(option, arguments, label), choice)
        if isinstance(callee, values.Dispatcher):
            return self._call_dispatcher(callee, arguments)
        if isinstance(callee, values.PlatformObject):
            no_call = model.Call(model.PLAIN)
            frame = self.resolver.frame(self.frame.scope.definition)
            return self.from_resolver(self.resolver.frameworks.platform_answer(callee.test, no_call, frame))
        if isinstance(callee, values.Native | Unresolved | Missing):
            return self._call_end(callee, arguments, label)
        return self._call_unknown(callee, label)

    def _call_unknown(self, callee: Any, label: str) -> Any:
        if callee is not UNKNOWN and callee is not None:
            return TENSOR
        is_a_field_or_variable = label.rpartition(".")[0] in ("", "self") and label not in self._torch.tensor_methods
        if is_a_field_or_variable or may_run_a_kernel(label):
            self.reach(Leaf(label or "(a computed function)", "unknown", detail=values.RUN_TIME, weight="dynamic"))
        return UNKNOWN

    def _call_end(self, callee: Any, arguments: Arguments, label: str) -> Any:
        """Call something whose source is not followed. An op that is written in Python leads on to its function."""
        key = (callee, len(arguments.positional), tuple(arguments.keywords), arguments.is_open)
        if key not in self._targets:
            edges = self.graph.targets([Maybe(callee)], _call_site(arguments, label))
            targets = [edge.target for edge in edges if not edge.ruled_out]
            self._targets[key] = [
                target if isinstance(target, Leaf) else self.translated(Function(target.definition))
                for target in targets
            ]
        functions = []
        for target in self._targets[key]:
            if isinstance(target, Leaf):
                self.reach(target)
            else:
                functions.append(target)
        return self.call(merged(functions), arguments, label) if functions else TENSOR

    def _call_outside(self, callee: External, arguments: Arguments, label: str) -> Any:
        stand_in = self.stand_ins.of(callee.name)
        if stand_in and stand_in.is_class:
            return self._instantiate(Class(stand_in), arguments, title=callee.name.rpartition(".")[2])
        if stand_in:
            return self.call(self.global_value(stand_in.module, stand_in.short_name), arguments, label)
        if callee.name in self.helpers:
            return self.helpers[callee.name](*arguments.positional)
        modelled = library.function_named(callee.name)
        if modelled:
            return modelled(self, arguments)
        if self.resolver.setting.is_standard(callee.name):
            is_a_wrapper = arguments.positional and callee.name.startswith("functools.")
            return arguments.positional[0] if is_a_wrapper else DATA
        if callee.name.rpartition(".")[2] in profiles.dispatch().wrappers and arguments.positional:
            return arguments.positional[0]
        result = self._call_end(callee, arguments, label)
        is_plain = callee.name.partition(".")[0] in self._torch.plain_packages or ops.PYTHON_PREFIX in callee.name
        return result if is_plain or "()" in callee.name else External(f"{callee.name}()")

    def _call_dispatcher(self, dispatcher: values.Dispatcher, arguments: Arguments) -> Any:
        """Call the registered implementations that can be chosen here, or else the dispatcher's own function."""
        if dispatcher not in self._targets:
            own, *registered = values.live(self.resolver.frameworks.implementations(dispatcher))
            self._targets[dispatcher] = list(map(self.translated, registered or [own]))
        return self.call(merged(self._targets[dispatcher]), arguments, dispatcher.definition.short_name)

    def _call_object(self, callee: Object, arguments: Arguments, label: str) -> Any:
        method = self.find_attribute(callee, "__call__")
        if method is ABSENT or not callee.is_layer or not self.is_computing:
            return self.call(UNKNOWN if method is ABSENT else method, arguments, label)
        try:
            result = self.call(method, arguments, label)
        except Raised as error:
            self._refuse(error, callee)
            return TENSOR
        return TENSOR if result is UNKNOWN else result

    def _refuse(self, error: Raised, layer: Object) -> None:
        """Record that a layer raises, so that the others can still be followed. Throw on what may yet be caught."""
        if self.catches(error.kinds) or (self.conditions and not self.is_computing):
            raise error
        if not self.conditions:
            self.refusals.append(Refusal(error, layer))

    # Functions.

    def _default(self, function: Closure, node: ast.expr) -> Any:
        self.frames.append(Frame(function.scope, layer=self.frame.layer))
        try:
            return self.value(node)
        finally:
            self.frames.pop()

    def _parameters(self, function: Closure, arguments: Arguments) -> dict[str, Any]:
        """Return the value of each parameter in a call. Record a mismatch if the arguments do not fit."""
        listed = function.node.args
        positional = list(snippets.with_defaults(listed))
        variables = {node.arg: value for (node, _), value in zip(positional, arguments.positional, strict=False)}
        more_positional = tuple(arguments.positional[len(positional) :])
        more_keywords = dict(arguments.keywords)
        misfits = ["it takes fewer arguments"] if more_positional and not listed.vararg else []
        for node, default in [*positional[len(variables) :], *zip(listed.kwonlyargs, listed.kw_defaults, strict=True)]:
            if node.arg in more_keywords:
                variables[node.arg] = more_keywords.pop(node.arg)
            elif default and not arguments.is_open:
                variables[node.arg] = self._default(function, default)
            else:
                variables[node.arg] = UNKNOWN
                misfits += [] if arguments.is_open else [f"{node.arg} is not given"]
        if listed.vararg:
            variables[listed.vararg.arg] = DATA if arguments.is_open else more_positional
        if listed.kwarg:
            variables[listed.kwarg.arg] = more_keywords | ({UNKNOWN: UNKNOWN} if arguments.is_open else {})
        else:
            misfits += [f"it has no parameter {name}" for name in more_keywords]
        is_within_the_stack = self.frame.scope.definition.module.file and function.scope.definition.module.file
        if misfits and is_within_the_stack and not function.decorators and not self.conditions:
            self.reach(Leaf(function.name, "mismatch", detail=misfits[0], error="TypeError"))
        return variables

    def _frame_for(self, function: Closure, arguments: Arguments) -> Frame:
        """Return a call's frame. Its work counts for the layer that is its first or second argument, if one is."""
        scope = Scope(function.scope.definition, function.scope, self._parameters(function, arguments))
        frame = Frame(scope, function, layer=self.frame.layer, method=self.frame.method)
        frame.receiver = arguments.positional[0] if arguments.positional else None
        layers = [one for one in arguments.positional[:2] if isinstance(one, Object) and one.is_layer]
        if layers and function.scope.definition.is_class:
            frame.layer = layers[0]
            frame.method = function.name.rpartition(".")[2]
            if self.is_computing:
                self.layers_run.update(layers)
        if function.is_generator:
            frame.yielded = self.note_birth([])
        return frame

    def _run_body(self, function: Closure, frame: Frame) -> Any:
        if isinstance(function.node, ast.Lambda):
            return self.value(function.node.body)
        try:
            if self.block(function.node.body) is None:
                frame.returned.append(None)
        except Raised:
            if not frame.returned:  # otherwise an undecided test may have left the function before
                raise
        return merged(frame.returned) if frame.yielded is None else frame.yielded

    def _run_function(self, function: Closure, arguments: Arguments) -> Any:
        active = sum(frame.function is function for frame in self.frames)
        if len(self.frames) > _DEEPEST or active > _MOST_RECURSION or (active > 1 and self._is_doubtful(function)):
            return UNKNOWN
        depth = len(self.doubts)
        self.frames.append(self._frame_for(function, arguments))
        try:
            return self._run_body(function, self.frame)
        finally:
            self.frames.pop()
            del self.doubts[depth:]

    def _is_doubtful(self, function: Closure) -> bool:
        """Tell whether a function of the stack calls itself under an undecided test, so that it would never end."""
        return bool(self.doubts) and self.frame.function is function and bool(function.scope.definition.module.file)

    def _call_function(self, function: Closure, arguments: Arguments) -> Any:
        stand_in = self.stand_ins.of(function.name)
        if stand_in:
            return self.call(self.global_value(stand_in.module, stand_in.short_name), arguments)
        versioned = profiles.dispatch().version_tests.get(function.name.rpartition(".")[2])
        if versioned and arguments.positional and isinstance(arguments.positional[0], str):
            return self.from_resolver([self.resolver.frameworks.is_new_enough(versioned, arguments.positional[:1])])
        if self._torch.triton.decorator in function.decorators:
            self.reach(Leaf(function.name, "triton"))
            return TENSOR
        if "contextmanager" in function.decorators:
            return TENSOR
        key = _cache_key(arguments) if _CACHES.intersection(function.decorators) else None
        if key is None:
            return self._run_function(function, arguments)
        if key not in function.results:
            function.results[key] = self._run_function(function, arguments)
        return function.results[key]

    # Classes.

    def _is_dataclass(self, definition: Definition) -> bool:
        """Tell whether a class has `@dataclass`, or a decorator whose source applies that."""
        for decorator in definition.decorators:
            if decorator.name.endswith("dataclass"):
                return True
            function = self.look_up(self.scope_of(definition.module), decorator.name.partition(".")[0])
            if isinstance(function, Closure) and function.scope.definition.lines:
                span = (function.node.lineno, function.node.end_lineno or 0)
                if function.scope.definition.lines.have("dataclass(", *span):
                    return True
        return False

    def _field_values(self, cls: Class, arguments: Arguments) -> dict[str, Any]:
        """Return the fields of a dataclass or named tuple, from a call's arguments and the defaults."""
        names = list(self.declared_fields(cls))
        given = dict(zip(names, arguments.positional, strict=False)) | arguments.keywords
        fields = {}
        for name in names:
            value = given[name] if name in given else self.class_value(self.scanned_order(cls), name)
            if isinstance(value, FieldDefault):
                value = value.default if value.factory is None else self.invoke(value.factory)
            fields[name] = UNKNOWN if value is ABSENT or (arguments.is_open and name not in given) else value
        return fields

    def _initialise(self, made: Object, arguments: Arguments) -> None:
        """Run the first `__init__` in an object's classes. A dataclass has one without defining it."""
        for definition in self.scanned_order(made.cls):
            if self.class_value([definition], "__init__") is not ABSENT:
                break
            if self._is_dataclass(definition):
                made.fields |= self._field_values(made.cls, arguments)
                made.compared = tuple(made.fields)
                kinds = self.declared_fields(made.cls)
                passed_on = [made.fields[name] for name, kind in kinds.items() if kind == "InitVar"]
                self.special_method(made, "__post_init__", *passed_on)
                return
        initialiser = self.find_attribute(made, "__init__")
        if isinstance(initialiser, Bound):
            self.call(initialiser, arguments)

    def _instantiate(self, cls: Class, arguments: Arguments, title: str = "") -> Any:
        allocator = self.class_value(self.scanned_order(cls), "__new__")
        made = self.call(Bound(allocator, [cls]), arguments) if isinstance(allocator, Closure) else None
        if made is None or made is UNKNOWN:
            made = self.new_object(cls, title)
        if not isinstance(made, Object) or cls.definition not in self.order(made.cls.definition):
            return made
        try:
            self._initialise(made, arguments)
        except Raised as error:
            if not made.is_layer:
                raise
            self._refuse(error, made)
        return made

    def _enum_member_with(self, members: dict[str, Any], value: Any) -> Any:
        answers = {}
        for member in members.values():
            instance = object_of(member)
            assert instance
            answers[member] = member is value or operators.are_equal(instance.fields["value"], value)
        sure = [member for member, answer in answers.items() if answer]
        possible = [member for member, answer in answers.items() if answer is None]
        return merged(sure[:1] or possible) if sure or possible else self.slip("ValueError")

    def _call_class(self, cls: Class, arguments: Arguments) -> Any:
        members = self.enum_members(cls)
        if members is not None and arguments.positional:
            return self._enum_member_with(members, arguments.positional[0])
        bases = {name.rpartition(".")[2] for name in self.lineage(cls)}
        if "NamedTuple" in bases:
            return self.named_tuple(cls, self._field_values(cls, arguments))
        if "TypedDict" in bases:
            return dict(arguments.keywords)
        stand_in = self.stand_ins.of(cls.definition.name)
        if stand_in:
            return self.call(self.global_value(stand_in.module, stand_in.short_name), arguments)
        # A plug-in's class may take its place. The resolver lists those first.
        chosen = values.live(self.resolver.frameworks.instances(cls))[0]
        assert isinstance(chosen, values.Instance)
        return self._instantiate(Class(chosen.definition), arguments)

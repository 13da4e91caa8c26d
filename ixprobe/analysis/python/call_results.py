"""Resolve the values that a call returns, and the values of the parameters inside the called function."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from ixprobe import profiles
from ixprobe.analysis.python import standard_library, values
from ixprobe.analysis.python.evaluator import Evaluator
from ixprobe.analysis.python.values import (
    ANY_VALUE,
    DATA,
    Class,
    Constant,
    Container,
    Data,
    Frame,
    Function,
    Instance,
    Maybe,
    Unresolved,
    Value,
)
from ixprobe.formats.python import model
from ixprobe.formats.python.model import Definition

# A function is evaluated separately for each call site, up to these limits. Past them, its arguments are unknown.
_MOST_NESTED_CALLS = 3
_MOST_FRAMES_OF_A_FUNCTION = 40
_PASSED_IN = Maybe(Unresolved("", "the caller passes it in", "minor"))
_UNKNOWN_ARGUMENTS = model.Call(model.PLAIN, is_spread=True)
_CALLABLES = (Class, Instance, Function, values.Partial, values.Native, values.Dispatcher)


def _needs_no_annotation(known: list[Value]) -> bool:
    """Tell whether these values say enough by themselves. An empty container or a literal None is a placeholder."""
    if not known or any(isinstance(value, Unresolved) for value in known):
        return False
    if any(isinstance(value, Container) and not value.collection.items for value in known):
        return False
    if any(isinstance(value, (*_CALLABLES, Container)) for value in known):
        return True
    return all(isinstance(value, Constant) and (value.value is not None or value.because) for value in known)


def _without_unresolved(options: list[Maybe]) -> list[Maybe]:
    return [option for option in options if not isinstance(option.value, Unresolved)]


def _fields_to_call(cls: Definition) -> Iterator[str]:
    """Yield the fields that hold an argument of `__init__`, and that are called or, without annotation, are used."""
    for method in cls.body.inner:
        for name, assigned in method.body.fields.items() if method.short_name == "__init__" else ():
            given = model.unguarded(assigned[0])
            if not isinstance(given, model.Parameter):
                continue
            is_called = cls.may_mention(f"self.{name}(") or cls.may_mention(f"self.{name}[")
            if is_called or (given.annotation is None and cls.may_mention(f"self.{name}.")):
                yield name


class Results:
    """The resolver's rules for calls, parameters and return values."""

    def __init__(self, resolver: Evaluator) -> None:
        self._resolver = resolver
        self._frames: dict[tuple[Function, model.Call, Frame], Frame] = {}
        self._frame_counts: Counter[Definition] = Counter()
        self._tensor = values.External(profiles.tensor_library().tensor_class)
        self._keeps_a_callable: dict[Definition, bool] = {}
        self._returns_tensors: dict[Definition, bool] = {}

    def frame_of(self, function: Function, call: model.Call | None = None, caller: Frame | None = None) -> Frame:
        """Return a frame that knows this call's arguments, or the function's shared frame if that is not possible."""
        shared = self._resolver.frame(function.definition, function.receiver, function.closure)
        if call is None or caller is None or function.wrapped or caller.depth >= _MOST_NESTED_CALLS:
            return shared
        key = (function, call, caller)
        if key not in self._frames and self._frame_counts[function.definition] < _MOST_FRAMES_OF_A_FUNCTION:
            self._frame_counts[function.definition] += 1
            self._frames[key] = Frame(
                shared.definition, shared.receiver, shared.closure, call, caller, caller.depth + 1
            )
        return self._frames.get(key, shared)

    def refine_by_annotation(
        self, options: list[Maybe], annotation: model.Expression | None, frame: Frame
    ) -> list[Maybe]:
        """Add the values that a type annotation allows, unless the given values are already known well enough."""
        if annotation is None or _needs_no_annotation(values.live(options)):
            return options
        allowed = self._resolver.evaluate(annotation, frame)
        if any(isinstance(option.value, Unresolved) for option in allowed):
            return [*options, *_without_unresolved(allowed)] or allowed
        return [*_without_unresolved(options), *allowed, DATA]

    def parameter(self, node: model.Parameter, frame: Frame) -> list[Maybe]:
        """Return the values of a parameter, from the receiver, the call's argument, the default or the annotation."""
        function = frame.definition
        resolver = self._resolver
        if node.place == 0 and node.name == function.receiver:
            receiver = frame.receiver or resolver.classes.receiver(function)
            return [Maybe(receiver)] if receiver else [ANY_VALUE]
        # Python evaluates defaults and annotations outside the function.
        outer = frame.closure or resolver.frame(function.module)
        default = resolver.evaluate(node.default, outer) if node.default else []
        options = [_PASSED_IN, *(option for option in default if isinstance(option.value, _CALLABLES))]
        if frame.call and frame.caller:
            position = None if frame.call.is_spread else node.place
            if position and frame.receiver is not None:
                position -= 1  # the call does not list `self` among its arguments
            argument = frame.call.argument(position, node.name)
            if argument:
                options = resolver.evaluate(argument, frame.caller)
            elif default and not frame.call.is_spread:
                return default
        if frame.call and all(isinstance(value, Constant) for value in values.live(options)):
            return options
        return self.refine_by_annotation(options, node.annotation, outer)

    def _is_a_tensor(self, annotation: model.Expression, frame: Frame) -> bool:
        if not isinstance(annotation, model.InstanceOf):
            return False
        return values.live(self._resolver.evaluate(annotation.kind, frame)) == [self._tensor]

    def _is_a_tensor_or_plain(self, annotation: model.Expression, frame: Frame) -> bool:
        """Tell whether an annotation is `Tensor`, or a union of `Tensor` with plain data such as None."""
        alternatives = annotation.options if isinstance(annotation, model.Either) else [annotation]
        types = [alternative for alternative in alternatives if alternative is not model.PLAIN]
        return bool(types) and all(self._is_a_tensor(kind, frame) for kind in types)

    def _returns_only_tensors(self, function: Definition) -> bool:
        """Tell whether the return annotation is a tensor or a tuple of tensors."""
        if function not in self._returns_tensors:
            annotation = function.body.promises
            frame = self._resolver.frame(function.module)
            if isinstance(annotation, model.Collection) and annotation.is_whole:
                answer = all(self._is_a_tensor_or_plain(item, frame) for item in annotation.items)
            else:
                answer = annotation is not None and self._is_a_tensor(annotation, frame)
            self._returns_tensors[function] = answer
        return self._returns_tensors[function]

    def returned(self, function: Function, call: model.Call | None = None, caller: Frame | None = None) -> list[Maybe]:
        """Return the values that a function may return, for a particular call if one is given."""
        definition = function.definition
        resolver = self._resolver
        if resolver.memo.is_deep:
            return [Maybe(Unresolved("", "its calls nest too deeply", "minor"))]
        if self._returns_only_tensors(definition):
            return [DATA]  # tensors lead to no call, and evaluating them would take a third of a large trace
        has_arguments = call is not None and bool(call.arguments or call.keywords or "=" in definition.signature)
        frame = self.frame_of(function, call if has_arguments else None, caller)

        def compute() -> Iterable[Maybe]:
            options: list[Maybe] = []
            for expression in definition.body.returns:
                options += resolver.evaluate(expression, frame)
            if definition.is_decorated("abstractmethod") or definition.body.is_stub:
                receiver = function.receiver
                if receiver and not receiver.exact and resolver.classes.subclasses(receiver.definition):
                    return []  # an override in a subclass runs instead
                options = [ANY_VALUE]
            outer = function.closure or resolver.frame(definition.module)
            return self.refine_by_annotation(options, definition.body.promises, outer)

        return resolver.memo.answer(("returned", frame), compute)

    def _function_result(self, function: Function, call: model.Call, frame: Frame) -> list[Maybe]:
        """Return the result of calling a scanned function, by a framework's rule if there is one."""
        resolver = self._resolver
        by_rule = resolver.frameworks.result(function.definition, call, frame)
        if by_rule:
            return by_rule
        options = self.returned(function, call, frame)
        # If the result is unclear, assume a decorator: `f = decorate(f)`. It is always unclear in a report of
        # format 1, which does not record which argument a parameter holds.
        if resolver.modules.is_of_format_1 or any(isinstance(value, Unresolved) for value in values.live(options)):
            wrapped = resolver.standard.wrapped_functions(call, frame)
            if wrapped:
                return wrapped
        return options

    def _instance_result(self, instance: Instance, call: model.Call, frame: Frame) -> list[Maybe]:
        """Return the result of calling an instance."""

        def method_result(method: Value) -> list[Maybe]:
            # A layer's `forward` returns tensors, and evaluating it would cost as much as the whole trace.
            if not isinstance(method, Function) or _is_forward(method):
                return []
            return self._function_result(method, call, frame)

        return [DATA, *values.through(self._resolver.classes.methods_run_by_call(instance), method_result)]

    def _knowing_arguments(self, option: Maybe, call: model.Call, frame: Frame) -> Maybe:
        """Let a new instance remember its constructor's arguments, if its methods call one of them."""
        instance = option.value
        is_nested = isinstance(frame.receiver, Instance) and frame.receiver.made_by is not None
        if not isinstance(instance, Instance) or call.is_spread or is_nested:
            return option
        if not any(map(self._calls_what_it_is_given, self._resolver.classes.scanned_order(instance.definition))):
            return option
        return option._replace(value=replace(instance, made_by=(call, frame)))

    def _calls_what_it_is_given(self, cls: Definition) -> bool:
        if cls not in self._keeps_a_callable:
            self._keeps_a_callable[cls] = any(_fields_to_call(cls))
        return self._keeps_a_callable[cls]

    def _call_result(self, callee: Value, call: model.Call, frame: Frame) -> Iterable[Maybe]:
        """Return the result of a call for one possible value of its callee."""
        resolver = self._resolver
        if isinstance(callee, Function):
            return self._function_result(callee, call, frame)
        if isinstance(callee, values.Partial):  # the preset arguments shift the others
            return self._call_result(values.wrapped(callee), _UNKNOWN_ARGUMENTS, frame)
        if isinstance(callee, Class) and resolver.classes.is_enum(callee.definition):
            return resolver.containers.element(callee)
        if isinstance(callee, Class):
            return [self._knowing_arguments(option, call, frame) for option in resolver.frameworks.instances(callee)]
        if isinstance(callee, Instance):
            return self._instance_result(callee, call, frame)
        if isinstance(callee, Container):  # `weakref.ref(x)` is modelled as a container that holds x
            return resolver.containers.element(callee)
        if isinstance(callee, values.External):
            return resolver.standard.result(callee.name, call, frame)
        if isinstance(callee, values.PlatformObject):
            return resolver.frameworks.platform_answer(callee.test, call, frame)
        if isinstance(callee, Unresolved):
            wrapped = resolver.standard.wrapped_functions(call, frame)
            return wrapped or [Maybe(Unresolved(f"{callee.name}()", values.RUN_TIME, "minor"))]
        return [DATA]

    def _method_result(self, owner: Value, name: str, call: model.Call, frame: Frame) -> Iterable[Maybe]:
        """Return the result of `owner.name(...)` for one possible value of the owner."""
        if isinstance(owner, Container):
            return self._resolver.containers.method(owner, name, call, frame)
        if isinstance(owner, Constant) and name in standard_library.PURE_METHODS and hasattr(owner.value, name):
            literals = [argument.value for argument in call.arguments if isinstance(argument, model.Literal)]
            if len(literals) == len(call.arguments):
                return [standard_library.fold_constant(getattr(owner.value, name), owner, *literals)]
        if isinstance(owner, Data | Constant):
            return [DATA]
        methods = self._resolver.attribute(owner, name)
        return values.through(methods, lambda method: self._call_result(method, call, frame))

    def evaluate_call(self, call: model.Call, frame: Frame) -> Iterator[Maybe]:
        """Return the possible results of a call expression."""
        callee = call.callee
        if isinstance(callee, model.Attribute):
            owners = self._resolver.evaluate(callee.owner, frame)
            return values.through(owners, lambda owner: self._method_result(owner, callee.name, call, frame))
        callees = self._resolver.evaluate(callee, frame)
        return values.through(callees, lambda value: self._call_result(value, call, frame))


def _is_forward(method: Function) -> bool:
    return method.definition.short_name == profiles.layer_method()

"""What a call gives, and what a parameter holds in it."""

from collections import Counter
from collections.abc import Iterable, Iterator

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

# A function is worked out anew for each call of it, up to these limits. Past them, its arguments are unknown.
_CALLS_REMEMBERED, _MOST_FRAMES_OF_A_FUNCTION = 3, 40
_PASSED_IN = Maybe(Unresolved("", "the caller passes it in", "minor"))
_OBJECTS = (Class, Instance, Function, values.Native, values.Dispatcher)


class Results:
    def __init__(self, resolver: Evaluator) -> None:
        self._resolver = resolver
        self._frames: dict[tuple[Function, model.Call, Frame], Frame] = {}
        self._counts: Counter[Definition] = Counter()
        self._tensor = values.External(profiles.tensor_library().tensor_class)
        self._giving_tensors: dict[Definition, bool] = {}

    def frame_of(self, function: Function, call: model.Call | None = None, caller: Frame | None = None) -> Frame:
        plain = self._resolver.frame(function.definition, function.receiver, function.closure)
        if call is None or caller is None or function.wrapped or caller.depth >= _CALLS_REMEMBERED:
            return plain
        key = (function, call, caller)
        if key not in self._frames and self._counts[function.definition] < _MOST_FRAMES_OF_A_FUNCTION:
            self._counts[function.definition] += 1
            self._frames[key] = Frame(plain.definition, plain.receiver, plain.closure, call, caller, caller.depth + 1)
        return self._frames.get(key, plain)

    def or_as_annotated(self, found: list[Maybe], annotation: model.Expression | None, frame: Frame) -> list[Maybe]:
        """The annotation speaks only where the value cannot be told."""
        known = values.live(found)
        is_empty = any(isinstance(each, Container) and not each.collection.items for each in known)
        is_told = any(isinstance(each, (*_OBJECTS, Container)) for each in known) and not is_empty
        is_constant = bool(known) and all(
            isinstance(each, Constant) and (each.value is not None or each.because) for each in known
        )
        if annotation is None or ((is_told or is_constant) and not any(isinstance(each, Unresolved) for each in known)):
            return found
        allowed = self._resolver.evaluate(annotation, frame)
        if any(isinstance(each.value, Unresolved) for each in allowed):
            return [*found, *(each for each in allowed if not isinstance(each.value, Unresolved))] or allowed
        return [*(each for each in found if not isinstance(each.value, Unresolved)), *allowed, DATA]

    def parameter(self, node: model.Parameter, frame: Frame) -> list[Maybe]:
        function, resolver = frame.definition, self._resolver
        if node.place == 0 and node.name == function.receiver:
            receiver = frame.receiver or resolver.classes.receiver(function)
            return [Maybe(receiver)] if receiver else [ANY_VALUE]
        outer = frame.closure or resolver.frame(function.module)
        default = resolver.evaluate(node.default, outer) if node.default else []
        found = [_PASSED_IN, *(each for each in default if isinstance(each.value, _OBJECTS))]
        if frame.call and frame.caller:
            place = node.place and node.place - (frame.receiver is not None)
            given = frame.call.argument(None if frame.call.is_spread else place, node.name)
            if given:
                found = resolver.evaluate(given, frame.caller)
            elif default and not frame.call.is_spread:
                return default
        if frame.call and all(isinstance(each, Constant) for each in values.live(found)):
            return found
        return self.or_as_annotated(found, node.annotation, outer)

    def _is_a_tensor(self, annotation: model.Expression, frame: Frame) -> bool:
        if not isinstance(annotation, model.InstanceOf):
            return False
        return values.live(self._resolver.evaluate(annotation.kind, frame)) == [self._tensor]

    def _is_a_tensor_or_plain(self, annotation: model.Expression, frame: Frame) -> bool:
        options = annotation.options if isinstance(annotation, model.Either) else [annotation]
        tensors = [each for each in options if each is not model.PLAIN]
        return bool(tensors) and all(self._is_a_tensor(each, frame) for each in tensors)

    def _gives_only_tensors(self, function: Definition) -> bool:
        """By its annotation. They lead to no call, and working them out would be a third of a large trace."""
        if function not in self._giving_tensors:
            promised, frame = function.body.promises, self._resolver.frame(function.module)
            if isinstance(promised, model.Collection) and promised.is_whole:
                answer = all(self._is_a_tensor_or_plain(each, frame) for each in promised.items)
            else:
                answer = promised is not None and self._is_a_tensor(promised, frame)
            self._giving_tensors[function] = answer
        return self._giving_tensors[function]

    def returned(self, function: Function, call: model.Call | None = None, caller: Frame | None = None) -> list[Maybe]:
        definition, resolver = function.definition, self._resolver
        if resolver.memo.is_deep:
            return [Maybe(Unresolved("", "its calls nest too deeply", "minor"))]
        if self._gives_only_tensors(definition):
            return [DATA]
        has_arguments = call is not None and bool(call.arguments or call.keywords or "=" in definition.signature)
        frame = self.frame_of(function, call if has_arguments else None, caller)

        def work() -> Iterable[Maybe]:
            found = [each for value in definition.body.returns for each in resolver.evaluate(value, frame)]
            if definition.is_decorated("abstractmethod") or definition.body.is_stub:
                receiver = function.receiver
                if receiver and not receiver.exact and resolver.classes.subclasses(receiver.definition):
                    return []  # theirs are the ones that run
                found = [ANY_VALUE]
            return self.or_as_annotated(
                found, definition.body.promises, function.closure or resolver.frame(definition.module)
            )

        return resolver.memo.answer(("returned", frame), work)

    def _of_function(self, function: Function, call: model.Call, frame: Frame) -> list[Maybe]:
        resolver = self._resolver
        by_rule = resolver.frameworks.result(function.definition, call, frame)
        if by_rule:
            return by_rule
        found = self.returned(function, call, frame)
        # Format 1 does not tell which argument a parameter holds.
        if resolver.modules.is_of_format_1 or any(isinstance(each, Unresolved) for each in values.live(found)):
            given = resolver.standard.functions_given(call, frame)  # `f = decorate(f)`
            if given:
                return given
        return found

    def _of(self, value: Value, call: model.Call, frame: Frame) -> Iterable[Maybe]:
        resolver = self._resolver
        if isinstance(value, Function):
            return self._of_function(value, call, frame)
        if isinstance(value, Class) and resolver.classes.is_enum(value.definition):
            return resolver.containers.element(value)
        if isinstance(value, Class):
            return resolver.frameworks.instances(value)
        if isinstance(value, Instance):
            # A layer gives tensors, and working that out would cost as much as the whole trace.
            called = [each for each in resolver.classes.when_called(value) if not _is_forward(each.value)]
            return [
                DATA,
                *values.through(
                    called, lambda method: self._of(method, call, frame) if isinstance(method, Function) else []
                ),
            ]
        if isinstance(value, Container):  # a weak reference
            return resolver.containers.element(value)
        if isinstance(value, values.External):
            return resolver.standard.result(value.name, call, frame)
        if isinstance(value, values.PlatformObject):
            return resolver.frameworks.platform_answer(value.test, call, frame)
        if isinstance(value, Unresolved):
            return resolver.standard.functions_given(call, frame) or [
                Maybe(Unresolved(f"{value.name}()", values.RUN_TIME, "minor"))
            ]
        return [DATA]

    def _of_method(self, owner: Value, name: str, call: model.Call, frame: Frame) -> Iterable[Maybe]:
        if isinstance(owner, Container):
            return self._resolver.containers.method(owner, name, call, frame)
        if isinstance(owner, Constant) and name in standard_library.PURE_METHODS and hasattr(owner.value, name):
            arguments = [each.value for each in call.arguments if isinstance(each, model.Literal)]
            is_known = len(arguments) == len(call.arguments)
            return [standard_library.applied(getattr(owner.value, name), owner, *arguments) if is_known else DATA]
        if isinstance(owner, Data | Constant):
            return [DATA]
        return values.through(self._resolver.attribute(owner, name), lambda callee: self._of(callee, call, frame))

    def of_call(self, call: model.Call, frame: Frame) -> Iterator[Maybe]:
        callee = call.callee
        if isinstance(callee, model.Attribute):
            owners = self._resolver.evaluate(callee.owner, frame)
            return values.through(owners, lambda owner: self._of_method(owner, callee.name, call, frame))
        return values.through(self._resolver.evaluate(callee, frame), lambda value: self._of(value, call, frame))


def _is_forward(value: Value) -> bool:
    return isinstance(value, Function) and value.definition.short_name == profiles.layer_method()

"""The results of the built-in and standard functions that conditions and dispatch pass through."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from ixprobe import profiles
from ixprobe.analysis.python import values
from ixprobe.analysis.python.conditions import Truth
from ixprobe.analysis.python.evaluator import Evaluator
from ixprobe.analysis.python.logic import truth_of
from ixprobe.analysis.python.values import ANY_VALUE, DATA, Constant, External, Frame, Maybe, Missing, Unresolved, Value
from ixprobe.findings.lookup import Absent, Present
from ixprobe.formats.python import model

Rule = Callable[[model.Call, Frame], list[Maybe]]
_SAME_ITEMS = "list tuple set frozenset sorted reversed iter dict".split()
_LOADS_CODE = ("import_module", "__import__", ".eval", ".load", ".load_inline", "CDLL")
PURE_METHODS = frozenset("lower upper strip startswith endswith to_int".split())


def is_standard(name: str) -> bool:
    return name.partition(".")[0] in sys.stdlib_module_names


def applied(function: Callable[..., object], constant: Constant, *arguments: object) -> Maybe:
    with contextlib.suppress(TypeError, ValueError, AttributeError, OverflowError):
        return Maybe(Constant(function(*arguments), constant.because))
    return DATA


class Standard:
    def __init__(self, resolver: Evaluator) -> None:
        self._resolver = resolver
        self._rules: dict[str, Rule] = {
            **{f"builtins.{name}": self.first for name in _SAME_ITEMS},
            **dict.fromkeys(("itertools.islice", "copy.copy", "copy.deepcopy", "weakref.proxy"), self.first),
            **dict.fromkeys(("builtins.next", "builtins.min", "builtins.max"), self._one_of),
            **dict.fromkeys(("os.getenv", "os.environ.get"), self._environment),
            "builtins.bool": lambda call, frame: [truth_of(self.first(call, frame)).as_value()],
            "builtins.int": lambda call, frame: self._converted(int, call, frame),
            "builtins.str": lambda call, frame: self._converted(str, call, frame),
            "builtins.hasattr": self._hasattr,
            "builtins.getattr": self._getattr,
            "builtins.type": self._type,
            "weakref.ref": self._holding,
            "builtins.enumerate": lambda call, frame: self._tuples(
                call, frame, [model.PLAIN, *map(model.Element, call.arguments[:1])]
            ),
            "builtins.zip": lambda call, frame: self._tuples(call, frame, list(map(model.Element, call.arguments))),
            "importlib.import_module": self._import,
            "importlib.util.find_spec": self.is_installed,
        }

    def first(self, call: model.Call, frame: Frame) -> list[Maybe]:
        return self._resolver.evaluate(call.argument(0) or model.PLAIN, frame)

    def _holding(self, call: model.Call, frame: Frame) -> list[Maybe]:
        return [Maybe(values.Container(self._resolver.made(call, lambda: model.Collection(call.arguments[:1])), frame))]

    def _one_of(self, call: model.Call, frame: Frame) -> list[Maybe]:
        if len(call.arguments) != 1:
            return [DATA]
        return list(values.through(self.first(call, frame), self._resolver.containers.element))

    def _tuples(self, call: model.Call, frame: Frame, items: list[model.Expression]) -> list[Maybe]:
        made = self._resolver.made(call, lambda: model.Collection([model.Collection(items, is_whole=True)]))
        return [Maybe(values.Container(made, frame))]

    def _converted(self, kind: Callable[[Any], object], call: model.Call, frame: Frame) -> list[Maybe]:
        def convert(value: Value) -> list[Maybe]:
            return [applied(kind, value, value.value) if isinstance(value, Constant) else DATA]

        return list(values.through(self.first(call, frame), convert))

    def _type(self, call: model.Call, frame: Frame) -> list[Maybe]:
        def class_of(value: Value) -> list[Maybe]:
            return [Maybe(values.Class(value.definition, value.exact)) if isinstance(value, values.Instance) else DATA]

        return list(values.through(self.first(call, frame), class_of))

    def _environment(self, call: model.Call, frame: Frame) -> list[Maybe]:
        names = values.texts(self.first(call, frame)) or []
        variable = self._resolver.setting.variable(names[0]) if len(names) == 1 else None
        if variable is None:
            return [DATA]
        if variable.value is not None:
            return [Maybe(Constant(variable.value, variable.because))]
        default = values.live(self._resolver.evaluate(call.argument(1, "default") or model.NONE, frame))
        return [
            Maybe(Constant(each.value, variable.because)) if isinstance(each, Constant) else DATA for each in default
        ]

    def is_installed(self, call: model.Call, frame: Frame) -> list[Maybe]:
        names = values.texts(self.first(call, frame)) or []
        if len(names) != 1:
            return [DATA]
        name, package = names[0], names[0].partition(".")[0]
        answer = self._resolver.can_import(package)
        if package in self._resolver.modules.rows:
            answer = name in self._resolver.modules.rows
        elif answer and name != package:
            answer = None
        if answer is None:
            return [DATA]
        return [Maybe(Constant(answer or None, f"{name} is {'installed' if answer else 'not installed'}"))]

    def _import(self, call: model.Call, frame: Frame) -> list[Maybe]:
        names = values.texts(self.first(call, frame))
        if names is None or any(name.startswith(".") for name in names):
            return [Maybe(Unresolved("importlib.import_module()", "it is loaded at run time"))]
        return [each for name in names if name for each in self._resolver.namespaces.module(name)]

    def _taken(self, call: model.Call, frame: Frame) -> list[Maybe] | None:
        """The attribute that `getattr` or `hasattr` names; None if that is computed."""
        names = values.texts(self._resolver.evaluate(call.argument(1) or model.PLAIN, frame))
        if names is None:
            return None
        return [each for name in names for each in self._resolver.attributes(self.first(call, frame), name)]

    def _exists(self, value: Value) -> bool | None:
        if isinstance(value, Missing):
            return False
        if isinstance(value, External):
            answer = self._resolver.op_behind(value.name)
            return {Present: True, Absent: False}.get(type(answer))
        if isinstance(value, values.Function | values.Class | values.Module | values.Native):
            return True
        return None

    def _presence(self, found: list[Maybe]) -> Truth:
        named = [value for value in values.live(found) if isinstance(value, Missing | Unresolved | External)]
        # A field may be set under a condition, and a guess at a subclass tells nothing of the object at hand.
        is_sure = all(not each.inferred and not each.condition for each in found if not each.ruled_out)
        answers = set(map(self._exists, values.live(found)))
        holds = answers.pop() if len(answers) == 1 and is_sure else None
        because = f"{named[0].name} does not exist" if named and holds is False else "it exists"
        return Truth(holds, because, tested=frozenset(value.name for value in named))

    def _hasattr(self, call: model.Call, frame: Frame) -> list[Maybe]:
        return [self._presence(self._taken(call, frame) or [DATA]).as_value()]

    def _getattr(self, call: model.Call, frame: Frame) -> list[Maybe]:
        found, default = self._taken(call, frame) or [ANY_VALUE], call.argument(2)
        if default is None:
            return found
        presence = self._presence(found)
        because = presence.because if presence.holds is not None else ""
        found = [
            each._replace(value=replace(each.value, guarded=True), ruled_out=each.ruled_out or because)
            if isinstance(each.value, Missing)
            else each
            for each in found
        ]
        fallback = Maybe(values.Data(), ruled_out=because if presence.holds else "")
        return [*found, *map(fallback.then, self._with_tested(self._resolver.evaluate(default, frame), presence))]

    @staticmethod
    def _with_tested(found: list[Maybe], presence: Truth) -> Iterator[Maybe]:
        for each in found:
            is_falsy = isinstance(each.value, Constant) and not each.value.value
            if isinstance(each.value, Constant) and is_falsy:
                each = each._replace(value=replace(each.value, tested=presence.tested))
            yield each

    def functions_given(self, call: model.Call, frame: Frame) -> list[Maybe]:
        """The first argument where it is a function, as something that wraps it would give it back."""
        given = self._resolver.evaluate(
            self._resolver.made(("wrapped", call), lambda: model.Wrapped(call.argument(0) or model.PLAIN)), frame
        )
        return [each for each in given if isinstance(each.value, values.Function | values.Native)]

    def result(self, name: str, call: model.Call, frame: Frame) -> list[Maybe]:
        """Of a function that was not scanned."""
        last, rules = name.rpartition(".")[2], profiles.dispatch()
        if name in self._rules:
            return self._rules[name](call, frame)
        if last in rules.containers or last in rules.wrappers:
            return self.functions_given(call, frame) or self.first(call, frame)
        may_wrap = not is_standard(name) or name.startswith(("functools.", "types.MethodType", "builtins.staticmethod"))
        if may_wrap and self.functions_given(call, frame):
            return self.functions_given(call, frame)
        if not is_standard(name) and name.partition(".")[0] not in profiles.tensor_library().plain_packages:
            return [Maybe(External(name if "()" in name else f"{name}()"))]
        if name.endswith(_LOADS_CODE):
            return [Maybe(Unresolved(f"{name}()", "it is loaded at run time"))]
        return [DATA]

"""Model the results of functions that were not scanned, above all the builtins that conditions and dispatch use."""

import contextlib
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
# Builtins whose result holds the same items as their argument.
_SAME_ITEMS = "list tuple set frozenset sorted reversed iter dict".split()
# The endings of the names of functions that load code at run time.
_LOADS_CODE = ("import_module", "__import__", ".eval", ".load", ".load_inline", "CDLL")
# Methods without side effects, which the resolver really calls on a constant.
PURE_METHODS = frozenset("lower upper strip startswith endswith to_int".split())


def fold_constant(function: Callable[..., object], origin: Constant, *arguments: object) -> Maybe:
    """Call a pure function, and return a constant with the same reason as `origin`; unknown data if the call fails."""
    with contextlib.suppress(TypeError, ValueError, AttributeError, OverflowError):
        return Maybe(Constant(function(*arguments), origin.because))
    return DATA


def _mark_missing_as_guarded(options: list[Maybe], ruled_out: str) -> Iterator[Maybe]:
    for option in options:
        if isinstance(option.value, Missing):
            option = option._replace(value=replace(option.value, guarded=True), ruled_out=option.ruled_out or ruled_out)
        yield option


def _mark_false_defaults(defaults: list[Maybe], tested: frozenset[str]) -> Iterator[Maybe]:
    """Attach `tested` to each false default, because a true `getattr(x, name, None)` proves that the name exists."""
    for option in defaults:
        if isinstance(option.value, Constant) and not option.value.value:
            option = option._replace(value=replace(option.value, tested=tested))
        yield option


class StandardLibrary:
    """The resolver's rules for calls to builtins, the standard library and other packages that were not scanned."""

    def __init__(self, resolver: Evaluator) -> None:
        self._resolver = resolver
        self._rules: dict[str, Rule] = {
            **{f"builtins.{name}": self.first_argument for name in _SAME_ITEMS},
            **dict.fromkeys(("itertools.islice", "copy.copy", "copy.deepcopy", "weakref.proxy"), self.first_argument),
            **dict.fromkeys(("builtins.next", "builtins.min", "builtins.max"), self._any_element),
            **dict.fromkeys(("os.getenv", "os.environ.get"), self._getenv),
            "builtins.bool": lambda call, frame: [truth_of(self.first_argument(call, frame)).as_value()],
            "builtins.int": lambda call, frame: self._convert(int, call, frame),
            "builtins.str": lambda call, frame: self._convert(str, call, frame),
            **dict.fromkeys(("builtins.dir", "builtins.vars"), self._names_of),
            "platform.system": lambda call, frame: [Maybe(Constant("Linux", "the system is Linux"))],
            "builtins.callable": self._callable,
            "builtins.hasattr": self._hasattr,
            "builtins.getattr": self._getattr,
            "builtins.type": self._type,
            "weakref.ref": self._weak_reference,
            "builtins.enumerate": self._enumerate,
            "builtins.zip": self._zip,
            "importlib.import_module": self._import_module,
            "importlib.util.find_spec": self.is_installed,
        }

    def first_argument(self, call: model.Call, frame: Frame) -> list[Maybe]:
        """Evaluate a call's first positional argument. Return unknown data if it has none."""
        return self._resolver.evaluate(call.argument(0) or model.PLAIN, frame)

    def _weak_reference(self, call: model.Call, frame: Frame) -> list[Maybe]:
        """Model `weakref.ref(x)` as a container that holds x."""
        holder = self._resolver.synthetic(call, lambda: model.Collection(call.arguments[:1]))
        return [Maybe(values.Container(holder, frame))]

    def _any_element(self, call: model.Call, frame: Frame) -> list[Maybe]:
        """Model `next`, `min` and `max`, which return one element of their only argument."""
        if len(call.arguments) != 1:
            return [DATA]
        return list(values.through(self.first_argument(call, frame), self._resolver.containers.element))

    def _enumerate(self, call: model.Call, frame: Frame) -> list[Maybe]:
        return self._iterable_of_tuples(call, frame, [model.PLAIN, *map(model.Element, call.arguments[:1])])

    def _zip(self, call: model.Call, frame: Frame) -> list[Maybe]:
        return self._iterable_of_tuples(call, frame, list(map(model.Element, call.arguments)))

    def _iterable_of_tuples(self, call: model.Call, frame: Frame, items: list[model.Expression]) -> list[Maybe]:
        """Return a container whose elements are tuples of these items."""
        tuples = self._resolver.synthetic(call, lambda: model.Collection([model.Collection(items, is_whole=True)]))
        return [Maybe(values.Container(tuples, frame))]

    def _convert(self, kind: Callable[[Any], object], call: model.Call, frame: Frame) -> list[Maybe]:
        """Model `int(x)` or `str(x)`."""

        def convert(value: Value) -> list[Maybe]:
            return [fold_constant(kind, value, value.value) if isinstance(value, Constant) else DATA]

        return list(values.through(self.first_argument(call, frame), convert))

    def _callable(self, call: model.Call, frame: Frame) -> list[Maybe]:
        def is_callable(value: Value) -> list[Maybe]:
            return [Maybe(Constant(False)) if isinstance(value, Constant) else DATA]

        return list(values.through(self.first_argument(call, frame), is_callable))

    def _type(self, call: model.Call, frame: Frame) -> list[Maybe]:
        def class_of(value: Value) -> list[Maybe]:
            return [Maybe(values.Class(value.definition, value.exact)) if isinstance(value, values.Instance) else DATA]

        return list(values.through(self.first_argument(call, frame), class_of))

    def _getenv(self, call: model.Call, frame: Frame) -> list[Maybe]:
        """Model `os.getenv`, using the variables that the scan recorded or the user assumed."""
        names = values.texts(self.first_argument(call, frame)) or []
        if len(names) != 1:
            return [DATA]
        variable = self._resolver.setting.variable(names[0])
        if variable is None:
            return [DATA]
        if variable.value is not None:
            return [Maybe(Constant(variable.value, variable.because))]
        defaults = values.live(self._resolver.evaluate(call.argument(1, "default") or model.NONE, frame))
        return [
            Maybe(Constant(default.value, variable.because)) if isinstance(default, Constant) else DATA
            for default in defaults
        ]

    def is_installed(self, call: model.Call, frame: Frame) -> list[Maybe]:
        """Evaluate a call such as `find_spec(name)`, which tests whether a module is installed."""
        names = values.texts(self.first_argument(call, frame)) or []
        if len(names) != 1:
            return [DATA]
        name = names[0]
        package = name.partition(".")[0]
        installed = self._resolver.can_import(package)
        if package in self._resolver.modules.rows:
            installed = name in self._resolver.modules.rows
        elif installed and name != package:
            installed = None  # the submodules of a package that was not scanned are unknown
        if installed is None:
            return [DATA]
        if installed:
            return [Maybe(Constant(True, f"{name} is installed"))]
        return [Maybe(Constant(None, f"{name} is not installed"))]  # `find_spec` returns None, not False

    def _import_module(self, call: model.Call, frame: Frame) -> list[Maybe]:
        names = values.texts(self.first_argument(call, frame))
        if names is None or any(name.startswith(".") for name in names):
            return [Maybe(Unresolved("importlib.import_module()", "it is loaded at run time"))]
        modules: list[Maybe] = []
        for name in names:
            if name:
                modules += self._resolver.namespaces.module(name)
        return modules

    def _named_attribute(self, call: model.Call, frame: Frame) -> list[Maybe] | None:
        """Return the values of the attribute that `getattr` or `hasattr` names, or None if the name is computed."""
        names = values.texts(self._resolver.evaluate(call.argument(1) or model.PLAIN, frame))
        if names is None:
            return None
        options: list[Maybe] = []
        for name in names:
            options += self._resolver.attributes(self.first_argument(call, frame), name)
        return options

    def _exists(self, value: Value) -> bool | None:
        """Tell whether an attribute that resolved to this value exists; None if that is unknown."""
        if isinstance(value, Missing):
            return False
        if isinstance(value, External):
            answer = self._resolver.look_up_op(value.name)
            return {Present: True, Absent: False}.get(type(answer))
        if isinstance(value, values.Function | values.Partial | values.Class | values.Module | values.Native):
            return True
        return None

    def _presence(self, options: list[Maybe]) -> Truth:
        """Return the outcome of `hasattr` for an attribute with these possible values."""
        named = [value for value in values.live(options) if isinstance(value, Missing | Unresolved | External)]
        # A field may be set under a condition, and a guess at a subclass proves nothing about the actual object.
        is_sure = all(not option.inferred and not option.condition for option in options if not option.ruled_out)
        answers = set(map(self._exists, values.live(options)))
        holds = answers.pop() if len(answers) == 1 and is_sure else None
        because = f"{named[0].name} does not exist" if named and holds is False else "it exists"
        return Truth(holds, because, tested=frozenset(value.name for value in named))

    def has_attribute(self, owner: Value, name: str) -> Truth:
        """Return the outcome of `hasattr(owner, name)`."""
        return self._presence(self._resolver.attribute(owner, name))

    def _names_of(self, call: model.Call, frame: Frame) -> list[Maybe]:
        """Model `dir(x)` and `vars(x)`, whose results are tested with `in`."""

        def names_of(owner: Value) -> list[Maybe]:
            return [Maybe(values.NamesOf(owner)) if isinstance(owner, values.Module | External) else DATA]

        return list(values.through(self.first_argument(call, frame), names_of))

    def _hasattr(self, call: model.Call, frame: Frame) -> list[Maybe]:
        return [self._presence(self._named_attribute(call, frame) or [DATA]).as_value()]

    def _getattr(self, call: model.Call, frame: Frame) -> list[Maybe]:
        """Model `getattr`. A default guards a missing attribute, and is ruled out if the attribute exists."""
        options = self._named_attribute(call, frame) or [ANY_VALUE]
        default = call.argument(2)
        if default is None:
            return options
        presence = self._presence(options)
        because = presence.because if presence.holds is not None else ""
        default_branch = Maybe(values.Data(), ruled_out=because if presence.holds else "")
        defaults = _mark_false_defaults(self._resolver.evaluate(default, frame), presence.tested)
        return [*_mark_missing_as_guarded(options, because), *map(default_branch.then, defaults)]

    def wrapped_functions(self, call: model.Call, frame: Frame) -> list[Maybe]:
        """Return the functions that a call's first argument may be, marked as wrapped, as a decorator returns them."""
        wrapped = self._resolver.synthetic(("wrapped", call), lambda: model.Wrapped(call.argument(0) or model.PLAIN))
        options = self._resolver.evaluate(wrapped, frame)
        return [option for option in options if isinstance(option.value, values.Function | values.Native)]

    def result(self, name: str, call: model.Call, frame: Frame) -> list[Maybe]:
        """Return the result of calling a function that was not scanned, given its dotted name."""
        short_name = name.rpartition(".")[2]
        dispatch = profiles.dispatch()
        is_standard = self._resolver.setting.is_standard(name)
        if name in self._rules:
            return self._rules[name](call, frame)
        if short_name in dispatch.containers or short_name in dispatch.wrappers:
            return self.wrapped_functions(call, frame) or self.first_argument(call, frame)
        may_wrap = not is_standard or name.startswith(("functools.", "types.MethodType", "builtins.staticmethod"))
        if may_wrap and self.wrapped_functions(call, frame):
            return self.wrapped_functions(call, frame)
        if not is_standard and name.partition(".")[0] not in profiles.tensor_library().plain_packages:
            return [Maybe(External(name if "()" in name else f"{name}()"))]
        if name.endswith(_LOADS_CODE):
            return [Maybe(Unresolved(f"{name}()", "it is loaded at run time"))]
        return [DATA]

"""Find the classes that plug-ins register in place of a framework's own, as with vllm's `CustomOp.register_oot`."""

from collections.abc import Iterator
from typing import NamedTuple

from ixprobe import profiles
from ixprobe.analysis.python import values
from ixprobe.analysis.python.evaluator import Evaluator
from ixprobe.analysis.python.values import Class, Constant, Instance, Maybe
from ixprobe.formats.python import model
from ixprobe.formats.python.model import Definition


class _Replacement(NamedTuple):
    """A class that is registered to be instantiated in place of another."""

    names: list[str]  # the short names of the classes that it may replace
    new_class: Definition
    registered_in: Definition
    guard: model.Guard  # the conditions around the registration


def _registrations(method: str, scope: Definition) -> Iterator[tuple[model.Call, model.Expression | None, model.Guard]]:
    """Yield each use of a registering method in a scope: the call, any class that it decorates, and the guard."""
    for inner in scope.body.inner:
        for decorator in inner.decorators:
            if inner.is_class and decorator.name.rpartition(".")[2] == method:
                call = decorator.value if isinstance(decorator.value, model.Call) else model.Call(decorator.value)
                yield call, model.Defined(inner), inner.guard
    for site in scope.body.calls:
        if site.label.rpartition(".")[2] == method:
            yield site.call, None, site.guard


class ClassReplacements:
    """The class replacements that the scanned modules register, indexed on first use."""

    def __init__(self, resolver: Evaluator) -> None:
        self._resolver = resolver
        self._by_name: dict[str | None, list[_Replacement]] | None = None

    def _replacements_in(self, method: str, scope: Definition) -> Iterator[_Replacement]:
        """Yield the replacements that one scope registers with this method."""
        resolver = self._resolver
        frame = resolver.frame(scope)
        for call, decorated, guard in _registrations(method, scope):
            arguments: list[values.Value] = []
            for expression in (*call.arguments, *call.keywords.values(), decorated):
                if expression:
                    arguments += values.live(resolver.evaluate(expression, frame))
            names = [value.value for value in arguments if isinstance(value, Constant) and isinstance(value.value, str)]
            if not names and isinstance(call.callee, model.Attribute):  # `@Original.register_oot` replaces `Original`
                owners = values.live(resolver.evaluate(call.callee.owner, frame))
                names = [owner.definition.short_name for owner in owners if isinstance(owner, Class)]
            for value in arguments:
                if isinstance(value, Class):
                    yield _Replacement(names, value.definition, scope, guard)

    def _replaced_name(self, replacement: _Replacement) -> str | None:
        """Return the name of the replaced class. If a loop over a table gives several names, take the nearest base."""
        base_names = [base.short_name for base in self._resolver.classes.scanned_order(replacement.new_class)[1:]]
        if len(replacement.names) == 1:
            return replacement.names[0]
        return next((name for name in base_names if name in replacement.names), None)

    def _index(self) -> dict[str | None, list[_Replacement]]:
        """Return all replacements, by the short name of the class that they replace."""
        if self._by_name is not None:
            return self._by_name
        # Set before it is filled, because evaluating a registration may create instances and so come back here.
        self._by_name = {}
        for method in profiles.dispatch().class_replacers:
            for module in self._resolver.modules.registering_with(method):
                for scope in module.walk(method):
                    for replacement in self._replacements_in(method, scope):
                        self._by_name.setdefault(self._replaced_name(replacement), []).append(replacement)
        return self._by_name

    def instances(self, cls: Class) -> list[Maybe]:
        """Return an instance of each class that replaces this one, followed by an instance of the class itself.

        The last one is ruled out if a plug-in that always loads replaces the class unconditionally.
        """
        resolver = self._resolver
        is_abstract = any(method.is_decorated("abstractmethod") for method in cls.definition.body.inner)
        original = Maybe(Instance(cls.definition, exact=cls.exact and not is_abstract))
        options = []
        for replacement in self._index().get(cls.definition.short_name, ()):
            package = replacement.new_class.name.partition(".")[0]
            name = replacement.new_class.short_name
            standing = resolver.logic.standing(replacement.guard, resolver.frame(replacement.registered_in))
            ruled_out = standing.ruled_out or resolver.setting.excludes_package(package)
            condition = standing.condition or values.Remark(f"replaced by {name}")
            options.append(Maybe(Instance(replacement.new_class), condition, ruled_out=ruled_out))
            if not ruled_out and not standing.condition and resolver.setting.surely_loads(package):
                original = original._replace(ruled_out=f"{package} puts {name} in its place")
        return [*options, original]

"""How frameworks dispatch, by the rules in their profiles: platforms, switches, replaced classes and dispatchers."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from ixprobe import profiles
from ixprobe.analysis.lookups import ops
from ixprobe.analysis.python import values
from ixprobe.analysis.python.evaluator import Evaluator
from ixprobe.analysis.python.logic import truth_of
from ixprobe.analysis.python.platform import Capability, as_value
from ixprobe.analysis.python.values import (
    DATA,
    Class,
    Constant,
    Dispatcher,
    Frame,
    Function,
    Instance,
    Maybe,
    PlatformObject,
    Value,
)
from ixprobe.formats.python import model
from ixprobe.formats.python.model import Definition
from ixprobe.profiles.model import Dispatcher as DispatcherRule
from ixprobe.support.text import version_key


class _Replacement(NamedTuple):
    names: list[str]  # of the classes that it may stand in for
    by: Definition
    registered_in: Definition
    guard: model.Guard


def _last(name: str) -> str:
    return name.rpartition(".")[2]


class Frameworks:
    def __init__(self, resolver: Evaluator) -> None:
        self._resolver, self._setting = resolver, resolver.setting
        self._rules, self._platforms = profiles.dispatch(), profiles.platforms()
        self._exclusions: dict[Definition, str] = {}
        self._tests = {name for platform in self._platforms.known.values() for name in platform.answers_yes}

    def member(self, module: str, name: str) -> list[Maybe]:
        """Nothing for a name that no rule is about."""
        torch = profiles.tensor_library().package
        if f"{module}.{name}" in self._platforms.objects:
            return [Maybe(PlatformObject())]
        if module in self._platforms.functions and name in self._tests and name in self._resolver.modules.names(module):
            return [Maybe(PlatformObject(name))]
        if (module, name) == (torch, "ops"):  # the registry answers for it, where torch itself was scanned
            return [Maybe(values.External(f"{torch}.ops"))]
        if (module, name) == ("typing", "TYPE_CHECKING"):
            return [Maybe(Constant(False, "that is only for a type checker"))]
        if module == f"{torch}.version" and self._setting.profile and self._is_build_version(name):
            return [Maybe(Constant(None, self._setting.because))]
        for switches in profiles.switches():
            if module == switches.module and name.startswith(switches.prefix):
                return self._switch(module, switches.table, name)
        return []

    def _is_build_version(self, name: str) -> bool:
        """Whether torch has this one only where it is built for another platform."""
        assert self._setting.profile
        is_of_any = any(name in platform.torch_versions for platform in self._platforms.known.values())
        return is_of_any and name not in self._setting.profile.torch_versions

    def _switch(self, module: str, table: str, name: str) -> list[Maybe]:
        resolver, assumed = self._resolver, self._setting.assumed(name)
        if assumed is not None:
            return [Maybe(Constant(as_value(assumed), f"{name}={assumed} is assumed"))]
        if table not in resolver.modules.names(module):
            return []
        found: list[Maybe] = []
        for container in values.live(resolver.namespaces.member(module, table)):
            for getter in resolver.containers.written_under(container, name):
                found += resolver.results.returned(getter) if isinstance(getter, Function) else [DATA]
        return [each if isinstance(each.value, Constant) else each._replace(value=values.Data()) for each in found]

    @cached_property
    def _plugin_classes(self) -> list[Class]:
        """A platform plug-in's function gives the dotted name of its class."""
        plugin, resolver = self._setting.plugin, self._resolver
        functions = values.live(resolver.named(plugin.target.replace(":", "."))) if plugin else []
        results = (
            each
            for function in functions
            if isinstance(function, Function)
            for each in resolver.results.returned(function)
        )
        named = values.through(results, self.resolved)
        return [value for value in values.live(named) if isinstance(value, Class)]

    def _platform_instances(self) -> list[Maybe]:
        profile = self._setting.profile
        named = (
            value for name in (profile.classes if profile else ()) for value in values.live(self._resolver.named(name))
        )
        classes = self._plugin_classes or [value for value in named if isinstance(value, Class)]
        if classes:
            return [Maybe(Instance(each.definition)) for each in classes]
        bases = values.live(self._resolver.named(self._platforms.base_class))
        return [Maybe(Instance(each.definition, exact=False)) for each in bases if isinstance(each, Class)]

    def platform_attribute(self, name: str) -> list[Maybe]:
        if name in self._platforms.capability_tests or name in self._tests:
            return [Maybe(PlatformObject(name))]
        return self._resolver.attributes(self._platform_instances(), name) or [values.ANY_VALUE]

    def platform_answer(self, test: str, call: model.Call, frame: Frame) -> list[Maybe]:
        profile, resolver = self._setting.profile, self._resolver
        if test in self._platforms.capability_tests:
            return [self._capability_answer(self._platforms.capability_tests[test], call, frame)]
        if profile is None:
            return [DATA]
        holds = test in profile.answers_yes
        if self._plugin_classes:  # its class may pose as another platform
            methods = values.live(resolver.attributes(self._platform_instances(), test))
            own = truth_of(
                [
                    each
                    for method in methods
                    if isinstance(method, Function)
                    for each in resolver.results.returned(method)
                ]
            ).holds
            holds = holds if own is None else own
        return [Maybe(Constant(holds, self._setting.because))]

    def _capability_answer(self, kind: str, call: model.Call, frame: Frame) -> Maybe:
        ours = self._setting.capability()
        if ours is None:
            return DATA
        because = f"the capability is {ours.major}.{ours.minor}"
        if kind == "value":
            return Maybe(Constant(ours, because))
        given = list(
            map(
                self._resolver.logic.as_constant,
                values.live(self._resolver.evaluate(call.argument(0, "capability") or model.PLAIN, frame)),
            )
        )
        asked = given[0].value if len(given) == 1 and given[0] else None
        if isinstance(asked, int):
            asked = Capability(*divmod(asked, 10))
        if not isinstance(asked, tuple) or not all(isinstance(each, int) for each in asked):
            return DATA
        answers = {"at least": ours >= asked, "equal": ours == asked, "same major": ours[:1] == asked[:1]}
        return Maybe(Constant(answers[kind], because))

    def resolved(self, name: Value) -> list[Maybe]:
        if not isinstance(name, Constant) or not isinstance(name.value, str):
            return [values.ANY_VALUE]
        return self._resolver.named(name.value.replace(":", "."))

    def result(self, function: Definition, call: model.Call, frame: Frame) -> list[Maybe]:
        """Nothing for a function that no rule is about."""
        name, standard = function.short_name, self._resolver.standard
        if name in self._rules.name_resolvers:
            return list(values.through(standard.first(call, frame), self.resolved))
        if name in self._rules.package_tests:
            return standard.is_installed(call, frame)
        if name in self._rules.version_tests:
            return [
                self._is_new_enough(self._rules.version_tests[name], values.texts(standard.first(call, frame)) or [])
            ]
        if name in self._rules.factories:
            return self._made_by_factory(function, call, frame)
        return []

    def _is_new_enough(self, package: str, asked: list[str]) -> Maybe:
        installed = self._setting.version_of(package)
        if installed is None or len(asked) != 1:
            return DATA
        ours, theirs = (version_key(each.partition("+")[0].partition(".dev")[0])[:3] for each in (installed, asked[0]))
        return Maybe(Constant(ours >= theirs, f"{package} is {installed}"))

    def _made_by_factory(self, function: Definition, call: model.Call, frame: Frame) -> list[Maybe]:
        place = self._rules.factories[function.short_name]
        written = (each[0].value for each in function.body.bindings.values())
        keyword = next((each.name for each in written if isinstance(each, model.Parameter) and each.place == place), "")
        maker = call.argument(place, keyword)
        if maker is None:
            return []
        layers = model.Collection([model.Call(maker, is_spread=True)])
        made = self._resolver.made(
            ("factory", call), lambda: model.Collection([model.PLAIN, model.PLAIN, layers], is_whole=True)
        )
        return [Maybe(values.Container(made, frame))]

    def _layers_near(self, module: Definition) -> list[Definition]:
        """Those that enter themselves in a table, in the nearest package that has any."""
        marks = [f"{table}[" for table in self._rules.layer_tables]
        package = module.name
        while package:
            modules = (
                each for mark in marks for each in self._resolver.modules.mentioning(mark, "] = self", within=package)
            )
            classes = [
                each for inner in modules for each in inner.body.inner if each.is_class and each.may_mention("] = self")
            ]
            if classes:
                return list(dict.fromkeys(classes))
            package = package.rpartition(".")[0]
        return []

    def layers_in_table(self, table: model.Expression, frame: Frame) -> list[Maybe]:
        """An op looks up the layer that called it."""
        if not isinstance(table, model.Attribute) or table.name not in self._rules.layer_tables:
            return []
        module = frame.definition.module
        beside = [
            each
            for each in module.body.inner
            if each.is_class and profiles.layer_method() in each.body.names and each.may_mention(ops.PYTHON_PREFIX)
        ]
        entered = [each for each in beside if each.may_mention("] = self")]
        possible = entered or dict.fromkeys([*beside, *self._layers_near(module)])
        return [Maybe(Instance(each), inferred=True) for each in possible]

    def _gate_of(self, definition: Definition) -> Iterator[Maybe]:
        """What the class itself answers when it is asked whether it can run here. It may add a reason."""
        resolver = self._resolver
        for gate in self._rules.gates:
            if any(gate in each.body.names for each in resolver.classes.scanned_order(definition)):
                methods = [
                    each
                    for each in values.live(resolver.attribute(Class(definition), gate))
                    if isinstance(each, Function)
                ]
                for each in (answer for method in methods for answer in resolver.results.returned(method)):
                    is_a_pair = isinstance(each.value, values.Container)
                    yield from (
                        map(each.then, resolver.containers.item(each.value, [Constant(0)])) if is_a_pair else [each]
                    )

    def _refusal(self, definition: Definition) -> str:
        """By its own answer, or by a constructor that can only raise here."""
        resolver = self._resolver
        truth = truth_of(list(self._gate_of(definition)))
        if truth.holds is False and truth.because:
            return f"{definition.short_name} says that it is not supported: {truth.because}"
        checking = (
            each for each in definition.body.inner if each.short_name == "__init__" and each.may_mention("platform")
        )
        for constructor in checking:
            frame = resolver.frame(constructor, Instance(definition))
            guards = [
                each.guard if isinstance(each, model.Guarded) else model.ALWAYS for each in constructor.body.returns
            ]
            reasons = [resolver.logic.standing(guard, frame).ruled_out for guard in guards]
            if reasons and all(reasons):
                return f"{definition.short_name} cannot be made: {reasons[0]}"
        return ""

    def excludes(self, definition: Definition) -> str:
        """Why a class that only might be chosen is not; empty if it may be."""
        if definition not in self._exclusions:
            self._exclusions[definition] = ""  # while it is being asked
            self._exclusions[definition] = self._setting.excludes_class(definition.name) or self._refusal(definition)
        return self._exclusions[definition]

    def is_dispatcher(self, function: Definition) -> bool:
        return any(function.is_decorated(rule.made_by) for rule in self._rules.dispatchers)

    def implementations(self, dispatcher: Dispatcher) -> Iterator[Maybe]:
        resolver = self._resolver
        yield Maybe(Function(dispatcher.definition), "no other implementation is chosen")
        for rule in self._rules.dispatchers:
            functions = (each for module in resolver.modules.registering_with(rule.adds) for each in module.body.inner)
            for function, call in (
                (each, used.value) for each in functions for used in each.decorators if _last(used.name) == rule.adds
            ):
                frame = resolver.frame(function.module)
                if isinstance(call, model.Call) and dispatcher in values.live(resolver.evaluate(call.callee, frame)):
                    yield self._implementation(function, call, rule)

    def _implementation(self, function: Definition, call: model.Call, rule: DispatcherRule) -> Maybe:
        frame, logic = self._resolver.frame(function.module), self._resolver.logic
        provider = (values.texts(self._resolver.standard.first(call, frame)) or [function.short_name])[0]
        supported = logic.truth(call.keywords.get(rule.condition, model.PLAIN), frame)
        ruled_out = logic.standing(function.guard, frame).ruled_out or self._setting.excludes_class(function.name)
        if supported.holds is False:
            ruled_out = f"{provider} is not {rule.condition}: {supported.because}"
        if provider in rule.switches:
            switch = truth_of(self._resolver.named(rule.switches[provider]))
            ruled_out = ruled_out or (switch.because if switch.holds is False else "")
        return Maybe(Function(function), f"the implementation is {provider}", ruled_out=ruled_out)

    def _registrations(
        self, method: str, scope: Definition
    ) -> Iterator[tuple[model.Call, model.Expression | None, model.Guard]]:
        """Each use of a replacing method: the call, the class if it is a decorator, and the guard."""
        for inner in scope.body.inner:
            for used in (each.value for each in inner.decorators if _last(each.name) == method and inner.is_class):
                yield (used if isinstance(used, model.Call) else model.Call(used)), model.Defined(inner), inner.guard
        for site in scope.body.calls:
            if _last(site.label) == method:
                yield site.call, None, site.guard

    def _replacements_in(self, method: str, scope: Definition) -> Iterator[_Replacement]:
        resolver, frame = self._resolver, self._resolver.frame(scope)
        for call, decorated, guard in self._registrations(method, scope):
            given = [
                each
                for value in (*call.arguments, *call.keywords.values(), decorated)
                if value
                for each in resolver.evaluate(value, frame)
            ]
            names = [
                value.value
                for value in values.live(given)
                if isinstance(value, Constant) and isinstance(value.value, str)
            ]
            if not names and isinstance(call.callee, model.Attribute):
                owners = values.live(resolver.evaluate(call.callee.owner, frame))
                names = [owner.definition.short_name for owner in owners if isinstance(owner, Class)]
            yield from (
                _Replacement(names, each.definition, scope, guard)
                for each in values.live(given)
                if isinstance(each, Class)
            )

    def _replaced_name(self, replacement: _Replacement) -> str | None:
        """Of several names from a table, a class replaces that of its nearest base."""
        bases = [each.short_name for each in self._resolver.classes.scanned_order(replacement.by)[1:]]
        if len(replacement.names) == 1:
            return replacement.names[0]
        return next((name for name in bases if name in replacement.names), None)

    @cached_property
    def _replacements(self) -> dict[str | None, list[_Replacement]]:
        found: dict[str | None, list[_Replacement]] = {}
        vars(self)["_replacements"] = found  # finding them may make instances itself
        for method in self._rules.class_replacers:
            for scope in (
                each for module in self._resolver.modules.registering_with(method) for each in module.walk(method)
            ):
                for replacement in self._replacements_in(method, scope):
                    found.setdefault(self._replaced_name(replacement), []).append(replacement)
        return found

    def instances(self, made: Class) -> list[Maybe]:
        """What calling a class gives."""
        is_abstract = any(each.is_decorated("abstractmethod") for each in made.definition.body.inner)
        original = Maybe(Instance(made.definition, exact=made.exact and not is_abstract))
        found = []
        for replacement in self._replacements.get(made.definition.short_name, ()):
            package, name = replacement.by.name.partition(".")[0], replacement.by.short_name
            standing = self._resolver.logic.standing(replacement.guard, self._resolver.frame(replacement.registered_in))
            ruled_out = standing.ruled_out or self._setting.excludes_package(package)
            found.append(
                Maybe(
                    Instance(replacement.by),
                    standing.condition or values.Remark(f"replaced by {name}"),
                    ruled_out=ruled_out,
                )
            )
            if not ruled_out and not standing.condition and self._setting.surely_loads(package):
                original = original._replace(ruled_out=f"{package} puts {name} in its place")
        return [*found, original]

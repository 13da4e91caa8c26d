"""Apply the dispatch rules in the frameworks' profiles: platform tests, switches, factories and dispatchers.

A switch is an environment variable that a framework offers as a module attribute. The rule for classes that a plug-in
replaces is in `class_replacements`.
"""

from collections.abc import Iterator
from functools import cached_property

from ixprobe import profiles
from ixprobe.analysis.lookups import ops
from ixprobe.analysis.python import values
from ixprobe.analysis.python.class_replacements import ClassReplacements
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


def _parameter_name(function: Definition, position: int) -> str:
    """Return the name of the parameter at this position, or "" if there is none."""
    for bindings in function.body.bindings.values():
        first_value = bindings[0].value
        if isinstance(first_value, model.Parameter) and first_value.place == position:
            return first_value.name
    return ""


class Frameworks:
    """The resolver's rules for what a framework does dynamically, and its profile describes."""

    def __init__(self, resolver: Evaluator) -> None:
        self._resolver = resolver
        self._setting = resolver.setting
        self._rules = profiles.dispatch()
        self._platforms = profiles.platforms()
        self._replacements = ClassReplacements(resolver)
        self._exclusions: dict[Definition, str] = {}
        self._platform_tests: set[str] = set()  # such as `is_cuda`
        for platform in self._platforms.known.values():
            self._platform_tests.update(platform.answers_yes)
        self._test_modules = set(self._platforms.functions)
        self._platform_by_test: dict[str, str] = {}
        for tests in filter(None, (framework.platform_tests for framework in profiles.frameworks())):
            self._test_modules.update(tests.modules)
            self._platform_by_test |= tests.others

    def member(self, module: str, name: str) -> list[Maybe]:
        """Return the values that a rule gives a module's attribute, or an empty list if no rule applies."""
        torch = profiles.tensor_library().package
        if f"{module}.{name}" in self._platforms.objects:
            return [Maybe(PlatformObject())]
        is_a_test_name = name in self._platform_tests or name in self._platform_by_test
        may_be_a_test = is_a_test_name and module in self._test_modules
        if may_be_a_test and name in self._resolver.modules.names(module):
            return [Maybe(PlatformObject(name))]
        if (module, name) == (torch, "ops"):  # use the op registry, even if torch's own source was scanned
            return [Maybe(values.External(f"{torch}.ops"))]
        if (module, name) == ("typing", "TYPE_CHECKING"):
            return [Maybe(Constant(False, "that is only for a type checker"))]
        if module == f"{torch}.version" and self._setting.profile and self._is_other_platforms_version(name):
            return [Maybe(Constant(None, self._setting.because))]
        for switches in profiles.switches():
            if module == switches.module and name.startswith(switches.prefix):
                return self._switch_values(module, switches.table, name)
        return []

    def _is_other_platforms_version(self, name: str) -> bool:
        """Tell whether only builds for other platforms set this attribute of `torch.version`, such as `hip` on CUDA."""
        assert self._setting.profile
        is_set_by_some_build = any(name in platform.torch_versions for platform in self._platforms.known.values())
        return is_set_by_some_build and name not in self._setting.profile.torch_versions

    def _switch_values(self, module: str, table: str, name: str) -> list[Maybe]:
        """Return the value that the user assumed for a switch, or else what its getter in the dict `table` returns."""
        resolver = self._resolver
        assumed = self._setting.assumed(name)
        if assumed is not None:
            return [Maybe(Constant(as_value(assumed), f"{name}={assumed} is assumed"))]
        if table not in resolver.modules.names(module):
            return []
        options: list[Maybe] = []
        for container in values.live(resolver.namespaces.member(module, table)):
            for getter in resolver.containers.values_for_key(container, name):
                options += resolver.results.returned(getter) if isinstance(getter, Function) else [DATA]
        return [
            option if isinstance(option.value, Constant) else option._replace(value=values.Data()) for option in options
        ]

    def _return_values(self, functions: list[Maybe]) -> Iterator[Maybe]:
        """Yield what the live Python functions among these values return."""
        for function in values.live(functions):
            if isinstance(function, Function):
                yield from self._resolver.results.returned(function)

    @cached_property
    def _plugin_classes(self) -> list[Class]:
        """Return the platform classes of the active plug-in, whose entry point returns a class's dotted name."""
        plugin = self._setting.plugin
        if plugin is None:
            return []
        entry_point = self._resolver.named(plugin.target.replace(":", "."))
        named = values.through(self._return_values(entry_point), self._resolve_name)
        return [value for value in values.live(named) if isinstance(value, Class)]

    def _profile_classes(self) -> Iterator[Class]:
        """Yield the framework's own classes for this platform."""
        if self._setting.profile is None:
            return
        for name in self._setting.profile.classes:
            for value in values.live(self._resolver.named(name)):
                if isinstance(value, Class):
                    yield value

    def platform_instances(self) -> list[Maybe]:
        """Return the possible platform objects: the plug-in's, else the framework's own, else any subclass's."""
        classes = self._plugin_classes or list(self._profile_classes())
        if classes:
            return [Maybe(Instance(cls.definition)) for cls in classes]
        bases = values.live(self._resolver.named(self._platforms.base_class))
        return [Maybe(Instance(base.definition, exact=False)) for base in bases if isinstance(base, Class)]

    def platform_attribute(self, name: str) -> list[Maybe]:
        """Return the values of an attribute of the platform object."""
        if name in self._platforms.capability_tests or name in self._platform_tests:
            return [Maybe(PlatformObject(name))]
        return self._resolver.attributes(self.platform_instances(), name) or [values.ANY_VALUE]

    def platform_answer(self, test: str, call: model.Call, frame: Frame) -> list[Maybe]:
        """Return the result of calling a platform test, such as `is_cuda()` or `has_device_capability(80)`."""
        profile = self._setting.profile
        if test in self._platforms.capability_tests:
            return [self._capability_answer(self._platforms.capability_tests[test], call, frame)]
        if profile is None:
            return [DATA]
        if self._platform_by_test.get(test) == self._setting.platform.value:
            return [DATA]  # it may ask for more than the platform, such as an instruction set
        holds = test in profile.answers_yes
        if self._plugin_classes:  # a plug-in's class may claim to be another platform
            methods = self._resolver.attributes(self.platform_instances(), test)
            plugin_answer = truth_of(list(self._return_values(methods))).holds
            if plugin_answer is not None:
                holds = plugin_answer
        return [Maybe(Constant(holds, self._setting.because))]

    def _capability_answer(self, kind: str, call: model.Call, frame: Frame) -> Maybe:
        """Return the devices' compute capability, or the result of comparing it with the call's argument."""
        actual = self._setting.capability()
        if actual is None:
            return DATA
        because = f"the capability is {actual.major}.{actual.minor}"
        if kind == "value":
            return Maybe(Constant(actual, because))
        arguments = values.live(self._resolver.evaluate(call.argument(0, "capability") or model.PLAIN, frame))
        if len(arguments) != 1:
            return DATA
        constant = self._resolver.logic.as_constant(arguments[0])
        asked = constant.value if constant else None
        if isinstance(asked, int):  # 89 means (8, 9)
            asked = Capability(*divmod(asked, 10))
        if not isinstance(asked, tuple) or not all(isinstance(part, int) for part in asked):
            return DATA
        answers = {"at least": actual >= asked, "equal": actual == asked, "same major": actual[:1] == asked[:1]}
        return Maybe(Constant(answers[kind], because))

    def _resolve_name(self, name: Value) -> list[Maybe]:
        """Return the values that a string such as `pkg.module.Class` or `pkg.module:Class` names."""
        if not isinstance(name, Constant) or not isinstance(name.value, str):
            return [values.ANY_VALUE]
        return self._resolver.named(name.value.replace(":", "."))

    def result(self, function: Definition, call: model.Call, frame: Frame) -> list[Maybe]:
        """Return the result that a rule gives a call to this function, or an empty list if no rule applies."""
        name = function.short_name
        standard = self._resolver.standard
        if name in self._rules.name_resolvers:
            return list(values.through(standard.first_argument(call, frame), self._resolve_name))
        if name in self._rules.package_tests:
            return standard.is_installed(call, frame)
        if name in self._rules.version_tests:
            minimum_versions = values.texts(standard.first_argument(call, frame)) or []
            return [self.is_new_enough(self._rules.version_tests[name], minimum_versions)]
        if name in self._rules.factories:
            return self._factory_result(function, call, frame)
        return []

    def is_new_enough(self, package: str, minimum_versions: list[str]) -> Maybe:
        """Compare a package's installed version with the minimum, if exactly one minimum is possible."""

        def release(version: str) -> str:
            return version.partition("+")[0].partition(".dev")[0]

        installed = self._setting.version_of(package)
        if installed is None or len(minimum_versions) != 1:
            return DATA
        holds = version_key(release(installed))[:3] >= version_key(release(minimum_versions[0]))[:3]
        return Maybe(Constant(holds, f"{package} is {installed}"))

    def _factory_result(self, function: Definition, call: model.Call, frame: Frame) -> list[Maybe]:
        """Model a factory such as vllm's `make_layers`, which returns `(start, end, layers)` built by a callback."""
        position = self._rules.factories[function.short_name]
        callback = call.argument(position, _parameter_name(function, position))
        if callback is None:
            return []
        layers = model.Collection([model.Call(callback, is_spread=True)])
        triple = self._resolver.synthetic(
            ("factory", call), lambda: model.Collection([model.PLAIN, model.PLAIN, layers], is_whole=True)
        )
        return [Maybe(values.Container(triple, frame))]

    def _self_registering_layers(self, package: str) -> Iterator[Definition]:
        """Yield the classes in a package that appear to store `self` in a layer table."""
        for table in self._rules.layer_tables:
            for module in self._resolver.modules.mentioning(f"{table}[", "] = self", within=package):
                for inner in module.body.inner:
                    if inner.is_class and inner.may_mention("] = self"):
                        yield inner

    def _layers_near(self, module: Definition) -> list[Definition]:
        """Return the self-registering layers of a module, or else of the nearest enclosing package that has any."""
        package = module.name
        while package:
            layers = list(dict.fromkeys(self._self_registering_layers(package)))
            if layers:
                return layers
            package = package.rpartition(".")[0]
        return []

    def layers_in_table(self, table: model.Expression, frame: Frame) -> list[Maybe]:
        """Guess the layers in a layer table, where an op looks up the layer that called it.

        Return an empty list if the expression is not such a table.
        """
        if not isinstance(table, model.Attribute) or table.name not in self._rules.layer_tables:
            return []
        module = frame.definition.module
        op_callers = []
        for inner in module.body.inner:
            if inner.is_class and profiles.layer_method() in inner.body.names and inner.may_mention(ops.PYTHON_PREFIX):
                op_callers.append(inner)
        layers = [layer for layer in op_callers if layer.may_mention("] = self")]
        if not layers:
            layers = list(dict.fromkeys([*op_callers, *self._layers_near(module)]))
        return [Maybe(Instance(layer), inferred=True) for layer in layers]

    def _support_answers(self, definition: Definition) -> Iterator[Maybe]:
        """Yield the results of the methods by which a class says whether it can run here, such as `is_supported`."""
        resolver = self._resolver
        for gate in self._rules.gates:
            if not any(gate in base.body.names for base in resolver.classes.scanned_order(definition)):
                continue
            for answer in self._return_values(resolver.attribute(Class(definition), gate)):
                if isinstance(answer.value, values.Container):  # a pair `(is_supported, reason)`
                    yield from map(answer.then, resolver.containers.item(answer.value, [Constant(0)]))
                else:
                    yield answer

    def _why_class_refuses(self, definition: Definition) -> str:
        """Return a reason if a class says that it is unsupported here, or its constructor must raise; otherwise ""."""
        resolver = self._resolver
        truth = truth_of(list(self._support_answers(definition)))
        if truth.holds is False and truth.because:
            return f"{definition.short_name} says that it is not supported: {truth.because}"
        for method in definition.body.inner:
            if method.short_name != "__init__" or not method.may_mention("platform"):
                continue
            frame = resolver.frame(method, Instance(definition))
            reasons = []
            for returned in method.body.returns:
                guard = returned.guard if isinstance(returned, model.Guarded) else model.ALWAYS
                reasons.append(resolver.logic.standing(guard, frame).ruled_out)
            if reasons and all(reasons):  # every path that returns is ruled out
                return f"{definition.short_name} cannot be made: {reasons[0]}"
        return ""

    def why_excluded(self, definition: Definition) -> str:
        """Return the reason why a candidate class cannot be chosen on this platform, or "" if it can."""
        if definition not in self._exclusions:
            self._exclusions[definition] = ""  # ends the recursion if the answer depends on itself
            reason = self._setting.excludes_class(definition.name) or self._why_class_refuses(definition)
            self._exclusions[definition] = reason
        return self._exclusions[definition]

    def is_dispatcher(self, function: Definition) -> bool:
        """Tell whether a decorator turns this function into a choice among registered implementations."""
        return any(function.is_decorated(rule.made_by) for rule in self._rules.dispatchers)

    def _uses_of_decorator(self, name: str) -> Iterator[tuple[Definition, model.Expression]]:
        """Yield each module-level definition that has a decorator of this name, with the decorator's expression."""
        for module in self._resolver.modules.registering_with(name):
            for definition in module.body.inner:
                for decorator in definition.decorators:
                    if decorator.name.rpartition(".")[2] == name:
                        yield definition, decorator.value

    def implementations(self, dispatcher: Dispatcher) -> Iterator[Maybe]:
        """Yield the functions that a dispatcher may run: its own body, then each registered implementation."""
        resolver = self._resolver
        yield Maybe(Function(dispatcher.definition), "no other implementation is chosen")
        for rule in self._rules.dispatchers:
            for function, call in self._uses_of_decorator(rule.adds):
                frame = resolver.frame(function.module)
                if isinstance(call, model.Call) and dispatcher in values.live(resolver.evaluate(call.callee, frame)):
                    yield self._implementation(function, call, rule)

    def _implementation(self, function: Definition, call: model.Call, rule: DispatcherRule) -> Maybe:
        """Return the function that the decorator `call` registers, ruled out if it cannot be chosen here."""
        frame = self._resolver.frame(function.module)
        logic = self._resolver.logic
        provider_names = values.texts(self._resolver.standard.first_argument(call, frame))
        provider = provider_names[0] if provider_names else function.short_name
        supported = logic.truth(call.keywords.get(rule.condition, model.PLAIN), frame)
        ruled_out = logic.standing(function.guard, frame).ruled_out or self._setting.excludes_class(function.name)
        if supported.holds is False:
            ruled_out = f"{provider} is not {rule.condition}: {supported.because}"
        if provider in rule.switches:
            switch = truth_of(self._resolver.named(rule.switches[provider]))
            if not ruled_out and switch.holds is False:
                ruled_out = switch.because
        return Maybe(Function(function), f"the implementation is {provider}", ruled_out=ruled_out)

    def instances(self, cls: Class) -> list[Maybe]:
        """Return the instances that calling a class may create, including those of classes that replace it."""
        return self._replacements.instances(cls)

"""Two ways in which frameworks choose a kernel, by the rules of their profiles: a base class, and a decorator."""

from collections.abc import Iterator

from ixprobe import profiles
from ixprobe.analysis.python import values
from ixprobe.analysis.python.evaluator import Evaluator
from ixprobe.analysis.python.values import External, Function, Instance, Maybe
from ixprobe.formats.python import model
from ixprobe.formats.python.model import Definition
from ixprobe.profiles.model import LayerBase


def _methods_by_rule(resolver: Evaluator, layer: Instance, rule: LayerBase, own: set[str]) -> Iterator[Maybe]:
    """Yield the methods that a rule may choose. `own` are the names that the classes below its base define."""
    platform = resolver.setting.platform.value
    choices = [(name, "its back end is available", "") for name in rule.preferred if name in own]
    for name, methods in rule.by_platform.items():
        method = next((method for method in methods if method in own), None)
        if method and platform in (name, None):
            choices.append((method, "" if platform else f"the platform is {name}", ""))
    has_its_own = platform is not None and not own.isdisjoint(rule.by_platform.get(str(platform), ()))
    choices.append((rule.otherwise, "", resolver.setting.because if has_its_own else ""))
    for name, condition, ruled_out in choices:
        yield from map(Maybe(layer, condition, ruled_out=ruled_out).then, resolver.attribute(layer, name))


def methods_behind_forward(resolver: Evaluator, layer: Instance) -> list[Maybe]:
    """Return the methods that a layer's `forward` leads to, if it has that from a base class with a rule."""
    own: set[str] = set()
    for definition in resolver.classes.scanned_order(layer.definition):
        for rule in profiles.dispatch().layer_bases:
            if definition.short_name in rule.names and profiles.layer_method() not in own and own:
                return list(_methods_by_rule(resolver, layer, rule, own))
        own.update(definition.body.names)
    return []


def kernel_named_by_decorator(function: Definition) -> str | None:
    """Return the `package.function` that a decorator calls in this function's place, if it can import it."""
    for decorator in function.decorators:
        call = decorator.value
        if decorator.name.rpartition(".")[2] in profiles.dispatch().kernel_decorators and isinstance(call, model.Call):
            match call.arguments:
                case [model.Literal(str(name)), model.Literal(str(package)), *_]:
                    return f"{package}.{name}"
    return None


def behind_kernel_decorator(resolver: Evaluator, function: Function) -> list[Maybe]:
    """Return a decorated function and the kernel that may take its place; an empty list for any other function."""
    kernel = kernel_named_by_decorator(function.definition)
    if kernel is None:
        return []
    package = kernel.partition(".")[0]
    ruled_out = f"{package} is not installed" if resolver.can_import(package) is False else ""
    fallback = Maybe(values.wrapped(function), "" if ruled_out else f"importing {package} fails")
    return [Maybe(External(kernel), f"{package} can be imported", ruled_out=ruled_out), fallback]

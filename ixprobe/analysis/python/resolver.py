"""What names and expressions may stand for, worked out from outlines. Every branch counts."""

import builtins
import dataclasses
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ixprobe.analysis.python.classes import Hierarchy
from ixprobe.analysis.python.loadability import Loadability
from ixprobe.analysis.python.modules import Definition, Modules
from ixprobe.analysis.python.values import (
    Class,
    External,
    Frame,
    Function,
    Instance,
    Maybe,
    Missing,
    Module,
    Native,
    Super,
    Unresolved,
    Value,
    absorbs,
)
from ixprobe.findings.lookup import Absent
from ixprobe.formats.python.outline import (
    AFTER_IMPORT,
    ANY_NAME,
    AT_RUN_TIME,
    DATA,
    OPAQUE,
    Binding,
    Expression,
    in_force,
)
from ixprobe.support.paths import is_shared_object_name

_MOST_VALUES = 200
_ANYTHING = ("typing.Any", "typing.Callable", "collections.abc.Callable", "builtins.object", "torch.nn.Module")
_RUN_TIME = "only a run can tell"


def is_plumbing(name: str) -> bool:
    return name.partition(".")[0] in sys.stdlib_module_names


class Resolver:
    def __init__(self, modules: Modules, loadability: Loadability) -> None:
        self.modules = modules
        self._loadability = loadability
        self.classes = Hierarchy(self)
        self._known: dict[Any, list[Maybe]] = {}
        self._working: dict[Any, int] = {}
        self._lowest_cycle = sys.maxsize

    def cached(self, key: Any, work: Callable[[], Iterable[Maybe]]) -> list[Maybe]:
        """A question met again while it is being answered adds nothing, and what rests on that is not kept."""
        if key in self._known:
            return self._known[key]
        if key in self._working:
            self._lowest_cycle = min(self._lowest_cycle, self._working[key])
            return []
        depth = self._working[key] = len(self._working)
        try:
            found: dict[Value, Maybe] = {}
            for each in work():
                if each.value not in found or found[each.value].inferred > each.inferred:
                    found[each.value] = each
        finally:
            del self._working[key]
        result = list(found.values())
        if len(result) > _MOST_VALUES:
            result = [*result[:_MOST_VALUES], Maybe(Unresolved("", f"it has over {_MOST_VALUES} possible targets"))]
        if self._lowest_cycle >= depth or depth > 12:  # past that depth, asking again costs too much
            self._known[key] = result
        self._lowest_cycle = sys.maxsize if self._lowest_cycle >= depth else self._lowest_cycle
        return result

    def each(self, found: Iterable[Maybe], step: Callable[[Value], Iterable[Maybe]]) -> Iterator[Maybe]:
        for first in found:
            for then in step(first.value):
                yield Maybe(then.value, then.condition or first.condition, first.inferred or then.inferred)

    def bound(self, bindings: Iterable[Binding], frame: Frame, conditions: bool = True) -> Iterator[Maybe]:
        for expression, context, line in bindings:
            condition, handlers, proven = frame.definition.scope["contexts"][context]
            at = frame._replace(line=line)
            for value, inner, inferred in self.evaluate(expression, at):
                if isinstance(value, Missing) and (
                    absorbs(handlers, value.error) or value.name in self.absent(proven, at)
                ):
                    value = dataclasses.replace(value, guarded=True)
                yield Maybe(
                    value, condition if conditions and condition != "TYPE_CHECKING" and not inner else inner, inferred
                )

    def absent(self, tested: list[str], frame: Frame) -> list[str]:
        """The full names behind some hasattr tests, where they might be absent."""
        found = [each.value for name in tested for each in self.evaluate(name, frame)]
        return [value.name for value in found if isinstance(value, Missing | Unresolved | External)]

    def evaluate(self, expression: Expression, frame: Frame) -> list[Maybe]:
        if expression == DATA:
            return []
        if expression == OPAQUE:
            return [Maybe(Unresolved("", _RUN_TIME, "minor"))]
        if isinstance(expression, str):
            first, *rest = expression.split(".")
            found = self._name(first, frame)
            for name in rest:
                found = self.attributes(found, name)
            return found
        return list(getattr(self, f"_form_{expression[0]}")(frame, *expression[1:]))

    def attributes(self, found: Iterable[Maybe], name: str) -> list[Maybe]:
        return list(self.each(found, lambda value: self.attribute(value, name)))

    def _name(self, name: str, frame: Frame) -> list[Maybe]:
        definition, line = frame.definition, frame.line
        while definition.parent:
            if definition.is_function or definition is frame.definition:
                if name == definition.scope.get("receiver") and (
                    receiver := frame.receiver or self.classes.receiver(definition)
                ):
                    return [Maybe(receiver)]
                every = definition.scope["names"].get(name, [])
                if bindings := in_force(every, line) or (every if definition.is_function else []):
                    return self._local(name, bindings, Frame(definition, frame.receiver))
            line = AFTER_IMPORT if definition.is_function else line
            definition = definition.parent
        if found := self._global(definition, name, line):
            return found
        if f"{definition.name}.{name}" in self.modules.rows:  # importing a submodule binds it in its package
            return [self._module(f"{definition.name}.{name}")]
        if hasattr(builtins, name) or self._has(definition, name):
            return [Maybe(External(f"builtins.{name}"))] * hasattr(builtins, name)
        outside = [star[0] for star in definition.scope.get("stars", ()) if star[0] not in self.modules.rows]
        return [Maybe(External(f"{outside[-1]}.{name}") if outside else self._absence(definition, name, "NameError"))]

    def _local(self, name: str, bindings: list[Binding], frame: Frame) -> list[Maybe]:
        found = self.cached((frame, name, id(bindings[-1])), lambda: self.bound(bindings, frame, len(bindings) > 1))
        return [each._replace(value=_called(each.value, name)) for each in found]

    def _global(self, module: Definition, name: str, line: int = AFTER_IMPORT) -> list[Maybe]:
        def work() -> Iterator[Maybe]:
            bindings = list(module.scope["names"].get(name, []))
            for source, context, at in module.scope.get("stars", ()):
                if self._star_brings(source, name):
                    bindings.append([["from", source, name], context, at])
            kept = in_force(sorted(bindings, key=lambda binding: binding[2]), line)
            yield from self.bound(kept, Frame(module), len(kept) > 1)
            if line == AFTER_IMPORT and not any(binding[2] == AT_RUN_TIME for binding in bindings):
                yield from self.patched(Module(module.name), name)

        return self.cached((module, name, line), work)

    def _star_brings(self, source: str, name: str) -> bool:
        brought = self.cached(
            ("*", source), lambda: (Maybe(External(each)) for each in self.modules.star_names(source))
        )
        return any(each.value == External(name) for each in brought)

    def _patches(self, owner: Module | Class, name: str) -> Iterator[tuple[Binding, Frame]]:
        for module in filter(None, map(self.modules.get, self.modules.patching.get(name, ()))):
            for definition in module.walk():
                for target, attribute, binding in definition.scope.get("patches", ()):
                    frame = Frame(definition, line=binding[2])
                    if attribute == name and any(each.value == owner for each in self.evaluate(target, frame)):
                        yield binding, frame

    def patched(self, owner: Module | Class, name: str) -> Iterator[Maybe]:
        """What other code assigns to an attribute of a module or class."""
        for binding, frame in self._patches(owner, name):
            own = owner == Module(frame.definition.module.name)
            for each in self.bound([binding], frame):
                yield each if own else each._replace(condition=f"set by {frame.definition.name}")

    def _absence(self, module: Definition, name: str, error: Any) -> Missing | Unresolved:
        full, scope = f"{module.name}.{name}", module.scope
        if error != "NameError" and "__getattr__" in scope["names"]:
            return Unresolved(full, f"{module.name} has a __getattr__", "unscanned")
        if why := self._why_open(module.name, set()):
            return Unresolved(full, why, "unscanned", scope["file"] if is_shared_object_name(scope["file"]) else None)
        for _, frame in () if scope.get("imported") else self._patches(Module(module.name), ANY_NAME):
            return Unresolved(full, f"{frame.definition.name} sets names in {module.name}", "unscanned")
        if name.startswith("__"):
            return Unresolved(full, _RUN_TIME, "minor")
        return Missing(full, error, proof=Absent(read_whole=(scope["file"],)))

    def _module(self, name: str) -> Maybe:
        """One that cannot load is missing, so that a guard around its import counts."""
        file = self.modules.compiled_file(name)
        if file and self._loadability.of_module(file):
            return Maybe(Missing(name, "ImportError", proof=Absent(read_whole=(file,))))
        return Maybe(Module(name))

    def _why_open(self, name: str, seen: set[str]) -> str | None:
        module = self.modules.get(name)
        if not module:
            return f"it may come from {name}, which was not scanned"
        if module.scope.get("imported") or name in seen:
            return None
        if why := module.scope.get("open"):
            return f"{name} may have it: {why}"
        seen.add(name)
        return next(filter(None, (self._why_open(star[0], seen) for star in module.scope.get("stars", ()))), None)

    def _has(self, module: Definition, name: str) -> bool:
        stars = module.scope.get("stars", ())
        written = name in module.scope["names"] or any(self._star_brings(star[0], name) for star in stars)
        return written or any(self._patches(Module(module.name), name))

    def binds(self, module_name: str, name: str) -> bool:
        module = self.modules.get(module_name)
        return module is not None and self._has(module, name)

    def member(self, module_name: str, name: str, error: str = "AttributeError") -> list[Maybe]:
        module = self.modules.get(module_name)
        assert module
        if (module_name, name) == ("torch", "ops"):  # the registry answers for it, where torch itself was scanned
            return [Maybe(External("torch.ops"))]
        found = self._global(module, name)
        if not found and f"{module_name}.{name}" in self.modules.rows:
            return [self._module(f"{module_name}.{name}")]
        if found or self._has(module, name):
            return [each._replace(value=_called(each.value, f"{module_name}.{name}")) for each in found]
        for source, _, _ in module.scope.get("stars", ()):  # a package's submodules come with its star
            if f"{source}.{name}" in self.modules.rows:
                return [self._module(f"{source}.{name}")]
        return [Maybe(self._absence(module, name, error))]

    def attribute(self, value: Value, name: str) -> list[Maybe]:
        if isinstance(value, Module):
            return self.member(value.name, name)
        if isinstance(value, Class | Instance | Super):
            return self.cached((value, name), lambda: self.classes.attribute(value, name))
        if isinstance(value, External):
            return [Maybe(External(f"{value.name}.{name}"))]
        if isinstance(value, Unresolved):
            return [Maybe(dataclasses.replace(value, name=f"{value.name}.{name}"))]
        if isinstance(value, Missing) or (isinstance(value, Function) and name in ("run", "__wrapped__", "fn")):
            return [Maybe(value)]
        return [Maybe(Unresolved(f".{name}", _RUN_TIME, "minor"))]

    def result(self, value: Value) -> Iterable[Maybe]:
        if isinstance(value, Function):
            return self.cached(("result", value), lambda: self._returned(value))
        if isinstance(value, Class):
            return [Maybe(Instance(value.definition, value.exact))]
        if isinstance(value, Instance):
            return self.each(self.classes.when_called(value), self.result)
        if isinstance(value, External) and (is_plumbing(value.name) or value.name.startswith("torch.")):
            loads = value.name.endswith(("import_module", "__import__", ".eval", ".load", ".load_inline", "CDLL"))
            return [Maybe(Unresolved(f"{value.name}()", "it is loaded at run time"))] * loads
        if isinstance(value, External | Unresolved):
            return [Maybe(Unresolved(f"{value.name}()", _RUN_TIME, "minor"))]
        return []

    def _returned(self, function: Function) -> list[Maybe]:
        scope, frame = function.definition.scope, Frame(function.definition, function.receiver)
        found = list(self.bound(scope.get("returns", ()), frame))
        vague = [each for each in found if isinstance(each.value, Unresolved)]
        if vague and "promises" in scope:
            promised = self.evaluate(scope["promises"], Frame(function.definition.module))
            if not any(isinstance(each.value, Unresolved) for each in promised):
                return [each for each in found if each not in vague] + promised
        return found

    def module(self, name: str) -> list[Maybe]:
        if name in self.modules.rows:
            return [self._module(name)]
        if name.partition(".")[0] not in self.modules.rows:
            return [Maybe(External(name))]
        source, _, last = name.rpartition(".")
        return self._imported(source, last, "ModuleNotFoundError")

    def _imported(self, source: str, name: str, error: str = "ImportError") -> list[Maybe]:
        def step(value: Value) -> list[Maybe]:
            if isinstance(value, Module):
                return self.member(value.name, name, error)
            return self.attribute(value, name)

        return list(self.each(self.module(source), step))

    def _form_import(self, frame: Frame, name: str) -> list[Maybe]:
        return self.module(name)

    def _form_from(self, frame: Frame, source: str, name: str) -> list[Maybe]:
        return self._imported(source, name)

    def _form_def(self, frame: Frame, scope: Any) -> list[Maybe]:
        return [
            Maybe(Function(frame.definition.inner(scope), frame.receiver if frame.definition.is_function else None))
        ]

    def _form_class(self, frame: Frame, scope: Any) -> list[Maybe]:
        return [Maybe(Class(frame.definition.inner(scope)))]

    def _form_attribute(self, frame: Frame, owner: Expression, name: str) -> list[Maybe]:
        return self.attributes(self.evaluate(owner, frame), name)

    def _form_either(self, frame: Frame, *sides: Binding) -> Iterator[Maybe]:
        return self.bound(([value, context, frame.line] for value, context, _ in sides), frame)

    def _form_item(self, frame: Frame, container: Expression) -> list[Maybe]:
        """`kernel[grid]` is the kernel; anything else in brackets is taken from a container."""
        found = self.evaluate(container, frame)
        kernels = [each for each in found if isinstance(each.value, Function | Missing | External)]
        label = (
            f"{container}[...]"
            if isinstance(container, str)
            else container[-1]
            if container not in (DATA, OPAQUE)
            else ""
        )
        label = label if isinstance(label, str) else ""
        return kernels or [Maybe(Unresolved(label, "it is taken from a container at run time"))]

    def _form_result(self, frame: Frame, callee: Expression, argument: Expression = DATA) -> Iterable[Maybe]:
        passed = [each for each in self._form_wrapped(frame, argument) if isinstance(each.value, Function | Native)]
        called = self.evaluate(callee, frame)
        if passed and not any(isinstance(each.value, Class) for each in called):
            return passed  # `f = decorate(f)`
        if not called and isinstance(callee, str) and callee.endswith((".get", ".pop")):
            return [Maybe(Unresolved(f"{callee}()", "it is taken from a container at run time"))]
        return self.each(called, self.result)

    def _form_wrapped(self, frame: Frame, inner: Expression) -> Iterator[Maybe]:
        for each in self.evaluate(inner, frame):
            if isinstance(each.value, Function):
                yield each._replace(value=dataclasses.replace(each.value, wrapped=True))
            else:
                yield (
                    each._replace(value=dataclasses.replace(each.value, signatures=()))
                    if isinstance(each.value, Native)
                    else each
                )

    def _form_parameter(self, frame: Frame, annotated: Expression) -> Iterator[Maybe]:
        for each in self.evaluate(annotated, Frame(frame.definition.parent or frame.definition)):
            yield (
                Maybe(Unresolved("", "the caller passes it in", "minor"))
                if isinstance(each.value, Unresolved)
                else each
            )

    def _form_instance(self, frame: Frame, name: str) -> Iterator[Maybe]:
        for each in self.evaluate(name, frame._replace(line=AFTER_IMPORT)):
            value = each.value
            if isinstance(value, Class):
                yield Maybe(Instance(value.definition, exact=False))
            elif not isinstance(value, External) or value.name in _ANYTHING or not self._is_plain_type(value.name):
                yield Maybe(Unresolved("", _RUN_TIME, "minor"))

    @staticmethod
    def _is_plain_type(name: str) -> bool:
        return is_plumbing(name) or name.startswith(("torch.", "numpy."))

    def _form_subclass(self, frame: Frame, name: str) -> Iterator[Maybe]:
        for each in self._form_instance(frame, name):
            yield Maybe(Class(each.value.definition, exact=False)) if isinstance(each.value, Instance) else each

    def _form_super(self, frame: Frame, after: Expression = DATA) -> list[Maybe]:
        method: Definition | None = frame.definition
        while method and not (method.parent and method.parent.is_class):
            method = method.parent
        receiver = frame.receiver or (method and self.classes.receiver(method))
        named = [each.value.definition for each in self.evaluate(after, frame) if isinstance(each.value, Class)]
        starts = named if after else [method.parent] if method and method.parent else []
        return [Maybe(Super(start, receiver)) for start in starts if receiver]

    def _form_native(
        self, frame: Frame, name: str, signatures: list[str], library: str, symbol: str, holder: str
    ) -> list[Maybe]:
        return [Maybe(Native(name, tuple(signatures), library, symbol, holder))]

    def _form_seen(self, frame: Frame, module_name: str, name: str, line: int, note: str) -> list[Maybe]:
        """A function that an import showed, found again in the outline by its first line."""
        module = self.modules.get(module_name)
        for definition in module.walk() if module else ():
            if definition.is_function and definition.scope["span"][0] == line:
                return [Maybe(Function(definition), note)]
        unread = Unresolved(f"{module_name}.{name}", "its source was not read", "unscanned")
        return [Maybe(unread if module else External(f"{module_name}.{name}"), note)]


def _called(value: Value, name: str) -> Value:
    """An unknown value takes the name of the first variable that holds it."""
    if isinstance(value, Unresolved) and value.name[:1] in ("", ".", "("):
        return dataclasses.replace(value, name=name)
    return value

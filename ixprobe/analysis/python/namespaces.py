"""The names of modules: their own, those that stars bring, and those that other code sets."""

import builtins
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ixprobe.analysis.python import values
from ixprobe.analysis.python.evaluator import Evaluator
from ixprobe.analysis.python.loadability import Loadability
from ixprobe.analysis.python.values import Class, Constant, External, Maybe, Missing, Module, Unbound, Unresolved, Value
from ixprobe.findings.lookup import Absent
from ixprobe.formats.python import model
from ixprobe.formats.python.model import ANY_NAME, Definition
from ixprobe.support.graphs import closure
from ixprobe.support.paths import is_shared_object_name


def _is_bound(found: list[Maybe]) -> bool:
    return any(not isinstance(value, Unbound) for value in values.live(found))


def _bound_only(found: list[Maybe]) -> list[Maybe]:
    return [each for each in found if not isinstance(each.value, Unbound)]


def _labelled(each: Maybe, name: str) -> Maybe:
    """An unknown value takes the name of the first variable that holds it."""
    if isinstance(each.value, Unresolved) and each.value.name[:1] in ("", ".", "("):
        return each._replace(value=replace(each.value, name=name))
    return each


class Namespaces:
    def __init__(self, resolver: Evaluator, loadability: Loadability) -> None:
        self._resolver, self._modules, self._loadability = resolver, resolver.modules, loadability
        self._patches_by_name: dict[str, list[tuple[model.Patch, Definition]]] = {}

    def _starring(self, module: Definition, name: str) -> list[model.Star]:
        """The star imports that bring a name after the module has last set it."""
        last_set = max((binding.line for binding in module.body.bindings.get(name, ())), default=0)
        return [
            star for star in module.body.stars if star.line > last_set and name in self._modules.star_names(star.module)
        ]

    def _starred(self, module: Definition, star: model.Star, name: str) -> list[Maybe]:
        """From the modules that set the name themselves, so that stars in circles ask nothing twice."""
        sources = sorted(self._modules.star_sources(star.module) - {module.name}, key=lambda each: each != star.module)
        holders = [each for each in filter(None, map(self._modules.get, sources)) if name in each.body.names]
        if len(holders) != 1:
            return self.imported(star.module, name)
        return self.imported(holders[0].name, name)

    def _globals(self, module: Definition, name: str) -> Iterator[Maybe]:
        body, frame = module.body, self._resolver.frame(module)
        stars = [] if name in body.seen else self._starring(module, name)
        for star in reversed(stars):
            standing = self._resolver.logic.standing(star.guard, frame)
            outer = Maybe(Unbound(), standing.condition, ruled_out=standing.ruled_out)
            yield from map(outer.then, self._starred(module, star, name))
            if not star.guard.conditions and not star.guard.handlers:
                break
        else:
            yield from self._resolver.evaluate(body.names[name], frame) if name in body.names else ()
        if name not in body.seen:
            yield from self.patched(Module(module.name), name)

    def _global(self, module: Definition, name: str) -> list[Maybe]:
        return self._resolver.memo.answer((module, name), lambda: self._globals(module, name))

    def _patches_of(self, name: str) -> list[tuple[model.Patch, Definition]]:
        """Whoever their owner is."""
        if name not in self._patches_by_name:
            mention = "" if name == ANY_NAME else name
            scopes = (each for module in self._modules.patching(name) for each in module.walk(mention))
            self._patches_by_name[name] = [
                (patch, scope)
                for scope in scopes
                for patch in scope.body.patches
                if patch.name == name and not isinstance(patch.owner, model.Parameter)
            ]
        return self._patches_by_name[name]

    def _patches(self, owner: Module | Class, name: str) -> Iterator[tuple[model.Patch, Definition]]:
        for patch, definition in self._patches_of(name):
            found = self._resolver.evaluate(patch.owner, self._resolver.frame(definition))
            if any(each.value == owner for each in found):
                yield patch, definition

    def patched(self, owner: Module | Class, name: str) -> Iterator[Maybe]:
        """What other code assigns to an attribute of a module or class."""
        for patch, definition in self._patches(owner, name):
            is_own = owner == Module(definition.module.name)
            ruled_out = self._resolver.setting.excludes_package(definition.name.partition(".")[0])
            for each in self._resolver.evaluate(patch.value, self._resolver.frame(definition)):
                if not is_own:
                    each = each._replace(condition=f"set by {definition.name}", ruled_out=ruled_out or each.ruled_out)
                yield each

    def _why_open(self, module: Definition) -> str:
        def starred(name: str) -> list[str]:
            found = self._modules.get(name)
            return [star.module for star in found.body.stars] if found and not found.was_imported else []

        for name in sorted(closure([module.name], starred), key=lambda each: (each != module.name, each)):
            found = self._modules.get(name)
            if found is None:
                return f"it may come from {name}, which was not scanned"
            why = "" if found.was_imported else found.why_open
            if why:
                return f"{name} may have it: {why}"
        return ""

    def _absence(self, module: Definition, name: str, error: Any, passed_over: list[Maybe]) -> list[Maybe]:
        """`passed_over` are the values that it would have had on another platform."""
        full, others = f"{module.name}.{name}", _bound_only(passed_over)
        asks_getattr = error not in ("NameError", "ModuleNotFoundError")  # `import a.b` looks for a file
        if asks_getattr and "__getattr__" in module.body.names:
            # What a type checker is told, `__getattr__` makes good.
            declared = [each._replace(ruled_out="") for each in others]
            return declared or [Maybe(Unresolved(full, f"{module.name} has a __getattr__", "unscanned"))]
        why = self._why_open(module)
        if why:
            return [
                *others,
                Maybe(Unresolved(full, why, "unscanned", module.file if is_shared_object_name(module.file) else None)),
            ]
        for _, setter in () if module.was_imported else self._patches(Module(module.name), ANY_NAME):
            return [*others, Maybe(Unresolved(full, f"{setter.name} sets names in {module.name}", "unscanned"))]
        if name.startswith("__"):
            return [Maybe(Unresolved(full, values.RUN_TIME, "minor"))]
        why = next((each.ruled_out for each in others), "")
        return [*others, Maybe(Missing(full, error, proof=Absent(read_whole=(module.file,)), unset_because=why))]

    def free_name(self, module: Definition, name: str) -> list[Maybe]:
        """A global, as the module's own code finds it."""
        if name == "__name__":
            return [Maybe(Constant(module.name, "it is imported, and not run as a program"))]
        if name not in module.body.names and not module.body.stars and hasattr(builtins, name):
            return [Maybe(External(f"builtins.{name}"))]
        found = self._global(module, name)
        if _is_bound(found):
            return [_labelled(each, name) for each in _bound_only(found)]
        if f"{module.name}.{name}" in self._modules.rows:  # importing a submodule binds it in its package
            return [self._module(f"{module.name}.{name}")]
        if hasattr(builtins, name):
            return [Maybe(External(f"builtins.{name}"))]
        outside = [star.module for star in module.body.stars if star.module not in self._modules.rows]
        if outside:
            return [Maybe(External(f"{outside[-1]}.{name}"))]
        return self._absence(module, name, "NameError", found)

    def binds(self, module_name: str, name: str) -> bool:
        return name in self._modules.names(module_name) or any(self._patches(Module(module_name), name))

    def member(self, module_name: str, name: str, error: str = "AttributeError") -> list[Maybe]:
        module = self._modules.get(module_name)
        assert module
        special = self._resolver.frameworks.member(module_name, name)
        if special:
            return special
        found = self._global(module, name)
        # `from . import sub`, whose name comes back by a star, asks for itself.
        is_circular = values.live(found) == [values.Data()] and f"{module_name}.{name}" in self._modules.rows
        if self._modules.is_listed(module_name) and values.live(found) == [values.ANY_VALUE.value]:
            return [
                Maybe(Unresolved(f"{module_name}.{name}", f"only a listing of {module_name} was scanned", "unscanned"))
            ]
        if _is_bound(found) and not is_circular:
            return [_labelled(each, f"{module_name}.{name}") for each in _bound_only(found)]
        # A package's submodules come with its star.
        for package in (module_name, *(star.module for star in module.body.stars)):
            if f"{package}.{name}" in self._modules.rows:
                return [self._module(f"{package}.{name}")]
        return self._absence(module, name, error, found)

    def _module(self, name: str) -> Maybe:
        """One that cannot load is missing, so that a guard around its import counts."""
        file = self._modules.compiled_file(name)
        if file and self._loadability.of_module(file):
            return Maybe(Missing(name, "ImportError", proof=Absent(read_whole=(file,))))
        return Maybe(Module(name))

    def _is_absent_outside(self, name: str) -> bool:
        known = self._resolver.neighbours.get(name)
        return known is not None and known.kind.startswith("absent") and not any(self._set_outside(name))

    def _set_outside(self, dotted: str) -> Iterator[Definition]:
        """The stack's modules that supply a name which another package lacks."""
        name = dotted.rpartition(".")[2]
        yield from self._modules.patching(name)
        if self._resolver.neighbours[dotted].kind == "absent module":
            yield from self._modules.mentioning("sys.modules[", dotted)

    def outside(self, name: str, error: Any) -> Maybe:
        """In a package that is not read whole."""
        parts = name.split(".")
        for absent in filter(self._is_absent_outside, (".".join(parts[:end]) for end in range(2, len(parts) + 1))):
            proof = Absent(read_whole=(self._resolver.neighbours[absent].file or absent,))
            return Maybe(Missing(absent, error, proof=proof, path=name.removeprefix(absent)))
        return Maybe(External(name))

    def module(self, name: str) -> list[Maybe]:
        if name in self._modules.rows:
            return [self._module(name)]
        if name.partition(".")[0] not in self._modules.rows:
            return [self.outside(name, "ModuleNotFoundError")]
        source, _, last = name.rpartition(".")
        if self._modules.is_listed(source):  # dir() shows a submodule only once it is imported
            return [Maybe(Unresolved(name, f"only a listing of {source} was scanned", "unscanned"))]
        return self.imported(source, last, "ModuleNotFoundError")

    def imported(self, source: str, name: str, error: str = "ImportError") -> list[Maybe]:
        def step(value: Value) -> list[Maybe]:
            if isinstance(value, Module):
                return self.member(value.name, name, error)
            if isinstance(value, External) and self._is_absent_outside(f"{value.name}.{name}"):
                return [self.outside(f"{value.name}.{name}", error)]
            return self._resolver.attribute(value, name)

        return list(values.through(self.module(source), step))

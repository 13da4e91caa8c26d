"""Resolve imports and module globals, including names from star imports and monkey patches."""

import builtins
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ixprobe import profiles
from ixprobe.analysis.python import values
from ixprobe.analysis.python.evaluator import Evaluator
from ixprobe.analysis.python.loadability import Loadability
from ixprobe.analysis.python.values import Class, Constant, External, Maybe, Missing, Module, Unbound, Unresolved, Value
from ixprobe.findings.lookup import Absent
from ixprobe.formats.python import model
from ixprobe.formats.python.model import ANY_NAME, Definition
from ixprobe.support.graphs import closure
from ixprobe.support.paths import is_shared_object_name


def _is_bound(options: list[Maybe]) -> bool:
    return any(not isinstance(value, Unbound) for value in values.live(options))


def _bound_only(options: list[Maybe]) -> list[Maybe]:
    return [option for option in options if not isinstance(option.value, Unbound)]


def _imports_from(module: Definition, source: Definition, name: str) -> bool:
    """Tell whether a module's name is bound by `from source import name`."""
    value = module.body.names[name]
    return isinstance(value, model.ImportFrom) and (value.module, value.name) == (source.name, name)


def _name_if_anonymous(option: Maybe, name: str) -> Maybe:
    """Give an unresolved value that has no name the name of the variable that holds it."""
    if isinstance(option.value, Unresolved) and option.value.name[:1] in ("", ".", "("):
        return option._replace(value=replace(option.value, name=name))
    return option


class Namespaces:
    """The resolver's rules for modules and their globals."""

    def __init__(self, resolver: Evaluator, loadability: Loadability) -> None:
        self._resolver = resolver
        self._modules = resolver.modules
        self._loadability = loadability
        self._patches_by_name: dict[str, list[tuple[model.Patch, Definition]]] = {}

    def _star_imports_binding(self, module: Definition, name: str) -> list[model.Star]:
        """Return the star imports that bind a name after the module's own last assignment to it."""
        last_set = max((binding.line for binding in module.body.bindings.get(name, ())), default=0)
        return [
            star for star in module.body.stars if star.line > last_set and self._modules.star_brings(star.module, name)
        ]

    def _import_through_star(self, module: Definition, star: model.Star, name: str) -> list[Maybe]:
        """Return the values that a star import gives a name.

        If exactly one module defines the name, go straight to it, so that circular star imports cause no cycle.
        """
        sources = self._modules.star_sources(star.module) - {module.name}
        defining_modules = []
        for source_name in sorted(sources, key=lambda source_name: source_name != star.module):
            source = self._modules.get(source_name) if self._modules.may_define(source_name, name) else None
            if source and name in source.body.names:
                defining_modules.append(source)
        submodule = f"{module.name}.{name}"
        if submodule in self._modules.rows and all(_imports_from(source, module, name) for source in defining_modules):
            return [self._scanned_module(submodule)]  # the star only brings back the package's own submodule
        if len(defining_modules) != 1:
            return self.imported(star.module, name)
        return self.imported(defining_modules[0].name, name)

    def _is_replaced_by_our_plugin(self, module: Definition, name: str) -> bool:
        """Tell whether the plug-in of `bind` sets a global. It does so in every process, before any model runs."""
        if profiles.PLUGIN_PACKAGE not in self._modules.rows:
            return False
        patching = (scope.name for _, scope in self._patches(Module(module.name), name))
        return any(scope.partition(".")[0] == profiles.PLUGIN_PACKAGE for scope in patching)

    def _compute_global(self, module: Definition, name: str) -> Iterator[Maybe]:
        """Yield the values of a global: from star imports, from the module's own code, and from monkey patches."""
        body = module.body
        frame = self._resolver.frame(module)
        if name not in body.seen and self._is_replaced_by_our_plugin(module, name):
            yield from self.patched(Module(module.name), name)
            return
        # If the scan saw the value after importing the module, it already reflects star imports and patches.
        stars = [] if name in body.seen else self._star_imports_binding(module, name)
        for star in reversed(stars):
            standing = self._resolver.logic.standing(star.guard, frame)
            branch = Maybe(Unbound(), standing.condition, ruled_out=standing.ruled_out)
            yield from map(branch.then, self._import_through_star(module, star, name))
            if not star.guard.conditions and not star.guard.handlers:
                break  # an unconditional star import overrides every earlier binding
        else:
            if name in body.names:
                yield from self._resolver.evaluate(body.names[name], frame)
        if name not in body.seen:
            yield from self.patched(Module(module.name), name)

    def _global(self, module: Definition, name: str) -> list[Maybe]:
        return self._resolver.memo.answer((module, name), lambda: self._compute_global(module, name))

    def _patches_named(self, name: str) -> list[tuple[model.Patch, Definition]]:
        """Return each assignment `owner.name = ...` with its scope, for any owner that is not a parameter."""
        if name not in self._patches_by_name:
            self._patches_by_name[name] = list(self._find_patches(name))
        return self._patches_by_name[name]

    def _find_patches(self, name: str) -> Iterator[tuple[model.Patch, Definition]]:
        mention = "" if name == ANY_NAME else name
        for module in self._modules.patching(name):
            for scope in module.walk(mention):
                for patch in scope.body.patches:
                    if patch.name == name and not isinstance(patch.owner, model.Parameter):
                        yield patch, scope

    def _patches(self, owner: Module | Class, name: str) -> Iterator[tuple[model.Patch, Definition]]:
        """Yield each assignment that may set this attribute of this owner, with its scope."""
        for patch, scope in self._patches_named(name):
            targets = self._resolver.evaluate(patch.owner, self._resolver.frame(scope))
            if any(target.value == owner for target in targets):
                yield patch, scope

    def patched(self, owner: Module | Class, name: str) -> Iterator[Maybe]:
        """Yield the values that monkey patches assign to an attribute of a module or class."""
        for patch, scope in self._patches(owner, name):
            patches_own_module = owner == Module(scope.module.name)
            ruled_out = self._resolver.setting.excludes_package(scope.name.partition(".")[0])
            for option in self._resolver.evaluate(patch.value, self._resolver.frame(scope)):
                if not patches_own_module:
                    option = option._replace(condition=f"set by {scope.name}", ruled_out=ruled_out or option.ruled_out)
                yield option

    def patched_by_plugins(self, owner: Module | Class, name: str) -> list[Maybe]:
        """Return the values that the plug-ins which the framework loads assign to an attribute."""
        setting = self._resolver.setting
        packages = {module.partition(".")[0] for module in self._modules.names_of_patching(name)}
        if not any(map(setting.surely_loads, packages)):
            return []
        options: list[Maybe] = []
        for patch, scope in self._patches(owner, name):
            if setting.surely_loads(scope.name.partition(".")[0]):
                options += self._resolver.evaluate(patch.value, self._resolver.frame(scope))
        return options

    def _why_names_are_incomplete(self, module: Definition) -> str:
        """Return the reason why a module may have names that the scan did not see, or "" if all are known."""

        def star_imported_by(name: str) -> list[str]:
            importer = self._modules.get(name)
            if importer is None or importer.was_imported:
                return []
            return [star.module for star in importer.body.stars]

        source_names = closure([module.name], star_imported_by)
        for name in sorted(source_names, key=lambda name: (name != module.name, name)):
            source = self._modules.get(name)
            if source is None:
                return f"it may come from {name}, which was not scanned"
            if source.why_open and not source.was_imported:
                return f"{name} may have it: {source.why_open}"
        return ""

    def _unbound_name(self, module: Definition, name: str, error: Any, options: list[Maybe]) -> list[Maybe]:
        """Return the result for a name that a module does not bind: `Missing` if that is proven, else `Unresolved`.

        `options` holds the values that the name would have on other platforms. They stay in the result.
        """
        dotted = f"{module.name}.{name}"
        elsewhere = _bound_only(options)
        # Python calls a module's `__getattr__` neither for the module's own globals nor for `import a.b`.
        calls_getattr = error not in ("NameError", "ModuleNotFoundError")
        if calls_getattr and "__getattr__" in module.body.names:
            # Assume that `__getattr__` supplies what the module declares under `if TYPE_CHECKING`.
            declared = [option._replace(ruled_out="") for option in elsewhere]
            return declared or [Maybe(Unresolved(dotted, f"{module.name} has a __getattr__", "unscanned"))]
        why_incomplete = self._why_names_are_incomplete(module)
        if why_incomplete:
            library = module.file if is_shared_object_name(module.file) else None
            return [*elsewhere, Maybe(Unresolved(dotted, why_incomplete, "unscanned", library))]
        if not module.was_imported:
            for _, setter in self._patches(Module(module.name), ANY_NAME):  # `setattr` with a computed name
                reason = f"{setter.name} sets names in {module.name}"
                return [*elsewhere, Maybe(Unresolved(dotted, reason, "unscanned"))]
        if name.startswith("__"):  # the interpreter sets `__file__` and the like
            return [Maybe(Unresolved(dotted, values.RUN_TIME, "minor"))]
        unset_because = elsewhere[0].ruled_out if elsewhere else ""
        missing = Missing(dotted, error, proof=Absent(read_whole=(module.file,)), unset_because=unset_because)
        return [*elsewhere, Maybe(missing)]

    def free_name(self, module: Definition, name: str) -> list[Maybe]:
        """Return the values of a global or builtin name, as the module's own code sees it."""
        if name == "__name__":
            return [Maybe(Constant(module.name, "it is imported, and not run as a program"))]
        if name not in module.body.names and not module.body.stars and hasattr(builtins, name):
            return [Maybe(External(f"builtins.{name}"))]
        options = self._global(module, name)
        if _is_bound(options):
            return [_name_if_anonymous(option, name) for option in _bound_only(options)]
        if f"{module.name}.{name}" in self._modules.rows:  # importing a submodule binds it in its package
            return [self._scanned_module(f"{module.name}.{name}")]
        if hasattr(builtins, name):
            return [Maybe(External(f"builtins.{name}"))]
        unscanned_stars = [star.module for star in module.body.stars if star.module not in self._modules.rows]
        if unscanned_stars:
            return [Maybe(External(f"{unscanned_stars[-1]}.{name}"))]
        return self._unbound_name(module, name, "NameError", options)

    def binds(self, module_name: str, name: str) -> bool:
        """Tell whether a module's code, a star import or a monkey patch sets this name, on any platform."""
        return name in self._modules.names(module_name) or any(self._patches(Module(module_name), name))

    def member(self, module_name: str, name: str, error: str = "AttributeError") -> list[Maybe]:
        """Return the values of a scanned module's attribute. `error` is the exception if it does not exist."""
        module = self._modules.get(module_name)
        assert module
        by_framework_rule = self._resolver.frameworks.member(module_name, name)
        if by_framework_rule:
            return by_framework_rule
        dotted = f"{module_name}.{name}"
        options = self._global(module, name)
        # `from . import sub` in a package looks up `sub` in that package again, directly or through a star import.
        # The cache answers such a cycle with plain data.
        is_circular = values.live(options) == [values.Data()] and dotted in self._modules.rows
        if self._modules.is_listed(module_name) and values.live(options) == [values.ANY_VALUE.value]:
            return [Maybe(Unresolved(dotted, f"only a listing of {module_name} was scanned", "unscanned"))]
        if _is_bound(options) and not is_circular:
            return [_name_if_anonymous(option, dotted) for option in _bound_only(options)]
        # A star import of a package also binds the submodules that the package has imported.
        for package in (module_name, *(star.module for star in module.body.stars)):
            if f"{package}.{name}" in self._modules.rows:
                return [self._scanned_module(f"{package}.{name}")]
        if name.startswith("_") and self._is_listed_without_private_names(module):
            return [Maybe(Unresolved(dotted, f"the listing of {module_name} leaves out private names", "unscanned"))]
        return self._unbound_name(module, name, error, options)

    def _is_listed_without_private_names(self, module: Definition) -> bool:
        """Tell whether a pasted `dir()` was filtered. A whole one has `__name__`, at least."""
        return self._modules.is_listed(module.name) and not any(name.startswith("_") for name in module.body.names)

    def _scanned_module(self, name: str) -> Maybe:
        """Return a module as a value. One that cannot load is `Missing`, so that a `try` around its import counts."""
        file = self._modules.compiled_file(name)
        if file and self._loadability.of_module(file):
            return Maybe(Missing(name, "ImportError", proof=Absent(read_whole=(file,))))
        return Maybe(Module(name))

    def _is_absent_from_dependency(self, name: str) -> bool:
        """Tell whether the scan found that a dependency lacks this name, and no scanned module supplies it."""
        known = self._resolver.neighbours.get(name)
        return known is not None and known.kind.startswith("absent") and not any(self._modules_supplying(name))

    def _modules_supplying(self, dotted: str) -> Iterator[Definition]:
        """Yield the scanned modules that may add this name to a dependency, by a patch or through `sys.modules`."""
        name = dotted.rpartition(".")[2]
        yield from self._modules.patching(name)
        if self._resolver.neighbours[dotted].kind == "absent module":
            yield from self._modules.mentioning("sys.modules[", dotted)

    def outside(self, name: str, error: Any) -> Maybe:
        """Resolve a name in a package that was not scanned in full: `Missing` if known absent, else `External`."""
        parts = name.split(".")
        for length in range(2, len(parts) + 1):
            prefix = ".".join(parts[:length])
            if self._is_absent_from_dependency(prefix):
                proof = Absent(read_whole=(self._resolver.neighbours[prefix].file or prefix,))
                return Maybe(Missing(prefix, error, proof=proof, path=name.removeprefix(prefix)))
        return Maybe(External(name))

    def module(self, name: str) -> list[Maybe]:
        """Return the result of importing the module with this dotted name."""
        if name in self._modules.rows:
            return [self._scanned_module(name)]
        if name.partition(".")[0] not in self._modules.rows:
            return [self.outside(name, "ModuleNotFoundError")]
        source, _, last = name.rpartition(".")
        if self._modules.is_listed(source):  # dir() shows a submodule only once it is imported
            return [Maybe(Unresolved(name, f"only a listing of {source} was scanned", "unscanned"))]
        return self.imported(source, last, "ModuleNotFoundError")

    def imported(self, source: str, name: str, error: str = "ImportError") -> list[Maybe]:
        """Return the values that `from source import name` binds."""

        def import_from(value: Value) -> list[Maybe]:
            if isinstance(value, Module):
                return self.member(value.name, name, error)
            if isinstance(value, External) and self._is_absent_from_dependency(f"{value.name}.{name}"):
                return [self.outside(f"{value.name}.{name}", error)]
            return self._resolver.attribute(value, name)

        return list(values.through(self.module(source), import_from))

"""Errors that only their traceback places: an undefined name, a None that is used, a stub, an object's attribute."""

import builtins
import re
from collections.abc import Iterator
from dataclasses import replace

from ixprobe import profiles
from ixprobe.analysis.causes.flavours import links_to_torch
from ixprobe.analysis.causes.python import AbsentAttribute, OnlyStub, SkippedImport, UndefinedName, remedy_for_import
from ixprobe.analysis.causes.unconfirmed import FromLog
from ixprobe.analysis.log_errors.install_errors import SETTLE_IT
from ixprobe.analysis.packages.inventory import Inventory
from ixprobe.analysis.python import values
from ixprobe.analysis.python.chains import file_of
from ixprobe.analysis.python.diagnosis import Diagnosis
from ixprobe.analysis.python.graph import Graph
from ixprobe.findings.problem import Fault, Site
from ixprobe.formats.logs import LoggedError
from ixprobe.formats.python import model
from ixprobe.formats.python.model import Definition
from ixprobe.support import paths
from ixprobe.support.similarity import closest
from ixprobe.support.text import some


def _sites_binding(scope: Definition, name: str) -> Iterator[model.ImportSite]:
    bindings = scope.body.bindings.get(name, ())
    imported = {
        each.line for each in bindings if isinstance(model.unguarded(each.value), model.Import | model.ImportFrom)
    }
    bound = [model.unguarded(each.value) for each in bindings]
    on_its_lines = [site for site in scope.body.imports if site.line in imported]
    yield from [site for site in on_its_lines if site.value in bound] or on_its_lines
    # A name that is computed from an import, in the same block, shares its fate.
    yield from (site for each in bindings for site in scope.body.imports if site.guard is each.guard)


def _dotted(value: model.Expression) -> str:
    assert isinstance(value, model.Import | model.ImportFrom)
    return value.module


def _set_only_if(scope: Definition, name: str, binding: model.Binding) -> Fault:
    conditions = " and ".join(each.text for each in binding.guard.conditions if each.text)
    return FromLog(
        cause="undefined-name",
        severity="error",
        subject=f"{scope.module.name}.{name}",
        observation=f"{name} is set only if {conditions}",
        next_step=f"make `{conditions}` hold, or turn off the feature that needs {name}",
        about=scope.module.name,
        sites=(Site(scope.module.file, binding.line),),
    )


class FrameErrors:
    def __init__(self, graph: Graph) -> None:
        self._graph, self._diagnosis = graph, Diagnosis(graph)
        self._inventory = Inventory.of(graph.report)

    def _module_at(self, frame: Site) -> Definition | None:
        """A log may come from another mount, so the path is also compared from the package's folder on."""
        rows = [row for row in self._graph.modules.rows.values() if row.file.endswith(frame.path.rpartition("/")[2])]
        for row in sorted(rows, key=lambda row: row.file != frame.path):
            inner = "/".join(row.file.split("/")[-(row.module.count(".") + 1 + row.file.endswith("__init__.py")) :])
            if f"/{frame.path}".endswith(f"/{inner}"):
                return self._graph.modules.get(row.module)
        return None

    def _function_at(self, frame: Site) -> Definition | None:
        scope = self._module_at(frame)
        while scope:
            around = [each for each in scope.body.inner if each.span[0] <= (frame.line or 0) <= each.span[1]]
            if not around:
                return scope
            scope = around[-1]
        return None

    def _load_faults(self, module: str) -> list[Fault]:
        """Of the compiled modules of its distribution."""
        owner = self._inventory.owner_of_module(module)
        if owner is None or owner.name == profiles.tensor_library().package:
            return self._diagnosis.of_unusable_module(module)
        own = (each for each in self._graph.report.libraries if self._inventory.owner_of_path(each.path) is owner)
        compiled = [each.path for each in own if self._graph.report.module_names(each)]
        named = [path for path in compiled if paths.module_stem(path) in module.split(".")]
        is_the_whole_package = "." not in module or not self._graph.modules.get(module.partition(".")[0])
        tried = named or (compiled if is_the_whole_package or owner.name not in profiles.packages().api else [])
        return next(filter(None, map(self._graph.loadability.errors, tried)), [])

    def _why_it_failed(self, site: model.ImportSite, scope: Definition) -> list[Fault] | str:
        """The faults that it follows from, or else the reason in words."""
        resolver, module = self._graph.resolver, _dotted(site.value)
        found = values.live(resolver.evaluate(site.value, resolver.frame(scope)))
        package = module.partition(".")[0]
        if resolver.setting.is_installed(package) is False:
            return f"{package} is not installed"
        inner = f"{module}.{site.value.name}" if isinstance(site.value, model.ImportFrom) else module
        load_faults = self._load_faults(inner)
        missing = [value for value in found if isinstance(value, values.Missing)]
        return load_faults or (f"{missing[0].name} does not exist" if missing else "")

    def _of_skipped_import(self, scope: Definition, name: str, site: model.ImportSite) -> list[Fault]:
        standing = self._graph.resolver.logic.standing(site.guard, self._graph.resolver.frame(scope))
        where, module = f"{file_of(scope)}:{site.line}", _dotted(site.value)
        # An earlier import in the same `try` may be the one that raised.
        together = [each for each in scope.body.imports if each.guard is site.guard and each.line <= site.line]
        failing = ((each, self._why_it_failed(each, scope)) for each in (together if site.guard.handlers else [site]))
        culprit, why = next((pair for pair in failing if pair[1]), (site, ""))
        if isinstance(why, list):
            return [
                replace(fault, notes=(f"so the import at {where} fails in silence, and {name} is not set",))
                for fault in why
            ]
        conditions = " and ".join(each.text for each in site.guard.conditions if each.text)
        remedy = remedy_for_import(_dotted(culprit.value))
        if not why and conditions:
            why = standing.ruled_out or f"it is imported only if {conditions}"
            remedy = f"make `{conditions}` hold, or turn off the feature that needs {name}"
            installed = self._inventory.owner_of_module(module)
            if installed:
                remedy += f"; it may refuse the installed {installed.name} {installed.version}"
        fault = SkippedImport(
            dotted=f"{scope.module.name}.{name}",
            imported=_dotted(culprit.value),
            why=why or "its error was caught",
            remedy=remedy,
            sites=(Site(scope.module.file, site.line),),
            notes=(f"the import is at {where}" + (f", under `{conditions}`" if conditions else ""),),
        )
        return [fault if why or module != fault.imported else replace(fault, severity="unknown")]

    def _of_name(self, scope: Definition | None, name: str) -> list[Fault]:
        while scope:
            for site in _sites_binding(scope, name):
                if site.guard.conditions or site.guard.handlers:
                    return self._of_skipped_import(scope, name, site)
            for binding in scope.body.bindings.get(name, ()):
                if any(each.text for each in binding.guard.conditions):
                    return [_set_only_if(scope, name, binding)]
            scope = scope.parent
        return []

    def name(self, error: LoggedError, frames: list[Site]) -> list[Fault]:
        scope = self._function_at(frames[-1]) if frames else None
        if scope is None:
            return []
        skipped = self._of_name(scope, error.name)
        found = values.live(self._graph.resolver.namespaces.free_name(scope.module, error.name))
        if skipped or not all(isinstance(each, values.Missing) for each in found):
            return skipped
        similar = closest(error.name, self._graph.modules.names(scope.module.name))
        return [UndefinedName(dotted=f"{scope.module.name}.{error.name}", similar=tuple(similar))]

    def none(self, frames: list[Site]) -> list[Fault]:
        """Only where a failed import leaves None in a name's place."""
        scope = self._function_at(frames[-1]) if frames else None
        if scope is None:
            return []
        line = "".join(self._graph.modules.source(scope.module.name, frames[-1].line or 0, frames[-1].line or 0))
        used = re.findall(r"(?<![\w.])(\w+)(?=[.(])", line)
        faults = (fault for name in used for fault in self._of_name(scope, name))
        return [fault for fault in faults if not isinstance(fault, FromLog)][:1]

    def refusal(self, error: LoggedError, frames: list[Site]) -> list[Fault]:
        """A package raises in its own words. That is ours if nothing that it has compiled for torch loads."""
        owner = self._inventory.owner_of_path(frames[-1].path) if frames else None
        if owner is None or owner.name == profiles.tensor_library().package:
            return []
        own = (each for each in self._graph.report.libraries if self._inventory.owner_of_path(each.path) is owner)
        errors = [self._graph.loadability.errors(each.path) for each in own if links_to_torch(each)]
        if not errors or not all(errors):
            return []
        return [replace(fault, notes=(f"so {owner.name} runs without its compiled code",)) for fault in errors[0]]

    def _real_ones(self, stub: Definition) -> list[str]:
        owner = stub.parent
        if owner is None or not owner.is_class:
            return []
        prefix = stub.short_name.rpartition("_")[0] or stub.short_name
        beside = [each for each in owner.body.inner if each.short_name.startswith(prefix)]
        below = [each for sub in self._graph.resolver.classes.subclasses(owner) for each in sub.body.inner]
        overriding = [each for each in below if each.short_name == stub.short_name]
        real = (each for each in (*overriding, *beside) if each.is_function and not each.body.is_stub)
        return [".".join(each.name.split(".")[-2:]) for each in real]

    def stub(self, frames: list[Site]) -> list[Fault]:
        function = self._function_at(frames[-1]) if frames else None
        if function is None or not function.body.is_stub:
            return []
        real, setting = self._real_ones(function), self._graph.resolver.setting
        notes = [f"implemented in: {some(real)}"] if real else []
        plugin = setting.plugin.distribution if setting.plugin else "none is installed"
        notes.append(f"the platform is {setting.platform.value or 'not known'}; its plug-in: {plugin}")
        return [OnlyStub(dotted=function.name, notes=tuple(notes))]

    def _classes_named(self, name: str) -> list[Definition]:
        found = (each for dotted in self._graph.classes_named(name) for each in values.live(self._graph.named(dotted)))
        return list(dict.fromkeys(each.definition for each in found if isinstance(each, values.Class)))

    def _members(self, owner: Definition) -> set[str]:
        classes = self._graph.resolver.classes.scanned_order(owner)
        fields = (name for each in classes for method in each.body.inner for name in method.body.fields)
        return {*fields, *(name for each in classes for name in each.body.names)}

    def member(self, error: LoggedError) -> list[Fault]:
        """The log shows that no base or `__getattr__` supplied it, so the source need only agree."""
        classes = [] if hasattr(builtins, error.owner) else self._classes_named(error.owner)
        lacking = [each for each in classes if error.name not in self._members(each)]
        for owner in lacking[:1]:
            similar = tuple(f"{owner.name}.{each}" for each in closest(error.name, self._members(owner)))
            return [AbsentAttribute(dotted=f"{owner.name}.{error.name}", similar=similar)]
        for owner in classes[:1]:
            name = f"{owner.name}.{error.name}"
            observation = f"{owner.short_name} does set {error.name} in this stack, though perhaps not on every way"
            return [FromLog(cause="attribute", subject=name, observation=observation, next_step=SETTLE_IT, about=name)]
        return []

"""Explain errors that make sense only with the source that their traceback points to.

These are a NameError, a use of None, a NotImplementedError, a package's own ImportError, and a missing member.
"""

import builtins
from collections.abc import Iterator
from dataclasses import replace

from ixprobe import profiles
from ixprobe.analysis.causes.flavours import links_to_torch
from ixprobe.analysis.causes.python import AbsentAttribute, OnlyStub, SkippedImport, UndefinedName, remedy_for_import
from ixprobe.analysis.causes.unconfirmed import FromLog
from ixprobe.analysis.log_errors import failing_line
from ixprobe.analysis.log_errors.install_errors import SETTLE_IT
from ixprobe.analysis.packages.inventory import Inventory
from ixprobe.analysis.python import values
from ixprobe.analysis.python.chains import file_of
from ixprobe.analysis.python.diagnosis import Diagnosis
from ixprobe.analysis.python.graph import Graph
from ixprobe.analysis.root_causes.version_fixes import VersionFixes
from ixprobe.findings.problem import Fault, Fix, Site
from ixprobe.formats.logs import LoggedError
from ixprobe.formats.python import model
from ixprobe.formats.python.model import Definition
from ixprobe.report.model import Installed, Library
from ixprobe.support import paths
from ixprobe.support.similarity import closest
from ixprobe.support.text import some


def _sites_binding(scope: Definition, name: str) -> Iterator[model.ImportSite]:
    """Yield the imports that a name depends on: first those that bind it, and then the others in the same block."""
    bindings = scope.body.bindings.get(name, ())
    bound_values = [model.unguarded(binding.value) for binding in bindings]
    import_lines = {
        binding.line
        for binding in bindings
        if isinstance(model.unguarded(binding.value), model.Import | model.ImportFrom)
    }
    on_those_lines = [site for site in scope.body.imports if site.line in import_lines]
    exact = [site for site in on_those_lines if site.value in bound_values]
    yield from exact or on_those_lines
    # A name that is computed from an import in the same block is also left unset when that import fails.
    for binding in bindings:
        yield from (site for site in scope.body.imports if site.guard is binding.guard)


def _imported_module(value: model.Expression) -> str:
    assert isinstance(value, model.Import | model.ImportFrom)
    return value.module


def _conditional_name_fault(scope: Definition, name: str, binding: model.Binding) -> Fault:
    """Return the fault for a name that is assigned only under an `if`."""
    conditions = failing_line.condition_text(binding.guard)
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
    """The rules that look up an error's traceback frame or class in the scanned source."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._diagnosis = Diagnosis(graph)
        self._inventory = Inventory.of(graph.report)

    def _libraries_of(self, owner: Installed) -> Iterator[Library]:
        """Yield the scanned libraries that belong to a distribution."""
        for library in self._graph.report.libraries:
            if self._inventory.owner_of_path(library.path) is owner:
                yield library

    def _extensions_behind(self, module: str, owner: Installed) -> list[str]:
        """Return the paths of the distribution's compiled modules that importing `module` is likely to load."""
        compiled = [library.path for library in self._libraries_of(owner) if self._graph.report.module_names(library)]
        named = [path for path in compiled if paths.module_stem(path) in module.split(".")]
        is_the_whole_package = "." not in module or not self._graph.modules.get(module.partition(".")[0])
        if named:
            return named
        if is_the_whole_package or owner.name not in profiles.packages().api:
            return compiled
        return []

    def _load_faults(self, module: str) -> list[Fault]:
        """Return the load errors of the first compiled module that importing `module` would fail on."""
        owner = self._inventory.owner_of_module(module)
        if owner is None or owner.name == profiles.tensor_library().package:
            return self._diagnosis.of_unusable_module(module)
        for path in self._extensions_behind(module, owner):
            errors = self._graph.loadability.errors(path)
            if errors:
                return errors
        return []

    def _why_import_fails(self, site: model.ImportSite, scope: Definition) -> list[Fault] | str:
        """Return the load faults that make an import fail, or else the reason as text, which is empty if unknown."""
        resolver = self._graph.resolver
        module = _imported_module(site.value)
        imported = values.live(resolver.evaluate(site.value, resolver.frame(scope)))
        package = module.partition(".")[0]
        if resolver.setting.is_installed(package) is False:
            return f"{package} is not installed"
        full_name = f"{module}.{site.value.name}" if isinstance(site.value, model.ImportFrom) else module
        load_faults = self._load_faults(full_name)
        if load_faults:
            return load_faults
        for value in imported:
            if isinstance(value, values.Missing):
                return f"{value.name} does not exist"
        return ""

    def _failing_import(self, site: model.ImportSite, scope: Definition) -> tuple[model.ImportSite, list[Fault] | str]:
        """Return the import that kept `site` from binding its name, and why it fails; or `site` and an empty reason."""
        suspects = [site]
        if site.guard.handlers:  # an earlier import in the same `try` may be the one that raised
            suspects = [other for other in scope.body.imports if other.guard is site.guard and other.line <= site.line]
        for suspect in suspects:
            why = self._why_import_fails(suspect, scope)
            if why:
                return suspect, why
        return site, ""

    def _install_as_listed(self, scope: Definition, module: str) -> Fix | None:
        """Return the command that installs an absent package, if the importer lists it, as under an extra."""
        importer = self._inventory.owner_of_module(scope.module.name)
        package = module.partition(".")[0]
        if importer is None or self._graph.resolver.setting.is_installed(package) is not False:
            return None
        return VersionFixes(self._inventory).install_as_listed(package, importer)

    def _skipped_import_faults(self, scope: Definition, name: str, site: model.ImportSite) -> list[Fault]:
        """Explain why an import under `try` or `if` left a name unset."""
        standing = self._graph.resolver.logic.standing(site.guard, self._graph.resolver.frame(scope))
        where = f"{file_of(scope)}:{site.line}"
        module = _imported_module(site.value)
        culprit, why = self._failing_import(site, scope)
        if isinstance(why, list):
            consequence = f"so the import at {where} fails in silence, and {name} is not set"
            return [replace(fault, notes=(consequence,)) for fault in why]
        conditions = failing_line.condition_text(site.guard)
        remedy = remedy_for_import(_imported_module(culprit.value))
        if not why and conditions:
            why = standing.ruled_out or f"it is imported only if {conditions}"
            remedy = f"make `{conditions}` hold, or turn off the feature that needs {name}"
            installed = self._inventory.owner_of_module(module)
            if installed:
                remedy += f"; it may refuse the installed {installed.name} {installed.version}"
        note = f"the import is at {where}"
        if conditions:
            note += f", under `{conditions}`"
        fault = SkippedImport(
            dotted=f"{scope.module.name}.{name}",
            imported=_imported_module(culprit.value),
            why=why or "its error was caught",
            remedy=remedy,
            sites=(Site(scope.module.file, site.line),),
            notes=(note,),
        )
        fault = replace(fault, advice=self._install_as_listed(scope, fault.imported) or "")
        if why or module != fault.imported:
            return [fault]
        return [replace(fault, severity="unknown")]

    def _why_unbound(self, scope: Definition | None, name: str) -> list[Fault]:
        """Return the faults of a guarded import or assignment of the name, in this scope or an enclosing one."""
        while scope:
            for site in _sites_binding(scope, name):
                if site.guard.conditions or site.guard.handlers:
                    return self._skipped_import_faults(scope, name, site)
            for binding in scope.body.bindings.get(name, ()):
                if failing_line.condition_text(binding.guard):
                    return [_conditional_name_fault(scope, name, binding)]
            scope = scope.parent
        return []

    def name(self, error: LoggedError, frames: list[Site]) -> list[Fault]:
        """Explain a NameError: the name's import or assignment was skipped, or nothing defines it."""
        scope = failing_line.scope_of(self._graph, frames)
        if scope is None:
            return []
        skipped = self._why_unbound(scope, error.name)
        meanings = values.live(self._graph.resolver.namespaces.free_name(scope.module, error.name))
        if skipped or not all(isinstance(value, values.Missing) for value in meanings):
            return skipped
        similar = closest(error.name, self._graph.modules.names(scope.module.name))
        return [UndefinedName(dotted=f"{scope.module.name}.{error.name}", similar=tuple(similar))]

    def none(self, frames: list[Site]) -> list[Fault]:
        """Explain a use of None or `object`, but only where it stands in for a failed or skipped import."""
        scope = failing_line.scope_of(self._graph, frames)
        if scope is None:
            return []
        number = frames[-1].line or 0
        line = "".join(self._graph.modules.source(scope.module.name, number, number))
        faults: list[Fault] = []
        for name in failing_line.variables_used(line):
            faults += self._why_unbound(scope, name)
        return [fault for fault in faults if not isinstance(fault, FromLog)][:1]

    def refusal(self, error: LoggedError, frames: list[Site]) -> list[Fault]:
        """Explain an error that a package raises in its own words, if none of its torch extensions can load."""
        owner = self._inventory.owner_of_path(frames[-1].path) if frames else None
        if owner is None or owner.name == profiles.tensor_library().package:
            return []
        extensions = filter(links_to_torch, self._libraries_of(owner))
        errors = [self._graph.loadability.errors(library.path) for library in extensions]
        if not errors or not all(errors):
            return []
        return [replace(fault, notes=(f"so {owner.name} runs without its compiled code",)) for fault in errors[0]]

    def _implementations_of(self, stub: Definition) -> list[str]:
        """Return, as `Class.method`, the working methods that could stand in for a stub.

        They are its overrides in subclasses, and then its siblings, such as `forward_cuda` for `forward_oot`.
        """
        owner = stub.parent
        if owner is None or not owner.is_class:
            return []
        members = []
        for subclass in self._graph.resolver.classes.subclasses(owner):
            members += [member for member in subclass.body.inner if member.short_name == stub.short_name]
        prefix = stub.short_name.rpartition("_")[0] or stub.short_name
        members += [member for member in owner.body.inner if member.short_name.startswith(prefix)]
        methods = (member for member in members if member.is_function and not member.body.is_stub)
        return [".".join(method.name.split(".")[-2:]) for method in methods]

    def stub(self, frames: list[Site]) -> list[Fault]:
        """Explain a NotImplementedError from a function that does nothing but raise it."""
        function = failing_line.scope_of(self._graph, frames)
        if function is None or not function.body.is_stub:
            return []
        implementations = self._implementations_of(function)
        notes = [f"implemented in: {some(implementations)}"] if implementations else []
        setting = self._graph.resolver.setting
        plugin = setting.plugin.distribution if setting.plugin else "none is installed"
        notes.append(f"the platform is {setting.platform.value or 'not known'}; its plug-in: {plugin}")
        return [OnlyStub(dotted=function.name, notes=tuple(notes))]

    def _classes_named(self, name: str) -> list[Definition]:
        """Return the scanned classes with this name, in any module."""
        classes = []
        for dotted in self._graph.classes_named(name):
            for value in values.live(self._graph.named(dotted)):
                if isinstance(value, values.Class):
                    classes.append(value.definition)
        return list(dict.fromkeys(classes))

    def _members(self, owner: Definition) -> set[str]:
        """Return the names that a class and its scanned bases define, or that their methods set on `self`."""
        members: set[str] = set()
        for base in self._graph.resolver.classes.scanned_order(owner):
            members.update(base.body.names)
            for method in base.body.inner:
                members.update(method.body.fields)
        return members

    def member(self, error: LoggedError) -> list[Fault]:
        """Explain `'X' object has no attribute Y`.

        The log shows that no base class or `__getattr__` supplied it, so it is enough that the scanned source lacks it.
        """
        if hasattr(builtins, error.owner):
            return []
        classes = self._classes_named(error.owner)
        if not classes:
            return []
        lacking = [owner for owner in classes if error.name not in self._members(owner)]
        if lacking:
            owner = lacking[0]
            similar = tuple(f"{owner.name}.{member}" for member in closest(error.name, self._members(owner)))
            return [AbsentAttribute(dotted=f"{owner.name}.{error.name}", similar=similar)]
        owner = classes[0]
        name = f"{owner.name}.{error.name}"
        observation = f"{owner.short_name} does set {error.name} in this stack, though perhaps not on every way"
        return [FromLog(cause="attribute", subject=name, observation=observation, next_step=SETTLE_IT, about=name)]

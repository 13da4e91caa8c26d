"""Faults on a chain: a name, module or op that is not there, a call that does not fit, or nothing but stubs."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from ixprobe.analysis.lookups import ops
from ixprobe.analysis.packages import ownership
from ixprobe.analysis.python import names
from ixprobe.analysis.python.chains import Call, file_of
from ixprobe.analysis.python.graph import Graph
from ixprobe.analysis.python.leaves import Leaf
from ixprobe.analysis.python.values import SET_ONLY_ELSEWHERE
from ixprobe.findings.lookup import Absent
from ixprobe.findings.problem import Fault, Site
from ixprobe.formats.python.model import Guard, Import, ImportFrom, Succeeds, unguarded
from ixprobe.report import model
from ixprobe.support import paths
from ixprobe.support.similarity import closest, is_same_kind

_MOST_CALLS_SHOWN = 10
_MOST_SIMILAR = 4
_MOST_DEFINITIONS = 3


@dataclass(frozen=True, kw_only=True)
class NameFault(Fault):
    dotted: str
    similar: tuple[str, ...] = field(default=(), compare=False)

    def name(self) -> str:
        return self.dotted

    def nearest(self) -> list[str]:
        return list(self.similar)

    def to_change(self) -> str | None:
        return self.dotted

    def provider(self) -> str | None:
        return self.to_change()


@dataclass(frozen=True, kw_only=True)
class AbsentAttribute(NameFault):
    cause: str = "attribute"

    def summary(self) -> str:
        return f"{self.dotted} does not exist"

    def fix(self) -> str:
        if self.similar and self.similar[0].rpartition(".")[2] == self.dotted.rpartition(".")[2]:
            return f"take it from {self.similar[0].rpartition('.')[0]}, which has that name"
        if self.similar:
            return f"call {self.similar[0]} if it is what is meant, or guard the call with hasattr"
        return f"use a version of {self.dotted.partition('.')[0]} that has it, or guard the call with hasattr"


@dataclass(frozen=True, kw_only=True)
class LostOverride(NameFault):
    cause: str = "attribute"

    def summary(self) -> str:
        return f"{self.dotted} is gone, so the stack no longer calls its override"

    def fix(self) -> str:
        return "override the method that has taken its place"


@dataclass(frozen=True, kw_only=True)
class UndefinedName(NameFault):
    cause: str = "undefined-name"

    def summary(self) -> str:
        module, _, name = self.dotted.rpartition(".")
        return f"{module} uses the name {name}, and nothing there defines or imports it"

    def fix(self) -> str:
        module, _, name = self.dotted.rpartition(".")
        return f"import or define {name} in {module}"


def remedy_for_import(module: str) -> str:
    return f"make `import {module}` work, or turn off the feature that needs it"


def _hangs_on_an_import(guard: Guard) -> bool:
    """As against a test, which no working import would pass."""
    return bool(guard.handlers) or any(isinstance(each.test, Succeeds) for each in guard.conditions)


@dataclass(frozen=True, kw_only=True)
class SkippedImport(NameFault):
    """A name that is undefined, or None, because the import that binds it did not happen."""

    cause: str = "undefined-name"
    imported: str
    why: str
    remedy: str

    def summary(self) -> str:
        return f"{self.dotted.rpartition('.')[2]} is not set, since {self.imported} was not imported: {self.why}"

    def fix(self) -> str:
        return self.remedy

    def provider(self) -> str | None:
        return self.imported


@dataclass(frozen=True, kw_only=True)
class NotInstalled(NameFault):
    """A module's name need not be its distribution's, so none is guessed."""

    cause: str = "module"
    importer: str | None
    extras: tuple[str, ...] = ()  # what the importer offers that looks like it

    def summary(self) -> str:
        return f"no installed package has the module {self.dotted}"

    def fix(self) -> str:
        if self.extras:
            return f"install what {self.importer} lists for it: {', '.join(self.extras)}"
        if self.importer:
            return f"see in {self.importer}'s instructions which package has {self.dotted}; it declares none"
        return f"install the package that has {self.dotted}, or run the Python that has it"

    def to_change(self) -> str | None:
        return self.importer

    def provider(self) -> str | None:
        return self.dotted


@dataclass(frozen=True, kw_only=True)
class AbsentModule(NameFault):
    cause: str = "module"

    def summary(self) -> str:
        return f"{self.dotted} is absent from the copy that is imported"

    def fix(self) -> str:
        return f"see which copy of {self.dotted.partition('.')[0]} is imported, and reinstall it if it is the right one"


@dataclass(frozen=True, kw_only=True)
class StaleEntryPoint(NameFault):
    cause: str = "module"
    distribution: str

    def summary(self) -> str:
        return f"an entry point of {self.distribution} names {self.dotted}, which is not there"

    def fix(self) -> str:
        return f"reinstall {self.distribution}, or uninstall it"

    def to_change(self) -> str | None:
        return self.distribution


@dataclass(frozen=True, kw_only=True)
class AbsentOp(NameFault):
    cause: str = "op"
    library: str | None  # the one that serves its namespace

    def summary(self) -> str:
        if self.library:
            return f"{os.path.basename(self.library)} loads without registering {self.dotted}"
        return f"nothing registers {self.dotted}"

    def fix(self) -> str:
        if self.library:
            return "use a build that has the op, or do not call it on this stack"
        return "install a build that has the op, or the vendor's plug-in that replaces it"

    def to_change(self) -> str | None:
        return self.library or Fault.to_change(self)


@dataclass(frozen=True, kw_only=True)
class UnfitCall(NameFault):
    cause: str = "arguments"
    library: str | None
    is_overridden: bool = False

    def summary(self) -> str:
        if self.is_overridden:
            return f"an override does not take the arguments of {self.dotted}"
        return f"a call does not fit {self.dotted}"

    def fix(self) -> str:
        if self.is_overridden:
            return "give the override the parameters of the stack's method"
        return "change the call, or install the versions of both sides that were built together"

    def to_change(self) -> str | None:
        if "::" in self.dotted:
            return self.library or Fault.to_change(self)
        return self.dotted


@dataclass(frozen=True, kw_only=True)
class OnlyStub(NameFault):
    cause: str = "stub"
    is_abstract: bool = False

    def summary(self) -> str:
        if self.is_abstract:
            return f"{self.dotted} is abstract, and a subclass does not implement it"
        return f"{self.dotted} only raises NotImplementedError, and no other way leads on"

    def fix(self) -> str:
        return "install the plug-in or build that implements it, or choose a class that does"


class Diagnosis:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._report = graph.report

    def _of_unset_global(self, name: str, leaf: Leaf) -> Fault:
        """Where an import would have set it, that import is what the user can mend."""
        owner, _, last = name.rpartition(".")
        module = self._graph.modules.get(owner)
        bindings = module.body.bindings.get(last, []) if module else []
        bound = [unguarded(each.value) for each in bindings]
        imported = next((value.module for value in bound if isinstance(value, Import | ImportFrom)), None)
        if imported is None or not leaf.detail:
            return UndefinedName(dotted=name, similar=leaf.nearest, notes=tuple(filter(None, [leaf.detail])))
        why = leaf.detail.removeprefix(SET_ONLY_ELSEWHERE)
        remedy = "turn off the feature that needs it, or meet that condition"
        if any(_hangs_on_an_import(each.guard) for each in bindings):
            remedy = remedy_for_import(imported)
        return SkippedImport(dotted=name, imported=imported, why=why, remedy=remedy)

    def of_leaf(self, leaf: Leaf, calls: Sequence[Call]) -> list[Fault]:
        """For an end that raises."""
        name = ops.from_python_name(leaf.missing or leaf.name)
        is_op = "::" in name
        faults: list[Fault]
        if leaf.status == "stub":
            faults = [OnlyStub(dotted=name)]
        elif leaf.status != "missing":
            faults = [UnfitCall(dotted=name, library=leaf.library, notes=(str(leaf.detail),))]
        elif is_op:
            faults = self.of_op(name)
        elif leaf.error == "NameError":
            faults = [self._of_unset_global(name, leaf)]
        else:
            faults = self.of_name(name, as_module=leaf.error == "ModuleNotFoundError")
        return self.with_calls(faults, calls, name=leaf.name)

    def with_calls(self, faults: Iterable[Fault], calls: Sequence[Call], *, name: str) -> list[Fault]:
        calls = list(dict.fromkeys(calls))
        sites = tuple(Site(call.caller.module.file, call.line) for call in calls)
        shown = tuple(map(self._call_text, calls[:_MOST_CALLS_SHOWN]))
        copies = tuple(ownership.shadowed_copies(self._report, [name]))
        return [replace(each, sites=each.sites + sites, notes=shown + each.notes + copies) for each in faults]

    def _call_text(self, call: Call) -> str:
        source = "".join(self._graph.modules.source(call.caller.module.name, call.line, call.line)).strip()
        if not call.caller.is_function:
            return f"used at {file_of(call.caller)}:{call.line}: {source}"
        return f"called at {file_of(call.caller)}:{call.line}, in {call.caller.short_name}: {source}"

    def of_op(self, op: str) -> list[Fault]:
        failing = self._graph.compiled.failing_providers(op)
        if failing:
            return self.unregistered(op, self._graph.loadability.of_library(failing[0]))
        provider = next(iter(self._graph.ops.providers(op.partition("::")[0])), None)
        return [AbsentOp(dotted=op, library=provider, similar=tuple(self._graph.ops.nearest(op)))]

    @staticmethod
    def unregistered(op: str, load_faults: list[Fault]) -> list[Fault]:
        """The op is only a consequence."""
        return [replace(fault, notes=(f"so it cannot load, and {op} is not registered",)) for fault in load_faults]

    def of_name(self, name: str, *, as_module: bool = False) -> list[Fault]:
        """`as_module` where it is imported as one."""
        unusable = self.of_unusable_module(name)
        if unusable:
            return unusable
        if as_module or self._is_meant_as_module(name):
            similar = closest(name, self._graph.modules.rows.keys() - {name})
            return [AbsentModule(dotted=name, similar=tuple(similar))]
        return [AbsentAttribute(dotted=name, similar=tuple(self.similar_names(name)))]

    def _is_meant_as_module(self, name: str) -> bool:
        """`from pkg import x` and `pkg.x` do not say what x is, so that must not decide the cause."""
        last = name.rpartition(".")[2]
        scopes = (scope for module in self._graph.modules.mentioning(name) for scope in module.walk(last))
        imports = (site.value for scope in scopes for site in scope.body.imports)
        return any(isinstance(each, Import | ImportFrom) and paths.is_within(each.module, name) for each in imports)

    @cached_property
    def binaries(self) -> dict[str, str]:
        """The files that lie where a compiled module would, whichever Python they are for, by its dotted name."""
        found = {}
        for package in self._report.packages:
            top = self._graph.modules.get(package.name)
            folder = top.file.removesuffix("/__init__.py") if top else ""
            for library in self._report.libraries:
                if paths.module_suffix(library.path) and library.path.startswith(f"{folder}/"):
                    inner = os.path.dirname(library.path).removeprefix(folder).replace("/", ".")
                    found[f"{package.name}{inner}.{paths.module_stem(library.path)}"] = library.path
        return found

    def compiled_modules(self) -> list[str]:
        return sorted(self.binaries)

    def of_unusable_module(self, name: str) -> list[Fault]:
        """For a compiled module whose file is there."""
        loadability = self._graph.loadability
        file = self._graph.modules.compiled_file(name)
        if file:
            return loadability.of_module(file)
        file = self.binaries.get(name)
        if name in self._graph.modules.rows or file is None or paths.module_suffix(file) == ".so":
            return []
        # It is no module of this interpreter's, so it is another's.
        return loadability.errors(file)[:1]

    def stale_entry_points(self) -> Iterator[Fault]:
        python = self._report.section(model.Python)
        for plugin in python.plugins if python else ():
            name = self._absent_part(plugin)
            if name:
                yield StaleEntryPoint(dotted=name, distribution=plugin.distribution, sites=(Site(plugin.source),))

    def _absent_part(self, plugin: model.Plugin) -> str | None:
        if plugin.package not in self._graph.modules.rows:
            # The scan looked along the whole path, and left a gap if that proves nothing.
            is_unknown = any(gap.subject == plugin.package for gap in self._report.gaps("module"))
            return None if is_unknown else plugin.package
        module = plugin.target.partition(":")[0]
        if module in self._graph.modules.rows:
            name = plugin.target.replace(":", ".")
        else:
            name = module
        if isinstance(names.look_up(self._graph, name), Absent):
            return name
        return None

    def similar_names(self, name: str) -> list[str]:
        """In the same module, and then the same name elsewhere in the package."""
        owner, _, last = name.rpartition(".")
        others = (each for each in self._graph.modules.names(owner) - {last} if is_same_kind(last, each))
        beside = [f"{owner}.{each}" for each in closest(last, others)]
        rows = (row for row in self._graph.names_with(last) if row.kind != "import" and row.name != name)
        in_package = [row.name for row in rows if paths.is_within(row.name, owner.partition(".")[0])]
        elsewhere = closest(last, (each for each in in_package if is_same_kind(last, each.rpartition(".")[2])), 2)
        return list(dict.fromkeys([*self.definitions_named(name), *beside, *elsewhere]))[:_MOST_SIMILAR]

    def definitions_named(self, name: str) -> list[str]:
        """Where a name may have moved to: the modules of its package that define it, the nearest first."""
        package, last = name.partition(".")[0], name.rpartition(".")[2]
        rows = (row for row in self._graph.names_ending_in(last) if row.kind != "import" and row.name != name)
        same = (row.name for row in rows if paths.is_within(row.name, package))
        found = {each for each in same if each.rpartition(".")[0] in self._graph.modules.rows}
        if len(found) > _MOST_DEFINITIONS:  # every module has its logger
            return []
        return sorted(found, key=lambda each: (-len(set(each.split(".")) & set(name.split("."))), len(each), each))

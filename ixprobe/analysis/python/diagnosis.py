"""Find the fault behind an end of a call chain that raises: which name, module or op is at fault, and why."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from ixprobe.analysis.causes.python import (
    AbsentAttribute,
    AbsentModule,
    AbsentOp,
    OnlyStub,
    SkippedImport,
    StaleEntryPoint,
    UndefinedName,
    UnfitCall,
    remedy_for_import,
)
from ixprobe.analysis.lookups import ops
from ixprobe.analysis.packages import ownership
from ixprobe.analysis.python import names
from ixprobe.analysis.python.chains import Call, file_of
from ixprobe.analysis.python.graph import Graph
from ixprobe.analysis.python.leaves import Leaf
from ixprobe.findings.lookup import Absent
from ixprobe.findings.problem import Fault, Site
from ixprobe.formats.python.model import Guard, Import, ImportFrom, Succeeds, unguarded
from ixprobe.report import model
from ixprobe.support import paths
from ixprobe.support.similarity import closest, is_same_kind

_MOST_CALLS_SHOWN = 10
_MOST_SIMILAR = 4
_MOST_DEFINITIONS = 3


def _hangs_on_an_import(guard: Guard) -> bool:
    """As against a test, which no working import would pass."""
    return bool(guard.handlers) or any(isinstance(each.test, Succeeds) for each in guard.conditions)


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
        if imported is None or not leaf.unset_because:
            return UndefinedName(dotted=name, similar=leaf.nearest, notes=tuple(filter(None, [leaf.detail])))
        why = leaf.unset_because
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

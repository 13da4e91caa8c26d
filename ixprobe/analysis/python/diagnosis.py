"""Find the fault behind an end of a call chain that raises: which name, module or op is at fault, and why."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from ixprobe.analysis.causes.python import (
    AbsentAttribute,
    AbsentModule,
    AbsentOp,
    NotInstalled,
    OnlyStub,
    RaisesOnImport,
    SkippedImport,
    StaleEntryPoint,
    UndefinedName,
    UnfitCall,
    remedy_for_import,
)
from ixprobe.analysis.lookups import ops
from ixprobe.analysis.packages import ownership
from ixprobe.analysis.packages.inventory import Inventory
from ixprobe.analysis.python import names
from ixprobe.analysis.python.chains import Call, file_of
from ixprobe.analysis.python.graph import Graph
from ixprobe.analysis.python.importing import with_parents
from ixprobe.analysis.python.leaves import Leaf
from ixprobe.findings.lookup import Absent
from ixprobe.findings.problem import Fault, Site
from ixprobe.formats.python.model import Definition, Guard, Import, ImportFrom, Succeeds, unguarded
from ixprobe.report import model
from ixprobe.report.model import WORKING_DIRECTORY
from ixprobe.report.tables import PythonName
from ixprobe.support import paths
from ixprobe.support.similarity import closest, is_same_kind

_MOST_CALLS_SHOWN = 10
_MOST_SIMILAR = 4
_MOST_DEFINITIONS = 3


def _depends_on_a_try(guard: Guard) -> bool:
    """Tell whether code is inside a `try`, or runs according to whether the body of one succeeded."""
    return bool(guard.handlers) or any(isinstance(condition.test, Succeeds) for condition in guard.conditions)


class Diagnosis:
    """The rules that turn a missing name, a missing op or a failing call into faults."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._report = graph.report
        self._imported: dict[Definition, set[str]] = {}

    def _unset_global_fault(self, name: str, leaf: Leaf) -> Fault:
        """Return the fault behind a NameError. If a skipped import would have set the global, blame that import."""
        owner, _, last = name.rpartition(".")
        module = self._graph.modules.get(owner)
        bindings = module.body.bindings.get(last, []) if module else []
        assigned = [unguarded(binding.value) for binding in bindings]
        imported = next((value.module for value in assigned if isinstance(value, Import | ImportFrom)), None)
        if imported is None or not leaf.unset_because:
            notes = (leaf.detail,) if leaf.detail else ()
            return UndefinedName(dotted=name, similar=leaf.nearest, notes=notes)
        if any(_depends_on_a_try(binding.guard) for binding in bindings):
            remedy = remedy_for_import(imported)
        else:  # an `if` skipped the import, so installing the module would not help
            remedy = "turn off the feature that needs it, or meet that condition"
        return SkippedImport(dotted=name, imported=imported, why=leaf.unset_because, remedy=remedy)

    def of_leaf(self, leaf: Leaf, calls: Sequence[Call]) -> list[Fault]:
        """Return the faults behind a leaf that raises, with the call sites that reach it."""
        name = ops.from_python_name(leaf.missing or leaf.name)
        is_op = "::" in name
        faults: list[Fault]
        if leaf.status == "stub" or (is_op and leaf.error == "NotImplementedError"):
            faults = [OnlyStub(dotted=name, error=leaf.error, library=leaf.library if is_op else None)]
        elif leaf.status != "missing":
            faults = [UnfitCall(dotted=name, library=leaf.library, notes=(str(leaf.detail),))]
        elif is_op:
            faults = self.of_op(name)
        elif leaf.definition:
            faults = [RaisesOnImport(dotted=name, error=leaf.error)]
        elif leaf.is_left_as_none and leaf.unset_because:
            package = name.partition(".")[0]
            remedy = remedy_for_import(package)
            faults = [SkippedImport(dotted=name, imported=package, why=leaf.unset_because, remedy=remedy)]
        elif "." not in name and name not in self._graph.modules.rows:
            faults = [NotInstalled(dotted=name, importer=self._importer(calls))]
        elif leaf.error == "NameError":
            faults = [self._unset_global_fault(name, leaf)]
        else:
            faults = self.of_name(name, as_module=leaf.error == "ModuleNotFoundError")
        return self.with_calls(faults, calls, name=leaf.name)

    def _importer(self, calls: Sequence[Call]) -> str | None:
        """Return the distribution that makes the first of these calls."""
        if not calls:
            return None
        owner = Inventory.of(self._report).owner_of_module(calls[0].caller.name.partition(".")[0])
        return owner.name if owner else None

    def with_calls(self, faults: Iterable[Fault], calls: Sequence[Call], *, name: str) -> list[Fault]:
        """Add call sites to each fault, with notes on their source and on shadowed copies of `name`'s package."""
        calls = list(dict.fromkeys(calls))
        sites = tuple(Site(call.caller.module.file, call.line) for call in calls)
        shown = tuple(map(self._call_text, calls[:_MOST_CALLS_SHOWN]))
        copies = self._notes_on_copies(name)
        return [replace(fault, sites=fault.sites + sites, notes=shown + fault.notes + copies) for fault in faults]

    def _notes_on_copies(self, name: str) -> tuple[str, ...]:
        """Describe the copies of a name's package, unless the working directory hides it. Another fault says that."""
        for shadow in Inventory.of(self._report).section.shadows:
            if shadow.place == WORKING_DIRECTORY and shadow.module == name.partition(".")[0]:
                return ()
        return tuple(ownership.shadowed_copies(self._report, [name]))

    def _call_text(self, call: Call) -> str:
        source = "".join(self._graph.modules.source(call.caller.module.name, call.line, call.line)).strip()
        if not call.caller.is_function:
            return f"used at {file_of(call.caller)}:{call.line}: {source}"
        return f"called at {file_of(call.caller)}:{call.line}, in {call.caller.short_name}: {source}"

    def of_op(self, op: str) -> list[Fault]:
        """Return the faults behind a missing op: why its library cannot load, or else that nothing registers it."""
        failing = self._graph.compiled.failing_providers(op)
        if failing:
            return self.unregistered(op, self._graph.loadability.of_library(failing[0]))
        provider = next(iter(self._graph.ops.providers(op.partition("::")[0])), None)
        return [AbsentOp(dotted=op, library=provider, similar=tuple(self._graph.ops.nearest(op)))]

    @staticmethod
    def unregistered(op: str, load_faults: list[Fault]) -> list[Fault]:
        """Return a library's load faults, each with a note that the op is missing as a result."""
        return [replace(fault, notes=(f"so it cannot load, and {op} is not registered",)) for fault in load_faults]

    def of_name(self, name: str, *, as_module: bool = False) -> list[Fault]:
        """Return the faults behind a missing dotted name. Pass `as_module` if the code imports it as a module."""
        unusable = self.of_unusable_module(name)
        if unusable:
            return unusable
        if as_module or self._is_meant_as_module(name):
            similar = closest(name, self._graph.modules.rows.keys() - {name})
            return [AbsentModule(dotted=name, similar=tuple(similar))]
        return [AbsentAttribute(dotted=name, similar=tuple(self.similar_names(name)))]

    def _is_meant_as_module(self, name: str) -> bool:
        """Tell whether any scanned code imports this name as a module.

        The failing line alone cannot decide that: `from pkg import x` and `pkg.x` do not show what x is.
        """
        return any(name in self._modules_imported_by(module) for module in self._graph.modules.mentioning(name))

    def _modules_imported_by(self, module: Definition) -> set[str]:
        """Return the modules that any scope of this one imports, with their parent packages."""
        if module not in self._imported:
            self._imported[module] = set()
            for scope in module.walk("import"):
                for site in scope.body.imports:
                    assert isinstance(site.value, Import | ImportFrom)
                    self._imported[module].update(with_parents(site.value.module))
        return self._imported[module]

    @cached_property
    def binaries(self) -> dict[str, str]:
        """Return the extension module files in the scanned packages by dotted name, for any Python version."""
        files = {}
        for package in self._report.packages:
            top_module = self._graph.modules.get(package.name)
            folder = top_module.file.removesuffix("/__init__.py") if top_module else ""
            for library in self._report.libraries:
                if paths.module_suffix(library.path) and library.path.startswith(f"{folder}/"):
                    subpackage = os.path.dirname(library.path).removeprefix(folder).replace("/", ".")
                    files[f"{package.name}{subpackage}.{paths.module_stem(library.path)}"] = library.path
        return files

    def compiled_modules(self) -> list[str]:
        """Return the sorted dotted names of the extension modules in `binaries`."""
        return sorted(self.binaries)

    def of_unusable_module(self, name: str) -> list[Fault]:
        """Return the faults of an extension module whose file exists but cannot be imported; none for other names."""
        loadability = self._graph.loadability
        file = self._graph.modules.compiled_file(name)
        if file:
            return loadability.of_module(file)
        file = self.binaries.get(name)
        if name in self._graph.modules.rows or file is None or paths.module_suffix(file) == ".so":
            return []
        # Its suffix has an ABI tag that this interpreter does not import, so it was built for another Python.
        return loadability.errors(file)[:1]

    def stale_entry_points(self) -> Iterator[Fault]:
        """Yield a fault for each plug-in entry point whose target does not exist."""
        python = self._report.section(model.Python)
        if python is None:
            return
        for plugin in python.plugins:
            name = self._absent_part(plugin)
            if name:
                yield StaleEntryPoint(dotted=name, distribution=plugin.distribution, sites=(Site(plugin.source),))

    def _absent_part(self, plugin: model.Plugin) -> str | None:
        """Return the package, module or attribute of an entry point's target that is proven absent, if any."""
        if plugin.package not in self._graph.modules.rows:
            # The scan searched all of `sys.path`, and recorded a gap if that does not prove the package absent.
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
        """Suggest replacements for a name: itself in other modules, then similar names in its module and package."""
        owner, _, last = name.rpartition(".")
        siblings = (sibling for sibling in self._graph.modules.names(owner) - {last} if is_same_kind(last, sibling))
        in_module = [f"{owner}.{similar}" for similar in closest(last, siblings)]
        candidates = _defined_in_package(self._graph.names_with(last), owner.partition(".")[0], other_than=name)
        same_kind = (candidate for candidate in candidates if is_same_kind(last, candidate.rpartition(".")[2]))
        in_package = closest(last, (candidate for candidate in same_kind if self._can_replace(name, candidate)), 2)
        return list(dict.fromkeys([*self.definitions_named(name), *in_module, *in_package]))[:_MOST_SIMILAR]

    def _can_replace(self, name: str, candidate: str) -> bool:
        """Tell whether a candidate is worth suggesting: no method for a function, and no other platform's code."""
        modules = self._graph.modules.rows
        if name.rpartition(".")[0] in modules and candidate.rpartition(".")[0] not in modules:
            return False
        why_excluded = self._graph.resolver.setting.excludes_class
        return not why_excluded(candidate) or bool(why_excluded(name))

    def definitions_named(self, name: str) -> list[str]:
        """Return where a name may have moved to: its definitions in other modules of its package, the nearest first."""
        parts = name.split(".")
        candidates = _defined_in_package(self._graph.names_ending_in(parts[-1]), parts[0], other_than=name)
        module_level = {dotted for dotted in candidates if dotted.rpartition(".")[0] in self._graph.modules.rows}
        if len(module_level) > _MOST_DEFINITIONS:  # a name as common as `logger` gives no hint
            return []

        def distance(dotted: str) -> tuple[int, int, str]:
            shared_parts = set(dotted.split(".")) & set(parts)
            return -len(shared_parts), len(dotted), dotted

        return sorted((dotted for dotted in module_level if self._can_replace(name, dotted)), key=distance)


def _defined_in_package(rows: Iterable[PythonName], package: str, *, other_than: str) -> Iterator[str]:
    """Yield the dotted names of the rows that are definitions, not imports, in this package."""
    for row in rows:
        if row.kind != "import" and row.name != other_than and paths.is_within(row.name, package):
            yield row.name

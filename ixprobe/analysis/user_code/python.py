"""Check that the stack has each name that the user's Python uses, and that each call fits its signature."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from ixprobe import profiles
from ixprobe.analysis.causes.python import AbsentModule
from ixprobe.analysis.lookups import ops
from ixprobe.analysis.python import failing_reads, names, set_up, uses, values
from ixprobe.analysis.python.chains import Call
from ixprobe.analysis.python.diagnosis import Diagnosis
from ixprobe.analysis.python.graph import Graph
from ixprobe.analysis.python.leaves import Leaf
from ixprobe.analysis.python.uses import FailingUse, Scope
from ixprobe.analysis.python.values import Frame, Module, Unresolved
from ixprobe.analysis.user_code import overlays
from ixprobe.analysis.user_code.findings import Findings
from ixprobe.analysis.user_code.members import Members
from ixprobe.analysis.user_code.patch_targets import PatchTargets
from ixprobe.analysis.user_code.project import Project
from ixprobe.analysis.user_code.use_sites import UseSites, add_note
from ixprobe.findings.gap import Gap
from ixprobe.findings.lookup import Absent, Present
from ixprobe.findings.problem import Fault, Site
from ixprobe.formats.python import model, standard_modules
from ixprobe.formats.python.model import CallSite, Definition, Guard
from ixprobe.support import paths

_PATH_LOADERS = re.compile(
    r"(?m)^[^#\n]*?\b(spec_from_file_location|SourceFileLoader|ExtensionFileLoader|load_dynamic|load_source)\("
)


def _site(definition: Definition, line: int) -> Site:
    return Site(definition.module.file, line)


def _top_package(dotted: str) -> str:
    return dotted.partition(".")[0]


def _is_quoted_in_module(scope: Scope, name: str) -> bool:
    """Tell whether the module may have the name as a string, as it would to test for it with hasattr or getattr."""
    module = scope.frame.definition.module
    return module.may_mention(f'"{name}"') or module.may_mention(f"'{name}'")


def _mock_target(site: CallSite) -> str | None:
    """Return the dotted name that a call of mock.patch or monkeypatch.setattr requires to exist, if it is one."""
    if not re.search(r"(^|\.)patch$|monkeypatch\.setattr$", site.label):
        return None
    for option, usual in (("create", False), ("raising", True)):  # any other value allows a missing target
        given = site.call.keywords.get(option, model.Literal(usual))
        if not isinstance(given, model.Literal) or given.value != usual:
            return None
    target = site.call.argument(0)
    return str(target.value) if isinstance(target, model.Literal) else None


def _comes_before_patch(use: FailingUse, patches: list[Call]) -> bool:
    """Tell whether the use is in the same function as one of the patches, and not after it."""
    return any(use.call.caller is patch.caller and use.call.line <= patch.line for patch in patches)


def _always_falls_back(use: FailingUse) -> bool:
    """Tell whether a call cannot fit, and a catch-all hides that. `except TypeError` is a test for another release."""
    if use.leaf.status != "mismatch":
        return False
    sites = [site for site in use.call.caller.body.calls if site.line == use.call.line]
    caught = {handler.exception for site in sites for handler in site.guard.handlers}
    return "TypeError" not in caught and not caught.isdisjoint(["Exception", "BaseException"])


def _loads_by_path(project: Project) -> dict[Gap, str]:
    """Return a gap for each place where the code loads a module by its path, with the file of each."""
    gaps = {}
    for file in project.texts_with(_PATH_LOADERS.pattern):
        for match in _PATH_LOADERS.finditer(file.text) if file.is_checked else ():
            line = file.text.count("\n", 0, match.start()) + 1
            why = "it loads a module by its path, so the calls into that module are not judged"
            gaps[Gap("check", "module", f"{os.path.basename(file.path)}:{line}", why)] = file.path
    return gaps


class _Checker:
    """The check of one project's Python.

    Call `check` for each scope, and then `finish`. Failing names and patches are reported only at the end, since a
    patch in one module may supply a name that another module uses.
    """

    def __init__(self, project: Project, findings: Findings) -> None:
        self._project = project
        self._graph = project.graph
        self._findings = findings
        self._diagnosis = Diagnosis(project.graph)
        self._members = Members(project)
        self._sites = UseSites(project)
        self._patches = PatchTargets(project, self._members, findings)
        self._failing_uses: dict[Leaf, list[FailingUse]] = defaultdict(list)
        self._imported_names: dict[str, set[str]] = defaultdict(set)  # by module, the names imported from it
        self._working_functions: set[Frame] = set()  # those of the stack in which no certain failure was found

    def _add_fault(self, fault: Fault | None, scope: Scope, guard: Guard, line: int) -> None:
        """Add the fault, if there is one, to the findings, unless its line is guarded or cannot run."""
        if fault is None:
            return
        use = self._sites.unguarded_use(scope, fault.name(), guard, line)
        if use:
            self._findings.faults += self._sites.add_call_sites([fault], [use])

    def _note_unknown(self, scope: Scope, expression: model.Expression, guard: Guard, line: int) -> None:
        """Record a gap for each unguarded name of the stack that the expression may mean and the scan did not read."""
        for value in self._sites.evaluate(expression, scope):
            if not isinstance(value, Unresolved) or value.weight != "unscanned":
                continue
            if not self._sites.unguarded_use(scope, value.name, guard, line):
                continue
            if not isinstance(names.look_up(self._graph, value.name), Present):
                gap = Gap("python", "module", value.name, value.reason)
                self._findings.blocking_gaps[gap] = scope.frame.definition.module.file

    def _check_reads(self, scope: Scope) -> None:
        """Report each attribute that is read from an object whose possible classes all lack it."""
        body = scope.frame.definition.body
        called = {site.call.callee for site in body.calls}
        for read in failing_reads.evaluated(self._graph.resolver, body.reads):
            name = read.value.name
            owners = self._sites.evaluate(read.value.owner, scope)
            faults = [self._members.absent(owner, name, is_called=read.value in called) for owner in owners]
            if faults and all(faults) and not _is_quoted_in_module(scope, name):
                self._add_fault(faults[0], scope, read.guard, read.line)
            if any(isinstance(owner, Module) or self._is_unread(owner) for owner in owners):
                self._note_unknown(scope, read.value, read.guard, read.line)

    def _is_unread(self, value: values.Value) -> bool:
        """Tell whether the value comes from a module that the scan listed and did not read."""
        return isinstance(value, Unresolved) and self._graph.modules.is_listed(value.name.rpartition(".")[0])

    def _check_imports(self, scope: Scope) -> None:
        """Record the gaps behind the scope's imports, and which names it imports from each module."""
        for site in scope.frame.definition.body.imports:
            self._note_unknown(scope, site.value, site.guard, site.line)
            if isinstance(site.value, model.ImportFrom):
                self._imported_names[site.value.module].add(site.value.name)
            self._note_missing_fallback(scope, site)
            self._check_imported_code(scope, site)

    def _note_missing_fallback(self, scope: Scope, site: model.ImportSite) -> None:
        """Record a gap where an import's fallback does not exist, and the first choice is not known to be installed."""
        resolver = self._graph.resolver
        missing = values.surely_missing(resolver.evaluate(site.value, scope.frame))
        if missing is None or not self._sites.unguarded_use(scope, missing.name, site.guard, site.line):
            return
        for first_choice in resolver.logic.imports_tried_before(site.guard, scope.frame):
            package = _top_package(first_choice.module)
            if package not in self._graph.modules.rows and not resolver.can_import(package):
                why = f"it was not read, and the fallback {missing.name} does not exist"
                self._findings.blocking_gaps[Gap("python", "module", package, why)] = scope.frame.definition.module.file

    def _check_imported_code(self, scope: Scope, site: model.ImportSite) -> None:
        """Report the import of a module of the stack that exists, and fails while it is imported."""
        assert isinstance(site.value, model.Import | model.ImportFrom)
        if _top_package(site.value.module) not in self._project.stack:
            return
        if self._graph.resolver.logic.is_import_fallback(site.guard, scope.frame):
            return
        for inside in set_up.of_import(self._graph, site.value):
            assert isinstance(inside.target, Leaf)
            leaf = inside.target
            edge = uses.edge_at(self._graph, leaf, scope, site.guard, site.line)
            for use in uses.as_uses(scope, [edge], lambda name: True):
                if use.is_guarded:
                    continue
                if inside.scope and leaf.raises:
                    faults = self._diagnosis.of_leaf(leaf, [Call(inside.scope, inside.line)])
                    self._findings.faults += self._sites.add_call_sites(faults, [use])
                else:
                    gap = Gap("python", "module", leaf.name, leaf.detail or "")
                    self._findings.blocking_gaps[gap] = scope.frame.definition.module.file

    def _check_called_code(self, scope: Scope) -> None:
        """Report each call of a function of the stack that exists, and fails inside whatever its arguments are."""
        for edge in set_up.edges_with_one_target(self._graph.edges(scope.frame)):
            if not isinstance(edge.target, Frame) or self._project.is_own(edge.target.definition):
                continue
            inside = set_up.certain_failure_in(self._graph, edge.target, self._working_functions)
            if inside is None or inside.scope is None:
                continue
            assert isinstance(inside.target, Leaf)
            if inside.target.definition and self._project.is_own(inside.target.definition):
                continue  # the user's override or patch does not fit, which is told where it is defined
            for use in uses.as_uses(scope, [edge._replace(target=inside.target)], lambda name: True):
                if not use.is_guarded:
                    self.add_failing_use(use)
                    self.add_failing_use(use._replace(call=Call(inside.scope, inside.line)))

    def _check_ops(self, scope: Scope) -> None:
        """Record the called ops that cannot be checked: those outside the stack, and those that a gap may hide."""
        for edge in self._graph.edges(scope.frame):
            leaf = edge.target
            if not isinstance(leaf, Leaf) or not leaf.name.startswith(ops.PYTHON_PREFIX) or edge.ruled_out:
                continue
            is_guarded = scope.guards.below(edge).cover(leaf)
            if not self._project.leads_into_the_stack(leaf.name):
                self._findings.outside.add(".".join(leaf.name.split(".")[:3]))  # torch.ops.NAMESPACE
                continue
            self._findings.uses_the_stack = True
            if leaf.status == "unknown" and leaf.weight == "unscanned" and not is_guarded:
                gap = Gap("ops", "ops", leaf.name, leaf.detail or "")
                self._findings.blocking_gaps[gap] = scope.frame.definition.module.file

    def _check_mocks(self, scope: Scope) -> None:
        """Report each target of mock.patch or monkeypatch.setattr that the stack lacks, since both raise for one."""
        for site in scope.frame.definition.body.calls:
            name = _mock_target(site)
            if name is None or not self._project.leads_into_the_stack(name):
                continue
            if isinstance(names.look_up(self._graph, name), Absent):
                self._add_fault(self._diagnosis.of_name(name)[0], scope, site.guard, site.line)

    def _check_class(self, scope: Scope) -> None:
        """Check that one of the user's classes implements its abstract methods, and that its overrides fit."""
        own = scope.frame.definition
        for fault in self._members.unimplemented(own):
            self._add_fault(fault, scope, model.ALWAYS, own.line)
        for member in own.body.inner:
            if member.is_function:
                self._check_method(scope, member)

    def _check_method(self, scope: Scope, method: Definition) -> None:
        """Record what the method overrides. Report an override that does not fit, and an `@override` of nothing."""
        base = self._members.overridden(method)
        if base:
            self._findings.overridden.setdefault(base.name, []).append(_site(method, method.line))
            self._add_fault(self._members.of_override(method, base), scope, method.guard, method.line)
            return
        absent = self._members.absent_above(method)
        if absent:
            self._findings.overriding_nothing.add(_site(method, method.line))
            if method.is_decorated("override"):
                self._add_fault(absent, scope, method.guard, method.line)

    def _may_call_users_version(self, use: FailingUse) -> bool:
        """Tell whether a call that does not fit the stack's function may reach the user's patch or override of it."""
        name = use.leaf.name.rpartition(".")[2]
        caller = use.call.caller
        if use.leaf.status != "mismatch" or use.leaf.definition is None or name == "__init__":
            return False
        is_on_self = any((site.line, site.label) == (use.call.line, f"self.{name}") for site in caller.body.calls)
        subclasses = self._graph.resolver.classes.subclasses(caller.parent) if is_on_self and caller.parent else []
        is_patched = name in self._project.assigned and (is_on_self or use.leaf.definition.receiver is None)
        return is_patched or any(name in subclass.body.names for subclass in filter(self._project.is_own, subclasses))

    def add_failing_use(self, use: FailingUse) -> None:
        self._failing_uses[replace(use.leaf, name=use.leaf.missing or use.leaf.name)].append(use)

    def check(self, scope: Scope) -> None:
        """Run every check on the body of one module, class or function."""
        for use in uses.failing(self._graph, scope, self._project.leads_into_the_stack):
            if self._may_call_users_version(use):
                continue
            if not use.is_guarded:
                self.add_failing_use(use)
            elif _always_falls_back(use):
                for fault in self._sites.add_call_sites(self._diagnosis.of_leaf(use.leaf, calls=[]), [use]):
                    note = "a handler catches the TypeError, so this call always falls back"
                    self._findings.faults.append(replace(add_note(fault, note), severity="warning"))
        self._check_imports(scope)
        self._check_reads(scope)
        self._check_called_code(scope)
        self._check_ops(scope)
        self._patches.check(scope)
        self._check_mocks(scope)
        if scope.frame.definition.is_class:
            self._check_class(scope)

    def _add_new_locations(self, fault: Fault) -> Fault:
        """Add to the fault of an absent module where the stack defines the names that the user imports from it."""
        if not isinstance(fault, AbsentModule):
            return fault
        others = [name for name in fault.similar if _top_package(name) not in self._project.own]
        fault = replace(fault, similar=tuple(others))
        imported: list[str] = []
        for module, imported_names in self._imported_names.items():
            if paths.is_within(module, fault.dotted):
                imported += imported_names
        new_locations: list[str] = []
        for name in sorted(imported):
            new_locations += self._diagnosis.definitions_named(f"{fault.dotted}.{name}")[:1]
        if new_locations:
            similar = tuple(dict.fromkeys(new_locations))
            return replace(fault, similar=similar, advice="import the nearest names in its place")
        return replace(fault, advice=f"use a version of {fault.dotted.partition('.')[0]} that has it, or do without it")

    def _faults_of_leaf(self, leaf: Leaf, failing_uses: list[FailingUse]) -> Iterator[Fault]:
        """Yield the faults of one failing name, with a lower severity if the user's own code may supply it."""
        faults = [self._add_new_locations(fault) for fault in self._diagnosis.of_leaf(leaf, calls=[])]
        patches = self._patches.adding.get(leaf.name, [])
        is_used_before_patch = any(_comes_before_patch(use, patches) for use in failing_uses)
        for fault in self._sites.add_call_sites(faults, failing_uses):
            if patches and not is_used_before_patch:
                yield replace(add_note(fault, "it exists once your own patch has run"), severity="warning")
            elif "::" in fault.name() and fault.cause == "op" and self._project.may_register(fault.name()):
                yield replace(add_note(fault, "your code may register it"), severity="unknown")
            else:
                yield fault

    def finish(self) -> None:
        """Add the faults of the collected failing names and patches to the findings."""
        for leaf, failing_uses in self._failing_uses.items():
            self._findings.faults += self._faults_of_leaf(leaf, failing_uses)
        self._findings.faults += self._patches.idle(used={leaf.name for leaf in self._failing_uses})


def check(project: Project) -> Findings:
    """Check the imports, attributes, calls, patches and subclasses in the project's checked files."""
    files = [file.path for file in project.files.values() if file.is_checked]
    findings = Findings(files=files, blocking_gaps=project.unread | _loads_by_path(project))
    others = project.imported - project.own - project.stack
    findings.outside = {name for name in others if not standard_modules.has(name)}
    findings.uses_the_stack = bool(project.overlaid) or not project.imported.isdisjoint(project.stack)
    # If the code imports a stack's package that the report lacks, a scan that found no stack leaves it unchecked.
    if not findings.outside.isdisjoint(profiles.packages().marks_a_stack) and files:
        findings.blocking_gaps |= dict.fromkeys(project.graph.report.gaps("stack"), files[0])
    modules = list(project.checked_modules())
    if not modules:
        return findings
    checker = _Checker(project, findings)
    for module in modules:
        try:
            for scope in uses.scopes_of(project.graph, module):
                checker.check(scope)
        except RecursionError:
            findings.blocking_gaps[Gap("check", "module", module.file, "its names nest too deeply")] = module.file
    if project.overlaid and project.graph.report.index.version < 2:
        why = "a report of format 1 does not show what else uses the overlaid modules; scan again"
        findings.blocking_gaps[Gap("check", "module", "the overlay", why)] = modules[0].file
    if project.overlaid:
        for use in overlays.broken_in_the_stack(Graph(project.graph.report), project.graph, project.overlaid):
            checker.add_failing_use(use)
    checker.finish()
    return findings

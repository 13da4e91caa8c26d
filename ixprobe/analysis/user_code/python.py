"""Does the stack have each name that the user's Python takes from it, and does each call fit?"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from ixprobe import profiles
from ixprobe.analysis.causes.python import AbsentModule
from ixprobe.analysis.lookups import ops
from ixprobe.analysis.python import names, uses, values
from ixprobe.analysis.python.chains import Call
from ixprobe.analysis.python.diagnosis import Diagnosis
from ixprobe.analysis.python.leaves import Leaf
from ixprobe.analysis.python.uses import FailingUse, Scope
from ixprobe.analysis.python.values import Class, Missing, Module, Unresolved
from ixprobe.analysis.user_code.findings import Findings
from ixprobe.analysis.user_code.members import Members
from ixprobe.analysis.user_code.project import Project
from ixprobe.findings.gap import Gap
from ixprobe.findings.lookup import Absent, Present
from ixprobe.findings.problem import Fault, Site
from ixprobe.formats.python import model
from ixprobe.formats.python.model import ANY_NAME, Definition, Guard


def _site(definition: Definition, line: int) -> Site:
    return Site(definition.module.file, line)


class _Checker:
    def __init__(self, project: Project, found: Findings) -> None:
        self._project, self._graph, self._found = project, project.graph, found
        self._diagnosis, self._members = Diagnosis(project.graph), Members(project)
        self._failing: dict[Leaf, list[FailingUse]] = defaultdict(list)
        self._patched: dict[str, list[Call]] = defaultdict(list)  # absent names that the user's code sets
        self._patch_faults: dict[str, list[Fault]] = {}
        self._taken: dict[str, set[str]] = defaultdict(set)  # by absent module, the names imported from it

    def _live(self, expression: model.Expression, scope: Scope) -> list[values.Value]:
        return values.live(self._graph.resolver.evaluate(expression, scope.frame))

    def _use(self, scope: Scope, name: str, guard: Guard, line: int) -> FailingUse | None:
        """None where it cannot run, or is guarded."""
        leaf = Leaf(name, "missing", error="AttributeError", missing=name)
        edge = uses.edge_at(self._graph, leaf, scope, guard, line)
        found = uses.as_uses(scope, [edge], self._project.leads_into_the_stack)
        return next((use for use in found if not use.is_guarded), None)

    def _add(self, fault: Fault | None, scope: Scope, guard: Guard, line: int) -> None:
        use = fault and self._use(scope, fault.name(), guard, line)
        if fault and use:
            self._found.faults += self._placed([fault], [use])

    def _placed(self, faults: list[Fault], found: list[FailingUse]) -> list[Fault]:
        """Under a test of versions that cannot be decided, code for another release is meant to be there."""
        placed = self._diagnosis.with_calls(faults, [use.call for use in found], name="")
        tests = [use.condition for use in found]
        if all(re.search("version", test, re.IGNORECASE) for test in tests):
            return [replace(each, severity="warning", notes=(*each.notes, f"only if {tests[0]}")) for each in placed]
        return placed

    def _note_unknown(self, scope: Scope, value: model.Expression, guard: Guard, line: int) -> None:
        for each in self._live(value, scope):
            if not isinstance(each, Unresolved) or each.weight != "unscanned":
                continue
            if self._use(scope, each.name, guard, line) and not isinstance(
                names.look_up(self._graph, each.name), Present
            ):
                self._found.blocking_gaps[Gap("python", "module", each.name, each.reason)] = (
                    scope.frame.definition.module.file
                )

    def _check_reads(self, scope: Scope) -> None:
        body = scope.frame.definition.body
        called = {site.call.callee for site in body.calls}
        for read in body.reads:
            owners = self._live(read.value.owner, scope)
            faults = [self._members.absent(each, read.value.name, is_called=read.value in called) for each in owners]
            if faults and all(faults) and not self._is_asked_for(scope, read.value.name):
                self._add(faults[0], scope, read.guard, read.line)
            if any(isinstance(each, Module) or self._is_unread(each) for each in owners):
                self._note_unknown(scope, read.value, read.guard, read.line)

    def _is_unread(self, value: values.Value) -> bool:
        return isinstance(value, Unresolved) and self._graph.modules.is_listed(value.name.rpartition(".")[0])

    @staticmethod
    def _is_asked_for(scope: Scope, name: str) -> bool:
        return any(scope.frame.definition.module.may_mention(quoted) for quoted in (f'"{name}"', f"'{name}'"))

    def _check_imports(self, scope: Scope) -> None:
        for site in scope.frame.definition.body.imports:
            self._note_unknown(scope, site.value, site.guard, site.line)
            if isinstance(site.value, model.ImportFrom):
                self._taken[site.value.module].add(site.value.name)

    def _check_ops(self, scope: Scope) -> None:
        for edge in self._graph.edges(scope.frame):
            leaf = edge.target
            if isinstance(leaf, Leaf) and leaf.name.startswith(ops.PYTHON_PREFIX) and not edge.ruled_out:
                is_guarded = scope.guards.below(edge).cover(leaf)
                if not self._project.leads_into_the_stack(leaf.name):
                    self._found.outside.add(".".join(leaf.name.split(".")[:3]))
                elif leaf.status == "unknown" and leaf.weight == "unscanned" and not is_guarded:
                    gap = Gap("ops", "ops", leaf.name, leaf.detail or "")
                    self._found.blocking_gaps[gap] = scope.frame.definition.module.file

    def _absent_target(self, owner: values.Value, name: str) -> list[Fault]:
        if isinstance(owner, Class) and not self._project.is_own(owner.definition):
            return list(filter(None, [self._members.absent(owner, name, is_called=True, is_patch=True)]))
        if not isinstance(owner, Module) or not self._project.leads_into_the_stack(owner.name):
            return []
        found = values.live(self._graph.resolver.attribute(owner, name))
        is_absent = bool(found) and all(
            isinstance(each, Missing) and each.name == f"{owner.name}.{name}" for each in found
        )
        return self._diagnosis.of_name(f"{owner.name}.{name}") if is_absent else []

    def _check_patches(self, scope: Scope) -> None:
        for patch in scope.frame.definition.body.patches:
            owners = self._live(patch.owner, scope) if patch.name != ANY_NAME and patch.line else []
            faults = self._absent_target(owners[0], patch.name) if len(owners) == 1 else []
            if faults:
                name = faults[0].name()
                self._patched[name].append(Call(scope.frame.definition, patch.line))
                use = self._use(scope, name, patch.guard, patch.line)
                if use and not self._is_asked_for_with_hasattr(scope, patch.name):
                    self._patch_faults.setdefault(name, []).extend(self._placed(faults, [use]))

    @staticmethod
    def _is_asked_for_with_hasattr(scope: Scope, name: str) -> bool:
        """Then the patch is meant to add the name."""
        module = scope.frame.definition.module
        source = module.lines.between(*module.span) if module.lines else ""
        return re.search(rf"(has|get)attr\(.*['\"]{re.escape(name)}['\"]", source) is not None

    def _check_mocks(self, scope: Scope) -> None:
        """mock.patch and monkeypatch.setattr refuse a target that is not there."""
        for site in scope.frame.definition.body.calls:
            target = site.call.argument(0)
            is_a_patch = re.search(r"(^|\.)patch$|monkeypatch\.setattr$", site.label) is not None
            if (
                is_a_patch
                and isinstance(target, model.Literal)
                and not {"create", "raising"} & site.call.keywords.keys()
            ):
                name = str(target.value)
                if self._project.leads_into_the_stack(name) and isinstance(names.look_up(self._graph, name), Absent):
                    self._add(self._diagnosis.of_name(name)[0], scope, site.guard, site.line)

    def _check_class(self, scope: Scope) -> None:
        own = scope.frame.definition
        for fault in self._members.unimplemented(own):
            self._add(fault, scope, model.ALWAYS, own.line)
        for method in (each for each in own.body.inner if each.is_function):
            base = self._members.overridden(method)
            if base is None and self._members.absent_above(method):
                self._found.overriding_nothing.add(_site(method, method.line))
            if base:
                self._found.overridden.setdefault(base.name, []).append(_site(method, method.line))
                self._add(self._members.of_override(method, base), scope, method.guard, method.line)
            elif method.is_decorated("override"):
                self._add(self._members.absent_above(method), scope, method.guard, method.line)

    def _may_call_its_own(self, use: FailingUse) -> bool:
        """The user's patch, or a subclass's method, may be what the call is written for."""
        name, caller = use.leaf.name.rpartition(".")[2], use.call.caller
        if use.leaf.status != "mismatch" or use.leaf.definition is None or name == "__init__":
            return False
        is_on_self = any((site.line, site.label) == (use.call.line, f"self.{name}") for site in caller.body.calls)
        below = self._graph.resolver.classes.subclasses(caller.parent) if is_on_self and caller.parent else []
        is_patched = name in self._project.assigned and (is_on_self or use.leaf.definition.receiver is None)
        return is_patched or any(name in each.body.names for each in below if self._project.is_own(each))

    def check(self, scope: Scope) -> None:
        for use in uses.failing(self._graph, scope, self._project.leads_into_the_stack):
            if not use.is_guarded and not self._may_call_its_own(use):
                name = use.leaf.missing or use.leaf.name
                self._failing[replace(use.leaf, name=name)].append(use)
        for check in (self._check_imports, self._check_reads, self._check_ops, self._check_patches, self._check_mocks):
            check(scope)
        if scope.frame.definition.is_class:
            self._check_class(scope)

    def _with_where_it_went(self, fault: Fault) -> Fault:
        if not isinstance(fault, AbsentModule):
            return fault
        taken = sorted(
            name for module, each in self._taken.items() if f"{module}.".startswith(f"{fault.dotted}.") for name in each
        )
        moved = [new for name in taken for new in self._diagnosis.definitions_named(f"{fault.dotted}.{name}")[:1]]
        advice = f"use a version of {fault.dotted.partition('.')[0]} that has it, or do without it"
        if moved:
            advice = "import the nearest names in its place"
        return replace(fault, similar=tuple(dict.fromkeys(moved)) or fault.similar, advice=advice)

    def _of_name(self, leaf: Leaf, found: list[FailingUse]) -> Iterator[Fault]:
        faults = self._placed(list(map(self._with_where_it_went, self._diagnosis.of_leaf(leaf, calls=[]))), found)
        patches = self._patched.get(leaf.name, [])
        is_before_its_patch = any(
            use.call.caller is patch.caller and use.call.line <= patch.line for use in found for patch in patches
        )
        for fault in faults:
            if patches and not is_before_its_patch:
                yield replace(fault, severity="warning", notes=(*fault.notes, "it exists once your own patch has run"))
            elif "::" in fault.name() and fault.cause == "op" and self._project.may_register(fault.name()):
                yield replace(fault, severity="unknown", notes=(*fault.notes, "your code may register it"))
            else:
                yield fault

    def _idle_patches(self) -> Iterator[Fault]:
        """A patch of a name that nothing reads changes nothing, and does so in silence."""
        used = {leaf.name for leaf in self._failing}
        for name, faults in self._patch_faults.items():
            last = name.rpartition(".")[2]
            is_member = name.rpartition(".")[0] not in self._graph.modules.rows
            is_read = is_member and (
                any(self._project.texts_with(rf"\.{last}\b(?!\s*=[^=])"))
                or self._graph.modules.is_mentioned(f"self.{last}")
            )
            is_a_helper = is_member and last.startswith("_")
            if name not in used and not is_read and not is_a_helper:
                yield from (replace(each, notes=(*each.notes, "so the patch has no effect")) for each in faults)
            elif not is_read:
                yield from (replace(each, severity="warning") for each in faults)

    def finish(self) -> None:
        for leaf, found in self._failing.items():
            self._found.faults += self._of_name(leaf, found)
        self._found.faults += self._idle_patches()


def check(project: Project) -> Findings:
    found = Findings(
        files=[file.path for file in project.files.values() if file.is_checked], blocking_gaps=dict(project.unread)
    )
    found.outside = project.imported - project.own - project.stack - sys.stdlib_module_names
    if not found.outside.isdisjoint(profiles.packages().marks_a_stack):  # the code is for a stack, and there is none
        found.blocking_gaps |= {gap: file for gap in project.graph.report.gaps("stack") for file in found.files[:1]}
    modules = list(project.checked_modules())
    if not modules:
        return found
    checker = _Checker(project, found)
    for module in modules:
        try:
            for scope in uses.scopes_of(project.graph, module):
                checker.check(scope)
        except RecursionError:
            found.blocking_gaps[Gap("check", "module", module.file, "its names nest too deeply")] = module.file
    checker.finish()
    return found

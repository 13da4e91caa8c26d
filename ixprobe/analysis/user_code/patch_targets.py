"""Check where the user's code sets a name of the stack: that the name exists, and that something reads it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from ixprobe.analysis.python import uses, values
from ixprobe.analysis.python.chains import Call
from ixprobe.analysis.python.diagnosis import Diagnosis
from ixprobe.analysis.python.leaves import Leaf
from ixprobe.analysis.python.uses import Scope
from ixprobe.analysis.python.values import Class, Missing, Module
from ixprobe.analysis.user_code.findings import Findings
from ixprobe.analysis.user_code.members import Members
from ixprobe.analysis.user_code.patches import Patches
from ixprobe.analysis.user_code.project import Project
from ixprobe.analysis.user_code.use_sites import UseSites, add_note
from ixprobe.findings.problem import Fault
from ixprobe.formats.python.model import ANY_NAME


def _is_tested_with_hasattr(scope: Scope, name: str) -> bool:
    """Tell whether the module passes the name to hasattr or getattr. A patch of it is then meant to add the name."""
    module = scope.frame.definition.module
    source = module.lines.between(*module.span) if module.lines else ""
    return re.search(rf"(has|get)attr\(.*['\"]{re.escape(name)}['\"]", source) is not None


class PatchTargets:
    """The monkey patches of one project. Call `check` for each scope, and then `idle`."""

    def __init__(self, project: Project, members: Members, findings: Findings) -> None:
        self._project = project
        self._graph = project.graph
        self._members = members
        self._findings = findings
        self._diagnosis = Diagnosis(project.graph)
        self._sites = UseSites(project)
        self._patch_checks = Patches(project)
        self.adding: dict[str, list[Call]] = defaultdict(list)  # by absent name, where the user's code sets it
        self._patch_faults: dict[str, list[Fault]] = {}  # by absent name, the faults of its unguarded patches

    def _patch_target_faults(self, owner: values.Value, name: str) -> list[Fault]:
        """Return the faults of a patch that sets a name which the stack's class or module does not have."""
        if isinstance(owner, Class) and not self._project.is_own(owner.definition):
            fault = self._members.absent(owner, name, is_called=True, is_patch=True)
            return [fault] if fault else []
        if not isinstance(owner, Module) or not self._project.leads_into_the_stack(owner.name):
            return []
        dotted = f"{owner.name}.{name}"
        meanings = values.live(self._graph.resolver.attribute(owner, name))
        if meanings and all(isinstance(value, Missing) and value.name == dotted for value in meanings):
            return self._diagnosis.of_name(dotted)
        return []

    def check(self, scope: Scope) -> None:
        """Report the monkey patches that do not fit, and collect those whose target does not exist in the stack."""
        for patch in scope.frame.definition.body.patches:
            if patch.name == ANY_NAME or not patch.line:
                continue
            owners = self._sites.evaluate(patch.owner, scope)
            if len(owners) != 1:
                continue
            unfit = self._patch_checks.fault_of(patch, owners[0], scope.frame)
            if unfit:  # no handler around the patch helps, since the call fails later
                edge = uses.edge_at(self._graph, Leaf(unfit.name(), "mismatch"), scope, patch.guard, patch.line)
                patching = list(uses.as_uses(scope, [edge], lambda name: True))
                self._findings.faults += self._sites.add_call_sites([unfit], patching) if patching else []
            faults = self._patch_target_faults(owners[0], patch.name)
            if not faults:
                continue
            name = faults[0].name()
            self.adding[name].append(Call(scope.frame.definition, patch.line))
            use = self._sites.unguarded_use(scope, name, patch.guard, patch.line)
            if use and not _is_tested_with_hasattr(scope, patch.name):
                self._patch_faults.setdefault(name, []).extend(self._sites.add_call_sites(faults, [use]))

    def _is_member_read(self, name: str) -> bool:
        """Tell whether the user's code reads an attribute of this name, or any module uses it on `self`."""
        if any(self._project.texts_with(rf"\.{name}\b(?!\s*=[^=])|(has|get)attr\(.*\W{name}\W", name)):
            return True
        return self._graph.modules.is_mentioned(f"self.{name}")

    def _is_looked_up_by_name(self, name: str) -> bool:
        """Tell whether the user's code has the name as a value, as in a registry that the stack reads with getattr."""
        return any(self._project.texts_with(rf"""[=:] ?['"]{name}['"]""", name))

    def idle(self, used: set[str]) -> Iterator[Fault]:
        """Yield the faults of patches that set an absent name. One that is not `used` silently does nothing."""
        for name, faults in self._patch_faults.items():
            owner, _, attribute = name.rpartition(".")
            is_member = owner not in self._graph.modules.rows
            if is_member and self._is_member_read(attribute):
                continue
            if not is_member and self._is_looked_up_by_name(attribute):
                continue
            is_a_helper = is_member and attribute.startswith("_")
            if name in used or is_a_helper:
                yield from (replace(fault, severity="warning") for fault in faults)
            else:
                yield from (add_note(fault, "so the patch has no effect") for fault in faults)

"""The places in the user's code that use a name: whether a failure there counts, and how it is reported."""

import re
from dataclasses import replace

from ixprobe.analysis.python import uses, values
from ixprobe.analysis.python.diagnosis import Diagnosis
from ixprobe.analysis.python.leaves import Leaf
from ixprobe.analysis.python.uses import FailingUse, Scope
from ixprobe.analysis.user_code.project import Project
from ixprobe.findings.problem import Fault
from ixprobe.formats.python import model
from ixprobe.formats.python.model import Guard


def add_note(fault: Fault, note: str) -> Fault:
    return replace(fault, notes=(*fault.notes, note))


class UseSites:
    """What the checks of one project's Python share."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._graph = project.graph
        self._diagnosis = Diagnosis(project.graph)

    def evaluate(self, expression: model.Expression, scope: Scope) -> list[values.Value]:
        """Return the values that the expression can have on this platform."""
        return values.live(self._graph.resolver.evaluate(expression, scope.frame))

    def unguarded_use(self, scope: Scope, name: str, guard: Guard, line: int) -> FailingUse | None:
        """Return the use of a missing name at this line; None if it is guarded, cannot run, or is not the stack's."""
        leaf = Leaf(name, "missing", error="AttributeError", missing=name)
        edge = uses.edge_at(self._graph, leaf, scope, guard, line)
        failing_uses = uses.as_uses(scope, [edge], self._project.leads_into_the_stack)
        return next((use for use in failing_uses if not use.is_guarded), None)

    def add_call_sites(self, faults: list[Fault], failing_uses: list[FailingUse]) -> list[Fault]:
        """Add the site of each use to the faults.

        If every use is under a version test that cannot be decided, the faults become warnings: such code is probably
        meant for another release.
        """
        faults = self._diagnosis.with_calls(faults, [use.call for use in failing_uses], name="")
        conditions = [use.condition for use in failing_uses]
        if all(re.search("version", condition, re.IGNORECASE) for condition in conditions):
            return [replace(add_note(fault, f"only if {conditions[0]}"), severity="warning") for fault in faults]
        return faults

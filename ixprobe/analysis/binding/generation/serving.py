"""List the candidates that bindings.py calls for each kernel: the best, and the next wherever that one is limited."""

from dataclasses import dataclass, field, replace

from ixprobe.analysis.binding.generation import conditions, stack_functions
from ixprobe.analysis.binding.manifest import Kernel
from ixprobe.analysis.binding.selection import Chooser
from ixprobe.analysis.binding.verification import forms
from ixprobe.analysis.binding.verification.boundaries import Condition, Rule
from ixprobe.analysis.binding.verification.forms import Form
from ixprobe.analysis.binding.verification.operations import Operation
from ixprobe.analysis.binding.verification.plan import PlannedCandidate, PlannedKernel, Source
from ixprobe.report.verifications import CandidateResult


@dataclass(frozen=True)
class Server:
    """A candidate that bindings.py calls."""

    id: str
    source: Source
    form: Form
    refusals: list[Rule] = field(default_factory=list)  # where the next one is called instead
    result: CandidateResult | None = None  # None if it was not verified

    @property
    def imports(self) -> list[str]:
        """Return the modules that register it, for an op."""
        return self.result.imports if self.result else self.source.providers


@dataclass(frozen=True)
class Served:
    """A kernel with its servers, in order. The last one takes every call."""

    kernel: Kernel
    operation: Operation
    servers: list[Server]
    passed_over: list[str]  # why each better candidate is not called
    device: str | None  # the kind that it was verified on, such as cuda


def _form(planned: PlannedCandidate, result: CandidateResult | None, chooser: Chooser) -> Form | None:
    """Return the form that `verify` used, or else the one that fits the signature in the report."""
    if result and result.form is not None:
        return planned.forms[result.form]
    if len(planned.forms) == 1 and not planned.forms[0].parameters:
        return planned.forms[0]
    signature = stack_functions.signature_of(chooser.prover.graph, planned.candidate.name)
    return stack_functions.fitting_form(planned.forms, signature) if signature else None


def _server(planned: PlannedCandidate, kernel: PlannedKernel, chooser: Chooser) -> Server | str:
    """Return how to call a candidate, or the reason why bindings.py cannot."""
    assert kernel.operation
    if planned.source is None:
        return str(planned.why_not)
    result = chooser.evidence_for(kernel.kernel).results.get(planned.candidate.id)
    is_unproved_name = planned.source.kind == "python" and result is None
    if is_unproved_name and stack_functions.is_served_by_the_plugin(chooser.prover.graph, planned.source.name):
        return "the installed plug-in supplies it"
    form = _form(planned, result, chooser)
    if form is None:
        return "the report does not show which form it has; run `ixprobe verify`, or give it a `call`"
    if result is None or result.status == "passed":
        fixed = {} if form.finish else form.fixed
        rules: list[Rule] = [(Condition(flag, "is", (not value,)),) for flag, value in fixed.items()]
        return Server(planned.candidate.id, planned.source, form, rules, result)
    refusals = conditions.refusals(kernel.operation, result)
    if refusals is None:
        return "the arguments of a call do not show whether it would refuse that call"
    return Server(planned.candidate.id, planned.source, form, refusals, result)


def _reference(operation: Operation) -> Server:
    source = Source("reference", operation.name, str(operation.file))
    return Server("reference", source, forms.own_form(operation))


def serve(kernel: PlannedKernel, chooser: Chooser) -> Served:
    """Return the servers of a kernel that has an operation."""
    assert kernel.operation
    by_id = {planned.candidate.id: planned for planned in kernel.candidates}
    device = chooser.evidence_for(kernel.kernel).device
    served = Served(kernel.kernel, kernel.operation, [], [], device and device.partition(":")[0])
    for candidate in chooser.usable(kernel.kernel):
        server = _server(by_id[candidate.id], kernel, chooser)
        if isinstance(server, str):
            served.passed_over.append(f"{candidate.id} is not called: {server}")
            continue
        served.servers.append(server)
        if not server.refusals:
            return served
    if not served.servers and not served.passed_over:
        served.passed_over.append("no candidate is bound")
    return replace(served, servers=[*served.servers, _reference(kernel.operation)])

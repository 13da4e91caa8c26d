"""Work out how the stack calls each name in a kernel's `replaces`."""

from dataclasses import dataclass

from ixprobe import profiles
from ixprobe.analysis.binding.generation import code, stack_functions
from ixprobe.analysis.binding.generation.serving import Served
from ixprobe.analysis.binding.generation.stack_functions import Signature, is_op
from ixprobe.analysis.binding.verification import forms
from ixprobe.analysis.binding.verification.forms import Form
from ixprobe.analysis.python import names
from ixprobe.analysis.python.graph import Graph
from ixprobe.analysis.python.values import Module
from ixprobe.findings.lookup import Absent, Present
from ixprobe.formats.python import signatures
from ixprobe.support.errors import InputError


@dataclass(frozen=True)
class Replaced:
    """A function or an op of the stack, which a kernel takes the place of."""

    name: str
    served: Served
    form: Form
    signature: Signature
    is_in_report: bool  # whether the signature is the stack's own

    def error(self, message: str) -> InputError:
        return _error(self.name, self.served, message)


def _error(name: str, served: Served, message: str) -> InputError:
    return InputError(f"{served.kernel.places['replaces']}: cannot replace {name}: {message}")


def _known_forms(name: str, served: Served) -> list[Form]:
    """Return a name's forms: from the `call` of a candidate with that name, from a profile, or the operation's own."""
    for candidate in served.kernel.candidates:
        if candidate.name == name and candidate.call and ".py:" not in candidate.call:
            return [Form(forms.parse_arguments(candidate.call, served.operation))]
    return forms.known_forms(name, served.operation) or [forms.own_form(served.operation)]


def _assumed_signature(name: str, form: Form, served: Served) -> Signature:
    """Return the signature for a name that the stack lacks."""
    is_own = form.arguments == forms.own_form(served.operation).arguments
    schema = form.schema or (code.schema_of(served.operation) if is_own else None)
    if schema:
        return Signature(schema, is_schema=True)
    if is_op(name):
        raise _error(name, served, "the stack lacks this op, and no profile gives its schema")
    parameters = [each.keyword or each.name or f"argument{place}" for place, each in enumerate(form.arguments)]
    return Signature(f"({', '.join(parameters)})", is_schema=False)


def _form_by_its_wrapper(op: str, known: list[Form], graph: Graph) -> Form | None:
    """Return the form of a missing op in this release, which the signature of the framework's wrapper shows."""
    for module in profiles.wrapper_modules():
        signature = stack_functions.signature_of(graph, f"{module}.{op.partition('::')[2]}")
        if signature:
            return stack_functions.fitting_form([form for form in known if form.schema], signature)
    return None


def _require_a_module(name: str, served: Served, graph: Graph) -> None:
    owner = name.rpartition(".")[0]
    answer = names.look_up(graph, owner)
    is_other = isinstance(answer, Present) and not any(isinstance(value, Module) for value in answer.evidence)
    if isinstance(answer, Absent) or is_other:
        raise _error(name, served, f"the stack has no module {owner}")


def is_called_by_its_kernel(name: str, served: Served, graph: Graph) -> bool:
    """Tell whether a kernel's own candidates run this name, so that replacing it would make them call themselves."""
    for server in served.servers:
        if server.source.kind == "op" and server.source.name.partition(".")[0] == name:
            return True
        if server.source.kind == "python" and name in stack_functions.names_called_by(graph, server.source.name):
            return True
    return False


def resolve(name: str, served: Served, graph: Graph) -> Replaced:
    """Return the form and signature of a replaced name. Raise InputError if the kernel cannot stand in for it."""
    if not is_op(name):
        _require_a_module(name, served, graph)
    known = _known_forms(name, served)
    signature = stack_functions.signature_of(graph, name)
    form = stack_functions.fitting_form(known, signature)
    if signature is None and is_op(name):
        form = _form_by_its_wrapper(name, known, graph) or form
    if form and signature is None:
        return Replaced(name, served, form, _assumed_signature(name, form, served), is_in_report=False)
    if form is None or signature is None:
        raise _error(name, served, "no known form fits it; list it as a candidate with a `call`")
    keywords = [argument.keyword for argument in form.arguments if argument.keyword]
    misfit = signatures.misfit(
        signature.text, len(form.arguments) - len(keywords), keywords, schema=signature.is_schema
    )
    if misfit:
        raise _error(name, served, f"as ({form}), {misfit}; list it as a candidate with a `call`")
    return Replaced(name, served, form, signature, is_in_report=True)

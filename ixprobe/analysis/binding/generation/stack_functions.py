"""Read from a report what generated code needs to know of the stack's functions and ops."""

from dataclasses import dataclass

from ixprobe.analysis.binding.verification.forms import Form
from ixprobe.analysis.python import chains, names
from ixprobe.analysis.python.graph import Graph
from ixprobe.analysis.python.values import Function, Native
from ixprobe.findings.lookup import Present
from ixprobe.formats.python import signatures
from ixprobe.formats.python.signatures import Parameter
from ixprobe.profiles import PLUGIN_PACKAGE
from ixprobe.scanning.scripts.ixprobe_verify import matching


@dataclass(frozen=True)
class Signature:
    """The parameters of a function or an op."""

    text: str
    is_schema: bool

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return signatures.parameters(self.text, self.is_schema) or ()

    def spelled(self) -> list[str]:
        """Return each parameter as `name: type`, which is how a form's patterns spell them."""
        declared = [parameter.text.partition("=")[0].strip() for parameter in self.parameters]
        if not self.is_schema:
            return declared
        return [": ".join(reversed(text.rsplit(" ", 1))) for text in declared]


def is_op(name: str) -> bool:
    return "::" in name


def _functions_named(graph: Graph, name: str) -> list[object]:
    answer = names.look_up(graph, name)
    return list(answer.evidence) if isinstance(answer, Present) else []


def _implementers(graph: Graph, name: str) -> list[str]:
    """Return the library or the Python function behind each meaning of a name."""
    if not is_op(name):
        return [value.definition.name for value in _functions_named(graph, name) if isinstance(value, Function)]
    answer = graph.ops.look_up(name.partition(".")[0])
    rows = answer.evidence if isinstance(answer, Present) else []
    return [row.library or row.function for row in rows]


def is_served_by_the_plugin(graph: Graph, name: str) -> bool:
    """Tell whether a function or op exists only as an earlier plug-in of ours has put it there."""
    implementers = _implementers(graph, name)
    return bool(implementers) and all(each.partition(".")[0] == PLUGIN_PACKAGE for each in implementers)


def _signature_texts(graph: Graph, name: str) -> list[str]:
    if is_op(name):
        op, _, overload = name.partition(".")
        answer = graph.ops.look_up(op)
        rows = answer.evidence if isinstance(answer, Present) else []
        return [row.schema for row in rows if (row.overload or "default") == (overload or "default")]
    texts: list[str] = []
    for value in _functions_named(graph, name):
        if isinstance(value, Function):
            texts.append(value.definition.signature)
        if isinstance(value, Native):
            texts += value.function.signatures
    return texts


def signature_of(graph: Graph, name: str) -> Signature | None:
    """Return the signature that the report shows for a name, or None if it shows none that is whole."""
    for text in _signature_texts(graph, name):
        signature = Signature(text, is_op(name))
        if signature.parameters and all(parameter.kind != "*" for parameter in signature.parameters):
            return signature
    return None


def fitting_form(forms: list[Form], signature: Signature | None) -> Form | None:
    """Return the first of a name's known forms that fits its signature."""
    parameters = signature.spelled() if signature else None
    return next((form for form in forms if matching.fits(form.parameters, parameters)), None)


def names_called_by(graph: Graph, name: str) -> set[str]:
    """Return the functions and ops that a call of this name runs, besides itself."""
    traced = chains.from_name(graph, name)
    called = {frame.definition.name for frame in traced.reached} | {leaf.name for leaf, _ in traced.leaves}
    return called - {name}

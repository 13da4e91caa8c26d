"""Decide whether a signature mismatch is certain, when a call has several possible targets."""

import dataclasses
from collections.abc import Iterator

from ixprobe.analysis.python.leaves import Edge, Leaf
from ixprobe.formats.python import model
from ixprobe.formats.python.model import Definition


def is_mismatch(edge: Edge) -> bool:
    """Tell whether a call's arguments do not fit the signature of this edge's target."""
    return isinstance(edge.target, Leaf) and edge.target.status == "mismatch"


def _is_variable(label: str, caller: Definition) -> bool:
    """Tell whether a callee may differ between calls: it is a local variable, computed, or a global set repeatedly."""
    first_part = label.partition(".")[0]
    for binding in caller.body.bindings.get(first_part, []):
        if not isinstance(model.unguarded(binding.value), model.Import | model.ImportFrom):
            return True
    if not label:
        return True
    return first_part == label and len(caller.module.body.bindings.get(label, ())) > 1


def soften(edges: list[Edge], caller: Definition) -> Iterator[Edge]:
    """Yield a function's edges, turning into `unknown` or dropping the mismatches that may never happen.

    That applies if a variable holds one of several functions, and another of them fits the call.
    """
    sites = caller.body.calls
    fitting = [edge for edge in edges if not is_mismatch(edge) and not edge.ruled_out]
    for edge in edges:
        target = edge.target
        site = sites[edge.call]
        another_target_fits = is_mismatch(edge) and any(other.call == edge.call for other in fitting)
        if not isinstance(target, Leaf) or not another_target_fits or not _is_variable(site.label, caller):
            yield edge
            continue
        definition = target.definition
        if definition and definition.receiver and isinstance(site.call.callee, model.Attribute):
            continue  # it is a method of another class than the object's
        calls_of_same_variable = (other for other in fitting if sites[other.call].label == site.label)
        if definition and any(other.target.definition is definition for other in calls_of_same_variable):
            continue  # another call of the same variable fits this function, so that call is the one meant for it
        detail = f"if a run picks this one, {target.detail}"
        yield edge._replace(target=dataclasses.replace(target, status="unknown", detail=detail, weight="dynamic"))

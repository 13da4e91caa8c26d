"""Find the reads of names and attributes that must raise, whether or not their values are then called."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TypeVar

from ixprobe.analysis.python import values
from ixprobe.analysis.python.evaluator import Evaluator
from ixprobe.analysis.python.values import Class, Constant, External, Failure, Frame, Instance, Maybe, Missing
from ixprobe.findings.lookup import Absent
from ixprobe.formats.python import model
from ixprobe.support.text import version_key

NOT_INSTALLED = Absent(read_whole=("the interpreter's path",))
_LAZY_ANNOTATIONS_FROM = (3, 14)
_Read = TypeVar("_Read", model.Read, model.NameRead)


def left_as_none(options: list[Maybe], error: values.RaisedError) -> Missing | None:
    """Return the name whose failed import has left a variable as None, if these options are of such a variable.

    `error` is what the use of None raises.
    """
    possible = values.live(options)
    if not possible or not all(isinstance(value, Constant) and value.value is None for value in possible):
        return None
    for option in options:
        value = option.value
        if isinstance(value, Missing):
            return replace(value, error=error, guarded=False, is_left_as_none=True)
        if isinstance(value, External) and option.ruled_out:
            return Missing(value.name, error, NOT_INSTALLED, unset_because=option.ruled_out, is_left_as_none=True)
    return None


def _lacking_member(resolver: Evaluator, owners: list[Maybe], name: str) -> Missing | None:
    """Return the member that the one possible class or instance surely lacks."""
    match values.live(owners):
        case [Class() | Instance() as owner] if resolver.classes.surely_lacks(owner, name):
            proof = Absent(read_whole=(owner.definition.module.file,))
            return Missing(f"{owner.definition.name}.{name}", "AttributeError", proof)
    return None


def _missing_attribute(resolver: Evaluator, read: model.Attribute, frame: Frame) -> Missing | None:
    """Return what makes an attribute access raise. If its owner is missing, that is told where the owner is read."""
    owners = resolver.evaluate(read.owner, frame)
    if any(isinstance(owner, values.Module | External) for owner in values.live(owners)):
        missing = values.surely_missing(resolver.evaluate(read, frame))
        return missing if missing and not missing.path else None
    if hasattr(None, read.name):
        return None
    return left_as_none(owners, "AttributeError") or _lacking_member(resolver, owners, read.name)


def evaluated(resolver: Evaluator, reads: list[_Read]) -> list[_Read]:
    """Return the reads that really happen. From Python 3.14 on, an annotation is evaluated only on request."""
    if version_key(resolver.setting.python_version or "") < _LAZY_ANNOTATIONS_FROM:
        return reads
    return [read for read in reads if not read.is_in_annotation]


def of_attributes(resolver: Evaluator, frame: Frame) -> Iterator[Failure]:
    """Yield the attribute accesses in a scope that must raise."""
    for read in evaluated(resolver, frame.definition.body.reads):
        missing = _missing_attribute(resolver, read.value, frame)
        if missing:
            yield Failure(missing.error, frame.definition, read.guard, read.line, missing)


def of_names(resolver: Evaluator, frame: Frame) -> Iterator[Failure]:
    """Yield the reads of names in a scope that nothing defines."""
    body = frame.definition.body
    for read in evaluated(resolver, body.name_reads):
        is_local = read.value.name in body.temporaries or read.value.name in body.bindings
        if is_local and frame.definition.is_function:
            continue  # an earlier turn of a loop may have set it
        missing = values.surely_missing(resolver.evaluate(read.value, frame))
        if missing and missing.error == "NameError":
            yield Failure(missing.error, frame.definition, read.guard, read.line, missing)

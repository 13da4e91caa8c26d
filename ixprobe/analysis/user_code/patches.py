"""Check that a function, method or class that the user's code patches in fits the stack's own calls of it."""

from collections.abc import Iterator
from typing import NamedTuple

from ixprobe import profiles
from ixprobe.analysis.causes.python import UnfitCall
from ixprobe.analysis.python import constructors, values
from ixprobe.analysis.python.chains import file_of
from ixprobe.analysis.python.values import Class, Frame, Function, Module, Value
from ixprobe.analysis.user_code.members import keeps_its_signature, minimal_call
from ixprobe.analysis.user_code.project import Project
from ixprobe.findings.problem import Fault
from ixprobe.formats.python import model
from ixprobe.formats.python.model import CallSite, Definition
from ixprobe.formats.python.signatures import breaks_callers, misfit, parameters


class _StackCall(NamedTuple):
    caller: Definition
    site: CallSite
    bound: int  # the number of parameters that Python fills in itself


def _is_triton(function: Definition) -> bool:
    return function.is_decorated(profiles.tensor_library().triton.decorator)


def _launched(callee: model.Expression) -> model.Expression:
    """Return the kernel in `kernel[grid]`, and any other callee as it is."""
    return callee.container if isinstance(callee, model.Item) else callee


def _without_descriptor(value: model.Expression) -> model.Expression:
    """Return the function in `staticmethod(function)` or `classmethod(function)`, and any other value as it is."""
    match value:
        case model.Call(callee=model.Name(name="staticmethod" | "classmethod"), arguments=[function]):
            return function
    return value


def _misfit(call: _StackCall, function: Definition, original: Definition) -> str | None:
    keywords = list(call.site.call.keywords)
    if _is_triton(original):  # a launch also takes options, such as num_warps
        declared = {parameter.name for parameter in parameters(original.signature) or ()}
        keywords = [keyword for keyword in keywords if keyword in declared]
    # A kernel's other decorators supply some of its arguments, so a missing one proves nothing there.
    is_complete = not call.site.call.is_spread and not (_is_triton(function) and len(function.decorators) > 1)
    positional = len(call.site.call.arguments) if is_complete else -1
    return misfit(function.signature, positional, keywords, call.bound)


class Patches:
    """The check of one project's patches."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._graph = project.graph
        self._resolver = project.graph.resolver

    def _function_run_by(self, meanings: list[Value]) -> Definition | None:
        """Return the one function that takes the arguments of a call of this value, if its signature can be trusted."""
        if len(meanings) == 1 and isinstance(meanings[0], Class):
            meanings = values.live(constructors.initializers(self._resolver, meanings[0]))
        if len(meanings) != 1 or not isinstance(meanings[0], Function):
            return None
        function = meanings[0].definition
        is_plain = keeps_its_signature(function) and not meanings[0].wrapped
        return function if is_plain or _is_triton(function) else None

    def _bound_at(self, callee: Value, original: Definition) -> int | None:
        """Return how many parameters a call of this value fills in, or None if it does not run the original."""
        if isinstance(callee, Class):
            return 1 if self._function_run_by([callee]) is original else None
        if isinstance(callee, Function) and callee.definition is original:
            return int(callee.receiver is not None)
        return None

    def _sees_the_patch(self, caller: Definition, site: CallSite, owner: Value, original: Definition) -> bool:
        """Tell whether a call looks where the patch is. A module's imported copy serves only that module."""
        if not isinstance(owner, Module) or owner.name in (original.module.name, caller.module.name):
            return True
        callee = _launched(site.call.callee)
        frame = self._resolver.frame(caller)
        return isinstance(callee, model.Attribute) and owner in values.live(
            self._resolver.evaluate(callee.owner, frame)
        )

    def _stack_calls(self, owner: Value, name: str, original: Definition) -> Iterator[_StackCall]:
        for module in self._graph.modules.mentioning(name, whole_words=True):
            for caller in () if self._project.is_own(module) else module.walk(name):
                if caller.short_name in self._project.assigned:  # the user's code replaces that function too
                    continue
                frame = self._resolver.frame(caller)
                for site in caller.body.calls:
                    is_named = site.label.rpartition(".")[2] == name or isinstance(site.call.callee, model.Item)
                    if not is_named or self._resolver.logic.standing(site.guard, frame).ruled_out:
                        continue
                    for callee in values.live(self._resolver.evaluate(_launched(site.call.callee), frame)):
                        bound = self._bound_at(callee, original)
                        if bound is not None and self._sees_the_patch(caller, site, owner, original):
                            yield _StackCall(caller, site, bound)

    def _why_unfit(self, owner: Value, name: str, function: Definition, original: Definition) -> str | None:
        if isinstance(owner, Class) and name == "__init__":
            name = owner.definition.short_name
        calls = [call for call in self._stack_calls(owner, name, original) if not _misfit(call, original, original)]
        for call in calls:
            why = _misfit(call, function, original)
            if why:
                return f"{file_of(call.caller)}:{call.site.line} calls it, and in {function.name} {why}"
        # A public method is often called on an object of unknown class. No such call gives less than it requires.
        is_public_method = isinstance(owner, Class) and not name.startswith("_")
        minimal = minimal_call(original) if is_public_method and not calls else None
        why = minimal and misfit(function.signature, *minimal, bound=int(not original.is_decorated("staticmethod")))
        return f"in {function.name} {why}" if why else None

    def fault_of(self, patch: model.Patch, owner: Value, frame: Frame) -> Fault | None:
        """Return a fault if the stack's calls do not fit what a patch puts in the place of its function."""
        if not isinstance(owner, Module | Class):
            return None
        replaced = values.live(self._resolver.attribute(owner, patch.name))
        replacement = values.live(self._resolver.evaluate(_without_descriptor(patch.value), frame))
        original, function = self._function_run_by(replaced), self._function_run_by(replacement)
        if original is None or function is None or self._project.is_own(original):
            return None
        is_of_the_same_kind = type(replaced[0]) is type(replacement[0])
        is_bound = isinstance(replacement[0], Function) and replacement[0].receiver is not None
        if not is_of_the_same_kind or is_bound or not breaks_callers(original.signature, function.signature):
            return None
        why = self._why_unfit(owner, patch.name, function, original)
        if why is None:
            return None
        notes = (why, f"in the stack: {original.short_name}{original.signature}")
        return UnfitCall(dotted=original.name, library=None, stand_in="patch", notes=notes)

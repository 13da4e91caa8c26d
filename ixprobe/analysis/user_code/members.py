"""Members of the stack's classes that the user's code takes, sets or overrides."""

import fnmatch
import re
from collections.abc import Iterator
from dataclasses import replace

from ixprobe import profiles
from ixprobe.analysis.causes.python import AbsentAttribute, OnlyStub, UnfitCall
from ixprobe.analysis.python import values
from ixprobe.analysis.python.chains import file_of
from ixprobe.analysis.python.values import Class, Function, Instance, Super, Value
from ixprobe.analysis.user_code.project import Project
from ixprobe.findings.problem import Fault
from ixprobe.formats.python import model
from ixprobe.formats.python.model import CallSite, Definition
from ixprobe.formats.python.signatures import breaks_callers, misfit, parameters
from ixprobe.support.similarity import closest

# An attribute on the left of `=`, also among several, or with an annotation; or a field that has only an annotation.
_SET_IN_A_METHOD = re.compile(r"(?:\.|^\s+(?=\w+:))(\w+)\b(?=\s*:|,?\s*\)?$|[^=(\n]{0,80}=(?!=))", re.MULTILINE)
_MAKES_MEMBERS = ("__getattr__", "__getattribute__", "__dict__", "setattr(self", "setattr(cls", "__slots__")
_KEEPS_ITS_SIGNATURE = ("abstractmethod", "classmethod", "staticmethod", "override", "no_grad", "inference_mode")


def _is_plain(method: Definition) -> bool:
    return all(each.name.rpartition(".")[2] in _KEEPS_ITS_SIGNATURE for each in method.decorators)


def _misfit(method: Definition, positional: int, keywords: list[str]) -> str | None:
    return misfit(method.signature, positional, keywords, bound=int(not method.is_decorated("staticmethod")))


def _misfit_of(site: CallSite, method: Definition) -> str | None:
    return _misfit(method, -1 if site.call.is_spread else len(site.call.arguments), list(site.call.keywords))


def _least_call(method: Definition) -> tuple[int, list[str]] | None:
    """None where the method takes anything, and leaves the parameters to its subclasses."""
    declared = (parameters(method.signature) or ())[int(not method.is_decorated("staticmethod")) :]
    if any(each.kind == "*" for each in declared):
        return None
    required = [each for each in declared if each.required]
    return sum(each.kind != "keyword" for each in required), [each.name for each in required if each.kind == "keyword"]


def _method(owner: Definition, name: str) -> Definition | None:
    return next((each for each in reversed(owner.body.inner) if each.is_function and each.short_name == name), None)


def _unfit(base: Definition, why: str) -> UnfitCall:
    return UnfitCall(
        dotted=base.name,
        library=None,
        is_overridden=True,
        notes=(why, f"in the stack: {base.short_name}{base.signature}"),
    )


class Members:
    def __init__(self, project: Project) -> None:
        self._project, self._graph = project, project.graph
        self._classes, self._torch = project.graph.resolver.classes, profiles.tensor_library()
        self._absent: dict[object, AbsentAttribute | None] = {}
        self._words: dict[Definition, set[str]] = {}

    def _unread_base_may_have(self, base: str, name: str, *, is_called: bool) -> bool:
        if base in (self._torch.module_class, *self._torch.module_aliases):
            # Other code registers a module's parameters, under names that it may compute.
            return not is_called or any(fnmatch.fnmatchcase(name, glob) for glob in self._torch.module_members)
        if base.startswith("enum.") or base in ("builtins.str", "builtins.int"):
            return not name.isupper()
        return True

    def _may_have(self, owner: Definition, name: str) -> bool:
        """By its text, which errs on the side of having it."""
        if owner.module.lines is None or not owner.span[0]:
            return name in owner.body.names or bool(owner.bases) or owner.module.lines is None
        if owner not in self._words:
            text = owner.module.lines.between(*owner.span)
            self._words[owner] = {*owner.body.names, *_SET_IN_A_METHOD.findall(text)}
            if any(sign in text for sign in _MAKES_MEMBERS):
                self._words[owner].add(model.ANY_NAME)
        return not self._words[owner].isdisjoint([name, model.ANY_NAME])

    def _lineage(self, owner: Class | Instance | Super) -> list[Definition | str]:
        if isinstance(owner, Super):
            return self._classes.order(owner.after)[1:]
        order = self._classes.order(owner.definition)
        is_open = not owner.exact or self._project.is_own(owner.definition)  # as a mixin's `self` is
        below = self._classes.subclasses(owner.definition) if is_open else []
        return [*order, *(each for subclass in below for each in self._classes.order(subclass))]

    def absent(self, owner: Value, name: str, *, is_called: bool, is_patch: bool = False) -> AbsentAttribute | None:
        """Only where nothing that was read could supply it."""
        if not isinstance(owner, Class | Instance | Super) or name.startswith("__"):
            return None
        key = (owner, name, is_called, is_patch)
        if key not in self._absent:
            self._absent[key] = self._absence(owner, name, is_called=is_called, is_patch=is_patch)
        return self._absent[key]

    def _absence(
        self, owner: Class | Instance | Super, name: str, *, is_called: bool, is_patch: bool
    ) -> AbsentAttribute | None:
        start = owner.after if isinstance(owner, Super) else owner.definition
        if not isinstance(owner, Super) and any(
            self._may_have(each, name) for each in self._classes.scanned_order(start)
        ):
            return None
        if self._project.is_own(start) and self.is_a_donor(start):
            return None
        lineage = self._lineage(owner)
        scanned = [each for each in lineage if isinstance(each, Definition)]
        of_the_stack = [each for each in scanned if not self._project.is_own(each)]
        if not of_the_stack or any(self._may_have(each, name) for each in scanned):
            return None
        if any(
            self._unread_base_may_have(each, name, is_called=is_called) for each in lineage if isinstance(each, str)
        ):
            return None
        is_set = self._graph.modules.is_set_from_outside(name) or (name in self._project.set_anywhere and not is_patch)
        if is_set or (not is_patch and self._graph.modules.is_mentioned(f'"{name}"', f"'{name}'")):
            return None
        similar = closest(name, (f"{each.name}.{member}" for each in of_the_stack for member in each.body.names))
        return AbsentAttribute(dotted=f"{of_the_stack[0].name}.{name}", similar=tuple(similar))

    def absent_above(self, method: Definition) -> AbsentAttribute | None:
        assert method.parent
        return self.absent(
            Super(method.parent, Instance(method.parent)), method.short_name, is_called=True, is_patch=True
        )

    def overridden(self, method: Definition) -> Definition | None:
        """The stack's method that this one takes the place of."""
        assert method.parent
        bases = self._classes.scanned_order(method.parent)[1:]
        found = next(filter(None, (_method(base, method.short_name) for base in bases)), None)
        return found if found and not self._project.is_own(found) else None

    def _calls_of(self, base: Definition) -> Iterator[tuple[Definition, CallSite]]:
        """In the stack, and on an object that may be the user's."""
        resolver = self._graph.resolver
        for module in self._graph.modules.mentioning(f".{base.short_name}("):
            for caller in module.walk(f".{base.short_name}(") if not self._project.is_own(module) else ():
                for site in caller.body.calls:
                    callee = site.call.callee
                    if not isinstance(callee, model.Attribute) or callee.name != base.short_name:
                        continue
                    found = values.live(resolver.evaluate(callee, resolver.frame(caller)))
                    methods = [each for each in found if isinstance(each, Function) and each.definition is base]
                    is_on_self = site.label == f"{caller.receiver}.{base.short_name}" and caller.parent is base.parent
                    if is_on_self or any(each.receiver and not each.receiver.exact for each in methods):
                        yield caller, site

    def of_override(self, method: Definition, base: Definition) -> Fault | None:
        """A constructor is its own class's affair."""
        if method.short_name.startswith("__") or not (_is_plain(method) and _is_plain(base)):
            return None
        if not breaks_callers(base.signature, method.signature):
            return None
        calls = [(caller, site) for caller, site in self._calls_of(base) if not _misfit_of(site, base)]
        unfit = [(caller, site) for caller, site in calls if _misfit_of(site, method) and not self._is_replaced(caller)]
        for caller, site in sorted(unfit, key=lambda call: not self._surely_runs(call[0]))[:1]:
            fault = _unfit(
                base, f"{file_of(caller)}:{site.line} calls it, and in {method.name} {_misfit_of(site, method)}"
            )
            return fault if self._surely_runs(caller) else replace(fault, severity="warning")
        least = None if calls else _least_call(base)
        why = least and _misfit(method, *least)
        if why and not base.short_name.startswith("_"):
            # With no call to go by, a parameter that is only named otherwise may be passed by its place.
            takes_fewer = len(parameters(method.signature) or ()) < len(parameters(base.signature) or ())
            return replace(_unfit(base, f"in {method.name} {why}"), severity="error" if takes_fewer else "warning")
        return None

    def _own_below(self, caller: Definition) -> list[Definition]:
        """The user's subclasses of the class of a method."""
        if caller.parent is None or not caller.parent.is_class:
            return []
        return list(filter(self._project.is_own, self._classes.subclasses(caller.parent)))

    def _is_replaced(self, caller: Definition) -> bool:
        below = self._own_below(caller)
        return bool(below) and any(caller.short_name in each.body.names for each in below)

    def _surely_runs(self, caller: Definition) -> bool:
        """A private method of a class that the user's code takes over may be reached only from what it overrides."""
        return not (caller.short_name.startswith("_") and self._own_below(caller))

    def is_a_donor(self, own: Definition) -> bool:
        """Its methods are put into another class, and it is never made itself."""
        return own.short_name in self._project.donors

    def unimplemented(self, own: Definition) -> Iterator[Fault]:
        """A class that nothing derives from is meant to be made, which an abstract method forbids."""
        order = self._classes.order(own)
        scanned = self._classes.scanned_order(own)
        is_abc = any(name.rpartition(".")[2] == "ABC" for each in scanned[1:] for name in each.base_names)
        has_unread_base = any(isinstance(each, str) and each != self._torch.module_class for each in order)
        is_abstract = any(each.is_decorated("abstractmethod") for each in own.body.inner) or "ABC" in own.base_names
        if not is_abc or has_unread_base or is_abstract or self._classes.subclasses(own) or self.is_a_donor(own):
            return
        for name in dict.fromkeys(name for each in scanned for name in each.body.names):
            first = next(each for each in scanned if name in each.body.names)
            method = _method(first, name)
            if method is None or method.is_decorated("staticmethod", "classmethod"):  # such a class may never be made
                continue
            if method.is_decorated("abstractmethod") and not self._project.is_own(first):
                advice = f"implement {name}{method.signature} in each of these subclasses"
                yield OnlyStub(dotted=method.name, is_abstract=True, advice=advice)

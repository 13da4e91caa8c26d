"""Check the members of the stack's classes that the user's code reads, patches, overrides or must implement."""

import fnmatch
import re
from collections.abc import Iterator
from dataclasses import replace

from ixprobe import profiles
from ixprobe.analysis.causes.python import AbsentAttribute, OnlyStub, UnfitCall
from ixprobe.analysis.python import values
from ixprobe.analysis.python.chains import file_of
from ixprobe.analysis.python.classes import SIGNS_OF_DYNAMIC_MEMBERS
from ixprobe.analysis.python.values import Class, Function, Instance, Super, Value
from ixprobe.analysis.user_code.project import Project
from ixprobe.findings.problem import Fault
from ixprobe.formats.python import model
from ixprobe.formats.python.model import CallSite, Definition
from ixprobe.formats.python.signatures import breaks_callers, misfit, parameters
from ixprobe.support.similarity import closest

# Matches an attribute that is assigned (alone, in a tuple or with an annotation), and a field that is only annotated.
_SET_IN_A_METHOD = re.compile(r"(?:\.|^\s+(?=\w+:))(\w+)\b(?=\s*:|,?\s*\)?$|[^=(\n]{0,80}=(?!=))", re.MULTILINE)
_SIGNATURE_KEEPING_DECORATORS = (
    "abstractmethod",
    "classmethod",
    "staticmethod",
    "override",
    "no_grad",
    "inference_mode",
)

_CallIn = tuple[Definition, CallSite]  # a function, and a call in its body


def keeps_its_signature(method: Definition) -> bool:
    """Tell whether none of the method's decorators can change its signature."""
    return all(decorator.name.rpartition(".")[2] in _SIGNATURE_KEEPING_DECORATORS for decorator in method.decorators)


def _bound_parameters(method: Definition) -> int:
    """Return how many parameters Python fills in itself: one for `self` or `cls`, and none for a static method."""
    return 0 if method.is_decorated("staticmethod") else 1


def _misfit(method: Definition, positional: int, keywords: list[str]) -> str | None:
    """Return why these arguments do not fit the method, or None if they do."""
    return misfit(method.signature, positional, keywords, bound=_bound_parameters(method))


def _misfit_at(site: CallSite, method: Definition) -> str | None:
    """Return why the arguments at a call site do not fit the method, or None if they do."""
    positional = -1 if site.call.is_spread else len(site.call.arguments)  # * and ** hide the number
    return _misfit(method, positional, list(site.call.keywords))


def minimal_call(method: Definition) -> tuple[int, list[str]] | None:
    """Return the number of positional arguments and the keywords that the method requires.

    Return None if it takes `*args`, since it then leaves the parameters to its subclasses.
    """
    declared = (parameters(method.signature) or ())[_bound_parameters(method) :]
    if any(parameter.kind == "*" for parameter in declared):
        return None
    required = [parameter for parameter in declared if parameter.required]
    keywords = [parameter.name for parameter in required if parameter.kind == "keyword"]
    return len(required) - len(keywords), keywords


def _method(owner: Definition, name: str) -> Definition | None:
    """Return the last method of this name in the class's own body."""
    for member in reversed(owner.body.inner):
        if member.is_function and member.short_name == name:
            return member
    return None


def _derives_from_abc(cls: Definition) -> bool:
    return any(name.rpartition(".")[2] == "ABC" for name in cls.base_names)


def _is_of_a_protocol(method: Definition) -> bool:
    """Tell whether the method only describes a type. It often lists just the parameters that the protocol is about."""
    return method.parent is not None and any(name.endswith("Protocol") for name in method.parent.base_names)


def _has_a_branch_that_fits(caller: Definition, calls: list[_CallIn], method: Definition) -> bool:
    """Tell whether the caller chooses between forms of the call, as by a flag of the back end, and one of them fits."""
    sites = [site for function, site in calls if function is caller]
    return all(site.guard.conditions for site in sites) and any(not _misfit_at(site, method) for site in sites)


def _unfit_override(base: Definition, why: str) -> UnfitCall:
    """Return the fault for an override whose signature does not fit that of the stack's method `base`."""
    return UnfitCall(
        dotted=base.name,
        library=None,
        stand_in="override",
        notes=(why, f"in the stack: {base.short_name}{base.signature}"),
    )


def _fault_of_minimal_call(method: Definition, base: Definition) -> Fault | None:
    """Return a fault if the override rejects a call with only the arguments that the public method `base` requires."""
    minimal = minimal_call(base)
    if minimal is None or _is_of_a_protocol(base):
        return None
    why = _misfit(method, *minimal)
    if not why or base.short_name.startswith("_"):
        return None
    # A parameter that was only renamed may be passed by position, so that is just a warning.
    takes_fewer = len(parameters(method.signature) or ()) < len(parameters(base.signature) or ())
    return replace(_unfit_override(base, f"in {method.name} {why}"), severity="error" if takes_fewer else "warning")


class Members:
    """The checks of attributes, overrides and abstract methods for one project."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._graph = project.graph
        self._classes = project.graph.resolver.classes
        self._torch = profiles.tensor_library()
        self._absent_cache: dict[object, AbsentAttribute | None] = {}
        self._member_names: dict[Definition, set[str]] = {}

    def _unread_base_may_have(self, base: str, name: str, *, is_called: bool) -> bool:
        """Tell whether a base class that was not scanned, and is known only by name, may supply the member."""
        if base in (self._torch.module_class, *self._torch.module_aliases):
            # Other code registers the parameters of a torch module, under names that it may compute.
            return not is_called or any(fnmatch.fnmatchcase(name, glob) for glob in self._torch.module_members)
        if base.startswith("enum.") or base in ("builtins.str", "builtins.int"):
            return not name.isupper()  # an upper-case name is a member of the enum itself
        return True

    def _may_have(self, owner: Definition, name: str) -> bool:
        """Tell whether the class's own source text may define or set the member. In doubt, the answer is yes."""
        if owner.module.lines is None:
            return True
        if not owner.span[0]:
            return name in owner.body.names or bool(owner.bases)
        if owner not in self._member_names:
            text = owner.module.lines.between(*owner.span)
            self._member_names[owner] = {*owner.body.names, *_SET_IN_A_METHOD.findall(text)}
            if any(sign in text for sign in SIGNS_OF_DYNAMIC_MEMBERS):
                self._member_names[owner].add(model.ANY_NAME)
        return not self._member_names[owner].isdisjoint([name, model.ANY_NAME])

    def _possible_classes(self, owner: Class | Instance | Super) -> list[Definition | str]:
        """Return every class that could supply a member of the value. One that was not scanned is given by name."""
        if isinstance(owner, Super):
            return self._classes.order(owner.after)[1:]
        classes = list(self._classes.order(owner.definition))
        # The value may be of a subclass, as `self` is in a mixin.
        if not owner.exact or self._project.is_own(owner.definition):
            for subclass in self._classes.subclasses(owner.definition):
                classes += self._classes.order(subclass)
        return classes

    def _may_be_set_elsewhere(self, name: str, *, is_patch: bool) -> bool:
        """Tell whether code outside the class may set an attribute of this name, by assignment or with setattr."""
        if self._graph.modules.is_set_from_outside(name):
            return True
        if is_patch:  # the patch itself sets the name, which proves nothing
            return False
        return name in self._project.set_anywhere or self._graph.modules.is_mentioned(f'"{name}"', f"'{name}'")

    def absent(self, owner: Value, name: str, *, is_called: bool, is_patch: bool = False) -> AbsentAttribute | None:
        """Return a fault if nothing could supply this member of a stack class, or of a class derived from one.

        `is_called` means that the member is used as a method, and `is_patch` that the user's code replaces it.
        """
        if not isinstance(owner, Class | Instance | Super) or name.startswith("__"):
            return None
        key = (owner, name, is_called, is_patch)
        if key not in self._absent_cache:
            self._absent_cache[key] = self._prove_absent(owner, name, is_called=is_called, is_patch=is_patch)
        return self._absent_cache[key]

    def _prove_absent(
        self, owner: Class | Instance | Super, name: str, *, is_called: bool, is_patch: bool
    ) -> AbsentAttribute | None:
        """Do the work of `absent`, without its cache."""
        if isinstance(owner, Super):
            start = owner.after
        else:
            start = owner.definition
            if any(self._may_have(cls, name) for cls in self._classes.scanned_order(start)):
                return None
        if self._project.is_own(start) and self.is_a_donor(start):
            return None
        classes = self._possible_classes(owner)
        scanned = [cls for cls in classes if isinstance(cls, Definition)]
        stack_classes = [cls for cls in scanned if not self._project.is_own(cls)]
        if not stack_classes or any(self._may_have(cls, name) for cls in scanned):
            return None
        unread = [cls for cls in classes if isinstance(cls, str)]
        if any(self._unread_base_may_have(base, name, is_called=is_called) for base in unread):
            return None
        if self._may_be_set_elsewhere(name, is_patch=is_patch):
            return None
        members = []
        for cls in stack_classes:
            members += [f"{cls.name}.{member}" for member in cls.body.names]
        return AbsentAttribute(dotted=f"{stack_classes[0].name}.{name}", similar=tuple(closest(name, members)))

    def absent_above(self, method: Definition) -> AbsentAttribute | None:
        """Return a fault if the method's class derives from the stack's, and no base class has such a method."""
        assert method.parent
        bases = Super(method.parent, Instance(method.parent))
        return self.absent(bases, method.short_name, is_called=True, is_patch=True)

    def overridden(self, method: Definition) -> Definition | None:
        """Return the stack's method that this one directly overrides, if any."""
        assert method.parent
        for base in self._classes.scanned_order(method.parent)[1:]:
            inherited = _method(base, method.short_name)
            if inherited:
                return None if self._project.is_own(inherited) else inherited
        return None

    def _may_call_override(self, caller: Definition, site: CallSite, base: Definition) -> bool:
        """Tell whether this is a call of the method `base` on an object that may be of the user's subclass."""
        callee = site.call.callee
        if not isinstance(callee, model.Attribute) or callee.name != base.short_name:
            return False
        resolver = self._graph.resolver
        callees = values.live(resolver.evaluate(callee, resolver.frame(caller)))
        methods = [value for value in callees if isinstance(value, Function) and value.definition is base]
        is_on_self = site.label == f"{caller.receiver}.{base.short_name}" and caller.parent is base.parent
        return is_on_self or any(method.receiver and not method.receiver.exact for method in methods)

    def _stack_calls_of(self, base: Definition) -> Iterator[_CallIn]:
        """Yield the stack's calls of its method `base` that may reach the user's override."""
        call_text = f".{base.short_name}("
        for module in self._graph.modules.mentioning(call_text):
            if self._project.is_own(module):
                continue
            for caller in module.walk(call_text):
                for site in caller.body.calls:
                    if self._may_call_override(caller, site, base):
                        yield caller, site

    def of_override(self, method: Definition, base: Definition) -> Fault | None:
        """Return a fault if the user's override rejects arguments that the stack's method `base` is called with.

        Names that start with `__` are skipped: a subclass is free to give `__init__` other parameters.
        """
        if method.short_name.startswith("__") or not (keeps_its_signature(method) and keeps_its_signature(base)):
            return None
        if not breaks_callers(base.signature, method.signature):
            return None
        calls = [(caller, site) for caller, site in self._stack_calls_of(base) if not _misfit_at(site, base)]
        if not calls:
            return _fault_of_minimal_call(method, base)
        unfit = [(caller, site) for caller, site in calls if _misfit_at(site, method) and not self._is_replaced(caller)]
        if not unfit:
            return None
        caller, site = min(unfit, key=lambda call: not self._surely_runs(call[0]))  # prefer a call that surely runs
        why = f"{file_of(caller)}:{site.line} calls it, and in {method.name} {_misfit_at(site, method)}"
        fault = _unfit_override(base, why)
        is_sure = self._surely_runs(caller) and not _has_a_branch_that_fits(caller, calls, method)
        return fault if is_sure else replace(fault, severity="warning")

    def _user_subclasses(self, caller: Definition) -> list[Definition]:
        """Return the user's subclasses of the class that defines the method `caller`."""
        if caller.parent is None or not caller.parent.is_class:
            return []
        return list(filter(self._project.is_own, self._classes.subclasses(caller.parent)))

    def _is_replaced(self, caller: Definition) -> bool:
        """Tell whether one of the user's subclasses overrides the method `caller` too."""
        return any(caller.short_name in subclass.body.names for subclass in self._user_subclasses(caller))

    def _surely_runs(self, caller: Definition) -> bool:
        """Tell whether the stack's function `caller` can be assumed to run.

        A private method of a class that the user subclasses cannot: the user may have overridden all its callers.
        """
        return not (caller.short_name.startswith("_") and self._user_subclasses(caller))

    def is_a_donor(self, own: Definition) -> bool:
        """Tell whether the user's class supplies methods to patch into another class, and so is never instantiated."""
        return own.short_name in self._project.donors

    def _is_only_a_namespace(self, own: Definition) -> bool:
        """Tell whether a class offers only static and class methods, and the user's code never calls the class."""
        methods = [member for member in own.body.inner if member.is_function and member.short_name != "__init__"]
        if not methods or not all(method.is_decorated("staticmethod", "classmethod") for method in methods):
            return False
        makes_itself = any(site.label == "cls" for method in methods for site in method.body.calls)
        return not makes_itself and not any(
            self._project.texts_with(rf"(?<!class )(?<![\w.]){own.short_name}\(", own.short_name)
        )

    def _must_be_concrete(self, own: Definition) -> bool:
        """Tell whether the user's class inherits from an ABC and is meant to be instantiated.

        It is taken to be if it is not abstract itself and has no subclass. With a base class that was not scanned,
        the answer is no, since that base may implement anything.
        """
        order = self._classes.order(own)
        bases = self._classes.scanned_order(own)[1:]
        inherits_abc = any(map(_derives_from_abc, bases))
        has_unread_base = any(isinstance(cls, str) and cls != self._torch.module_class for cls in order)
        is_abstract = any(member.is_decorated("abstractmethod") for member in own.body.inner) or "ABC" in own.base_names
        if not inherits_abc or has_unread_base or is_abstract:
            return False
        return not (self._classes.subclasses(own) or self.is_a_donor(own) or self._is_only_a_namespace(own))

    def unimplemented(self, own: Definition) -> Iterator[Fault]:
        """Yield a fault for each abstract method of the stack that the user's concrete class does not implement."""
        if not self._must_be_concrete(own):
            return
        definers: dict[str, Definition] = {}  # by member, the first class in method resolution order to define it
        for cls in self._classes.scanned_order(own):
            for name in cls.body.names:
                definers.setdefault(name, cls)
        for name, definer in definers.items():
            method = _method(definer, name)
            # A class of static or class methods may be used without ever being instantiated.
            if method is None or method.is_decorated("staticmethod", "classmethod"):
                continue
            if method.is_decorated("abstractmethod") and not self._project.is_own(definer):
                advice = f"implement {name}{method.signature} in each of these subclasses"
                yield OnlyStub(dotted=method.name, is_abstract=True, advice=advice)

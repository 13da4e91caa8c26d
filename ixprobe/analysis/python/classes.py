"""Resolve classes: the method resolution order (MRO), subclasses, and the attributes of classes and instances."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ixprobe import profiles
from ixprobe.analysis.python import layer_dispatch, values
from ixprobe.analysis.python.evaluator import Evaluator
from ixprobe.analysis.python.values import (
    DATA,
    Class,
    Constant,
    External,
    Function,
    Instance,
    Maybe,
    Native,
    Super,
    Unresolved,
    Value,
)
from ixprobe.formats.python import model
from ixprobe.formats.python.model import Definition

# A base class. One that was not scanned is represented by its dotted name.
Base = Definition | str
_UNKNOWN_BASE = "?"
_AFTER_A_DOT_AND_A_SPACE = re.compile(r"\.[\s\\]+(\w+)")
# Bases that add no constructor and no method worth following.
_EMPTY_BASES = ("builtins.object", "abc.ABC", "typing.Generic", "typing.Protocol")
# A class whose source contains one of these may have members of any name.
SIGNS_OF_DYNAMIC_MEMBERS = ("__getattr__", "__getattribute__", "__dict__", "setattr(self", "setattr(cls", "__slots__")


def _name_of(base: Base) -> str:
    return base if isinstance(base, str) else base.name


def _next_in_order(orders: list[list[Base]]) -> Base:
    """Return the first head of an order that is in no order's tail, as the C3 linearization requires."""
    for candidate, *_ in orders:
        if not any(candidate in order[1:] for order in orders):
            return candidate
    return orders[0][0]  # Python would reject such a class


def _c3_merge(orders: list[list[Base]]) -> list[Base]:
    """Merge the MROs of a class's bases into one."""
    merged: list[Base] = []
    while orders := [order for order in orders if order]:
        head = _next_in_order(orders)
        merged.append(head)
        for index, order in enumerate(orders):
            orders[index] = [base for base in order if base != head]
    return merged


def _canonical_member_name(enum: Definition, member: str) -> str:
    """Return the first name that an enum gives to this member's value. Python makes later names aliases of it."""
    value = enum.body.names[member]
    for name, other in enum.body.names.items():
        if isinstance(value, model.Literal) and isinstance(other, model.Literal) and other.value == value.value:
            return name
        if other is value and isinstance(value, model.Call):
            return name
    return member


def _sets_computed_fields(definition: Definition) -> bool:
    """Tell whether a class sets fields whose names are computed, through `setattr` or `self.__dict__.update`."""
    if definition.may_mention("self.__dict__.update(") and definition.module.lines:
        return True
    methods = (inner for inner in definition.body.inner if inner.is_function and inner.may_mention("setattr("))
    return any(model.ANY_NAME in method.body.fields for method in methods)


def _has_only_visible_members(base: Base) -> bool:
    """Tell whether a class's source shows every member that it gives to its instances."""
    if isinstance(base, str) or base.module.lines is None or base.metaclass:
        return False
    if not all(decorator.name.endswith("dataclass") for decorator in base.decorators):
        return False
    return not any(map(base.may_mention, SIGNS_OF_DYNAMIC_MEMBERS))


def _is_only_a_default(declaring: Definition, name: str, order: list[Base]) -> bool:
    """Tell whether a generated constructor may override an annotated class attribute, as in a dataclass.

    A class decorator, or a base that was not scanned, may generate such a constructor.
    """
    if not isinstance(declaring.body.names[name], model.Annotated):
        return False
    return bool(declaring.decorators) or isinstance(order[-1], str)


def _may_set(method: Definition, name: str) -> bool:
    """Tell from the source text alone whether a method may set a field, so that most bodies need not be parsed.

    The name must follow a dot, or the method must use `setattr`. Other mentions are mostly local variables.
    """
    lines = method.module.lines
    if lines is None or method.may_mention(f".{name}"):
        return True
    if not method.may_mention(name):
        return False
    text = lines.between(*method.span)
    return "setattr" in text or name in _AFTER_A_DOT_AND_A_SPACE.findall(text)


def _methods_setting(definition: Definition, name: str) -> Iterator[Definition]:
    """Yield a class's own methods that assign to this field."""
    if not definition.may_mention(name):
        return
    for inner in definition.body.inner:
        if inner.is_function and _may_set(inner, name) and name in inner.body.fields:
            yield inner


def _is_super_init(callee: model.Expression) -> bool:
    return isinstance(callee, model.Attribute) and callee.name == "__init__" and isinstance(callee.owner, model.Super)


class Hierarchy:
    """The resolver's rules for classes and their instances."""

    def __init__(self, resolver: Evaluator) -> None:
        self._resolver = resolver
        self._orders: dict[Definition, list[Base]] = {}
        self._setting_methods: dict[tuple[Definition, str], list[Definition]] = {}
        self._children: dict[Definition, list[Definition]] = {}

    def _bases(self, definition: Definition) -> Iterator[Base]:
        """Yield the direct bases of a class. If all values of a base are ruled out, use those values anyway."""
        frame = self._resolver.frame(definition.parent or definition)
        for base in definition.bases:
            options = self._resolver.evaluate(base, frame)
            candidates = values.live(options)
            if not candidates:
                candidates = [option.value for option in options]
            for value in candidates:
                if isinstance(value, Class):
                    yield value.definition
                elif isinstance(value, External):
                    yield value.name
                else:
                    yield _UNKNOWN_BASE

    def order(self, definition: Definition) -> list[Base]:
        """Return the method resolution order of a class, starting with the class itself."""
        if definition not in self._orders:
            self._orders[definition] = [definition]  # ends the recursion if a class derives from itself
            bases = [base for base in dict.fromkeys(self._bases(definition)) if base not in (definition, *_EMPTY_BASES)]
            orders: list[list[Base]] = [[base] if isinstance(base, str) else self.order(base) for base in bases]
            self._orders[definition] = [definition, *_c3_merge([*orders, bases])]
        return self._orders[definition]

    def scanned_order(self, definition: Definition) -> list[Definition]:
        """Return the method resolution order without the bases that were not scanned."""
        return [base for base in self.order(definition) if isinstance(base, Definition)]

    def _direct_subclasses(self, base: Definition) -> list[Definition]:
        """Return the module-level classes that list this class as a base."""
        if base not in self._children:
            candidates = []
            for module in self._resolver.modules.deriving_from(base.short_name):
                for inner in module.body.inner:
                    if any(name.rpartition(".")[2] == base.short_name for name in inner.base_names):
                        candidates.append(inner)
            # A candidate may derive from another class of the same name.
            self._children[base] = [candidate for candidate in candidates if base in self.order(candidate)[1:]]
        return self._children[base]

    def subclasses(self, definition: Definition) -> list[Definition]:
        """Return the direct and indirect subclasses of a class, breadth first."""
        seen = {definition}
        queue = [definition]
        for base in queue:
            new = [subclass for subclass in self._direct_subclasses(base) if subclass not in seen]
            seen.update(new)
            queue += new
        return queue[1:]

    def _derives_from(self, definition: Definition, prefix: str, suffix: str) -> bool:
        """Tell whether the MRO has a class whose dotted name has this prefix and suffix."""
        names = map(_name_of, self.order(definition))
        return any(name.startswith(prefix) and name.endswith(suffix) for name in names)

    def is_enum(self, definition: Definition) -> bool:
        """Tell whether a class derives from `enum.Enum`, `enum.IntEnum` or the like."""
        return self._derives_from(definition, "enum.", "Enum")

    def members_of_enum(self, definition: Definition) -> list[Instance]:
        """Return an enum's members: its public names other than methods and nested classes."""
        assigned = (name for name, value in definition.body.names.items() if not isinstance(value, model.Defined))
        return [Instance(definition, member=name) for name in assigned if not name.startswith("_")]

    def receiver(self, method: Definition) -> Instance | Class | None:
        """Return the default `self` or `cls` for a method that was not reached through an object."""
        if method.parent is None or not method.parent.is_class:
            return None
        if method.is_decorated("classmethod") or method.short_name == "__new__":
            return Class(method.parent)
        return Instance(method.parent)

    def methods_run_by_call(self, instance: Instance) -> list[Maybe]:
        """Return the methods that calling an instance runs: its `__call__`, or the `forward` of a torch module."""
        call_methods = self._resolver.attribute(instance, "__call__")
        torch_prefix = f"{profiles.tensor_library().layer_package}."
        for option in call_methods:
            # Skip torch's own `__call__`, which leads to `forward`.
            if isinstance(option.value, Function) and not option.value.definition.name.startswith(torch_prefix):
                return call_methods
        forward_methods = self._resolver.attribute(instance, profiles.layer_method())
        if any(isinstance(option.value, Function) for option in forward_methods):
            return forward_methods
        reason = "its __call__ is in a base that was not scanned"
        return [Maybe(Unresolved(f"{instance.definition.name}()", reason, "minor"))]

    def accessors(self, owner: Instance, name: str, *, is_write: bool) -> list[Maybe]:
        """Return the getter or the setter of a property, bound to its owner; nothing for any other attribute."""
        decorators = ("setter",) if is_write else ("property", "cached_property")
        for definition in self.scanned_order(owner.definition):
            if name in definition.body.names:
                named = [inner for inner in definition.body.inner if inner.short_name == name]
                accessors = [inner for inner in named if inner.is_decorated(*decorators)]
                return [Maybe(Function(accessor, owner, wrapped=True)) for accessor in accessors]
        return []

    def is_undeclared(self, owner: Class | Instance, name: str) -> bool:
        """Tell whether none of the owner's scanned classes declares an attribute, or sets it anywhere in its source."""
        for definition in self.scanned_order(owner.definition):
            if name in definition.body.names:
                return False
            for scope in definition.walk(f".{name}"):
                if any(write.name == name for write in scope.body.writes):
                    return False
        return True

    def surely_lacks(self, owner: Class | Instance, name: str) -> bool:
        """Tell whether nothing that was scanned, and nothing that was not, could give the owner this attribute."""
        if name.startswith("__") or name == "mro" or not self.is_undeclared(owner, name):
            return False
        if not all(map(_has_only_visible_members, self.order(owner.definition))):
            return False
        if self.subclasses(owner.definition):  # it may be a mixin
            return False
        modules = self._resolver.modules
        return not modules.is_set_from_outside(name) and not modules.is_mentioned(f'"{name}"', f"'{name}'")

    def _enum_attribute(self, owner: Class | Instance, name: str) -> list[Maybe]:
        """Return an enum's member, or a member's `name` or `value`. Return an empty list for other attributes."""
        members = self.members_of_enum(owner.definition)
        if isinstance(owner, Class) or name not in ("value", "name"):
            named = (member for member in members if member.member == name)
            return [Maybe(replace(member, member=_canonical_member_name(owner.definition, name))) for member in named]
        if name == "name":
            return [Maybe(Constant(owner.member)) if owner.member else DATA]
        frame = self._resolver.frame(owner.definition)
        options: list[Maybe] = []
        for member in members:
            if owner.member in ("", member.member):  # an unknown member may be any of them
                options += self._resolver.evaluate(owner.definition.body.names[member.member], frame)
        return options

    def attribute(self, owner: Class | Instance | Super, name: str) -> Iterator[Maybe]:
        """Yield the possible values of an attribute of a class, an instance or `super()`."""
        if isinstance(owner, Super):
            order = self.order(owner.receiver.definition)
            if owner.after not in order:
                order = self.order(owner.after)
            later_bases = order[order.index(owner.after) + 1 :]
            yield from self._look_up_in_order(later_bases, owner.receiver, name) or [DATA]
        elif name == "__class__":
            yield Maybe(Class(owner.definition, owner.exact))
        elif isinstance(owner, Class) and self._is_autograd_apply(owner.definition, name):
            yield from self._autograd_forward(owner)
        elif self.is_enum(owner.definition) and self._enum_attribute(owner, name):
            yield from self._enum_attribute(owner, name)
        else:
            options = [*self._exact_attribute(owner, name), *self._subclass_overrides(owner, name)]
            if options:
                yield from options
            else:
                dotted = f"{owner.definition.name}.{name}"
                yield Maybe(Unresolved(dotted, "no scanned class sets it", "minor", is_lacking=True))

    def _exact_attribute(self, owner: Class | Instance, name: str) -> list[Maybe]:
        """Return the values that the owner's class and its bases give an attribute, ignoring subclasses."""
        if isinstance(owner, Instance) and name == profiles.layer_method():
            by_rule = layer_dispatch.methods_behind_forward(self._resolver, owner)
            if by_rule:
                return by_rule
        options = list(self._field_values(owner, name))
        options += self._look_up_in_order(self.order(owner.definition), owner, name)
        # A field that starts as None is usually filled later, in ways that cannot all be seen.
        may_change = self._resolver.modules.is_set_from_outside(name) or Constant(None) in values.live(options)
        if not may_change and any(isinstance(option.value, Constant) for option in options):
            may_change = any(map(_sets_computed_fields, self.scanned_order(owner.definition)))
        if may_change and options:
            options.append(DATA)
        return options

    def _has_a_generated_default(self, definition: Definition, name: str) -> bool:
        for base in self.scanned_order(definition):
            if name in base.body.names:
                return _is_only_a_default(base, name, self.order(definition))
        return False

    def may_hold_anything(self, owner: Value, name: str) -> bool:
        """Tell, without evaluating an attribute, whether outside code or a generated constructor may set it."""
        if not isinstance(owner, Class | Instance) or name == "__class__" or self.is_enum(owner.definition):
            return False
        return self._resolver.modules.is_set_from_outside(name) or self._has_a_generated_default(owner.definition, name)

    def _subclass_overrides(self, owner: Class | Instance, name: str) -> Iterator[Maybe]:
        """Yield, as guesses, the values that subclasses give an attribute, unless the owner's class is exact."""
        if owner.exact:
            return
        inherited = set(self.order(owner.definition))
        for subclass in self.subclasses(owner.definition):
            added_classes = [base for base in self.scanned_order(subclass) if base not in inherited]
            if len(subclass.bases) == 1:
                # Its one base is the owner or another subclass, so what it inherits is found there.
                added_classes = added_classes[:1]
            if any(name in added.body.names or self._setters(added, name) for added in added_classes):
                guess = Maybe(owner, inferred=True, ruled_out=self._resolver.frameworks.why_excluded(subclass))
                narrowed_owner = type(owner)(subclass, exact=not self._direct_subclasses(subclass))
                yield from map(guess.then, self._exact_attribute(narrowed_owner, name))

    def _is_autograd_apply(self, definition: Definition, method: str) -> bool:
        """Tell whether this is the `apply` of a `torch.autograd.Function`, which runs the class's `forward`."""
        rule = profiles.tensor_library().autograd_function
        return method == rule.called_by and self._derives_from(definition, f"{rule.package}.", f".{rule.name}")

    def _autograd_forward(self, owner: Class) -> Iterator[Maybe]:
        for option in self._resolver.attribute(owner, profiles.layer_method()):
            if isinstance(option.value, Function):  # autograd usually passes a context as the first argument
                yield option._replace(value=Function(option.value.definition, owner, wrapped=True))

    def _setters(self, definition: Definition, name: str) -> list[Definition]:
        if (definition, name) not in self._setting_methods:
            self._setting_methods[definition, name] = list(_methods_setting(definition, name))
        return self._setting_methods[definition, name]

    def _frame_that_sets(self, owner: Instance, method: Definition) -> values.Frame:
        """Return the frame of a method that sets a field. A constructor's has its arguments, if they are known."""
        if owner.made_by is None or method.short_name != "__init__":
            return self._resolver.frame(method, owner)
        frame = None
        call: model.Call | None = owner.made_by[0]
        caller = owner.made_by[1]
        for base in self.scanned_order(owner.definition):
            initialiser = next((inner for inner in base.body.inner if inner.short_name == "__init__"), None)
            if initialiser is None:
                continue
            frame = caller = self._resolver.results.frame_of(Function(initialiser, owner), call, caller)
            if initialiser is method:
                break
            call = next((site.call for site in initialiser.body.calls if _is_super_init(site.call.callee)), None)
        return frame or self._resolver.frame(method, owner)

    def _field_values(self, owner: Class | Instance, name: str) -> Iterator[Maybe]:
        """Yield the values that methods assign to `self.name` or `cls.name`."""
        for definition in self.scanned_order(owner.definition):
            for method in self._setters(definition, name):
                if method.is_decorated("classmethod"):
                    frame = self._resolver.frame(method, Class(owner.definition, owner.exact))
                elif isinstance(owner, Instance):
                    frame = self._frame_that_sets(owner, method)
                else:
                    continue  # a class does not have the fields of its instances
                for assigned in method.body.fields[name]:
                    yield from self._resolver.evaluate(assigned, frame)

    def _look_up_in_order(self, order: list[Base], receiver: Instance | Class, name: str) -> list[Maybe]:
        """Return an attribute's values from the first class in `order` that declares it, bound to the receiver."""
        for index, definition in enumerate(order):
            if isinstance(definition, str) or name not in definition.body.names:
                continue
            declared = list(self._resolver.evaluate(definition.body.names[name], self._resolver.frame(definition)))
            declared += self._resolver.namespaces.patched(Class(definition), name)
            if _is_only_a_default(definition, name, order):
                declared.append(DATA)
            # An earlier base that was not scanned may define the method too, and a decorator may generate `__init__`.
            may_be_overridden = any(
                isinstance(earlier, str) or (name == "__init__" and earlier.decorators) for earlier in order[:index]
            )
            bound: list[Maybe] = []
            for option in declared:
                bound += self._bind(option, receiver, may_be_overridden)
            return bound
        return []

    def _bind(self, option: Maybe, receiver: Instance | Class, may_be_overridden: bool) -> list[Maybe]:
        """Apply Python's descriptor rules to a class attribute: bind a method, or evaluate a property."""
        value = option.value
        if isinstance(value, Native) and isinstance(receiver, Instance):
            takes_self = all(signature.startswith("(self") for signature in value.function.signatures)
            return [option._replace(value=replace(value, is_bound=takes_self))]
        if isinstance(value, values.Unbound):
            return []
        if not isinstance(value, Function):
            return [option]
        value = replace(value, wrapped=value.wrapped or may_be_overridden or value.closure is not None)
        if value.definition.is_decorated("classmethod"):
            value = replace(value, receiver=Class(receiver.definition, receiver.exact))
        elif isinstance(receiver, Instance) and not value.definition.is_decorated("staticmethod"):
            value = replace(value, receiver=receiver)
        if value.receiver and value.definition.is_decorated("property", "cached_property"):
            return list(map(option.then, self._resolver.results.returned(value)))
        return [option._replace(value=value)]

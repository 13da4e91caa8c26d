"""Classes: their order of bases, their subclasses, and what an attribute of one may be."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ixprobe import profiles
from ixprobe.analysis.python import values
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

# A base that was not scanned goes by its name.
Base = Definition | str
_UNKNOWN_BASE = "?"
_AFTER_A_DOT_AND_A_SPACE = re.compile(r"\.[\s\\]+(\w+)")
# These give a class no method of note, and no constructor.
_EMPTY_BASES = ("builtins.object", "abc.ABC", "typing.Generic", "typing.Protocol")


def _name_of(base: Base) -> str:
    return base if isinstance(base, str) else base.name


def _merged(orders: list[list[Base]]) -> list[Base]:
    """C3: next is the first head that is in no other order's tail. Where there is none, Python would refuse."""
    merged: list[Base] = []
    while orders := [order for order in orders if order]:
        heads = [order[0] for order in orders]
        head = next((each for each in heads if not any(each in order[1:] for order in orders)), heads[0])
        merged.append(head)
        orders = [[each for each in order if each != head] for order in orders]
    return merged


def _first_name_of(enum: Definition, member: str) -> str:
    """A second name for a value is an alias of the first."""
    written = enum.body.names[member]
    for name, other in enum.body.names.items():
        if isinstance(written, model.Literal) and isinstance(other, model.Literal) and other.value == written.value:
            return name
        if other is written and isinstance(written, model.Call):
            return name
    return member


def _sets_computed_fields(definition: Definition) -> bool:
    if definition.may_mention("self.__dict__.update(") and definition.module.lines:
        return True
    methods = (each for each in definition.body.inner if each.is_function and each.may_mention("setattr("))
    return any(model.ANY_NAME in method.body.fields for method in methods)


def _is_only_a_default(declaring: Definition, name: str, order: list[Base]) -> bool:
    """A decorator, or a base that was not scanned, may generate a constructor that overrides an annotated field."""
    if not isinstance(declaring.body.names[name], model.Annotated):
        return False
    return bool(declaring.decorators) or isinstance(order[-1], str)


def _may_set(definition: Definition, name: str) -> bool:
    """A field is `self.name`, or a text for setattr. Most other mentions are arguments and local variables."""
    lines = definition.module.lines
    if lines is None or definition.may_mention(f".{name}"):
        return True
    if not definition.may_mention(name):
        return False
    text = lines.between(*definition.span)
    return "setattr" in text or name in _AFTER_A_DOT_AND_A_SPACE.findall(text)


def _methods_setting(definition: Definition, name: str) -> Iterator[Definition]:
    if definition.may_mention(name):
        methods = (each for each in definition.body.inner if each.is_function and _may_set(each, name))
        yield from (method for method in methods if name in method.body.fields)


class Hierarchy:
    def __init__(self, resolver: Evaluator) -> None:
        self._resolver = resolver
        self._orders: dict[Definition, list[Base]] = {}
        self._setting_methods: dict[tuple[Definition, str], list[Definition]] = {}
        self._children: dict[Definition, list[Definition]] = {}

    def _bases(self, definition: Definition) -> Iterator[Base]:
        frame = self._resolver.frame(definition.parent or definition)
        for base in definition.bases:
            found = self._resolver.evaluate(base, frame)
            for value in values.live(found) or [each.value for each in found]:
                if isinstance(value, Class):
                    yield value.definition
                else:
                    yield value.name if isinstance(value, External) else _UNKNOWN_BASE

    def order(self, definition: Definition) -> list[Base]:
        """The method resolution order."""
        if definition not in self._orders:
            self._orders[definition] = [definition]  # for a class that derives from itself
            bases = [each for each in dict.fromkeys(self._bases(definition)) if each not in (definition, *_EMPTY_BASES)]
            orders: list[list[Base]] = [[base] if isinstance(base, str) else self.order(base) for base in bases]
            self._orders[definition] = [definition, *_merged([*orders, bases])]
        return self._orders[definition]

    def scanned_order(self, definition: Definition) -> list[Definition]:
        return [each for each in self.order(definition) if isinstance(each, Definition)]

    def _direct_subclasses(self, base: Definition) -> list[Definition]:
        if base not in self._children:
            classes = (
                each for module in self._resolver.modules.deriving_from(base.short_name) for each in module.body.inner
            )
            naming = [
                each for each in classes if any(name.rpartition(".")[2] == base.short_name for name in each.base_names)
            ]
            self._children[base] = [each for each in naming if base in self.order(each)[1:]]
        return self._children[base]

    def subclasses(self, definition: Definition) -> list[Definition]:
        found = {definition: None}
        pending = [definition]
        for base in pending:
            new = [each for each in self._direct_subclasses(base) if each not in found]
            found |= dict.fromkeys(new)
            pending += new
        return pending[1:]

    def _derives_from(self, definition: Definition, package: str, ending: str) -> bool:
        names = map(_name_of, self.order(definition))
        return any(name.startswith(package) and name.endswith(ending) for name in names)

    def is_enum(self, definition: Definition) -> bool:
        return self._derives_from(definition, "enum.", "Enum")

    def members_of_enum(self, definition: Definition) -> list[Instance]:
        plain = (name for name, value in definition.body.names.items() if not isinstance(value, model.Defined))
        return [Instance(definition, member=name) for name in plain if not name.startswith("_")]

    def receiver(self, method: Definition) -> Instance | Class | None:
        """`self` or `cls` of a method that was not reached through an object."""
        if method.parent is None or not method.parent.is_class:
            return None
        if method.is_decorated("classmethod") or method.short_name == "__new__":
            return Class(method.parent)
        return Instance(method.parent)

    def when_called(self, instance: Instance) -> list[Maybe]:
        """Calling a torch module means its forward."""
        for name in ("__call__", profiles.layer_method()):
            found = self._resolver.attribute(instance, name)
            owners = [each.value.definition.name for each in found if isinstance(each.value, Function)]
            if any(
                name == profiles.layer_method() or not owner.startswith(f"{profiles.tensor_library().layer_package}.")
                for owner in owners
            ):
                return found
        return [
            Maybe(
                Unresolved(f"{instance.definition.name}()", "its __call__ is in a base that was not scanned", "minor")
            )
        ]

    def _of_enum(self, owner: Class | Instance, name: str) -> list[Maybe]:
        members = self.members_of_enum(owner.definition)
        if isinstance(owner, Class) or name not in ("value", "name"):
            named = (member for member in members if member.member == name)
            return [Maybe(replace(each, member=_first_name_of(owner.definition, name))) for each in named]
        if name == "name":
            return [Maybe(Constant(owner.member)) if owner.member else DATA]
        frame, body = self._resolver.frame(owner.definition), owner.definition.body
        meant = [each for each in members if owner.member in ("", each.member)]
        return [value for each in meant for value in self._resolver.evaluate(body.names[each.member], frame)]

    def attribute(self, owner: Class | Instance | Super, name: str) -> Iterator[Maybe]:
        if isinstance(owner, Super):
            order = self.order(owner.receiver.definition)
            if owner.after not in order:
                order = self.order(owner.after)
            yield from self._lookup(order[order.index(owner.after) + 1 :], owner.receiver, name) or [DATA]
        elif name == "__class__":
            yield Maybe(Class(owner.definition, owner.exact))
        elif isinstance(owner, Class) and self._starts_autograd(owner.definition, name):
            yield from self._autograd_forward(owner)
        elif self.is_enum(owner.definition) and self._of_enum(owner, name):
            yield from self._of_enum(owner, name)
        else:
            found = [*self._own(owner, name), *self._in_subclasses(owner, name)]
            lacking = Unresolved(
                f"{owner.definition.name}.{name}", "no scanned class sets it", "minor", is_lacking=True
            )
            yield from found or [Maybe(lacking)]

    def _own(self, owner: Class | Instance, name: str) -> list[Maybe]:
        found = [*self._fields(owner, name), *self._lookup(self.order(owner.definition), owner, name)]
        # A field is mostly set to None for a start, and filled in ways that cannot all be seen.
        may_change = self._resolver.modules.is_set_from_outside(name) or Constant(None) in values.live(found)
        if any(isinstance(each.value, Constant) for each in found):
            may_change = may_change or any(map(_sets_computed_fields, self.scanned_order(owner.definition)))
        if may_change and found:
            found.append(DATA)
        return found

    def _has_a_generated_default(self, definition: Definition, name: str) -> bool:
        first = next((each for each in self.scanned_order(definition) if name in each.body.names), None)
        return first is not None and _is_only_a_default(first, name, self.order(definition))

    def may_hold_anything(self, owner: Value, name: str) -> bool:
        """Told without working out any of the attribute's values."""
        if not isinstance(owner, Class | Instance) or name == "__class__" or self.is_enum(owner.definition):
            return False
        return self._resolver.modules.is_set_from_outside(name) or self._has_a_generated_default(owner.definition, name)

    def _in_subclasses(self, owner: Class | Instance, name: str) -> Iterator[Maybe]:
        if owner.exact:
            return
        inherited = set(self.order(owner.definition))
        for subclass in self.subclasses(owner.definition):
            added = [each for each in self.scanned_order(subclass) if each not in inherited]
            # What it only inherits from another subclass is found with that one.
            own = added[:1] if len(subclass.bases) == 1 else added
            if any(name in each.body.names or self._setters(each, name) for each in own):
                guess = Maybe(owner, inferred=True, ruled_out=self._resolver.frameworks.excludes(subclass))
                yield from map(
                    guess.then, self._own(type(owner)(subclass, exact=not self._direct_subclasses(subclass)), name)
                )

    def _starts_autograd(self, definition: Definition, method: str) -> bool:
        rule = profiles.tensor_library().autograd_function
        return method == rule.called_by and self._derives_from(definition, f"{rule.package}.", f".{rule.name}")

    def _autograd_forward(self, owner: Class) -> Iterator[Maybe]:
        for each in self._resolver.attribute(owner, profiles.layer_method()):
            if isinstance(each.value, Function):  # autograd passes a context first, in most styles
                yield each._replace(value=Function(each.value.definition, owner, wrapped=True))

    def _setters(self, definition: Definition, name: str) -> list[Definition]:
        if (definition, name) not in self._setting_methods:
            self._setting_methods[definition, name] = list(_methods_setting(definition, name))
        return self._setting_methods[definition, name]

    def _fields(self, owner: Class | Instance, name: str) -> Iterator[Maybe]:
        for definition in self.scanned_order(owner.definition):
            for method in self._setters(definition, name):
                receiver = Class(owner.definition, owner.exact) if method.is_decorated("classmethod") else owner
                if isinstance(owner, Instance) or method.is_decorated("classmethod"):
                    frame = self._resolver.frame(method, receiver)
                    yield from (
                        each for value in method.body.fields[name] for each in self._resolver.evaluate(value, frame)
                    )

    def _lookup(self, order: list[Base], receiver: Instance | Class, name: str) -> list[Maybe]:
        for place, definition in enumerate(order):
            if isinstance(definition, str) or name not in definition.body.names:
                continue
            written = definition.body.names[name]
            declared = [*self._resolver.evaluate(written, self._resolver.frame(definition))]
            declared += self._resolver.namespaces.patched(Class(definition), name)
            if _is_only_a_default(definition, name, order):
                declared.append(DATA)
            # An earlier base that was not scanned, or a decorator, may supply the method instead.
            is_unsure = any(isinstance(each, str) or (name == "__init__" and each.decorators) for each in order[:place])
            return [bound for each in declared for bound in self._bind(each, receiver, is_unsure)]
        return []

    def _bind(self, found: Maybe, receiver: Instance | Class, is_unsure: bool) -> list[Maybe]:
        value = found.value
        if isinstance(value, Native) and isinstance(receiver, Instance):
            takes_self = all(signature.startswith("(self") for signature in value.function.signatures)
            return [found._replace(value=replace(value, is_bound=takes_self))]
        if isinstance(value, values.Unbound):
            return []
        if not isinstance(value, Function):
            return [found]
        value = replace(value, wrapped=value.wrapped or is_unsure or value.closure is not None)
        if value.definition.is_decorated("classmethod"):
            value = replace(value, receiver=Class(receiver.definition, receiver.exact))
        elif isinstance(receiver, Instance) and not value.definition.is_decorated("staticmethod"):
            value = replace(value, receiver=receiver)
        if value.receiver and value.definition.is_decorated("property", "cached_property"):
            return list(map(found.then, self._resolver.results.returned(value)))
        return [found._replace(value=value)]

"""Classes: their order of bases, their subclasses, and what an attribute of one may be."""

import dataclasses
from collections.abc import Iterator

from ixprobe.analysis.python.modules import Definition
from ixprobe.analysis.python.values import (
    Class,
    Evaluator,
    External,
    Frame,
    Function,
    Instance,
    Maybe,
    Native,
    Super,
    Unresolved,
)
from ixprobe.formats.python.outline import in_force

_PROPERTIES = ("property", "cached_property")


def decorated(definition: Definition, *names: str) -> bool:
    return any(str(each).rpartition(".")[2] in names for each in definition.scope.get("decorators", ()))


def _is_autograd(base: Definition | str) -> bool:
    name = base if isinstance(base, str) else base.name
    return name.startswith("torch.autograd.") and name.endswith(".Function")


class Hierarchy:
    def __init__(self, resolver: Evaluator) -> None:
        self._resolver = resolver
        self._orders: dict[Definition, list[Definition | str]] = {}
        self._subclasses: dict[Definition, list[Definition]] = {}

    def order(self, definition: Definition) -> list[Definition | str]:
        """The method resolution order, with the names of bases that were not scanned."""
        if definition not in self._orders:
            self._orders[definition] = [definition]  # for a class that derives from itself
            chain: list[Definition | str] = [definition]
            frame = Frame(definition.parent or definition, line=definition.scope["line"])
            for base in definition.scope["bases"]:
                for value, _, _ in self._resolver.evaluate(base, frame) or [Maybe(External("?"))]:
                    outside = value.name if isinstance(value, External) else "?"
                    chain += self.order(value.definition) if isinstance(value, Class) else [outside]
            # Keeping the last mention puts a shared base after all that derive from it, as C3 does.
            self._orders[definition] = [definition, *list(dict.fromkeys(reversed(chain[1:])))[::-1]]
        return self._orders[definition]

    def subclasses(self, definition: Definition) -> list[Definition]:
        if definition not in self._subclasses:
            modules, found = self._resolver.modules, [definition]
            for base in found:
                for module in filter(None, map(modules.get, modules.deriving_from.get(base.scope["name"], ()))):
                    classes = [each for each in module.members() if each.is_class and each not in found]
                    found += [each for each in classes if self._names_base(each, base) and base in self.order(each)]
            self._subclasses[definition] = found[1:]
        return self._subclasses[definition]

    @staticmethod
    def _names_base(definition: Definition, base: Definition) -> bool:
        return any(str(each).rpartition(".")[2] == base.scope["name"] for each in definition.scope["bases"])

    def receiver(self, method: Definition) -> Instance | Class | None:
        """`self` or `cls` of a method that was not reached through an object."""
        if not method.parent or not method.parent.is_class:
            return None
        return Class(method.parent) if decorated(method, "classmethod") else Instance(method.parent)

    def when_called(self, instance: Instance) -> list[Maybe]:
        """Calling a torch module means its forward."""
        for name in ("__call__", "forward"):
            found = self._resolver.attribute(instance, name)
            owners = [each.value.definition.name for each in found if isinstance(each.value, Function)]
            if any(name == "forward" or not owner.startswith("torch.nn.") for owner in owners):
                return found
        return [
            Maybe(
                Unresolved(f"{instance.definition.name}()", "its __call__ is in a base that was not scanned", "minor")
            )
        ]

    def attribute(self, owner: Class | Instance | Super, name: str) -> Iterator[Maybe]:
        if isinstance(owner, Super):
            order = self.order(owner.receiver.definition)
            order = order if owner.after in order else self.order(owner.after)
            yield from self._lookup(order[order.index(owner.after) + 1 :], owner.receiver, name, False) or []
            return
        order = self.order(owner.definition)
        if name == "apply" and isinstance(owner, Class) and any(map(_is_autograd, order)):
            yield from self._autograd_forward(owner)
            return
        found = self._lookup(order, owner, name, isinstance(owner, Instance))
        yield from found or []
        for subclass in () if owner.exact else self.subclasses(owner.definition):
            if self._defines(subclass, name, instead_of=order):
                own = self._lookup(self.order(subclass), type(owner)(subclass), name, isinstance(owner, Instance))
                yield from (each._replace(inferred=True) for each in own or [])
                found = found or []
        if found is None:
            yield Maybe(Unresolved(f"{owner.definition.name}.{name}", "no scanned class sets it", "minor"))

    def _defines(self, subclass: Definition, name: str, instead_of: list[Definition | str]) -> bool:
        """Whether a subclass has the name from a class that the annotated type does not derive from."""
        added = [each for each in self.order(subclass) if isinstance(each, Definition) and each not in instead_of]
        return any(name in each.scope["names"] for each in added)

    def _autograd_forward(self, owner: Class) -> Iterator[Maybe]:
        for each in self._resolver.attribute(owner, "forward"):
            if isinstance(each.value, Function):  # autograd passes a context first, in most styles
                yield each._replace(value=Function(each.value.definition, owner, wrapped=True))

    def _lookup(
        self, order: list[Definition | str], receiver: Instance | Class, name: str, with_fields: bool
    ) -> list[Maybe] | None:
        """None where no scanned class has the name."""
        classes = [each for each in order if isinstance(each, Definition)]
        found: list[Maybe] | None = None
        for method in (member for each in classes for member in each.members()) if with_fields else ():
            if bindings := method.scope.get("attributes", {}).get(name):
                found = [*(found or []), *self._resolver.bound(bindings, Frame(method, receiver))]
        for definition in classes:
            if bindings := definition.scope["names"].get(name):
                declared = [
                    *self._resolver.bound(in_force(bindings), Frame(definition)),
                    *self._resolver.patched(Class(definition), name),
                ]
                # An earlier base that was not scanned, or a decorator, may supply the method instead.
                earlier = order[: order.index(definition)]
                unsure = any(
                    isinstance(each, str) or (name == "__init__" and "decorators" in each.scope) for each in earlier
                )
                return [*(found or []), *(bound for each in declared for bound in self._bind(each, receiver, unsure))]
        return found

    def _bind(self, found: Maybe, receiver: Instance | Class, unsure: bool) -> Iterator[Maybe]:
        value = found.value
        if isinstance(value, Native) and isinstance(receiver, Instance):
            takes_self = all(signature.startswith("(self") for signature in value.signatures)
            found = found._replace(value=dataclasses.replace(value, is_bound=takes_self))
        if isinstance(value, Function) and (
            unsure or (value.definition.parent and value.definition.parent.is_function)
        ):
            value = Function(value.definition, value.receiver, wrapped=True)
            found = found._replace(value=value)
        if not isinstance(value, Function) or decorated(value.definition, "staticmethod"):
            yield found
        elif decorated(value.definition, "classmethod"):
            yield found._replace(
                value=Function(value.definition, Class(receiver.definition, receiver.exact), value.wrapped)
            )
        elif isinstance(receiver, Class):
            yield found
        elif decorated(value.definition, *_PROPERTIES):
            yield from self._resolver.result(Function(value.definition, receiver))
        else:
            yield found._replace(value=Function(value.definition, receiver, value.wrapped))

"""Classes and objects: attributes, enums, and the fields of dataclasses and named tuples."""

import ast
import copy
from typing import Any

from ixprobe.analysis.python import values
from ixprobe.analysis.python.graph import Graph
from ixprobe.analysis.python.values import Class, External, Missing, Module, Unresolved
from ixprobe.analysis.symbolic.objects import (
    ABSENT,
    CONTAINERS,
    DATA,
    TENSOR,
    UNKNOWN,
    Bound,
    Closure,
    FieldDefault,
    Number,
    Object,
    OneOf,
    Opaque,
    PlainMethod,
    Row,
    SuperProxy,
    Text,
    merged,
    object_of,
)
from ixprobe.analysis.symbolic.scopes import Scopes
from ixprobe.analysis.symbolic.stand_ins import StandIns
from ixprobe.formats.python.model import Definition

AUTO = Opaque()  # the result of `enum.auto()`
_BASES_WITHOUT_MEMBERS = ("abc.", "typing.", "typing_extensions.", "enum.", "builtins.")
_UNWRAPPING_ATTRIBUTES = ("__wrapped__", "fn", "run", "__func__")


class Classes(Scopes):
    """The part of the executor that reads and sets attributes."""

    def __init__(self, graph: Graph, usual_tests: str, stand_ins: StandIns) -> None:
        super().__init__(graph, usual_tests, stand_ins)
        self._orders: dict[Definition, list[Definition | str]] = {}
        self._members: dict[Definition, dict[str, Any] | None] = {}
        self._class_values: dict[tuple[Definition, str], Any] = {}

    def order(self, definition: Definition) -> list[Definition | str]:
        """Return the method resolution order, with stand-ins in the place of the classes that they stand for."""
        if definition not in self._orders:
            order: list[Definition | str] = []
            for base in self.resolver.classes.order(definition):
                stand_in = self.stand_ins.of(base if isinstance(base, str) else base.name)
                order += self.order(stand_in) if stand_in and stand_in.is_class else [base]
            self._orders[definition] = list(dict.fromkeys(reversed(order)))[::-1]  # a shared base comes last
        return self._orders[definition]

    def class_in_function(self, definition: Definition, bases: list[Any]) -> Definition:
        made = copy.copy(definition)
        inherited = [self.order(base.definition) for base in bases if isinstance(base, Class)]
        if len(bases) == len(inherited) == 1:
            self._orders[made] = [made, *inherited[0]]
        return made

    def scanned_order(self, cls: Class) -> list[Definition]:
        return [base for base in self.order(cls.definition) if isinstance(base, Definition)]

    def lineage(self, cls: Class) -> list[str]:
        bases = [*self.resolver.classes.order(cls.definition), *self.order(cls.definition)]
        return [base if isinstance(base, str) else base.name for base in bases]

    def has_unread_base(self, cls: Class) -> bool:
        bases = self.order(cls.definition)
        return any(isinstance(base, str) and not base.startswith(_BASES_WITHOUT_MEMBERS) for base in bases)

    def new_object(self, cls: Class, title: str = "") -> Object:
        is_layer = self.stand_ins.of(self._torch.module_class) in self.order(cls.definition)
        return Object(cls, title or cls.definition.short_name, tuple(self.doubts), is_layer)

    def named_tuple(self, cls: Class, fields: dict[str, Any]) -> Row:
        row = Row(fields.values())
        row.instance = Object(cls, cls.definition.short_name, fields=fields)
        return row

    def _enum_member(self, cls: Class, name: str, value: Any) -> Any:
        instance = Object(cls, cls.definition.short_name, fields={"name": name, "value": value, "_value_": value})
        lineage = set(self.lineage(cls))
        member: Text | Number
        if isinstance(value, str) and lineage & {"builtins.str", "enum.StrEnum"}:
            member = Text(value)
        elif isinstance(value, int) and lineage & {"builtins.int", "enum.IntEnum"}:
            member = Number(value)
        else:
            return instance
        member.instance = instance
        return member

    def enum_members(self, cls: Class) -> dict[str, Any] | None:
        definition = cls.definition
        if definition in self._members:
            return self._members[definition]
        self._members[definition] = None
        if not self.resolver.classes.is_enum(definition):
            return None
        members = {}
        for number, member in enumerate(self.resolver.classes.members_of_enum(definition), 1):
            value = self.own_value(self.scope_of(definition), member.member)
            if value is AUTO:
                value = member.member.lower() if "enum.StrEnum" in self.lineage(cls) else number
            members[member.member] = self._enum_member(cls, member.member, value)
        self._members[definition] = members
        return members

    def declared_fields(self, cls: Class) -> dict[str, str]:
        """Return the annotated names of a class and its bases, in order, each with its annotation."""
        fields = {}
        for base in reversed(self.scanned_order(cls)):
            for statement in getattr(base.node, "body", ()):
                if isinstance(statement, ast.AnnAssign) and isinstance(statement.target, ast.Name):
                    outermost = getattr(statement.annotation, "value", statement.annotation)
                    fields[statement.target.id] = getattr(outermost, "id", "")
        return {name: kind for name, kind in fields.items() if kind not in ("ClassVar", "KW_ONLY")}

    def _own_class_value(self, definition: Definition, name: str) -> Any:
        if (definition, name) not in self._class_values:
            self._class_values[definition, name] = self.patch_of(Class(definition), name)
        patch = self._class_values[definition, name]
        if patch is not ABSENT:
            return patch
        if definition.node is None:  # a class of a compiled module
            return self.from_resolver(self.resolver.attribute(Class(definition), name))
        return self.own_value(self.scope_of(definition), name)

    def class_value(self, order: list[Definition], name: str) -> Any:
        """Return what the first of these classes that has a name sets it to, or ABSENT."""
        for definition in order:
            value = self._own_class_value(definition, name)
            if value is not ABSENT:
                return value
        return ABSENT

    def _bound(self, value: Any, receiver: Any, name: str) -> Any:
        """Apply Python's descriptor rules to a class attribute that is read through an object or a class."""
        instance = object_of(receiver)
        if isinstance(value, FieldDefault):
            return value.default
        if not isinstance(value, Closure) or "staticmethod" in value.decorators or name == "__new__":
            return value
        if "classmethod" in value.decorators:
            return Bound(value, [instance.cls if instance else receiver])
        if instance is None:
            return value
        if "property" in value.decorators:
            return self.invoke(value, receiver)
        if "cached_property" in value.decorators:
            return instance.fields.setdefault(name, self.invoke(value, receiver))
        return Bound(value, [receiver])

    def _of_object(self, receiver: Any, instance: Object, name: str) -> Any:
        if instance.fields.get(name, ABSENT) is not ABSENT:
            return instance.fields[name]
        if name in ("__class__", "__dict__"):
            return instance.cls if name == "__class__" else instance.fields
        members = self.enum_members(instance.cls) or {}
        order = self.scanned_order(instance.cls)
        value = members[name] if name in members else self.class_value(order, name)
        if value is not ABSENT:
            return self._bound(value, receiver, name)
        if receiver is not instance:
            return PlainMethod(receiver, name)
        fallback = ABSENT if name.startswith("__") else self.class_value(order, "__getattr__")
        if fallback is not ABSENT:
            return self.suppressing("AttributeError", lambda: self.invoke(fallback, receiver, name), ABSENT)
        return UNKNOWN if self.has_unread_base(instance.cls) else ABSENT

    def _of_class(self, cls: Class, name: str) -> Any:
        definition = cls.definition
        members = self.enum_members(cls)
        if members and name in members:
            return members[name]
        names = {"__name__": definition.short_name, "__qualname__": definition.short_name, "__members__": members}
        names["__module__"] = definition.module.name
        if name in names:
            return self._class_values.get((definition, name), names[name])
        value = self.class_value(self.scanned_order(cls), name)
        if value is not ABSENT:
            return self._bound(value, cls, name)
        if name == "__mro__":
            return tuple(map(Class, self.scanned_order(cls)))
        if name == "__dict__":
            return dict.fromkeys(definition.body.names, UNKNOWN)
        may_have_it = self.has_unread_base(cls) or name.startswith("__")
        return UNKNOWN if may_have_it else ABSENT

    def _of_super(self, proxy: SuperProxy, name: str) -> Any:
        instance = object_of(proxy.receiver)
        cls = instance.cls if instance else proxy.receiver
        order = self.scanned_order(cls) if isinstance(cls, Class) else []
        if proxy.after not in order:
            return UNKNOWN
        value = self.class_value(order[order.index(proxy.after) + 1 :], name)
        if value is not ABSENT:
            return self._bound(value, proxy.receiver, name)
        if name in ("__init__", "__new__", "__setattr__", "__getattribute__"):
            method = External(f"builtins.object.{name}")
            return method if name == "__new__" else Bound(method, [proxy.receiver])
        return UNKNOWN

    def _of_outside_name(self, owner: External, name: str) -> Any:
        stand_in = self.stand_ins.of(owner.name)
        if stand_in and stand_in.is_class:
            return self.find_attribute(Class(stand_in), name)
        dotted = f"{owner.name}.{name}"
        if owner.name.count(".") > 8:
            return DATA
        absent = self.resolver.namespaces.outside(dotted, "AttributeError").value
        if isinstance(absent, Missing):
            return absent
        return self.from_resolver(self.resolver.attribute(owner, name))

    def find_attribute(self, owner: Any, name: str) -> Any:
        instance = object_of(owner)
        if instance is not None:
            return self._of_object(owner, instance, name)
        if isinstance(owner, Opaque):
            return UNKNOWN if owner is UNKNOWN else DATA
        if isinstance(owner, Module):
            module = self.graph.modules.get(owner.name)
            return self.global_value(module, name) if module else UNKNOWN
        if isinstance(owner, External):
            return self._of_outside_name(owner, name)
        if isinstance(owner, Class):
            return self._of_class(owner, name)
        if isinstance(owner, SuperProxy):
            return self._of_super(owner, name)
        if isinstance(owner, OneOf):
            return self.for_each(owner, lambda option: self.find_attribute(option, name))
        if isinstance(owner, (str, int, float, *CONTAINERS)):
            return PlainMethod(owner, name) if hasattr(owner, name) else ABSENT
        function = owner.function if isinstance(owner, Bound) else owner
        if isinstance(function, Closure) and name == "__name__":
            return function.name.rpartition(".")[2]
        if isinstance(owner, values.Dispatcher) or (isinstance(owner, Closure) and name in _UNWRAPPING_ATTRIBUTES):
            return owner
        if isinstance(owner, Unresolved):
            return self.from_resolver(self.resolver.attribute(owner, name))
        return ABSENT if owner is None else TENSOR

    def attribute(self, owner: Any, name: str) -> Any:
        found = self.find_attribute(owner, name)
        if isinstance(found, OneOf):
            return merged(one for one in found.alternatives if one is not ABSENT and not isinstance(one, Missing))
        if found is not ABSENT:
            return self.present(found)
        value = self.slip("AttributeError")
        if not self.conditions:  # the read surely runs, and nothing catches its error; a stand-in may report that
            self.special_method(owner, "__failed_read__", name)
        return value

    def set_attribute(self, owner: Any, name: str, value: Any) -> None:
        if isinstance(owner, OneOf):
            self.for_each(owner, lambda option: self.set_attribute(option, name, value))
        elif isinstance(owner, Object):
            earlier = owner.fields.get(name, ABSENT)
            may_stay = earlier is not ABSENT and self.is_older_than_a_doubt(owner)
            owner.fields[name] = merged([earlier, value]) if may_stay else value
        elif isinstance(owner, Class):
            self._class_values[owner.definition, name] = value
        elif isinstance(owner, Module):
            self._globals[owner.name, name] = value

"""What calling a class runs, and the signature of a constructor that Python generates."""

from ixprobe.analysis.python import values
from ixprobe.analysis.python.resolver import Resolver
from ixprobe.analysis.python.values import Class, Function, Instance, Maybe
from ixprobe.formats.python import model
from ixprobe.formats.python.model import Definition

_NAMED_TUPLE = "typing.NamedTuple"
# With any of these in a dataclass, its annotations alone do not give the parameters.
_SIGNS_OF_OTHER_PARAMETERS = ("ClassVar", "KW_ONLY", "kw_only", "init=", "init =")


def _functions(options: list[Maybe]) -> list[Maybe]:
    return [option for option in options if isinstance(option.value, Function)]


def initializers(resolver: Resolver, cls: Class) -> list[Maybe]:
    """Return the `__init__` methods that calling a class may run."""
    return _functions(resolver.attribute(Instance(cls.definition, cls.exact), "__init__"))


def _metaclasses(resolver: Resolver, definition: Definition) -> list[values.Value]:
    """Return the metaclasses of a class and its bases, except ABCMeta, which changes no call."""
    found: list[values.Value] = []
    for base in resolver.classes.scanned_order(definition):
        if base.metaclass:
            found += values.live(resolver.evaluate(base.metaclass, resolver.frame(base.parent or base)))
    return [value for value in found if value != values.External("abc.ABCMeta")]


def other_methods(resolver: Resolver, cls: Class) -> list[list[Maybe]]:
    """Return the alternatives for each other method that calling a class runs."""
    instance = Instance(cls.definition, cls.exact)
    methods = [_functions(resolver.attribute(instance, name)) for name in ("__new__", "__post_init__")]
    for metaclass in _metaclasses(resolver, cls.definition):
        if isinstance(metaclass, Class):
            methods.append(_functions(resolver.attribute(Instance(metaclass.definition), "__call__")))
    return methods


def gets_the_arguments_as_given(resolver: Resolver, cls: Class) -> bool:
    """Tell whether `__init__` gets a call's own arguments. A decorator, metaclass or subclass may supply others."""
    return cls.exact and not cls.definition.decorators and not _metaclasses(resolver, cls.definition)


def _is_dataclass(resolver: Resolver, definition: Definition) -> bool:
    """Tell whether a class has the standard library's `@dataclass`, and no other decorator."""
    if len(definition.decorators) != 1:
        return False
    decorator = definition.decorators[0].value
    if isinstance(decorator, model.Call):
        decorator = decorator.callee
    options = resolver.evaluate(decorator, resolver.frame(definition.parent or definition))
    return values.live(options) == [values.External("dataclasses.dataclass")]


def _fields(definition: Definition) -> dict[str, bool]:
    """Return the annotated names of a class in order, each with whether it has a default."""
    fields = {}
    for name, value in definition.body.names.items():
        if isinstance(value, model.Annotated):
            fields[name] = value.value is not model.ANYTHING
    return fields


def _has_plain_fields(definition: Definition) -> bool:
    has_source = definition.module.lines is not None
    has_branches = any(isinstance(value, model.Either) for value in definition.body.names.values())
    return has_source and not has_branches and not any(map(definition.may_mention, _SIGNS_OF_OTHER_PARAMETERS))


def generated_signature(resolver: Resolver, cls: Class) -> str | None:
    """Return the signature of a dataclass, a named tuple or a class without `__init__`; None if it is not sure."""
    order = resolver.classes.order(cls.definition)
    scanned = resolver.classes.scanned_order(cls.definition)
    if not cls.exact or _metaclasses(resolver, cls.definition) or not all(map(_has_plain_fields, scanned)):
        return None
    if any(name in base.body.names for base in scanned for name in ("__init__", "__new__")):
        return None
    is_named_tuple = order == [cls.definition, _NAMED_TUPLE]
    if len(order) > len(scanned) and not is_named_tuple:
        return None
    fields: dict[str, bool] = {}
    for base in reversed(scanned):
        if _is_dataclass(resolver, base) or (is_named_tuple and not base.decorators):
            for name, has_default in _fields(base).items():
                # A field that is annotated again keeps the default that it inherits.
                fields[name] = has_default or any(name in other.body.names for other in scanned if other is not base)
        elif base.decorators:
            return None
    parameters = [f"{name}=..." if has_default else name for name, has_default in fields.items()]
    return f"({', '.join(parameters)})"

"""The methods of strings, containers and named tuples."""

from typing import Any

from ixprobe.analysis.symbolic import operators
from ixprobe.analysis.symbolic.classes import Classes
from ixprobe.analysis.symbolic.expressions import is_a_key
from ixprobe.analysis.symbolic.objects import (
    TENSOR,
    UNKNOWN,
    Arguments,
    OneOf,
    Perhaps,
    PlainMethod,
    Row,
    is_known,
    is_plain,
    merged,
)

# Python itself is asked for these. None of them reads an attribute, or makes a result of a size that it is given.
_OF_PLAIN_VALUES = frozenset(
    """bit_length capitalize count endswith find isalpha isdigit islower isupper join lower lstrip partition
    removeprefix removesuffix replace rfind rpartition rsplit rstrip split startswith strip title upper""".split()
)
_OF_CONTAINERS = frozenset(
    """add clear copy count difference discard index insert intersection isdisjoint issubset issuperset pop remove
    reverse union update""".split()
)


def natively(machine: Classes, function: Any, arguments: Arguments) -> Any:
    """Let Python make a call that has no effect outside its arguments."""
    try:
        return function(*arguments.positional, **arguments.keywords)
    except (LookupError, ValueError) as error:
        return machine.slip(type(error).__name__)
    except (TypeError, ArithmeticError):
        return TENSOR


def _dict_lookup(machine: Classes, owner: dict[Any, Any], name: str, key: Any, default: Any) -> Any:
    """Follow `get`, `pop` or `setdefault`."""
    if isinstance(key, OneOf):
        return merged(_dict_lookup(machine, owner, name, option, default) for option in key.alternatives)
    if not is_a_key(key):
        return merged([*owner.values(), default])
    if key not in owner and UNKNOWN in owner:
        return UNKNOWN
    return getattr(owner, name)(key, default)


def _of_dict(machine: Classes, owner: dict[Any, Any], name: str, arguments: Arguments) -> Any:
    given = arguments.positional
    if name in ("get", "pop", "setdefault") and given:
        return _dict_lookup(machine, owner, name, given[0], given[1] if len(given) > 1 else None)
    if name in ("keys", "values", "items"):
        listed = zip(owner, getattr(owner, name)(), strict=True)
        return [Perhaps(item) if key is UNKNOWN else item for key, item in listed]
    if name == "update":
        for other in given:
            owner.update(other if isinstance(other, dict) else machine.dict_of(machine.items_of(other) or [UNKNOWN]))
        owner.update(arguments.keywords)
        return None
    return natively(machine, getattr(owner, name), arguments) if name in ("copy", "clear") else UNKNOWN


def _add_to_list(machine: Classes, owner: list[Any], items: list[Any] | None) -> None:
    if items is None:
        items = [Perhaps(UNKNOWN)]
    if machine.is_older_than_a_doubt(owner):
        items = [item if isinstance(item, Perhaps) else Perhaps(item) for item in items]
    if len(owner) < operators.LONGEST:
        owner += items


def _of_named_tuple(machine: Classes, owner: Row, name: str, arguments: Arguments) -> Any:
    fields = owner.instance.fields | arguments.keywords
    return fields if name == "_asdict" else machine.named_tuple(owner.instance.cls, fields)


def call(machine: Classes, method: PlainMethod, arguments: Arguments) -> Any:
    owner, name, given = method.owner, method.name, arguments.positional
    if isinstance(owner, Row) and name in ("_asdict", "_replace"):
        return _of_named_tuple(machine, owner, name, arguments)
    if isinstance(owner, dict):
        return _of_dict(machine, owner, name, arguments)
    if isinstance(owner, list) and name in ("append", "extend") and given:
        _add_to_list(machine, owner, given[:1] if name == "append" else machine.items_of(given[0]))
        return None
    if name == "join" and machine.is_wording_an_error and given:
        return owner.join(map(machine.text_of, (machine.items_of(given[0]) or [])[:50]))
    if isinstance(owner, str | int):
        is_small = operators.size_of(owner) * (1 + sum(map(operators.size_of, given))) < 10 * operators.LONGEST
        is_allowed = name in _OF_PLAIN_VALUES and hasattr(owner, name) and is_plain(given) and is_small
    else:
        is_allowed = name in _OF_CONTAINERS and hasattr(owner, name) and all(map(is_known, given))
    return natively(machine, getattr(owner, name), arguments) if is_allowed else TENSOR

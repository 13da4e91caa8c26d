"""Between dataclasses and the plain data of YAML and JSON."""

import dataclasses
import functools
import math
from collections.abc import Mapping
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, TypeVar

from ixprobe.support.errors import InputError
from ixprobe.support.text import unicode_only

if TYPE_CHECKING:
    from pydantic import TypeAdapter

T = TypeVar("T")

_ALWAYS_PLAIN = frozenset([type(None), bool, int])


@functools.cache
def _public_names(kind: type) -> set[str]:
    """Raises TypeError for what is no dataclass."""
    return {each.name for each in dataclasses.fields(kind) if each.name[0] != "_"}


def public_fields(record: Any) -> dict[str, Any]:
    """Those that start with `_` are working state."""
    state: dict[str, Any] = vars(record)
    if state.keys() == _public_names(record.__class__):
        return state.copy()
    return {name: item for name, item in state.items() if name[0] != "_"}


def plain(value: Any) -> Any:
    """Dicts, lists and scalars only."""
    kind = type(value)
    if kind in _ALWAYS_PLAIN or (kind is str and value.isascii()):  # nearly all values, so they are asked first
        return value
    if hasattr(kind, "__dataclass_fields__"):
        return {name: plain(item) for name, item in public_fields(value).items()}
    if isinstance(value, str | PurePath):
        return unicode_only(str(value))
    if value is None or isinstance(value, int | float):
        return None if isinstance(value, float) and not math.isfinite(value) else value  # JSON has no NaN
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, Mapping):
        return {unicode_only(str(key)): plain(item) for key, item in value.items()}
    raise TypeError(f"a {type(value).__name__} cannot be written to a report")


@functools.cache
def adapter(model: type[T]) -> "TypeAdapter[T]":
    from pydantic import TypeAdapter

    return TypeAdapter(model)


def typed(model: type[T], data: object, where: str) -> T:
    from pydantic import ValidationError

    try:
        value: T = adapter(model).validate_python(data)  # type: ignore[arg-type]
        return value
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{where}: {'.'.join(map(str, first['loc'])) or 'top level'}: {first['msg']}") from error

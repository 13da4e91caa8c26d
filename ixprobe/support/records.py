"""Conversion between dataclasses and the plain data of YAML and JSON."""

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


def plain(value: Any) -> Any:
    """Convert a value to dicts, lists and scalars. A field that starts with `_` is working state, and is left out."""
    kind = type(value)
    if kind in _ALWAYS_PLAIN or (kind is str and value.isascii()):  # nearly all values, so they are tested first
        return value
    if hasattr(kind, "__dataclass_fields__"):
        fields = vars(value).items()  # `class_` is written as `class`, which Python allows for no field
        return {name.removesuffix("_"): plain(item) for name, item in fields if not name.startswith("_")}
    if isinstance(value, str | PurePath):
        return unicode_only(str(value))
    if isinstance(value, float) and not math.isfinite(value):  # JSON has no NaN or infinity
        return None
    if value is None or isinstance(value, int | float):
        return value
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, Mapping):
        return {unicode_only(str(key)): plain(item) for key, item in value.items()}
    raise TypeError(f"a {type(value).__name__} cannot be written to a report")


@functools.cache
def adapter(model: type[T]) -> "TypeAdapter[T]":
    """Return the pydantic validator of a type. pydantic is imported late, since importing it is slow."""
    from pydantic import TypeAdapter

    return TypeAdapter(model)


def typed(model: type[T], data: object, where: str) -> T:
    """Validate plain data and convert it to `model`. An InputError names `where` and the first invalid field."""
    from pydantic import ValidationError

    try:
        value: T = adapter(model).validate_python(data)  # type: ignore[arg-type]
        return value
    except ValidationError as error:
        first = error.errors()[0]
        location = ".".join(map(str, first["loc"])) or "top level"
        raise InputError(f"{where}: {location}: {first['msg']}") from error

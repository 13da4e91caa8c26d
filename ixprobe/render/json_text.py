"""A result as JSON, written piece by piece. The items of a long list get a line each, which is far quicker."""

import contextlib
import dataclasses
import json
from collections.abc import Iterator
from typing import Any

from ixprobe.support.records import plain, public_fields

_LONGEST_INDENTED_LIST = 40
_SURROGATE = "\\ud"
_of_records = json.JSONEncoder(default=public_fields, allow_nan=False, check_circular=False)


def _members(value: Any) -> list[tuple[str, Any]] | None:
    """Each with its label; None for what is written at once."""
    if isinstance(value, list | tuple):
        return [("", item) for item in value]
    if dataclasses.is_dataclass(value):
        value = public_fields(value)
    if isinstance(value, dict):
        return [(f"{json.dumps(plain(str(key)))}: ", item) for key, item in value.items()]
    return None


def _on_one_line(value: Any) -> str:
    """json walks records many times faster than `plain` does, and needs it only for odd values."""
    with contextlib.suppress(TypeError, ValueError):
        text = _of_records.encode(value)
        if _SURROGATE not in text:
            return text
    return json.dumps(plain(value))


def pieces(value: Any, indent: str = "") -> Iterator[str]:
    members = _members(value)
    if not members:
        yield json.dumps(plain(value))
        return
    opening, closing = "[]" if isinstance(value, list | tuple) else "{}"
    separator, inner = opening, f"{indent}  "
    for label, item in members:
        yield f"{separator}\n{inner}{label}"
        if len(members) > _LONGEST_INDENTED_LIST:
            yield _on_one_line(item)
        else:
            yield from pieces(item, inner)
        separator = ","
    yield f"\n{indent}{closing}"

"""Arguments as callers of the Python functions give them."""

from collections.abc import Sequence
from typing import Any


def listed(value: object) -> list[Any]:
    """One name or path may stand for a list of them."""
    if isinstance(value, Sequence) and not isinstance(value, str):
        return list(value)
    return [value]


def optional_text(path: object) -> str | None:
    if not path:
        return None
    return str(path)

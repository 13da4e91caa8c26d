"""Arguments as callers of the Python functions give them."""

import re
from collections.abc import Sequence
from typing import Any

from ixprobe.support.errors import InputError


def listed(value: object) -> list[Any]:
    """One name or path may stand for a list of them."""
    if isinstance(value, Sequence) and not isinstance(value, str):
        return list(value)
    return [value]


def optional_text(path: object) -> str | None:
    if not path:
        return None
    return str(path)


def package_names(given: str | Sequence[str]) -> list[str]:
    names: list[str] = listed(given)
    for name in names:
        if not re.fullmatch(r"\w[\w-]*", name):
            raise InputError(
                f"--package {name}: give a distribution, or the top-level name that `import` takes, such as flash_attn"
            )
    return names

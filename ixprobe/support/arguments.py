"""Normalisation of the arguments that callers give to ixprobe's public Python functions."""

import re
from collections.abc import Sequence
from typing import Any

from ixprobe.support.errors import InputError


def listed(value: object) -> list[Any]:
    """Return a sequence as a list, and any other value, such as one name or path, as a list of one."""
    if isinstance(value, Sequence) and not isinstance(value, str):
        return list(value)
    return [value]


def optional_text(path: object) -> str | None:
    """Return a path as a string, or None if none was given."""
    if not path:
        return None
    return str(path)


def package_names(given: str | Sequence[str]) -> list[str]:
    """Return the values of --package as a list. Raise an InputError for one that is not a top-level name."""
    names: list[str] = listed(given)
    for name in names:
        if not re.fullmatch(r"\w[\w-]*", name):
            raise InputError(
                f"--package {name}: give a distribution, or the top-level name that `import` takes, such as flash_attn"
            )
    return names

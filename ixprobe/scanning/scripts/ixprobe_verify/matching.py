"""Choose among the known forms of a function by its parameters. This needs no torch, so `bind` uses it too."""

import itertools
from collections.abc import Sequence

_END = "$"


def _matches(pattern: str, parameter: str | None) -> bool:
    """Tell whether a parameter, spelled `name` or `name: type`, fits a pattern. `*` is any parameter."""
    if parameter is None or parameter == _END:
        return pattern == parameter
    return pattern in ("*", parameter, parameter.partition(":")[0])


def fits(patterns: Sequence[str], parameters: Sequence[str] | None) -> bool:
    """Tell whether a function's parameters start as the patterns say. `$` stands for the end of the list."""
    if parameters is None:
        return not patterns
    return all(itertools.starmap(_matches, itertools.zip_longest(patterns, [*parameters, _END][: len(patterns)])))

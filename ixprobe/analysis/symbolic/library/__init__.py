"""Models of the builtins and of the standard library.

Each takes the executor and the call's arguments. `function_named` finds one by the dotted name that it stands for.
A pure function of numbers is simply called. The others are in `containers`, `reflection` and `environment`.
"""

import builtins
import functools
import math
import operator
from typing import Any

from ixprobe.analysis.symbolic import operators
from ixprobe.analysis.symbolic.classes import Classes
from ixprobe.analysis.symbolic.library import containers, environment, reflection  # noqa: F401 (they fill MODELS)
from ixprobe.analysis.symbolic.library.registry import MODELS, Model
from ixprobe.analysis.symbolic.objects import TENSOR, Arguments, is_plain
from ixprobe.analysis.symbolic.plain_methods import natively

_PURE_FUNCTIONS: dict[str, Any] = {
    **{f"builtins.{name}": getattr(builtins, name) for name in "abs divmod float int range sum".split()},
    **{f"math.{name}": getattr(math, name) for name in "ceil floor gcd lcm log log2 sqrt".split()},
    "builtins.round": lambda number, digits=None: round(number, None if digits is None else max(digits, -20)),
    "operator.index": operator.index,
}


def function_named(dotted: str) -> Model | None:
    if dotted in _PURE_FUNCTIONS:
        return functools.partial(_pure, _PURE_FUNCTIONS[dotted])
    return MODELS.get(dotted)


def _pure(function: Any, machine: Classes, arguments: Arguments) -> Any:
    given = [*arguments.positional, *arguments.keywords.values()]
    is_small = all(not isinstance(value, range) or not value[operators.LONGEST :] for value in given)
    return natively(machine, function, arguments) if is_plain(given) and is_small else TENSOR

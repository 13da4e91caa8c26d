"""Comparisons and arithmetic on the values of symbolic execution. None stands for an answer that is not known."""

import ast
import operator
import re
from collections.abc import Callable, Iterable
from typing import Any

from ixprobe import profiles
from ixprobe.analysis.python.values import External, Unresolved
from ixprobe.analysis.symbolic.objects import (
    CONTAINERS,
    SCALARS,
    TENSOR,
    UNKNOWN,
    Object,
    OneOf,
    Opaque,
    Perhaps,
    alternatives_of,
    is_known,
    is_plain,
)

LONGEST = 100_000  # the most items or characters that a computed value may have
_LARGEST_EXPONENT = 256
_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
}
_ORDERINGS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


def unanimous(answers: Iterable[bool | None]) -> bool | None:
    distinct = set(answers)
    return distinct.pop() if len(distinct) == 1 else None


def any_holds(answers: Iterable[bool | None]) -> bool | None:
    distinct = set(answers)
    if True in distinct:
        return True
    return None if None in distinct else False


def negated(answer: bool | None) -> bool | None:
    return None if answer is None else not answer


def is_dtype(value: Any) -> bool:
    return isinstance(value, External) and re.fullmatch(profiles.tensor_library().dtypes, value.name) is not None


def _is_none(value: Any) -> bool | None:
    if isinstance(value, Opaque):
        return None if value.may_be_none else False
    if isinstance(value, Unresolved) or (isinstance(value, External) and "()" in value.name):
        return None
    return value is None


def are_equal(left: Any, right: Any) -> bool | None:
    if type(left) is str and type(right) is str:  # most comparisons
        return left == right
    if isinstance(left, Perhaps) or isinstance(right, Perhaps):
        return None if are_equal(getattr(left, "item", left), getattr(right, "item", right)) is not False else False
    if isinstance(left, OneOf) or isinstance(right, OneOf):
        return unanimous(are_equal(one, other) for one in alternatives_of(left) for other in alternatives_of(right))
    if left is None or right is None:
        return _is_none(right if left is None else left)
    if isinstance(left, Opaque | Unresolved) or isinstance(right, Opaque | Unresolved):
        return None
    if isinstance(left, tuple | list) and isinstance(right, tuple | list) and len(left) == len(right):
        return negated(any_holds(negated(are_equal(*pair)) for pair in zip(left, right, strict=True)))
    outside = [side for side in (left, right) if isinstance(side, External) and not is_dtype(side)]
    if outside and not all(side.name.startswith("builtins.") for side in outside):
        return True if left == right and "()" not in outside[0].name else None
    return bool(left == right)


def contains(container: Any, item: Any) -> bool | None:
    if isinstance(container, OneOf):
        return unanimous(contains(option, item) for option in container.alternatives if option is not None)
    if isinstance(item, OneOf):
        return unanimous(contains(container, option) for option in item.alternatives)
    if isinstance(container, str):
        return item in container if isinstance(item, str) else None
    if isinstance(container, range):
        return item in container if isinstance(item, int) else None
    if isinstance(container, dict | set | frozenset) and isinstance(item, str | int | Object):
        return item in container or (None if UNKNOWN in container else False)
    if isinstance(container, CONTAINERS):
        return any_holds(are_equal(item, candidate) for candidate in container)
    return None


def _is_ordered(test: ast.cmpop, left: Any, right: Any) -> bool | None:
    if not is_plain(left) or not is_plain(right):
        return None
    try:
        return bool(_ORDERINGS[type(test)](left, right))
    except TypeError:
        return None


def compare(test: ast.cmpop, left: Any, right: Any) -> bool | None:
    if isinstance(test, ast.In | ast.NotIn):
        answer = contains(right, left)
    elif isinstance(test, ast.Eq | ast.NotEq | ast.Is | ast.IsNot):
        answer = are_equal(left, right)
    else:
        pairs = [(one, other) for one in alternatives_of(left) for other in alternatives_of(right)]
        answer = unanimous(_is_ordered(test, *pair) for pair in pairs)
    return negated(answer) if isinstance(test, ast.NotIn | ast.NotEq | ast.IsNot) else answer


def size_of(value: Any) -> int:
    if isinstance(value, int):
        return value.bit_length()
    return len(value) if isinstance(value, (str, bytes, *CONTAINERS)) else 0


def _would_be_huge(operation: ast.operator, left: Any, right: Any) -> bool:
    if size_of(left) + size_of(right) > LONGEST:
        return True
    if isinstance(operation, ast.Pow | ast.LShift):
        return isinstance(right, int) and right > _LARGEST_EXPONENT
    if isinstance(operation, ast.Mult) and isinstance(left, int) != isinstance(right, int):
        times, repeated = (left, right) if isinstance(left, int) else (right, left)
        return bool(times * size_of(repeated) > LONGEST)
    return isinstance(operation, ast.Mod) and isinstance(left, str | bytes)  # a format can ask for any width


def error_of(operation: ast.operator | ast.cmpop, left: Any, right: Any) -> str | None:
    """Return the name of the error that an operator raises on two scalars, as `None // 2` does."""
    function = _ARITHMETIC.get(type(operation)) or _ORDERINGS.get(type(operation))
    if function is None or not isinstance(left, SCALARS) or not isinstance(right, SCALARS):
        return None
    if isinstance(operation, ast.operator) and _would_be_huge(operation, left, right):
        return None
    try:
        function(left, right)
    except (TypeError, ValueError, ArithmeticError) as error:
        return type(error).__name__
    return None


def _is_an_operation_on_keys(operation: ast.operator, left: Any, right: Any) -> bool:
    """Tell whether this is a set operation on the keys of a dict, which are a list here."""
    if not isinstance(operation, ast.Sub | ast.BitAnd | ast.BitOr):
        return False
    return all(isinstance(side, list | set) and all(isinstance(key, str) for key in side) for side in (left, right))


def compute(operation: ast.operator, left: Any, right: Any) -> Any:
    """Return the result of a binary operator; TENSOR if it is not known."""
    are_computable = all(isinstance(side, CONTAINERS) or is_plain(side) for side in (left, right))
    if isinstance(operation, ast.BitOr) and not are_computable and is_known(left) and is_known(right):
        return (left, right)  # a union of types, which `isinstance` takes as it takes a tuple
    if not are_computable or type(operation) not in _ARITHMETIC or _would_be_huge(operation, left, right):
        return TENSOR
    if _is_an_operation_on_keys(operation, left, right):
        left, right = set(left), set(right)
    try:
        return _ARITHMETIC[type(operation)](left, right)
    except (TypeError, ValueError, ArithmeticError):
        return TENSOR

"""Turn the cases that a limited candidate refused into tests that bindings.py makes before it calls the candidate."""

import ast
from dataclasses import replace

from ixprobe.analysis.binding.generation import code
from ixprobe.analysis.binding.verification import boundaries
from ixprobe.analysis.binding.verification.boundaries import Condition, Rule
from ixprobe.analysis.binding.verification.operations import Operation
from ixprobe.report.verifications import CandidateResult, Sizes

_OPEN_ENDED = ("tokens", "length")  # a run meets every value of these, so a list of good ones would shut out most


def _observable(operation: Operation) -> set[str]:
    """Return the sizes that can be read from a call's arguments: the keys that the operation's `sizes` returns."""
    keys = {"layout"} if "Tensor" in code.annotations(operation).values() else set()
    if "sizes" in operation.functions:
        for node in ast.walk(operation.functions["sizes"]):
            if isinstance(node, ast.Return) and isinstance(node.value, ast.Dict):
                keys.update(str(key.value) for key in node.value.keys if isinstance(key, ast.Constant))
    return keys


def _cautious(condition: Condition, passed: list[Sizes], refused: list[Sizes]) -> Condition:
    """Where some values of a size were refused, count the untried values as refused too."""
    if condition.test != "is" or condition.key in (*_OPEN_ENDED, "layout"):
        return condition
    tried = dict.fromkeys(case[condition.key] for case in (*passed, *refused))
    others = tuple(value for value in tried if value not in condition.values)
    if not others or isinstance(others[0], bool):
        return condition
    return replace(condition, test="is not", values=others)


def refusals(operation: Operation, result: CandidateResult) -> list[Rule] | None:
    """Return rules that cover each call that the candidate refuses. None if the arguments cannot tell those apart."""
    keys = _observable(operation)
    seen: dict[str, list[Sizes]] = {"passed": [], "refused": []}
    for case in result.cases:
        seen.get(case.status, []).append({key: value for key, value in case.sizes.items() if key in keys})
    passed = [sizes for sizes in seen["passed"] if sizes not in seen["refused"]]
    if not passed:
        return None
    rules = boundaries.failing_rules(passed, seen["refused"])
    return [tuple(_cautious(condition, passed, seen["refused"]) for condition in rule) for rule in rules]


def _layout_test(condition: Condition, operation: Operation) -> str:
    tensors = [name for name, kind in code.annotations(operation).items() if kind == "Tensor"]
    all_contiguous = " and ".join(f"{name}.is_contiguous()" for name in tensors)
    return f"not ({all_contiguous})" if condition.holds({"layout": "strided"}) else f"({all_contiguous})"


def _test(condition: Condition, operation: Operation) -> str:
    if condition.key == "layout":
        return _layout_test(condition, operation)
    size = f"_sizes[{condition.key!r}]"
    values = [repr(value) for value in condition.values]
    if condition.key == "dtype":
        values = [code.attribute_chain("torch", [str(value)]) for value in condition.values]
    if condition.test == "not a multiple":
        return f"{size} % {values[0]}"
    if len(values) > 1:
        return f"{size} {'in' if condition.test == 'is' else 'not in'} ({', '.join(values)})"
    sign = {"above": ">", "below": "<", "is": "==", "is not": "!="}[condition.test]
    return f"{size} {sign} {values[0]}"


def expression(rule: Rule, operation: Operation) -> str:
    """Return a rule as a Python test. It reads the operation's parameters, and the dict `_sizes`."""
    return " and ".join(_test(condition, operation) for condition in rule)

"""Judge a kernel's numbers against the reference's."""

import math
from dataclasses import dataclass
from typing import Any

import torch

from . import loading
from .cases import Operation

LIMIT = 4.0  # in epsilons. Right kernels stay near 1, and wrong ones pass 10
_ELEMENT_ALLOWANCE = 4.0  # one element may be off by this many times more than a whole row
_SMALLEST_UNIT = 1e-5  # sums in float32 differ by far more than its epsilon, with their order


@dataclass
class Verdict:
    error: float | None = None  # in epsilons; None where no number can say it
    message: str | None = None  # why it is wrong

    @property
    def is_wrong(self) -> bool:
        return self.message is not None


def _rows(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.double().reshape(-1, tensor.shape[-1] if tensor.dim() else 1)


def _row_errors(actual: torch.Tensor, expected: torch.Tensor, least_size: float) -> torch.Tensor:
    """Return each row's relative error. A short row can cancel, so none counts as smaller than a typical row."""
    actual, expected = _rows(actual), _rows(expected)
    difference = (actual - expected).abs()
    sizes = expected.square().mean(-1).sqrt()
    sizes = sizes.clamp(min=max(float(sizes.median()), least_size))
    of_rows = difference.square().mean(-1).sqrt() / sizes
    of_elements = (difference / torch.maximum(expected.abs(), sizes[:, None])).amax(-1)
    return torch.maximum(of_rows, of_elements / _ELEMENT_ALLOWANCE)


def _compare_floats(name: str, actual: torch.Tensor, expected: torch.Tensor, dtype: Any, typical: float) -> Verdict:
    if not actual.isfinite().all():
        share = 1 - float(actual.isfinite().float().mean())
        return Verdict(message=f"{name} is NaN, infinite or not written in {share:.1%} of its elements")
    precision = torch.finfo(dtype if dtype.is_floating_point else actual.dtype)
    errors = _row_errors(actual, expected, max(precision.tiny, typical)) / max(precision.eps, _SMALLEST_UNIT)
    worst = round(float(errors.max()), 2)
    if worst <= LIMIT:
        return Verdict(worst)
    wrong_rows = (errors > LIMIT).nonzero().flatten()
    where = f"{len(wrong_rows):,} of {len(errors):,} rows, from row {int(wrong_rows[0])}"
    return Verdict(worst, f"{name} is off by {worst:,.0f} epsilons (the limit is {LIMIT:.0f}) in {where}")


def _compare_exactly(name: str, actual: torch.Tensor, expected: torch.Tensor) -> Verdict:
    differing = int((actual.to(expected.dtype) != expected).sum())
    if differing:
        return Verdict(message=f"{name}: {differing:,} of {expected.numel():,} elements differ")
    return Verdict(0.0)


def _wrong_type(name: str, actual: Any, expected: torch.Tensor, dtype: Any) -> str | None:
    if not isinstance(actual, torch.Tensor):
        return f"it gave {type(actual).__name__} for {name}, and not a tensor"
    if actual.shape != expected.shape:
        return f"{name} has the shape {list(actual.shape)}, and not {list(expected.shape)}"
    if actual.dtype != dtype:
        return f"{name} is {actual.dtype}, and not {dtype}"
    return None


def worst_of(verdicts: list[Verdict]) -> Verdict:
    return max(verdicts, key=lambda verdict: (verdict.is_wrong, math.inf if verdict.error is None else verdict.error))


def compare(
    operation: Operation,
    sizes: dict[str, Any],
    inputs: dict[str, Any],
    actual: dict[str, Any],
    expected: dict[str, Any],
) -> Verdict:
    dtypes = operation.output_dtypes(sizes, inputs, expected)
    for name in expected:
        message = _wrong_type(name, actual[name], expected[name], dtypes[name])
        if message:
            return Verdict(message=message)
    actual = {name: tensor.detach().cpu() for name, tensor in actual.items()}
    if hasattr(operation.module, "comparable"):
        expected = loading.call_by_name(operation.module.comparable, inputs | expected)
        try:
            actual = loading.call_by_name(operation.module.comparable, inputs | actual)
        except (RuntimeError, IndexError) as error:
            return Verdict(message=f"its results make no sense: {error}")
    typical = 0.0
    if hasattr(operation.module, "typical_size"):
        widened = {name: value.float() for name, value in inputs.items() if isinstance(value, torch.Tensor)}
        typical = float(loading.call_by_name(operation.module.typical_size, inputs | widened))
    verdicts = []
    for name, wanted in expected.items():
        if operation.is_exact or not wanted.is_floating_point() or not wanted.numel():
            verdicts.append(_compare_exactly(name, actual[name], wanted))
        else:
            verdicts.append(_compare_floats(name, actual[name], wanted, getattr(torch, sizes["dtype"]), typical))
    return worst_of(verdicts)

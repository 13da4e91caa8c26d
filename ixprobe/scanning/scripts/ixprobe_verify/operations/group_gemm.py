"""Multiply each expert's rows of x by that expert's transposed weights. x is sorted by expert."""

from typing import Any

import torch

CASES = {
    "tokens": [19, 1, 2, 64, 65],
    "experts": [4, 1, 8, 60],
    "hidden": [128, 75, 257],
    "outputs": [64, 33, 129],
    "routing": ["random", "two experts"],
    "layout": ["contiguous", "strided"],
}
LARGE_CASES = [
    {"tokens": 257, "experts": 256},
    {"tokens": 4097},
    {"tokens": 64, "experts": 8, "hidden": 2048, "outputs": 768},
]


def group_gemm(x: torch.Tensor, weights: torch.Tensor, counts: torch.Tensor) -> torch.Tensor:
    groups = x.split(counts.tolist())
    return torch.cat([rows @ weight.T for rows, weight in zip(groups, weights, strict=True)])


def inputs(case: Any) -> dict[str, Any]:
    experts = torch.randint(case.experts, (case.tokens,))
    if case.routing == "two experts":  # the first, the last and those between stay empty
        experts = (1 + 2 * torch.randint(2, (case.tokens,))).clamp(max=max(case.experts - 2, 0))
    else:
        experts[0] = case.experts - 1
    return {
        "x": case.laid_out(torch.randn(case.tokens, case.hidden)),
        "weights": case.randn(case.experts, case.outputs, case.hidden, scale=case.hidden**-0.5),
        "counts": torch.bincount(experts, minlength=case.experts).int(),
    }


def out(x: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    return x.new_empty(len(x), weights.shape[1])


def sizes(x: torch.Tensor, weights: torch.Tensor) -> dict[str, Any]:
    return {
        "dtype": x.dtype,
        "tokens": x.shape[0],
        "experts": weights.shape[0],
        "hidden": x.shape[1],
        "outputs": weights.shape[1],
    }

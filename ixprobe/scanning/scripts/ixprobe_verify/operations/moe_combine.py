"""Sum each token's k rows of the experts' output, times their float32 weights. It undoes `moe_expand`."""

from typing import Any

import torch

CASES = {"tokens": [7, 1, 2, 64, 65], "hidden": [128, 75, 1025], "k": [2, 1, 6, 8], "layout": ["contiguous", "strided"]}
LARGE_CASES = [{"tokens": 64, "hidden": 4096, "k": 8}, {"tokens": 4097}]


def moe_combine(x: torch.Tensor, positions: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    rows = x[positions.long()].float().unflatten(0, weights.shape)
    return (rows * weights.unsqueeze(-1)).sum(1).to(x.dtype)


def inputs(case: Any) -> dict[str, Any]:
    return {
        "x": case.laid_out(torch.randn(case.tokens * case.k, case.hidden)),
        "positions": torch.randperm(case.tokens * case.k).int(),
        "weights": 0.1 + torch.rand(case.tokens, case.k),
    }


def out(x: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    return x.new_empty(len(weights), x.shape[1])


def sizes(x: torch.Tensor, weights: torch.Tensor) -> dict[str, Any]:
    return {"dtype": x.dtype, "tokens": weights.shape[0], "hidden": x.shape[1], "k": weights.shape[1]}

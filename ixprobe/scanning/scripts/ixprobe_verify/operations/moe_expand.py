"""Copy each token's row to the rows of its k choices, which `moe_token_index` gave as `positions`."""

from typing import Any

import torch

EXACT = True
CASES = {"tokens": [7, 1, 2, 64, 65], "hidden": [128, 75, 1025], "k": [2, 1, 6, 8], "layout": ["contiguous", "strided"]}
LARGE_CASES = [{"tokens": 64, "hidden": 4096, "k": 8}, {"tokens": 4097}]


def moe_expand(x: torch.Tensor, positions: torch.Tensor, k: int) -> torch.Tensor:
    return x[positions.argsort() // k]


def inputs(case: Any) -> dict[str, Any]:
    return {
        "x": case.laid_out(torch.randn(case.tokens, case.hidden)),
        "positions": torch.randperm(case.tokens * case.k).int(),
        "k": case.k,
    }


def out(x: torch.Tensor, k: int) -> torch.Tensor:
    return x.new_empty(len(x) * k, x.shape[1])


def sizes(x: torch.Tensor, k: int) -> dict[str, Any]:
    return {"dtype": x.dtype, "tokens": x.shape[0], "hidden": x.shape[1], "k": k}

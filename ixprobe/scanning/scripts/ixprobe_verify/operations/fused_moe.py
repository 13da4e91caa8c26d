"""A whole layer of gated SiLU experts. gate_up is [experts, 2 x intermediate, hidden]; down is the way back."""

from typing import Any

import torch

CASES = {
    "tokens": [7, 1, 2, 64, 65],
    "hidden": [128, 200],
    "intermediate": [64, 136],
    "experts": [8, 3, 60],
    "k": [2, 1, 6],
    "layout": ["contiguous", "strided"],
}
LARGE_CASES = [{"tokens": 65, "experts": 256, "k": 8}, {"tokens": 4097}, {"hidden": 2048, "intermediate": 768}]


def fused_moe(
    x: torch.Tensor, gate_up: torch.Tensor, down: torch.Tensor, weights: torch.Tensor, ids: torch.Tensor
) -> torch.Tensor:
    total = x.new_zeros(x.shape, dtype=torch.float32)
    for expert in ids.unique().tolist():
        tokens, choices = (ids == expert).nonzero(as_tuple=True)
        gate, up = (x[tokens] @ gate_up[expert].T).float().chunk(2, dim=-1)
        result = (torch.nn.functional.silu(gate) * up).to(x.dtype) @ down[expert].T
        total.index_add_(0, tokens, result.float() * weights[tokens, choices, None])
    return total.to(x.dtype)


def inputs(case: Any) -> dict[str, Any]:
    return {
        "x": case.laid_out(torch.randn(case.tokens, case.hidden)),
        "gate_up": case.randn(case.experts, 2 * case.intermediate, case.hidden, scale=case.hidden**-0.5),
        "down": case.randn(case.experts, case.hidden, case.intermediate, scale=case.intermediate**-0.5),
        "weights": 0.1 + torch.rand(case.tokens, case.k),
        "ids": torch.rand(case.tokens, case.experts).topk(case.k).indices.int(),
    }


def out(x: torch.Tensor) -> torch.Tensor:
    return x.new_empty(x.shape)


def sizes(x: torch.Tensor, down: torch.Tensor, ids: torch.Tensor) -> dict[str, Any]:
    return {
        "dtype": x.dtype,
        "tokens": x.shape[0],
        "hidden": x.shape[1],
        "intermediate": down.shape[2],
        "experts": down.shape[0],
        "k": ids.shape[1],
    }

"""Add x to the residual, and then write the residual's RMS norm to x."""

from typing import Any

import torch

WRITES = ["x", "residual"]
CASES = {
    "tokens": [7, 1, 2, 64, 65],
    "hidden": [128, 75, 1025, 8],
    "eps": [1e-6, 1e-5],
    "magnitude": [1.0, 0.001, 300.0],  # a wrong eps shows only in small values, and an overflow only in large ones
    "layout": ["contiguous", "strided"],
}
LARGE_CASES = [
    {"tokens": 16, "hidden": 16384},
    {"tokens": 4097},
    {"tokens": 257, "hidden": 4096},
    {"tokens": 65537, "hidden": 8},  # more rows than a CUDA grid has along y or z
]


def fused_add_rms_norm(x: torch.Tensor, residual: torch.Tensor, weight: torch.Tensor, eps: float) -> None:
    total = x.float() + residual.float()
    residual.copy_(total)
    x.copy_(total * torch.rsqrt(total.square().mean(-1, keepdim=True) + eps) * weight.float())


def inputs(case: Any) -> dict[str, Any]:
    size = (0.5 + torch.rand(case.tokens, 1)) * case.magnitude
    x = (torch.randn(case.tokens, case.hidden) + 0.5) * size
    residual = torch.randn(case.tokens, case.hidden) * size
    weight = case.randn(case.hidden)
    if case.magnitude > 1:  # real models have a token with one channel far above the rest
        residual[-1, -1] = 40 * case.magnitude
        weight[-1] = 8
    return {"x": case.laid_out(x), "residual": residual.to(case.dtype), "weight": weight, "eps": case.eps}


def sizes(x: torch.Tensor, eps: float) -> dict[str, Any]:
    return {"dtype": x.dtype, "tokens": x.shape[:-1].numel(), "hidden": x.shape[-1], "eps": eps}


def flattened(x: torch.Tensor, residual: torch.Tensor, weight: torch.Tensor | None) -> dict[str, torch.Tensor]:
    """vllm may give more dimensions, and no weight."""
    weight = x.new_ones(x.shape[-1]) if weight is None else weight
    return {"x": x.reshape(-1, x.shape[-1]), "residual": residual.reshape(-1, residual.shape[-1]), "weight": weight}

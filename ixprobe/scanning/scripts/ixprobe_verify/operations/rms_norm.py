"""Root mean square normalisation of each row, times a weight."""

from typing import Any

import torch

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


def rms_norm(x: torch.Tensor, weight: torch.Tensor, eps: float) -> torch.Tensor:
    wide = x.float()
    return (wide * torch.rsqrt(wide.square().mean(-1, keepdim=True) + eps) * weight.float()).to(x.dtype)


def inputs(case: Any) -> dict[str, Any]:
    # Rows differ in size and have a mean, which tells this norm from a layer norm or from another row's.
    x = (torch.randn(case.tokens, case.hidden) + 0.5) * (0.5 + torch.rand(case.tokens, 1)) * case.magnitude
    weight = case.randn(case.hidden)
    if case.magnitude > 1:  # real models have a token with one channel far above the rest
        x[-1, -1] = 40 * case.magnitude
        weight[-1] = 8
    return {"x": case.laid_out(x), "weight": weight, "eps": case.eps}


def out(x: torch.Tensor) -> torch.Tensor:
    return x.new_empty(x.shape)


def sizes(x: torch.Tensor, eps: float) -> dict[str, Any]:
    return {"dtype": x.dtype, "tokens": x.shape[:-1].numel(), "hidden": x.shape[-1], "eps": eps}


def flattened(x: torch.Tensor, weight: torch.Tensor | None) -> dict[str, torch.Tensor]:
    """vllm may give more dimensions, and no weight."""
    weight = x.new_ones(x.shape[-1]) if weight is None else weight
    return {"x": x.reshape(-1, x.shape[-1]), "weight": weight}

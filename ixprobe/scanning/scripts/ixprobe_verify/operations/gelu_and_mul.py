"""The exact GELU of the first half of each row, times the second half."""

from typing import Any

import torch

CASES = {
    "tokens": [7, 1, 2, 64, 65],
    "hidden": [128, 75, 1025, 1],
    "gate": ["normal", "large", "negative"],
    "layout": ["contiguous", "strided"],
}
LARGE_CASES = [
    {"tokens": 16, "hidden": 14336},
    {"tokens": 4097},
    {"tokens": 257, "hidden": 4096},
    {"tokens": 65537, "hidden": 8},  # more rows than a CUDA grid has along y or z
]


def gelu_and_mul(x: torch.Tensor) -> torch.Tensor:
    gate, up = x.float().chunk(2, dim=-1)
    return (torch.nn.functional.gelu(gate) * up).to(x.dtype)


def inputs(case: Any) -> dict[str, Any]:
    gate = torch.randn(case.tokens, case.hidden)
    if case.gate == "large":  # exp overflows here
        gate *= 300
    if case.gate == "negative":  # the activations differ most in this tail
        gate = -2.5 + 0.25 * gate
    up = torch.randn(case.tokens, case.hidden)
    if case.gate == "large" and case.dtype == torch.bfloat16:  # results that do not fit in float16
        up *= 300
    return {"x": case.laid_out(torch.cat([gate, up], dim=-1))}


def out(x: torch.Tensor) -> torch.Tensor:
    return x.new_empty(*x.shape[:-1], x.shape[-1] // 2)


def sizes(x: torch.Tensor) -> dict[str, Any]:
    return {"dtype": x.dtype, "tokens": x.shape[:-1].numel(), "hidden": x.shape[-1] // 2}


def flattened(x: torch.Tensor) -> dict[str, torch.Tensor]:
    return {"x": x.reshape(-1, x.shape[-1])}

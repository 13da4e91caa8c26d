"""x times the transposed weight, plus a bias if there is one."""

from typing import Any

import torch

CASES = {
    "tokens": [7, 1, 2, 64, 65],
    "hidden": [128, 75, 1025],
    "outputs": [128, 1, 33, 257],
    "bias": [True, False],
    "magnitude": [1.0, 300.0],
    "layout": ["contiguous", "strided"],
}
LARGE_CASES = [{"tokens": 16, "hidden": 4096, "outputs": 4096}, {"tokens": 4097}, {"hidden": 53248}]


def linear(x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None) -> torch.Tensor:
    return torch.nn.functional.linear(x, weight, bias)


def inputs(case: Any) -> dict[str, Any]:
    return {
        "x": case.laid_out(torch.randn(case.tokens, case.hidden) * case.magnitude),
        "weight": case.randn(case.outputs, case.hidden, scale=case.hidden**-0.5),
        "bias": case.randn(case.outputs, scale=case.magnitude) if case.bias else None,
    }


def typical_size(x: torch.Tensor) -> torch.Tensor:
    """Return the size of a result that did not cancel. One of very few outputs may be near 0 by chance."""
    return x.square().mean().sqrt()


def out(x: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    return x.new_empty(*x.shape[:-1], weight.shape[0])


def sizes(x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None) -> dict[str, Any]:
    return {
        "dtype": x.dtype,
        "tokens": x.shape[:-1].numel(),
        "hidden": x.shape[-1],
        "outputs": weight.shape[0],
        "bias": bias is not None,
    }


def flattened(x: torch.Tensor) -> dict[str, torch.Tensor]:
    return {"x": x.reshape(-1, x.shape[-1])}

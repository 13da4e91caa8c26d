"""Choose each token's k experts: their softmax weights in float32, and their ids in int32."""

from typing import Any

import torch

RESULTS = ["weights", "ids"]
CASES = {
    "tokens": [7, 1, 2, 64, 65],
    "experts": [8, 60, 128, 256],
    "k": [2, 1, 6, 8],
    "renormalize": [True, False],
    "logits": ["normal", "large", "negative"],
    "layout": ["contiguous", "strided"],
}
LARGE_CASES = [{"tokens": 4097, "experts": 128, "k": 8}, {"experts": 257}, {"experts": 512, "k": 10}]


def topk_softmax(logits: torch.Tensor, k: int, renormalize: bool) -> tuple[torch.Tensor, torch.Tensor]:
    chosen, experts = logits.float().softmax(-1).topk(k)
    if renormalize:
        chosen = chosen / chosen.sum(-1, keepdim=True)
    return chosen, experts.int()


def inputs(case: Any) -> dict[str, Any]:
    # exp overflows on the large ones. Among the negative ones, a kernel's padding of 0 would win.
    offset = {"normal": 0.0, "large": 100.0, "negative": -20.0}[case.logits]
    logits = torch.randn(case.tokens, case.experts) * 1.5 + offset
    return {"logits": case.laid_out(logits), "k": case.k, "renormalize": case.renormalize}


def comparable(weights: torch.Tensor, ids: torch.Tensor, logits: torch.Tensor) -> dict[str, torch.Tensor]:
    """Return what must agree with the reference. Experts may tie, and may come in any order."""
    selected, order = logits.gather(1, ids.long()).sort(descending=True)
    return {
        "weights": weights.gather(1, order),
        "the ranks of the chosen experts": (logits[:, None, :] > selected[:, :, None]).sum(-1),
        "the number of repeated ids": (ids.sort().values.diff() == 0).sum(-1),
    }


def weights(logits: torch.Tensor, k: int) -> torch.Tensor:
    return logits.new_empty(len(logits), k, dtype=torch.float32)


def ids(logits: torch.Tensor, k: int) -> torch.Tensor:
    return logits.new_empty(len(logits), k, dtype=torch.int32)


def token_expert(logits: torch.Tensor, k: int) -> torch.Tensor:
    return logits.new_empty(len(logits), k, dtype=torch.int32)


def float_logits(logits: torch.Tensor) -> torch.Tensor:
    return logits.float().contiguous()


def renormalise(weights: torch.Tensor, renormalize: bool) -> None:
    """Finish the work of a kernel that never renormalises."""
    if renormalize:
        weights /= weights.sum(-1, keepdim=True)


def sizes(logits: torch.Tensor, k: int, renormalize: bool) -> dict[str, Any]:
    return {
        "dtype": logits.dtype,
        "tokens": logits.shape[0],
        "experts": logits.shape[1],
        "k": k,
        "renormalize": renormalize,
    }


def logits_of(float_logits: torch.Tensor) -> torch.Tensor:
    return float_logits


def k_of(weights: torch.Tensor) -> int:
    return int(weights.shape[-1])

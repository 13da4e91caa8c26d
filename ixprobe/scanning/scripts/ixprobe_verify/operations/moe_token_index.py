"""Sort the tokens' choices by expert. Return the row of each choice in that order, and each expert's count."""

from typing import Any

import torch

RESULTS = ["positions", "counts"]
CASES = {"dtype": ["int32"], "tokens": [7, 1, 2, 64, 65], "experts": [8, 60, 128, 256], "k": [2, 1, 6, 8]}
LARGE_CASES = [{"tokens": 4097, "experts": 128, "k": 8}, {"tokens": 40000}, {"experts": 257}]


def moe_token_index(ids: torch.Tensor, experts: int) -> tuple[torch.Tensor, torch.Tensor]:
    choices = ids.flatten().long()
    rows = choices.sort(stable=True).indices.argsort()
    totals = choices.new_zeros(experts).index_add_(0, choices, torch.ones_like(choices))
    return rows.int(), totals.int()


def inputs(case: Any) -> dict[str, Any]:
    return {"ids": torch.rand(case.tokens, case.experts).topk(case.k).indices.int(), "experts": case.experts}


def comparable(positions: torch.Tensor, counts: torch.Tensor, ids: torch.Tensor) -> dict[str, torch.Tensor]:
    """Return what must agree with the reference. Within one expert, any order will do."""
    rows, choices = positions.sort()
    return {"the rows in use": rows, "the expert of each row": ids.flatten()[choices], "counts": counts}


def positions(ids: torch.Tensor) -> torch.Tensor:
    return ids.new_empty(ids.numel())


def counts(ids: torch.Tensor, experts: int) -> torch.Tensor:
    return ids.new_empty(experts)


def sizes(ids: torch.Tensor, experts: int) -> dict[str, Any]:
    return {"tokens": ids.shape[0], "experts": experts, "k": ids.shape[1]}

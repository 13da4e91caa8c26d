"""Sort the tokens' choices by expert, and pad each expert's share to whole blocks, as vllm's function of this name.

`sorted_choices` gets the index of each choice in the flattened `ids`, and `ids.numel()` as padding. `block_experts`
gets the expert of each block, and `padded_count` the number of entries in use. What lies past those is undefined.
"""

from typing import Any

import torch

WRITES = ["sorted_choices", "block_experts", "padded_count"]
CASES = {
    "dtype": ["int32"],
    "tokens": [7, 1, 2, 64, 65],
    "experts": [8, 60, 128, 256],
    "k": [2, 1, 6, 8],
    "block": [16, 64],
}
LARGE_CASES = [{"tokens": 4097, "experts": 128, "k": 8}, {"experts": 257}]


def moe_align_block_size(
    ids: torch.Tensor,
    experts: int,
    block: int,
    sorted_choices: torch.Tensor,
    block_experts: torch.Tensor,
    padded_count: torch.Tensor,
) -> None:
    chosen, order = ids.flatten().long().sort(stable=True)
    counts = chosen.new_zeros(experts).index_add_(0, chosen, torch.ones_like(chosen))
    padding = -counts % block
    padding_before = padding.cumsum(0) - padding
    ends = (counts + padding).cumsum(0)
    sorted_choices.fill_(ids.numel())
    sorted_choices[torch.arange(ids.numel(), device=ids.device) + padding_before[chosen]] = order.int()
    block_starts = torch.arange(len(block_experts), device=ids.device) * block
    block_experts.copy_(torch.searchsorted(ends, block_starts, right=True).clamp(max=experts - 1))
    padded_count.copy_(ends[-1:])


def inputs(case: Any) -> dict[str, Any]:
    ids = torch.rand(case.tokens, case.experts).topk(case.k).indices.int()
    longest = ids.numel() + case.experts * (case.block - 1)
    return {
        "ids": ids,
        "experts": case.experts,
        "block": case.block,
        "sorted_choices": torch.full((longest,), ids.numel(), dtype=torch.int32),  # vllm fills in the padding first
        "block_experts": torch.full((-(-longest // case.block),), -1, dtype=torch.int32),
        "padded_count": torch.full((1,), -1, dtype=torch.int32),
    }


def comparable(
    ids: torch.Tensor, block: int, sorted_choices: torch.Tensor, block_experts: torch.Tensor, padded_count: torch.Tensor
) -> dict[str, torch.Tensor]:
    """Return what must agree with the reference. Within one expert, any order will do."""
    in_use = sorted_choices[: int(padded_count)]
    choices, places = in_use.sort()
    return {
        "padded_count": padded_count,
        "the choices in use": choices[: ids.numel()],
        "the amount of padding": (in_use >= ids.numel()).sum(),
        "the expert of each choice": block_experts[places[: ids.numel()] // block],
    }


def sizes(ids: torch.Tensor, experts: int, block: int) -> dict[str, Any]:
    return {"tokens": ids.shape[0], "experts": experts, "k": ids.shape[1], "block": block}

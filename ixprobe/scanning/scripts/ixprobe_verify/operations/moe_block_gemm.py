"""Multiply each token's row by the weights of each expert that it chose, as vllm's fused MoE kernel does.

`result` is [tokens, k, out]. Choice number i reads row i // `choices_per_row` of x, and is scaled by its routing weight
if `is_weighted`. The three tables are those of `moe_align_block_size`; they say the same as `ids`.
"""

from typing import Any

import torch

WRITES = ["result"]
CASES = {
    "tokens": [7, 1, 2, 64, 65],
    "hidden": [128, 200],
    "outputs": [64, 136],
    "experts": [8, 3, 60],
    "k": [2, 1, 6],
    "block": [16, 64],
    "is_weighted": [False, True],
    "rows": ["one for each token", "one for each choice"],
}
LARGE_CASES = [{"tokens": 65, "experts": 256, "k": 8}, {"tokens": 4097}, {"hidden": 2048, "outputs": 768}]


def moe_block_gemm(
    x: torch.Tensor,
    weights: torch.Tensor,
    result: torch.Tensor,
    routing_weights: torch.Tensor,
    ids: torch.Tensor,
    sorted_choices: torch.Tensor,
    block_experts: torch.Tensor,
    padded_count: torch.Tensor,
    is_weighted: bool,
    choices_per_row: int,
    block: int,
) -> None:
    for expert in ids.unique().tolist():
        tokens, ranks = (ids == expert).nonzero(as_tuple=True)
        product = x[(tokens * ids.shape[1] + ranks) // choices_per_row] @ weights[expert].T
        if is_weighted:
            product = product.float() * routing_weights[tokens, ranks, None]
        result[tokens, ranks] = product.to(result.dtype)


def _tables(ids: torch.Tensor, experts: int, block: int) -> dict[str, torch.Tensor]:
    choices: list[int] = []
    block_experts: list[int] = []
    for expert in range(experts):
        choices += (ids.flatten() == expert).nonzero().flatten().tolist()
        choices += [ids.numel()] * (-len(choices) % block)
        block_experts += [expert] * (len(choices) // block - len(block_experts))
    longest = ids.numel() + experts * (block - 1)
    return {
        "sorted_choices": torch.tensor(choices + [ids.numel()] * (longest - len(choices))).int(),
        "block_experts": torch.tensor(block_experts + [0] * (-(-longest // block) - len(block_experts))).int(),
        "padded_count": torch.tensor([len(choices)]).int(),
    }


def inputs(case: Any) -> dict[str, Any]:
    ids = torch.rand(case.tokens, case.experts).topk(case.k).indices.int()
    choices_per_row = case.k if case.rows == "one for each token" else 1
    return {
        "x": case.randn(ids.numel() // choices_per_row, case.hidden),
        "weights": case.randn(case.experts, case.outputs, case.hidden, scale=case.hidden**-0.5),
        "result": case.randn(case.tokens, case.k, case.outputs),
        "routing_weights": 0.1 + torch.rand(case.tokens, case.k),
        "ids": ids,
        **_tables(ids, case.experts, case.block),
        "is_weighted": case.is_weighted,
        "choices_per_row": choices_per_row,
        "block": case.block,
    }


def sizes(weights: torch.Tensor, ids: torch.Tensor, is_weighted: bool, block: int) -> dict[str, Any]:
    return {
        "dtype": weights.dtype,
        "tokens": ids.shape[0],
        "hidden": weights.shape[2],
        "outputs": weights.shape[1],
        "experts": weights.shape[0],
        "k": ids.shape[1],
        "block": block,
        "is_weighted": is_weighted,
    }

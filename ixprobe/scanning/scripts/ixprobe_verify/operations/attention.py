"""Attention within each of several sequences that lie one after another. Heads may share a key and value head."""

import itertools
import math
from typing import Any

import torch

CASES = {
    "tokens": [19, 1, 64, 65, 257],
    "sequences": [3, 1, 8],
    "heads": [4, 1, 6],
    "kv_heads": [2, 1, 4],
    "head_size": [64, 80, 128, 256],
    "scale": ["usual", "other"],
    "causal": [True, False],
    "scores": ["normal", "large", "negative"],
    "layout": ["contiguous", "strided"],
}
LARGE_CASES = [
    {"tokens": 1024, "sequences": 1, "heads": 8, "kv_heads": 2, "head_size": 128},
    {"tokens": 4097, "sequences": 1, "heads": 2, "kv_heads": 1},
    {"tokens": 1025, "sequences": 1, "causal": False},
    {"tokens": 257, "sequences": 65, "heads": 32, "kv_heads": 8},
]


def attention(
    query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, starts: torch.Tensor, scale: float, causal: bool
) -> torch.Tensor:
    group = query.shape[1] // key.shape[1]
    result = query.new_empty(query.shape)
    for start, end in itertools.pairwise(starts.tolist()):
        keys = key[start:end].float().repeat_interleave(group, dim=1)
        values = value[start:end].float().repeat_interleave(group, dim=1)
        for first in range(start, end, 512):  # in pieces, so that memory grows with the length and not its square
            last = min(first + 512, end)
            scores = torch.einsum("qhd,khd->hqk", query[first:last].float(), keys) * scale
            if causal:
                is_future = torch.ones_like(scores[0], dtype=torch.bool).triu(first - start + 1)
                scores.masked_fill_(is_future, -math.inf)
            result[first:last] = torch.einsum("hqk,khd->qhd", scores.softmax(-1), values)
    return result


def _plant_matches(query: torch.Tensor, key: torch.Tensor, scale: float, is_large: bool) -> None:
    """Make each query of a sequence match one key, so that losing any one key shows in a long sequence too."""
    length, heads, _ = query.shape
    score = 150.0 if is_large else math.log(length)  # exp(150) overflows; log(length) gives half the weight
    for head in range(heads):
        chosen = torch.arange(length) if head == 0 or is_large else torch.randperm(length)
        keys = key[chosen, head // (heads // key.shape[1])]
        query[:, head] += keys * score / (scale * keys.square().sum(-1, keepdim=True))


def inputs(case: Any) -> dict[str, Any]:
    cuts = (torch.randperm(case.tokens - 1)[: case.sequences - 1] + 1).sort().values
    edges = [0, *cuts.tolist(), case.tokens]
    scale = case.head_size**-0.5 * (1.0 if case.scale == "usual" else 0.6)
    query = torch.randn(case.tokens, case.heads, case.head_size)
    key, value = torch.randn(2, case.tokens, case.kv_heads, case.head_size)
    if case.scores == "negative":
        key[..., 0] = 0
    for start, end in itertools.pairwise(edges):
        _plant_matches(query[start:end], key[start:end], scale, is_large=case.scores != "normal")
    if case.scores == "negative":  # one channel lowers every score by 300, so a maximum that starts at 0 shows
        key[..., 0] = 8
        query[..., 0] = -300 / (8 * scale)
    return {
        "query": case.laid_out(query),
        "key": case.laid_out(key),
        "value": case.laid_out(value),
        "starts": torch.tensor(edges, dtype=torch.int32),
        "scale": scale,
        "causal": case.causal,
    }


def out(query: torch.Tensor) -> torch.Tensor:
    return query.new_empty(query.shape)


def max_length(starts: torch.Tensor) -> int:
    return int(starts.diff().max())


def sizes(query: torch.Tensor, key: torch.Tensor, starts: torch.Tensor, causal: bool) -> dict[str, Any]:
    return {
        "dtype": query.dtype,
        "tokens": query.shape[0],
        "sequences": starts.shape[0] - 1,
        "heads": query.shape[1],
        "kv_heads": key.shape[1],
        "head_size": query.shape[2],
        "causal": causal,
    }

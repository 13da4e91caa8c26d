"""Attention of one query for each sequence, over keys and values that lie in the blocks of paged caches."""

import math
from typing import Any

import torch

LAYOUTS = ["split_key_cache", "transposed_value_cache"]
CASES = {
    "tokens": [3, 1, 9],  # one for each sequence
    "length": [37, 1, 64, 65, 513],  # of the longest
    "heads": [4, 1, 6],
    "kv_heads": [2, 1, 4],
    "head_size": [64, 80, 128, 256],
    "block": [16, 32],
    "scale": ["usual", "other"],
    "scores": ["normal", "large", "negative"],
    "layout": ["contiguous", "strided"],
}
LARGE_CASES = [
    {"tokens": 4, "length": 1025, "heads": 32, "kv_heads": 8, "head_size": 128},
    {"length": 4097},
    {"tokens": 1, "length": 33000},
    {"tokens": 257},
]


def paged_attention(
    query: torch.Tensor,
    key_cache: torch.Tensor,
    value_cache: torch.Tensor,
    block_tables: torch.Tensor,
    lengths: torch.Tensor,
    scale: float,
) -> torch.Tensor:
    # Each becomes [sequences, kv_heads, slots, head_size].
    keys = key_cache[block_tables.long()].transpose(1, 2).flatten(2, 3).float()
    values = value_cache[block_tables.long()].transpose(1, 2).flatten(2, 3).float()
    is_unused = torch.arange(keys.shape[2], device=query.device) >= lengths[:, None, None, None]
    scores = query.float().unflatten(1, (keys.shape[1], -1)) @ keys.transpose(2, 3) * scale
    weights = scores.masked_fill(is_unused, -math.inf).softmax(-1)
    # A real cache may hold NaN in its unused slots.
    return (weights @ values.masked_fill(is_unused.transpose(2, 3), 0)).flatten(1, 2).to(query.dtype)


def _plant_matches(query: torch.Tensor, keys: torch.Tensor, scale: float, is_large: bool) -> None:
    """Make each head match one key: the last, the first, or any. Losing it then shows in a long sequence too."""
    kv_heads, length, _ = keys.shape
    score = 150.0 if is_large else math.log(length)  # exp(150) overflows; log(length) gives half the weight
    chosen = [length - 1, 0, *torch.randint(length, (len(query),)).tolist()]
    for head in range(len(query)):
        key = keys[head // (len(query) // kv_heads), chosen[head]].float()
        query[head] += key * score / (scale * key.square().sum())


def inputs(case: Any) -> dict[str, Any]:
    lengths = torch.randint(1, case.length + 1, (case.tokens,), dtype=torch.int32)
    lengths[case.tokens // 2] = case.length
    width = math.ceil(case.length / case.block)
    shape = (case.tokens * width + 1, case.kv_heads, case.block, case.head_size)
    key_cache = case.randn(*shape)
    tables = torch.randperm(shape[0])[: case.tokens * width].view(case.tokens, width)
    scale = case.head_size**-0.5 * (1.0 if case.scale == "usual" else 0.6)
    query = torch.randn(case.tokens, case.heads, case.head_size)
    if case.scores == "negative":
        key_cache[..., 0] = 0
    for row, length in enumerate(lengths.tolist()):
        keys = key_cache[tables[row]].transpose(0, 1).flatten(1, 2)[:, :length]
        _plant_matches(query[row], keys, scale, is_large=case.scores != "normal")
    if case.scores == "negative":  # one channel lowers every score by 300, so a maximum that starts at 0 shows
        key_cache[..., 0] = 8
        query[..., 0] = -300 / (8 * scale)
    return {
        "query": case.laid_out(query),
        "key_cache": key_cache,
        "value_cache": case.randn(*shape),
        "block_tables": tables.int(),
        "lengths": lengths,
        "scale": scale,
    }


def out(query: torch.Tensor) -> torch.Tensor:
    return query.new_empty(query.shape)


def kv_heads(key_cache: torch.Tensor) -> int:
    return int(key_cache.shape[1])


def head_mapping(query: torch.Tensor, key_cache: torch.Tensor) -> torch.Tensor:
    """Return the key and value head of each query head."""
    heads = torch.arange(query.shape[1], dtype=torch.int32, device=query.device)
    return heads // (query.shape[1] // key_cache.shape[1])


def block(key_cache: torch.Tensor) -> int:
    return int(key_cache.shape[2])


def max_length(block_tables: torch.Tensor, key_cache: torch.Tensor) -> int:
    """Return an upper bound from the shapes, since reading `lengths` would wait for the device."""
    return int(block_tables.shape[1] * key_cache.shape[2])


def split_key_cache(key_cache: torch.Tensor) -> torch.Tensor:
    """View the keys as [blocks, kv_heads, head_size / x, block, x], where x elements take 16 bytes."""
    return key_cache.unflatten(-1, (-1, 16 // key_cache.element_size())).transpose(2, 3)


def transposed_value_cache(value_cache: torch.Tensor) -> torch.Tensor:
    """View the values as [blocks, kv_heads, head_size, block]."""
    return value_cache.transpose(2, 3)


def unit_scale(key_cache: torch.Tensor) -> torch.Tensor:
    return key_cache.new_ones((), dtype=torch.float32)


def sizes(query: torch.Tensor, key_cache: torch.Tensor, block_tables: torch.Tensor) -> dict[str, Any]:
    return {
        "dtype": query.dtype,
        "tokens": query.shape[0],
        "length": block_tables.shape[1] * key_cache.shape[2],
        "heads": query.shape[1],
        "kv_heads": key_cache.shape[1],
        "head_size": query.shape[2],
        "block": key_cache.shape[2],
    }


def any_rank() -> int:
    """Return a value for vllm's tp_rank, which only sparse attention reads."""
    return 0


def key_cache_of(split_key_cache: torch.Tensor) -> torch.Tensor:
    return split_key_cache.transpose(2, 3).flatten(3)


def value_cache_of(transposed_value_cache: torch.Tensor) -> torch.Tensor:
    return transposed_value_cache.transpose(2, 3).contiguous()

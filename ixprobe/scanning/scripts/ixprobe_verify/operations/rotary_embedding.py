"""Rotate the query and the key in place, by the angles of each token's position."""

from typing import Any

import torch

WRITES = ["query", "key"]
CASES = {
    "tokens": [7, 1, 2, 64, 65],
    "heads": [4, 1, 6],
    "kv_heads": [2, 1, 4],
    "head_size": [64, 80, 128, 256],
    "rotated": ["whole head", "half of the head"],
    "is_neox": [True, False],
    "length": [512, 8200],  # of the cache, and so the largest position
    "layout": ["contiguous", "strided"],
}
LARGE_CASES = [{"tokens": 257, "heads": 32, "kv_heads": 8, "head_size": 128}, {"tokens": 4097}, {"length": 70000}]


def rotary_embedding(
    positions: torch.Tensor,
    query: torch.Tensor,
    key: torch.Tensor,
    head_size: int,
    cos_sin_cache: torch.Tensor,
    is_neox: bool,
) -> None:
    cos, sin = cos_sin_cache[positions.flatten()].float().unsqueeze(1).chunk(2, dim=-1)
    half = cos.shape[-1]
    # GPT-NeoX pairs element i with i + half. GPT-J pairs neighbours.
    first, second = (
        (slice(0, half), slice(half, 2 * half)) if is_neox else (slice(0, 2 * half, 2), slice(1, 2 * half, 2))
    )
    for tensor in (query, key):
        heads = tensor.reshape(positions.numel(), -1, head_size).float()
        rotated = heads.clone()
        rotated[..., first] = heads[..., first] * cos - heads[..., second] * sin
        rotated[..., second] = heads[..., second] * cos + heads[..., first] * sin
        tensor.copy_(rotated.reshape(tensor.shape))


def inputs(case: Any) -> dict[str, Any]:
    pairs = case.head_size // 2 if case.rotated == "whole head" else case.head_size // 4
    angles = torch.rand(case.length, pairs) * 2 * torch.pi  # not the usual ones, which a kernel could work out itself
    positions = torch.randint(case.length, (case.tokens,))
    positions[-1] = case.length - 1
    return {
        "positions": positions,
        "query": case.laid_out(torch.randn(case.tokens, case.heads * case.head_size)),
        "key": case.laid_out(torch.randn(case.tokens, case.kv_heads * case.head_size)),
        "head_size": case.head_size,
        "cos_sin_cache": torch.cat([angles.cos(), angles.sin()], dim=-1).to(case.dtype),
        "is_neox": case.is_neox,
    }


def sizes(
    query: torch.Tensor, key: torch.Tensor, head_size: int, cos_sin_cache: torch.Tensor, is_neox: bool
) -> dict[str, Any]:
    return {
        "dtype": query.dtype,
        "tokens": query.shape[0],
        "heads": query.shape[1] // head_size,
        "kv_heads": key.shape[1] // head_size,
        "head_size": head_size,
        "rotated": "whole head" if cos_sin_cache.shape[1] == head_size else "half of the head",
        "is_neox": is_neox,
        "length": cos_sin_cache.shape[0],
    }


def flattened(positions: torch.Tensor, query: torch.Tensor, key: torch.Tensor | None) -> dict[str, torch.Tensor]:
    """vllm may keep the heads apart, and has no key in a layer that shares another's cache."""
    query = query.flatten(positions.dim()).flatten(0, -2)
    key = query.clone() if key is None else key.flatten(positions.dim()).flatten(0, -2)
    return {"positions": positions.flatten(), "query": query, "key": key}

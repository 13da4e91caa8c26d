"""Write each token's key and value to its slot in the paged caches. Slot -1 is padding, and writes nothing."""

from typing import Any

import torch

WRITES = ["key_cache", "value_cache"]
EXACT = True
LAYOUTS = ["split_key_cache", "transposed_value_cache", "token_major_key_cache", "token_major_value_cache"]
CASES = {
    "tokens": [7, 1, 2, 64, 65],
    "kv_heads": [2, 1, 3],
    "head_size": [64, 80, 128, 256],
    "block": [16, 32],
    "padding": [False, True],
    "layout": ["contiguous", "strided"],
}
LARGE_CASES = [{"tokens": 257, "kv_heads": 8, "head_size": 128}, {"tokens": 4097}, {"tokens": 24000, "kv_heads": 1}]


def reshape_and_cache(
    key: torch.Tensor, value: torch.Tensor, key_cache: torch.Tensor, value_cache: torch.Tensor, slots: torch.Tensor
) -> None:
    # Dropping the padding would wait for the device. Instead, a padding token repeats the write of a real one.
    tokens = torch.where(slots >= 0, torch.arange(len(slots), device=slots.device), slots.argmax())
    is_real = (slots[tokens] >= 0)[:, None, None]
    places = slots[tokens].clamp(min=0)
    blocks, offsets = places // key_cache.shape[2], places % key_cache.shape[2]
    key_cache[blocks, :, offsets] = torch.where(is_real, key[tokens], key_cache[blocks, :, offsets])
    value_cache[blocks, :, offsets] = torch.where(is_real, value[tokens], value_cache[blocks, :, offsets])


def inputs(case: Any) -> dict[str, Any]:
    blocks = 3 * case.tokens // case.block + 3
    slots = torch.randperm(blocks * case.block - 2)[: case.tokens] + 1  # the last slot stays free: -1 would index it
    slots[case.tokens // 2] = 0
    if case.padding:
        slots[1::3] = -1
    return {
        "key": case.laid_out(torch.randn(case.tokens, case.kv_heads, case.head_size)),
        "value": case.laid_out(torch.randn(case.tokens, case.kv_heads, case.head_size)),
        "key_cache": case.randn(blocks, case.kv_heads, case.block, case.head_size),
        "value_cache": case.randn(blocks, case.kv_heads, case.block, case.head_size),
        "slots": slots,
    }


def split_key_cache(key_cache: torch.Tensor) -> torch.Tensor:
    """View the keys as [blocks, kv_heads, head_size / x, block, x], where x elements take 16 bytes."""
    return key_cache.unflatten(-1, (-1, 16 // key_cache.element_size())).transpose(2, 3)


def transposed_value_cache(value_cache: torch.Tensor) -> torch.Tensor:
    """View the values as [blocks, kv_heads, head_size, block]."""
    return value_cache.transpose(2, 3)


def unit_scale(key_cache: torch.Tensor) -> torch.Tensor:
    return key_cache.new_ones((), dtype=torch.float32)


def sizes(key: torch.Tensor, key_cache: torch.Tensor) -> dict[str, Any]:
    return {
        "dtype": key.dtype,
        "tokens": key.shape[0],
        "kv_heads": key.shape[1],
        "head_size": key.shape[2],
        "block": key_cache.shape[2],
    }


def key_cache_of(split_key_cache: torch.Tensor) -> torch.Tensor:
    return split_key_cache.transpose(2, 3).flatten(3)


def value_cache_of(transposed_value_cache: torch.Tensor) -> torch.Tensor:
    return transposed_value_cache.transpose(2, 3).contiguous()


def token_major_key_cache(key_cache: torch.Tensor) -> torch.Tensor:
    """View the keys as [blocks, block, kv_heads, head_size], as flash attention keeps them."""
    return key_cache.transpose(1, 2)


def token_major_value_cache(value_cache: torch.Tensor) -> torch.Tensor:
    return value_cache.transpose(1, 2)


def key_cache_of_token_major(token_major_key_cache: torch.Tensor) -> torch.Tensor:
    return token_major_key_cache.transpose(1, 2).contiguous()


def value_cache_of_token_major(token_major_value_cache: torch.Tensor) -> torch.Tensor:
    return token_major_value_cache.transpose(1, 2).contiguous()

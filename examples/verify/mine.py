"""Candidates with their operations' signatures. Real ones would call a vendor's library or a built target."""

import torch
from torch.nn import functional


def torch_rms_norm(x, weight, eps):
    return functional.rms_norm(x, weight.shape, weight, eps)


def rms_norm_in_half_precision(x, weight, eps):
    """Wrong: the squares of large or tiny values do not fit in float16."""
    return x * torch.rsqrt(x.square().mean(-1, keepdim=True) + eps) * weight


def silu_and_mul_of_even_widths(x):
    """Limited: it says what it cannot do."""
    gate, up = x.chunk(2, dim=-1)
    if gate.shape[-1] % 2:
        raise ValueError("the width must be even")
    return functional.silu(gate) * up


def silu_and_mul_in_one_block(x):
    """Wrong: it forgets the rows after the first 64."""
    gate, up = x[:64].chunk(2, dim=-1)
    result = x.new_zeros(len(x), gate.shape[-1])
    result[:64] = functional.silu(gate) * up
    return result

"""Two candidates for rms_norm. Each has the operation's signature."""

import torch


def built_in(x, weight, eps):
    return torch.nn.functional.rms_norm(x, weight.shape, weight, eps)


def hasty(x, weight, eps):
    """Wrong on purpose: eps belongs under the square root."""
    x = x.float()
    return (x / (x.square().mean(-1, keepdim=True).sqrt() + eps)).to(weight.dtype) * weight

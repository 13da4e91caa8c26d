from .. import _ixformer_torch as ops

__all__ = ["silu_and_mul"]


def silu_and_mul(input, output=None):
    return ops.silu_and_mul_forward(input, output)

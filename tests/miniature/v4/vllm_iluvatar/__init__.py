import functools

import ixformer.functions as F


def silu_and_mul(out, x):
    F.silu_and_mul(x, out)


def rms_norm(out, x, weight, epsilon):
    F.rms_norm(x, weight, epsilon, output=out)


def topk_softmax(weights, gates):
    F.topk_softmax(weights, gates)


def register():
    from vllm import _custom_ops

    for function in (silu_and_mul, rms_norm, topk_softmax):
        original = getattr(_custom_ops, function.__name__)
        setattr(_custom_ops, function.__name__, functools.wraps(original)(function))

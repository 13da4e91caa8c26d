from ixformer import _C

__all__ = ["rms_norm", "silu_and_mul", "topk_softmax"]


def silu_and_mul(input, output=None):
    return _C.infer.silu_and_mul(input, output)


def rms_norm(input, weight, eps: float = 1e-6, *, output):
    return _C.infer.rms_norm(input, weight, output, eps)


def topk_softmax(weights, gates):
    return _C.infer.topk_softmax(weights, gates)

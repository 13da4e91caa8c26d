import ixformer._ixformer_torch as ops


def rms_norm(input, weight, output, eps: float = 1e-6):
    return ops.rms_norm_forward(input, weight, output, eps)

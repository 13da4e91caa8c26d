import ixformer.functions as F


def silu_and_mul(out, x):
    F.silu_and_mul(x, out)


def rms_norm(out, x, weight, epsilon):
    F.rms_norm(x, weight, out, epsilon)


def topk_softmax(weights, gates):
    F.vllm_moe_topk_softmax(weights, gates)

import torch


def silu_and_mul(out, x):
    torch.ops._C.silu_and_mul(out, x)


def rms_norm(out, x, weight, epsilon):
    torch.ops._C.rms_norm(out, x, weight, epsilon)


def topk_softmax(weights, gates):
    torch.ops._moe_C.topk_softmax(weights, gates)

from torch import nn

from vllm import _custom_ops as ops


class PlainMethod:
    def apply(self, x, gates):
        ops.topk_softmax(x, gates)
        ops.silu_and_mul(x, x)


class FusedMoE(nn.Module):
    def __init__(self):
        self.quant_method = PlainMethod()

    def forward(self, x, gates):
        return self.quant_method.apply(x, gates)

from ..custom_op import CustomOp


class SiluAndMul(CustomOp):
    def forward_cuda(self, x, out):
        from vllm import _custom_ops as ops

        ops.silu_and_mul(out, x)

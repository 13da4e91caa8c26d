"""torch's attention back ends and norm, a Triton kernel, and the built target `silu`."""

import itertools

import silu
import torch
import triton
import triton.language as tl
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel


def _attention_with(backend):
    def attention(query, key, value, starts, scale, causal):
        group = query.shape[1] // key.shape[1]
        tensors = [query, key.repeat_interleave(group, dim=1), value.repeat_interleave(group, dim=1)]
        # Reading `starts` waits for the device, which one sequence does not need.
        edges = starts.tolist() if len(starts) > 2 else [0, len(query)]
        results = []
        with sdpa_kernel(backend):
            for start, end in itertools.pairwise(edges):
                sequence = [tensor[start:end].transpose(0, 1)[None] for tensor in tensors]
                result = functional.scaled_dot_product_attention(*sequence, scale=scale, is_causal=causal)
                results.append(result[0].transpose(0, 1))
        return torch.cat(results)

    return attention


math_attention = _attention_with(SDPBackend.MATH)
efficient_attention = _attention_with(SDPBackend.EFFICIENT_ATTENTION)
flash_attention = _attention_with(SDPBackend.FLASH_ATTENTION)
cudnn_attention = _attention_with(SDPBackend.CUDNN_ATTENTION)


def torch_rms_norm(x, weight, eps):
    return functional.rms_norm(x, weight.shape, weight, eps)


@triton.jit
def _silu_and_mul(out, x, width, row_stride, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    columns = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    inside = columns < width
    gate = tl.load(x + row * row_stride + columns, inside).to(tl.float32)
    up = tl.load(x + row * row_stride + width + columns, inside).to(tl.float32)
    tl.store(out + row * width + columns, gate * tl.sigmoid(gate) * up, inside)


def triton_silu(x):
    out = x.new_empty(len(x), x.shape[1] // 2)
    _silu_and_mul[len(x), triton.cdiv(out.shape[1], 1024)](out, x, out.shape[1], x.stride(0), BLOCK=1024)
    return out


def cuda_silu(x):
    out = x.new_empty(len(x), x.shape[1] // 2)
    silu.silu_and_mul(out, x, 0)
    return out


def silu_far_outside(x):
    out = x.new_empty(len(x), x.shape[1] // 2)
    silu.silu_and_mul(out, x, 1 << 40)
    return out

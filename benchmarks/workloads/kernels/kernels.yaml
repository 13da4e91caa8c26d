# Real kernels for an NVIDIA host. Only those named past_the_end and far_outside are faulty.
version: 1

kernels:
  attention:
    workload: {tokens: 4097}
    candidates:
      - {fallback: math, call: "candidates.py:math_attention"}
      - {fallback: efficient, call: "candidates.py:efficient_attention"}
      - {fallback: flash, call: "candidates.py:flash_attention"}
      - {fallback: cudnn, call: "candidates.py:cudnn_attention"}
  rms_norm:
    candidates:
      - {fallback: plain, call: reference}
      - {id: torch, python: torch.nn.functional.rms_norm, call: "candidates.py:torch_rms_norm"}
  linear:
    candidates:
      - {id: cublas, op: "aten::linear"}
  silu_and_mul:
    candidates:
      - {fallback: far_outside, call: "candidates.py:silu_far_outside"}
      - {id: past_the_end, python: silu.silu_and_mul, call: "out, x, 1"}
      - {fallback: plain, call: reference}
      - {fallback: triton, call: "candidates.py:triton_silu"}
      - {fallback: cuda, call: "candidates.py:cuda_silu"}

targets:
  silu:
    sources: [silu.cu]
    kernels: []

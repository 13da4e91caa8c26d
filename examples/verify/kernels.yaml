# Runs with plain torch, on the CPU or on a GPU:
#   ixprobe verify examples/verify/kernels.yaml --python EXE
# Two candidates are faulty on purpose, so it exits with 1.
version: 1

kernels:
  rms_norm:
    workload: {tokens: 64}
    candidates:
      - {id: torch, python: torch.nn.functional.rms_norm, call: "mine.py:torch_rms_norm"}
      - {fallback: in_half_precision, call: "mine.py:rms_norm_in_half_precision"}
      - {fallback: plain, call: reference}
  linear:
    candidates:
      - {id: aten, op: "aten::linear"}
  silu_and_mul:
    candidates:
      - {fallback: even_widths, call: "mine.py:silu_and_mul_of_even_widths"}
      - {fallback: one_block, call: "mine.py:silu_and_mul_in_one_block"}
      - {fallback: plain, call: reference}
  softcap:
    operation: softcap.py:softcap
    candidates:
      - {fallback: plain, call: reference}

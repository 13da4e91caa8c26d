version: 1
includes: [cuinfer.h]
kernels:
  silu_and_mul:
    candidates:
      - {id: infer, symbol: "ixformer::infer::silu_and_mul", returns: void}
      - {id: ext, symbol: "ixformer_torch_ext::silu_and_mul_forward(at::Tensor&, at::Tensor&)", returns: void}
  top_k:
    candidates:
      - {symbol: "cuinferTopK(int)", returns: int, library: libcuinfer, when: {vendor: iluvatar, sdk: ">=3.2"}}
  rms_norm:
    candidates:
      - python: ixformer.functions.rms_norm
  topk_softmax:
    optional: true
    candidates:
      - python: vllm._custom_ops.topk_softmax
      - op: _moe_C::topk_softmax
      - fallback: own
targets:
  bridge:
    optional: true
    sources: [bridge.cpp, {path: extra.cu, optional: true}]
    kernels: [silu_and_mul]
    needs: [compiler]

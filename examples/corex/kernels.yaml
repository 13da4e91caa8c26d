# LLM kernels on CoreX. Each prefers ixformer::infer (4.x), then its 3.2.3 counterpart, then the project's own code.
#
# A symbol does not record its return type, and a wrong one is undefined behaviour. Add `returns:` from your SDK's
# headers to each candidate that bindings.h should declare; without it you get the macros alone.
# The sources under csrc/ are yours to bring. For `verify`, give each candidate a `call` into the built bridge.
version: 1

kernels:
  silu_and_mul:
    candidates:
      - {id: infer, symbol: "ixformer::infer::silu_and_mul"}
      - {id: torch_ext, symbol: "ixformer_torch_ext::silu_and_mul_forward"}
      - fallback: own
  rms_norm:
    candidates:
      - {id: infer, symbol: "ixformer::infer::rms_norm"}
      - {id: torch_ext, symbol: "ixformer_torch_ext::rms_norm_forward"}
      - fallback: own
  residual_rms_norm:
    operation: fused_add_rms_norm
    candidates:
      - {id: infer, symbol: "ixformer::infer::residual_rms_norm"}
      - {id: torch_ext, symbol: "ixformer_torch_ext::fused_add_rms_norm_forward"}
      - fallback: own
  xllm_rotary_embedding:
    operation: rotary_embedding
    candidates:
      - {id: infer, symbol: "ixformer::infer::xllm_rotary_embedding"}
      - {id: torch_ext, symbol: "ixformer_torch_ext::vllm_rotary_embedding_neox"}
      - fallback: own
  xllm_reshape_and_cache:
    operation: reshape_and_cache
    candidates:
      - {id: infer, symbol: "ixformer::infer::xllm_reshape_and_cache"}
      - {id: torch_ext, symbol: "ixformer_torch_ext::vllm_cache_ops_reshape_and_cache"}
      - fallback: own
  xllm_paged_attention:
    operation: paged_attention
    candidates:
      - {id: infer, symbol: "ixformer::infer::xllm_paged_attention"}
      - {id: torch_ext, symbol: "ixformer_torch_ext::vllm_single_query_cached_kv_attention"}
      - fallback: own
  ixinfer_flash_attn_unpad:
    operation: attention
    candidates:
      - {id: infer, symbol: "ixformer::infer::ixinfer_flash_attn_unpad"}
      - {id: functions, symbol: "ixformer::functions::ixinfer_flash_attn_unpad_fwd"}  # takes ixformer::Tensor
      - fallback: own
  ixformer_linear:
    operation: linear
    candidates:
      - {id: infer, symbol: "ixformer::infer::ixformer_linear"}
      - {id: torch_ext, symbol: "ixformer_torch_ext::ixformer_linear"}
      - fallback: own
  topk_softmax:
    candidates:
      - {id: infer, symbol: "ixformer::infer::topk_softmax"}
      - fallback: own
  moe_compute_token_index:
    operation: moe_token_index
    candidates:
      - {id: infer, symbol: "ixformer::infer::moe_compute_token_index"}
      - fallback: own
  moe_expand_input:
    operation: moe_expand
    candidates:
      - {id: infer, symbol: "ixformer::infer::moe_expand_input"}
      - fallback: own
  moe_w16a16_group_gemm:
    operation: group_gemm
    candidates:
      - {id: infer, symbol: "ixformer::infer::moe_w16a16_group_gemm"}
      - fallback: own
  moe_output_reduce_sum:
    operation: moe_combine
    candidates:
      - {id: infer, symbol: "ixformer::infer::moe_output_reduce_sum"}
      - fallback: own

targets:
  ix_full_bridge:
    sources: [csrc/ix_full_bridge.cpp]
    libraries: [_ixformer_torch]
    kernels:
      - silu_and_mul
      - rms_norm
      - residual_rms_norm
      - xllm_rotary_embedding
      - xllm_reshape_and_cache
      - xllm_paged_attention
      - ixinfer_flash_attn_unpad
      - ixformer_linear
  ix_moe_bridge:
    sources: [csrc/ix_moe_bridge.cpp, {path: csrc/moe_kernels.cu, optional: true}]
    libraries: [cuinfer]
    kernels: [topk_softmax, moe_compute_token_index, moe_expand_input, moe_w16a16_group_gemm, moe_output_reduce_sum]
  gemm_grouped:
    optional: true
    needs: [cutlass]
    sources: [csrc/gemm_grouped.cu, {path: csrc/gemm_grouped_bind.cpp, optional: true}]
    kernels: []
    include_dirs: [csrc]
    cflags: [-O2]
    cuda_cflags: [-O2, --extended-lambda]

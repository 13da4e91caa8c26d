name: vllm

packages:
  api: [vllm]
  marks_a_stack: [vllm]
  plugin_groups: [vllm.platform_plugins, vllm.general_plugins]
  versions: [vllm*]
  reported: [numpy, transformers, tokenizers, ray, pyzmq]

trials:
  - {needs: vllm, name: vllm chooses its platform, kind: platform, script: vllm_platform}
  - {needs: vllm, imports: "vllm:LLM"}
  - {needs: vllm, imports: vllm.entrypoints.cli.serve}

entry_points:
  - - vllm.model_executor.layers.fused_moe.runner.moe_runner.MoERunner.forward
    - vllm.model_executor.layers.fused_moe.layer.FusedMoE.forward
  - - vllm.model_executor.layers.fused_moe.fused_moe.fused_moe
    - vllm.model_executor.layers.fused_moe.fused_moe.fused_experts
  - - vllm.model_executor.layers.attention.attention.Attention.forward
    - vllm.attention.layer.Attention.forward
  - [vllm.model_executor.layers.layernorm.RMSNorm.forward]
  - [vllm.model_executor.layers.rotary_embedding.RotaryEmbedding.forward]
  - [vllm.model_executor.layers.activation.SiluAndMul.forward]
  - [vllm.model_executor.layers.linear.ColumnParallelLinear.forward]
  - [vllm.model_executor.layers.linear.RowParallelLinear.forward]
patching: {group: vllm.general_plugins, layers: vllm_layers}
models:
  program: vllm_program
  rank: 1
  own_modules: '\.models\.'
  helpers: [impl, quant_method, scheme]
  name_parameter: prefix
  registrar: register_model
  usual_tests: >-
    (?x) ^(not\ )?\(?(\w+\ :=\ )?[\w.]*(prefill|decode)_meta\w*\)?$ | (prefill|decode)_meta\w*\ is\ not\ None | ^use_v1$
    | ^(has_prefill|has_decode)$ | num_(prefill|decode|mqa|mha)\w*\ >\ 0 | kv_cache\.numel\(\)\ (>|==)\ 0
    | attn_metadata\w*\ is\ not\ None | ^not\ .*max_decode_query_len\ > | ^not\ [\w.]*use_cascade$ | kv_cache\ is\ (not\ )?None
    | ^not\ \(.*not\ cutlass_compatible_b\)$
wrappers: [vllm._custom_ops]
between_devices: [vllm.distributed]

op_namespaces: [_C, _C_*, _moe_C]
op_helpers: [direct_register_custom_op]

plugin_filter: VLLM_PLUGINS
switches: {prefix: VLLM_, module: vllm.envs, table: environment_variables}

dispatch:
  class_replacers: [register_oot]
  dispatchers:
    - {made_by: register_op, adds: register_impl, condition: supported, switches: {oink: vllm.envs.VLLM_USE_OINK_OPS}}
  gates: [_supports_current_device, is_supported]
  name_resolvers: [resolve_obj_by_qualname]
  layer_tables: [no_compile_layers, attn_layers, static_forward_context]
  package_tests: [_has_module, _has_module_spec]
  version_tests: {is_torch_equal_or_newer: torch}
  factories: {make_layers: 1}

platforms:
  objects: [vllm.platforms.current_platform]
  base_class: vllm.platforms.interface.Platform
  plugin_group: vllm.platform_plugins
  cpu_variable: VLLM_TARGET_DEVICE
  functions: [vllm.utils]
  capability_tests:
    has_device_capability: at least
    is_device_capability: equal
    is_device_capability_family: same major
    get_device_capability: value
  known:
    cuda:
      classes: [vllm.platforms.cuda.CudaPlatform]
      answers_yes: [is_cuda, is_cuda_alike]
      own_code: '(?i)flashinfer|trtllm|machete|cutlass|deep_?gemm|allspark'
      usual_capability: '9.0'
      torch_build: '\+cu(\d\d)'
      torch_library: libtorch_cuda.so
      torch_libraries: [libtorch_cuda*, libc10_cuda.so]
      torch_versions: [cuda]
    corex:  # its fork of vllm, like its torch, poses as CUDA
      title: CoreX
      classes: [vllm.platforms.cuda.CudaPlatform]
      answers_yes: [is_cuda, is_cuda_alike]
      shares_code_with: [cuda]
      is_served_by_a_plugin: true
      torch_build: '\+corex'
      torch_versions: [cuda]
    rocm:
      title: ROCm
      classes: [vllm.platforms.rocm.RocmPlatform]
      answers_yes: [is_rocm, is_hip, is_cuda_alike]
      own_code: '(?i)rocm|aiter|quick_?all_?reduce|\.hip[a-z]|\.amd\.|[._]rdna|(?-i:RDNA)|\.mori'
      torch_build: '\+rocm'
      torch_library: libtorch_hip.so
      torch_libraries: [libtorch_hip*, libc10_hip.so]
      torch_versions: [hip]
    cpu:
      classes: [vllm.platforms.cpu.CpuPlatform]
      answers_yes: [is_cpu]
      own_code: '(?i)\.\w*cpu(?!_?offload|_?gpu)|zentorch|torch_sdpa|dynamic_?4bit'
      torch_build: '\+cpu'
      torch_library: libtorch_cpu.so
    xpu:
      classes: [vllm.platforms.xpu.XPUPlatform]
      answers_yes: [is_xpu]
      own_code: '(?i)[._]xpu|ipex|\.INCARK|(?-i:XPU)'
      torch_build: '\+xpu'
      torch_libraries: [libtorch_xpu*, libc10_xpu.so]
      torch_versions: [xpu]
    tpu:
      classes: [vllm.platforms.tpu.TpuPlatform]
      answers_yes: [is_tpu]
      own_code: '(?i)[._](tpu|xla)|pallas'
    hpu:
      classes: [vllm.platforms.hpu.HpuPlatform]
      answers_yes: [is_hpu]
      own_code: '(?i)[._]hpu'
    neuron:
      classes: [vllm.platforms.neuron.NeuronPlatform]
      answers_yes: [is_neuron]
      own_code: '(?i)neuron'
    openvino:
      answers_yes: [is_openvino]
      own_code: '(?i)openvino'
    plug-in:  # one that was named by its entry point answers for itself
      answers_yes: [is_out_of_tree]

# How vllm's wrappers and ops take an operation's arguments, from the source of 0.6.3 and 0.35.
kernel_forms:
  - names: [vllm._custom_ops.silu_and_mul, _C::silu_and_mul]
    operation: silu_and_mul
    call: out, x
    schema: &gated (Tensor(a!) out, Tensor input) -> ()
  - names: [vllm._custom_ops.gelu_and_mul, _C::gelu_and_mul]
    operation: gelu_and_mul
    call: out, x
    schema: *gated
  - names: [vllm._custom_ops.gelu_tanh_and_mul, _C::gelu_tanh_and_mul]
    operation: gelu_tanh_and_mul
    call: out, x
    schema: *gated
  - names: [vllm._custom_ops.rms_norm, _C::rms_norm]
    operation: rms_norm
    call: out, x, weight, eps
    schema: (Tensor(a!) result, Tensor input, Tensor? weight, float epsilon) -> ()
  - names: [vllm._custom_ops.fused_add_rms_norm, _C::fused_add_rms_norm]
    operation: fused_add_rms_norm
    call: x, residual, weight, eps
    schema: (Tensor(a!) input, Tensor(b!) residual, Tensor? weight, float epsilon) -> ()
  - names: [vllm._custom_ops.rotary_embedding, _C::rotary_embedding]
    operation: rotary_embedding
    call: positions, query, key, head_size, cos_sin_cache, is_neox
    schema: >-
      (Tensor positions, Tensor(a!) query, Tensor(b!)? key, int head_size, Tensor cos_sin_cache, bool is_neox,
      int rope_dim_offset=0, bool inverse=False) -> ()
  # The scales are not read with "auto". They are floats up to 0.6, and tensors since.
  - names: &cache_writers [vllm._custom_ops.reshape_and_cache, _C_cache_ops::reshape_and_cache]
    operation: reshape_and_cache
    parameters: [key, value, key_cache, value_cache, "*", kv_cache_dtype, "k_scale: float"]
    call: key, value, split_key_cache, transposed_value_cache, slots, "auto", 1.0, 1.0
    schema: &old_cache_writer >-
      (Tensor key, Tensor value, Tensor(a!) key_cache, Tensor(b!) value_cache, Tensor slot_mapping, str kv_cache_dtype,
      float k_scale, float v_scale) -> ()
  - names: *cache_writers
    operation: reshape_and_cache
    call: key, value, split_key_cache, transposed_value_cache, slots, "auto", unit_scale, unit_scale
    schema: &cache_writer >-
      (Tensor key, Tensor value, Tensor(a!) key_cache, Tensor(b!) value_cache, Tensor slot_mapping, str kv_cache_dtype,
      Tensor k_scale, Tensor v_scale, bool interleaved_v=False) -> ()
  - names: &flash_cache_writers [vllm._custom_ops.reshape_and_cache_flash, _C_cache_ops::reshape_and_cache_flash]
    operation: reshape_and_cache
    parameters: [key, value, key_cache, value_cache, "*", kv_cache_dtype, "k_scale: float"]
    call: key, value, token_major_key_cache, token_major_value_cache, slots, "auto", 1.0, 1.0
    schema: *old_cache_writer
  - names: *flash_cache_writers
    operation: reshape_and_cache
    call: key, value, token_major_key_cache, token_major_value_cache, slots, "auto", unit_scale, unit_scale
    schema: *cache_writer
  - names: &paged [vllm._custom_ops.paged_attention_v1, _C::paged_attention_v1]
    operation: paged_attention
    parameters: ["*", "*", "*", "*", "*", "*", "*", "*", "*", "*", "*", kv_cache_dtype, "k_scale: float"]
    call: >-
      out, query, split_key_cache, transposed_value_cache, kv_heads, scale, block_tables, lengths, block, max_length,
      None, "auto", 1.0, 1.0, any_rank, 0, 0, 64, 0
    schema: >-
      (Tensor(a!) out, Tensor query, Tensor key_cache, Tensor value_cache, int num_kv_heads, float scale,
      Tensor block_tables, Tensor seq_lens, int block_size, int max_seq_len, Tensor? alibi_slopes, str kv_cache_dtype,
      float k_scale, float v_scale, int tp_rank=0, int blocksparse_local_blocks=0, int blocksparse_vert_stride=0,
      int blocksparse_block_size=64, int blocksparse_head_sliding_step=0) -> ()
  - names: *paged
    operation: paged_attention
    call: >-
      out, query, split_key_cache, transposed_value_cache, kv_heads, scale, block_tables, lengths, block, max_length,
      None, "auto", unit_scale, unit_scale, any_rank, 0, 0, 64, 0
    schema: >-
      (Tensor(a!) out, Tensor query, Tensor key_cache, Tensor value_cache, int num_kv_heads, float scale,
      Tensor block_tables, Tensor seq_lens, int block_size, int max_seq_len, Tensor? alibi_slopes, str kv_cache_dtype,
      Tensor k_scale, Tensor v_scale, int tp_rank=0, int blocksparse_local_blocks=0, int blocksparse_vert_stride=0,
      int blocksparse_block_size=64, int blocksparse_head_sliding_step=0) -> ()
  - names: &topk [vllm._custom_ops.topk_softmax, _moe_C::topk_softmax]
    operation: topk_softmax
    parameters: ["*", "*", "*", "*", $]
    call: weights, ids, token_expert, float_logits
    fixed: {renormalize: false}
    finish: renormalise
  - names: _moe_C::topk_softmax
    operation: topk_softmax
    parameters: ["*", "*", "*", "*", renormalize, "*", $]
    call: weights, ids, token_expert, float_logits, renormalize, None
  - names: _moe_C::topk_softmax
    operation: topk_softmax
    parameters: ["*", "*", "*", "*", renormalize, "*", "*", $]
    call: weights, ids, token_expert, float_logits, renormalize, None, None
  - names: *topk
    operation: topk_softmax
    call: weights, ids, token_expert, float_logits, renormalize
    schema: >-
      (Tensor(a!) topk_weights, Tensor(b!) topk_indices, Tensor(c!) token_expert_indices, Tensor gating_output,
      bool renormalize=False, Tensor? bias=None, Tensor? is_padding=None) -> ()
  - names: [vllm._custom_ops.moe_align_block_size, _C::moe_align_block_size, _moe_C::moe_align_block_size]
    operation: moe_align_block_size
    call: ids, experts, block, sorted_choices, block_experts, padded_count
    schema: >-
      (Tensor topk_ids, int num_experts, int block_size, Tensor(a!) sorted_token_ids, Tensor(b!) experts_ids,
      Tensor(c!) num_tokens_post_pad, Tensor? expert_map=None, Tensor? scatter_idx=None) -> ()

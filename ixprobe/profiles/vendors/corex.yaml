# Iluvatar CoreX. Gathered from public logs and binaries; never run on CoreX hardware.
name: corex
vendor: iluvatar
platform: corex
rank: 0  # CoreX poses as CUDA, so it is looked for first

roots:
  variables: [COREX_ROOT, COREX_HOME, COREX_SDK_DIR, COREX_PATH]
  places:
    - /usr/local/corex
    - /opt/sw_home/local/corex
    - /opt/sw_home/local
    - ~/sw_home/local/corex
    - ~/sw_home/local
    - /usr/local/corex*
  # A root holds one of these; corex-samples-* holds none.
  markers: [release-corex.txt, bin/ixsmi, lib64/libixthunk.so*, lib64/libixml.so*, lib64/libcuinfer.so*]
  library_dirs: [lib64, lib]
  python_dirs: [lib64/python3/dist-packages]
  include_dirs: [include]

version:
  files: {release-corex.txt: 'SDK\s+v?(\d\S*)'}
  root_name: 'corex-(\d[\w.]*)$'
  wheel: '\+corex\.(\d+\.\d+\.\d+)'

compiler:
  path: bin/clang++  # bin/nvcc only prints a version
  version: 'clang version (\S+)'
  device_flags:
    "<4": [-x, cuda, "--cuda-path={root}", "--cuda-gpu-arch={arch}", --no-cuda-version-check]
    ">=4": [-x, ivcore, "--cuda-gpu-arch={arch}"]
  cutlass:
    - "{root}/include"
    - "{root}/include/cutlass/include"
    - "{root}/../corex-samples-{version}*/samples/cutlass/include"
    - /usr/local/corex-samples*/samples/cutlass/include
    - /usr/include

key_libraries: [libcuinfer, libixformer, libixformer_*, _ixformer_torch, libixattn]
telltale_libraries: [libcuinfer, libixformer]

families:
  - libraries: [libixformer, libixformer_*, _ixformer_torch*]
    scopes: [ixformer, ixformer_torch_ext]
    package: ixformer

packages:
  api: [ixformer]
  imports: [ixformer.functions]
  marks_a_stack: [ixformer]
  versions: [ixformer*]

devices:
  smi: ixsmi
  # One unknown field loses the whole query, and these are known to work on 3.x and 4.x.
  query_fields: [index, name, memory.total, driver_version]
  management_arguments: []
  management_version: 'IX-ML:\s*(\S+)'
  name: 'Iluvatar|\b(BI|MR|TG)-V\d'
  nodes: iluvatar*
  pci_vendor: "0x1e3e"
  pci_classes: ["0x1200"]
  pci_names: {"0x0002": MR-V100, "0x0003": BI-V150, "0x000f": BI-V150S}
  driver_api: {library: libcuda.so.1, hidden_by: CUDA_VISIBLE_DEVICES}
  visibility: [CUDA_VISIBLE_DEVICES, IX_VISIBLE_DEVICES, ILUVATAR_COREX_VISIBLE_DEVICES]
  architectures:
    - {name: ivcore10, capability: "7.0", devices: [BI-V100]}
    - {name: ivcore11, capability: "7.1", devices: [MR-V100, BI-V150]}
    - {name: ivcore20, capability: "8.0", devices: [TG-V200]}
    - {name: ivcore30, capability: "8.1", devices: []}

# The SDK's, IX-ML's and the driver's versions differ on hosts that work, and every release says CUDA 10.2.
# So no versions are compared: only the driver's own refusal counts.
driver:
  title: CoreX
  errors:
    - {kind: mismatch, codes: [803], texts: [unsupported display driver / cuda driver combination]}
  on_mismatch: use an image or SDK of the host driver's CoreX release, or upgrade the host's driver to the SDK's

builds:
  is_own_fork: true

# Its toolkit adds only the device nodes, unless it is set up to mount a whole SDK.
container:
  may_mount: [libcuda.so*, libixml.so*, libixthunk.so*]

# How ixformer's functions take an operation's arguments, from the signatures that 3.2.3 and 4.3.8 publish.
# No device has confirmed any of these forms, nor 3.2.3's cache layout, which is taken to be that of vllm 0.6.3.
kernel_forms:
  - {names: [ixformer*.silu_and_mul], operation: silu_and_mul, call: "x, out"}
  - {names: [ixformer*.gelu_and_mul], operation: gelu_and_mul, call: "x, out"}
  - {names: [ixformer*.gelu_tanh_and_mul], operation: gelu_tanh_and_mul, call: "x, out"}
  - {names: [ixformer*.rms_norm], operation: rms_norm, parameters: ["*", "*", eps], call: "x, weight, eps, out"}
  - {names: [ixformer*.rms_norm], operation: rms_norm, call: "x, weight, out, eps"}
  - {names: [ixformer*.fused_add_rms_norm], operation: fused_add_rms_norm, call: "x, residual, weight, eps"}
  - names: [ixformer*.residual_rms_norm]
    operation: fused_add_rms_norm
    parameters: ["*", "*", "*", "*", "*", "*", output, residual_output]
    call: x, weight, eps, 1.0, residual, None, x, residual
  - {names: [ixformer*.residual_rms_norm], operation: fused_add_rms_norm, call: "x, weight, eps, 1.0, residual"}
  - names: [ixformer*.vllm_rotary_embedding_neox, ixformer*.vllm_rotary_embedding]
    operation: rotary_embedding
    call: positions, query, key, head_size, cos_sin_cache, is_neox
  - {names: [ixformer*.linear], operation: linear, call: "x, weight, bias"}
  - names: [ixformer*.vllm_cache_ops_reshape_and_cache]
    operation: reshape_and_cache
    call: key, value, split_key_cache, transposed_value_cache, slots
  - {names: [ixformer*.vllm_reshape_and_cache], operation: reshape_and_cache, call: "key, value, key_cache, value_cache, slots"}
  - names: [ixformer*.vllm_single_query_cached_kv_attention]
    operation: paged_attention
    call: out, query, split_key_cache, transposed_value_cache, head_mapping, scale, block_tables, lengths, block, max_length
  - names: [ixformer*.vllm_paged_attention]
    operation: paged_attention
    call: out, query, key_cache, value_cache, kv_heads, scale, block_tables, lengths, block, max_length
  - names: [ixformer*.vllm_moe_topk_softmax]
    operation: topk_softmax
    call: weights, ids, token_expert, float_logits
    fixed: {renormalize: false}
    finish: renormalise
  - {names: [ixformer*.moe_topk_softmax], operation: topk_softmax, call: "float_logits, k", fixed: {renormalize: true}}
  - names: [ixformer*.vllm_moe_align_block_size]
    operation: moe_align_block_size
    call: ids, experts, block, sorted_choices, block_experts, padded_count
  - names: [ixformer*.vllm_invoke_fused_moe_kernel]
    operation: moe_block_gemm
    call: >-
      x, weights, result, routing_weights, ids, sorted_choices, block_experts, padded_count, is_weighted,
      choices_per_row, block

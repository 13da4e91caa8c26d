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

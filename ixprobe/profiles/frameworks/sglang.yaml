name: sglang

packages:
  api: [sglang, sgl_kernel]
  marks_a_stack: [sglang]
  plugin_groups: [sglang.srt.platforms, sglang.srt.plugins]
  versions: [sglang*, sgl-*]

trials:
  - {needs: [sgl_kernel, sglang], imports: sgl_kernel}
  - {needs: [sglang, sgl_kernel], imports: "sglang.srt.entrypoints.engine:Engine"}

entry_points:
  - [sglang.srt.layers.layernorm.RMSNorm.forward]
  - [sglang.srt.layers.activation.SiluAndMul.forward]
between_devices: [sglang.srt.distributed]

platform_tests:
  modules: [sglang.srt.utils, sglang.srt.utils.common, sglang.srt.utils.device]
  others: {is_npu: ascend, is_musa: musa, is_mlu: mlu, cpu_has_amx_support: cpu, use_intel_amx_backend: cpu,
           is_shm_available: cpu, is_host_cpu_arm64: cpu}

dispatch:
  layer_bases:
    - names: [BaseFusedOp, MultiPlatformOp]
      preferred: [forward_aot, forward_jit, forward_flashinfer, forward_cute_dsl, forward_triton]
      by_platform:
        cuda: [forward_cuda]
        corex: [forward_cuda]
        rocm: [forward_hip, forward_cuda]
        cpu: [forward_cpu]
        xpu: [forward_xpu]
        ascend: [forward_npu]
      otherwise: forward_native

models:
  program: sglang_program
  rank: 2
  own_modules: '\.models\.'
  helpers: [quant_method, scheme]
  name_parameter: prefix
  usual_tests: 'forward_mode\.is_(extend|decode)|shape\[0\] (>|!=) 0|numel\(\) != 0'

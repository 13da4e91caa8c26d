name: torch

packages:
  libraries: [torch, triton, flash_attn, xformers]
  never_linked: [triton]
  marks_a_stack: [torch]
  versions: [torch*, triton*, flash*, xformers]

families:
  # Not closed: libtorch_cpu also exports much of what it is built from.
  - libraries: [libtorch, libtorch_*, libc10, libc10_*]
    scopes: [at, c10, torch]
    names: 'aoti_torch_'
    package: torch

dispatch:
  containers: [ModuleList, ModuleDict, ParameterList]
  wrappers: [compile]

machine_code:
  not_read: [libtorch, libtorch_*, libc10, libc10_*, libcaffe2*, libshm, libtriton, libproton, libMLIR*, libarm_compute*]
  plumbing: ['_ZNK?6caffe2', 'THP[A-Z]', '_Z\d+THP', 'torch_[a-z]+_']

tensor_library:
  package: torch
  preloading:
    for_everyone: "*/torch/lib/libtorch_global_deps.so"
    own: ["*/torch/_C.*so", "*/torch/lib/*"]
  string_abi: {library: libc10.so, function: torchCheckFail, mangled: _ZN3c106detail14torchCheckFail}
  pybind11_reference: libtorch_python.so
  backends: [cuda, hip, xpu, mps]
  op_registrars: [5torch7Library4_def, aoti_torch_library_def, 17RegisterOperators, 10Dispatcher11registerDef]
  builtin_op_namespaces: [aten, prims]
  plain_packages: [torch, numpy, triton, typing_extensions, packaging, einops, pydantic, regex]
  tensor_methods: [
    abs, add, add_, all, any, argmax, bool, chunk, clamp, clone, contiguous, copy_, cpu, cuda, data_ptr, detach, dim,
    div, element_size, expand, fill_, flatten, float, gather, half, int, is_contiguous, item, long, masked_fill,
    masked_fill_, max, mean, min, mul, mul_, narrow, new_empty, new_zeros, numel, numpy, permute, pow, repeat, reshape,
    scatter_, sigmoid, size, softmax, squeeze, stride, sum, t, to, tolist, topk, transpose, type, unsqueeze, view,
    view_as, zero_]
  building:
    root_variable: CUDA_HOME  # also on stacks that pose as CUDA
    device_suffix: .cu
    namespaces: [at, c10, torch]
    preamble: |-
      #if __has_include(<ATen/ATen.h>)
      #include <ATen/ATen.h>
      #else
      namespace at { class Tensor; }
      #endif

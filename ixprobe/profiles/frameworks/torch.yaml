name: torch

packages:
  libraries: [torch, triton, flash_attn, xformers]
  never_linked: [triton]
  marks_a_stack: [torch]
  plugin_groups: [torch.backends]
  versions: [torch*, triton*, flash*, xformers]

families:
  # Not closed: libtorch_cpu also exports much of what it is built from.
  - libraries: [libtorch, libtorch_*, libc10, libc10_*]
    scopes: [at, c10, torch]
    names: 'aoti_torch_'
    package: torch
    types:
      torch::Tensor: at::Tensor
      torch::Generator: at::Generator
      c10::optional: std::optional  # a class of its own before torch 2.2
      at::optional: c10::optional
      torch::optional: c10::optional
      c10::string_view: std::string_view
      c10::IntArrayRef: c10::ArrayRef<long>
      at::IntArrayRef: c10::ArrayRef<long>
      torch::IntArrayRef: c10::ArrayRef<long>
      at::TensorList: c10::ArrayRef<at::Tensor>
      torch::TensorList: c10::ArrayRef<at::Tensor>
      at::ArrayRef: c10::ArrayRef
      torch::ArrayRef: c10::ArrayRef
      at::ScalarType: c10::ScalarType
      torch::ScalarType: c10::ScalarType
      torch::Dtype: c10::ScalarType
      at::Scalar: c10::Scalar
      torch::Scalar: c10::Scalar
      at::Device: c10::Device
      torch::Device: c10::Device
      at::TensorOptions: c10::TensorOptions
      torch::TensorOptions: c10::TensorOptions
      at::Half: c10::Half
      at::BFloat16: c10::BFloat16
      at::cuda::CUDAStream: c10::cuda::CUDAStream
      c10::DeviceIndex: signed char

trials:
  - {needs: torch, name: compute with torch, kind: compute, script: torch_compute}
  - {needs: [torch, triton], name: compile a Triton kernel, kind: compile, script: triton_kernel}
  - {needs: torch, name: all-reduce, kind: communicate, script: all_reduce}
  - {needs: xformers, imports: xformers.ops}

dispatch:
  containers: [ModuleList, ModuleDict, ParameterList]
  wrappers: [compile]

log_errors:
  - {kind: op, phrase: _OpNamespace, pattern: "'_OpNamespace' '(?P<owner>\\w+)' object has no attribute '(?P<name>\\w+)'"}
  - {kind: op, phrase: perator, pattern: '[oO]perator (?P<owner>\w+)::(?P<name>\w+)(?: does not exist|$)'}
  - kind: backend
    phrase: Could not run
    pattern: "Could not run '(?P<owner>\\w+)::(?P<name>[\\w.]+)' .* the '(?P<version>\\w+)' back"
  - kind: arguments
    phrase: expected at most
    pattern: '(?:(?<![\w.:>])(?P<name>[\w.:<>]+)\(\) )?expected at most \d+ argument\(s\) but received \d+'
  - kind: arguments
    phrase: Unknown keyword
    pattern: "Unknown keyword argument '(?P<keyword>\\w+)' for operator '(?P<name>[\\w:]+)'"
  - {kind: toolchain, name: compiler, pattern: 'Failed to find C compiler'}
  - {kind: toolchain, name: cxx, pattern: 'No working C\+\+ compiler found'}
  # A shell's or Python's words for a build tool that is not there.
  - kind: toolchain
    phrase: not found
    pattern: 'sh: (?:line )?(?:\d+: )?(?:\S*/)?(?P<name>[cg]\+\+|g?cc|clang(?:\+\+)?|nvcc|hipcc|ninja|cmake): (?:command )?not found'
  - kind: toolchain
    phrase: No such file
    pattern: 'No such file or directory: .(?:\S*/)?(?P<name>[cg]\+\+|g?cc|clang(?:\+\+)?|nvcc|hipcc|ninja|cmake)[''"]'
  - {kind: toolchain, name: ninja, pattern: 'Ninja is required to load C\+\+ extensions'}
  - {kind: toolchain, name: header, pattern: 'Python\.h: No such file'}
  - {kind: numpy, name: numpy, pattern: 'numpy\.\w+ size changed|_ARRAY_API not found|numpy\.[\w.]+ failed to import|compiled using NumPy 1\.x'}

machine_code:
  not_read: [libtorch, libtorch_*, libc10, libc10_*, libcaffe2*, libshm, libtriton, libproton, libMLIR*, libarm_compute*]
  plumbing: ['_ZNK?6caffe2', 'THP[A-Z]', '_Z\d+THP', 'torch_[a-z]+_']

tensor_library:
  package: torch
  preloading:
    for_everyone: "*/torch/lib/libtorch_global_deps.so"
    own: ["*/torch/_C.*so", "*/torch/lib/*"]
    from_wheels: [
      libcublasLt, libcublas, libcudnn, libnvrtc, libnvrtc-builtins, libcudart, libcupti, libcufft, libcurand,
      libnvJitLink, libcusparse, libcusparseLt, libcusolver, libnccl, libnvshmem_host, libcufile, libnvToolsExt]
    wheel_folders: ["*/nvidia/*/lib", "*/cusparselt/lib"]
    sdk_folders: ["*/_rocm_sdk_*/lib"]
  linked_by_extensions: [libc10.so, libtorch.so, libtorch_cpu.so, libtorch_python.so]
  public_builds: 'cpu|cu\d|rocm[\d.]+$|xpu|empty$|precompiled|torch\d|pt\d'
  companions: [torch, torchvision, torchaudio]
  index: https://download.pytorch.org/whl/{build}
  forces_a_build:
    flash-attn: FLASH_ATTENTION_FORCE_BUILD=TRUE
    mamba-ssm: MAMBA_FORCE_BUILD=TRUE
    causal-conv1d: CAUSAL_CONV1D_FORCE_BUILD=TRUE
  on_pypi: [cuda, cpu]
  device_plugins: [torch-npu, torch-mlu, torch-musa, torch-xla, torch-gcu, habana-torch-plugin]
  flavour_errors:
    'Torch not compiled with CUDA enabled': cuda
    'Torch not compiled with XPU enabled': xpu
    "module 'torch._C' has no attribute '_cuda_": cuda
    'compiled with different CUDA (major )?versions': ""
    "Couldn't load custom C\\+\\+ ops": ""
  dated_symbols:  # as torchvision's wheels for torch 2.0 to 2.13 import them
    _ZN3c104cuda9SetDeviceEi: ">=2.1,<2.3"
    _ZN3c104cuda9SetDeviceEa: ">=2.3,<2.8"
    _ZN3c104cuda9SetDeviceEab: ">=2.8"
    _ZN3c104cuda29c10_cuda_check_implementationEiPKcS2_ib: "<2.10"
    _ZN3c104cuda29c10_cuda_check_implementationEiPKcS2_jb: ">=2.10"
    _ZN5torch3jit11parseSchemaERKSs: "<2.4"
    _ZN5torch3jit11parseSchemaERKSsb: ">=2.4"
    _ZNK3c1010TensorImpl15incref_pyobjectEv: ">=2.10"
  string_abi: {library: libc10.so, function: torchCheckFail, mangled: _ZN3c106detail14torchCheckFail}
  version_sensitive: [libcudnn, libcublas, libcublasLt, libcusparse, libnvJitLink, libnccl]
  pybind11_reference: libtorch_python.so
  backends: [cuda, hip, xpu, mps]
  op_registrars: [5torch7Library4_def, aoti_torch_library_def, 17RegisterOperators, 10Dispatcher11registerDef]
  builtin_op_namespaces: [aten, prims]
  keys_without_kernel: [Meta, Autograd*, Autocast*, ADInplaceOrView, Functionalize]
  other_op_namespaces: [
    _c10d_functional, _c10d_functional_autograd, _dtensor, _inductor_test, _native, _quantized, _test, c10d,
    c10d_functional, coor, cuda, debug_mode_ops, debugprims, export, flex_lib, fsdp, inductor, inductor_prims, mempool,
    mkl, mkldnn, mkldnn_prepacked, onednn, onnx, onnx_symbolic, prim, profiler, quantization, quantized,
    quantized_decomposed, rngprims, sparse, static_runtime, streams, symm_mem]
  plain_packages: [torch, numpy, triton, typing_extensions, packaging, einops, pydantic, regex]
  tensor_class: torch.Tensor
  tensor_methods: [
    abs, add, add_, all, any, argmax, bool, chunk, clamp, clone, contiguous, copy_, cpu, cuda, data_ptr, detach, dim,
    div, element_size, expand, fill_, flatten, float, gather, half, int, is_contiguous, item, long, masked_fill,
    masked_fill_, max, mean, min, mul, mul_, narrow, new_empty, new_zeros, numel, numpy, permute, pow, repeat, reshape,
    scatter_, sigmoid, size, softmax, squeeze, stride, sum, t, to, tolist, topk, transpose, type, unsqueeze, view,
    view_as, zero_]
  dtypes: 'torch\.(b?float|u?int|complex)\d+\w*|torch\.bool'
  aliases: {torch.half: torch.float16, torch.float: torch.float32, torch.double: torch.float64, torch.int: torch.int32,
            torch.long: torch.int64}
  programs: [torch_program, config_program, compressed_tensors_program]
  module_class: torch.nn.Module
  module_aliases: [torch.nn.modules.module.Module]
  layer_package: torch.nn
  layer_method: forward
  autograd_function: {package: torch.autograd, name: Function, called_by: apply}
  computing_words: [forward, apply, launch, kernel]
  triton: {package: triton, decorator: jit, compilers: [gcc, clang], generated_prefix: triton_}
  module_members: [
    add_module, apply, bfloat16, buffers, call_super_init, children, compile, cpu, cuda, double, dump_patches, eval,
    extra_repr, float, forward, get_buffer, get_extra_state, get_parameter, get_submodule, half, ipu, load_state_dict,
    modules, mtia, named_buffers, named_children, named_modules, named_parameters, npu, parameters, register_*,
    requires_grad_, set_extra_state, set_submodule, share_memory, state_dict, to, to_empty, train, training, type, xpu,
    zero_grad, _*]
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

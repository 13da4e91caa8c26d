# Written by `ixprobe bind` (bindings version 1). Edit the manifest, not this file.
version: 1
kernels:
  silu_and_mul:
    status: bound
    candidate: ext
    kind: symbol
    name: ixformer_torch_ext::silu_and_mul_forward(at::Tensor&, at::Tensor&)
    mangled: _ZN18ixformer_torch_ext20silu_and_mul_forwardERN2at6TensorES2_
    library: /opt/miniature/3/corex-3.2.3/lib64/python3/dist-packages/ixformer/_ixformer_torch.cpython-311-x86_64-linux-gnu.so
    optional: false
    declaration: namespace ixformer_torch_ext { void silu_and_mul_forward(::at::Tensor&, ::at::Tensor&); }
    note: null
    link_flags:
    - -L/opt/miniature/3/corex-3.2.3/lib64/python3/dist-packages/ixformer
    - -l:_ixformer_torch.cpython-311-x86_64-linux-gnu.so
    - -Wl,-rpath,/opt/miniature/3/corex-3.2.3/lib64/python3/dist-packages/ixformer
    estimates_ms: {}
    rejected:
    - candidate: infer
      name: ixformer::infer::silu_and_mul
      status: absent
      reason: no scanned library exports it
      nearest:
      - ixformer_torch_ext::silu_and_mul_forward(at::Tensor&, at::Tensor&)
  top_k:
    status: bound
    candidate: symbol
    kind: symbol
    name: cuinferTopK
    mangled: cuinferTopK
    library: /opt/miniature/3/corex-3.2.3/lib64/libcuinfer.so.7
    optional: false
    declaration: extern "C" int cuinferTopK(int);
    note: null
    link_flags:
    - -L/opt/miniature/3/corex-3.2.3/lib64
    - -l:libcuinfer.so.7
    - -Wl,-rpath,/opt/miniature/3/corex-3.2.3/lib64
    estimates_ms: {}
    rejected: []
  rms_norm:
    status: bound
    candidate: python
    kind: python
    name: ixformer.functions.rms_norm
    mangled: null
    library: /opt/miniature/3/corex-3.2.3/lib64/python3/dist-packages/ixformer/_ixformer_torch.cpython-311-x86_64-linux-gnu.so
    optional: false
    declaration: null
    note: null
    link_flags: []
    estimates_ms: {}
    rejected: []
  topk_softmax:
    status: fallback
    candidate: own
    kind: fallback
    name: own
    mangled: null
    library: null
    optional: true
    declaration: null
    note: null
    link_flags: []
    estimates_ms: {}
    rejected:
    - candidate: python
      name: vllm._custom_ops.topk_softmax
      status: absent
      reason: its chain is broken at ixformer.functions.vllm_moe_topk_softmax (missing)
      nearest: []
    - candidate: op
      name: _moe_C::topk_softmax
      status: unknown
      reason: no schema was found, which proves nothing without importing
      nearest: []
build:
  stack: corex
  sdk_version: 3.2.3
  root: /opt/miniature/3/corex-3.2.3
  compiler: /opt/miniature/3/corex-3.2.3/bin/clang++
  architectures:
  - ivcore10
  cxx11_abi: 0
  cutlass: /opt/miniature/3/corex-samples-3.2.3_x86_64/samples/cutlass/include
  include_dirs:
  - /opt/miniature/3/corex-3.2.3/include
  - /opt/miniature/3/corex-samples-3.2.3_x86_64/samples/cutlass/include
  cflags:
  - -D_GLIBCXX_USE_CXX11_ABI=0
  device_flags:
  - -x
  - cuda
  - --cuda-path=/opt/miniature/3/corex-3.2.3
  - --cuda-gpu-arch=ivcore10
  - --no-cuda-version-check
  link_flags:
  - -L/opt/miniature/3/corex-3.2.3/lib64/python3/dist-packages/ixformer
  - -l:_ixformer_torch.cpython-311-x86_64-linux-gnu.so
  - -Wl,-rpath,/opt/miniature/3/corex-3.2.3/lib64/python3/dist-packages/ixformer
  - -L/opt/miniature/3/corex-3.2.3/lib64
  - -l:libcuinfer.so.7
  - -Wl,-rpath,/opt/miniature/3/corex-3.2.3/lib64
gaps: []

stack: corex
vendor: iluvatar
root:
  value: /opt/miniature/3/corex-3.2.3
  source: --sdk
version:
  value: 3.2.3
  source: the root's name
roots:
- path: /opt/miniature/3/corex-3.2.3
  stack: corex
  version:
    value: 3.2.3
    source: the root's name
  active: true
  source: --sdk
compiler:
  value: /opt/miniature/3/corex-3.2.3/bin/clang++
  source: the corex profile
compiler_version:
  value: 16.0.0
  source: /opt/miniature/3/corex-3.2.3/bin/clang++ --version
cutlass:
  value: /opt/miniature/3/corex-samples-3.2.3_x86_64/samples/cutlass/include
  source: it holds cutlass/cutlass.h
cxx11_abi:
  value: 0
  source: torchCheckFail in /opt/miniature/3/corex-3.2.3/lib64/python3/dist-packages/torch/lib/libc10.so
toolchain:
  device_flags:
  - -x
  - cuda
  - --cuda-path=/opt/miniature/3/corex-3.2.3
  - --cuda-gpu-arch={arch}
  - --no-cuda-version-check
  include_dirs:
  - /opt/miniature/3/corex-3.2.3/include
  library_dirs:
  - /opt/miniature/3/corex-3.2.3/lib64
  python_dirs:
  - /opt/miniature/3/corex-3.2.3/lib64/python3/dist-packages
key_libraries:
  libcuinfer:
    value: /opt/miniature/3/corex-3.2.3/lib64/libcuinfer.so.7
    source: the elf probe
  libixformer:
    value: /opt/miniature/3/corex-3.2.3/lib64/python3/dist-packages/ixformer/libixformer.so
    source: the elf probe
  _ixformer_torch:
    value: /opt/miniature/3/corex-3.2.3/lib64/python3/dist-packages/ixformer/_ixformer_torch.cpython-311-x86_64-linux-gnu.so
    source: the elf probe
  libixattn:
    value: null
    source: not among the libraries that were read
packages:
- name: ixformer
  version: 0.3.0+corex.3.2.3
  source: /opt/miniature/3/corex-3.2.3/lib64/python3/dist-packages/ixformer-0.3.0.dist-info
- name: torch
  version: 2.1.0+corex.3.2.3
  source: /opt/miniature/3/corex-3.2.3/lib64/python3/dist-packages/torch-2.1.0.dist-info
- name: vllm
  version: 0.6.3+corex.3.2.3
  source: /opt/miniature/3/corex-3.2.3/lib64/python3/dist-packages/vllm-0.6.3.dist-info

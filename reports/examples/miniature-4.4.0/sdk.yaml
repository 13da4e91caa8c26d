stack: corex
vendor: iluvatar
root:
  value: /opt/miniature/4/corex-4.4.0
  source: --sdk
version:
  value: 4.4.0
  source: /opt/miniature/4/corex-4.4.0/release-corex.txt
roots:
- path: /opt/miniature/4/corex-4.4.0
  stack: corex
  version:
    value: 4.4.0
    source: /opt/miniature/4/corex-4.4.0/release-corex.txt
  active: true
  source: --sdk
compiler:
  value: /opt/miniature/4/corex-4.4.0/bin/clang++
  source: the corex profile
compiler_version:
  value: 18.0.0
  source: /opt/miniature/4/corex-4.4.0/bin/clang++ --version
cutlass:
  value: null
  source: no cutlass/cutlass.h in /opt/miniature/4/corex-4.4.0/include, /opt/miniature/4/corex-4.4.0/include/cutlass/include, /opt/miniature/4/corex-4.4.0/../corex-samples-4.4.0*/samples/cutlass/include, /usr/local/corex-samples*/samples/cutlass/include, /usr/include
cxx11_abi:
  value: 1
  source: torchCheckFail in /opt/miniature/4/corex-4.4.0/lib64/python3/dist-packages/torch/lib/libc10.so
toolchain:
  device_flags:
  - -x
  - ivcore
  - --cuda-gpu-arch={arch}
  include_dirs:
  - /opt/miniature/4/corex-4.4.0/include
  library_dirs:
  - /opt/miniature/4/corex-4.4.0/lib64
  python_dirs:
  - /opt/miniature/4/corex-4.4.0/lib64/python3/dist-packages
key_libraries:
  libcuinfer:
    value: /opt/miniature/4/corex-4.4.0/lib64/libcuinfer.so.8
    source: the elf probe
  libixformer:
    value: /opt/miniature/4/corex-4.4.0/lib64/python3/dist-packages/ixformer/libixformer.so
    source: the elf probe
  _ixformer_torch:
    value: null
    source: not among the libraries that were read
  libixattn:
    value: null
    source: not among the libraries that were read
packages:
- name: ixformer
  version: 0.6.0+corex.4.4.0
  source: /opt/miniature/4/corex-4.4.0/lib64/python3/dist-packages/ixformer-0.6.0.dist-info
- name: torch
  version: 2.7.1+corex.4.4.0
  source: /opt/miniature/4/corex-4.4.0/lib64/python3/dist-packages/torch-2.7.1.dist-info
- name: vllm
  version: 0.11.2+corex.4.4.0
  source: /opt/miniature/4/corex-4.4.0/lib64/python3/dist-packages/vllm-0.11.2.dist-info
- name: vllm-iluvatar
  version: '0.1'
  source: /opt/miniature/4/corex-4.4.0/lib64/python3/dist-packages/vllm_iluvatar-0.1.dist-info

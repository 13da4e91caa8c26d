# NVIDIA CUDA, as a toolkit or as pip wheels.
name: cuda
vendor: nvidia
rank: 1

roots:
  variables: [CUDA_HOME, CUDA_PATH, CUDA_ROOT]
  places: [/usr/local/cuda, /opt/cuda, /usr/local/cuda-*]
  markers: [bin/nvcc, lib64/libcudart.so*, lib/libcudart.so*]
  library_dirs: [lib64, lib]
  python_dirs: []
  include_dirs: [include]
  wheel_package: nvidia
  wheel_distribution: nvidia-cuda-runtime*

version:
  files:
    version.json: '"cuda"\s*:\s*\{[^}]*"version"\s*:\s*"([\d.]+)"'
    version.txt: 'CUDA Version ([\d.]+)'
  root_name: 'cuda-(\d[\d.]*)$'

compiler:
  path: bin/nvcc
  version: ', V(\d[\d.]*)'
  device_flags:
    "": ["-gencode=arch=compute_{number},code={arch}"]
  cutlass: ["{root}/include", /usr/local/cutlass/include, /usr/local/include, /usr/include]

key_libraries: [libcudart, libcublas]
telltale_libraries: []

packages:
  api: [vllm]
  plugin_groups: [vllm.platform_plugins, vllm.general_plugins]
  libraries: [torch, nvidia, triton, flash_attn, xformers]
  never_linked: [triton]
  versions: [torch*, vllm*, triton*, flash*, xformers, nvidia-*]

devices:
  smi: nvidia-smi
  query_fields: [index, name, memory.total, driver_version, pci.bus_id]
  extra_fields: [pci.bus_id, compute_cap]
  management_arguments: [--version]
  management_version: 'NVML version\s*:\s*(\S+)'
  name: 'NVIDIA|Tesla|GeForce|Quadro'
  nodes: nvidia*
  pci_vendor: "0x10de"
  pci_classes: ["0x0300", "0x0302"]
  visibility: [CUDA_VISIBLE_DEVICES, NVIDIA_VISIBLE_DEVICES]
  architecture_prefix: sm_

entry_points:
  - vllm.model_executor.layers.fused_moe.layer.FusedMoE.forward
  - vllm.model_executor.layers.fused_moe.fused_moe.fused_moe
  - vllm._custom_ops.*
  - vllm.attention.layer.Attention.forward
  - vllm.model_executor.layers.layernorm.RMSNorm.forward
  - vllm.model_executor.layers.rotary_embedding.RotaryEmbedding.forward
  - vllm.model_executor.layers.activation.SiluAndMul.forward
  - vllm.model_executor.layers.linear.ColumnParallelLinear.forward
  - vllm.model_executor.layers.linear.RowParallelLinear.forward

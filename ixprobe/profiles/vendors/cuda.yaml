# NVIDIA CUDA, as a toolkit or as pip wheels.
name: cuda
vendor: nvidia
platform: cuda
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

# CoreX's stand-ins for these go by the same names.
families:
  - {libraries: [libcuda], names: 'cu[A-Z]', closed: true}
  - {libraries: [libcudart], names: '_*cuda[A-Z]', closed: true}
  - {libraries: [libcublas, libcublasLt], names: 'cublas[A-Z]', closed: true}
  - {libraries: [libcufft], names: 'cufft[A-Z]', closed: true}
  - {libraries: [libcurand], names: 'curand[A-Z]', closed: true}
  - {libraries: [libcusolver], names: 'cusolver[A-Z]', closed: true}
  - {libraries: [libcusparse], names: 'cusparse[A-Z]', closed: true}
  - {libraries: [libnvrtc], names: 'nvrtc[A-Z]', closed: true}
  - {libraries: [libnccl], names: 'p?nccl[A-Z]', closed: true}
  - {libraries: [libcudnn, libcudnn_*], names: 'cudnn[A-Z]', scopes: [cudnn]}

machine_code:
  not_read: [
    libcuda, libcudart, libcublas*, libcudnn*, libcufft*, libcufile*, libcupti*, libcurand*, libcusolver*, libcusparse*,
    libcutensor*, libnccl*, libnpp*, libnvblas, libnvidia-*, libnvinfer*, libnvJitLink*, libnvjpeg*, libnvperf*,
    libnvrtc*, libnvshmem*, nvshmem_*, libnvToolsExt*, libnvtx*, libnvvm*, libcheckpoint, libpcsamplingutil]
  plumbing: ['__cuda[A-Z]']
  loaders: ['cudaGetDriverEntryPoint', 'cuGetProcAddress', 'cu(Module|Library)Get(Function|Kernel)']

packages:
  libraries: [nvidia]
  versions: [nvidia-*]
  listed_last: [nvidia-*]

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
  driver_api: {library: libcuda.so.1, hidden_by: CUDA_VISIBLE_DEVICES}
  visibility: [CUDA_VISIBLE_DEVICES, NVIDIA_VISIBLE_DEVICES]
  architecture_prefix: sm_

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
    any: ["-gencode=arch=compute_{number},code={arch}"]
  cutlass: ["{root}/include", /usr/local/cutlass/include, /usr/local/include, /usr/include]

key_libraries: [libcudart, libcublas]

# CoreX's stand-ins for these go by the same names.
families:
  - {libraries: [libcuda], names: 'cu[A-Z]', closed: true}
  - libraries: [libcudart]
    names: '_*cuda[A-Z]'
    closed: true
    types:
      cudaStream_t: CUstream_st*
      CUstream: CUstream_st*
      cudaEvent_t: CUevent_st*
      cudaError_t: cudaError
      cudaDataType: cudaDataType_t
      half: __half
      half2: __half2
      nv_bfloat16: __nv_bfloat16
  - {libraries: [libcublas, libcublasLt], names: 'cublas[A-Z]', closed: true, types: {cublasHandle_t: cublasContext*}}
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
  in_listed_order: {CUDA_DEVICE_ORDER: PCI_BUS_ID}
  architecture_prefix: sm_

driver:
  title: NVIDIA
  libraries: [libcuda.so*, libnvidia-*, libnvcuvid.so*, libnvoptix.so*, libcudadebugger.so*]
  kernel_module: {/proc/driver/nvidia/version: 'NVRM version:.*?\s(\d+\.\d+(?:\.\d+)?)\s'}
  runtime_library: 'libcudart(?:-\w+)?\.so\.(\d+)'
  least: {"11": 450.80.02, "12": 525.60.13, "13": "580"}
  releases:
    "11.0": {driver: "450.51.05", ptx: "7.0"}
    "11.1": {driver: "455.23", ptx: "7.1"}
    "11.2": {driver: "460.27.03", ptx: "7.2"}
    "11.3": {driver: "465.19.01", ptx: "7.3"}
    "11.4": {driver: "470.42.01", ptx: "7.4"}
    "11.5": {driver: "495.29.05", ptx: "7.5"}
    "11.6": {driver: "510.39.01", ptx: "7.6"}
    "11.7": {driver: "515.43.04", ptx: "7.7"}
    "11.8": {driver: "520.61.05", ptx: "7.8"}
    "12.0": {driver: "525.60.13", ptx: "8.0"}
    "12.1": {driver: "530.30.02", ptx: "8.1"}
    "12.2": {driver: "535.54.03", ptx: "8.2"}
    "12.3": {driver: "545.23.06", ptx: "8.3"}
    "12.4": {driver: "550.54.14", ptx: "8.4"}
    "12.5": {driver: "555.42.02", ptx: "8.5"}
    "12.6": {driver: "560.28.03", ptx: "8.5"}
    "12.7": {driver: "565", ptx: "8.6"}  # only a driver; no toolkit had this number
    "12.8": {driver: "570.26", ptx: "8.7"}
    "12.9": {driver: "575.51.03", ptx: "8.8"}
    "13.0": {driver: "580.65.06", ptx: "9.0"}
    "13.1": {driver: "590.44.01", ptx: "9.1"}
    "13.2": {driver: "595.45.04", ptx: "9.2"}
    "13.3": {driver: "610", ptx: "9.3"}
    "13.4": {driver: "615", ptx: "9.4"}
  errors:
    - {kind: stub, codes: [34], texts: [CUDA driver is a stub library]}
    - kind: too-old
      codes: [35, 36]
      texts:
        - driver version is insufficient
        - driver on your system is too old
        - API call is not supported in the installed CUDA driver
        - cudaErrorInsufficientDriver
    - {kind: no-driver, texts: [Found no NVIDIA driver, NVML Shared Library Not Found]}
    - kind: no-device
      codes: [100]
      texts: [no CUDA-capable device is detected, No CUDA GPUs are available]
    - kind: no-code
      codes: [209]
      texts:
        - no kernel image is available
        - is not compatible with the current PyTorch installation
        - which is of (compute|cuda) capability
    - kind: ptx
      codes: [222]
      texts: [compiled with an unsupported toolchain, cudaErrorUnsupportedPtxVersion, UNSUPPORTED_PTX_VERSION]
    - kind: mismatch
      codes: [803, 804]
      texts:
        - unsupported display driver / cuda driver combination
        - forward compatibility was attempted on non supported HW
        - Driver/library version mismatch
    - kind: no-start
      codes: [802]
      texts: [system not yet initialized]
      remedy: on a host with NVSwitch, start nvidia-fabricmanager in the same version as the driver
    - kind: no-start
      codes: [805]
      texts: [MPS client failed to connect]
      remedy: start the MPS control daemon, or unset CUDA_MPS_PIPE_DIRECTORY
    - kind: no-start
      codes: [999]
      texts: [CUDA unknown error]
      remedy: see that the nvidia_uvm module is loaded and /dev/nvidia-uvm is there, and read `dmesg`
  on_mismatch: reboot, so that the kernel module is the installed driver's; in a container, let the runtime mount libcuda
  own_code_only: [sm_53, sm_62, sm_72, sm_87]  # Jetson
  runs_its_family_from: {sm_72: "13.2", sm_87: "13.2"}
  renamed: {"101": "110"}

builds:
  index: https://download.pytorch.org/whl/cu{digits}
  runtimes: ["11.8", "12.1", "12.4", "12.6", "12.8", "12.9", "13.0"]
  last_runtimes: {"2.1": "12.1", "2.2": "12.1", "2.3": "12.1", "2.4": "12.4", "2.5": "12.4", "2.6": "12.6", "2.7": "12.8"}
  distributions: [nvidia-*]
  wheel_of: {libcudart: runtime, libnvToolsExt: nvtx}

container:
  capabilities_variable: NVIDIA_DRIVER_CAPABILITIES
  default_capabilities: [compute, utility]
  mounts:
    compute: [
      libcuda.so*, libcudadebugger.so*, libnvidia-ptxjitcompiler.so*, libnvidia-nvvm*, libnvidia-gpucomp.so*,
      libnvidia-allocator.so*, libnvidia-opencl.so*, libnvidia-tileiras.so*]
    utility: [libnvidia-ml.so*, libnvidia-cfg.so*, libnvidia-nscq.so*]
    video: [libnvcuvid.so*, libnvidia-encode.so*, libnvidia-opticalflow.so*]
  requirement_prefix: NVIDIA_REQUIRE_
  requirements_off: NVIDIA_DISABLE_REQUIRE
  brands:  # a data-centre card answers with either of its two, and NVIDIA's images name both
    GeForce: [geforce, geforcertx]
    &data-centre 'Tesla|\b(G?[ABHL]\d{1,3}S?G?|GH200|T4|V100)\b(?<!RTX A\d\d\d)': [tesla, nvidia]
  forward_driver:
    files: [/usr/local/cuda*/compat/libcuda.so.*.*, /usr/local/cuda*/compat/lib*/libcuda.so.*.*]
    cards: *data-centre
    refusing_cards: GeForce
    refusal_code: 804
    outdated_code: 803

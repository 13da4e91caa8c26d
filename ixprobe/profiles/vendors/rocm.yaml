# AMD ROCm, installed or as pip wheels. Read from its documents, binaries and recorded output; never run on a device.
name: rocm
vendor: amd
platform: rocm
rank: 2

roots:
  variables: [ROCM_PATH, ROCM_HOME]
  places: [/opt/rocm, /opt/rocm-*]
  # From 7.14 on, all of it may lie under core.
  markers: [.info/version, core/.info/version, bin/hipcc, bin/rocminfo, lib/libamdhip64.so*]
  library_dirs: [lib, core/lib]
  include_dirs: [include, core/include]
  program_dirs: [bin, core/bin]
  wheel_package: _rocm_sdk_core
  wheel_distribution: rocm-sdk-core

version:
  files:
    .info/version: '(\d+\.\d+(?:\.\d+)?)'
    core/.info/version: '(\d+\.\d+(?:\.\d+)?)'
  root_name: '(?:rocm|core)-(\d[\d.]*)$'
  wheel: '\+rocm(\d+\.\d+(?:\.\d+)?)'

compiler:
  path: bin/hipcc
  version: 'HIP version: (\d[\d.]*)'
  root_variable: ROCM_HOME
  device_flags:
    any: ["--offload-arch={arch}"]

key_libraries: [libamdhip64, libhipblas]
telltale_libraries: [libamdhip64]

# The libraries above the runtime are not closed, since they bring it along and some files count on that.
families:
  - libraries: [libamdhip64]
    names: '_*hip[A-Z]'
    closed: true
    types: {hipStream_t: ihipStream_t*, hipEvent_t: ihipEvent_t*}
    if_missing: &install install the ROCm release that has it, and put its lib folder on LD_LIBRARY_PATH
  - {libraries: [libhsa-runtime64], names: 'hsa_', closed: true, if_missing: *install}
  - {libraries: [libhipblas, libhipblaslt], names: 'hipblas[A-Z]', if_missing: *install}
  - {libraries: [libhipsolver], names: 'hipsolver[A-Z]', if_missing: *install}
  - {libraries: [libhipsparse, libhipsparselt], names: 'hipsparse[A-Z]', if_missing: *install}
  - {libraries: [librocblas], names: 'rocblas_', if_missing: *install}
  - {libraries: [libMIOpen], names: 'miopen[A-Z]', if_missing: *install}

machine_code:
  not_read: [
    libamdhip64, libamd_comgr*, libhsa-*, libhipblas*, libhipfft*, libhiprand, libhiprtc*, libhipsolver, libhipsparse*,
    libhiptensor, libMIOpen*, libmigraphx*, librccl, librocalution*, librocblas, librocfft*, librocm*, librocprof*,
    librocrand, librocsolver, librocsparse, libroctracer*, libroctx*]
  plumbing: ['__hip[A-Z]']
  loaders: ['hipModuleGetFunction', 'hipGetProcAddress']

packages:
  libraries: [_rocm_sdk_core, _rocm_sdk_libraries*]
  versions: [rocm*, pytorch-triton-rocm, amdsmi]

devices:
  topology: /sys/class/kfd/kfd/topology/nodes
  tools:
    - program: rocminfo
      starts: '^\s*Agent \d+'
      only: 'Device Type:\s+GPU'
      fields:
        name: 'Marketing Name:[ \t]*(\S.*)'
        architecture: '^\s*Name:\s+(gfx\w+)'
        features: 'amdhsa--gfx\w+:(\S+)'
        memory_kib: 'Segment:\s+GLOBAL.*\s+Size:\s+(\d+)'
        warp_size: 'Wavefront Size:\s+(\d+)'
        node: '^\s*Node:\s+(\d+)'
        multiprocessors: 'Compute Unit:\s+(\d+)'
    - program: rocm-smi
      arguments: [--showproductname, --showbus, --showmeminfo, vram, --showdriverversion, --json]
      starts: '"card\d+"'
      fields:
        name: '"Card [Ss]eries": *"([^"]+)"'
        architecture: '"GFX Version": *"(gfx(?:9\w\w|1\d\d\d))"'
        pci_address: '"PCI Bus": *"([^"]+)"'
        memory_bytes: '"VRAM Total Memory \(B\)": *"(\d+)"'
      versions: {driver: '"Driver version": *"([^"]+)"'}
  nodes: kfd
  pci_vendor: "0x1002"
  pci_classes: ["0x1200"]  # a display card counts only if the kernel offers it for computing
  visibility: [ROCR_VISIBLE_DEVICES, HIP_VISIBLE_DEVICES, CUDA_VISIBLE_DEVICES]
  selection_steps: [[ROCR_VISIBLE_DEVICES], [HIP_VISIBLE_DEVICES, CUDA_VISIBLE_DEVICES]]
  override: {variable: HSA_OVERRIDE_GFX_VERSION, form: "gfx{0}{1:x}{2:x}"}
  generic_targets:
    amdgcnspirv: [gfx*]  # compiled at run time
    gfx9-generic: [gfx900, gfx902, gfx904, gfx906, gfx909, gfx90c]
    gfx9-4-generic: [gfx942, gfx950]
    gfx10-1-generic: ["gfx101[0-3]"]
    gfx10-3-generic: ["gfx103[0-6]"]
    gfx11-generic: ["gfx110[0-3]", "gfx115[0-3]"]
    gfx12-generic: [gfx1200, gfx1201]
  without_generic_target: [gfx908, gfx90a, gfx940, gfx941]
  built_in: [gfx902, gfx909, gfx90c, gfx1033, gfx1035, gfx1036, gfx1103]

driver:
  title: ROCm
  kernel_module: {/sys/module/amdgpu/version: '(\d[\d.]*)'}
  runtime_library: 'libamdhip64(?:-\w+)?\.so\.(\d+)'
  errors:
    - kind: no-code
      texts:
        - invalid device function
        - device kernel image is invalid
        - hipErrorNoBinaryForGpu
        - Unable to find code object for all current devices
    - {kind: no-device, texts: [no ROCm-capable device is detected, No HIP GPUs are available]}
    - {kind: no-driver, texts: [ROCk module is NOT loaded]}
    - {kind: no-access, texts: [Unable to open /dev/kfd read-write]}

builds:
  index: https://download.pytorch.org/whl/rocm{runtime}
  runtimes: ["5.7", "6.0", "6.1", "6.2", "6.3", "6.4", "7.0", "7.1", "7.2"]

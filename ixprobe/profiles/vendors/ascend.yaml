# Huawei Ascend, with its CANN toolkit. Read from documents, wheels and recorded output; never run on a device.
name: ascend
vendor: huawei
platform: ascend
new_platform:
  
  answers_yes: [is_out_of_tree]
  is_served_by_a_plugin: true
  own_code: '\.npu\.|\.ascend_|NPU'
rank: 3

roots:
  variables: [ASCEND_HOME_PATH, ASCEND_TOOLKIT_HOME]
  places:
    - /usr/local/Ascend/cann
    - /usr/local/Ascend/ascend-toolkit/latest
    - /usr/local/Ascend/cann-*
    - ~/Ascend/cann
    - ~/Ascend/ascend-toolkit/latest
  markers: ["*-linux/ascend_toolkit_install.info", lib64/libascendcl.so]
  # ATB and the driver lie beside the toolkit, whose root is one folder down from 8.5 on, and two before.
  library_dirs:
    - lib64
    - ../nnal/atb/latest/atb/cxx_abi_1/lib
    - ../nnal/atb/latest/atb/cxx_abi_0/lib
    - ../driver/lib64
    - ../driver/lib64/common
    - ../driver/lib64/driver
    - ../../nnal/atb/latest/atb/cxx_abi_1/lib
    - ../../nnal/atb/latest/atb/cxx_abi_0/lib
    - ../../driver/lib64
    - ../../driver/lib64/common
    - ../../driver/lib64/driver
  setup_scripts: [set_env.sh, ../set_env.sh, ../nnal/atb/set_env.sh, ../../nnal/atb/set_env.sh]

version:
  files: {"*-linux/ascend_toolkit_install.info": '(?m)^version=(\S+)'}
  root_name: '(?:cann-|ascend-toolkit/)(\d[\w.]*)$'

key_libraries: [libascendcl, libhccl, libopapi]
telltale_libraries: [libascendcl]
device_files: ["*/aicpu_kernel/*", "*_aicpu_kernels.so"]

families:
  - libraries: [libascendcl, libacl*, libhccl*, libge_*, libgraph*, libopapi*, libnnopbase]
    if_missing: source CANN's set_env.sh; if this host has no CANN toolkit, install it first
  - libraries: [libatb]
    if_missing: source nnal/atb/set_env.sh; if this host has no NNAL package, install it first

late_lookups:
  - text: '\b(aclnn\w+) or aclnn\w+ not in libopapi\.so'
    libraries: [libcust_opapi.so, libopapi*.so]

machine_code:
  not_read: [libtorch_npu, libascend*, libacl*, libhccl*, libge_*, libgraph*, libopapi*, libnnopbase, libatb*]

packages:
  api: [torch_npu]
  marks_a_stack: [torch_npu]

devices:
  tools:
    - program: npu-smi
      arguments: [info]  # its other commands change the card
      # A chip has two rows, and the first is the one with a word for its health.
      starts: '^\| *\d+ +\S+ *\| *[A-Za-z]+ *\|(?=.*\n\| *\d)(?! *NA *\|)'
      fields:
        name: '\A\| *\d+ +(\S+)'
        pci_address: '\A.*\n[^|]*\|[^|]*\| *(\S+)'
        memory_mib: '\A.*\n.*/ *(\d+) *\|'
      versions: {management_library: 'npu-smi +(\d\S*)'}
  nodes: davinci*
  pci_vendor: "0x19e5"
  pci_classes: ["0x1200"]
  visibility: [ASCEND_RT_VISIBLE_DEVICES]

driver:
  
  libraries: [&hal libascend_hal.so]
  kernel_module:
    /usr/local/Ascend/driver/version.info: &driver-version '(?m)^Version=(\S+)'
    ../driver/version.info: *driver-version
    ../../driver/version.info: *driver-version

builds:
  torch_flavour: cpu
  adapter:
    distribution: torch-npu
    for_sdk:
      8.1.RC1: [2.5.1]
      8.2.RC1: [2.5.1.post1, 2.6.0]
      8.3.RC1: [2.6.0.post3, 2.7.1, 2.8.0]
      8.5.0: [2.6.0.post5, 2.7.1.post2, 2.8.0.post2, 2.9.0]
      9.0.0: [2.7.1.post4, 2.8.0.post4, 2.9.0.post2, 2.10.0]
      9.1.0: [2.7.1.post8, 2.9.0.post6, 2.10.0.post4, 2.11.0, 2.12.0]
      9.2.0: [2.10.0.post7, 2.13.0, 2.14.0]

container:
  mounts: {driver: [*hal]}

count:
  value: 1
  source: ixsmi -q -x
driver:
  value: 3.2.3
  source: ixsmi
management_library:
  value: 3.2.3
  source: ixsmi
cuda:
  value: '10.2'
  source: ixsmi
visibility: {}
devices:
- index: 0
  vendor: iluvatar
  name: Miniature BI-V100
  memory_mib: null
  pci_address: 0000:0c:00.0
  capability: '7.0'
  architecture: ivcore10
  warp_size: null
  multiprocessors: null
  shared_memory_per_block: null
  shared_memory_per_multiprocessor: null
  sources:
    name: ixsmi -q -x
    pci_address: ixsmi -q -x
    architecture: the corex profile, by name
    capability: the corex profile, by name

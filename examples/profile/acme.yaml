# An invented vendor.
name: acme
vendor: acme
platform: acme

roots:
  markers: [bin/acmecc, lib/libacmert.so*]
  variables: [ACME_HOME]
  places: [/opt/acme, /opt/acme-*]

version:
  files: {VERSION: 'Acme SDK (\S+)'}

devices:
  tools:
    - program: acme-smi
      arguments: [--list]
      starts: '^card \d+:'
      fields:
        name: ': ([^,]+),'
        architecture: 'arch (\w+)'
        memory_mib: '(\d+) MiB'
      versions: {driver: '^driver (\S+)'}

compiler:
  path: bin/acmecc
  device_flags:
    any: ["--target={arch}"]

new_platform:
  title: Acme
  torch_build: '\+acme'
  answers_yes: [is_cuda, is_cuda_alike]

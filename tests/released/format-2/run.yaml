kind: run
version: 1
program: python3
exit_code: 0
packages:
  demo: /tmp/tmprwksowjr/demo
fallbacks: []
gaps:
- probe: record
  kind: ops
  subject: ops and kernels
  reason: torch's profiler ran in no process, so torch's own ops and all kernels are not listed
processes:
- python: 3.11.2
  ended: true
  copies: 1
  torch_on_device: null
  functions:
  - demo.Layer.forward
  compiled:
  - demo._fast.scale
  triton: []
  ops: []
  kernels: []
  profile: null
  libraries:
  - /tmp/tmprwksowjr/demo/_fast.so
  - /usr/lib/x86_64-linux-gnu/ld-linux-x86-64.so.2
  - /usr/lib/x86_64-linux-gnu/libc.so.6
  - /usr/lib/x86_64-linux-gnu/libexpat.so.1.8.10
  - /usr/lib/x86_64-linux-gnu/libm.so.6
  - /usr/lib/x86_64-linux-gnu/libz.so.1.2.13
  failed_imports:
  - name: _gone
    by: demo
    site:
      path: /tmp/tmprwksowjr/demo/__init__.py
      line: 2
    error: 'ImportError: cannot import name ''_gone'' from partially initialized module ''demo'' (most likely due to a circular import) (/tmp/tmprwksowjr/demo/__init__.py)'
  layers:
    demo.Layer: []
  calls:
    '':
      '':
      - demo.Layer
    demo.Layer:
      '':
      - demo.Layer.forward
      demo.Layer.forward:
      - demo._fast.scale
ixprobe: 0.1.0
created: '2026-12-30T09:59:16Z'

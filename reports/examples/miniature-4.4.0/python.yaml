packages:
- name: ixformer
  copies:
  - path: /opt/miniature/4/corex-4.4.0/lib64/python3/dist-packages/ixformer
    version: 0.6.0+corex.4.4.0
    wins: true
    why: 'first in the search order: the SDK''s folder, which PYTHONPATH must name'
  plugin: false
  requested: false
  modules: 4
  imported: true
- name: vllm
  copies:
  - path: /opt/miniature/4/corex-4.4.0/lib64/python3/dist-packages/vllm
    version: 0.11.2+corex.4.4.0
    wins: true
    why: 'first in the search order: the SDK''s folder, which PYTHONPATH must name'
  plugin: false
  requested: false
  modules: 8
  imported: true
- name: vllm_iluvatar
  copies:
  - path: /opt/miniature/4/corex-4.4.0/lib64/python3/dist-packages/vllm_iluvatar
    version: '0.1'
    wins: true
    why: 'first in the search order: the SDK''s folder, which PYTHONPATH must name'
  plugin: true
  requested: false
  modules: 1
  imported: true
replaced:
- name: vllm._custom_ops.rms_norm
  by: vllm_iluvatar.rms_norm
- name: vllm._custom_ops.silu_and_mul
  by: vllm_iluvatar.silu_and_mul
- name: vllm._custom_ops.topk_softmax
  by: vllm_iluvatar.topk_softmax

packages:
- name: ixformer
  copies:
  - path: /opt/miniature/3/corex-3.2.3/lib64/python3/dist-packages/ixformer
    version: 0.3.0+corex.3.2.3
    wins: true
    why: 'first in the search order: the SDK''s folder, which PYTHONPATH must name'
  plugin: false
  requested: false
  modules: 5
  imported: true
- name: vllm
  copies:
  - path: /opt/miniature/3/corex-3.2.3/lib64/python3/dist-packages/vllm
    version: 0.6.3+corex.3.2.3
    wins: true
    why: 'first in the search order: the SDK''s folder, which PYTHONPATH must name'
  plugin: false
  requested: false
  modules: 8
  imported: true
replaced: []

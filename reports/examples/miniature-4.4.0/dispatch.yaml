chains:
- name: vllm._custom_ops.rms_norm
  broken: false
  ends:
  - name: ixformer._C.infer.rms_norm
    status: native
    guarded: false
    library: /opt/miniature/4/corex-4.4.0/lib64/python3/dist-packages/ixformer/_C.cpython-311-x86_64-linux-gnu.so
  tree:
  - vllm_iluvatar.rms_norm  (vllm_iluvatar/__init__.py:10) if replaced at import by vllm_iluvatar
  - '  ixformer.functions.rms_norm  (vllm_iluvatar/__init__.py:11)'
  - '    ixformer._C.infer.rms_norm [native] in _C.cpython-311-x86_64-linux-gnu.so; ixformer::infer::rms_norm(at::Tensor&, at::Tensor&, at::Tensor&, double) in libixformer.so (matched by name)  (ixformer/functions/__init__.py:11)'
- name: vllm._custom_ops.silu_and_mul
  broken: false
  ends:
  - name: ixformer._C.infer.silu_and_mul
    status: native
    guarded: false
    library: /opt/miniature/4/corex-4.4.0/lib64/python3/dist-packages/ixformer/_C.cpython-311-x86_64-linux-gnu.so
  tree:
  - vllm_iluvatar.silu_and_mul  (vllm_iluvatar/__init__.py:6) if replaced at import by vllm_iluvatar
  - '  ixformer.functions.silu_and_mul  (vllm_iluvatar/__init__.py:7)'
  - '    ixformer._C.infer.silu_and_mul [native] in _C.cpython-311-x86_64-linux-gnu.so; ixformer::infer::silu_and_mul(at::Tensor&, at::Tensor&) in libixformer.so (seen)  (ixformer/functions/__init__.py:7)'
- name: vllm._custom_ops.topk_softmax
  broken: false
  ends:
  - name: ixformer._C.infer.topk_softmax
    status: native
    guarded: false
    library: /opt/miniature/4/corex-4.4.0/lib64/python3/dist-packages/ixformer/_C.cpython-311-x86_64-linux-gnu.so
  tree:
  - vllm_iluvatar.topk_softmax  (vllm_iluvatar/__init__.py:14) if replaced at import by vllm_iluvatar
  - '  ixformer.functions.topk_softmax  (vllm_iluvatar/__init__.py:15)'
  - '    ixformer._C.infer.topk_softmax [native] in _C.cpython-311-x86_64-linux-gnu.so; ixformer::infer::topk_softmax(at::Tensor&, at::Tensor&) in libixformer.so (seen)  (ixformer/functions/__init__.py:15)'
- name: vllm.model_executor.layers.activation.SiluAndMul.forward
  broken: false
  ends:
  - name: ixformer._C.infer.silu_and_mul
    status: native
    guarded: false
    library: /opt/miniature/4/corex-4.4.0/lib64/python3/dist-packages/ixformer/_C.cpython-311-x86_64-linux-gnu.so
  - name: vllm.model_executor.custom_op.CustomOp.forward_cpu
    status: stub
    guarded: false
    library: null
  tree:
  - vllm.model_executor.custom_op.CustomOp.forward  (vllm/model_executor/custom_op.py:10)
  - '  vllm.model_executor.custom_op.CustomOp.forward_cpu [stub]  (vllm/model_executor/custom_op.py:11) if os.environ.get("MINIATURE_DEVICE") == "cpu"'
  - '  vllm.model_executor.layers.activation.SiluAndMul.forward_cuda  (vllm/model_executor/custom_op.py:11)'
  - '    vllm_iluvatar.silu_and_mul  (vllm/model_executor/layers/activation.py:8) if replaced at import by vllm_iluvatar'
  - '      ixformer.functions.silu_and_mul  (vllm_iluvatar/__init__.py:7)'
  - '        ixformer._C.infer.silu_and_mul [native] in _C.cpython-311-x86_64-linux-gnu.so; ixformer::infer::silu_and_mul(at::Tensor&, at::Tensor&) in libixformer.so (seen)  (ixformer/functions/__init__.py:7)'
- name: vllm.model_executor.layers.fused_moe.layer.FusedMoE.forward
  broken: false
  ends:
  - name: ixformer._C.infer.silu_and_mul
    status: native
    guarded: false
    library: /opt/miniature/4/corex-4.4.0/lib64/python3/dist-packages/ixformer/_C.cpython-311-x86_64-linux-gnu.so
  - name: ixformer._C.infer.topk_softmax
    status: native
    guarded: false
    library: /opt/miniature/4/corex-4.4.0/lib64/python3/dist-packages/ixformer/_C.cpython-311-x86_64-linux-gnu.so
  tree:
  - vllm.model_executor.layers.fused_moe.layer.FusedMoE.forward  (vllm/model_executor/layers/fused_moe/layer.py:16)
  - '  vllm.model_executor.layers.fused_moe.layer.PlainMethod.apply  (vllm/model_executor/layers/fused_moe/layer.py:17)'
  - '    vllm_iluvatar.topk_softmax  (vllm/model_executor/layers/fused_moe/layer.py:8) if replaced at import by vllm_iluvatar'
  - '      ixformer.functions.topk_softmax  (vllm_iluvatar/__init__.py:15)'
  - '        ixformer._C.infer.topk_softmax [native] in _C.cpython-311-x86_64-linux-gnu.so; ixformer::infer::topk_softmax(at::Tensor&, at::Tensor&) in libixformer.so (seen)  (ixformer/functions/__init__.py:15)'
  - '    vllm_iluvatar.silu_and_mul  (vllm/model_executor/layers/fused_moe/layer.py:9) if replaced at import by vllm_iluvatar'
  - '      ixformer.functions.silu_and_mul  (vllm_iluvatar/__init__.py:7)'
  - '        ixformer._C.infer.silu_and_mul [native] in _C.cpython-311-x86_64-linux-gnu.so; ixformer::infer::silu_and_mul(at::Tensor&, at::Tensor&) in libixformer.so (seen)  (ixformer/functions/__init__.py:7)'

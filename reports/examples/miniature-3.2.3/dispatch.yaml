chains:
- name: vllm._custom_ops.rms_norm
  broken: false
  ends:
  - name: ixformer._ixformer_torch.rms_norm_forward
    status: native
    guarded: false
    library: /opt/miniature/3/corex-3.2.3/lib64/python3/dist-packages/ixformer/_ixformer_torch.cpython-311-x86_64-linux-gnu.so
  tree:
  - vllm._custom_ops.rms_norm  (vllm/_custom_ops.py:8)
  - '  ixformer.functions.rms_norm.rms_norm  (vllm/_custom_ops.py:9)'
  - '    ixformer._ixformer_torch.rms_norm_forward [native] in _ixformer_torch.cpython-311-x86_64-linux-gnu.so; ixformer_torch_ext::rms_norm_forward(at::Tensor&, at::Tensor&, at::Tensor&, double) (seen)  (ixformer/functions/rms_norm.py:5)'
- name: vllm._custom_ops.silu_and_mul
  broken: false
  ends:
  - name: ixformer._ixformer_torch.silu_and_mul_forward
    status: native
    guarded: false
    library: /opt/miniature/3/corex-3.2.3/lib64/python3/dist-packages/ixformer/_ixformer_torch.cpython-311-x86_64-linux-gnu.so
  tree:
  - vllm._custom_ops.silu_and_mul  (vllm/_custom_ops.py:4)
  - '  ixformer.functions.silu_and_mul.silu_and_mul  (vllm/_custom_ops.py:5)'
  - '    ixformer._ixformer_torch.silu_and_mul_forward [native] in _ixformer_torch.cpython-311-x86_64-linux-gnu.so; ixformer_torch_ext::silu_and_mul_forward(at::Tensor&, at::Tensor&) (seen)  (ixformer/functions/silu_and_mul.py:7)'
- name: vllm._custom_ops.topk_softmax
  broken: true
  ends:
  - name: ixformer.functions.vllm_moe_topk_softmax
    status: missing
    guarded: false
    library: null
  tree:
  - vllm._custom_ops.topk_softmax  (vllm/_custom_ops.py:12)
  - '  ixformer.functions.vllm_moe_topk_softmax [missing]  (vllm/_custom_ops.py:13)'
- name: vllm.model_executor.layers.activation.SiluAndMul.forward
  broken: false
  ends:
  - name: ixformer._ixformer_torch.silu_and_mul_forward
    status: native
    guarded: false
    library: /opt/miniature/3/corex-3.2.3/lib64/python3/dist-packages/ixformer/_ixformer_torch.cpython-311-x86_64-linux-gnu.so
  - name: vllm.model_executor.custom_op.CustomOp.forward_cpu
    status: stub
    guarded: false
    library: null
  tree:
  - vllm.model_executor.custom_op.CustomOp.forward  (vllm/model_executor/custom_op.py:10)
  - '  vllm.model_executor.custom_op.CustomOp.forward_cpu [stub]  (vllm/model_executor/custom_op.py:11) if os.environ.get("MINIATURE_DEVICE") == "cpu"'
  - '  vllm.model_executor.layers.activation.SiluAndMul.forward_cuda  (vllm/model_executor/custom_op.py:11)'
  - '    vllm._custom_ops.silu_and_mul  (vllm/model_executor/layers/activation.py:8)'
  - '      ixformer.functions.silu_and_mul.silu_and_mul  (vllm/_custom_ops.py:5)'
  - '        ixformer._ixformer_torch.silu_and_mul_forward [native] in _ixformer_torch.cpython-311-x86_64-linux-gnu.so; ixformer_torch_ext::silu_and_mul_forward(at::Tensor&, at::Tensor&) (seen)  (ixformer/functions/silu_and_mul.py:7)'
- name: vllm.model_executor.layers.fused_moe.layer.FusedMoE.forward
  broken: true
  ends:
  - name: ixformer._ixformer_torch.silu_and_mul_forward
    status: native
    guarded: false
    library: /opt/miniature/3/corex-3.2.3/lib64/python3/dist-packages/ixformer/_ixformer_torch.cpython-311-x86_64-linux-gnu.so
  - name: ixformer.functions.vllm_moe_topk_softmax
    status: missing
    guarded: false
    library: null
  tree:
  - vllm.model_executor.layers.fused_moe.layer.FusedMoE.forward  (vllm/model_executor/layers/fused_moe/layer.py:16)
  - '  vllm.model_executor.layers.fused_moe.layer.PlainMethod.apply  (vllm/model_executor/layers/fused_moe/layer.py:17)'
  - '    vllm._custom_ops.topk_softmax  (vllm/model_executor/layers/fused_moe/layer.py:8)'
  - '      ixformer.functions.vllm_moe_topk_softmax [missing]  (vllm/_custom_ops.py:13)'
  - '    vllm._custom_ops.silu_and_mul  (vllm/model_executor/layers/fused_moe/layer.py:9)'
  - '      ixformer.functions.silu_and_mul.silu_and_mul  (vllm/_custom_ops.py:5)'
  - '        ixformer._ixformer_torch.silu_and_mul_forward [native] in _ixformer_torch.cpython-311-x86_64-linux-gnu.so; ixformer_torch_ext::silu_and_mul_forward(at::Tensor&, at::Tensor&) (seen)  (ixformer/functions/silu_and_mul.py:7)'

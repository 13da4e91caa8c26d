name: vllm

packages:
  api: [vllm]
  marks_a_stack: [vllm]
  plugin_groups: [vllm.platform_plugins, vllm.general_plugins]
  versions: [vllm*]

entry_points:
  - vllm.model_executor.layers.fused_moe.layer.FusedMoE.forward
  - vllm.model_executor.layers.fused_moe.fused_moe.fused_moe
  - vllm.attention.layer.Attention.forward
  - vllm.model_executor.layers.layernorm.RMSNorm.forward
  - vllm.model_executor.layers.rotary_embedding.RotaryEmbedding.forward
  - vllm.model_executor.layers.activation.SiluAndMul.forward
  - vllm.model_executor.layers.linear.ColumnParallelLinear.forward
  - vllm.model_executor.layers.linear.RowParallelLinear.forward
wrappers: [vllm._custom_ops]

op_namespaces: [_C, _C_*, _moe_C]
op_helpers: [direct_register_custom_op]

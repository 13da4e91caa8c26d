name: transformers

packages:
  source: [transformers]
  marks_a_stack: [transformers]
  reported: [kernels, flash-attn, flash-linear-attention, fla-core, causal-conv1d, mamba-ssm]

trials:
  - {needs: transformers, imports: "transformers:AutoTokenizer"}
  - {needs: [transformers, torch], imports: "transformers:PreTrainedModel"}
  # transformers swallows the errors of these imports, and runs plain torch.
  - {needs: [causal_conv1d, transformers], imports: causal_conv1d}
  - {needs: [mamba_ssm, transformers], imports: mamba_ssm}
  - {needs: [fla, transformers], imports: fla.ops}
  - {needs: [flash_attn, transformers], imports: flash_attn}

dispatch:
  kernel_decorators: [use_kernel_func_from_hub_with_fallback]

fallbacks:
  distributions: {fla: flash-linear-attention, causal_conv1d: causal-conv1d, mamba_ssm: mamba-ssm}
  functions:
    - took: '\.eager_attention_forward$'
      instead_of: torch.nn.functional.scaled_dot_product_attention
      why: the model or this torch does not support sdpa, or eager attention was asked for
      fix: load it with attn_implementation="sdpa", which raises with the reason if it cannot
    - took: '\.modeling_\w+\.\w+\.forward$'
      class_decorator: use_experts_implementation
      instead_of: torch.nn.functional.grouped_mm
      why: the model or this torch does not support grouped experts, or eager ones were asked for
      fix: load it with experts_implementation="grouped_mm", which raises with the reason if it cannot
    # Before 5.0, a model tests for its packages itself.
    - {took: '\.torch_(chunk|recurrent)_gated_delta_rule$', instead_of: fla.ops.gated_delta_rule}
    - {took: '\.torch_causal_conv1d_update$', instead_of: causal_conv1d.causal_conv1d_update}
    - {took: 'Mixer\.(slow|torch)_forward$|MambaLayer\.torch_forward$', instead_of: mamba_ssm.ops}
    - {took: 'ShortConv\.slow_forward$', instead_of: causal_conv1d.causal_conv1d_fn}

models:
  program: transformers_program
  rank: 3
  own_modules: '\.models\.'
  usual_tests: '^(not )?\(?(past_key_values|cache_params|use_precomputed_states|seq_len == 1)'

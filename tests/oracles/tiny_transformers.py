"""Generates three tokens with a tiny model of transformers: python tiny_transformers.py NAME [ATTENTION]"""

import sys

import torch
import transformers

SIZES = {"vocab_size": 64, "hidden_size": 32, "num_hidden_layers": 2}
ATTENTION = {"num_attention_heads": 2, "num_key_value_heads": 2, "head_dim": 16, "intermediate_size": 32}
EXPERTS = {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 16}
CONFIGS = {
    "Qwen3Moe": {**ATTENTION, **EXPERTS},
    "Qwen3Next": {**ATTENTION, **EXPERTS, "layer_types": ["linear_attention", "full_attention"]},
    "Mamba2": {"num_heads": 4, "head_dim": 16, "n_groups": 1, "state_size": 8},
    "Mamba": {},
}
name = sys.argv[1]
config = getattr(transformers, f"{name}Config")(**SIZES, **CONFIGS[name])
options = {"attn_implementation": sys.argv[2]} if sys.argv[2:] else {}
model = transformers.AutoModelForCausalLM.from_config(config, **options).eval()
model.generate(torch.tensor([[3, 4, 5, 6]]), min_new_tokens=3, max_new_tokens=3, do_sample=False)

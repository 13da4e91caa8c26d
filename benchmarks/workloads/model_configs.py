"""Writes configs of 15 architectures, from the defaults of transformers: python model_configs.py FOLDER"""

import json
import sys
from pathlib import Path

import transformers

HALF = {"dtype": "float16", "torch_dtype": "float16"}
AWQ = {"quant_method": "awq", "bits": 4, "group_size": 128, "zero_point": True, "version": "gemm"}
GPTQ = {"quant_method": "gptq", "bits": 4, "group_size": 128, "desc_act": False, "sym": True}
FP8 = {"quant_method": "fp8", "activation_scheme": "dynamic", "weight_block_size": [128, 128], "fmt": "e4m3"}
NOT_QUANTISED = ["model.layers.*.self_attn", "model.layers.*.mlp.router", "model.embed_tokens", "lm_head"]
MXFP4 = {"quant_method": "mxfp4", "modules_to_not_convert": NOT_QUANTISED}
MROPE = {"rope_parameters": {"rope_type": "default", "rope_theta": 1e6, "mrope_section": [16, 24, 24]}}

MODELS = {
    "llama": ("LlamaForCausalLM", {}),
    "gemma2": ("Gemma2ForCausalLM", {}),
    "gpt2": ("GPT2LMHeadModel", {}),
    "phi3": ("Phi3ForCausalLM", {}),
    "qwen3-moe": ("Qwen3MoeForCausalLM", {}),
    "mixtral": ("MixtralForCausalLM", {}),
    "deepseek-v3": ("DeepseekV3ForCausalLM", {"topk_method": "noaux_tc", "scoring_func": "sigmoid"}),
    "qwen3-next": ("Qwen3NextForCausalLM", {}),
    "jamba": ("JambaForCausalLM", {}),
    "llava": ("LlavaForConditionalGeneration", {}),
    "qwen2.5-vl": ("Qwen2_5_VLForConditionalGeneration", {"text_config": MROPE}),
    "awq": ("Qwen2ForCausalLM", {"quantization_config": AWQ, **HALF}),
    "gptq": ("LlamaForCausalLM", {"quantization_config": GPTQ, **HALF}),
    "fp8": ("Qwen3ForCausalLM", {"quantization_config": FP8}),
    "gpt-oss": ("GptOssForCausalLM", {"quantization_config": MXFP4}),
}

for name, (architecture, changes) in MODELS.items():
    config_class = getattr(transformers, architecture).config_class
    nested = {key: value for key, value in changes.items() if key == "text_config"}
    values = json.loads(config_class(**nested).to_json_string(use_diff=False))
    values |= {"architectures": [architecture], "dtype": "bfloat16", "torch_dtype": "bfloat16"}
    values |= {key: value for key, value in changes.items() if key not in nested}
    folder = Path(sys.argv[1], name)
    folder.mkdir(parents=True)
    (folder / "config.json").write_text(json.dumps(values))

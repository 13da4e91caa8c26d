"""Runs the model of config.json in vllm, with random weights, and holds its tokens against those of transformers."""

import os
import tempfile
from pathlib import Path

os.environ.update(VLLM_CPU_KVCACHE_SPACE="1", VLLM_LOGGING_LEVEL="ERROR", VLLM_NO_USAGE_STATS="1")
os.environ.update(TRANSFORMERS_VERBOSITY="error")

import torch
import transformers
import vllm

PROMPT = [5, 17, 256, 3, 99]
NEW_TOKENS = 8

torch.manual_seed(0)
config = transformers.AutoConfig.from_pretrained(Path(__file__).parent)
reference = transformers.AutoModelForCausalLM.from_config(config, torch_dtype=config.torch_dtype)

with tempfile.TemporaryDirectory() as folder:
    reference.save_pretrained(folder)
    engine = vllm.LLM(folder, skip_tokenizer_init=True, enforce_eager=True)
    settings = vllm.SamplingParams(temperature=0, max_tokens=NEW_TOKENS, detokenize=False)
    (answer,) = engine.generate({"prompt_token_ids": PROMPT}, settings, use_tqdm=False)
tokens = list(answer.outputs[0].token_ids)

# In bfloat16, rounding can swap two tokens that are nearly tied, so one of the best two counts.
logits = reference(torch.tensor([PROMPT + tokens])).logits[0, len(PROMPT) - 1 : -1]
agreed = sum(token in best for token, best in zip(tokens, logits.topk(2).indices, strict=True))
print(f"vllm generated {tokens}")
print(f"transformers agrees on {agreed} of {NEW_TOKENS} tokens")
raise SystemExit(agreed != NEW_TOKENS)

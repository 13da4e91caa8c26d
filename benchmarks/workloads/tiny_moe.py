"""A tiny Qwen3-MoE with random weights, on a GPU: python tiny_moe.py eager|graphs STEPS [profiled]

It prints the seconds of a steady step, and with `profiled` the kernels that torch's own profiler saw, as JSON.
"""

import collections
import contextlib
import json
import sys
import time

import torch
from transformers import Qwen3MoeConfig, Qwen3MoeForCausalLM

MODE, STEPS, IS_PROFILED = sys.argv[1], int(sys.argv[2]), "profiled" in sys.argv
CONFIG = Qwen3MoeConfig(
    vocab_size=512,
    hidden_size=128,
    intermediate_size=256,
    moe_intermediate_size=64,
    num_hidden_layers=2,
    num_attention_heads=4,
    num_key_value_heads=2,
    num_experts=8,
    num_experts_per_tok=2,
    use_cache=False,
    experts_implementation="batched_mm",  # the default asks the host which experts were hit, which no graph can
)


def as_graph(step):
    side = torch.cuda.Stream()
    with torch.cuda.stream(side):
        step()
    torch.cuda.current_stream().wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    return graph.replay


@torch.no_grad()
def seconds_a_step():
    torch.manual_seed(0)
    model, tokens = Qwen3MoeForCausalLM(CONFIG).eval().cuda(), torch.randint(512, (2, 16)).cuda()
    given = {"input_ids": tokens, "attention_mask": torch.zeros(2, 1, 16, 16).cuda()}
    step = as_graph(lambda: model(**given)) if MODE == "graphs" else lambda: model(**given)
    step()
    started = time.perf_counter()
    for _ in range(STEPS):
        step()
    torch.cuda.synchronize()
    return (time.perf_counter() - started) / STEPS


with torch.profiler.profile() if IS_PROFILED else contextlib.nullcontext() as profile:
    seconds = seconds_a_step()
events = profile.events() if IS_PROFILED else []
kernels = collections.Counter(event.name for event in events if event.device_type == torch.autograd.DeviceType.CUDA)
print(json.dumps({"seconds": seconds, "kernels": kernels}))

"""A tiny Qwen3-MoE with random weights, on a GPU: python tiny_moe.py eager|graphs [profiled]

It takes steps as in_turns.py asks. With `profiled`, its last line has the kernels that torch's own profiler saw.
"""

import collections
import contextlib
import json
import sys
import time

import torch
from transformers import Qwen3MoeConfig, Qwen3MoeForCausalLM

MODE, IS_PROFILED = sys.argv[1], "profiled" in sys.argv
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
def take_steps():
    torch.manual_seed(0)
    model, tokens = Qwen3MoeForCausalLM(CONFIG).eval().cuda(), torch.randint(512, (2, 16)).cuda()
    given = {"input_ids": tokens, "attention_mask": torch.zeros(2, 1, 16, 16).cuda()}
    step = as_graph(lambda: model(**given)) if MODE == "graphs" else lambda: model(**given)
    step()
    print("ready", flush=True)
    for steps in sys.stdin:
        started = time.perf_counter()
        for _ in range(int(steps)):
            step()
        torch.cuda.synchronize()
        print(time.perf_counter() - started, flush=True)


with torch.profiler.profile() if IS_PROFILED else contextlib.nullcontext() as profile:
    take_steps()
if IS_PROFILED:
    on_device = (event for event in profile.events() if event.device_type == torch.autograd.DeviceType.CUDA)
    print(json.dumps(collections.Counter(event.name for event in on_device)))

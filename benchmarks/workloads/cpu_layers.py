"""Steps of a small model on the CPU, for in_turns.py."""

import sys
import time

import torch
from small_model import Model

torch.set_num_threads(1)
model, batch = Model(), torch.ones(16, 128)
with torch.no_grad():
    model(batch)
    print("ready", flush=True)
    for steps in sys.stdin:
        started = time.perf_counter()
        for _ in range(int(steps)):
            model(batch)
        print(time.perf_counter() - started, flush=True)

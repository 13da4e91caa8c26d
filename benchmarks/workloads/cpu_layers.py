"""Steps of a small model on the CPU: python cpu_layers.py STEPS. It prints the seconds that they take."""

import sys
import time

import torch
from small_model import Model

torch.set_num_threads(1)
model, batch = Model(), torch.ones(16, 128)
with torch.no_grad():
    model(batch)
    started = time.perf_counter()
    for _ in range(int(sys.argv[1])):
        model(batch)
print(time.perf_counter() - started)

"""Layers so small that Python takes much of their time, which is the hard case for a hook."""

import torch


def root_mean_square(x):
    return (x.pow(2).mean(-1, keepdim=True) + 1e-6).sqrt()


class Block(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.up, self.down = torch.nn.Linear(128, 512), torch.nn.Linear(256, 128)

    def forward(self, x):
        gate, value = self.up(x / root_mean_square(x)).chunk(2, -1)
        return x + self.down(torch.nn.functional.silu(gate) * value)


class Model(torch.nn.Sequential):
    def __init__(self):
        super().__init__(*(Block() for _ in range(4)))

import os

from torch import nn


class CustomOp(nn.Module):
    def __init__(self):
        self._forward_method = self.dispatch_forward()

    def forward(self, *args, **kwargs):
        return self._forward_method(*args, **kwargs)

    def forward_cpu(self, *args, **kwargs):
        raise NotImplementedError

    def dispatch_forward(self):
        if os.environ.get("MINIATURE_DEVICE") == "cpu":
            return self.forward_cpu
        return self.forward_cuda

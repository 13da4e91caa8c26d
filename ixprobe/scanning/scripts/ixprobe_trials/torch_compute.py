"""Multiply two matrices and convolve on each visible device, and compare with the CPU."""

from typing import Any

import torch

from . import NotTried, Passed, WrongResultError
from .torch_devices import accelerators, unless_busy


def _small_integers(*shape: int) -> Any:
    """Return values that every floating-point type holds exactly, so that a right result is nearly exact."""
    return torch.randint(-2, 3, shape).float()


def _compute_on(device: str) -> None:
    operations = {
        "a matrix product": (torch.matmul, _small_integers(64, 64), _small_integers(64, 64)),
        "a convolution": (torch.nn.functional.conv2d, _small_integers(2, 8, 16, 16), _small_integers(8, 8, 3, 3)),
    }
    for name, (function, first, second) in operations.items():
        expected = function(first.double(), second.double()).float()
        result = function(first.to(device), second.to(device)).cpu()
        if not torch.allclose(result, expected, atol=0.25):
            raise WrongResultError(f"{name} on {device} differs from the CPU's")


def run(expects_a_device: bool) -> Passed:
    devices = accelerators(expects_a_device)
    if not devices:
        _compute_on("cpu")
        return Passed("on the CPU")
    passed = []
    busy = []
    for device in devices:
        try:
            with unless_busy(device):
                _compute_on(device)
            passed.append(device)
        except NotTried as reason:
            busy.append(str(reason))
    if not passed:
        raise NotTried("; ".join(busy))
    return Passed("; ".join(["on " + ", ".join(passed), *busy]), on_a_device=True)

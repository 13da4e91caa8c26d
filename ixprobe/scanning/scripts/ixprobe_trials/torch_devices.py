"""Find the devices that torch can compute on. The trials that use torch share this."""

import contextlib
from typing import Any

import torch

from . import NoDeviceError, NotTried

# torch has a module of this name for each. An adapter, which `import torch` or the trial has loaded, adds its own.
_ACCELERATORS = ("npu", "musa", "mlu", "xpu", "hpu", "cuda")
_SIGNS_OF_A_BUSY_CARD = ("out of memory", "busy or unavailable")


def accelerators(expects_a_device: bool) -> Any:
    """Return the visible accelerators, such as ["cuda:0"]. Raise if there is none, and there should be."""
    if not hasattr(torch, "randint"):
        raise NotTried("this torch has no tensors")
    for kind in _ACCELERATORS:
        backend = getattr(torch, kind, None)
        if backend is not None and backend.is_available():
            return [f"{kind}:{number}" for number in range(backend.device_count())]
    if expects_a_device:
        torch.cuda.init()  # it raises with the driver's own reason
        raise NoDeviceError("torch finds no device")
    return []


@contextlib.contextmanager
def unless_busy(device: str) -> Any:
    """Turn the error of a card that is full, or that another process has for itself, into NotTried."""
    try:
        yield
    except RuntimeError as error:
        if any(sign in str(error) for sign in _SIGNS_OF_A_BUSY_CARD):
            raise NotTried(f"{device} is busy or full") from error
        raise

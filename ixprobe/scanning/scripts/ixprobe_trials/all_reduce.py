"""Sum a tensor over all visible devices with NCCL or its like, within this one process."""

import importlib

import torch

from . import NotTried, Passed, WrongResultError
from .torch_devices import accelerators, unless_busy


def run(expects_a_device: bool) -> Passed:
    devices = accelerators(expects_a_device=False)  # a device that torch lacks is the failure of another trial
    if len(devices) < 2:
        raise NotTried("it takes two devices")
    nccl = importlib.import_module("torch.cuda.nccl")
    with unless_busy("a device"):
        tensors = [torch.ones(1024, device=device) for device in devices]
        if not nccl.is_available(tensors):
            raise NotTried("this torch has no all-reduce within one process for these devices")
        nccl.all_reduce(tensors)
        for tensor in tensors:
            if not bool((tensor.cpu() == len(devices)).all()):
                raise WrongResultError(f"the sum on {tensor.device} is wrong")
    return Passed(f"over {len(devices)} devices", on_a_device=True)

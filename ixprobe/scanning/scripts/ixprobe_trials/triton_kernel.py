"""Compile one Triton kernel, and run it. That needs a C compiler, Python's headers and the vendor's assembler."""

import torch
import triton

from . import NotTried, Passed, WrongResultError
from .torch_devices import accelerators, unless_busy


def run(expects_a_device: bool) -> Passed:
    devices = accelerators(expects_a_device=False)  # a device that torch lacks is the failure of another trial
    if not devices:
        raise NotTried("there is no device")
    if not hasattr(triton, "language"):
        raise NotTried("this triton has no language")
    from .triton_source import SIZE, add_one

    with unless_busy(devices[0]):
        numbers = torch.arange(SIZE, dtype=torch.float32)
        on_device = numbers.to(devices[0])
        add_one[(1,)](on_device, SIZE)
        if not torch.equal(on_device.cpu(), numbers + 1):
            raise WrongResultError(f"the kernel's result on {devices[0]} is wrong")
    return Passed(f"on {devices[0]}", on_a_device=True)

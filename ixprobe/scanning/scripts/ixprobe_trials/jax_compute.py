"""Multiply two matrices and convolve on each device of jax, and compare with numpy."""

import jax

from . import NoDeviceError, NotTried, Passed, WrongResultError


def run(expects_a_device: bool) -> Passed:
    if not hasattr(jax, "local_devices"):
        raise NotTried("this jax has no devices")
    import numpy

    devices = jax.local_devices()
    on_a_device = devices[0].platform != "cpu"
    if expects_a_device and not on_a_device:
        raise NoDeviceError("jax has its plug-in for the device, and still computes on the CPU")
    matrix = numpy.arange(256, dtype="float32").reshape(16, 16) % 5
    for device in devices:
        placed = jax.device_put(matrix, device)
        if not numpy.allclose(placed @ placed, matrix @ matrix, atol=0.25):
            raise WrongResultError(f"a matrix product on {device} differs from numpy's")
        if not numpy.allclose(
            jax.numpy.convolve(placed[0], placed[1]), numpy.convolve(matrix[0], matrix[1]), atol=0.25
        ):
            raise WrongResultError(f"a convolution on {device} differs from numpy's")
    return Passed("on " + ", ".join(map(str, devices)) if on_a_device else "on the CPU", on_a_device)

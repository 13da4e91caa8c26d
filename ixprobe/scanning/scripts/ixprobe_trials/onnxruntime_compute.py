"""Run a model of one MatMul with onnxruntime, on the device's execution provider if it has one."""

from typing import Any

import onnxruntime

from . import NoDeviceError, NotTried, Passed, WrongResultError

_DEVICE_PROVIDERS = ("CUDA", "ROCM", "MIGraphX", "CANN")


def _field(number: int, value: Any) -> bytes:
    """Encode one field of a protobuf message: a small number, or fewer than 128 bytes."""
    if isinstance(value, int):
        return bytes([number << 3, value])
    return bytes([number << 3 | 2, len(value)]) + bytes(value)


def _model() -> bytes:
    """Return y = MatMul(x, x) as a ModelProto. The field numbers are those of onnx.proto."""
    float_tensor = _field(2, _field(1, _field(1, 1)))  # ValueInfoProto.type.tensor_type.elem_type
    node = _field(1, b"x") + _field(1, b"x") + _field(2, b"y") + _field(4, b"MatMul")
    graph = _field(1, node) + _field(2, b"g")
    graph += _field(11, _field(1, b"x") + float_tensor) + _field(12, _field(1, b"y") + float_tensor)
    ir_version, opset = _field(1, 7), _field(8, _field(2, 13))
    return ir_version + _field(7, graph) + opset


def run(expects_a_device: bool) -> Passed:
    if not hasattr(onnxruntime, "InferenceSession"):
        raise NotTried("this onnxruntime has no sessions")
    import numpy

    provider = "CPUExecutionProvider"
    for name in _DEVICE_PROVIDERS:
        if expects_a_device and f"{name}ExecutionProvider" in onnxruntime.get_available_providers():
            provider = f"{name}ExecutionProvider"
    on_a_device = not provider.startswith("CPU")
    if on_a_device and hasattr(onnxruntime, "preload_dlls"):
        onnxruntime.preload_dlls()
    session = onnxruntime.InferenceSession(_model(), providers=[provider])
    if provider not in session.get_providers():
        raise NoDeviceError(f"{provider} does not start, so onnxruntime computes on the CPU")
    matrix = numpy.arange(256, dtype="float32").reshape(16, 16) % 5
    if not numpy.allclose(session.run(None, {"x": matrix})[0], matrix @ matrix, atol=0.25):
        raise WrongResultError(f"a matrix product with {provider} differs from numpy's")
    return Passed(f"with {provider}" if on_a_device else "on the CPU", on_a_device)

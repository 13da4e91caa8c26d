"""Copies of tensors on the device, between guard bytes that show a write out of bounds."""

from typing import Any

import torch

_GUARD_BYTES = 4096
_FILL = 0xFF  # NaN in every floating-point type, and -1 in every integer type


def _span(tensor: torch.Tensor) -> int:
    """Return the number of elements from a tensor's first to its last, with the gaps that its strides leave."""
    if tensor.numel() == 0:
        return 0
    return int(1 + sum((size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride(), strict=True)))


class Buffer:
    """A tensor with the shape and strides of a model tensor. All its bytes start as NaN or -1."""

    def __init__(self, model: torch.Tensor, device: torch.device) -> None:
        size = _span(model) * model.element_size() + 2 * _GUARD_BYTES
        self._bytes = torch.full((size,), _FILL, dtype=torch.uint8, device=device)
        self._layout = (model.dtype, model.shape, model.stride(), _GUARD_BYTES // model.element_size())
        self.tensor = self._view_of(self._bytes)

    def _view_of(self, data: torch.Tensor) -> torch.Tensor:
        dtype, shape, strides, offset = self._layout
        return data.view(dtype).as_strided(shape, strides, offset)

    def was_written_around(self) -> bool:
        """Tell whether anything changed in the guard bytes, or between the rows of a strided tensor."""
        data = self._bytes.clone()
        blank = torch.full_like(data, _FILL)
        self._view_of(data).copy_(self._view_of(blank))
        # A device may change the bits of a NaN as it copies one, so the tensor's own bytes are compared as copied.
        self._view_of(blank).copy_(self._view_of(data))
        return not torch.equal(data, blank)


class DeviceInputs:
    """The arguments of one case on the device. New values can be put in the same memory."""

    def __init__(self, inputs: dict[str, Any], device: torch.device) -> None:
        self.buffers = {
            name: Buffer(value, device) for name, value in inputs.items() if isinstance(value, torch.Tensor)
        }
        self.values: dict[str, Any] = {}
        self.fill(inputs)

    def fill(self, inputs: dict[str, Any]) -> None:
        self.values = dict(inputs)
        for name, buffer in self.buffers.items():
            self.values[name] = buffer.tensor.copy_(inputs[name]).detach()

    def fits(self, inputs: dict[str, Any]) -> bool:
        return all(buffer.tensor.shape == inputs[name].shape for name, buffer in self.buffers.items())

"""Make a case's inputs, and the results that they should give. Both are worked out on the CPU."""

import json
import os
import zlib
from types import SimpleNamespace
from typing import Any

import torch

from . import loading

_ROW_PADDING = 24  # elements; it keeps the 16-byte alignment that slices of a real projection have


class Case(SimpleNamespace):
    """What an operation's `inputs` is given: each size of the case as an attribute, and two helpers."""

    _padding = _ROW_PADDING

    def randn(self, *shape: int, scale: float = 1.0) -> torch.Tensor:
        return (torch.randn(*shape) * scale).to(self.dtype)

    def laid_out(self, values: torch.Tensor) -> torch.Tensor:
        """Return the values in the case's dtype. In a strided case, each token's row is a slice of a wider one."""
        if getattr(self, "layout", "contiguous") != "strided":
            return values.to(self.dtype).contiguous().clone()
        width = values[0].numel()
        wider = self.randn(len(values), width + self._padding)
        self._padding += _ROW_PADDING  # so that a kernel which reads one tensor by another's strides is caught
        row = wider[:, 8 : 8 + width].view(values.shape)
        return row.copy_(values)


def _widened(value: Any) -> Any:
    if not isinstance(value, torch.Tensor):
        return value
    return value.to(torch.float32 if value.is_floating_point() else value.dtype, copy=True)


class Operation:
    """One operation, as the plan describes it and its file implements it."""

    def __init__(self, plan: dict[str, Any], folder: str) -> None:
        self.module: Any = loading.module_at(plan["file"])
        self.reference = getattr(self.module, plan["name"])
        self.parameters: list[str] = plan["parameters"]
        self.writes: list[str] = plan["writes"]
        self.results: list[str] = plan["results"]
        self.layouts: list[str] = plan["layouts"]
        self.is_exact: bool = plan["is_exact"]
        self._folder = folder

    def inputs(self, sizes: dict[str, Any], variant: int) -> dict[str, Any]:
        """Make the arguments of a case. The same sizes and variant give the same values in every process."""
        torch.random.default_generator.manual_seed(_seed(sizes, variant))
        made = self.module.inputs(Case(**{**sizes, "dtype": getattr(torch, sizes["dtype"])}))
        return {name: made[name] for name in self.parameters}

    def outputs(self, arguments: dict[str, Any], returned: Any) -> dict[str, Any]:
        """Name what a call produced: its results, and the arguments that it writes to."""
        found = {name: arguments[name] for name in self.writes}
        if len(self.results) == 1:
            found[self.results[0]] = returned
        elif self.results:
            is_complete = isinstance(returned, tuple | list) and len(returned) == len(self.results)
            found |= zip(self.results, returned if is_complete else [None] * len(self.results), strict=True)
        return found

    def expected(self, sizes: dict[str, Any], variant: int, inputs: dict[str, Any]) -> dict[str, torch.Tensor]:
        """Run the reference in float32 on the rounded inputs. The result is saved for the kernel's other candidates."""
        path = f"{self._folder}/{_seed(sizes, variant)}.pt"
        if os.path.exists(path):
            saved: dict[str, torch.Tensor] = torch.load(path, weights_only=True)
            return saved
        arguments = {name: _widened(value) for name, value in inputs.items()}
        found = self.outputs(arguments, self.reference(*arguments.values()))
        torch.save(found, f"{path}.part")
        os.replace(f"{path}.part", path)
        return found

    def output_dtypes(self, sizes: dict[str, Any], inputs: dict[str, Any], expected: dict[str, Any]) -> dict[str, Any]:
        """Return the dtype of each output: that of the argument, of the file's allocator, or else of the case."""
        dtypes = {name: inputs[name].dtype for name in self.writes}
        for name in self.results:
            if hasattr(self.module, name):
                dtypes[name] = loading.call_by_name(getattr(self.module, name), inputs).dtype
            elif expected[name].is_floating_point():
                dtypes[name] = getattr(torch, sizes["dtype"])
            else:
                dtypes[name] = expected[name].dtype
        return dtypes


def _seed(sizes: dict[str, Any], variant: int) -> int:
    return zlib.crc32(json.dumps([sizes, variant]).encode())

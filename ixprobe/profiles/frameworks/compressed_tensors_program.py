"""Stand-ins for the compressed-tensors package, through which vllm and sglang read a checkpoint's quantisation.

`model` follows this file, and never imports it. The package itself is made of pydantic models, which are not followed.
"""

from enum import Enum
from typing import Any

from ixprobe_model import stands_in


@stands_in("compressed_tensors*.QuantizationType")
class QuantizationType(str, Enum):
    INT = "int"
    FLOAT = "float"


@stands_in("compressed_tensors*.QuantizationStrategy")
class QuantizationStrategy(str, Enum):
    TENSOR = "tensor"
    CHANNEL = "channel"
    GROUP = "group"
    BLOCK = "block"
    TOKEN = "token"
    TENSOR_GROUP = "tensor_group"
    ATTN_HEAD = "attn_head"


@stands_in("compressed_tensors*.ActivationOrdering")
class ActivationOrdering(str, Enum):
    GROUP = "group"
    WEIGHT = "weight"
    DYNAMIC = "dynamic"
    STATIC = "static"


@stands_in("compressed_tensors*.CompressionFormat")
class CompressionFormat(str, Enum):
    dense = "dense"
    sparse_bitmask = "sparse-bitmask"
    sparse_24_bitmask = "sparse-24-bitmask"
    int_quantized = "int-quantized"
    float_quantized = "float-quantized"
    naive_quantized = "naive-quantized"
    pack_quantized = "pack-quantized"
    marlin_24 = "marlin-24"
    mixed_precision = "mixed-precision"
    nvfp4_pack_quantized = "nvfp4-pack-quantized"
    mxfp4_pack_quantized = "mxfp4-pack-quantized"
    mxfp8_quantized = "mxfp8-quantized"


def _strategy_of(group_size: int | None) -> str:
    """Return the strategy of a config that names none. A group size of -1 means a whole channel."""
    if group_size is None:
        return "tensor"
    return "group" if group_size > 0 else "channel"


def _ordering_of(written: Any) -> Any:
    """Return an activation ordering by its current name. Older configs have a boolean, or another word."""
    if not written:
        return None
    return "weight" if written in ("weight", "static") else "group"


@stands_in("compressed_tensors*.QuantizationArgs")
class QuantizationArgs:
    """How the weights, or the activations, of some layers are quantised."""

    def __init__(self, **values: Any) -> None:
        self.num_bits = values.get("num_bits", 8)
        self.type = values.get("type", "int").lower()
        self.symmetric = values.get("symmetric", True)
        self.group_size = values.get("group_size")
        self.strategy = (values.get("strategy") or _strategy_of(self.group_size)).lower()
        self.dynamic = values.get("dynamic", False)
        self.actorder = _ordering_of(values.get("actorder"))
        self.block_structure = values.get("block_structure")
        if isinstance(self.block_structure, str):  # such as "128x128"
            self.block_structure = [int(size) for size in self.block_structure.split("x")]

    @classmethod
    def model_validate(cls, values: dict[str, Any] | None) -> Any:
        if values is None:  # older releases of vllm catch this, for activations that are not quantised
            raise ValueError("the quantisation config lacks the scheme of these tensors")
        return cls(**values)

    parse_obj = model_validate  # its name in pydantic 1

"""Lead vllm's layers to the replaced functions, on the platforms where they would compute with plain torch instead.

A vendor's own subclass of a layer keeps its methods.
"""

import functools
import importlib
import logging
import os
from collections.abc import Callable
from typing import Any

import torch

Kernels = dict[str, Callable[..., Any]]  # the replacements, by the last part of their names in vllm
_WITHOUT_KERNELS = ("forward_oot", "forward_cpu")


def _layer(module: str, name: str) -> Any:
    """Return a layer's class, or None in a vllm that lacks it or cannot import it."""
    try:
        return getattr(importlib.import_module(f"vllm.model_executor.layers.{module}"), name, None)
    except ImportError:
        return None


def _route(layer: Any, method: str, forward: Callable[..., Any]) -> None:
    """Try `forward` before one of a layer's methods. It returns None for a call that it cannot serve."""
    original = getattr(layer, method, None)
    if original is None:
        return

    def routed(self: Any, *arguments: Any, **keywords: Any) -> Any:
        computes_the_same = type(self).forward_native is layer.forward_native
        result = forward(self, *arguments, **keywords) if computes_the_same else None
        return original(self, *arguments, **keywords) if result is None else result

    setattr(layer, method, routed)


@functools.cache
def _warn_of_disabled(name: str) -> None:
    advice = f'add "+{name}" to custom_ops in --compilation-config, or pass --enforce-eager'
    logging.getLogger(__name__).warning(f"vllm has turned {name} off, so its bound kernel will not run; {advice}")


def _warn_if_disabled(layer: Any) -> None:
    """Under Inductor, vllm runs a layer's plain torch code unless it is told otherwise."""
    if not hasattr(layer, "enabled"):
        return
    original = layer.enabled.__func__

    def enabled(cls: Any) -> bool:
        answer = bool(original(cls))
        if not answer:
            _warn_of_disabled(cls.name)
        return answer

    layer.enabled = classmethod(enabled)


def _route_activation(layer: Any, kernel_of: Callable[[Any], Any]) -> None:
    def forward(self: Any, x: torch.Tensor) -> Any:
        kernel = kernel_of(self)
        if kernel is None:
            return None
        out = x.new_empty(*x.shape[:-1], x.shape[-1] // 2)
        kernel(out, x)
        return out

    for method in _WITHOUT_KERNELS:
        _route(layer, method, forward)
    _warn_if_disabled(layer)


def _route_norm(layer: Any, kernels: Kernels) -> None:
    def forward(self: Any, x: torch.Tensor, residual: torch.Tensor | None = None) -> Any:
        kernel = kernels.get("rms_norm" if residual is None else "fused_add_rms_norm")
        weight = self.weight.data if getattr(self, "has_weight", True) else None
        is_special = getattr(self, "variance_size_override", None) or os.environ.get("VLLM_BATCH_INVARIANT") == "1"
        if kernel is None or is_special or (weight is not None and weight.dtype != x.dtype):
            return None
        if residual is None:
            out = x.new_empty(x.shape)
            kernel(out, x, weight, self.variance_epsilon)
            return out
        kernel(x, residual, weight, self.variance_epsilon)
        return x, residual

    for method in _WITHOUT_KERNELS:
        _route(layer, method, forward)
    if hasattr(importlib.import_module(layer.__module__), "ir"):  # there, forward_cuda too may end in plain torch
        _route(layer, "forward_cuda", forward)
    _warn_if_disabled(layer)


def _route_rotary(layer: Any, kernel: Callable[..., Any]) -> None:
    def forward(self: Any, positions: Any, query: Any, key: Any = None, offsets: Any = None) -> Any:
        if offsets is not None:
            return None
        self.cos_sin_cache = self.cos_sin_cache.to(query.device, query.dtype)
        kernel(positions, query, key, self.head_size, self.cos_sin_cache, self.is_neox_style)
        return query, key

    for method in _WITHOUT_KERNELS:
        _route(layer, method, forward)
    _warn_if_disabled(layer)


def route(kernels: Kernels) -> None:
    """Route each layer whose function is among the replacements."""
    if "silu_and_mul" in kernels and (layer := _layer("activation", "SiluAndMul")):
        layer.op = staticmethod(kernels["silu_and_mul"])  # an instance has its own only on some platforms
        _route_activation(layer, lambda _: kernels["silu_and_mul"])
    if kernels.keys() & {"gelu_and_mul", "gelu_tanh_and_mul"} and (layer := _layer("activation", "GeluAndMul")):
        names = {"none": "gelu_and_mul", "tanh": "gelu_tanh_and_mul"}
        _route_activation(layer, lambda self: kernels.get(names[self.approximate]))
    if kernels.keys() & {"rms_norm", "fused_add_rms_norm"} and (layer := _layer("layernorm", "RMSNorm")):
        _route_norm(layer, kernels)
    if "rotary_embedding" in kernels and (layer := _layer("rotary_embedding", "RotaryEmbedding")):
        _route_rotary(layer, kernels["rotary_embedding"])

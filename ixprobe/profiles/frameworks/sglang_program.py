"""How sglang makes and runs a model, with its default settings. `model` follows this file, and never imports it."""

import importlib
from collections.abc import Iterator
from typing import Any

import torch
from config_program import read_config
from ixprobe_model import (
    calls_compiled,
    cannot_tell,
    class_named,
    class_names,
    declared_default,
    is_a,
    only_when,
    stands_in,
    start_computing,
    tensor,
    unknown,
)
from torch_program import call_with, dtype_named, run_the_rest, settings

_MODELS = "sglang.srt.models"
_SETTINGS = ["sglang.srt.server_args", "sglang.srt.arg_groups"]
state: dict[str, Any] = {}


def known_architectures() -> list[str]:
    return list(class_names(_MODELS))


def find_class(architectures: list[str], from_plugins: dict[str, Any]) -> Any:
    for architecture in architectures:
        cls = class_named(_MODELS, architecture)
        if cls:
            return architecture, cls
    cannot_tell(f"sglang has no {architectures[0]} of its own, and will try its Transformers back end")
    return architectures[0], None


def _quantisation(cls: Any) -> Any:
    values = settings["config"].get("quantization_config")
    if not values:
        return None
    methods = importlib.import_module("sglang.srt.layers.quantization")
    name = values["quant_method"]
    overrides = [method.override_quantization_method(values, None) for method in methods.QUANTIZATION_METHODS.values()]
    chosen = next((override for override in overrides if override), name)
    mapping = getattr(cls, "packed_modules_mapping", {})
    return methods.get_quantization_config(chosen).from_config({**values, "packed_modules_mapping": mapping})


def make_model(cls: Any) -> Any:
    config = state["config"] = read_config(settings["config"])
    saved = torch.float16 if config.dtype in (None, torch.float32) else config.dtype
    settings["dtype"] = saved if settings["dtype"] == "auto" else dtype_named(settings["dtype"])
    model = cls(config=config, quant_config=_quantisation(cls))
    for layer in model.modules():
        method = getattr(layer, "quant_method", None)
        if method is not None and hasattr(method, "process_weights_after_loading"):
            method.process_weights_after_loading(layer)
    return model


def run_model(model: Any) -> None:
    start_computing()
    only_when("", lambda: call_with(model.forward, {}))
    run_the_rest(model)


def operations_of(model: Any) -> Iterator[Any]:
    """Yield the operations of `verify` that the model computes, with their sizes."""
    dtype = settings["dtype"]
    for layer in model.modules():
        if is_a(layer, "RMSNorm"):
            yield "rms_norm", {"dtype": dtype, "hidden": layer.hidden_size}, True
        elif is_a(layer, "RadixAttention"):
            heads = {"heads": layer.tp_q_head_num, "kv_heads": layer.tp_k_head_num, "head_size": layer.head_dim}
            yield "attention", {"dtype": dtype, **heads}, True
        elif is_a(layer, "LinearBase") and is_a(layer.quant_method, "UnquantizedLinearMethod"):
            yield "linear", {"dtype": dtype, "hidden": layer.input_size, "outputs": layer.output_size}, True


class _Settings:
    """The server's settings, or a group of them. Each has its declared default."""

    def __getattr__(self, name: str) -> Any:
        found = declared_default(_SETTINGS, name)
        return found[0] if found else self


class _Group:
    rank = rank_in_group = local_rank = 0
    is_first_rank = is_last_rank = True

    def __init__(self, size: int) -> None:
        self.world_size = size

    def __getattr__(self, name: str) -> Any:
        return unknown()


class _Parallelism(_Settings):
    """The processes, as the first one sees them. Only tensors are split among them."""

    def __getattr__(self, name: str) -> Any:
        size = settings["tensor_parallel"] if "tp_" in name or name.startswith("world") else 1
        if name.endswith("_group"):
            return _Group(size)
        if name.endswith("_rank"):
            return 0
        return size if name.endswith("_size") else super().__getattr__(name)


@stands_in("runtime_context.get_parallel")
def parallelism() -> _Parallelism:
    return _Parallelism()


@stands_in("parallel_state.get_tp_group", "parallel_state.get_*_tp_group")
def tensor_parallel_group() -> _Group:
    return _Group(settings["tensor_parallel"])


@stands_in("parallel_state.get_*_group")
def single_process_group() -> _Group:
    return _Group(1)


@stands_in(
    "runtime_context.get_exec",
    "runtime_context.get_model",
    "runtime_context.get_device",
    "runtime_context.get_schedule",
    "runtime_context.get_memory",
    "runtime_context.get_spec",
    "runtime_context.get_lora",
    "runtime_context.get_mm",
    "runtime_context.get_disagg",
    "runtime_context.get_serving",
    "runtime_context.get_observability",
    "get_server_args",
    "get_global_server_args",
)
def server_settings() -> _Settings:
    return _Settings()


@stands_in("environ.EnvField.get")
def variable(field: Any) -> Any:
    return field.default() if callable(field.default) else field.default


@stands_in("environ.EnvField.is_set", "*Platform*.is_out_of_tree")
def no(*_: Any) -> bool:
    return False


@stands_in("fused_op._oot_dispatch_key", "set_weight_attrs", "PPMissingLayer")
def nothing(*_: Any, **__: Any) -> None:
    return None


@stands_in("*.parameter.*Parameter")
def parameter(*_: Any, **__: Any) -> Any:
    return tensor()


class _CompiledModule:
    def __getattr__(self, name: str) -> Any:
        return lambda *_, **__: calls_compiled(f"jit::{name}")


@stands_in("sglang.*.load_jit")
def compile_at_first_use(*_: Any, **__: Any) -> _CompiledModule:
    return _CompiledModule()

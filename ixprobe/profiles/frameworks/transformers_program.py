"""How transformers makes and runs a model. `model` follows this file, and never imports it."""

import importlib.util
from collections.abc import Iterator
from typing import Any

import torch
from config_program import read_config
from ixprobe_model import (
    cannot_tell,
    class_named,
    class_names,
    is_a,
    only_when,
    plain_because,
    refuse,
    stands_in,
    start_computing,
    tensor,
)
from torch_program import call_with, dtype_named, run_the_rest, settings

_MODELS = "transformers.models"
state: dict[str, Any] = {}


def known_architectures() -> list[str]:
    return [name for name in class_names(_MODELS) if "For" in name or name.endswith("Model")]


def find_class(architectures: list[str], from_plugins: dict[str, Any]) -> Any:
    for architecture in architectures:
        cls = class_named(_MODELS, architecture)
        if cls:
            return architecture, cls
    if "auto_map" in settings["config"]:
        cannot_tell("its class is in the model's own code, which is not read")
    else:
        refuse(f"this transformers has no {architectures[0]}", "use a newer transformers")
    return architectures[0], None


def _configs_in(config: Any) -> Iterator[Any]:
    yield config
    for value in vars(config).values():
        if is_a(value, "Config"):
            yield from _configs_in(value)


def make_model(cls: Any) -> Any:
    config = state["config"] = read_config(settings["config"])
    is_given = settings["dtype"] != "auto"
    settings["dtype"] = dtype_named(settings["dtype"]) if is_given else config.dtype or torch.float32
    if "quantization_config" in settings["config"]:
        cannot_tell("its quantiser swaps the linear layers while it loads the weights, which is not followed")
    if settings["tensor_parallel"] > 1:
        cannot_tell("its plan for tensor parallelism is not followed")
    return cls(config)


def run_model(model: Any) -> None:
    start_computing()
    known = {"input_ids": tensor(), "use_cache": False}
    only_when("", lambda: call_with(model.forward, known))
    run_the_rest(model)


def operations_of(model: Any) -> Iterator[Any]:
    """Yield the operations of `verify` that the model computes. transformers has no kernels of its own for them."""
    text = state["config"].get_text_config()
    dtype = settings["dtype"]
    for layer in model.modules():
        if type(layer).__name__.endswith("RMSNorm"):
            yield "rms_norm", {"dtype": dtype, "hidden": text.hidden_size}, True
        elif hasattr(layer, "q_proj") and hasattr(layer, "head_dim"):
            heads = {"heads": text.num_attention_heads, "kv_heads": getattr(text, "num_key_value_heads", None)}
            yield "attention", {"dtype": dtype, "head_size": layer.head_dim, **heads}, True


@stands_in("modeling_utils.PreTrainedModel.__init__")
def start_model(model: Any, config: Any, *_: Any, **__: Any) -> None:
    """Choose the default attention, which is sdpa unless the class says that it cannot."""
    model.config = config
    for part in _configs_in(config):
        part._attn_implementation = "sdpa" if model._supports_sdpa else "eager"


@stands_in("modeling_utils.PreTrainedModel._from_config")
def from_config(cls: Any, config: Any, **_: Any) -> Any:
    return cls(config)


@stands_in("auto_factory._BaseAutoModelClass.from_config")
def from_any_config(cls: Any, config: Any, **_: Any) -> Any:
    """Make the model that is named after a config's class, as the tables of the Auto classes do."""
    stem = type(config).__name__.removesuffix("Config")
    found = class_named(_MODELS, stem + ("ForCausalLM" if cls.__name__ == "AutoModelForCausalLM" else "Model"))
    return found(config) if found else cannot_tell(f"the model of a {stem}Config inside this one was not found")


@stands_in("modeling_utils.PreTrainedModel.post_init", "transformers.masking_utils.create_*", "logging.get_logger")
def skipped(*_: Any, **__: Any) -> Any:
    return tensor()


@stands_in("modeling_layers.GradientCheckpointingLayer.__call__")
def call_block(layer: Any, *arguments: Any, **keywords: Any) -> Any:
    return layer.forward(*arguments, **keywords)


@stands_in("GeneralInterface.get_interface", "AttentionInterface.get_interface")
def attention_function(_: Any, name: str, default: Any) -> Any:
    def eager(*arguments: Any, **keywords: Any) -> Any:
        plain_because("eager attention, since the model does not support sdpa")
        return default(*arguments, **keywords)

    from transformers.integrations.sdpa_attention import sdpa_attention_forward

    return sdpa_attention_forward if name == "sdpa" else eager


@stands_in("use_kernel_func_from_hub_with_fallback")
def with_fallback(func_name: str, package: str, internal_path: Any = None) -> Any:
    def decorate(torch_function: Any) -> Any:
        def choose(*arguments: Any, **keywords: Any) -> Any:
            if importlib.util.find_spec(package):
                return getattr(importlib.import_module(package), func_name)(*arguments, **keywords)
            plain_because(f"{package} is not installed")
            return torch_function(*arguments, **keywords)

        return choose

    return decorate


@stands_in("activations.ClassInstantier")
def activations(classes: dict[str, Any]) -> Any:
    return _Activations(classes)


class _Activations:
    def __init__(self, classes: dict[str, Any]) -> None:
        self._classes = classes

    def __getitem__(self, name: str) -> Any:
        entry = self._classes[name]
        return entry[0](**entry[1]) if isinstance(entry, tuple) else entry()

    def __contains__(self, name: str) -> bool:
        return name in self._classes


@stands_in("generic.ModelOutput")
class Output:
    def __getitem__(self, _: Any) -> Any:
        return tensor()


@stands_in("import_utils.is_torch_available")
def has_torch() -> bool:
    return True


@stands_in("auto_factory.auto_class_update")
def unchanged(cls: Any, *_: Any, **__: Any) -> Any:
    return cls


@stands_in("use_experts_implementation")
def with_grouped_experts(cls: Any = None, **_: Any) -> Any:
    """By default, such a class runs all its experts in one grouped matrix product."""

    def forward(experts: Any, *_: Any, **__: Any) -> Any:
        if hasattr(experts, "act_fn"):
            experts.act_fn(tensor())
        return torch.nn.functional.grouped_mm(tensor())

    if cls is None:
        return with_grouped_experts
    cls.forward = forward
    return cls

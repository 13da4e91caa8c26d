"""How vllm makes and runs a model, as with --enforce-eager. `model` follows this file, and never imports it.

It calls vllm's own code for every choice. The stand-ins replace only what needs a network, processes or a device.
"""

import copy
import importlib.util
from collections.abc import Iterator
from typing import Any

from config_program import read_config
from ixprobe_model import (
    attempt,
    cannot_tell,
    is_a,
    only_when,
    parameters_of,
    refuse,
    stands_in,
    start_computing,
    tensor,
    unknown,
    value_of,
)
from torch_program import call_with, get_default_dtype, run_the_rest, settings
from vllm import config as configs
from vllm.model_executor.models import registry
from vllm_outline_program import OUTLINED, make_outline, run_outline

state: dict[str, Any] = {}


def _base_architecture(architecture: str) -> str:
    """Return the listed architecture that vllm converts for this one's task, if it converts models."""
    if architecture in registry._VLLM_MODELS:
        return architecture
    defaults = getattr(getattr(configs, "model", None), "iter_architecture_defaults", None)
    suffixes = [suffix for suffix, _ in defaults()] if defaults else []
    for suffix in suffixes:
        for other in suffixes if architecture.endswith(suffix) else []:
            if architecture.replace(suffix, other) in registry._VLLM_MODELS:
                return architecture.replace(suffix, other)
    return architecture


def _has_attention_among_its_layers() -> bool:
    """Tell whether this release has `Attention` where the outline of its Transformers back end looks for it."""
    return importlib.util.find_spec("vllm.model_executor.layers.attention") is not None


def _listed_class(architecture: str) -> Any:
    module, name = registry._VLLM_MODELS[architecture]
    if not isinstance(module, str) or not isinstance(name, str):
        return cannot_tell("the report lacks vllm's table of models, since an earlier ixprobe made it; scan again")
    if module == "transformers" and not (name in OUTLINED and _has_attention_among_its_layers()):
        return cannot_tell(f"vllm serves {architecture} through its Transformers back end, which is not followed")
    package = "" if module.startswith("vllm.") else "vllm.model_executor.models."
    return getattr(importlib.import_module(package + module), name)


def _explain_absence(architecture: str) -> None:
    last_version = getattr(registry, "_PREVIOUSLY_SUPPORTED_MODELS", {}).get(architecture)
    if architecture in getattr(registry, "_OOT_SUPPORTED_MODELS", {}):
        refuse(f"{architecture} has moved from vllm to a plug-in", "install that plug-in; vllm's own error names it")
    elif last_version:
        refuse(f"this vllm no longer has {architecture}", f"use vllm {last_version} or earlier")
    elif hasattr(registry, "_TRANSFORMERS_BACKEND_MODELS") or hasattr(registry, "_TRANSFORMERS_MODELS"):
        cannot_tell(f"vllm has no {architecture} of its own, and will try its Transformers back end")
    else:
        refuse(f"this vllm has no {architecture}", "use a newer vllm, or a plug-in that adds it")


def known_architectures() -> list[str]:
    return list(registry._VLLM_MODELS)


def find_class(architectures: list[str], from_plugins: dict[str, Any]) -> Any:
    """Return the first of a config's architectures that can be served, with its class."""
    for architecture in architectures:
        if architecture in from_plugins:
            return architecture, from_plugins[architecture]
        if _base_architecture(architecture) in registry._VLLM_MODELS:
            return architecture, _listed_class(_base_architecture(architecture))
    _explain_absence(architectures[0])
    return architectures[0], None


def _make(cls: Any, **known: Any) -> Any:
    """Call a class with those of the known values that it takes. Their names differ between releases."""
    return cls(**{name: value for name, value in known.items() if name in parameters_of(cls)})


def _has_v0_engine() -> bool:
    return importlib.util.find_spec("vllm.worker.cache_engine") is not None


def _choose_engine(model_config: Any) -> None:
    """Select the V0 engine for a model that the V1 engine does not support, in a release that has both."""
    from vllm import envs

    if not hasattr(envs, "set_vllm_use_v1") or not _has_v0_engine():
        return
    from vllm.engine.arg_utils import EngineArgs

    if not envs.is_set("VLLM_USE_V1") and EngineArgs()._is_v1_supported_oracle(model_config) is False:
        envs.VLLM_USE_V1 = False


def _make_configs() -> dict[str, Any]:
    model = _make(
        configs.ModelConfig,
        model="model",
        task="auto",
        tokenizer="model",
        tokenizer_mode="auto",
        trust_remote_code=True,
        dtype=settings["dtype"],
        seed=0,
        enforce_eager=True,
    )
    state["model_config"] = model
    settings["dtype"] = model.dtype
    size = settings["tensor_parallel"]
    parallel = _make(configs.ParallelConfig, pipeline_parallel_size=1, tensor_parallel_size=size, world_size=size)
    state["parallel_config"] = parallel
    if hasattr(parallel, "eplb_config"):
        parallel.eplb_config.num_redundant_experts = 0
    _choose_engine(model)
    attempt(lambda: model.verify_with_parallel_config(parallel))
    cache = _make(
        configs.CacheConfig,
        block_size=16,
        gpu_memory_utilization=0.9,
        swap_space=4,
        cache_dtype="auto",
        is_attention_free=model.is_attention_free,
        sliding_window=None if _has_windows_by_layer(model.hf_text_config) else model.get_sliding_window(),
    )
    cache.user_specified_block_size = False
    return {"model_config": model, "parallel_config": parallel, "cache_config": cache}


def _has_windows_by_layer(config: Any) -> bool:
    return len(set(getattr(config, "layer_types", None) or [])) > 1


def _make_from_one_config(cls: Any, parts: dict[str, Any]) -> Any:
    whole = state["config"] = configs.VllmConfig(**parts)
    if whole.compilation_config is None:  # in these releases, it comes from `__post_init__`
        whole.compilation_config = configs.CompilationConfig()
        whole.compilation_config.static_forward_context = {}
    for name in ("level", "mode"):  # in eager mode, `__post_init__` turns compilation off
        if name in vars(whole.compilation_config):
            setattr(whole.compilation_config, name, 0)
    if hasattr(whole, "try_verify_and_update_config"):
        whole.try_verify_and_update_config()
    whole.quant_config = configs.VllmConfig._get_quantization_config(whole.model_config, whole.load_config)
    if hasattr(cls, "packed_modules_mapping") and whole.quant_config:
        whole.quant_config.packed_modules_mapping = cls.packed_modules_mapping
    if cls.__name__ in OUTLINED:
        return make_outline(cls, whole)
    known = {**vars(whole), "vllm_config": whole, "config": whole.model_config.hf_config, "prefix": ""}
    return _make(cls, **known)


def _make_from_several_configs(parts: dict[str, Any]) -> Any:
    """Make a model as releases before 0.6.4 do."""
    from vllm.model_executor.model_loader import loader

    return loader._initialize_model(parts["model_config"], unknown(), None, parts["cache_config"], unknown())


def make_model(cls: Any) -> Any:
    state["class"] = cls
    parts = _make_configs()
    model = _make_from_one_config(cls, parts) if hasattr(configs, "VllmConfig") else _make_from_several_configs(parts)
    for layer in model.modules():
        method = getattr(layer, "quant_method", None)
        if method is not None and hasattr(method, "process_weights_after_loading"):
            method.process_weights_after_loading(layer)
    for layer in model.modules():
        if hasattr(layer, "impl") and hasattr(layer, "process_weights_after_loading"):
            layer.process_weights_after_loading(get_default_dtype())
    return model


def _move_cache_blocks() -> None:
    """Follow what the scheduler of vllm's first engine asks of the attention back end for some requests."""
    from vllm.attention import selector

    config = state["model_config"]
    facts = {
        "head_size": config.get_head_size(),
        "sliding_window": config.get_sliding_window(),
        "dtype": config.dtype,
        "kv_cache_dtype": "auto",
        "block_size": 16,
        "is_attention_free": config.is_attention_free,
    }
    back_end = call_with(selector.get_attn_backend, facts)
    only_when("a request is swapped out to the host", lambda: call_with(back_end.swap_blocks, {}))
    only_when("a prompt has several samples", lambda: call_with(back_end.copy_blocks, {}))


def run_model(model: Any) -> None:
    start_computing()
    if type(model).__name__ in OUTLINED:
        run_outline(model)
        return
    known = {"intermediate_tensors": None, "inputs_embeds": None}
    only_when("", lambda: call_with(model.forward, known))
    if hasattr(model, "compute_logits"):
        only_when("", lambda: call_with(model.compute_logits, {}))
    run_the_rest(model)
    if _has_v0_engine():
        _move_cache_blocks()


def _attention_operations(layer: Any, dtype: Any) -> Iterator[Any]:
    back_end = layer.impl
    cache = {"dtype": dtype, "kv_heads": back_end.num_kv_heads, "head_size": back_end.head_size}
    for operation in ("attention", "paged_attention"):
        yield operation, {**cache, "heads": back_end.num_heads}, True
    yield "reshape_and_cache", cache, True


def _expert_operations(layer: Any, dtype: Any) -> Iterator[Any]:
    config = getattr(layer, "moe_config", layer)
    k = getattr(layer, "top_k", None) or config.experts_per_token
    routing = {"experts": config.num_experts, "k": k}
    yield "topk_softmax", {"dtype": dtype, **routing}, False
    yield "moe_align_block_size", routing, False
    # All the experts of a real model would not fit in memory beside the reference's copy.
    few = {"dtype": dtype, "hidden": state["model_config"].get_hidden_size(), "experts": k, "k": k}
    yield "moe_block_gemm", {**few, "outputs": config.intermediate_size_per_partition}, False
    yield "fused_moe", {**few, "intermediate": config.intermediate_size_per_partition}, True


def _activation_of(layer: Any) -> str | None:
    if is_a(layer, "GeluAndMul"):
        return "gelu_and_mul" if layer.approximate == "none" else "gelu_tanh_and_mul"
    return "silu_and_mul" if is_a(layer, "SiluAndMul") else None


def operations_of(model: Any) -> Iterator[Any]:
    """Yield each operation that a layer computes, with its sizes and whether it counts even if no kernel is called."""
    dtype = get_default_dtype()
    config = state["model_config"]
    for layer in model.modules():
        if is_a(layer, "RMSNorm"):
            sizes = {"dtype": dtype, "hidden": getattr(layer, "hidden_size", config.get_hidden_size())}
            yield "rms_norm", sizes, True
            yield "fused_add_rms_norm", {"dtype": dtype, "hidden": config.get_hidden_size()}, False
        elif is_a(layer, "RotaryEmbedding"):
            heads = config.get_num_attention_heads(state["parallel_config"])
            kv_heads = config.get_num_kv_heads(state["parallel_config"])
            sizes = {"dtype": dtype, "head_size": layer.head_size, "heads": heads, "kv_heads": kv_heads}
            yield "rotary_embedding", sizes, True
        elif is_a(layer, "Attention") and hasattr(layer, "impl"):
            yield from _attention_operations(layer, dtype)
        elif is_a(layer, "LinearBase") and is_a(layer.quant_method, "UnquantizedLinearMethod"):
            yield "linear", {"dtype": dtype, "hidden": layer.input_size, "outputs": layer.output_size}, True
        elif is_a(layer, "FusedMoE") or is_a(layer, "RoutedExperts"):
            yield from _expert_operations(layer, dtype)
        for child in layer.children():
            if _activation_of(child):
                widths = [part.input_size for part in layer.children() if is_a(part, "RowParallelLinear")]
                yield _activation_of(child), {"dtype": dtype, "hidden": widths[0] if widths else None}, True


# The hub and the model's folder.


@stands_in("transformers_utils.config.get_config")
def get_config(*_: Any, **__: Any) -> Any:
    from vllm.transformers_utils import config as reading

    config = read_config(settings["config"])
    # Our configs behave as those of transformers 5, so vllm is to patch them as such, whichever release is installed.
    reading.version, reading.Version = (lambda _: "5.0.0"), str
    for patch in ("patch_rope_parameters", "patch_rope_scaling"):
        if hasattr(reading, patch):
            getattr(reading, patch)(config)
            getattr(reading, patch)(config.get_text_config())
    return config


@stands_in(
    "get_pooling_config",
    "get_sentence_transformer_tokenizer_config",
    "try_get_*",
    "resolve_revision",
    "get_hf_file_to_dict",
    "maybe_pull_model_tokenizer_for_*",
    "maybe_update_config",
    "config*.VllmConfig.__post_init__",
    "config*.ParallelConfig.__post_init__",
    "config*.DeviceConfig.__post_init__",
    "config*.SchedulerConfig.__post_init__",
    "config*.CompilationConfig.__post_init__",
    "warn*_once",
    "PPMissingLayer",
    "jit_warmup._trace_*",
    "jit_warmup.*.register_warmup",
    "config*.ParallelConfig._verify_args",
    "HybridAttentionMambaModelConfig.verify_and_update_config",
    "import_kernels",
    "set_weight_attrs",
)
def nothing(*_: Any, **__: Any) -> None:
    return None


@stands_in("get_hf_image_processor_config", "get_safetensors_params_metadata")
def no_entries(*_: Any, **__: Any) -> dict[str, Any]:
    return {}


@stands_in("maybe_model_redirect")
def same_model(model: Any) -> Any:
    return model


@stands_in(
    "vllm.logger.init_logger", "_get_and_verify_max_len", "vllm.*.cached_*_from_config", "*.parameter.*Parameter"
)
def some_data(*_: Any, **__: Any) -> Any:
    return tensor()


@stands_in("LazyLoader")
def lazy_module(local_name: str, parent_module_globals: Any, name: str) -> Any:
    return importlib.import_module(name)


@value_of("triton_utils.importing.HAS_TRITON")
def has_triton() -> Any:
    """vllm also asks for Triton's driver, which only a host with a device has."""
    return importlib.util.find_spec("triton") is not None


@stands_in("is_gguf", "check_gguf_file", "is_remote_gguf", "is_s3", "is_runai_obj_uri", "file_or_path_exists", "in_wsl")
def no(*_: Any, **__: Any) -> bool:
    return False


# The registry, which would import the class in another process.


@stands_in("registry._LazyRegisteredModel.inspect_model_cls", "registry._try_inspect_model_cls")
def inspect_model_class(*_: Any, **__: Any) -> Any:
    return registry._ModelInfo.from_model_cls(state["class"])


@stands_in("registry._ModelRegistry.inspect_model_cls")
def inspect_architectures(_: Any, architectures: Any, *__: Any, **___: Any) -> Any:
    if "info" not in state:
        state["info"] = inspect_model_class()
    is_paired = "architecture" in parameters_of(registry._ModelInfo)
    return (state["info"], settings["architecture"]) if is_paired else state["info"]


@stands_in("registry._ModelRegistry.resolve_model_cls")
def resolve_architectures(_: Any, architectures: Any, *__: Any, **___: Any) -> Any:
    if not architectures:
        return cannot_tell("the config does not name the class of a model inside this one"), None
    if settings["architecture"] in architectures:
        return state["class"], settings["architecture"]
    architecture, cls = find_class(architectures, {})  # such as the language model inside a multimodal one
    return cls, architecture


@stands_in("VllmConfig.with_hf_config")
def with_config(whole: Any, config: Any, architectures: Any = None) -> Any:
    """Return the configs for the language model inside a multimodal one."""
    wanted = config.model_type.removesuffix("_text").replace("_", "") + "forcausallm"
    named_after_it = [name for name in registry._VLLM_MODELS if name.lower().replace("_", "") == wanted]
    config.architectures = architectures or config.architectures or named_after_it
    if hasattr(whole.model_config.hf_config, "tie_word_embeddings"):
        config.get_text_config().tie_word_embeddings = whole.model_config.hf_config.tie_word_embeddings
    inner = copy.copy(whole)
    inner.model_config = copy.copy(whole.model_config)
    inner.model_config.hf_config = config
    inner.model_config.hf_text_config = config.get_text_config()
    inner.model_config.model_arch_config = inner.model_config.get_model_arch_config()
    return inner


@stands_in("model_loader.utils.initialize_model")
def make_inner_model(vllm_config: Any, prefix: str = "", model_class: Any = None, **_: Any) -> Any:
    cls = model_class or resolve_architectures(None, vllm_config.model_config.hf_config.architectures)[0]
    return cls(vllm_config=vllm_config, prefix=prefix)


@stands_in(
    "interfaces_base.is_vllm_model",
    "CustomOp.enabled",
    "CustomOp.default_on",
    "model_parallel_is_initialized",
    "_supports_multimodal_for_mm_prefix",
)
def yes(*_: Any, **__: Any) -> bool:
    return True


@stands_in("interfaces_base.is_text_generation_model")
def is_text_generation_model(model: Any) -> bool:
    return hasattr(model, "compute_logits")


@stands_in("supports_kw")
def supports_keyword(function: Any, kw_name: str, **_: Any) -> bool:
    return kw_name in parameters_of(function)


# The process's state.


@stands_in("get_current_vllm_config", "get_current_vllm_config_or_none")
def get_current_config() -> Any:
    return state.get("config")


class _Group:
    """A group of processes, as its first one sees it. Communication is not followed."""

    rank = rank_in_group = local_rank = 0
    is_first_rank = is_last_rank = True

    def __init__(self, size: int) -> None:
        self.world_size = size
        self.device_group = self.cpu_group = self

    def size(self) -> int:
        return self.world_size

    def __getattr__(self, name: str) -> Any:
        return unknown()


@stands_in("parallel_state.get_tp_group", "parallel_state.get_e[pt]*_group", "parallel_state.get_world_group")
def tensor_parallel_group() -> _Group:
    return _Group(settings["tensor_parallel"])


@stands_in("parallel_state.get_*_group")
def single_process_group() -> _Group:
    return _Group(1)


class _ForwardContext:
    dp_metadata = ubatch_slices = all_moe_layers = None
    virtual_engine = 0

    def __init__(self) -> None:
        if "config" in state:
            self.no_compile_layers = self.attn_layers = state["config"].compilation_config.static_forward_context

    def __getattr__(self, name: str) -> Any:
        return unknown()


@stands_in("forward_context.get_forward_context")
def get_forward_context() -> _ForwardContext:
    return _ForwardContext()


@stands_in("forward_context.is_forward_context_available")
def has_forward_context() -> bool:
    return True


# The device.


@value_of("_core_ext.core_C_available", "torch_utils.HAS_OPAQUE_TYPE", "torch_utils._USE_LAYERNAME")
def takes_the_python_way() -> bool:
    """Where vllm has a compiled and a Python form of one type, the Python form is followed."""
    return False


@stands_in("*Platform*.get_device_capability")
def get_device_capability(*_: Any, **__: Any) -> Any:
    from vllm.platforms.interface import DeviceCapability

    return DeviceCapability(*settings["capability"]) if settings["capability"] else None


@stands_in("*Platform*.get_device_name", "*Platform*.get_device_total_memory", "*Platform*.num_compute_units")
def device_fact(*_: Any, **__: Any) -> Any:
    return tensor()

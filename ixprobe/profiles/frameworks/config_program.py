"""A model's config as transformers presents it. `model` follows this file, and never imports it."""

from typing import Any

from ixprobe_model import cannot_tell, config_class, stands_in, unknown, value_of
from torch_program import dtype_named

_PLAIN_DICTS = ("quantization_config", "compression_config", "dual_chunk_attention_config", "per_layer_config")
_TEXT_CONFIGS = ("text_config", "decoder", "generator", "text_encoder")
# transformers 4 sets these on every config, and transformers 5 only where a class declares them.
_ON_EVERY_OLD_CONFIG = (
    "tie_word_embeddings",
    "tie_encoder_decoder",
    "add_cross_attention",
    "cross_attention_hidden_size",
    "is_decoder",
    "decoder_start_token_id",
    "sep_token_id",
    "use_return_dict",
    "pruned_heads",
    "torchscript",
)
# Where the config's class was not scanned: the usual name of a value, with those that configs have in its place.
_SPELLINGS = {
    "hidden_size": ["n_embd", "n_embed", "d_model", "dim"],
    "num_attention_heads": ["n_head", "n_heads", "num_heads", "attention_heads", "encoder_attention_heads"],
    "num_hidden_layers": ["n_layer", "n_layers", "num_layers", "encoder_layers"],
    "max_position_embeddings": ["n_positions", "max_seq_len", "seq_length"],
    "num_experts": ["num_local_experts"],
    "num_local_experts": ["num_experts"],
    "hidden_activation": ["hidden_act"],
    "num_key_value_heads": ["num_kv_heads", "n_head_kv", "num_attention_heads"],
}
# There too: the keys that are left out when they have these values, and that no class gives another default.
_USUAL_DEFAULTS = {
    "mlp_only_layers": [],
    "decoder_sparse_step": 1,
    "attention_bias": False,
    "mlp_bias": False,
    "tie_word_embeddings": True,
}


@stands_in("PretrainedConfig", "PreTrainedConfig")
class Config:
    attribute_map: dict[str, str] = {}  # noqa: RUF012
    sub_configs_defaults: dict[str, Any] = {}  # noqa: RUF012
    default_theta = 10000.0
    sub_configs: dict[str, Any] = {}  # noqa: RUF012
    architectures = dtype = pad_token_id = bos_token_id = eos_token_id = problem_type = id2label = None
    is_encoder_decoder = output_attentions = output_hidden_states = is_heterogeneous = False
    model_type = _name_or_path = name_or_path = ""
    chunk_size_feed_forward = 0
    num_labels = 2
    return_dict = True
    _attn_implementation = _experts_implementation = None

    def __init__(self, **values: Any) -> None:
        declared = [name for name in values if hasattr(type(self), name)]
        for name in declared:
            setattr(self, name, values.pop(name))
        self.__post_init__(**values)

    def __post_init__(self, **values: Any) -> None:
        for name, specification in self.sub_configs_defaults.items():
            given = getattr(self, name)
            if isinstance(specification, type) and not isinstance(given, Config):
                setattr(self, name, specification(**(given or {})))
            elif not isinstance(specification, type) and (given is not None or not specification.optional):
                setattr(self, name, specification.create_subconfig(name, given)[0])
        for name, value in {**vars(self), **values}.items():
            is_a_config = isinstance(value, dict) and name.endswith("_config") and name not in _PLAIN_DICTS
            setattr(self, self.attribute_map.get(name, name), read_config(value) if is_a_config else value)
        self.dtype = self.torch_dtype = dtype_named(self.dtype or values.get("torch_dtype"))
        self.convert_rope_params_to_dict(**values)

    def convert_rope_params_to_dict(self, **values: Any) -> Any:
        self.standardize_rope_params()
        return values

    def __getattr__(self, name: str) -> Any:
        if name in self.attribute_map:
            return getattr(self, self.attribute_map[name])
        raise AttributeError(name)

    def __failed_read__(self, name: str) -> None:
        if name not in _ON_EVERY_OLD_CONFIG:
            cannot_tell(f"the stack reads the key {name}, which neither the config nor its class has")

    def standardize_rope_params(self) -> None:
        """Gather the older keys of the rotary embedding in `rope_parameters`."""
        own = vars(self)
        has_rope = hasattr(type(self), "rope_parameters") or "rope_theta" in own or "rope_scaling" in own
        parameters = own.get("rope_parameters") or own.get("rope_scaling") or {}
        is_by_layer_type = any(isinstance(value, dict) for value in parameters.values())
        if (parameters or has_rope) and not is_by_layer_type:
            self.rope_parameters = {
                "rope_type": parameters.get("type", "default"),
                "rope_theta": own.get("rope_theta", self.default_theta),
                **parameters,
            }
            if "partial_rotary_factor" in own:
                self.rope_parameters["partial_rotary_factor"] = own["partial_rotary_factor"]

    def validate_rope(self, *_: Any, **__: Any) -> None:
        pass

    def get_text_config(self, *_: Any, **__: Any) -> Any:
        if hasattr(self, "thinker_config"):
            return self.thinker_config.get_text_config()
        nested = [getattr(self, name, None) for name in _TEXT_CONFIGS]
        return next((config for config in nested if isinstance(config, Config)), self)

    @classmethod
    def from_dict(cls, values: dict[str, Any], **_: Any) -> Any:
        return cls(**values)

    def update(self, values: dict[str, Any]) -> None:
        for name, value in values.items():
            setattr(self, name, value)

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))


class UnreadConfig(Config):
    """A config whose class was not scanned, so that the default of an absent key is mostly not known."""

    def __post_init__(self, **values: Any) -> None:
        super().__post_init__(**values)
        if "vocab_size" in values and "rope_parameters" not in vars(self) and "layer_norm_eps" not in values:
            self.rope_parameters = {"rope_type": "default", "rope_theta": 10000.0}

    def __getattr__(self, name: str) -> Any:
        own = vars(self)
        for spelling in _SPELLINGS.get(name, []):
            if spelling in own:
                return own[spelling]
        if name in _USUAL_DEFAULTS:
            return _USUAL_DEFAULTS[name]
        raise AttributeError(name)

    def __failed_read__(self, name: str) -> None:
        """The class may well have a default, so the value is only unknown."""

    def __is_instance_of__(self, dotted: str) -> Any:
        """Judge by the names: `clip_vision_model` is a CLIPVisionConfig, and no SiglipVisionConfig."""
        wanted = dotted.rpartition(".")[2].lower().replace("_", "")
        own = self.model_type.removesuffix("_model").replace("_", "").replace("-", "")
        if wanted == own + "config":
            return True
        return unknown() if wanted.endswith("config") and wanted[:3] == own[:3] else False


def read_config(values: dict[str, Any]) -> Any:
    cls = config_class(values.get("model_type")) or UnreadConfig
    is_flat = "text_config" not in values and "num_attention_heads" in values
    if is_flat and "text_config" in cls.sub_configs_defaults:  # as it was saved before its class had that part
        own = ("model_type", "architectures", *cls.sub_configs_defaults)
        values = {**values, "text_config": {name: value for name, value in values.items() if name not in own}}
    config = cls(**values)
    config.model_type = values.get("model_type", config.model_type)
    if hasattr(cls, "validate_architecture"):  # a decorator of the class calls it
        config.validate_architecture()
    return config


@stands_in("AutoConfig.for_model")
def config_of_type(_: Any, model_type: str, **values: Any) -> Any:
    return read_config({**values, "model_type": model_type})


class _ConfigClasses:
    def __getitem__(self, model_type: str) -> Any:
        return config_class(model_type) or UnreadConfig

    def __contains__(self, model_type: str) -> Any:
        return True if config_class(model_type) else unknown()


@value_of("transformers.CONFIG_MAPPING", "transformers.*.CONFIG_MAPPING")
def config_classes() -> Any:
    return _ConfigClasses()

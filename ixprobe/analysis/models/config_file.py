"""Find and read a model's config.json."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ixprobe.support import limits
from ixprobe.support.errors import InputError
from ixprobe.support.text import read_user_text, some

FILE_NAME = "config.json"
_MOST_BYTES = 16 * limits.MIB
_MOST_LAYERS = 1000
_LAYER_COUNTS = ("num_hidden_layers", "n_layer", "n_layers", "num_layers", "depth")
_SIZES = ("hidden_size", "intermediate_size", "vocab_size", "head_dim", "num_attention_heads", "num_key_value_heads")
# Older quantised models keep this part of their config in a file of its own, named after the method or the tool.
_QUANTISATION_FILES = {"quantize_config.json": "gptq", "quant_config.json": "awq"}


@dataclass(frozen=True)
class ModelConfig:
    path: Path
    values: dict[str, Any]
    architectures: list[str]


def _in_hub_cache(folder: Path) -> Path | None:
    """Return the config in a `models--ORG--NAME` folder of Hugging Face's cache: main's, or else the only one."""
    main = folder / "refs/main"
    if main.is_file():
        config = folder / "snapshots" / Path(read_user_text(main).strip()).name / FILE_NAME
        if config.is_file():
            return config
    configs = sorted(
        folder.glob(f"snapshots/*/{FILE_NAME}") if folder.name != "snapshots" else folder.glob(f"*/{FILE_NAME}")
    )
    if len(configs) > 1:
        raise InputError(f"{folder} holds several revisions; name one of {some([str(one.parent) for one in configs])}")
    return configs[0] if configs else None


def locate(path: Path) -> Path | None:
    """Return the config that a path names: the file itself, or the one in a model's folder, if it has one."""
    if not path.is_dir():
        return path
    if (path / FILE_NAME).is_file():
        return path / FILE_NAME
    return _in_hub_cache(path)


def _read_object(path: Path) -> dict[str, Any]:
    try:
        values = json.loads(read_user_text(path, _MOST_BYTES))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}:{error.lineno}: it is not JSON, so it is no model's config: {error.msg}") from error
    except (RecursionError, ValueError) as error:
        raise InputError(f"{path}: its values are too large, or nest too deeply") from error
    if not isinstance(values, dict):
        raise InputError(f"{path}: it is no model's config, since it holds no JSON object")
    return values


def _architectures(path: Path, values: dict[str, Any]) -> list[str]:
    """Return the names in `architectures`, or else the model classes that `auto_map` names."""
    listed = values.get("architectures")
    if not listed and isinstance(values.get("auto_map"), dict):
        targets = [target for auto, target in values["auto_map"].items() if auto.startswith("AutoModel")]
        listed = [str(target).rpartition(".")[2] for target in targets]
    if isinstance(listed, str):
        listed = [listed]
    if not listed and "model_type" in values:
        raise InputError(f'{path} names no class; add "architectures": ["NameOfTheClass"], as the model\'s card has it')
    if not listed or not isinstance(listed, list) or not all(isinstance(name, str) for name in listed):
        raise InputError(f"{path}: it is no model's config, since it has no list of `architectures`")
    return listed


def _refuse_too_many_layers(path: Path, part: dict[str, Any]) -> None:
    for key in _LAYER_COUNTS:
        if isinstance(part.get(key), int) and part[key] > _MOST_LAYERS:
            raise InputError(f"{path}: {key} is above the limit of {_MOST_LAYERS:,}")


def _refuse_quoted_sizes(path: Path, part: dict[str, Any]) -> None:
    """Refuse a size that is written as text. No framework converts it, so the model would not load."""
    for key in (*_SIZES, *_LAYER_COUNTS):
        if isinstance(part.get(key), str) and part[key].strip().isdecimal():
            raise InputError(f"{path}: {key} is text, and has to be a number; take away its quotes")


def read(given: Path) -> ModelConfig:
    path = locate(given)
    if path is None:
        raise InputError(f"{given} has no {FILE_NAME}")
    values = _read_object(path)
    architectures = _architectures(path, values)
    nested = [value for value in values.values() if isinstance(value, dict)]
    for part in (values, *nested):
        _refuse_too_many_layers(path, part)
        _refuse_quoted_sizes(path, part)
    for name, method in _QUANTISATION_FILES.items():
        if "quantization_config" not in values and path.with_name(name).is_file():
            values["quantization_config"] = {"quant_method": method, **_read_object(path.with_name(name))}
    return ModelConfig(path, values | {"architectures": architectures}, architectures)


def is_one(path: Path) -> bool:
    """Tell whether a path is meant as a model's config: a JSON file, or a folder whose config names a model."""
    found = locate(path)
    if found is None or not path.is_dir():
        return path.suffix.lower() == ".json" or path.parent.name == "blobs"
    return '"architectures"' in read_user_text(found, _MOST_BYTES)

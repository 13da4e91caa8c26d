"""YAML files that people write: manifests, profiles and ignore files.

Every scalar is read as text, so that 3.10 does not become 3.1. pydantic then validates the file against a model, and
each error names its line.
"""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, TypeVar

import yaml
from pydantic import AfterValidator, BeforeValidator, ValidationError, model_validator
from pydantic_core import ErrorDetails, PydanticCustomError

from ixprobe.support import limits, yamlio
from ixprobe.support.errors import InputError
from ixprobe.support.records import adapter
from ixprobe.support.text import choices_hint, read_user_text

T = TypeVar("T")
Location = Sequence[str | int]  # the keys and list indices that lead to a value

_MERGE = "tag:yaml.org,2002:merge"
_NULL = "tag:yaml.org,2002:null"
_MAPPING = "must be a mapping of `key: value` lines"
# Our words for pydantic's errors. Each follows the name of the key.
_MESSAGES = {
    "dataclass_type": _MAPPING,
    "dict_type": _MAPPING,
    "list_type": "must be a list; write it as [a, b], or with a dash before each item",
    "string_type": "must be one piece of text; quote it if it holds `: ` or starts with a bracket",
    "bool_parsing": "must be true or false",
    "bool_type": "must be true or false",
    "int_parsing": "must be a whole number, not {input}",
    "int_type": "must be a whole number",
    "too_short": "must list at least one",
}


def _one_line(text: str) -> str:
    if not text.strip():
        raise ValueError(_MESSAGES["string_type"])
    if not text.strip().isprintable():
        raise ValueError("must be one line without control characters")
    return text.strip()


def _as_list(value: object) -> object:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


Line = Annotated[str, AfterValidator(_one_line)]
OneOrMore = Annotated[list[T], BeforeValidator(_as_list)]  # one item may stand without its brackets


def _has_default(field: dataclasses.Field[Any]) -> bool:
    return field.default is not dataclasses.MISSING or field.default_factory is not dataclasses.MISSING


class Section:
    """The base of a dataclass that people write. An unknown key is an error, and an empty one takes its default."""

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls: Any, given: Any) -> Any:
        if given is None:
            return {}
        if not isinstance(given, dict):
            return given
        fields = {field.name: field for field in dataclasses.fields(cls)}
        for key in given:
            if key not in fields:
                raise PydanticCustomError("unknown_key", "", {"key": key, "hint": choices_hint(key, fields)})
        return {key: value for key, value in given.items() if value is not None or not _has_default(fields[key])}


def _name_at(location: Location) -> str:
    if not location:
        return "the file"
    if location[-1] == "[key]":
        return f"a key of {_name_at(location[:-2])}"
    if isinstance(location[-1], int):
        return f"an item of {_name_at(location[:-1])}"
    return location[-1]


class Document:
    """A file's plain data, and the line of each value in it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        root = yamlio.compose(read_user_text(path, limits.HANDWRITTEN_BYTES), str(path))
        if root is None:
            raise InputError(f"{path}: the file is empty")
        self._root = root
        self.data = self._plain(root)

    def _place_of(self, node: yaml.Node) -> str:
        return f"{self._path}:{node.start_mark.line + 1}"

    def _pairs(self, node: yaml.Node) -> dict[str, tuple[yaml.Node, yaml.Node]]:
        """Return the key and value nodes of a mapping by name, with what `<<` merges into it."""
        if not isinstance(node, yaml.MappingNode):
            raise InputError(f"{self._place_of(node)}: what << merges {_MAPPING}")
        merged: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        own: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        for key, value in node.value:
            if key.tag == _MERGE:
                for source in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    merged = self._pairs(source) | merged
            elif not isinstance(key, yaml.ScalarNode):
                raise InputError(f"{self._place_of(key)}: a key {_MESSAGES['string_type']}")
            elif key.value in own:
                raise InputError(
                    f"{self._place_of(key)}: the key {key.value} is repeated; keep one, or rename the other"
                )
            else:
                own[key.value] = (key, value)
        return merged | own

    def _plain(self, node: yaml.Node) -> Any:
        if isinstance(node, yaml.MappingNode):
            return {name: self._plain(value) for name, (_, value) in self._pairs(node).items()}
        if isinstance(node, yaml.SequenceNode):
            return [self._plain(item) for item in node.value]
        return None if node.tag == _NULL else node.value

    def where(self, location: Location) -> str:
        """Return `file:line` of the key or item at a location, or of the nearest one above it."""
        node = marker = self._root
        for step in location:
            if isinstance(node, yaml.MappingNode) and step in self._pairs(node):
                marker, node = self._pairs(node)[str(step)]
            elif isinstance(node, yaml.SequenceNode) and isinstance(step, int):
                marker = node = node.value[step]
        return self._place_of(marker)

    def error(self, location: Location, message: str) -> InputError:
        return InputError(f"{self.where(location)}: {message}")

    def _in_our_words(self, details: ErrorDetails) -> InputError:
        kind, location, context = details["type"], details["loc"], details.get("ctx", {})
        if kind == "unknown_key":
            return self.error([*location, context["key"]], f"unknown key {context['key']}{context['hint']}")
        if kind == "missing":
            return self.error(location, f"{_name_at(location[:-1])} lacks the key {location[-1]}")
        if kind == "value_error":
            message = str(context["error"])
        elif kind == "literal_error":
            choices = context["expected"].replace(" or ", ", ").replace("'", "").split(", ")
            message = f"cannot be {details['input']}{choices_hint(str(details['input']), choices)}"
        elif kind in _MESSAGES:
            message = _MESSAGES[kind].format(input=details["input"])
        else:
            message = details["msg"].replace("Input should", "must")
        return self.error(location, f"{_name_at(location)} {message}")

    def validate(self, model: type[T]) -> T:
        try:
            value: T = adapter(model).validate_python(self.data)  # type: ignore[arg-type]
        except ValidationError as error:
            raise self._in_our_words(error.errors()[0]) from error
        return value

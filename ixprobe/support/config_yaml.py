"""Reading and validation of the YAML files that people write: manifests, profiles and ignore files.

Every scalar is read as text, so that 3.10 does not become 3.1. pydantic then validates the file against a model, and
each error names its line.
"""

import dataclasses
import functools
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
# The message for each type of pydantic error. It is printed after the name of the key.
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
    """Return the text stripped. Raise ValueError unless it is one printable, non-empty line."""
    if not text.strip():
        raise ValueError(_MESSAGES["string_type"])
    if not text.strip().isprintable():
        raise ValueError("must be one line without control characters")
    return text.strip()


def _as_list(value: object) -> object:
    if value is None:
        return []
    if isinstance(value, list):
        return value
    return [value]


Line = Annotated[str, AfterValidator(_one_line)]
OneOrMore = Annotated[list[T], BeforeValidator(_as_list)]  # a list; a single item may omit the brackets


def _has_default(field: dataclasses.Field[Any]) -> bool:
    return field.default is not dataclasses.MISSING or field.default_factory is not dataclasses.MISSING


class Section:
    """The base of a dataclass that is read from YAML. An unknown key is an error; an empty key takes its default."""

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls: Any, given: Any) -> Any:
        """Reject unknown keys, and drop the empty keys that have a default."""
        if given is None:
            return {}
        if not isinstance(given, dict):
            return given
        fields = {field.name: field for field in dataclasses.fields(cls)}
        for key in given:
            if key not in fields:
                raise PydanticCustomError("unknown_key", "", {"key": key, "hint": choices_hint(key, fields)})
        return {key: value for key, value in given.items() if value is not None or not _has_default(fields[key])}


def _describe_location(location: Location) -> str:
    """Return the words for a location in an error message, such as "an item of sources"."""
    if not location:
        return "the file"
    if location[-1] == "[key]":  # pydantic's marker for an error in a mapping's key, and not in its value
        return f"a key of {_describe_location(location[:-2])}"
    if isinstance(location[-1], int):
        return f"an item of {_describe_location(location[:-1])}"
    return location[-1]


class Document:
    """A parsed YAML file: its plain data, and the line of each value in it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        root = yamlio.compose(read_user_text(path, limits.HANDWRITTEN_BYTES), str(path))
        if root is None:
            raise InputError(f"{path}: the file is empty")
        self._root = root
        self._pairs = functools.cache(self._read_pairs)  # `where` asks for the same large mapping for each of its keys
        self.data = self._plain(root)

    def _file_and_line(self, node: yaml.Node) -> str:
        return f"{self._path}:{node.start_mark.line + 1}"

    def _read_pairs(self, node: yaml.Node) -> dict[str, tuple[yaml.Node, yaml.Node]]:
        """Return the key and value nodes of a mapping by name, with what `<<` merges into it."""
        if not isinstance(node, yaml.MappingNode):
            raise InputError(f"{self._file_and_line(node)}: what << merges {_MAPPING}")
        merged: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        own: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        for key, value in node.value:
            if key.tag == _MERGE:
                # `<<` takes one mapping or a list of them. Earlier ones win, and the mapping's own keys win over all.
                sources = value.value if isinstance(value, yaml.SequenceNode) else [value]
                for source in sources:
                    merged = self._pairs(source) | merged
            elif not isinstance(key, yaml.ScalarNode):
                raise InputError(f"{self._file_and_line(key)}: a key {_MESSAGES['string_type']}")
            elif key.value in own:
                raise InputError(
                    f"{self._file_and_line(key)}: the key {key.value} is repeated; keep one, or rename the other"
                )
            else:
                own[key.value] = (key, value)
        return merged | own

    def _plain(self, node: yaml.Node) -> Any:
        """Convert a node to dicts, lists, strings and None."""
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
        return self._file_and_line(marker)

    def error(self, location: Location, message: str) -> InputError:
        """Return an InputError whose message starts with the file and line of a location."""
        return InputError(f"{self.where(location)}: {message}")

    def _input_error(self, details: ErrorDetails) -> InputError:
        """Translate one pydantic error into an InputError that names the line and the key."""
        kind = details["type"]
        location = details["loc"]
        context = details.get("ctx", {})
        if kind == "unknown_key":
            return self.error([*location, context["key"]], f"unknown key {context['key']}{context['hint']}")
        if kind == "missing":
            return self.error(location, f"{_describe_location(location[:-1])} lacks the key {location[-1]}")
        if kind == "value_error":
            message = str(context["error"])
        elif kind == "literal_error":
            # pydantic lists the choices as "'a', 'b' or 'c'".
            choices = context["expected"].replace(" or ", ", ").replace("'", "").split(", ")
            message = f"cannot be {details['input']}{choices_hint(str(details['input']), choices)}"
        elif kind in _MESSAGES:
            message = _MESSAGES[kind].format(input=details["input"])
        else:
            message = details["msg"].replace("Input should", "must")
        return self.error(location, f"{_describe_location(location)} {message}")

    def validate(self, model: type[T]) -> T:
        """Convert the data to `model`, or raise an InputError for the first mistake."""
        try:
            value: T = adapter(model).validate_python(self.data)  # type: ignore[arg-type]
        except ValidationError as error:
            raise self._input_error(error.errors()[0]) from error
        return value

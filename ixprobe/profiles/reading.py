"""From a profile's YAML to its model, by the model's own annotations. Every mistake is told with its line."""

import dataclasses
import types
import typing
from typing import Annotated, Any, Literal, TypeVar

import yaml

from ixprobe.support.config_yaml import Entry
from ixprobe.support.text import choices_hint

T = TypeVar("T")


def _is_required(field: dataclasses.Field[Any]) -> bool:
    return field.default is dataclasses.MISSING and field.default_factory is dataclasses.MISSING


def record(kind: type[T], entry: Entry) -> T:
    fields = {field.name: field for field in dataclasses.fields(kind)}  # type: ignore[arg-type]
    given = entry.mapping(fields, required=[name for name, field in fields.items() if _is_required(field)])
    return kind(**{name: _value(fields[name].type, each) for name, each in given.items()})


def _text(entry: Entry) -> str:
    is_quoted_or_a_block = isinstance(entry.node, yaml.ScalarNode) and entry.node.style
    if is_quoted_or_a_block:  # it may be empty, or have several lines
        return str(entry.node.value)
    return entry.text()


def _checked(kind: Any, entry: Entry) -> str:
    text = _text(entry)
    try:
        for check in kind.__metadata__:
            check(text)
    except ValueError as error:
        raise entry.error(f"{entry.key} {error}") from error
    return text


def _choice(choices: tuple[str, ...], entry: Entry) -> str:
    if entry.text() not in choices:
        raise entry.error(f"{entry.key} cannot be {entry.text()}{choices_hint(entry.text(), choices)}")
    return entry.text()


def _items(kind: Any, entry: Entry) -> list[Any]:
    """One item may stand without its brackets."""
    is_alone = not entry.is_list and not entry.is_empty
    return [_value(kind, each) for each in ([entry] if is_alone else entry.items())]


def _table(key_kind: Any, value_kind: Any, entry: Entry) -> dict[Any, Any]:
    table = {}
    for name, each in entry.mapping().items():
        key = yaml.ScalarNode("tag:yaml.org,2002:str", name, each.node.start_mark)
        table[_value(key_kind, Entry(key, entry.file, f"a key of {entry.key}"))] = _value(value_kind, each)
    return table


def _value(kind: Any, entry: Entry) -> Any:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin in (typing.Union, types.UnionType):  # only ever with None
        return None if entry.is_empty else _value(arguments[0], entry)
    if origin is Annotated:
        return _checked(kind, entry)
    if origin is Literal:
        return _choice(arguments, entry)
    if origin is list:
        return _items(arguments[0], entry)
    if origin is dict:
        return _table(arguments[0], arguments[1], entry)
    if kind is bool:
        return entry.flag()
    if kind is int:
        return entry.integer()
    if kind is str:
        return _text(entry)
    return record(kind, entry)

"""YAML that people write. Values stay as typed, so 3.10 is not 3.1, and every error names its line."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import yaml

from ixprobe.support import limits, yamlio
from ixprobe.support.errors import InputError
from ixprobe.support.text import choices_hint, read_user_text

_MERGE = "tag:yaml.org,2002:merge"
_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


@dataclass(frozen=True)
class Entry:
    node: yaml.Node
    file: str
    key: str = "the file"

    @property
    def where(self) -> str:
        return f"{self.file}:{self.node.start_mark.line + 1}"

    def error(self, message: str) -> InputError:
        return InputError(f"{self.where}: {message}")

    @property
    def is_mapping(self) -> bool:
        return isinstance(self.node, yaml.MappingNode)

    @property
    def is_list(self) -> bool:
        return isinstance(self.node, yaml.SequenceNode)

    @property
    def is_empty(self) -> bool:
        return self.node.tag.endswith(":null")

    def mapping(self, allowed: Collection[str] | None = None, required: Collection[str] = ()) -> dict[str, "Entry"]:
        if not self.is_mapping and not self.is_empty:
            raise self.error(f"{self.key} must be a mapping of `key: value` lines")
        merged: dict[str, Entry] = {}
        found: dict[str, Entry] = {}
        for key_node, value in self.node.value if self.is_mapping else ():
            key = Entry(key_node, self.file, "a key")
            if key_node.tag == _MERGE:
                source = Entry(value, self.file, "what << merges")
                for each in [source] if source.is_mapping else source.items():
                    merged = each.mapping(allowed) | merged
            elif (name := key.text()) in found:
                raise key.error(f"the key {name} is repeated; keep one, or rename the other")
            elif allowed is not None and name not in allowed:
                raise key.error(f"unknown key {name}{choices_hint(name, allowed)}")
            else:
                found[name] = Entry(value, self.file, name)
        for name in required:
            if name not in found and name not in merged:
                raise self.error(f"{self.key} lacks the key {name}")
        return merged | found

    def items(self) -> list["Entry"]:
        if not self.is_list and not self.is_empty:
            raise self.error(f"{self.key} must be a list; write it as [a, b], or with a dash before each item")
        return [] if self.is_empty else [Entry(each, self.file, f"an item of {self.key}") for each in self.node.value]

    def text(self) -> str:
        if not isinstance(self.node, yaml.ScalarNode) or self.is_empty or not self.node.value.strip():
            raise self.error(
                f"{self.key} must be one piece of text; quote it if it holds `: ` or starts with a bracket"
            )
        if not self.node.value.strip().isprintable():
            raise self.error(f"{self.key} must be one line without control characters")
        return str(self.node.value.strip())

    def flag(self) -> bool:
        if self.text().lower() not in _FLAGS:
            raise self.error(f"{self.key} must be true or false")
        return _FLAGS[self.text().lower()]

    def integer(self) -> int:
        text = self.text()
        if not (text.isascii() and text.isdigit() and len(text) < 19):
            raise self.error(f"{self.key} must be a whole number, not {text}")
        return int(text)


def read(path: Path) -> Entry:
    node = yamlio.compose(read_user_text(path, limits.HANDWRITTEN_BYTES), str(path))
    if node is None:
        raise InputError(f"{path}: the file is empty")
    return Entry(node, str(path))

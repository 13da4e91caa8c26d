"""Writing YAML with secrets redacted, and reading it within limits on size and depth."""

import re
from typing import Any

import yaml

from ixprobe.support import limits
from ixprobe.support.errors import InputError, describe
from ixprobe.support.records import plain
from ixprobe.support.secrets import redact


class _Dumper(yaml.CSafeDumper):
    """A subclass, so that the resolver below does not change PyYAML's own dumper."""


# YAML 1.2 readers take a bare 12e45678 (a build id) or 0o17 for a number, so the dumper must quote them.
_Dumper.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"^[-+]?(\d+\.?\d*([eE][-+]?\d+)?|0o\d+)$"), list("-+0123456789")
)


def dump(value: object) -> str:
    """Return a value as YAML text, with keys in their own order, no wrapped lines, and secrets redacted."""
    return redact(yaml.dump(plain(value), Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1 << 30))


def load(text: str | bytes, where: str) -> Any:
    """Parse YAML into plain data. `where` names the input in an InputError."""
    try:
        _enforce_limits(text, where)
        return yaml.load(text, Loader=yaml.CSafeLoader)
    except (yaml.YAMLError, ValueError) as error:
        raise _syntax_error(error, where) from error


def compose(text: str, where: str) -> yaml.Node | None:
    """Parse YAML into a node tree, which keeps line numbers and leaves `3.10` as it was typed."""
    try:
        _enforce_limits(text, where)
        node: yaml.Node | None = yaml.compose(text, Loader=yaml.CSafeLoader)
    except yaml.YAMLError as error:
        raise _syntax_error(error, where) from error
    return node


def _syntax_error(error: Exception, where: str) -> InputError:
    if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
        hint = " (YAML is indented with spaces, never tabs)" if "character" in str(error.problem) else ""
        return InputError(f"{where}:{error.problem_mark.line + 1}: not valid YAML: {error.problem}{hint}")
    return InputError(f"{where}: not valid YAML: {describe(error)}")


def _enforce_limits(text: str | bytes, where: str) -> None:
    """Raise an InputError if the YAML is too large, too deep, or expands too far through aliases.

    This counts parser events before any tree is built, since deep input overflows the C stack and aliases multiply.
    """
    if len(text) > limits.YAML_BYTES:
        raise InputError(f"{where}: larger than the limit of {limits.YAML_BYTES // limits.MIB} MiB")
    nodes = aliased = 0
    open_collections: list[tuple[str | None, int]] = []  # the anchor of each, and the node count at its start
    anchor_sizes: dict[str | None, int] = {}
    for event in yaml.parse(text, Loader=yaml.CSafeLoader):
        nodes += 1
        if isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, nodes))
            anchor_sizes[event.anchor] = limits.YAML_NODES  # an alias inside its own anchor never ends
            if len(open_collections) > limits.YAML_DEPTH:
                raise InputError(f"{where}: nested deeper than the limit of {limits.YAML_DEPTH} levels")
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = open_collections.pop()
            anchor_sizes[anchor] = nodes - start
        elif isinstance(event, yaml.AliasEvent):
            size = anchor_sizes.get(event.anchor, 1)
            nodes += size
            aliased += size
            if aliased > limits.YAML_ALIASED_NODES:
                raise InputError(f"{where}: aliases expand past the limit of {limits.YAML_ALIASED_NODES:,} values")
        if nodes > limits.YAML_NODES:
            raise InputError(f"{where}: more values than the limit of {limits.YAML_NODES:,}")

"""Rendering of a command's result as JSON text."""

import json
import re

from ixprobe.support.records import plain
from ixprobe.support.secrets import redact

_BEYOND_ASCII = re.compile(r"[^\0-\x7e]+")


def render(value: object) -> str:
    """Return indented JSON without secrets. It is ASCII, so that no scanned text can send codes to a terminal."""
    import pydantic_core  # `json` is ten times slower when it indents

    text = redact(pydantic_core.to_json(plain(value), indent=2).decode())
    return _BEYOND_ASCII.sub(lambda match: json.dumps(match[0]).strip('"'), text) + "\n"

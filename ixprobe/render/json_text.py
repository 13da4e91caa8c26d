"""A result as JSON text."""

import json
import re

from ixprobe.support.records import plain
from ixprobe.support.secrets import redact

_BEYOND_ASCII = re.compile(r"[^\0-\x7e]+")


def render(value: object) -> str:
    """Return indented JSON in ASCII, so that no scanned text can steer a terminal."""
    import pydantic_core  # `json` is ten times slower when it indents

    text = redact(pydantic_core.to_json(plain(value), indent=2).decode())
    return _BEYOND_ASCII.sub(lambda found: json.dumps(found[0]).strip('"'), text) + "\n"

"""The record of something that could not be read, and that may therefore leave an answer unknown."""

from dataclasses import dataclass
from typing import Literal

# docs/report-format.md says what each kind leaves unread.
GapKind = Literal[
    "library", "partial", "link", "device-code", "module", "import", "compiled", "ops", "stack", "probe", "fact"
]


@dataclass(frozen=True, order=True)
class Gap:
    """Something that was not read, and why."""

    probe: str  # the probe or command that could not read it
    kind: GapKind
    subject: str  # the path or name of what was not read
    reason: str

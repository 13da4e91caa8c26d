"""Something that was not read."""

from dataclasses import dataclass
from typing import Literal

# docs/report-format.md says what each kind leaves unread.
GapKind = Literal[
    "library", "partial", "link", "device-code", "module", "import", "compiled", "ops", "stack", "probe", "fact"
]


@dataclass(frozen=True, order=True)
class Gap:
    """Something that was not read, and why."""

    probe: str
    kind: GapKind
    subject: str
    reason: str

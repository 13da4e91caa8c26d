"""The third answer. Apart from the model, so that commands which open no report start quickly."""

from dataclasses import dataclass
from typing import Literal

GapKind = Literal["library", "partial", "link", "device-code", "module", "import", "probe", "fact"]


@dataclass(frozen=True, order=True)
class Gap:
    """Something that was not read, and why."""

    probe: str
    kind: GapKind
    subject: str
    reason: str

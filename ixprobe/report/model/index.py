"""The index file report.yaml, and the Fact type that the sections share."""

from dataclasses import dataclass
from typing import Literal

from ixprobe.findings.gap import Gap

FORMAT_VERSION = 2


@dataclass(frozen=True)
class Fact:
    """A value and where it came from. Without a value, `source` says why it is unknown."""

    value: str | int | None
    source: str


# What was scanned, and the totals of what was found.
@dataclass(frozen=True)
class Summary:
    source: Literal["host", "image", "files"]
    paths: list[str]
    live: bool
    stack: str | None
    sdk_version: str | None
    libraries: int
    exports: int
    imports: int


@dataclass(frozen=True)
class Index:
    """report.yaml"""

    version: int  # the version of the report format
    summary: Summary
    probes: dict[str, Literal["ok", "failed", "skipped", "not-applicable"]]
    gaps: list[Gap]
    files: dict[str, str]  # the SHA-256 of every other file in the report, by name
    ixprobe: str  # the version of ixprobe that wrote it
    created: str  # last and required, so that a truncated file is noticed

"""The interface between ixprobe and a probe. It is public, so it stays small."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, BinaryIO, Protocol

PROBE_INTERFACE = 1


class ProbeContext(Protocol):
    """A probe's view of the scan. Paths are as the scanned host sees them, in images and wheels too."""

    @property
    def source(self) -> str:
        """`host`, `image` or `files`."""

    @property
    def paths(self) -> tuple[str, ...]:
        """What `scan PATH…` was given."""

    def glob(self, folder: str, pattern: str) -> list[str]:
        """The paths under a folder that match a relative pattern, in which `*` stands for part of one name."""

    def open(self, path: str) -> BinaryIO:
        """A regular file. Raises OSError for anything else."""

    def run(self, command: Sequence[str]) -> str:
        """A program's stdout. Raises OSError if it fails or passes the time limit, or if this is no host scan."""

    def section(self, probe: str) -> Any:
        """What an earlier probe wrote to its YAML file, as plain data; None if it wrote nothing."""

    def gap(self, subject: str, reason: str) -> None:
        """Record something that could not be read."""


@dataclass(frozen=True)
class Probe:
    """The object behind an entry point in the group `ixprobe.probes`.

    `run` returns the content of `<name>.yaml`, or None where the probe does not apply. It runs after the probes
    in `requires`, and not at all if one of those fails; `after` only orders.
    """

    name: str
    run: Callable[[ProbeContext], object]
    description: str = ""
    requires: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    interface: int = PROBE_INTERFACE

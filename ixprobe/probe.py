"""The interface between ixprobe and a probe. It is public, so it stays small."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, BinaryIO

from ixprobe.records import plain

if TYPE_CHECKING:
    from ixprobe.scanning.context import Scan

PROBE_INTERFACE = 1


class ProbeContext:
    """A probe's view of the scan. Paths are as the scanned host sees them, in images and wheels too."""

    def __init__(self, scan: "Scan") -> None:
        self._scan = scan

    @property
    def source(self) -> str:
        """`host`, `image` or `files`."""
        return self._scan.source.kind

    @property
    def paths(self) -> tuple[str, ...]:
        """What `scan PATH…` was given."""
        return self._scan.source.given

    def glob(self, folder: str, pattern: str) -> list[str]:
        """The paths under a folder that match a relative pattern, in which `*` stands for part of one name."""
        return self._scan.source.glob(folder, pattern)

    def open(self, path: str) -> BinaryIO:
        return self._scan.source.open(path)

    def run(self, command: Sequence[str]) -> str:
        """A program's stdout. Raises OSError if it fails or passes the time limit, or if this is no host scan."""
        if self.source != "host":
            raise OSError("programs are run only in a host scan")
        return self._scan.output_of(command)

    def section(self, probe: str) -> Any:
        """What an earlier probe wrote to its YAML file, as plain data; None if it wrote nothing."""
        return plain(self._scan.sections.get(probe))

    def gap(self, subject: str, reason: str) -> None:
        """Record something that could not be read."""
        self._scan.gap("fact", str(subject), str(reason))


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

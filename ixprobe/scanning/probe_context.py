"""What a probe may ask of a scan. It is public, so it stays small."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, BinaryIO, Protocol, TypeVar

from ixprobe.findings.gap import GapKind
from ixprobe.support.secrets import redact_message
from ixprobe.support.text import without_colours, without_uuids

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Outcome:
    """How a program ended. `failure` is None if it exited with status 0."""

    stdout: str
    stderr: str
    failure: str | None
    timed_out: bool = False

    def why(self) -> str:
        """The failure, with the last thing the program said."""
        lines = redact_message(without_colours(self.stderr.strip() or self.stdout.strip())).splitlines()
        if not lines:
            return str(self.failure)
        return without_uuids(f"{self.failure}: {lines[-1][:300]}")


@dataclass(frozen=True)
class Failure:
    """An item whose work raised, crashed or hung."""

    reason: str


class FileView(Protocol):
    """The scanned files. Every path is absolute, and links never lead out of an image."""

    def resolve(self, path: str) -> str: ...

    def exists(self, path: str) -> bool: ...

    def is_file(self, path: str) -> bool: ...

    def is_dir(self, path: str) -> bool: ...

    def size(self, path: str) -> int: ...

    def list_dir(self, path: str) -> list[str]: ...

    def read_text(self, path: str) -> str: ...

    def walk(self, top: str, on_error: Callable[[str, OSError], None]) -> Iterator[tuple[str, list[str]]]:
        """Each real folder once, with the names in it that are no folders."""


class ProbeContext(Protocol):
    """A probe's view of the scan. Paths are as the scanned host sees them, in images and wheels too."""

    @property
    def source(self) -> str:
        """`host`, `image` or `files`."""

    @property
    def paths(self) -> tuple[str, ...]:
        """What `scan PATH…` was given."""

    @property
    def files(self) -> FileView:
        """What `glob` and `open` do not tell."""

    def glob(self, folder: str, pattern: str) -> list[str]:
        """The paths under a folder that match a relative pattern, in which `*` stands for part of one name."""

    def open(self, path: str) -> BinaryIO:
        """A regular file. Raises OSError for anything else."""

    def run(self, command: Sequence[str]) -> str:
        """A program's stdout. Raises OSError if it fails or passes the time limit, or if this is no host scan."""

    def attempt(
        self, command: Sequence[str], *, seconds: float | None = None, environment: Mapping[str, str] | None = None
    ) -> Outcome:
        """As `run`, but a failure is an outcome. `seconds` can only shorten the time limit."""

    def each(self, work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[tuple[Item, Result | Failure]]:
        """Do the work in forked workers, where a crash costs one item. Their gaps and tables reach the report."""

    def write_table(self, name: str, rows: Iterable[Sequence[str]]) -> None:
        """Bulk data, as sorted tab-separated lines. The name is `<probe>/<file>`."""

    def section(self, probe: str) -> Any:
        """What an earlier probe wrote to its YAML file, as plain data; None if it wrote nothing."""

    def gap(self, subject: str, reason: str, kind: GapKind = "fact") -> None:
        """Record something that could not be read."""

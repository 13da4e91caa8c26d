"""The interface between a probe and the scan. It is public API, so it stays small."""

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
    """The output and exit of a program. `failure` is None if it exited with status 0."""

    stdout: str
    stderr: str
    failure: str | None
    timed_out: bool = False

    def why(self) -> str:
        """Return the failure and the program's last line of output, with secrets and UUIDs removed."""
        output = self.stderr.strip() or self.stdout.strip()
        lines = redact_message(without_colours(output)).splitlines()
        if not lines:
            return str(self.failure)
        return without_uuids(f"{self.failure}: {lines[-1][:300]}")


@dataclass(frozen=True)
class Failure:
    """The result for an item whose work raised an exception, crashed or timed out."""

    reason: str


class FileView(Protocol):
    """The scanned files. Every path is absolute, and symlinks never lead out of an image."""

    def resolve(self, path: str) -> str:
        """Return the real path, with all symlinks followed."""

    def exists(self, path: str) -> bool:
        """Tell whether the path exists. A broken symlink does not."""

    def is_file(self, path: str) -> bool:
        """Tell whether the path leads to a regular file."""

    def is_dir(self, path: str) -> bool:
        """Tell whether the path leads to a folder."""

    def size(self, path: str) -> int:
        """Return a file's size in bytes."""

    def list_dir(self, path: str) -> list[str]:
        """Return the sorted names in a folder."""

    def read_text(self, path: str) -> str:
        """Read a file as UTF-8, up to the size limit for text files."""

    def walk(self, top: str, on_error: Callable[[str, OSError], None]) -> Iterator[tuple[str, list[str]]]:
        """Yield each real folder under `top` once, with the names of its entries that are not folders."""


class ProbeContext(Protocol):
    """A probe's view of the scan. Paths are as the scanned host sees them, in images and wheels too."""

    @property
    def source(self) -> str:
        """Return the kind of scan: `host`, `image` or `files`."""

    @property
    def paths(self) -> tuple[str, ...]:
        """Return the paths that were given to `scan PATH…`."""

    @property
    def files(self) -> FileView:
        """Return the view of the scanned files, for tests on paths, listings and walks."""

    def glob(self, folder: str, pattern: str) -> list[str]:
        """Return the paths under a folder that match a relative pattern. `*` matches within one name only."""

    def open(self, path: str) -> BinaryIO:
        """Open a regular file for reading bytes. Raise OSError for anything else."""

    def run(self, command: Sequence[str]) -> str:
        """Run a program and return its stdout. Raise OSError if it fails or times out, or outside a host scan."""

    def attempt(
        self, command: Sequence[str], *, seconds: float | None = None, environment: Mapping[str, str] | None = None
    ) -> Outcome:
        """Run a program and return its outcome, even if it fails. `seconds` can only shorten the time limit."""

    def each(self, work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[tuple[Item, Result | Failure]]:
        """Run `work` on the items in forked workers, and yield each item with its result.

        A crash fails only one item. The gaps and tables that the workers add reach the report.
        """

    def write_table(self, name: str, rows: Iterable[Sequence[str]]) -> None:
        """Store bulk data as sorted, tab-separated lines. The name must be `<probe>/<file>`."""

    def section(self, probe: str) -> Any:
        """Return what an earlier probe wrote to its YAML file, as plain data, or None if it wrote nothing."""

    def gap(self, subject: str, reason: str, kind: GapKind = "fact") -> None:
        """Record something that could not be read."""

"""Which files the elf probe reads, and what it saw of the folders around them."""

import contextlib
import os
from collections import defaultdict
from pathlib import PurePosixPath

from ixprobe.formats import dumps
from ixprobe.formats.elf.layout import MAGIC
from ixprobe.report.tables import FileEntry
from ixprobe.scanning.context import Scan
from ixprobe.scanning.runner import BadRequest
from ixprobe.support import paths
from ixprobe.support.errors import describe

_HEAD_BYTES = 64 * 1024


class Inventory:
    def __init__(self, scan: Scan) -> None:
        self._scan, self._source = scan, scan.source
        self.names: dict[str, set[str]] = defaultdict(set)  # real path -> every name it was found by
        self.dumps: set[str] = set()
        self.skipped: dict[str, str] = {}
        self._entries: set[FileEntry] = set()
        self._present: dict[str, bool] = {}

    def add(self, path: str) -> str | None:
        """The real path of a regular file, which is now to be read."""
        try:
            real = self._source.resolve(path)
            self._source.stat(real)
        except OSError as error:
            self._scan.gap("link", path, f"the link leads nowhere: {describe(error)}")
            return None
        if not self._source.is_file(real):
            self.skipped[path] = "not a regular file"
            return None
        self._entries.add(FileEntry(real, "file", ""))
        self.names[real].add(path)
        return real

    def walk(self, top: str, with_dumps: bool = False) -> None:
        failed = []

        def on_error(folder: str, error: OSError) -> None:
            failed.append(folder)
            self._scan.gap("library", folder, f"the folder cannot be listed: {describe(error)}")

        for folder, files in self._source.walk(top, on_error):
            for name in files:
                path = os.path.join(folder, name)
                if paths.is_shared_object_name(name):
                    self.add(path)
                elif with_dumps and name.lower().endswith(".txt") and dumps.is_dump(self._head(path)):
                    self.dumps.add(path)
        if not failed:
            self._entries.add(FileEntry(self._source.resolve(top), "walked", ""))

    def add_given(self, path: str) -> None:
        """A file that the user named counts whatever its name, if it is a library or a dump."""
        if self._source.is_dir(path):
            self.walk(path, with_dumps=not path.endswith(".whl"))
            return
        head = self._head(path)
        if not head.startswith(MAGIC) and dumps.is_dump(head):
            self.dumps.add(path)
        elif head.startswith(MAGIC) or paths.is_shared_object_name(os.path.basename(path)):
            self.add(path)
        else:
            raise BadRequest(f"{path}: not an ELF file, a wheel, a folder or `nm -D` output")

    def _head(self, path: str) -> bytes:
        try:
            with self._source.open(path) as file:
                return file.read(_HEAD_BYTES)
        except OSError:
            return b""

    def has(self, path: str) -> bool:
        if path not in self._present:
            self._present[path] = self._probe(path)
        return self._present[path]

    def _probe(self, path: str) -> bool:
        """Whether the loader would find a file here. Its folder is recorded, so that a report can tell too."""
        try:
            folder = self._source.resolve(os.path.dirname(path))
            if (listed := FileEntry(folder, "listed", "")) not in self._entries:
                for name in self._source.list_dir(folder) if self._source.is_dir(folder) else ():
                    if paths.is_shared_object_name(name) and self._source.is_file(file := os.path.join(folder, name)):
                        self._entries.add(FileEntry(self._source.resolve(file), "file", ""))
                self._entries.add(listed)
        except OSError:
            pass  # the folder stays unrecorded, which a report reads as unknown
        return self._source.is_file(path)

    def entries(self) -> set[FileEntry]:
        """With the links that lead to or into what was recorded. Other probes meet others, which are none of ours."""
        recorded = {entry.path for entry in self._entries}
        above = {str(folder) for path in recorded for folder in PurePosixPath(path).parents}
        walked = [entry.path for entry in self._entries if entry.kind == "walked"]
        links = set()
        for path, target in self._source.links_seen().items():
            with contextlib.suppress(OSError):
                real = self._source.resolve(path)
                if real in recorded or real in above or any(paths.is_under(real, top) for top in walked):
                    links.add(FileEntry(path, "link", target))
        return self._entries | links

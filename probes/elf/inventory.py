"""Which files the elf probe reads, and what it saw of the folders around them."""

import contextlib
import os
from collections import defaultdict
from pathlib import PurePosixPath

from ixprobe.formats import dumps
from ixprobe.formats.elf.layout import MAGIC
from ixprobe.report.tables import FileEntry
from ixprobe.scanning.scan import BadRequest
from ixprobe.scanning.stack_context import StackContext
from ixprobe.support import paths
from ixprobe.support.errors import describe

_HEAD_BYTES = 64 * 1024


class Inventory:
    def __init__(self, context: StackContext) -> None:
        self._context, self._files = context, context.files
        self.names: dict[str, set[str]] = defaultdict(set)  # real path -> every name it was found by
        self.dumps: set[str] = set()
        self.skipped: dict[str, str] = {}
        self._entries: set[FileEntry] = set()
        self._added: dict[str, str | None] = {}
        self._libraries_in: dict[str, list[str]] = {}
        self._present: dict[str, bool] = {}

    def add(self, path: str) -> str | None:
        """The real path of a regular file, which is now to be read."""
        if path not in self._added:
            self._added[path] = self._add(path)
        return self._added[path]

    def _add(self, path: str) -> str | None:
        try:
            real = self._files.resolve(path)
            self._files.size(real)
        except OSError as error:
            self._context.gap(path, f"the link leads nowhere: {describe(error)}", kind="link")
            return None
        if not self._files.is_file(real):
            self.skipped[path] = "not a regular file"
            self._entries.add(FileEntry(real, "file", ""))  # the loader would stop at it
            return None
        self._entries.add(FileEntry(real, "file", ""))
        self.names[real].add(path)
        return real

    def walk(self, top: str, with_dumps: bool = False) -> None:
        failed = []

        def on_error(folder: str, error: OSError) -> None:
            failed.append(folder)
            self._context.gap(folder, f"the folder cannot be listed: {describe(error)}", kind="library")

        for folder, files in self._files.walk(top, on_error):
            if paths.is_shared_object_name(folder):
                self._entries.add(FileEntry(folder, "folder", ""))
            for name in files:
                if paths.is_shared_object_name(name):
                    self.add(os.path.join(folder, name))
                elif with_dumps and name.lower().endswith(".txt") and dumps.is_dump(self._head(f"{folder}/{name}")):
                    self.dumps.add(os.path.join(folder, name))
        if not failed:
            self._entries.add(FileEntry(self._files.resolve(top), "walked", ""))

    def libraries_in(self, top: str) -> list[str]:
        if top not in self._libraries_in:
            folders = self._files.walk(top, lambda *_: None)
            self._libraries_in[top] = [
                f"{folder}/{name}" for folder, names in folders for name in filter(paths.is_shared_object_name, names)
            ]
        return self._libraries_in[top]

    def add_given(self, path: str) -> None:
        """A file that the user named counts whatever its name, if it is a library or a dump."""
        if self._files.is_dir(path):
            self.walk(path, with_dumps=not path.endswith(".whl"))
            return
        head = self._head(path)
        if not head.startswith(MAGIC) and dumps.is_dump(head):
            self.dumps.add(path)
        elif head.startswith(MAGIC) or paths.is_shared_object_name(os.path.basename(path)):
            self.add(path)
        else:
            raise BadRequest(
                f"{path}: not an ELF file, a wheel, a folder or `nm -D` output; give a dir() as MODULE=FILE"
            )

    def _head(self, path: str) -> bytes:
        try:
            with self._context.open(path) as file:
                return file.read(_HEAD_BYTES)
        except OSError:
            return b""

    def has(self, path: str) -> bool:
        if path not in self._present:
            self._present[path] = self._probe(path)
        return self._present[path]

    def _probe(self, path: str) -> bool:
        """Whether the loader would find a file here. Its folder is recorded, so that a report can tell too."""
        with contextlib.suppress(OSError):  # the folder then stays unrecorded, which a report reads as unknown
            self._record_folder(self._files.resolve(os.path.dirname(path)))
        return self._files.is_file(path)

    def _record_folder(self, folder: str) -> None:
        listed = FileEntry(folder, "listed", "")
        if listed in self._entries:
            return
        if self._files.is_dir(folder):
            names = filter(paths.is_shared_object_name, self._files.list_dir(folder))
            tuned = self._context.glob(folder, "glibc-hwcaps/*/*.so*")
            for path in filter(self._files.exists, [*(os.path.join(folder, name) for name in names), *tuned]):
                kind = "folder" if self._files.is_dir(path) else "file"
                self._entries.add(FileEntry(self._files.resolve(path), kind, ""))
        self._entries.add(listed)

    def entries(self) -> set[FileEntry]:
        """With the links that lead to or into what was recorded. Other probes meet others, which are none of ours."""
        recorded = {entry.path for entry in self._entries}
        above = {str(folder) for path in recorded for folder in PurePosixPath(path).parents}
        walked = [entry.path for entry in self._entries if entry.kind == "walked"]
        links = set()
        for path, target in self._context.links_seen().items():
            with contextlib.suppress(OSError):
                real = self._files.resolve(path)
                if real in recorded or real in above or any(paths.is_under(real, top) for top in walked):
                    links.add(FileEntry(path, "link", target))
        return self._entries | links

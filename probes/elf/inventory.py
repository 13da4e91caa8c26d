"""List the files that the elf probe reads, and record the folders and symlinks around them."""

import contextlib
import os
from collections import defaultdict
from pathlib import PurePosixPath

from ixprobe.formats import dumps
from ixprobe.formats.elf.layout import MAGIC
from ixprobe.formats.elf.search_path import HWCAPS_FOLDERS
from ixprobe.report.tables import FileEntry
from ixprobe.scanning.scan import BadRequest
from ixprobe.scanning.stack_context import StackContext
from ixprobe.support import paths
from ixprobe.support.errors import describe

_HEAD_BYTES = 64 * 1024


class Inventory:
    """The libraries and `nm` dumps to read, and the rows from which a report can repeat the loader's search."""

    def __init__(self, context: StackContext) -> None:
        self._context = context
        self._files = context.files
        self.names: dict[str, set[str]] = defaultdict(set)  # real path -> every name it was found by
        self.dumps: set[str] = set()
        self.skipped: dict[str, str] = {}  # path -> why it is not read
        self._entries: set[FileEntry] = set()
        self._added: dict[str, str | None] = {}
        self._libraries_in: dict[str, list[str]] = {}
        self._present: dict[str, bool] = {}

    def add(self, path: str) -> str | None:
        """Add a file to be read, and return its real path. Return None if it is not a regular file."""
        if path not in self._added:
            self._added[path] = self._add(path)
        return self._added[path]

    def _add(self, path: str) -> str | None:
        try:
            real = self._files.resolve(path)
            self._files.size(real)  # raises if the file is missing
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
        """Add every shared object under a folder. With `with_dumps`, also add the .txt files that are dumps."""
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
        if not failed:  # only a complete walk proves that a file is absent
            self._entries.add(FileEntry(self._files.resolve(top), "walked", ""))

    def libraries_in(self, top: str) -> list[str]:
        """Return the shared objects under a folder, without adding them."""
        if top not in self._libraries_in:
            libraries = []
            for folder, names in self._files.walk(top, lambda *_: None):
                libraries += [f"{folder}/{name}" for name in names if paths.is_shared_object_name(name)]
            self._libraries_in[top] = libraries
        return self._libraries_in[top]

    def add_given(self, path: str) -> None:
        """Add a path that the user named: a folder, a library or a dump. Raise BadRequest for anything else.

        A file is recognised by its content, so it may have any name.
        """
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
        """Return the first bytes of a file; empty if it cannot be read."""
        try:
            with self._context.open(path) as file:
                return file.read(_HEAD_BYTES)
        except OSError:
            return b""

    def has(self, path: str) -> bool:
        """Tell whether the loader would find a file here. Its folder is recorded, so that a report can tell too."""
        if path not in self._present:
            self._present[path] = self._check_and_record(path)
        return self._present[path]

    def _check_and_record(self, path: str) -> bool:
        with contextlib.suppress(OSError):  # the folder then stays unrecorded, which a report reads as unknown
            self._record_folder(self._files.resolve(os.path.dirname(path)))
        return self._files.is_file(path)

    def _record_folder(self, folder: str) -> None:
        """Record the shared objects in a folder that the loader searches, and that it was listed."""
        listed = FileEntry(folder, "listed", "")
        if listed in self._entries:
            return
        if self._files.is_dir(folder):
            names = self._files.list_dir(folder)
            candidates = [os.path.join(folder, name) for name in names if paths.is_shared_object_name(name)]
            for name in HWCAPS_FOLDERS.intersection(names):
                candidates += self.libraries_in(f"{folder}/{name}")
            for path in filter(self._files.exists, candidates):
                kind = "folder" if self._files.is_dir(path) else "file"
                self._entries.add(FileEntry(self._files.resolve(path), kind, ""))
        self._entries.add(listed)

    def entries(self) -> set[FileEntry]:
        """Return the rows of the table of files, with the symlinks that lead to or into the recorded paths.

        The scan has seen other symlinks too, for other probes. Those are left out.
        """
        recorded = {entry.path for entry in self._entries}
        parents: set[str] = set()
        for path in recorded:
            parents.update(map(str, PurePosixPath(path).parents))
        walked = [entry.path for entry in self._entries if entry.kind == "walked"]
        links = set()
        for path, target in self._context.links_seen().items():
            with contextlib.suppress(OSError):
                real = self._files.resolve(path)
                if real in recorded or real in parents or any(paths.is_under(real, top) for top in walked):
                    links.add(FileEntry(path, "link", target))
        return self._entries | links

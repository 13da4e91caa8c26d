"""Give one view of the scanned files, whether they belong to this host, an unpacked image or a wheel."""

import errno
import fnmatch
import io
import os
import shutil
import stat
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, Literal, NamedTuple

from ixprobe.formats.python.listing import Listing
from ixprobe.scanning import cache
from ixprobe.support import limits, paths
from ixprobe.support.archives import Budget
from ixprobe.support.errors import InputError, describe
from ixprobe.support.scratch import Scratch, replacing

if TYPE_CHECKING:
    from ixprobe.formats.images.contents import Described
    from ixprobe.formats.images.stacking import Tree

_UNPACK_EAGERLY_BYTES = limits.MIB
_PSEUDO_FOLDERS = ("/proc", "/sys", "/dev")
_DAMAGED_ZIP = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, ValueError)


class Listed(NamedTuple):
    """A pasted listing of a module's names, given on the command line as MODULE=FILE."""

    module: str
    file: str
    listing: Listing


@dataclass(frozen=True)
class Start:
    """The environment, working directory and command with which a program starts on the scanned host.

    They are unknown for given files, and for an image without a config.
    """

    environment: Mapping[str, str]
    folder: str
    command: tuple[str, ...] = ()


class Source:
    """The files of a scan, with caches for symlinks, folder listings and file modes.

    Every path is absolute, and as the scanned host sees it. A wheel appears as a folder: /x/y.whl/pkg/mod.py.
    """

    def __init__(self, kind: Literal["host", "image", "files"], root: str = "") -> None:
        self.kind = kind
        self.given: tuple[str, ...] = ()
        self.listings: list[Listed] = []
        self.start: Start | None = None
        if kind == "host":
            self.start = Start(os.environ, os.getcwd())
        self.layers: tuple[Described, Tree] | None = None  # set only for an image that has a config
        self._root = root.rstrip("/")
        self._wheels: dict[str, Scratch] = {}  # the folder that each wheel is unpacked into
        self._packed: dict[str, tuple[str, zipfile.ZipInfo]] = {}  # large wheel members, unpacked on first read
        self._links: dict[str, str | None] = {}
        self._folder_entries: dict[str, list[tuple[str, bool]]] = {}
        self._real_folders: dict[str, str] = {}
        self._modes: dict[str, int] = {}

    def _local_path(self, path: str) -> str:
        """Translate a path of the scanned host to the path on this machine."""
        for wheel, scratch in self._wheels.items():
            if paths.is_under(path, wheel):
                return f"{scratch.path}{path[len(wheel) :]}"
        return self._root + path

    def _read_link_uncached(self, path: str) -> str | None:
        try:
            return os.readlink(self._local_path(path))
        except (OSError, ValueError):  # it is not a symlink
            return None

    def _mode_uncached(self, path: str) -> int:
        return self._stat(path).st_mode

    def _entries(self, folder: str) -> list[tuple[str, bool]]:
        """Return a folder's sorted names, each with whether it is a regular file and not a symlink."""
        real = self.resolve(folder)
        if real not in self._folder_entries:
            with os.scandir(self._local_path(real)) as listed:
                entries = list(listed)
            self._folder_entries[real] = sorted(
                [(entry.name, entry.is_file(follow_symlinks=False)) for entry in entries]
            )
            self._cache_subfolders(real, [entry.name for entry in entries if entry.is_dir(follow_symlinks=False)])
        return self._folder_entries[real]

    def _cache_subfolders(self, real: str, names: list[str]) -> None:
        """Remember that these entries of a real folder are folders and not symlinks, which saves system calls."""
        self._real_folders[real] = real.rstrip("/")
        for name in names:
            path = f"{real.rstrip('/')}/{name}"
            self._links[path] = None
            self._modes[path] = stat.S_IFDIR

    def absolute(self, path: str) -> str:
        """Make a path absolute, using the working directory of a program on the scanned host."""
        working_directory = self.start.folder if self.start else "/"
        return os.path.normpath(os.path.join(working_directory, path))

    def read_link(self, path: str) -> str | None:
        """Return a symlink's target, or None if the path is not a symlink."""
        if path not in self._links:
            self._links[path] = self._read_link_uncached(path)
        return self._links[path]

    def links_seen(self) -> dict[str, str]:
        """Return the symlinks that the scan has read so far, with their targets."""
        return {path: target for path, target in self._links.items() if target}

    def resolve(self, path: str) -> str:
        """Return the real path, with all symlinks followed. Raise OSError if they form a loop."""
        folder, _, name = path.rpartition("/")
        if not folder or name in ("", ".", ".."):
            return paths.resolve(path, self.read_link)
        if folder not in self._real_folders:  # most paths share a few parent folders
            self._real_folders[folder] = paths.resolve(folder, self.read_link).rstrip("/")
        real = f"{self._real_folders[folder]}/{name}"
        if self.read_link(real) is None:
            return real
        return paths.resolve(real, self.read_link)

    def _stat(self, path: str) -> os.stat_result:
        return os.stat(self._local_path(self.resolve(path)))

    def _mode(self, path: str) -> int:
        """Return the `st_mode` of the file that a path leads to, or 0 if there is none."""
        if path not in self._modes:
            try:
                self._modes[path] = self._mode_uncached(path)
            except OSError:
                self._modes[path] = 0
        return self._modes[path]

    def is_file(self, path: str) -> bool:
        return stat.S_ISREG(self._mode(path))

    def is_dir(self, path: str) -> bool:
        return stat.S_ISDIR(self._mode(path))

    def exists(self, path: str) -> bool:
        return self._mode(path) != 0

    def size(self, path: str) -> int:
        """Return a file's size in bytes, without unpacking it from a wheel."""
        real = self.resolve(path)
        if real in self._packed:
            return self._packed[real][1].file_size
        return self._stat(real).st_size

    def list_dir(self, path: str) -> list[str]:
        return [name for name, _ in self._entries(path)]

    def glob(self, folder: str, pattern: str) -> list[str]:
        """Return the existing paths under a folder that match a relative pattern. `folder` is taken literally."""
        matches = [folder.rstrip("/")]
        for part in pattern.strip("/").split("/"):
            parents = matches
            matches = []
            for parent in parents:
                matches += [f"{parent}/{name}" for name in self._matching_names(parent or "/", part)]
        return [path for path in matches if self.exists(path)]

    def _matching_names(self, folder: str, pattern: str) -> list[str]:
        """Return the names in a folder that match. A pattern without `*` is returned as it is, unchecked."""
        if "*" not in pattern:
            return [pattern]
        try:
            return fnmatch.filter(self.list_dir(folder), pattern)
        except OSError:
            return []

    def _local_file(self, path: str) -> str:
        """Return the path on this machine of a regular file, after unpacking it from its wheel if needed.

        Raise OSError for any other kind of file, since opening a FIFO would block.
        """
        real = self.resolve(path)
        local = self._local_path(real)
        status = os.stat(local)
        if not stat.S_ISREG(status.st_mode):
            raise OSError(errno.EINVAL, "not a regular file")
        if real in self._packed and status.st_size == 0:  # still the empty placeholder
            wheel, member = self._packed[real]
            with zipfile.ZipFile(wheel) as archive, replacing(Path(local)) as draft:
                _unpack(archive, member, draft)
        return local

    def open(self, path: str) -> BinaryIO:
        """Open a regular file for reading bytes. Raise OSError for anything else."""
        return open(self._local_file(path), "rb")

    def identity(self, path: str) -> str | None:
        """Return a cache key for a file's content, or None if it has none.

        A large member of a wheel takes the wheel's key, so that it need not be unpacked.
        """
        try:
            packed = self._packed.get(self.resolve(path))
            if packed:
                wheel, _ = packed
                with open(wheel, "rb") as wheel_file:
                    return cache.identity(wheel_file)
            with self.open(path) as file:
                return cache.identity(file)
        except OSError:
            return None

    def read_bytes(self, path: str) -> bytes:
        """Read a file's bytes, up to the size limit for text files."""
        with self.open(path) as file:
            return file.read(limits.TEXT_FILE_BYTES)

    def read_text(self, path: str) -> str:
        """Read a file as UTF-8, up to the size limit for text files. Invalid bytes are replaced."""
        with io.TextIOWrapper(self.open(path), encoding="utf-8-sig", errors="replace") as file:
            return file.read(limits.TEXT_FILE_BYTES)

    def walk(self, top: str, on_error: Callable[[str, OSError], None]) -> Iterator[tuple[str, list[str]]]:
        """Yield each real folder under `top` once, with the names of its entries that are not folders.

        The walk follows symlinks and enters wheels. It does not descend into /proc, /sys, /dev or a parent of `top`.
        """
        top = self.resolve(top)
        pending = [top]
        seen = {top}
        while pending:
            folder = pending.pop()
            try:
                listing = self._entries(folder)
            except OSError as error:
                on_error(folder, error)
                continue
            files = []
            base = folder.rstrip("/")
            for name, is_plain_file in listing:
                path = f"{base}/{name}"
                if (is_plain_file and path not in self._wheels) or not self.is_dir(path):
                    files.append(name)
                    continue
                real = self.resolve(path)
                if real not in seen and not paths.is_under(top, real) and real not in _PSEUDO_FOLDERS:
                    seen.add(real)
                    pending.append(real)
            yield folder, files

    def admit(self, named: Sequence[str | os.PathLike[str]]) -> tuple[str, ...]:
        """Check that the paths that the user typed exist, and return them as absolute paths. Mount any wheels."""
        for path in named:
            if not os.path.lexists(path):
                raise InputError(f"{os.fspath(path)}: no such file or folder")
            if os.fspath(path).endswith(".whl") and os.path.isfile(path):
                self._mount_wheel(os.path.realpath(path))
        return tuple(os.path.abspath(path) for path in named)

    def _mount_wheel(self, wheel: str) -> None:
        """Make a wheel appear as a folder.

        Small members are unpacked at once. Large ones are unpacked when first read, since few probes need them.
        """
        if wheel in self._wheels:
            return
        scratch = Scratch()
        try:
            with zipfile.ZipFile(self._local_file(wheel)) as archive:
                budget = Budget(wheel)
                members = [(member, budget.admit(member.filename, member.file_size)) for member in archive.infolist()]
                for member, name in members:
                    if member.is_dir():
                        continue
                    target = scratch.path / name
                    target.parent.mkdir(parents=True, exist_ok=True)
                    if member.file_size <= _UNPACK_EAGERLY_BYTES:
                        _unpack(archive, member, target)
                    else:
                        target.touch()
                        self._packed[f"{wheel}/{name}"] = (wheel, member)
        except (*_DAMAGED_ZIP, OSError) as error:
            raise InputError(f"{wheel}: not a readable wheel ({describe(error)})") from error
        self._wheels[wheel] = scratch
        self._modes.clear()

    def close(self) -> None:
        """Remove the unpacked wheels."""
        for scratch in self._wheels.values():
            scratch.remove()


def _unpack(archive: zipfile.ZipFile, member: zipfile.ZipInfo, target: Path) -> None:
    with archive.open(member) as packed, target.open("wb") as file:
        shutil.copyfileobj(packed, file, limits.MIB)

"""One view of files, whether they are this host's, an unpacked image's or a wheel's."""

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

_UNPACK_AT_ONCE_BYTES = limits.MIB
_PSEUDO_FOLDERS = ("/proc", "/sys", "/dev")
_DAMAGED_ZIP = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, ValueError)


class Listed(NamedTuple):
    module: str
    file: str
    listing: Listing


@dataclass(frozen=True)
class Start:
    """How a program starts on the scanned host. Files and an image without a config do not tell."""

    environment: Mapping[str, str]
    folder: str
    command: tuple[str, ...] = ()


class Source:
    """Every path is absolute and as the scanned host sees it. A wheel is a folder: /x/y.whl/pkg/mod.py."""

    def __init__(self, kind: Literal["host", "image", "files"], root: str = "") -> None:
        self.kind = kind
        self.given: tuple[str, ...] = ()
        self.listings: list[Listed] = []
        self.start = Start(os.environ, os.getcwd()) if kind == "host" else None
        self.layers: tuple[Described, Tree] | None = None  # of an image with a config
        self._root = root.rstrip("/")
        self._wheels: dict[str, Scratch] = {}
        self._packed: dict[str, tuple[str, zipfile.ZipInfo]] = {}
        self._links: dict[str, str | None] = {}
        self._listings: dict[str, list[tuple[str, bool]]] = {}
        self._real_folders: dict[str, str] = {}
        self._modes: dict[str, int] = {}

    def _local(self, path: str) -> str:
        for wheel, scratch in self._wheels.items():
            if paths.is_under(path, wheel):
                return f"{scratch.path}{path[len(wheel) :]}"
        return self._root + path

    def _target_of(self, path: str) -> str | None:
        try:
            return os.readlink(self._local(path))
        except (OSError, ValueError):  # it is no link
            return None

    def _mode_of(self, path: str) -> int:
        return self._stat(path).st_mode

    def _entries(self, folder: str) -> list[tuple[str, bool]]:
        """Each name, and whether it is a regular file and no link."""
        real = self.resolve(folder)
        if real not in self._listings:
            with os.scandir(self._local(real)) as listed:
                entries = list(listed)
            self._listings[real] = sorted([(entry.name, entry.is_file(follow_symlinks=False)) for entry in entries])
            self._note_folders(real, [entry.name for entry in entries if entry.is_dir(follow_symlinks=False)])
        return self._listings[real]

    def _note_folders(self, real: str, names: list[str]) -> None:
        """A listing tells that these are folders and no links, so nobody need ask about each."""
        self._real_folders[real] = real.rstrip("/")
        for name in names:
            path = f"{real.rstrip('/')}/{name}"
            self._links[path], self._modes[path] = None, stat.S_IFDIR

    def absolute(self, path: str) -> str:
        """As a program on the scanned host would take it."""
        return os.path.normpath(os.path.join(self.start.folder if self.start else "/", path))

    def read_link(self, path: str) -> str | None:
        if path not in self._links:
            self._links[path] = self._target_of(path)
        return self._links[path]

    def links_seen(self) -> dict[str, str]:
        return {path: target for path, target in self._links.items() if target}

    def resolve(self, path: str) -> str:
        folder, _, name = path.rpartition("/")
        if not folder or name in ("", ".", ".."):
            return paths.resolve(path, self.read_link)
        if folder not in self._real_folders:  # the same few are met again and again
            self._real_folders[folder] = paths.resolve(folder, self.read_link).rstrip("/")
        real = f"{self._real_folders[folder]}/{name}"
        return real if self.read_link(real) is None else paths.resolve(real, self.read_link)

    def _stat(self, path: str) -> os.stat_result:
        return os.stat(self._local(self.resolve(path)))

    def _mode(self, path: str) -> int:
        if path not in self._modes:
            try:
                self._modes[path] = self._mode_of(path)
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
        real = self.resolve(path)
        if real in self._packed:
            return self._packed[real][1].file_size
        return self._stat(real).st_size

    def list_dir(self, path: str) -> list[str]:
        return [name for name, _ in self._entries(path)]

    def glob(self, folder: str, pattern: str) -> list[str]:
        """What exists under a folder for a relative pattern. The folder itself is no pattern."""
        found = [folder.rstrip("/")]
        for part in pattern.strip("/").split("/"):
            found = [f"{base}/{name}" for base in found for name in self._matching(base or "/", part)]
        return [path for path in found if self.exists(path)]

    def _matching(self, folder: str, pattern: str) -> list[str]:
        try:
            return fnmatch.filter(self.list_dir(folder), pattern) if "*" in pattern else [pattern]
        except OSError:
            return []

    def _local_file(self, path: str) -> str:
        """Where a regular file can be read on this machine. Anything else, such as a FIFO, would block."""
        real = self.resolve(path)
        local = self._local(real)
        status = os.stat(local)
        if not stat.S_ISREG(status.st_mode):
            raise OSError(errno.EINVAL, "not a regular file")
        if real in self._packed and status.st_size == 0:
            wheel, member = self._packed[real]
            with zipfile.ZipFile(wheel) as archive, replacing(Path(local)) as draft:
                _unpack(archive, member, draft)
        return local

    def open(self, path: str) -> BinaryIO:
        return open(self._local_file(path), "rb")

    def identity(self, path: str) -> str | None:
        """For the cache. A large member of a wheel goes by the wheel, and so need not be unpacked."""
        try:
            packed = self._packed.get(self.resolve(path))
            with open(packed[0], "rb") if packed else self.open(path) as file:
                return cache.identity(file)
        except OSError:
            return None

    def read_bytes(self, path: str) -> bytes:
        with self.open(path) as file:
            return file.read(limits.TEXT_FILE_BYTES)

    def read_text(self, path: str) -> str:
        with io.TextIOWrapper(self.open(path), encoding="utf-8-sig", errors="replace") as file:
            return file.read(limits.TEXT_FILE_BYTES)

    def walk(self, top: str, on_error: Callable[[str, OSError], None]) -> Iterator[tuple[str, list[str]]]:
        """Each real folder once, through links and into wheels, with the names in it that are no folders."""
        top = self.resolve(top)
        pending, seen = [top], {top}
        while pending:
            folder = pending.pop()
            try:
                listing = self._entries(folder)
            except OSError as error:
                on_error(folder, error)
                continue
            files, base = [], folder.rstrip("/")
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
        """The absolute form of paths that the user typed. Wheels among them become folders."""
        for path in named:
            if not os.path.lexists(path):
                raise InputError(f"{os.fspath(path)}: no such file or folder")
            if os.fspath(path).endswith(".whl") and os.path.isfile(path):
                self._mount_wheel(os.path.realpath(path))
        return tuple(os.path.abspath(path) for path in named)

    def _mount_wheel(self, wheel: str) -> None:
        """Small members are unpacked now; large ones when first read, since few probes want them."""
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
                    if member.file_size <= _UNPACK_AT_ONCE_BYTES:
                        _unpack(archive, member, target)
                    else:
                        target.touch()
                        self._packed[f"{wheel}/{name}"] = (wheel, member)
        except (*_DAMAGED_ZIP, OSError) as error:
            raise InputError(f"{wheel}: not a readable wheel ({describe(error)})") from error
        self._wheels[wheel] = scratch
        self._modes.clear()

    def close(self) -> None:
        for scratch in self._wheels.values():
            scratch.remove()


def _unpack(archive: zipfile.ZipFile, member: zipfile.ZipInfo, target: Path) -> None:
    with archive.open(member) as packed, target.open("wb") as file:
        shutil.copyfileobj(packed, file, limits.MIB)

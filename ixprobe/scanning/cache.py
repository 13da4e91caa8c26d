"""What was read from files before, kept in the user's cache folder. Any trouble with it is only a miss."""

import contextlib
import functools
import hashlib
import importlib.util
import json
import os
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from isal import isal_zlib

from ixprobe import profiles
from ixprobe.support import limits
from ixprobe.support.scratch import replacing
from ixprobe.support.version import VERSION

_HASHED_WHOLE_BYTES = 256 * 1024
_YOUNG_HASHED_WHOLE_BYTES = 64 * limits.MIB
_SAMPLE_BYTES = 16 * 1024
_COARSEST_CLOCK_SECONDS = 2
_CRC_DIGITS = 8
_SETS = (set, frozenset)
_turned_off: list[None] = []


@contextlib.contextmanager
def turned_off() -> Iterator[None]:
    _turned_off.append(None)
    try:
        yield
    finally:
        _turned_off.pop()


def is_young(status: os.stat_result) -> bool:
    """A further change within the same tick of the clock would leave its time as it is."""
    return time.time() - status.st_ctime < _COARSEST_CLOCK_SECONDS


def stamp(status: os.stat_result) -> tuple[int, ...]:
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def of_content(file: BinaryIO, size: int) -> str | None:
    return hashlib.sha256(file.read()).hexdigest() if size <= _HASHED_WHOLE_BYTES else None


def identity(file: BinaryIO) -> str | None:
    """Equal only for equal bytes; None where that cannot be told cheaply.

    A large file goes by its inode and change time, which no program can set back as it can the modification time.
    """
    status = os.fstat(file.fileno())
    is_recent = is_young(status)
    if status.st_size <= (_YOUNG_HASHED_WHOLE_BYTES if is_recent else _HASHED_WHOLE_BYTES):
        return hashlib.sha256(file.read()).hexdigest()
    if is_recent:
        return None
    # Images that are built with fixed times may agree in all the rest; their build ids lie at either end.
    ends = (os.pread(file.fileno(), _SAMPLE_BYTES, start) for start in (0, status.st_size - _SAMPLE_BYTES))
    return f"{stamp(status)}{hashlib.sha256(b''.join(ends)).hexdigest()}"


@functools.cache
def _own_code() -> str:
    """The version alone does not tell two commits apart."""
    probes = importlib.util.find_spec("ixprobe.probes")
    tops = [str(Path(__file__).parents[1]), *((probes and probes.submodule_search_locations) or ())]
    files = (f"{folder}/{name}" for top in tops for folder, _, names in os.walk(top) for name in names)
    states = ((file, os.stat(file)) for file in files if file.endswith((".py", ".yaml")))
    return repr([VERSION, sys.version, sorted((file, each.st_size, each.st_ctime_ns) for file, each in states)])


@dataclass(frozen=True)
class Entry:
    data: Any  # what JSON can hold
    blobs: list[bytes]


class Cache:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._of_ixprobe = hashlib.sha256(f"{_own_code()}{profiles.vendors()}".encode())
        self._changed_at = folder.stat().st_mtime_ns

    def _path(self, key: object) -> Path:
        digest = self._of_ixprobe.copy()
        digest.update(ascii(key).encode())
        return self._folder / f"{digest.hexdigest()[:40]}.entry"

    def has(self, key: object) -> bool:
        return self._path(key).exists()

    def get(self, key: object) -> Entry | None:
        path = self._path(key)
        try:
            with path.open("rb") as file:
                stated, head = file.read(_CRC_DIGITS), file.readline()
                sizes, data = json.loads(head)
                blobs = [file.read(min(size, limits.TABLE_BYTES)) for size in sizes]
        except (OSError, ValueError, TypeError, RecursionError):
            return None
        if stated != _crc([path.name.encode(), head, *blobs]):
            return None
        with contextlib.suppress(OSError):
            os.utime(path)  # what is used is removed last
        return Entry(data, blobs)

    def put(self, key: object, entry: Entry) -> None:
        path = self._path(key)
        sizes = list(map(len, entry.blobs))
        head = json.dumps([sizes, entry.data], default=as_json, check_circular=False).encode() + b"\n"
        with contextlib.suppress(OSError), replacing(path) as draft, draft.open("wb") as file:
            file.writelines([_crc([path.name.encode(), head, *entry.blobs]), head, *entry.blobs])

    def trim(self) -> None:
        """To its limit, from what was used longest ago. The drafts of killed runs go the same way."""
        with contextlib.suppress(OSError):
            if self._folder.stat().st_mtime_ns == self._changed_at:
                return
            with os.scandir(self._folder) as found:
                files = [(each.stat(), each.path) for each in found if ".entry" in each.name]
            room = limits.CACHE_BYTES
            for status, path in sorted(files, key=lambda file: -file[0].st_mtime):
                room -= max(status.st_size, status.st_blksize)
                if room < 0:
                    os.unlink(path)


def as_json(value: object) -> object:
    if isinstance(value, _SETS):
        return sorted(value)
    return value.__dict__


def _crc(pieces: list[bytes]) -> bytes:
    crc = 0
    for piece in pieces:
        crc = isal_zlib.crc32(piece, crc)
    return b"%08x" % crc


def _users_folder() -> Path:
    import platformdirs

    return platformdirs.user_cache_path("ixprobe")


def of_user() -> Cache | None:
    if _turned_off:
        return None
    folder = _users_folder()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        is_own = folder.stat().st_uid == os.getuid()  # under sudo, it may be another user's
        return Cache(folder) if is_own else None
    except OSError:
        return None

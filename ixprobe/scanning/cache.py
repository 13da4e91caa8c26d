"""Store the results of reading files in the user's cache folder. Any error in the cache counts as a miss."""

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
_RECENT_HASHED_WHOLE_BYTES = 64 * limits.MIB
_SAMPLE_BYTES = 16 * 1024
_COARSEST_CLOCK_SECONDS = 2
_CRC_DIGITS = 8
_SETS = (set, frozenset)
_turned_off: list[None] = []  # one item for each active `turned_off` block


@contextlib.contextmanager
def turned_off() -> Iterator[None]:
    """Disable the cache for the scans that start inside the `with` block."""
    _turned_off.append(None)
    try:
        yield
    finally:
        _turned_off.pop()


def _changed_recently(status: os.stat_result) -> bool:
    """Tell whether a file changed so recently that another change could leave its timestamps the same."""
    return time.time() - status.st_ctime < _COARSEST_CLOCK_SECONDS


def _stamp(status: os.stat_result) -> tuple[int, ...]:
    """Return the fields of a file's status that change when the file is written or replaced."""
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def content_hash(file: BinaryIO, size: int) -> str | None:
    """Return the SHA-256 of a small file, or None for a large one."""
    if size > _HASHED_WHOLE_BYTES:
        return None
    return hashlib.sha256(file.read()).hexdigest()


def identity(file: BinaryIO) -> str | None:
    """Return a key that changes whenever the file's content does, or None if there is no cheap one.

    A small file is hashed. A large one is keyed by its inode and ctime, which, unlike mtime, no program can set back.
    """
    status = os.fstat(file.fileno())
    is_recent = _changed_recently(status)
    hash_limit = _RECENT_HASHED_WHOLE_BYTES if is_recent else _HASHED_WHOLE_BYTES
    if status.st_size <= hash_limit:
        return hashlib.sha256(file.read()).hexdigest()
    if is_recent:
        return None
    # Files in images that are built with fixed timestamps may have the same stamp. A build id is near the start or
    # the end of a library, so both ends are hashed too.
    ends = (os.pread(file.fileno(), _SAMPLE_BYTES, start) for start in (0, status.st_size - _SAMPLE_BYTES))
    return f"{_stamp(status)}{hashlib.sha256(b''.join(ends)).hexdigest()}"


def _source_files() -> Iterator[str]:
    """Yield the Python and YAML files of ixprobe and its built-in probes."""
    tops = [str(Path(__file__).parents[1])]
    probes = importlib.util.find_spec("ixprobe.probes")
    if probes and probes.submodule_search_locations:
        tops += probes.submodule_search_locations
    for top in tops:
        for folder, _, names in os.walk(top):
            yield from (f"{folder}/{name}" for name in names if name.endswith((".py", ".yaml")))


@functools.cache
def _code_fingerprint() -> str:
    """Return a text that changes with ixprobe's own code. The version alone does not tell two commits apart."""
    states = []
    for file in _source_files():
        status = os.stat(file)
        states.append((file, status.st_size, status.st_ctime_ns))
    return repr([VERSION, sys.version, sorted(states)])


@dataclass(frozen=True)
class Entry:
    """One cached value."""

    data: Any  # anything that can be written as JSON
    blobs: list[bytes]


class Cache:
    """A folder with one file for each entry. Every key includes ixprobe's code and the vendor profiles.

    A file holds a CRC-32 in hexadecimal, a line of JSON with the sizes of the blobs and the data, and then the blobs.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._base_digest = hashlib.sha256(f"{_code_fingerprint()}{profiles.vendors()}".encode())
        self._changed_at = folder.stat().st_mtime_ns

    def _path(self, key: object) -> Path:
        digest = self._base_digest.copy()
        digest.update(ascii(key).encode())
        return self._folder / f"{digest.hexdigest()[:40]}.entry"

    def has(self, key: object) -> bool:
        """Tell whether a file exists for this key. Its content is not checked."""
        return self._path(key).exists()

    def get(self, key: object) -> Entry | None:
        """Return the entry for a key, or None if it is missing or damaged."""
        path = self._path(key)
        try:
            with path.open("rb") as file:
                stored_crc = file.read(_CRC_DIGITS)
                head = file.readline()
                sizes, data = json.loads(head)
                blobs = [file.read(min(size, limits.TABLE_BYTES)) for size in sizes]
        except (OSError, ValueError, TypeError, RecursionError):
            return None
        if stored_crc != _crc([path.name.encode(), head, *blobs]):
            return None
        with contextlib.suppress(OSError):
            os.utime(path)  # `trim` removes the least recently used entries first
        return Entry(data, blobs)

    def put(self, key: object, entry: Entry) -> None:
        """Store an entry atomically. A failure to write is ignored."""
        path = self._path(key)
        sizes = list(map(len, entry.blobs))
        head = json.dumps([sizes, entry.data], default=_as_json, check_circular=False).encode() + b"\n"
        with contextlib.suppress(OSError), replacing(path) as draft, draft.open("wb") as file:
            file.writelines([_crc([path.name.encode(), head, *entry.blobs]), head, *entry.blobs])

    def trim(self) -> None:
        """Remove the least recently used entries until the cache fits its size limit.

        The partial files that killed runs leave behind are removed in the same way.
        """
        with contextlib.suppress(OSError):
            if self._folder.stat().st_mtime_ns == self._changed_at:
                return  # nothing was added during this scan
            with os.scandir(self._folder) as entries:
                files = [(entry.stat(), entry.path) for entry in entries if ".entry" in entry.name]
            room = limits.CACHE_BYTES
            for status, path in sorted(files, key=lambda file: -file[0].st_mtime):
                room -= max(status.st_size, status.st_blksize)
                if room < 0:
                    os.unlink(path)


def _as_json(value: object) -> object:
    """Convert a set or a dataclass instance to a value that JSON can hold."""
    if isinstance(value, _SETS):
        return sorted(value)
    return value.__dict__


def _crc(pieces: list[bytes]) -> bytes:
    crc = 0
    for piece in pieces:
        crc = isal_zlib.crc32(piece, crc)
    return b"%08x" % crc


def _user_cache_folder() -> Path:
    import platformdirs

    return platformdirs.user_cache_path("ixprobe")


def open_user_cache() -> Cache | None:
    """Return the user's cache, or None if it is turned off or its folder cannot be used."""
    if _turned_off:
        return None
    folder = _user_cache_folder()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if folder.stat().st_uid != os.getuid():  # under sudo, it may belong to another user
            return None
        return Cache(folder)
    except OSError:
        return None

"""What every archive must satisfy before we unpack it."""

import os
from pathlib import PurePosixPath

from ixprobe.support import limits
from ixprobe.support.errors import InputError


class Budget:
    """Admits an archive's members one by one, until one escapes the folder or passes a limit."""

    def __init__(self, archive: str) -> None:
        self._archive = archive
        by_ratio = max(os.path.getsize(archive) * limits.ARCHIVE_RATIO, limits.ARCHIVE_RATIO_FROM_BYTES)
        self._most_bytes = min(by_ratio, limits.ARCHIVE_BYTES)
        self._bytes = self._members = 0

    def admit(self, name: str, size: int) -> PurePosixPath:
        path = PurePosixPath(name)
        if path.is_absolute() or ".." in path.parts:
            raise InputError(f"{self._archive}: the member {name} points outside the archive")
        self._members += 1
        self._bytes += size
        if self._members > limits.ARCHIVE_MEMBERS:
            raise InputError(f"{self._archive}: more members than the limit of {limits.ARCHIVE_MEMBERS:,}")
        if self._bytes > self._most_bytes:
            raise InputError(f"{self._archive}: expands past the limit of {self._most_bytes // limits.MIB:,} MiB")
        return path

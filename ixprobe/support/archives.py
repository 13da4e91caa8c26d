"""Safety checks on the members of an archive, made before they are unpacked."""

import os
from pathlib import PurePosixPath

from ixprobe.support import limits
from ixprobe.support.errors import InputError


class Budget:
    """A running count of one archive's members and unpacked bytes, with the limits on both."""

    def __init__(self, archive: str) -> None:
        self._archive = archive
        by_ratio = max(os.path.getsize(archive) * limits.ARCHIVE_RATIO, limits.ARCHIVE_RATIO_FROM_BYTES)
        self._max_bytes = min(by_ratio, limits.ARCHIVE_BYTES)
        self._bytes = self._members = 0

    def admit(self, name: str, size: int) -> PurePosixPath:
        """Count a member and return its path. Raise an InputError if it escapes the folder or exceeds a limit."""
        path = PurePosixPath(name)
        if path.is_absolute() or ".." in path.parts:
            raise InputError(f"{self._archive}: the member {name} points outside the archive")
        self._members += 1
        self._bytes += size
        if self._members > limits.ARCHIVE_MEMBERS:
            raise InputError(f"{self._archive}: more members than the limit of {limits.ARCHIVE_MEMBERS:,}")
        if self._bytes > self._max_bytes:
            raise InputError(f"{self._archive}: expands past the limit of {self._max_bytes // limits.MIB:,} MiB")
        return path

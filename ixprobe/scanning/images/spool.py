"""Store the contents of those files of an image that probes may read, by number, in a temporary folder."""

import errno
import io
import os
import re
import shutil
import tarfile
from typing import BinaryIO, Literal, NamedTuple

from ixprobe.formats.elf.layout import MAGIC
from ixprobe.support import limits, paths
from ixprobe.support.scratch import Scratch

# Any small file is kept, since a profile or a probe may name it: release notes, settings, scripts.
_SMALL_BYTES = 64 * 1024
_READ_AS_TEXT = re.compile(r"\.(py|pyi|pth|json|txt)$|(^|/)ld\.so\.cache$|-info/|^(blobs/|sha256:|[0-9a-f]{64})")
_LOADABLE_TYPES = (b"\2\0", b"\3\0", b"\0\2", b"\0\3")  # e_type of a program or library, in either byte order
_CHUNK = limits.MIB // 4


class _Content(NamedTuple):
    """The size and storage place of one file's content."""

    size: int
    place: Literal["own file", "pack", "nowhere"]
    offset: int = 0  # the position in the pack


def _is_binary(member: tarfile.TarInfo, head: bytes) -> bool:
    """Tell whether a member is a program or a library, by its name or by its ELF header.

    The header counts too, since a later layer may give any file a library's name.
    """
    is_loadable = head.startswith(MAGIC) and head[16:18] in _LOADABLE_TYPES
    return is_loadable or paths.is_shared_object_name(member.name)


def _is_text(member: tarfile.TarInfo) -> bool:
    """Tell whether a probe may read this member as text."""
    if member.size <= _SMALL_BYTES:
        return not member.name.endswith(".pyc")
    return member.size <= limits.PYTHON_FILE_BYTES and _READ_AS_TEXT.search(member.name) is not None


class Spool:
    """The stored contents of an image's files. Each binary has its own file, and all texts share one pack file."""

    def __init__(self) -> None:
        self._scratch = Scratch()
        self._contents: list[_Content] = []
        self._pack = (self._scratch.path / "pack").open("w+b")  # creating thousands of small files is slow

    def _store(self, member: tarfile.TarInfo, file: io.BufferedReader) -> _Content:
        """Copy a member's content to its own file or to the pack, or drop it if no probe reads such files."""
        if _is_binary(member, file.peek(len(MAGIC))) and member.size <= limits.IMAGE_FILE_BYTES:
            with (self._scratch.path / str(len(self._contents))).open("wb") as own_file:
                shutil.copyfileobj(file, own_file, _CHUNK)
            return _Content(member.size, "own file")
        if not _is_text(member):
            return _Content(member.size, "nowhere")
        offset = self._pack.tell()
        self._pack.write(file.read())
        return _Content(member.size, "pack", offset)

    def keep(self, member: tarfile.TarInfo, file: io.BufferedReader) -> int:
        """Store a member's content if a probe may need it, and return its number."""
        self._contents.append(self._store(member, file))
        return len(self._contents) - 1

    def skip(self, member: tarfile.TarInfo) -> int:
        """Give a member a number without storing its content."""
        self._contents.append(_Content(member.size, "nowhere"))
        return len(self._contents) - 1

    def flush(self) -> None:
        """Write the pack to disk. Call this before any content is opened, and before workers are forked."""
        self._pack.flush()

    def size(self, number: int) -> int:
        return self._contents[number].size

    def open(self, number: int) -> BinaryIO:
        """Open a stored content. Raise OSError if it was not kept."""
        content = self._contents[number]
        if content.place == "own file":
            return (self._scratch.path / str(number)).open("rb")
        if content.place == "pack":
            return io.BytesIO(os.pread(self._pack.fileno(), content.size, content.offset))
        raise OSError(errno.ENODATA, "of an image, only binaries, Python and small files are kept")

    def close(self) -> None:
        self._pack.close()
        self._scratch.remove()

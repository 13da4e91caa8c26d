"""Read a layer's tar stream in one pass from start to end, and compute its digests on the way."""

import hashlib
import io
import tarfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import BinaryIO, Literal, NamedTuple, cast

from ixprobe.support import compression, limits
from ixprobe.support.errors import InputError, describe

BLOCK = tarfile.BLOCKSIZE
_CHUNK = limits.MIB // 4  # stays in the processor's cache between unpacking, hashing and writing
_LONGEST_PATH = 4096
_DAMAGED: tuple[type[Exception], ...] = (
    tarfile.TarError,
    ValueError,
    OverflowError,
    RecursionError,
    *compression.DAMAGED,
)


class BadImage(InputError):
    """An image archive that is truncated, damaged or inconsistent."""


class PastLimit(InputError):
    """An image archive that exceeds one of the limits on size."""


class Entry(NamedTuple):
    """One member of a layer's tar."""

    name: str
    kind: Literal["folder", "file", "link", "hard link", "special"]
    target: str = ""  # the target of a symbolic or hard link
    content: int = -1  # for a regular file, the number that the Keeper returned for it


@dataclass(frozen=True)
class Layer:
    """The entries and digests of one tar stream."""

    entries: list[Entry]
    stored_digest: str  # the digest of the stream as it is stored, which may be compressed
    plain_digest: str  # the digest of the uncompressed tar
    has_end_mark: bool  # True if the tar ends with a block of zeros, as a complete one does


# A callback that may store a regular file's content. It returns the number by which to find the file again.
Keeper = Callable[[tarfile.TarInfo, io.BufferedReader], int]


class Budget:
    """The limits on bytes and members, which all the layers of an archive share."""

    def __init__(self) -> None:
        self._bytes = self._members = 0

    def spend(self, size: int) -> None:
        """Count uncompressed bytes, and raise PastLimit if there are too many."""
        self._bytes += size
        if self._bytes > limits.IMAGE_BYTES:
            raise PastLimit(f"it expands past the limit of {limits.IMAGE_BYTES // limits.MIB // 1024} GiB")

    def admit(self, member: tarfile.TarInfo) -> None:
        """Count a member and its size, and raise if it breaks a limit."""
        self._members += 1
        if self._members > limits.IMAGE_MEMBERS:
            raise PastLimit(f"it has more members than the limit of {limits.IMAGE_MEMBERS:,}")
        if max(len(member.name), len(member.linkname)) > _LONGEST_PATH or member.name.count("/") > limits.PATH_DEPTH:
            raise PastLimit(f"a path is past the limit of {_LONGEST_PATH:,} characters or {limits.PATH_DEPTH} folders")
        if member.size < 0:
            raise BadImage(f"the member {member.name} has a negative size")
        self.spend(member.size)


class _HashingReader:
    """A forward-only stream that hashes every byte read. `head` is what was already read from `stream`.

    It seeks by reading, so that tarfile can read a pipe without buffering it again.
    """

    def __init__(self, stream: BinaryIO, head: bytes = b"") -> None:
        self._stream = stream
        self._head = head
        self._hash = hashlib.sha256()
        self._position = 0
        self.last_read = b""

    def read(self, size: int) -> bytes:
        if not 0 <= size <= limits.IMAGE_DOCUMENT_BYTES:
            raise PastLimit(f"a header is past the limit of {limits.IMAGE_DOCUMENT_BYTES // limits.MIB} MiB")
        data, self._head = self._head[:size], self._head[size:]
        data += self._stream.read(size - len(data))
        self._hash.update(data)
        self._position += len(data)
        self.last_read = data
        return data

    def readinto(self, buffer: memoryview) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def tell(self) -> int:
        return self._position

    def seekable(self) -> bool:
        return False

    def seek(self, position: int) -> None:
        if position < self._position:
            raise BadImage("a tar header points backwards")
        while self._position < position and self.read(min(_CHUNK, position - self._position)):
            pass

    def digest(self, budget: Budget) -> str:
        """Read the rest of the stream, and return the digest of all of it."""
        while rest := self.read(_CHUNK):
            budget.spend(len(rest))
        return f"sha256:{self._hash.hexdigest()}"


def is_tar(head: bytes) -> bool:
    """Tell whether a file that starts with these bytes is an uncompressed tar. An empty tar is only zeros."""
    return head[257:262] == b"ustar" or head[:BLOCK] == bytes(BLOCK)


def entry_of(member: tarfile.TarInfo, content: int) -> Entry:
    """Convert a tar header to an Entry. `content` is used only for a regular file."""
    if member.isdir():
        return Entry(member.name, "folder")
    if member.issym():
        return Entry(member.name, "link", target=member.linkname)
    if member.islnk():
        return Entry(member.name, "hard link", target=member.linkname)
    if member.isreg():
        return Entry(member.name, "file", content=content)
    return Entry(member.name, "special")


def _members(archive: tarfile.TarFile, plain: _HashingReader) -> Iterator[tarfile.TarInfo]:
    """Yield each tar header, and afterwards skip the part of its content that the caller did not read."""
    while member := archive.next():
        archive.members.clear()  # type: ignore[attr-defined]  # tarfile would keep every header
        yield member
        if member.isreg() and not member.issparse():
            plain.seek(member.offset_data + member.size)
            if plain.tell() < member.offset_data + member.size:
                raise BadImage(f"it is cut short in {member.name}")
        plain.seek(archive.offset)
        if plain.tell() < archive.offset:  # some writers stop after the last file's bytes
            plain.last_read = b""
            return


def _entries(plain: _HashingReader, keep: Keeper, budget: Budget) -> Iterator[Entry]:
    """Yield the entries of an uncompressed tar, and pass each regular file to `keep`."""
    with tarfile.open(fileobj=cast(BinaryIO, plain), mode="r:") as archive:
        for member in _members(archive, plain):
            budget.admit(member)
            content = -1
            if member.isreg():
                content = keep(member, cast(io.BufferedReader, archive.extractfile(member)))
            yield entry_of(member, content)
    # tarfile stops silently at a truncated or damaged header. At a proper end, the last block read is all zeros.
    if any(plain.last_read):
        raise BadImage("it is cut short, or a tar header is damaged")


def read_layer(stream: BinaryIO, keep: Keeper, budget: Budget) -> Layer:
    """Read a tar stream, compressed or not. `keep` gets each regular file, and may read any amount of it."""
    try:
        head = stream.read(BLOCK)
        stored = plain = _HashingReader(stream, head)
        if compression.is_compressed(head):
            unpacked = compression.decompressed(cast(BinaryIO, stored), head)
            head = unpacked.read(BLOCK)
            plain = _HashingReader(unpacked, head)
        entries = list(_entries(plain, keep, budget)) if head else []
        has_end_mark = len(plain.last_read) == BLOCK
        plain_digest = plain.digest(budget)
        return Layer(entries, stored.digest(budget), plain_digest, has_end_mark)
    except _DAMAGED as error:
        raise BadImage(f"it is cut short or damaged ({describe(error)})") from error

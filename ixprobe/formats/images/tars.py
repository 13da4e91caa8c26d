"""A tar stream read once, from start to end, with its digests."""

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
    """The archive is cut short or inconsistent."""


class PastLimit(InputError):
    pass


class Entry(NamedTuple):
    name: str
    kind: Literal["folder", "file", "link", "hard link", "special"]
    target: str = ""
    content: int = -1  # the number that its keeper gave it


@dataclass(frozen=True)
class Layer:
    entries: list[Entry]
    stored_digest: str
    plain_digest: str
    has_end_mark: bool


Keeper = Callable[[tarfile.TarInfo, io.BufferedReader], int]


class Budget:
    """For all the layers of an archive together."""

    def __init__(self) -> None:
        self._bytes = self._members = 0

    def spend(self, size: int) -> None:
        self._bytes += size
        if self._bytes > limits.IMAGE_BYTES:
            raise PastLimit(f"it expands past the limit of {limits.IMAGE_BYTES // limits.MIB // 1024} GiB")

    def admit(self, member: tarfile.TarInfo) -> None:
        self._members += 1
        if self._members > limits.IMAGE_MEMBERS:
            raise PastLimit(f"it has more members than the limit of {limits.IMAGE_MEMBERS:,}")
        if max(len(member.name), len(member.linkname)) > _LONGEST_PATH or member.name.count("/") > limits.PATH_DEPTH:
            raise PastLimit(f"a path is past the limit of {_LONGEST_PATH:,} characters or {limits.PATH_DEPTH} folders")
        if member.size < 0:
            raise BadImage(f"the member {member.name} has a negative size")
        self.spend(member.size)


class _Forward:
    """Hashes all that passes. It seeks by reading, so that tarfile can take a pipe without buffering it again."""

    def __init__(self, stream: BinaryIO, head: bytes = b"") -> None:
        self._stream, self._head = stream, head
        self._hash, self._position = hashlib.sha256(), 0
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
        """Of the whole stream, so this reads the rest."""
        while rest := self.read(_CHUNK):
            budget.spend(len(rest))
        return f"sha256:{self._hash.hexdigest()}"


def is_tar(head: bytes) -> bool:
    """An empty one is only zeros."""
    return head[257:262] == b"ustar" or head[:BLOCK] == bytes(BLOCK)


def entry_of(member: tarfile.TarInfo, content: int) -> Entry:
    if member.isdir():
        return Entry(member.name, "folder")
    if member.issym():
        return Entry(member.name, "link", target=member.linkname)
    if member.islnk():
        return Entry(member.name, "hard link", target=member.linkname)
    if member.isreg():
        return Entry(member.name, "file", content=content)
    return Entry(member.name, "special")


def _members(archive: tarfile.TarFile, plain: _Forward) -> Iterator[tarfile.TarInfo]:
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


def _entries(plain: _Forward, keep: Keeper, budget: Budget) -> Iterator[Entry]:
    with tarfile.open(fileobj=cast(BinaryIO, plain), mode="r:") as archive:
        for member in _members(archive, plain):
            budget.admit(member)
            content = -1
            if member.isreg():
                content = keep(member, cast(io.BufferedReader, archive.extractfile(member)))
            yield entry_of(member, content)
    # tarfile stops at a cut or damaged header without a word.
    if any(plain.last_read):
        raise BadImage("it is cut short, or a tar header is damaged")


def read_layer(stream: BinaryIO, keep: Keeper, budget: Budget) -> Layer:
    """`keep` is given each regular file, and stores as much of it as it likes."""
    try:
        head = stream.read(BLOCK)
        stored = plain = _Forward(stream, head)
        if compression.is_compressed(head):
            unpacked = compression.decompressed(cast(BinaryIO, stored), head)
            head = unpacked.read(BLOCK)
            plain = _Forward(unpacked, head)
        entries = list(_entries(plain, keep, budget)) if head else []
        has_end_mark = len(plain.last_read) == BLOCK
        plain_digest = plain.digest(budget)
        return Layer(entries, stored.digest(budget), plain_digest, has_end_mark)
    except _DAMAGED as error:
        raise BadImage(f"it is cut short or damaged ({describe(error)})") from error

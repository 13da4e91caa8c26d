"""Decompression of gzip, zstd, bzip2 and xz streams, recognised by their magic bytes, and gzip compression."""

import bz2
import lzma
import sys
import zlib
from collections.abc import Callable
from typing import Any, BinaryIO, cast

from isal import igzip, isal_zlib

if sys.version_info >= (3, 14):
    from compression import zstd as zstd
else:
    from backports import zstd as zstd

_ISAL_ERROR = cast(type[Exception], isal_zlib.error)  # its type stub wrongly declares an instance
# The exceptions that the decompressors raise on corrupt or truncated data.
DAMAGED: tuple[type[Exception], ...] = (
    EOFError,
    zlib.error,
    _ISAL_ERROR,
    igzip.BadGzipFile,
    zstd.ZstdError,
    lzma.LZMAError,
)
# The opener for each magic number. Each reads all the members or frames of its stream, unlike tarfile's own.
_OPENERS: dict[bytes, Callable[[BinaryIO], Any]] = {
    b"\x1f\x8b": igzip.open,
    b"\x28\xb5\x2f\xfd": zstd.open,
    b"\x50\x2a\x4d\x18": zstd.open,  # a skippable frame
    b"BZh": bz2.open,
    b"\xfd7zXZ\0": lzma.open,
}


def is_compressed(head: bytes) -> bool:
    """Tell whether a stream's first bytes are the magic number of a supported format."""
    return head.startswith(tuple(_OPENERS))


def decompressed(stream: BinaryIO, head: bytes) -> BinaryIO:
    """Return a stream of the decompressed data, or the same stream if it is not compressed.

    `head` is a copy of the first bytes. The stream itself must still be at its start.
    """
    for magic, opener in _OPENERS.items():
        if head.startswith(magic):
            plain: BinaryIO = opener(stream)
            return plain
    return stream


def gzipped(data: bytes) -> bytes:
    """Compress data with gzip. The time stamp is zero, so that equal data gives equal bytes."""
    packed: bytes = igzip.compress(data, mtime=0)
    return packed

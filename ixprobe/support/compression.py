"""Compressed streams, told by their first bytes."""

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

_ISAL_ERROR = cast(type[Exception], isal_zlib.error)  # its stub calls it an instance
DAMAGED: tuple[type[Exception], ...] = (
    EOFError,
    zlib.error,
    _ISAL_ERROR,
    igzip.BadGzipFile,
    zstd.ZstdError,
    lzma.LZMAError,
)
# Each reads all the members or frames of its stream, which tarfile's own decompression does not.
_OPENERS: dict[bytes, Callable[[BinaryIO], Any]] = {
    b"\x1f\x8b": igzip.open,
    b"\x28\xb5\x2f\xfd": zstd.open,
    b"\x50\x2a\x4d\x18": zstd.open,  # a skippable frame
    b"BZh": bz2.open,
    b"\xfd7zXZ\0": lzma.open,
}


def is_compressed(head: bytes) -> bool:
    return head.startswith(tuple(_OPENERS))


def decompressed(stream: BinaryIO, head: bytes) -> BinaryIO:
    """`head` is the start of the stream, which is still unread."""
    for magic, opener in _OPENERS.items():
        if head.startswith(magic):
            plain: BinaryIO = opener(stream)
            return plain
    return stream


def gzipped(data: bytes) -> bytes:
    """Without a time, so that equal data gives equal bytes."""
    packed: bytes = igzip.compress(data, mtime=0)
    return packed

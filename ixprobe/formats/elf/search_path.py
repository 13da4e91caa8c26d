"""Expand $ORIGIN and parse /etc/ld.so.cache, two inputs of the library search of glibc's loader."""

import os
import re
import struct

from ixprobe.formats.elf.layout import c_string

_CACHE_MAGIC = b"glibc-ld.so.cache1.1"
_CACHE_HEADER_SIZE = 48
_ORIGIN = re.compile(r"\$ORIGIN\b|\$\{ORIGIN\}")
# In each folder that it searches, glibc first tries builds for this processor under these. All but the first are
# ignored from 2.37 on.
HWCAPS_FOLDERS = frozenset("glibc-hwcaps tls x86_64 haswell xeon_phi avx512_1 aarch64 atomics".split())


def expand_origin(entry: str, loaded_as: str) -> str:
    """Replace $ORIGIN in a search path entry with the folder of the library.

    That is the folder of the path that the library was opened by, not of the file that a symlink there points to.
    """
    return _ORIGIN.sub(lambda _: os.path.dirname(loaded_as), entry)


def parse_cache(data: bytes) -> dict[str, list[str]]:
    """Return the paths for each library name in /etc/ld.so.cache. Raise ValueError for another format."""
    start = data.find(_CACHE_MAGIC)  # the current format may follow the old one in the same file
    if start < 0:
        raise ValueError("not in glibc's format")
    data = data[start:]
    order = ">" if data[28:29] == b"\3" else "<"  # the header's flags byte is 3 in a big-endian cache
    entry = struct.Struct(order + "4xII4xQ")  # the offsets of the name and the path, and the hwcap bits
    (entry_count,) = struct.unpack_from(order + "I", data, len(_CACHE_MAGIC))
    cache: dict[str, list[str]] = {}
    for index in range(entry_count):
        name, path, hardware = entry.unpack_from(data, _CACHE_HEADER_SIZE + index * entry.size)
        if not hardware:  # variants for special CPUs export the same names as the plain copy
            cache.setdefault(c_string(data, name), []).append(c_string(data, path))
    return dict(sorted(cache.items()))

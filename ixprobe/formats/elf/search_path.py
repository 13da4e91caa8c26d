"""The places where glibc's loader looks for a library."""

import os
import re
import struct

from ixprobe.formats.elf.layout import c_string

_CACHE_MAGIC = b"glibc-ld.so.cache1.1"
_CACHE_HEADER_SIZE = 48
_ORIGIN = re.compile(r"\$ORIGIN\b|\$\{ORIGIN\}")


def expand_origin(entry: str, loaded_as: str) -> str:
    """$ORIGIN is the folder of the name a library was opened by, not of the file that the name links to."""
    return _ORIGIN.sub(lambda _: os.path.dirname(loaded_as), entry)


def parse_cache(data: bytes) -> dict[str, list[str]]:
    """/etc/ld.so.cache, whose current format may follow the old one in the same file."""
    start = data.find(_CACHE_MAGIC)
    if start < 0:
        raise ValueError("not in glibc's format")
    data = data[start:]
    order = ">" if data[28:29] == b"\3" else "<"
    entry = struct.Struct(order + "4xII4xQ")
    (entries,) = struct.unpack_from(order + "I", data, len(_CACHE_MAGIC))
    cache: dict[str, list[str]] = {}
    for index in range(entries):
        name, path, hardware = entry.unpack_from(data, _CACHE_HEADER_SIZE + index * entry.size)
        if not hardware:  # variants for special CPUs export the same names as the plain copy
            cache.setdefault(c_string(data, name), []).append(c_string(data, path))
    return dict(sorted(cache.items()))

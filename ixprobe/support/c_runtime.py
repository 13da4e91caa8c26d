"""Symbol lookup in the C runtime that ixprobe itself runs on. Its symbols hardly differ between hosts."""

import contextlib
import ctypes
import functools


@functools.cache
def _runtime_libraries() -> list[ctypes.CDLL]:
    """Open each library of the C runtime that this host has."""
    loaded = []
    for soname in ("libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0", "librt.so.1"):
        with contextlib.suppress(OSError):
            loaded.append(ctypes.CDLL(soname))
    return loaded


def has(name: str) -> bool:
    """Tell whether this host's C runtime exports a symbol, by asking dlsym."""
    if not name.isascii() or not name.isidentifier():
        return False
    for library in _runtime_libraries():
        with contextlib.suppress(AttributeError):
            return library[name] is not None
    return False

"""The names of the C runtime, asked of the one that we run on. They hardly differ between hosts."""

import contextlib
import ctypes
import functools


@functools.cache
def _runtime() -> list[ctypes.CDLL]:
    loaded = []
    for soname in ("libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0", "librt.so.1"):
        with contextlib.suppress(OSError):
            loaded.append(ctypes.CDLL(soname))
    return loaded


def has(name: str) -> bool:
    if not name.isascii() or not name.isidentifier():
        return False
    for library in _runtime():
        with contextlib.suppress(AttributeError):
            return library[name] is not None
    return False

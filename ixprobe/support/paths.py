"""Helpers for paths, library file names and dotted names. The paths may be another host's, so none is opened."""

import errno
import os
import re
from collections.abc import Callable

AnyPath = str | os.PathLike[str]

_MAX_SYMLINKS = 40  # Linux gives ELOOP after this many
_SHARED_OBJECT = re.compile(r"\.so(\.\d[\w.+-]*)?$")
_COMPILED_MODULE = re.compile(r"\w+((?:\.abi3|\.(?:cpython-|pypy)\w+(?:-[\w-]+)?)?\.so)")
_OTHER_EXTENSION = re.compile(r"\.(?!so$)[A-Za-z]+$")  # as in libx.so.1.debug, libx.so.1.bak or libx.so.1.tsv


def resolve(path: str, read_link: Callable[[str], str | None]) -> str:
    """Return the real path, following symbolic links as the kernel does. `..` never climbs above the root.

    `read_link` returns the target of a link, or None for a path that is not a link.
    """
    pending = path.split("/")[::-1]
    real = ""
    links = 0
    while pending:
        part = pending.pop()
        if part == "..":
            real = real.rpartition("/")[0]
        elif part and part != ".":
            target = read_link(f"{real}/{part}")
            if target is None:
                real = f"{real}/{part}"
                continue
            links += 1
            if links > _MAX_SYMLINKS:
                raise OSError(errno.ELOOP, "the link leads in a loop")
            pending.extend(target.split("/")[::-1])
            if target.startswith("/"):
                real = ""
    return real or "/"


def is_under(path: str, folder: str) -> bool:
    """Tell whether the path is the folder itself or lies inside it."""
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def is_shared_object_name(name: str) -> bool:
    """Tell whether a file name ends in `.so`, with or without a version after it."""
    return ".so" in name and _SHARED_OBJECT.search(name) is not None and not _OTHER_EXTENSION.search(name)


def library_stem(path: str) -> str:
    """Return the base name without `.so` and its version: libcuinfer for /x/libcuinfer.so.7."""
    return _SHARED_OBJECT.sub("", os.path.basename(path))


def module_stem(path: str) -> str:
    """Return the import name of a compiled module: _C for /x/_C.cpython-310-x86_64-linux-gnu.so."""
    return os.path.basename(path).partition(".")[0]


def is_within(name: str, outer: str) -> bool:
    """Tell whether a dotted name equals `outer` or lies inside it, as a.b.c lies inside a.b."""
    return name == outer or name.startswith(f"{outer}.")


def module_suffix(path: str) -> str | None:
    """Return a compiled module's suffix, such as `.abi3.so`; None if Python cannot import the name (libfoo.so.1)."""
    match = _COMPILED_MODULE.fullmatch(os.path.basename(path))
    if not match:
        return None
    return match[1]


def free_name(path: str, exists: Callable[[str], bool]) -> str:
    """Return the path if nothing is there; else the first free one of name_2.ext, name_3.ext and so on."""
    stem, suffix = os.path.splitext(path)
    number = 1
    while exists(path):
        number += 1
        path = f"{stem}_{number}{suffix}"
    return path

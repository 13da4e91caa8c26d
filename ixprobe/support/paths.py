"""Paths as a scanned host sees them, which may not be this host."""

import errno
import os
import re
from collections.abc import Callable

AnyPath = str | os.PathLike[str]

_MOST_LINKS = 40
_SHARED_OBJECT = re.compile(r"\.so(\.\d[\w.+-]*)?$")
_COMPILED_MODULE = re.compile(r"\w+((?:\.abi3|\.(?:cpython-|pypy)\w+(?:-[\w-]+)?)?\.so)")
_ANOTHER_KIND = re.compile(r"\.(?!so$)[A-Za-z]+$")  # as in libx.so.1.debug, libx.so.1.bak or libx.so.1.tsv


def resolve(path: str, read_link: Callable[[str], str | None]) -> str:
    """Follow links as the kernel does, by a function that knows them. `..` never climbs above the root."""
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
            if links > _MOST_LINKS:
                raise OSError(errno.ELOOP, "the link leads in a loop")
            pending.extend(target.split("/")[::-1])
            real = "" if target.startswith("/") else real
    return real or "/"


def is_under(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def is_shared_object_name(name: str) -> bool:
    return ".so" in name and _SHARED_OBJECT.search(name) is not None and not _ANOTHER_KIND.search(name)


def library_stem(path: str) -> str:
    """The base name without `.so` and its numbers: libcuinfer for /x/libcuinfer.so.7."""
    return _SHARED_OBJECT.sub("", os.path.basename(path))


def module_stem(path: str) -> str:
    """The name that Python imports a compiled module by: _C for /x/_C.cpython-310-x86_64-linux-gnu.so."""
    return os.path.basename(path).partition(".")[0]


def is_within(name: str, outer: str) -> bool:
    """For dotted names: whether it is the outer one, or lies inside it."""
    return name == outer or name.startswith(f"{outer}.")


def module_suffix(path: str) -> str | None:
    """`.abi3.so` for _C.abi3.so; None for a name that no Python imports, such as libfoo.so.1."""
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

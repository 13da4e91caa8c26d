"""Tell whether a path is a container image, from its first bytes and the names of its members."""

import itertools
import os
import re
import tarfile
from pathlib import Path

from ixprobe.support import compression, limits

_TOP_FOLDERS = frozenset(".dockerenv bin boot dev etc home lib lib64 opt proc root sbin usr var".split())
# The top-level names in an OCI layout, and in the output of `docker save`.
_ARCHIVE_MEMBER = re.compile(r"(manifest\.json|index\.json|oci-layout|repositories|blobs|(sha256:)?[0-9a-f]{64})\b")
_MOST_MEMBERS_CHECKED = 64
_HEAD_BYTES = 4096
_UNREADABLE: tuple[type[Exception], ...] = (tarfile.TarError, OSError, ValueError, *compression.DAMAGED)


def _normalise(name: str) -> str:
    """Return a tar member's name without a leading `/`, `./` or `../`."""
    return os.path.normpath(f"/{name}").lstrip("/")


def is_root_file_system_path(name: str) -> bool:
    """Tell whether a tar member lies in a usual top folder of a Linux system, such as `usr` or `etc`."""
    return _normalise(name).partition("/")[0] in _TOP_FOLDERS


def _is_image_member(name: str) -> bool:
    return is_root_file_system_path(name) or _ARCHIVE_MEMBER.match(_normalise(name)) is not None


def _is_image_folder(folder: Path) -> bool:
    """Tell whether a folder is an OCI layout, or has a Docker or OCI manifest."""
    if (folder / "oci-layout").is_file():
        return True
    if (folder / "index.json").is_file() and (folder / "blobs").is_dir():
        return True
    if not (folder / "manifest.json").is_file():
        return False
    with (folder / "manifest.json").open("rb") as file:
        return re.search(rb'"RepoTags"|"Layers"|application/vnd\.(oci|docker)\.', file.read(_HEAD_BYTES)) is not None


def _is_image_file(path: Path) -> bool:
    """Tell whether a file is an image's tar. A packed report is a tar too, so the names of the members decide."""
    with path.open("rb") as file:
        head = file.read(tarfile.BLOCKSIZE)
        if head.startswith((b"\x7fELF", b"PK")):  # a library, or a zip such as a wheel
            return False
        file.seek(0)
        try:
            with tarfile.open(fileobj=compression.decompressed(file, head), mode="r|") as archive:
                for member in itertools.islice(archive, _MOST_MEMBERS_CHECKED):
                    if member.name.endswith((".yaml", ".tsv", ".tsv.gz")):  # a report's files
                        return False
                    if _is_image_member(member.name) or member.size > limits.MIB:
                        return True
        except _UNREADABLE:
            pass
    return path.name.endswith((".tar", ".tar.zst", ".tar.xz", ".tar.bz2"))


def is_image(path: Path) -> bool:
    """Tell whether a path is an image archive. Standard input (`-`) and a FIFO count as one without being read."""
    if str(path) == "-" or path.is_fifo():
        return True
    try:
        if path.is_dir():
            return _is_image_folder(path)
        return path.is_file() and _is_image_file(path)
    except OSError:  # the code that reads the path next reports the error
        return False

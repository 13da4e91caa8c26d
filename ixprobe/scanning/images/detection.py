"""Whether a path is a container image, by its first bytes and names."""

import itertools
import os
import re
import tarfile
from pathlib import Path

from ixprobe.support import compression, limits

_TOP_FOLDERS = frozenset(".dockerenv bin boot dev etc home lib lib64 opt proc root sbin usr var".split())
_OF_AN_ARCHIVE = re.compile(r"(manifest\.json|index\.json|oci-layout|repositories|blobs|(sha256:)?[0-9a-f]{64})\b")
_NAMES_LOOKED_AT = 64
_HEAD_BYTES = 4096
_UNREADABLE: tuple[type[Exception], ...] = (tarfile.TarError, OSError, ValueError, *compression.DAMAGED)


def _from_the_top(name: str) -> str:
    return os.path.normpath(f"/{name}").lstrip("/")


def is_of_a_file_system(name: str) -> bool:
    return _from_the_top(name).partition("/")[0] in _TOP_FOLDERS


def _is_an_images_member(name: str) -> bool:
    return is_of_a_file_system(name) or _OF_AN_ARCHIVE.match(_from_the_top(name)) is not None


def _is_image_folder(folder: Path) -> bool:
    if (folder / "oci-layout").is_file() or ((folder / "index.json").is_file() and (folder / "blobs").is_dir()):
        return True
    if not (folder / "manifest.json").is_file():
        return False
    with (folder / "manifest.json").open("rb") as file:
        return re.search(rb'"RepoTags"|"Layers"|application/vnd\.(oci|docker)\.', file.read(_HEAD_BYTES)) is not None


def _is_image_file(path: Path) -> bool:
    """A report is a tar too, with none of an image's names."""
    with path.open("rb") as file:
        head = file.read(tarfile.BLOCKSIZE)
        if head.startswith((b"\x7fELF", b"PK")):
            return False
        file.seek(0)
        try:
            with tarfile.open(fileobj=compression.decompressed(file, head), mode="r|") as archive:
                for member in itertools.islice(archive, _NAMES_LOOKED_AT):
                    if member.name.endswith((".yaml", ".tsv", ".tsv.gz")):
                        return False
                    if _is_an_images_member(member.name) or member.size > limits.MIB:
                        return True
        except _UNREADABLE:
            pass
    return path.name.endswith((".tar", ".tar.zst", ".tar.xz", ".tar.bz2"))


def is_image(path: Path) -> bool:
    if str(path) == "-" or path.is_fifo():
        return True
    try:
        if path.is_dir():
            return _is_image_folder(path)
        return path.is_file() and _is_image_file(path)
    except OSError:  # whatever reads it next says why
        return False

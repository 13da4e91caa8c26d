"""A report as people pass it on: in any tar or a zip, inside further folders, and with what macOS adds."""

import os
import shutil
import tarfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, BinaryIO

from ixprobe.report.reader import INDEX_FILE
from ixprobe.support import compression
from ixprobe.support.archives import Budget
from ixprobe.support.errors import InputError, describe
from ixprobe.support.text import some

_SUFFIXES = (".tar.gz", ".tgz", ".tar", ".zip", ".tar.zst", ".tar.xz", ".tar.bz2")
_DEEPEST = 8
_UNREADABLE: tuple[type[Exception], ...] = (
    OSError,
    tarfile.TarError,
    zipfile.BadZipFile,
    NotImplementedError,
    RuntimeError,
    ValueError,
    *compression.DAMAGED,
)


def is_packed(path: Path) -> bool:
    return path.name.lower().endswith(_SUFFIXES) and not path.is_dir()


def _contents(folder: Path) -> list[Path]:
    try:
        return sorted(path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX")))
    except OSError:
        return []


def innermost(folder: Path) -> Path:
    """Past every folder that holds only one thing. It is a report, an archive, or where the search ended."""
    for _ in range(_DEEPEST):
        inside = _contents(folder)
        if len(inside) != 1 or os.path.exists(folder / INDEX_FILE) or not (inside[0].is_dir() or is_packed(inside[0])):
            break
        folder = inside[0]
    return folder


def reports_in(folder: Path) -> list[str]:
    return [path.name for path in _contents(folder) if os.path.exists(path / INDEX_FILE) or is_packed(path)]


def refuse_several(folder: Path, label: str) -> None:
    inner = reports_in(folder)
    if inner and not os.path.exists(folder / INDEX_FILE):
        raise InputError(f"{label} is no report, and holds {some(inner)}; name one of those")


def _of_tar(file: BinaryIO, head: bytes, label: str) -> Iterator[tuple[str, int, IO[bytes]]]:
    stream = compression.decompressed(file, head)
    with tarfile.open(fileobj=stream, mode="r|") as archive:
        for member in (each for each in archive if not each.isdir()):
            content = archive.extractfile(member) if member.isfile() else None
            if content is None:
                raise InputError(f"{label}: the member {member.name} is a link or device, which no report holds")
            yield member.name, member.size, content
    stream.read(tarfile.RECORDSIZE)  # reaches gzip's own checksum


def _of_zip(file: BinaryIO) -> Iterator[tuple[str, int, IO[bytes]]]:
    with zipfile.ZipFile(file) as archive:
        for member in (each for each in archive.infolist() if not each.is_dir()):
            with archive.open(member) as content:
                yield member.filename, member.file_size, content


def unpack(path: Path, folder: Path, label: str) -> None:
    try:
        budget = Budget(str(path))
        with path.open("rb") as file:
            head = file.read(tarfile.BLOCKSIZE)
            file.seek(0)
            for name, size, content in _of_zip(file) if head.startswith(b"PK\3\4") else _of_tar(file, head, label):
                target = folder / budget.admit(name, size)
                target.parent.mkdir(parents=True, exist_ok=True)
                with target.open("wb") as written:
                    shutil.copyfileobj(content, written)
    except _UNREADABLE as error:
        raise InputError(f"{label}: not a readable report archive ({describe(error)})") from error

"""Find and unpack a report as users pass it on: in any tar or zip, in extra folders, or with macOS metadata files."""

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
_MOST_WRAPPING_FOLDERS = 8
_ZIP_MAGIC = b"PK\3\4"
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
    """Tell whether a path is named like an archive that `unpack` can read, and is not a folder."""
    return path.name.lower().endswith(_SUFFIXES) and not path.is_dir()


def _visible_entries(folder: Path) -> list[Path]:
    """List a folder without hidden files and macOS metadata. A path that cannot be listed gives nothing."""
    try:
        return sorted(path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX")))
    except OSError:
        return []


def innermost(folder: Path) -> Path:
    """Descend through folders that hold only one folder or archive, and return the path where that ends."""
    for _ in range(_MOST_WRAPPING_FOLDERS):
        entries = _visible_entries(folder)
        if len(entries) != 1 or os.path.exists(folder / INDEX_FILE):
            break
        if not entries[0].is_dir() and not is_packed(entries[0]):
            break
        folder = entries[0]
    return folder


def reports_in(folder: Path) -> list[str]:
    """Return the names of the reports and archives directly in a folder."""
    return [path.name for path in _visible_entries(folder) if os.path.exists(path / INDEX_FILE) or is_packed(path)]


def refuse_several(folder: Path, label: str) -> None:
    """Raise an InputError that lists the choices, if a folder holds reports and is not one itself."""
    inner = reports_in(folder)
    if inner and not os.path.exists(folder / INDEX_FILE):
        raise InputError(f"{label} is no report, and holds {some(inner)}; name one of those")


def _files_in_tar(file: BinaryIO, head: bytes, label: str) -> Iterator[tuple[str, int, IO[bytes]]]:
    """Yield the name, size and content of each file in a tar. Links and devices are refused."""
    stream = compression.decompressed(file, head)
    with tarfile.open(fileobj=stream, mode="r|") as archive:
        for member in archive:
            if member.isdir():
                continue
            content = archive.extractfile(member) if member.isfile() else None
            if content is None:
                raise InputError(f"{label}: the member {member.name} is a link or device, which no report holds")
            yield member.name, member.size, content
    stream.read(tarfile.RECORDSIZE)  # read on to the end, so that gzip verifies its own checksum


def _files_in_zip(file: BinaryIO) -> Iterator[tuple[str, int, IO[bytes]]]:
    """Yield the name, size and content of each file in a zip."""
    with zipfile.ZipFile(file) as archive:
        for member in archive.infolist():
            if member.is_dir():
                continue
            with archive.open(member) as content:
                yield member.filename, member.file_size, content


def unpack(path: Path, folder: Path, label: str) -> None:
    """Extract a tar or zip into a folder, within the limits for archives. The content decides the format."""
    try:
        budget = Budget(str(path))
        with path.open("rb") as file:
            head = file.read(tarfile.BLOCKSIZE)
            file.seek(0)
            members = _files_in_zip(file) if head.startswith(_ZIP_MAGIC) else _files_in_tar(file, head, label)
            for name, size, content in members:
                target = folder / budget.admit(name, size)
                target.parent.mkdir(parents=True, exist_ok=True)
                with target.open("wb") as written:
                    shutil.copyfileobj(content, written)
    except _UNREADABLE as error:
        raise InputError(f"{label}: not a readable report archive ({describe(error)})") from error

"""Read the members of an image archive: a folder, a tar file, or a stream that can be read only once."""

import io
import os
import tarfile
from abc import ABC, abstractmethod
from pathlib import Path
from typing import BinaryIO, cast

from ixprobe.formats.images import contents, tars
from ixprobe.formats.images.stacking import File, Tree
from ixprobe.formats.images.tars import BadImage, Budget, Layer
from ixprobe.scanning.images.detection import is_root_file_system_path
from ixprobe.scanning.images.spool import Spool
from ixprobe.support import compression, limits, paths, progress
from ixprobe.support.errors import describe

_TRUNCATED = "it is cut short"


class Archive(ABC):
    """The members of an image archive, by name."""

    flat: Tree | None = None  # set if the archive is one file system with no config, as `docker export` writes

    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._budget = Budget()

    @abstractmethod
    def has(self, name: str) -> bool:
        """Tell whether the archive has a regular file of this name."""

    @abstractmethod
    def _open(self, name: str) -> BinaryIO: ...

    def _require(self, name: str) -> None:
        if not self.has(name):
            raise BadImage(f"it lacks {name}, so it is cut short or was not copied whole")

    def document(self, name: str) -> bytes:
        """Return the bytes of a JSON member, such as a manifest or a config."""
        self._require(name)
        with self._open(name) as file:
            data = file.read(limits.IMAGE_DOCUMENT_BYTES + 1)
        if len(data) > limits.IMAGE_DOCUMENT_BYTES:
            raise BadImage(f"{name} is larger than the limit of {limits.IMAGE_DOCUMENT_BYTES // limits.MIB} MiB")
        return data

    def layer(self, name: str) -> Layer:
        """Read a layer, and store its files' contents in the spool."""
        self._require(name)
        with self._open(name) as file:
            return tars.read_layer(file, self._spool.keep, self._budget)


class FolderArchive(Archive):
    """An archive whose members are the files in a folder, such as an OCI layout."""

    def __init__(self, folder: Path, spool: Spool) -> None:
        super().__init__(spool)
        self._folder = os.path.realpath(folder)

    def _path(self, name: str) -> str:
        """Return a member's real path. Raise BadImage if it leads out of the folder."""
        path = os.path.realpath(f"{self._folder}/{name.replace(chr(0), '')}")
        if not paths.is_under(path, self._folder):
            raise BadImage(f"{name} leads out of the folder; if that is meant, copy it with `cp -rL`")
        return path

    def has(self, name: str) -> bool:
        return os.path.isfile(self._path(name))

    def _open(self, name: str) -> BinaryIO:
        return open(self._path(name), "rb")


class _TarArchive(Archive):
    """An archive in tar format. Members may be links to each other, so they are looked up in a tree."""

    def __init__(self, spool: Spool) -> None:
        super().__init__(spool)
        self._tree = Tree()

    def _content_number(self, name: str) -> int:
        """Return the number of a member's content, following links, or -1 if it is not a regular file."""
        node = self._tree.at(self._tree.resolve(name))
        if isinstance(node, File):
            return node.content
        return -1

    def has(self, name: str) -> bool:
        return self._content_number(name) >= 0


class TarFileArchive(_TarArchive):
    """An uncompressed, seekable tar file. Only the layers of the chosen image are read."""

    def __init__(self, archive: tarfile.TarFile, members: list[tarfile.TarInfo], spool: Spool) -> None:
        super().__init__(spool)
        self._archive = archive
        self._members = members
        self._tree.apply([tars.entry_of(member, number) for number, member in enumerate(members)], layer=1)

    def _open(self, name: str) -> BinaryIO:
        return cast(BinaryIO, self._archive.extractfile(self._members[self._content_number(name)]))


class TarStreamArchive(_TarArchive):
    """A tar that is read once from start to end.

    The manifest comes last, so every member that may be a layer is read as a layer when it passes.
    """

    def __init__(self, stream: BinaryIO, spool: Spool) -> None:
        super().__init__(spool)
        self._layers: dict[int, Layer | BadImage] = {}
        self._is_flat = False
        outer = tars.read_layer(stream, self._store_member, self._budget)
        if not outer.has_end_mark:  # the only sign of truncation, as the outer tar has no digest
            raise BadImage(_TRUNCATED if outer.entries else "it is empty")
        spool.flush()
        self._tree.apply(outer.entries, layer=0)
        if any(is_root_file_system_path(entry.name) for entry in outer.entries):
            self.flat = self._tree

    def _store_member(self, member: tarfile.TarInfo, file: io.BufferedReader) -> int:
        """Read one member of the outer tar, as a layer if it looks like one, and return its content number."""
        if not self._is_flat:
            self._is_flat = is_root_file_system_path(member.name)
        head = file.peek(tars.BLOCK)
        if self._is_flat or not (tars.is_tar(head) or compression.is_compressed(head)):
            return self._spool.keep(member, file)
        progress.report(f"layer {len(self._layers) + 1}", 0, 0)
        number = self._spool.skip(member)
        try:
            self._layers[number] = tars.read_layer(cast(BinaryIO, file), self._spool.keep, self._budget)
        except BadImage as error:  # it matters only if the chosen image has this layer
            self._layers[number] = error
        return number

    def _open(self, name: str) -> BinaryIO:
        try:
            return self._spool.open(self._content_number(name))
        except OSError as error:
            raise BadImage(f"{name} is damaged: it is neither a layer nor JSON") from error

    def layer(self, name: str) -> Layer:
        layer = self._layers.get(self._content_number(name)) or super().layer(name)
        if isinstance(layer, BadImage):
            raise layer
        return layer


def _open_tar_file(file: BinaryIO, spool: Spool) -> TarFileArchive | None:
    """Index the members of a seekable tar. Return None if it holds a flat file system."""
    members = []
    budget = Budget()
    try:
        archive = tarfile.open(fileobj=file, mode="r:")  # noqa: SIM115  # the caller closes the file
        for member in archive:
            if is_root_file_system_path(member.name):
                return None
            budget.admit(member)
            members.append(member)
    except (tarfile.TarError, ValueError, OverflowError, MemoryError) as error:
        raise BadImage(f"{_TRUNCATED} or damaged ({describe(error)})") from error
    file.seek(archive.offset)
    if file.read(tars.BLOCK) != bytes(tars.BLOCK):  # a complete tar ends with blocks of zeros
        raise BadImage(f"{_TRUNCATED}, or a tar header is damaged")
    return TarFileArchive(archive, members, spool)


def open_tar(file: BinaryIO, spool: Spool) -> Archive:
    """Open a tar as an image archive: by seeking where that is possible, or else as a stream."""
    archive: Archive | None = None
    if file.seekable():
        start = file.tell()
        is_uncompressed = tars.is_tar(file.read(tars.BLOCK))
        file.seek(start)
        if is_uncompressed:
            archive = _open_tar_file(file, spool)
        file.seek(start)
    if archive is None:
        archive = TarStreamArchive(file, spool)
    if not (archive.flat or archive.has(contents.MANIFEST) or archive.has(contents.INDEX)):
        raise BadImage(f"it has no {contents.MANIFEST} or {contents.INDEX}, and is no container's file system")
    return archive

"""The members of an image's archive, whether that is a folder, a tar file, or a stream that can be read only once."""

import io
import os
import tarfile
from abc import ABC, abstractmethod
from pathlib import Path
from typing import BinaryIO, cast

from ixprobe.formats.images import contents, tars
from ixprobe.formats.images.stacking import File, Tree
from ixprobe.formats.images.tars import BadImage, Budget, Layer
from ixprobe.scanning.images.detection import is_of_a_file_system
from ixprobe.scanning.images.spool import Spool
from ixprobe.support import compression, limits, paths, progress
from ixprobe.support.errors import describe

_CUT = "it is cut short"


class Archive(ABC):
    flat: Tree | None = None  # what `docker export` writes: one file system, with no config

    def __init__(self, spool: Spool) -> None:
        self._spool, self._budget = spool, Budget()

    @abstractmethod
    def has(self, name: str) -> bool: ...

    @abstractmethod
    def _open(self, name: str) -> BinaryIO: ...

    def _require(self, name: str) -> None:
        if not self.has(name):
            raise BadImage(f"it lacks {name}, so it is cut short or was not copied whole")

    def document(self, name: str) -> bytes:
        self._require(name)
        with self._open(name) as file:
            data = file.read(limits.IMAGE_DOCUMENT_BYTES + 1)
        if len(data) > limits.IMAGE_DOCUMENT_BYTES:
            raise BadImage(f"{name} is larger than the limit of {limits.IMAGE_DOCUMENT_BYTES // limits.MIB} MiB")
        return data

    def layer(self, name: str) -> Layer:
        self._require(name)
        with self._open(name) as file:
            return tars.read_layer(file, self._spool.keep, self._budget)


class InFolder(Archive):
    def __init__(self, folder: Path, spool: Spool) -> None:
        super().__init__(spool)
        self._folder = os.path.realpath(folder)

    def _path(self, name: str) -> str:
        path = os.path.realpath(f"{self._folder}/{name.replace(chr(0), '')}")
        if not paths.is_under(path, self._folder):
            raise BadImage(f"{name} leads out of the folder; if that is meant, copy it with `cp -rL`")
        return path

    def has(self, name: str) -> bool:
        return os.path.isfile(self._path(name))

    def _open(self, name: str) -> BinaryIO:
        return open(self._path(name), "rb")


class _InTar(Archive):
    """Members may be links to each other, so they are looked up in a tree."""

    def __init__(self, spool: Spool) -> None:
        super().__init__(spool)
        self._tree = Tree()

    def _number(self, name: str) -> int:
        node = self._tree.at(self._tree.resolve(name))
        return node.content if isinstance(node, File) else -1

    def has(self, name: str) -> bool:
        return self._number(name) >= 0


class InFile(_InTar):
    """Only the layers of the chosen image are read."""

    def __init__(self, archive: tarfile.TarFile, members: list[tarfile.TarInfo], spool: Spool) -> None:
        super().__init__(spool)
        self._archive, self._members = archive, members
        self._tree.apply([tars.entry_of(member, number) for number, member in enumerate(members)], layer=1)

    def _open(self, name: str) -> BinaryIO:
        return cast(BinaryIO, self._archive.extractfile(self._members[self._number(name)]))


class InStream(_InTar):
    """The table of contents comes last, so every member that may be a layer is read as one on the way."""

    def __init__(self, stream: BinaryIO, spool: Spool) -> None:
        super().__init__(spool)
        self._layers: dict[int, Layer | BadImage] = {}
        self._is_flat = False
        outer = tars.read_layer(stream, self._keep, self._budget)
        if not outer.has_end_mark:  # nothing else would show it, as this tar has no digest
            raise BadImage(_CUT if outer.entries else "it is empty")
        spool.flush()
        self._tree.apply(outer.entries, layer=0)
        if any(is_of_a_file_system(entry.name) for entry in outer.entries):
            self.flat = self._tree

    def _keep(self, member: tarfile.TarInfo, file: io.BufferedReader) -> int:
        self._is_flat = self._is_flat or is_of_a_file_system(member.name)
        head = file.peek(tars.BLOCK)
        if self._is_flat or not (tars.is_tar(head) or compression.is_compressed(head)):
            return self._spool.keep(member, file)
        progress.report(f"layer {len(self._layers) + 1}", 0, 0)
        number = self._spool.pass_over(member)
        try:
            self._layers[number] = tars.read_layer(cast(BinaryIO, file), self._spool.keep, self._budget)
        except BadImage as error:  # it matters only if the chosen image has this layer
            self._layers[number] = error
        return number

    def _open(self, name: str) -> BinaryIO:
        try:
            return self._spool.open(self._number(name))
        except OSError as error:
            raise BadImage(f"{name} is damaged: it is neither a layer nor JSON") from error

    def layer(self, name: str) -> Layer:
        layer = self._layers.get(self._number(name)) or super().layer(name)
        if isinstance(layer, BadImage):
            raise layer
        return layer


def _in_file(file: BinaryIO, spool: Spool) -> InFile | None:
    """None for a flat file system."""
    members, budget = [], Budget()
    try:
        archive = tarfile.open(fileobj=file, mode="r:")  # noqa: SIM115  # the caller closes the file
        for member in archive:
            if is_of_a_file_system(member.name):
                return None
            budget.admit(member)
            members.append(member)
    except (tarfile.TarError, ValueError, OverflowError, MemoryError) as error:
        raise BadImage(f"{_CUT} or damaged ({describe(error)})") from error
    file.seek(archive.offset)
    if file.read(tars.BLOCK) != bytes(tars.BLOCK):
        raise BadImage(f"{_CUT}, or a tar header is damaged")
    return InFile(archive, members, spool)


def of_tar(file: BinaryIO, spool: Spool) -> Archive:
    archive: Archive | None = None
    if file.seekable():
        start = file.tell()
        is_plain = tars.is_tar(file.read(tars.BLOCK))
        file.seek(start)
        archive = _in_file(file, spool) if is_plain else None
        file.seek(start)
    archive = archive or InStream(file, spool)
    if not (archive.flat or archive.has(contents.MANIFEST) or archive.has(contents.INDEX)):
        raise BadImage(f"it has no {contents.MANIFEST} or {contents.INDEX}, and is no container's file system")
    return archive

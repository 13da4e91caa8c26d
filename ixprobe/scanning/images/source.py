"""The files of an image's stacked layers, as a container would see them."""

import contextlib
import errno
import os
import stat
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import BinaryIO

from ixprobe.formats.images import contents
from ixprobe.formats.images.contents import Described, Settings
from ixprobe.formats.images.stacking import File, Folder, Node, Tree
from ixprobe.formats.images.tars import BadImage, Layer
from ixprobe.scanning import cache
from ixprobe.scanning.images import archives
from ixprobe.scanning.images.selector import ImageSelector, choose
from ixprobe.scanning.images.spool import Spool
from ixprobe.scanning.source import Source, Start
from ixprobe.support import progress
from ixprobe.support.errors import InputError, describe

_DEFAULT_PATH = (
    "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"  # what a runtime sets if the image does not
)


def _variables(settings: Settings) -> Mapping[str, str]:
    pairs = (entry.partition("=") for entry in settings.Env or ())
    user = (settings.User or "root").partition(":")[0]
    home = "/root" if user in ("root", "0") else f"/home/{user}"
    return {"PATH": _DEFAULT_PATH, "HOME": home} | {name: value for name, _, value in pairs}


class ImageSource(Source):
    def __init__(self, tree: Tree, spool: Spool, image: Described | None) -> None:
        super().__init__("image")
        self._tree, self._spool = tree, spool
        if image:
            self.layers = (image, tree)
            settings = image.config.config or Settings()
            self.start = Start(
                environment=_variables(settings),
                folder=os.path.normpath(os.path.join("/", settings.WorkingDir or "")),
                command=(*(settings.Entrypoint or ()), *(settings.Cmd or ())),
            )

    def _node(self, path: str) -> Node:
        node = self._tree.at(self.resolve(path))
        if node is None:
            raise OSError(errno.ENOENT, os.strerror(errno.ENOENT))
        return node

    def _target_of(self, path: str) -> str | None:
        return self._tree.read_link(path)

    def _mode_of(self, path: str) -> int:
        modes = {Folder: stat.S_IFDIR, File: stat.S_IFREG}
        return modes.get(type(self._node(path)), stat.S_IFIFO)

    def _entries(self, folder: str) -> list[tuple[str, bool]]:
        node = self._node(folder)
        if not isinstance(node, Folder):
            raise OSError(errno.ENOTDIR, os.strerror(errno.ENOTDIR))
        return sorted((name, isinstance(child, File)) for name, child in node.children.items())

    def size(self, path: str) -> int:
        node = self._node(path)
        return self._spool.size(node.content) if isinstance(node, File) else 0

    def open(self, path: str) -> BinaryIO:
        node = self._node(path)
        if not isinstance(node, File):
            raise OSError(errno.EINVAL, "not a regular file")
        return self._spool.open(node.content)

    def identity(self, path: str) -> str | None:
        """A large file in an archive has none that lasts."""
        try:
            with self.open(path) as file:
                return cache.of_content(file, self.size(path))
        except OSError:
            return None

    def close(self) -> None:
        self._spool.close()


def _verified(archive: archives.Archive, member: str, diff_id: str) -> Layer:
    try:
        layer = archive.layer(member)
    except BadImage as error:
        raise BadImage(f"the layer {member}: {error}") from error
    contents.verify(f"the layer {member}", layer.stored_digest, contents.digest_in(member))
    contents.verify(f"the layer {member}", layer.plain_digest, diff_id)
    return layer


def _stacked(archive: archives.Archive, image: Described) -> Tree:
    tree, layers = Tree(), list(zip(image.layer_members, image.config.diff_ids, strict=True))
    for number, (member, diff_id) in enumerate(layers, 1):
        progress.report("layers", number - 1, len(layers))
        tree.apply(_verified(archive, member, diff_id).entries, number)
    return tree


def _archive(path: Path, spool: Spool, opened: contextlib.ExitStack) -> archives.Archive:
    if path.is_dir() and str(path) != "-":
        return archives.InFolder(path, spool)
    if str(path) != "-":
        return archives.of_tar(opened.enter_context(path.open("rb")), spool)
    if sys.stdin.isatty():
        raise InputError("it is a terminal; pipe an image in, as in `docker save IMAGE | ixprobe scan -`")
    return archives.of_tar(sys.stdin.buffer, spool)


def _unpacked(archive: archives.Archive, spool: Spool, wish: ImageSelector) -> ImageSource:
    if archive.flat and wish != ImageSelector():
        raise InputError("it is one flat file system, so it has no name or platform to choose by")
    if archive.flat:
        return ImageSource(archive.flat, spool, image=None)
    image = choose(contents.images_in(archive), wish)
    if image.config.os not in ("linux", ""):
        raise InputError(f"it is an image for {image.config.os}, and ixprobe reads only Linux")
    return ImageSource(_stacked(archive, image), spool, image)


def of_archive(path: Path, wish: ImageSelector) -> ImageSource:
    """`-` is the standard input."""
    spool, label = Spool(), "the standard input" if str(path) == "-" else path
    try:
        with contextlib.ExitStack() as opened:
            source = _unpacked(_archive(path, spool, opened), spool, wish)
        spool.flush()
    except InputError as error:
        raise InputError(f"{label}: {error}") from error
    except OSError as error:
        hint = "; set TMPDIR to a folder with room for the image's libraries" if error.errno == errno.ENOSPC else ""
        raise InputError(f"{label}: {describe(error)}{hint}") from error
    return source

"""Serve the files of an image's stacked layers, as a container would see them."""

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

# The PATH that a container runtime sets if the image does not.
_DEFAULT_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def _home_of(user: str, passwd: str) -> str:
    """Return the home of a user, who is given by name or by number. `passwd` is the text of /etc/passwd."""
    for line in passwd.splitlines():
        fields = line.split(":")  # name, password, user ID, group ID, comment, home, shell
        if len(fields) >= 6 and user in (fields[0], fields[2]):
            return fields[5]
    if user in ("root", "0"):
        return "/root"
    return "/" if user.isdigit() else f"/home/{user}"


def _container_environment(settings: Settings, passwd: str) -> Mapping[str, str]:
    """Return the environment that a container starts with: the image's ENV over a runtime's defaults."""
    user = (settings.User or "root").partition(":")[0]  # the form is USER[:GROUP]
    environment = {"PATH": _DEFAULT_PATH, "HOME": _home_of(user, passwd)}
    for entry in settings.Env or ():
        name, _, value = entry.partition("=")
        environment[name] = value
    return environment


class ImageSource(Source):
    """A source whose folders and symlinks are in a tree in memory, and whose file contents are in a spool."""

    def __init__(self, tree: Tree, spool: Spool, image: Described | None) -> None:
        super().__init__("image")
        self._tree = tree
        self._spool = spool
        spool.flush()
        if image:
            self.layers = (image, tree)
            settings = image.config.config or Settings()
            passwd = self.read_text("/etc/passwd") if self.is_file("/etc/passwd") else ""
            self.start = Start(
                environment=_container_environment(settings, passwd),
                folder=os.path.normpath(os.path.join("/", settings.WorkingDir or "")),
                command=(*(settings.Entrypoint or ()), *(settings.Cmd or ())),
            )

    def _node(self, path: str) -> Node:
        node = self._tree.at(self.resolve(path))
        if node is None:
            raise OSError(errno.ENOENT, os.strerror(errno.ENOENT))
        return node

    def _read_link_uncached(self, path: str) -> str | None:
        return self._tree.read_link(path)

    def _mode_uncached(self, path: str) -> int:
        modes = {Folder: stat.S_IFDIR, File: stat.S_IFREG}
        return modes.get(type(self._node(path)), stat.S_IFIFO)  # any special file counts as a FIFO

    def _entries(self, folder: str) -> list[tuple[str, bool]]:
        node = self._node(folder)
        if not isinstance(node, Folder):
            raise OSError(errno.ENOTDIR, os.strerror(errno.ENOTDIR))
        return sorted((name, isinstance(child, File)) for name, child in node.children.items())

    def size(self, path: str) -> int:
        node = self._node(path)
        if isinstance(node, File):
            return self._spool.size(node.content)
        return 0

    def open(self, path: str) -> BinaryIO:
        node = self._node(path)
        if not isinstance(node, File):
            raise OSError(errno.EINVAL, "not a regular file")
        return self._spool.open(node.content)

    def identity(self, path: str) -> str | None:
        """Return the hash of a small file. A large one has no cache key, as it has no lasting inode or ctime."""
        try:
            with self.open(path) as file:
                return cache.content_hash(file, self.size(path))
        except OSError:
            return None

    def close(self) -> None:
        self._spool.close()


def _read_verified_layer(archive: archives.Archive, member: str, diff_id: str) -> Layer:
    """Read a layer, and check its digests: as stored against its name, and uncompressed against `diff_id`."""
    try:
        layer = archive.layer(member)
    except BadImage as error:
        raise BadImage(f"the layer {member}: {error}") from error
    contents.verify(f"the layer {member}", layer.stored_digest, contents.digest_in(member))
    contents.verify(f"the layer {member}", layer.plain_digest, diff_id)
    return layer


def _stack_layers(archive: archives.Archive, image: Described) -> Tree:
    """Apply the image's layers in order, and return the resulting file tree."""
    tree = Tree()
    layers = list(zip(image.layer_members, image.config.diff_ids, strict=True))
    for number, (member, diff_id) in enumerate(layers, 1):
        progress.report("layers", number - 1, len(layers))
        tree.apply(_read_verified_layer(archive, member, diff_id).entries, number)
    return tree


def _open_archive(path: Path, spool: Spool, opened: contextlib.ExitStack) -> archives.Archive:
    """Open a folder, a tar file or standard input as an archive. A file is added to `opened` for closing."""
    if path.is_dir() and str(path) != "-":
        return archives.FolderArchive(path, spool)
    if str(path) != "-":
        return archives.open_tar(opened.enter_context(path.open("rb")), spool)
    if sys.stdin.isatty():
        raise InputError("it is a terminal; pipe an image in, as in `docker save IMAGE | ixprobe scan -`")
    return archives.open_tar(sys.stdin.buffer, spool)


def _read_image(archive: archives.Archive, spool: Spool, selector: ImageSelector) -> ImageSource:
    """Return the source for the selected image, or for the archive's flat file system."""
    if archive.flat and selector != ImageSelector():
        raise InputError("it is one flat file system, so it has no name or platform to choose by")
    if archive.flat:
        return ImageSource(archive.flat, spool, image=None)
    image = choose(contents.images_in(archive), selector)
    if image.config.os not in ("linux", ""):
        raise InputError(f"it is an image for {image.config.os}, and ixprobe reads only Linux")
    return ImageSource(_stack_layers(archive, image), spool, image)


def of_archive(path: Path, selector: ImageSelector) -> ImageSource:
    """Read an image archive, and return the source for the selected image. The path `-` is standard input."""
    spool = Spool()
    label = "the standard input" if str(path) == "-" else path
    try:
        with contextlib.ExitStack() as opened:
            source = _read_image(_open_archive(path, spool, opened), spool, selector)
    except InputError as error:
        raise InputError(f"{label}: {error}") from error
    except OSError as error:
        hint = "; set TMPDIR to a folder with room for the image's libraries" if error.errno == errno.ENOSPC else ""
        raise InputError(f"{label}: {describe(error)}{hint}") from error
    return source

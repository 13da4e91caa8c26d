"""Layers applied as the OCI image specification says, to a tree in memory. No name ever reaches a file system."""

import posixpath
from dataclasses import dataclass, field

from ixprobe.formats.images.tars import BadImage, Entry
from ixprobe.support import limits, paths
from ixprobe.support.errors import describe

_WHITEOUT = ".wh."
_OPAQUE = ".wh..wh..opq"


@dataclass(slots=True)
class Folder:
    layer: int
    children: dict[str, "Node"] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class File:
    layer: int
    content: int


@dataclass(frozen=True, slots=True)
class Link:
    layer: int
    target: str


@dataclass(frozen=True, slots=True)
class Special:
    layer: int


Node = Folder | File | Link | Special


def _split(name: str) -> tuple[str, str]:
    """As container engines do, `..` is taken out first, and never climbs above the root."""
    folder, _, last = posixpath.normpath("/" + name.lstrip("/")).rpartition("/")
    return folder, last


def _remove_lower(folder: Folder, name: str, layer: int) -> None:
    """A whiteout hides what lower layers have. What its own layer put there stays."""
    node = folder.children.get(name)
    if node is None:
        return
    if isinstance(node, Folder):
        for child in list(node.children):
            _remove_lower(node, child, layer)
        if node.children:
            return
    if node.layer < layer:
        del folder.children[name]


class Tree:
    def __init__(self) -> None:
        self.root = Folder(layer=0)
        self._folders: dict[str, Folder] = {}  # by the name that an entry gave; emptied when a way may have changed

    def at(self, real: str) -> Node | None:
        """The path must have no link above its last name."""
        node: Node | None = self.root
        for part in filter(None, real.split("/")):
            if not isinstance(node, Folder):
                return None
            node = node.children.get(part)
        return node

    def read_link(self, real: str) -> str | None:
        node = self.at(real)
        return node.target if isinstance(node, Link) else None

    def resolve(self, path: str) -> str:
        try:
            return paths.resolve(path, self.read_link)
        except OSError as error:
            raise BadImage(f"{path}: {describe(error)}") from error

    def _made(self, path: str, layer: int) -> Folder:
        """Parents need no entries of their own."""
        if path not in self._folders:
            real, folder = self.resolve(path), self.root
            if real.count("/") > limits.PATH_DEPTH:
                raise BadImage(f"{path}: it lies deeper than the limit of {limits.PATH_DEPTH} folders")
            for part in filter(None, real.split("/")):
                child = folder.children.get(part)
                if not isinstance(child, Folder):
                    child = folder.children[part] = Folder(layer)
                folder = child
            self._folders[path] = folder
        return self._folders[path]

    def _white_out(self, path: str, marker: str, layer: int) -> None:
        folder = self.at(self.resolve(path))
        if not isinstance(folder, Folder):
            return
        names = [marker.removeprefix(_WHITEOUT)]
        if marker == _OPAQUE:
            names = list(folder.children)
        for name in names:
            _remove_lower(folder, name, layer)
        self._folders.clear()

    def _hard_linked(self, entry: Entry, layer: int) -> Node:
        """It is bound to the content, so a later change of the other name leaves it as it is."""
        folder, name = _split(entry.target)
        original = self.at(f"{self.resolve(folder)}/{name}")
        if original is None or isinstance(original, Folder):
            raise BadImage(f"{entry.name} is a hard link to {entry.target}, which is no file in the image")
        if isinstance(original, File):
            return File(layer, original.content)
        if isinstance(original, Link):
            return Link(layer, original.target)
        return Special(layer)

    def _node(self, entry: Entry, layer: int) -> Node:
        if entry.kind == "folder":
            return Folder(layer)
        if entry.kind == "file":
            return File(layer, entry.content)
        if entry.kind == "link" and entry.target:
            return Link(layer, entry.target)
        if entry.kind == "hard link":
            return self._hard_linked(entry, layer)
        return Special(layer)

    def _put(self, folder: Folder, name: str, node: Node) -> None:
        earlier = folder.children.get(name)
        if isinstance(earlier, Folder) and isinstance(node, Folder):  # only these merge
            earlier.layer = node.layer
            return
        folder.children[name] = node
        if isinstance(earlier, Folder | Link) or isinstance(node, Link):
            self._folders.clear()

    def apply(self, entries: list[Entry], layer: int) -> None:
        for entry in entries:
            path, name = _split(entry.name)
            if name.startswith(_WHITEOUT):
                self._white_out(path, name, layer)
            elif name:
                node = self._node(entry, layer)
                self._put(self._made(path, layer), name, node)

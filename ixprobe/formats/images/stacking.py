"""Apply an image's layers to a file tree in memory, as the OCI image specification says.

No path from a layer ever reaches a real file system. Each node records the number of the layer that created it.
"""

import posixpath
from dataclasses import dataclass, field

from ixprobe.formats.images.tars import BadImage, Entry
from ixprobe.support import limits, paths
from ixprobe.support.errors import describe

_WHITEOUT = ".wh."  # an entry named .wh.NAME deletes NAME from the lower layers
_OPAQUE = ".wh..wh..opq"  # this entry deletes all that the lower layers have in its folder


@dataclass(slots=True)
class Folder:
    """A folder, with its children by name."""

    layer: int
    children: dict[str, "Node"] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class File:
    """A regular file."""

    layer: int
    content: int  # the number under which its content is stored, as in Entry


@dataclass(frozen=True, slots=True)
class Link:
    """A symbolic link."""

    layer: int
    target: str


@dataclass(frozen=True, slots=True)
class Special:
    """A node without content, such as a device or a FIFO."""

    layer: int


Node = Folder | File | Link | Special


def _split_path(name: str) -> tuple[str, str]:
    """Split an entry's path into its folder and its last name.

    As in container engines, `..` is removed before links are followed, and never climbs above the root.
    """
    folder, _, last = posixpath.normpath("/" + name.lstrip("/")).rpartition("/")
    return folder, last


def _remove_lower_layers(folder: Folder, name: str, layer: int) -> None:
    """Delete what lower layers have at and under a name. What `layer` itself put there stays."""
    node = folder.children.get(name)
    if node is None:
        return
    if isinstance(node, Folder):
        for child in list(node.children):
            _remove_lower_layers(node, child, layer)
        if node.children:
            return
    if node.layer < layer:
        del folder.children[name]


class Tree:
    """The file system that results from the layers applied so far."""

    def __init__(self) -> None:
        self.root = Folder(layer=0)
        # A cache by unresolved path. It is cleared whenever a path may resolve to another folder.
        self._folders: dict[str, Folder] = {}

    def at(self, real: str) -> Node | None:
        """Return the node at a path, or None. Links are not followed, so the path's folder must be resolved."""
        node: Node | None = self.root
        for part in filter(None, real.split("/")):
            if not isinstance(node, Folder):
                return None
            node = node.children.get(part)
        return node

    def read_link(self, real: str) -> str | None:
        """Return the target of the symbolic link at a path, or None if there is no link."""
        node = self.at(real)
        return node.target if isinstance(node, Link) else None

    def resolve(self, path: str) -> str:
        """Return the path with all symbolic links resolved inside the image."""
        try:
            return paths.resolve(path, self.read_link)
        except OSError as error:
            raise BadImage(f"{path}: {describe(error)}") from error

    def _make_folders(self, path: str, layer: int) -> Folder:
        """Return the folder at a path, creating it and its parents as needed. A tar need not list them."""
        if path not in self._folders:
            real = self.resolve(path)
            folder = self.root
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
        """Apply the whiteout entry `marker` to the folder at `path`."""
        folder = self.at(self.resolve(path))
        if not isinstance(folder, Folder):
            return
        names = [marker.removeprefix(_WHITEOUT)]
        if marker == _OPAQUE:
            names = list(folder.children)
        for name in names:
            _remove_lower_layers(folder, name, layer)
        self._folders.clear()

    def _hard_link_node(self, entry: Entry, layer: int) -> Node:
        """Return a copy of a hard link's target node, so that a later change of the target leaves the link alone."""
        folder, name = _split_path(entry.target)
        original = self.at(f"{self.resolve(folder)}/{name}")
        if original is None or isinstance(original, Folder):
            raise BadImage(f"{entry.name} is a hard link to {entry.target}, which is no file in the image")
        if isinstance(original, File):
            return File(layer, original.content)
        if isinstance(original, Link):
            return Link(layer, original.target)
        return Special(layer)

    def _node_for(self, entry: Entry, layer: int) -> Node:
        if entry.kind == "folder":
            return Folder(layer)
        if entry.kind == "file":
            return File(layer, entry.content)
        if entry.kind == "link" and entry.target:
            return Link(layer, entry.target)
        if entry.kind == "hard link":
            return self._hard_link_node(entry, layer)
        return Special(layer)

    def _put(self, folder: Folder, name: str, node: Node) -> None:
        """Add a node to a folder, in place of any earlier node of that name."""
        earlier = folder.children.get(name)
        if isinstance(earlier, Folder) and isinstance(node, Folder):  # two folders merge
            earlier.layer = node.layer
            return
        folder.children[name] = node
        if isinstance(earlier, Folder | Link) or isinstance(node, Link):
            self._folders.clear()

    def apply(self, entries: list[Entry], layer: int) -> None:
        """Apply one layer's entries on top of the tree."""
        for entry in entries:
            path, name = _split_path(entry.name)
            if name.startswith(_WHITEOUT):
                self._white_out(path, name, layer)
            elif name:
                node = self._node_for(entry, layer)
                self._put(self._make_folders(path, layer), name, node)

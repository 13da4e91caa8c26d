"""Make the Source for the paths that a user names: files, wheels, listings, or an unpacked image."""

import os
from collections.abc import Sequence
from pathlib import Path

from ixprobe.formats.python import listing
from ixprobe.scanning.source import Listed, Source
from ixprobe.support import limits
from ixprobe.support.errors import InputError
from ixprobe.support.text import read_user_text


def as_listing(argument: str | os.PathLike[str]) -> tuple[str, str] | None:
    """The module and file of MODULE=FILE, unless a file has that very name."""
    module, _, file = os.fspath(argument).partition("=")
    if file and all(map(str.isidentifier, module.split("."))) and not os.path.lexists(argument):
        return module, os.path.expanduser(file)
    return None


def of_files(given: Sequence[str | os.PathLike[str]]) -> Source:
    source = Source("files")
    source.given = source.admit([each for each in given if not as_listing(each)])
    for module, file in filter(None, map(as_listing, given)):
        text = read_user_text(Path(file), limits.HANDWRITTEN_BYTES)
        source.listings.append(Listed(module, os.path.abspath(file), listing.parse(text, file)))
    return source


def of_image(root: str | os.PathLike[str]) -> Source:
    if not os.path.isdir(root):
        raise InputError(f"{os.fspath(root)}: no such folder")
    return Source("image", root=os.path.realpath(root))

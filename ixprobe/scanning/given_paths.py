"""Make the Source for the paths that a user names: files, wheels, listings, or an unpacked image."""

import os
from collections.abc import Sequence
from pathlib import Path

from ixprobe.formats.python import listing
from ixprobe.scanning.source import Listed, Source
from ixprobe.support import limits
from ixprobe.support.errors import InputError
from ixprobe.support.text import read_user_text


def _split_listing_argument(argument: str | os.PathLike[str]) -> tuple[str, str] | None:
    """Split MODULE=FILE into its parts. Return None for any other argument, or if a file has that exact name."""
    module, _, file = os.fspath(argument).partition("=")
    if file and all(map(str.isidentifier, module.split("."))) and not os.path.lexists(argument):
        return module, os.path.expanduser(file)
    return None


def of_files(given: Sequence[str | os.PathLike[str]]) -> Source:
    """Return the source for given files, folders, wheels and MODULE=FILE listings."""
    source = Source("files")
    source.given = source.admit([argument for argument in given if not _split_listing_argument(argument)])
    for module, file in filter(None, map(_split_listing_argument, given)):
        text = read_user_text(Path(file), limits.HANDWRITTEN_BYTES)
        source.listings.append(Listed(module, os.path.abspath(file), listing.parse(text, file)))
    return source


def of_image(root: str | os.PathLike[str]) -> Source:
    """Return the source for an image that is unpacked in the folder `root`."""
    if not os.path.isdir(root):
        raise InputError(f"{os.fspath(root)}: no such folder")
    return Source("image", root=os.path.realpath(root))

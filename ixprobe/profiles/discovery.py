"""Finding and reading profile files: the built-in ones, and those of other installed packages."""

import os
import sys
from collections.abc import Iterator
from importlib import metadata, resources
from pathlib import Path
from typing import TypeVar

from ixprobe.support import config_yaml
from ixprobe.support.errors import InputError, describe

T = TypeVar("T")

_ENTRY_POINT_GROUP = "ixprobe.profiles"
OWN_FOLDER = Path(__file__).parent


def read(kind: type[T], path: Path) -> T:
    """Read a profile, and validate it against the dataclass `kind`."""
    return config_yaml.Document(path).validate(kind)


def own(folder: str) -> list[Path]:
    """Return the built-in profile files in `vendors` or `frameworks`."""
    return sorted((OWN_FOLDER / folder).glob("*.yaml"))


def _installation_folders() -> list[str]:
    """Return the absolute folders of sys.path, without the working directory that `python -m` puts first.

    A profile names programs to run, so none may be picked up from the working directory.
    """
    folders = sys.path
    if folders and os.path.abspath(folders[0]) == os.getcwd():
        folders = folders[1:]
    return [folder for folder in folders if os.path.isabs(folder)]


def installed() -> Iterator[Path]:
    """Yield the profile files of installed packages. The entry point `name = "package"` means package/name.yaml."""
    for distribution in metadata.distributions(path=_installation_folders()):
        if _ENTRY_POINT_GROUP not in (distribution.read_text("entry_points.txt") or ""):
            continue
        for entry in distribution.entry_points.select(group=_ENTRY_POINT_GROUP):
            try:
                yield Path(str(resources.files(entry.module) / f"{entry.name}.yaml"))
            except Exception as error:
                raise InputError(f"the profile {entry.name} of {distribution.name}: {describe(error)}") from error

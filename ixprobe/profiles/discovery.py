"""Where profiles come from: this package, other installed packages, and the files that the user names."""

import os
import sys
from collections.abc import Iterator
from importlib import metadata, resources
from pathlib import Path
from typing import TypeVar

from ixprobe.support import config_yaml
from ixprobe.support.errors import InputError, describe

T = TypeVar("T")

_GROUP = "ixprobe.profiles"
OWN_FOLDER = Path(__file__).parent


def read(kind: type[T], path: Path) -> T:
    return config_yaml.Document(path).validate(kind)


def own(folder: str) -> list[Path]:
    return sorted((OWN_FOLDER / folder).glob("*.yaml"))


def _installation_folders() -> list[str]:
    """`python -m` puts the working directory first, and a profile names programs to run."""
    is_started_here = bool(sys.path) and os.path.abspath(sys.path[0]) == os.getcwd()
    return list(filter(os.path.isabs, sys.path[1:] if is_started_here else sys.path))


def installed() -> Iterator[Path]:
    """The entry point `name = "package"` stands for the file name.yaml in that package."""
    for distribution in metadata.distributions(path=_installation_folders()):
        if _GROUP not in (distribution.read_text("entry_points.txt") or ""):
            continue
        for entry in distribution.entry_points.select(group=_GROUP):
            try:
                yield Path(str(resources.files(entry.module) / f"{entry.name}.yaml"))
            except Exception as error:
                raise InputError(f"the profile {entry.name} of {distribution.name}: {describe(error)}") from error

"""Bring the folder of the bindings up to date, and touch no file that `bind` did not write."""

import json
import os
from contextlib import ExitStack
from pathlib import Path

from ixprobe.support.errors import InputError, describe
from ixprobe.support.scratch import replacing

MARK = "Written by `ixprobe bind`"
_PLUGIN = "plugin/"
_LIST = f"{_PLUGIN}files.json"  # the plug-in holds copies of the user's files, which carry no mark


def _has_mark(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return MARK.encode() in file.readline(1024)


def _listed(folder: Path) -> list[str]:
    """Return the files of the plug-in that an earlier run wrote."""
    if not _has_mark(folder / _LIST):
        return []
    try:
        names = [f"{_PLUGIN}{name}" for name in json.loads((folder / _LIST).read_bytes())["files"]]
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{folder / _LIST} is damaged; remove {folder / _PLUGIN}") from error
    return [*(name for name in names if ".." not in Path(name).parts), _LIST]


def _with_list(files: dict[str, bytes]) -> dict[str, bytes]:
    names = [name.removeprefix(_PLUGIN) for name in files if name.startswith(_PLUGIN)]
    if not names:
        return files
    return files | {_LIST: f'{{"note": "{MARK}",\n"files": {json.dumps(names, indent=1)}}}\n'.encode()}


def is_stale(path: Path, content: bytes) -> bool:
    """Tell whether the file is missing or has other content. Windows line endings make no difference."""
    return not path.is_file() or path.read_bytes().replace(b"\r\n", b"\n") != content.replace(b"\r\n", b"\n")


def _write(folder: Path, files: dict[str, bytes], listed: list[str]) -> None:
    for name in files:
        if os.path.lexists(folder / name) and name not in listed and not _has_mark(folder / name):
            raise InputError(f"{folder / name} exists, and ixprobe did not write it; move it or choose another -o")
    with ExitStack() as drafts:  # every draft is written before any file is replaced
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            drafts.enter_context(replacing(folder / name)).write_bytes(content)


def _remove(folder: Path, name: str) -> None:
    """Remove a file, and each folder that this leaves empty."""
    (folder / name).unlink()
    for parent in Path(name).parents[:-1]:
        if not any((folder / parent).iterdir()):
            (folder / parent).rmdir()


def update(folder: Path, files: dict[str, bytes], *, write: bool, with_plugin: bool) -> list[str]:
    """Return the names of the stale files, and bring them up to date if `write` is set.

    The other files keep their timestamps, so nothing that depends on them is rebuilt.
    """
    files = _with_list(files)
    try:
        listed = _listed(folder) if with_plugin else []
        stale = {name: content for name, content in files.items() if is_stale(folder / name, content)}
        left_over = [name for name in listed if name not in files and (folder / name).is_file()]
        if write:
            _write(folder, stale, listed)
            for name in left_over:
                _remove(folder, name)
    except OSError as error:
        raise InputError(f"cannot write the bindings to {folder}: {describe(error)}") from error
    return [*stale, *left_over]

"""Tell whether an image's start command may change the search paths that its config sets."""

import contextlib
import re

from ixprobe.scanning.source import Source

# A line of shell that assigns a search path variable, or that sources another script.
_SETS_PATHS = re.compile(r"^[^#\n]*(\b(LD_LIBRARY_|PYTHON)?PATH=|(^|[\s;&])(source|\.)\s+[\"']?[/~$\w])", re.MULTILINE)
_LONGEST_SCRIPT = 64 * 1024
_MOST_WORDS_CHECKED = 4


def _find_script(source: Source, word: str) -> str | None:
    """Return the small, non-Python file that a word of the command names, in the working directory or on PATH."""
    assert source.start
    folders = [""]
    if "/" not in word:
        folders += source.start.environment.get("PATH", "").split(":")
    for folder in folders:
        path = source.absolute(f"{folder}/{word}" if folder else word)
        if source.is_file(path) and source.size(path) <= _LONGEST_SCRIPT and not path.endswith(".py"):
            return path
    return None


def _sets_paths(source: Source, path: str) -> bool:
    if source.read_bytes(path).startswith(b"\x7fELF"):
        return False
    return _SETS_PATHS.search(source.read_text(path)) is not None


def find_path_setter(source: Source) -> str | None:
    """Return the entry script that may change the search paths, or None if there is none.

    If the command in the config does so itself, return a fixed label, since its text may hold secrets.
    """
    if source.start is None:
        return None
    for word in source.start.command[:_MOST_WORDS_CHECKED]:
        if _SETS_PATHS.search(word):
            return "the image's command"
        with contextlib.suppress(OSError):
            path = _find_script(source, word)
            if path and _sets_paths(source, path):
                return path
    return None

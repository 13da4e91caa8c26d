"""Whether an image's start changes the search paths that its config gives."""

import contextlib
import re

from ixprobe.scanning.source import Source

_SETS_PATHS = re.compile(r"^[^#\n]*(\b(LD_LIBRARY_|PYTHON)?PATH=|(^|[\s;&])(source|\.)\s+[\"']?[/~$\w])", re.MULTILINE)
_LONGEST_SCRIPT = 64 * 1024
_WORDS_LOOKED_AT = 4


def _script(source: Source, word: str) -> str | None:
    assert source.start
    folders = ["", *source.start.environment.get("PATH", "").split(":")] if "/" not in word else [""]
    for path in (source.absolute(f"{folder}/{word}" if folder else word) for folder in folders):
        if source.is_file(path) and source.size(path) <= _LONGEST_SCRIPT and not path.endswith(".py"):
            return path
    return None


def that_may_set_paths(source: Source) -> str | None:
    """The script's path; or a word for a command in the config itself, whose text may hold secrets."""
    if source.start is None:
        return None
    for word in source.start.command[:_WORDS_LOOKED_AT]:
        if _SETS_PATHS.search(word):
            return "the image's command"
        with contextlib.suppress(OSError):
            path = _script(source, word)
            if (
                path
                and not source.read_bytes(path).startswith(b"\x7fELF")
                and _SETS_PATHS.search(source.read_text(path))
            ):
                return path
    return None

"""The files in a .dist-info or .egg-info folder, as the packaging specifications describe them."""

import contextlib
import csv
import email
import functools
import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from importlib import metadata
from pathlib import PurePosixPath
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

_URL = re.compile(r"\s*@\s*\S+")  # it may hold a password, and says nothing of versions


class EntryPoint(NamedTuple):
    group: str
    name: str
    target: str  # module:function


class MetadataFolder(metadata.Distribution):
    """A .dist-info or .egg-info folder on any scanned host. `read` returns the text at a path."""

    def __init__(self, path: str, read: Callable[[str], str]) -> None:
        self._folder = path
        self._read = read

    def read_text(self, filename: str) -> str | None:
        return self._read(f"{self._folder}/{filename}".rstrip("/")) or None  # an .egg-info may be one file

    def locate_file(self, path: Any) -> Any:
        return PurePosixPath(self._folder).parent / path

    @functools.cached_property
    def metadata(self) -> Any:
        """Parse only the headers, and only once. The long description after them is most of the file."""
        text = self.read_text("METADATA") or self.read_text("PKG-INFO") or self.read_text("") or ""
        return email.message_from_string(text.partition("\n\n")[0])

    def requirements(self) -> list[str]:
        return [_URL.sub("", " ".join(line.split())) for line in self.requires or ()]

    def declared_entry_points(self) -> list[EntryPoint]:
        """Return nothing for a file that cannot be parsed, since Python can load nothing from it either."""
        with contextlib.suppress(TypeError, ValueError, AttributeError):
            return [EntryPoint(each.group, each.name, _without_extras(each.value)) for each in self.entry_points]
        return []


def _without_extras(target: str) -> str:
    return "".join(target.partition("[")[0].split())


def wheel_tags(text: str) -> list[str]:
    return email.message_from_string(text).get_all("Tag", [])


def recorded_files(record: str) -> list[str]:
    """From the site folder. Commands, byte code and the metadata itself are left out."""
    files = []
    with contextlib.suppress(csv.Error):
        for row in csv.reader(line for line in record.splitlines() if ".pyc," not in line):
            if row and not row[0].startswith(("../", "/")):
                files.append(row[0])
    return [file for file in files if not file.partition("/")[0].endswith("-info")]


def editable_folder(direct_url: str) -> str | None:
    with contextlib.suppress(ValueError, KeyError, TypeError):
        origin = json.loads(direct_url)
        if origin["dir_info"]["editable"]:
            return unquote(str(urlsplit(origin["url"]).path))
    return None


def _folders_above(file: str) -> Iterator[str]:
    """The outermost first."""
    end = file.find("/")
    while end > 0:
        yield file[:end]
        end = file.find("/", end + 1)


def condensed(files: Mapping[str, list[str]]) -> dict[str, list[str]]:
    """Each owner's files, with a folder that no other owner shares in place of all that is in it."""
    owners = defaultdict(set)
    for owner, owned in files.items():
        for folder in {file.rpartition("/")[0] + "/" for file in owned}:
            for above in _folders_above(folder):
                owners[above].add(owner)

    @functools.cache
    def unshared(folder: str) -> str | None:
        return next((above for above in _folders_above(f"{folder}/") if len(owners[above]) == 1), None)

    return {
        owner: sorted({unshared(file.rpartition("/")[0]) or file for file in owned}) for owner, owned in files.items()
    }

"""Parse the files in a .dist-info or .egg-info folder, as the Python packaging specifications describe them."""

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

_URL = re.compile(r"\s*@\s*\S+")  # the URL in a requirement of the form `name @ url`


class EntryPoint(NamedTuple):
    """An entry point that a distribution declares in entry_points.txt."""

    group: str
    name: str
    target: str  # module:function


class RecordedFile(NamedTuple):
    """A file that a distribution installed. An installer may leave out its digest and its size."""

    path: str
    digest: str  # such as sha256=…, in URL-safe base 64 without padding
    size: int | None


class MetadataFolder(metadata.Distribution):
    """A .dist-info or .egg-info folder on any scanned host. `read` returns the text at a path."""

    def __init__(self, path: str, read: Callable[[str], str]) -> None:
        self._folder = path
        self._read = read

    def read_text(self, filename: str) -> str | None:
        return self._read(f"{self._folder}/{filename}".rstrip("/")) or None  # an .egg-info may be one file

    def locate_file(self, path: Any) -> Any:
        return PurePosixPath(self._folder).parent / path

    def whole_text(self) -> str:
        """Return the headers, and the long description after them."""
        return self.read_text("METADATA") or self.read_text("PKG-INFO") or self.read_text("") or ""

    @functools.cached_property
    def metadata(self) -> Any:
        """Parse only the headers, and only once. The long description after them is most of the file."""
        return email.message_from_string(self.whole_text().partition("\n\n")[0])

    def requirements(self) -> list[str]:
        """Return the requirements without their URLs, which may hold a password and give no version."""
        return [_URL.sub("", " ".join(line.split())) for line in self.requires or ()]

    def declared_entry_points(self) -> list[EntryPoint]:
        """Return the entry points. A file that cannot be parsed gives none, since Python cannot load them either."""
        with contextlib.suppress(TypeError, ValueError, AttributeError):
            return [EntryPoint(entry.group, entry.name, _without_extras(entry.value)) for entry in self.entry_points]
        return []


def _without_extras(target: str) -> str:
    """Reduce `module : function [extra]` to `module:function`."""
    return "".join(target.partition("[")[0].split())


def required_name(requirement: str) -> str:
    """Return the name at the start of a requirement, as it is written there."""
    return re.split(r"[^\w.-]", requirement)[0]


def wheel_tags(text: str) -> list[str]:
    """Return the compatibility tags in the text of a WHEEL file."""
    return email.message_from_string(text).get_all("Tag", [])


def recorded_files(record: str) -> list[RecordedFile]:
    """Return the rows of a RECORD file, with paths relative to the site-packages folder.

    Bytecode, the metadata itself, and files outside that folder (such as console scripts) are left out.
    """
    files = []
    with contextlib.suppress(csv.Error):
        for row in csv.reader(line for line in record.splitlines() if ".pyc," not in line):
            path, digest, size = (*row, "", "", "")[:3]
            if path and not path.startswith(("../", "/")) and not path.partition("/")[0].endswith("-info"):
                files.append(RecordedFile(path, digest, int(size) if size.isdecimal() and len(size) < 19 else None))
    return files


def editable_folder(direct_url: str) -> str | None:
    """Return the source folder of an editable install from the text of direct_url.json, or None for other installs."""
    with contextlib.suppress(ValueError, KeyError, TypeError):
        origin = json.loads(direct_url)
        if origin["dir_info"]["editable"]:
            return unquote(str(urlsplit(origin["url"]).path))
    return None


def _folders_above(file: str) -> Iterator[str]:
    """Yield the parent folders of a relative path, outermost first."""
    end = file.find("/")
    while end > 0:
        yield file[:end]
        end = file.find("/", end + 1)


def condensed(files: Mapping[str, list[str]]) -> dict[str, list[str]]:
    """Shorten each distribution's list of files: a folder that only it uses replaces all the files in that folder."""
    owners = defaultdict(set)
    for owner, owned in files.items():
        for folder in {file.rpartition("/")[0] + "/" for file in owned}:
            for parent in _folders_above(folder):
                owners[parent].add(owner)

    @functools.cache
    def outermost_unshared(folder: str) -> str | None:
        for parent in _folders_above(f"{folder}/"):
            if len(owners[parent]) == 1:
                return parent
        return None

    shortened = {}
    for owner, owned in files.items():
        paths = {outermost_unshared(file.rpartition("/")[0]) or file for file in owned}
        shortened[owner] = sorted(paths)
    return shortened

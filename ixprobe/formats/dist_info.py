"""The files in a .dist-info or .egg-info folder, as the packaging specifications describe them."""

import configparser
import contextlib
import csv
import functools
import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

_URL = re.compile(r"\s*@\s*\S+")  # it may hold a password, and says nothing of versions


class EntryPoint(NamedTuple):
    group: str
    name: str
    target: str  # module:function


def fields(metadata: str, name: str) -> list[str]:
    """The values of a header. The description, which follows the first blank line, may quote headers."""
    headers = metadata.partition("\n\n")[0]
    return [value.strip() for value in re.findall(rf"^{name}:(.*)$", headers, re.MULTILINE | re.IGNORECASE)]


def requirements(metadata: str) -> list[str]:
    return [_URL.sub("", line) for line in fields(metadata, "Requires-Dist")]


def egg_requirements(text: str) -> Iterator[str]:
    """requires.txt has a section `[extra:marker]` for each condition."""
    conditions: list[str] = []
    for line in filter(None, map(str.strip, text.splitlines())):
        if line.startswith("["):
            extra, _, marker = line.strip("[]").partition(":")
            conditions = list(filter(None, [marker and f"({marker})", extra and f'extra == "{extra}"']))
        elif conditions:
            yield f"{_URL.sub('', line)}; {' and '.join(conditions)}"
        else:
            yield _URL.sub("", line)


def recorded_files(record: str) -> list[str]:
    """From the site folder. Commands, byte code and the metadata itself are left out."""
    files = []
    with contextlib.suppress(csv.Error):
        for row in csv.reader(line for line in record.splitlines() if ".pyc," not in line):
            if row and not row[0].startswith(("../", "/")):
                files.append(row[0])
    return [file for file in files if not file.partition("/")[0].endswith("-info")]


def entry_points(text: str) -> Iterator[EntryPoint]:
    entries = configparser.ConfigParser(delimiters="=", interpolation=None, strict=False)
    with contextlib.suppress(configparser.Error):
        entries.read_string(text)
    for group in entries.sections():
        for name, value in entries[group].items():
            yield EntryPoint(group, name, target="".join(value.partition("[")[0].split()))  # it may end in [extras]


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

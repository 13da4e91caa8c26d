"""What a host is made of, in terms that do not depend on where it is installed."""

import fnmatch
import os
import re
from collections import defaultdict
from collections.abc import Iterator

from ixprobe import profiles
from ixprobe.analysis.packages.inventory import Inventory
from ixprobe.report import model, tables
from ixprobe.report.reader import ReportReader, checksum
from ixprobe.report.tables import Part
from ixprobe.support import paths

SDK, DRIVER = "SDK", "driver"
WITHOUT_CHECKSUM = "~"  # before what stands in for one
_TABLE_BYTES = 130_000  # the rest of a brief report's size is for facts, problems and gaps
_DIGEST_LENGTH = 16


class Places:
    """Takes the folders of the interpreter and the SDK out of paths and messages."""

    def __init__(self, report: ReportReader) -> None:
        host, sdk = report.section(model.Host), report.section(model.Sdk)
        names = {path: "{given}" for path in report.index.summary.paths[:1] if not paths.is_shared_object_name(path)}
        if host and host.python:
            prefix = os.path.dirname(os.path.dirname(host.python.path))
            if prefix not in ("/", "/usr", "/usr/local"):
                names[prefix] = "{python}"
            names |= {folder: "{site}" for folder in host.python.search_path if folder.endswith("-packages")}
        self.sdk_root = str(sdk.root.value) if sdk and sdk.root.value else None
        if self.sdk_root and not any(paths.is_under(self.sdk_root, folder) for folder in names):
            names[self.sdk_root] = "{sdk}"
        self._names = names
        longest_first = sorted(names, key=len, reverse=True)
        self._pattern = re.compile(f"(?:{'|'.join(map(re.escape, longest_first)) or '$^'})(?![\\w.-])")

    def without(self, text: str) -> str:
        return self._pattern.sub(lambda folder: self._names.get(folder[0], ""), text)


def _versions(report: ReportReader) -> dict[str, str]:
    sdk, inventory = report.section(model.Sdk), Inventory.of(report)
    found = {each.name: each.version for each in (sdk.packages if sdk else ())}
    return found | {name: inventory.version_of(each) for name, each in inventory.by_name.items()}


def _belongs_to(report: ReportReader, places: Places, library: model.Library) -> str:
    owner = Inventory.of(report).owner_of_path(library.path)
    if owner:
        return f"package {owner.name}"
    if places.sdk_root and paths.is_under(library.path, places.sdk_root):
        return SDK
    globs = (glob for vendor in profiles.vendors() for glob in vendor.driver.libraries)
    return DRIVER if any(fnmatch.fnmatchcase(library.name, glob) for glob in globs) else ""


def _identity(report: ReportReader, library: model.Library) -> str:
    return (
        library.checksum or WITHOUT_CHECKSUM + (library.build_id or report.index.files[library.table])[:_DIGEST_LENGTH]
    )


def _library_parts(report: ReportReader) -> Iterator[Part]:
    places = Places(report)
    folders: dict[tuple[str, str], list[str]] = defaultdict(list)
    for library in report.libraries:
        key = (places.without(os.path.dirname(library.path)), _belongs_to(report, places, library))
        folders[key].append(f"{library.name}/{_identity(report, library)}")
    for (folder, belongs_to), members in folders.items():
        yield Part("libraries", folder, "/".join(sorted(members)), belongs_to)


def _size(parts: list[Part]) -> int:
    return sum(map(len, tables.encode(parts)))


def _digest(parts: list[Part]) -> str:
    return checksum(*tables.encode(parts))[:_DIGEST_LENGTH]


def _within_the_size(parts: list[Part]) -> list[Part]:
    """The fullest folders lose their libraries' names first. What is still too much becomes one row."""
    excess, kept = _size(parts) - _TABLE_BYTES, []
    for part in sorted(parts, key=lambda part: (-len(part.value), part)):
        if excess > 0 and part.kind == "libraries":
            excess -= len(part.value) - _DIGEST_LENGTH
            part = part._replace(kind="folder", value=_digest([part]))
        kept.append(part)
    kept.sort(key=lambda part: (part.kind != "package", part))
    rest: list[Part] = []
    while excess > 0:
        rest.append(kept.pop())
        excess -= _size(rest[-1:])
    return [*kept, Part("folder", "{others}", _digest(rest))] if rest else kept


def parts(report: ReportReader) -> list[Part]:
    if report.has("brief"):
        return list(report.rows(Part, tables.BRIEF_TABLE))
    packages = [Part("package", name, version) for name, version in _versions(report).items()]
    return _within_the_size([*packages, *_library_parts(report)])

"""Lists a host's packages and libraries in a form that does not depend on where they are installed.

Brief reports store this list, and `fleet` compares hosts by it.
"""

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

SDK = "SDK"
DRIVER = "driver"
WITHOUT_CHECKSUM = "~"  # the prefix of a build ID or table digest that stands in for a file's checksum
_TABLE_BYTES = 130_000  # the table's share of a brief report; the rest is for facts, problems and gaps
_DIGEST_LENGTH = 16


class Places:
    """The host-specific folders of a report, each with a placeholder: {given}, {python}, {site} or {sdk}."""

    def __init__(self, report: ReportReader) -> None:
        host = report.section(model.Host)
        sdk = report.section(model.Sdk)
        placeholders = {}
        given_paths = report.index.summary.paths
        if given_paths and not paths.is_shared_object_name(given_paths[0]):
            placeholders[given_paths[0]] = "{given}"
        if host and host.python:
            prefix = os.path.dirname(os.path.dirname(host.python.path))
            if prefix not in ("/", "/usr", "/usr/local"):
                placeholders[prefix] = "{python}"
            placeholders |= {folder: "{site}" for folder in host.python.search_path if folder.endswith("-packages")}
        self.sdk_root = str(sdk.root.value) if sdk and sdk.root.value else None
        if self.sdk_root and not any(paths.is_under(self.sdk_root, folder) for folder in placeholders):
            placeholders[self.sdk_root] = "{sdk}"
        self._placeholders = placeholders
        longest_first = sorted(placeholders, key=len, reverse=True)
        any_folder = "|".join(map(re.escape, longest_first)) or "$^"  # "$^" matches no path
        self._pattern = re.compile(f"(?:{any_folder})(?![\\w.-])")

    def without(self, text: str) -> str:
        """Return a path or message with each host-specific folder replaced by its placeholder."""
        return self._pattern.sub(lambda folder: self._placeholders.get(folder[0], ""), text)


def _package_versions(report: ReportReader) -> dict[str, str]:
    """Return each package's version by name. The inventory overrides what the SDK section lists."""
    sdk = report.section(model.Sdk)
    inventory = Inventory.of(report)
    versions = {}
    if sdk:
        versions = {package.name: package.version for package in sdk.packages}
    for name, installed in inventory.by_name.items():
        versions[name] = inventory.version_of(installed)
    return versions


def _belongs_to(report: ReportReader, places: Places, library: model.Library) -> str:
    """Name what installed the library: a package, the SDK or the driver. Return "" if that is not known."""
    owner = Inventory.of(report).owner_of_path(library.path)
    if owner:
        return f"package {owner.name}"
    if places.sdk_root and paths.is_under(library.path, places.sdk_root):
        return SDK
    for vendor in profiles.vendors():
        if any(fnmatch.fnmatchcase(library.name, glob) for glob in vendor.driver.libraries):
            return DRIVER
    return ""


def _identity(report: ReportReader, library: model.Library) -> str:
    """Return the library's checksum, or else the start of its build ID or of its symbol table's checksum."""
    if library.checksum:
        return library.checksum
    substitute = library.build_id or report.index.files[library.table]
    return WITHOUT_CHECKSUM + substitute[:_DIGEST_LENGTH]


def _library_parts(report: ReportReader) -> Iterator[Part]:
    """Yield one part for each folder and owner, with the name and checksum of each of its libraries."""
    places = Places(report)
    folders: dict[tuple[str, str], list[str]] = defaultdict(list)
    for library in report.libraries:
        key = (places.without(os.path.dirname(library.path)), _belongs_to(report, places, library))
        folders[key].append(f"{library.name}/{_identity(report, library)}")
    for (folder, belongs_to), members in folders.items():
        yield Part("libraries", folder, "/".join(sorted(members)), belongs_to)


def _size(parts: list[Part]) -> int:
    """Return the number of bytes that the parts take in a table."""
    return sum(map(len, tables.encode(parts)))


def _digest(parts: list[Part]) -> str:
    return checksum(*tables.encode(parts))[:_DIGEST_LENGTH]


def _shrink_to_limit(parts: list[Part]) -> list[Part]:
    """Shrink the parts to fit the table's size limit.

    First replace the library lists of the largest folders by digests. Then merge what still does not fit into one row.
    """
    excess = _size(parts) - _TABLE_BYTES
    kept = []
    for part in sorted(parts, key=lambda part: (-len(part.value), part)):
        if excess > 0 and part.kind == "libraries":
            excess -= len(part.value) - _DIGEST_LENGTH
            part = part._replace(kind="folder", value=_digest([part]))
        kept.append(part)
    kept.sort(key=lambda part: (part.kind != "package", part))  # packages come first, so they are dropped last
    dropped = []
    while excess > 0:
        part = kept.pop()
        dropped.append(part)
        excess -= _size([part])
    if dropped:
        kept.append(Part("folder", "{others}", _digest(dropped)))
    return kept


def parts(report: ReportReader) -> list[Part]:
    """Return the host's fingerprint: as stored in a brief report, or else computed from the full report."""
    if report.has("brief"):
        return list(report.rows(Part, tables.BRIEF_TABLE))
    packages = [Part("package", name, version) for name, version in _package_versions(report).items()]
    return _shrink_to_limit([*packages, *_library_parts(report)])

"""Finding SDK roots, and choosing the active one."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass

from ixprobe import profiles
from ixprobe.profiles.model import Vendor
from ixprobe.report.model import Fact
from ixprobe.scanning.probe_context import ProbeContext
from ixprobe.scanning.scan import BadRequest, Scan
from ixprobe.scanning.source import Source
from ixprobe.support.text import version_key

_SYSTEM_PREFIXES = ("/", "/usr", "/usr/local")


@dataclass(frozen=True)
class SdkRoot:
    path: str
    vendor: Vendor | None
    why: str
    chosen: bool = False  # by the user, as against found in a usual place
    from_wheels: bool = False


def _vendor_of(source: Source, folder: str) -> Vendor | None:
    for vendor in profiles.vendors():
        if any(source.glob(folder, marker) for marker in vendor.roots.markers):
            return vendor
    return None


def _listed_in(scan: Scan, variable: str) -> list[str]:
    return [path for path in scan.environment.get(variable, "").split(":") if path]


def _hints(scan: Scan, vendor: Vendor) -> Iterator[SdkRoot]:
    """The folders that may be a root of this vendor's."""
    if scan.source.kind == "files":
        yield from (SdkRoot(path, vendor, "given as a path", chosen=True) for path in scan.source.given)
        return
    for variable in vendor.roots.variables:
        yield from (SdkRoot(path, vendor, f"${variable}", chosen=True) for path in _listed_in(scan, variable))
    for variable in ("LD_LIBRARY_PATH", "PATH"):
        parents = (os.path.dirname(entry.rstrip("/")) for entry in _listed_in(scan, variable))
        yield from (SdkRoot(path, vendor, f"on ${variable}") for path in parents if path not in _SYSTEM_PREFIXES)
    for place in vendor.roots.places:
        pattern = place.replace("~", scan.environment.get("HOME", "/root"), 1)
        for path in sorted(scan.source.glob("/", pattern), key=version_key, reverse=True):
            yield SdkRoot(path, vendor, f"found at {path}")


def _named_root(scan: Scan, named: str) -> SdkRoot:
    source = scan.source
    path, where = os.path.abspath(named), ""
    if source.kind == "image":
        path, where = os.path.join("/", named), " in the image"
    if not source.is_dir(path):
        raise BadRequest(f"--sdk {named}: no such folder{where}")
    vendor = _vendor_of(source, path)
    if vendor is None:
        inside = [folder for folder in source.glob(path, "*") if _vendor_of(source, folder)]
        hint = "".join(f"; did you mean {folder}?" for folder in inside[:1])
        scan.gap("fact", path, f"--sdk names no known SDK's root{hint}")
    return SdkRoot(source.resolve(path), vendor, "--sdk", chosen=True)


def _note_idle_variables(scan: Scan, vendor: Vendor) -> None:
    for variable in vendor.roots.variables:
        named = _listed_in(scan, variable)
        if named and not any(_vendor_of(scan.source, os.path.abspath(path)) for path in named):
            scan.gap("fact", f"${variable}", f"{named[0]} is no SDK root, and was passed over")


def _roots_of(scan: Scan, vendor: Vendor) -> list[SdkRoot]:
    """The user's choice first, and then those with a compiler, so that a bare driver loses."""
    source = scan.source
    roots = [
        SdkRoot(source.resolve(hint.path), vendor, hint.why, hint.chosen)
        for hint in _hints(scan, vendor)
        if os.path.isabs(hint.path) and source.is_dir(hint.path) and _vendor_of(source, hint.path) is vendor
    ]
    compiler = vendor.compiler.path if vendor.compiler else ""
    return sorted(roots, key=lambda root: (not root.chosen, not source.is_file(f"{root.path}/{compiler}")))


def find_roots(scan: Scan) -> list[SdkRoot]:
    """The active root first."""
    roots = []
    if scan.options.sdk:
        roots.append(_named_root(scan, scan.options.sdk))
    for vendor in profiles.vendors():
        roots += _roots_of(scan, vendor)
        if not scan.options.sdk:
            _note_idle_variables(scan, vendor)
    distinct: dict[str, SdkRoot] = {}
    for root in roots:
        distinct.setdefault(root.path, root)
    return list(distinct.values())


def version_of(context: ProbeContext, root: SdkRoot) -> Fact:
    unknown = Fact(None, "no release file, root name or wheel gives it")
    if root.vendor is None:
        return unknown
    for name, pattern in root.vendor.version.files.items():
        for file in filter(context.files.is_file, context.glob(root.path, name)):
            stated = re.search(pattern, context.files.read_text(file))
            if stated:
                return Fact(stated[1], file)
    match = root.vendor.version.root_name and re.search(root.vendor.version.root_name, root.path)
    if match:
        return Fact(match[1], "the root's name")
    return unknown

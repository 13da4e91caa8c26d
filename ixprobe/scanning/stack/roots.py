"""Find the root folders of installed SDKs, and choose the active one."""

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
    """The top folder of an SDK, and how it was found."""

    path: str
    vendor: Vendor | None
    why: str
    chosen: bool = False  # named by the user, in a flag, a path or a variable
    from_wheels: bool = False  # a package that pip installed


def _vendor_of(source: Source, folder: str) -> Vendor | None:
    """Return the first vendor that has a marker file in this folder, or None."""
    for vendor in profiles.vendors():
        if any(source.glob(folder, marker) for marker in vendor.roots.markers):
            return vendor
    return None


def _paths_in_variable(scan: Scan, variable: str) -> list[str]:
    return [path for path in scan.environment.get(variable, "").split(":") if path]


def _candidate_roots(scan: Scan, vendor: Vendor) -> Iterator[SdkRoot]:
    """Yield the folders that may be this vendor's root: from its variables, the search paths and its usual places."""
    if scan.source.kind == "files":
        for path in scan.source.given:
            yield SdkRoot(path, vendor, "given as a path", chosen=True)
        return
    for variable in vendor.roots.variables:
        for path in _paths_in_variable(scan, variable):
            yield SdkRoot(path, vendor, f"${variable}", chosen=True)
    for variable in ("LD_LIBRARY_PATH", "PATH"):
        for entry in _paths_in_variable(scan, variable):
            parent = os.path.dirname(entry.rstrip("/"))
            if parent not in _SYSTEM_PREFIXES:
                yield SdkRoot(parent, vendor, f"on ${variable}")
    for place in vendor.roots.places:
        pattern = place.replace("~", scan.environment.get("HOME", "/root"), 1)
        for path in sorted(scan.source.glob("/", pattern), key=version_key, reverse=True):
            yield SdkRoot(path, vendor, f"found at {path}")


def _named_root(scan: Scan, named: str) -> SdkRoot:
    """Return the root that --sdk names. Record a gap if it belongs to no known vendor."""
    source = scan.source
    path = os.path.abspath(named)
    where = ""
    if source.kind == "image":
        path = os.path.join("/", named)
        where = " in the image"
    if not source.is_dir(path):
        raise BadRequest(f"--sdk {named}: no such folder{where}")
    vendor = _vendor_of(source, path)
    if vendor is None:
        inside = [folder for folder in source.glob(path, "*") if _vendor_of(source, folder)]
        hint = f"; did you mean {inside[0]}?" if inside else ""
        scan.gap("fact", path, f"--sdk names no known SDK's root{hint}")
    return SdkRoot(source.resolve(path), vendor, "--sdk", chosen=True)


def _note_wrong_variables(scan: Scan, vendor: Vendor) -> None:
    """Record a gap for each of the vendor's root variables that is set but names no SDK root."""
    for variable in vendor.roots.variables:
        named = _paths_in_variable(scan, variable)
        if named and not any(_vendor_of(scan.source, os.path.abspath(path)) for path in named):
            scan.gap("fact", f"${variable}", f"{named[0]} is no SDK root, and was passed over")


def _roots_of(scan: Scan, vendor: Vendor) -> list[SdkRoot]:
    """Return a vendor's roots: the user's choice first, then those with a compiler, so a driver-only root loses."""
    source = scan.source
    roots = []
    for candidate in _candidate_roots(scan, vendor):
        path = candidate.path
        if os.path.isabs(path) and source.is_dir(path) and _vendor_of(source, path) is vendor:
            roots.append(SdkRoot(source.resolve(path), vendor, candidate.why, candidate.chosen))
    compiler = vendor.compiler.path if vendor.compiler else ""
    return sorted(roots, key=lambda root: (not root.chosen, not source.is_file(f"{root.path}/{compiler}")))


def find_roots(scan: Scan) -> list[SdkRoot]:
    """Return the distinct SDK roots of all vendors, with the active one first."""
    roots = []
    if scan.options.sdk:
        roots.append(_named_root(scan, scan.options.sdk))
    for vendor in profiles.vendors():
        roots += _roots_of(scan, vendor)
        if not scan.options.sdk:
            _note_wrong_variables(scan, vendor)
    distinct: dict[str, SdkRoot] = {}
    for root in roots:
        distinct.setdefault(root.path, root)
    return list(distinct.values())


def version_of(context: ProbeContext, root: SdkRoot) -> Fact:
    """Return an SDK's version from its release file, or else from the name of its root."""
    unknown = Fact(None, "no release file, root name or wheel gives it")
    if root.vendor is None:
        return unknown
    for name, pattern in root.vendor.version.files.items():
        for file in filter(context.files.is_file, context.glob(root.path, name)):
            stated = re.search(pattern, context.files.read_text(file))
            if stated:
                return Fact(stated[1], file)
    if root.vendor.version.root_name:
        match = re.search(root.vendor.version.root_name, root.path)
        if match:
            return Fact(match[1], "the root's name")
    return unknown

"""Finding SDK roots, and choosing the active one."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass

from ixprobe.profiles import Profile, profiles
from ixprobe.report.model import Fact
from ixprobe.scanning.context import Scan
from ixprobe.scanning.runner import BadRequest
from ixprobe.scanning.source import Source
from ixprobe.support.text import version_key


@dataclass(frozen=True)
class Found:
    path: str  # real
    profile: Profile | None
    why: str
    chosen: bool = False  # by the user, as against found in a usual place


def _profile_of(source: Source, folder: str) -> Profile | None:
    return next((each for each in profiles() if any(source.glob(folder, mark) for mark in each.roots.markers)), None)


def _hints(scan: Scan, profile: Profile) -> Iterator[tuple[str, str, bool]]:
    if scan.source.kind == "files":
        yield from ((path, "given as a path", True) for path in scan.source.given)
        return
    for variable in profile.roots.variables:
        yield from ((path, f"${variable}", True) for path in scan.environment.get(variable, "").split(":"))
    for variable in ("LD_LIBRARY_PATH", "PATH"):
        for entry in scan.environment.get(variable, "").split(":"):
            if (parent := os.path.dirname(entry.rstrip("/"))) not in ("/", "/usr", "/usr/local"):
                yield parent, f"on ${variable}", False
    for place in profile.roots.places:
        pattern = place.replace("~", scan.environment.get("HOME", "/root"), 1)
        for path in sorted(scan.source.glob("/", pattern), key=version_key, reverse=True):
            yield path, f"found at {path}", False


def find_roots(scan: Scan) -> list[Found]:
    """The active root first: the user's choice, else the first with a compiler, so that a bare driver loses."""
    source = scan.source
    found: dict[str, Found] = {}
    if scan.options.sdk:
        path = os.path.abspath(scan.options.sdk) if source.kind != "image" else os.path.join("/", scan.options.sdk)
        if not source.is_dir(path):
            raise BadRequest(f"--sdk {scan.options.sdk}: no such folder" + " in the image" * (source.kind == "image"))
        found[source.resolve(path)] = Found(source.resolve(path), _profile_of(source, path), "--sdk", True)
        if not _profile_of(source, path):
            inside = [each for each in source.glob(path, "*") if _profile_of(source, each)]
            scan.gap(
                "fact",
                path,
                "--sdk names no known SDK's root" + f"; did you mean {''.join(inside[:1])}?" * bool(inside),
            )
    for profile in profiles():
        roots = [
            Found(source.resolve(path), profile, why, chosen)
            for path, why, chosen in _hints(scan, profile)
            if os.path.isabs(path) and source.is_dir(path) and _profile_of(source, path) is profile
        ]
        for variable in () if scan.options.sdk else profile.roots.variables:
            named = list(filter(None, scan.environment.get(variable, "").split(":")))
            if named and not any(_profile_of(source, os.path.abspath(path)) for path in named):
                scan.gap("fact", f"${variable}", f"{named[0]} is no SDK root, and was passed over")
        roots.sort(key=lambda root: (not root.chosen, not source.is_file(f"{root.path}/{profile.compiler.path}")))
        for root in roots:
            found.setdefault(root.path, root)
    return list(found.values())


def version_of(source: Source, root: Found) -> Fact:
    if root.profile:
        for name, pattern in root.profile.version.files.items():
            file = f"{root.path}/{name}"
            if source.is_file(file) and (match := re.search(pattern, source.read_text(file))):
                return Fact(match[1], file)
        if match := re.search(root.profile.version.root_name, root.path):
            return Fact(match[1], "the root's name")
    return Fact(None, "no release file, root name or wheel gives it")

"""The loader's search for a dependency, in the order of ld.so(8).

The order is RPATH, LD_LIBRARY_PATH, RUNPATH, the loader's cache, and the default folders.
"""

import fnmatch
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ixprobe.analysis.loader.files import Files, not_covered
from ixprobe.analysis.loader.objects import Object
from ixprobe.findings.gap import Gap
from ixprobe.findings.lookup import Absent, Lookup, Present, Unknown, not_found
from ixprobe.formats.elf.search_path import expand_origin
from ixprobe.profiles import families
from ixprobe.report import model
from ixprobe.support import paths

_MACHINE_TOKEN = re.compile(r"\$\{?(LIB|PLATFORM)\b")  # only the real loader knows what these expand to


@dataclass(frozen=True)
class Opened:
    """A loaded file and the path that it was opened by, which decides its $ORIGIN."""

    object: Object
    origin: str


@dataclass(frozen=True)
class Place:
    """A path that the loader tries."""

    path: str
    rule: str  # the reason for trying it, as shown to the user
    yields_to_library_path: bool = False  # True if a folder put first on LD_LIBRARY_PATH would win over it


@dataclass(frozen=True)
class Found:
    """The result of a successful search."""

    object: Object
    place: Place


@dataclass(frozen=True)
class NotFound:
    """The result of a search that found no library."""

    name: str
    searched: tuple[str, ...]  # the folders that were tried, in order
    answer: Absent | Unknown
    blocked_by: str | None = None  # a folder with the library's name, at which the loader gives up
    is_assumed: bool = False  # True if the target host is assumed to have the library

    @property
    def is_absent(self) -> bool:
        """Tell whether the library is proven to be absent."""
        return isinstance(self.answer, Absent)

    @property
    def gap(self) -> Gap | None:
        """Return the reason why the library may exist after all, or None if it is proven to be absent."""
        if isinstance(self.answer, Absent):
            return None
        return Gap("elf", "library", self.name, self.answer.reason)


def _candidate_paths(owner: Opened, entries: list[str], name: str) -> list[str]:
    """Return the library's path in each of the owner's RPATH or RUNPATH entries, with $ORIGIN expanded."""
    return [f"{expand_origin(entry, owner.origin)}/{name}" for entry in entries if entry]


def _rpath_places(name: str, loaded_by: Sequence[Opened]) -> Iterator[Place]:
    """Yield the places in the RPATH of the file that needs the library, then of each file that loaded that one."""
    # A RUNPATH disables its own file's RPATH. For that file's dependencies it disables the inherited RPATHs too.
    if not loaded_by or loaded_by[0].object.library.runpath is not None:
        return
    for owner in loaded_by:
        if owner.object.library.runpath is None:
            for path in _candidate_paths(owner, owner.object.library.rpath, name):
                yield Place(path, f"RPATH of {owner.object.name}")


def _system_places(files: Files, name: str, needer: Opened | None) -> Iterator[Place]:
    """Yield the places in the loader's cache, then in the default folders."""
    if files.loader is None:
        return
    default_folders = files.loader.default_folders
    # -z nodefaultlib excludes the default folders, and also the cache's entries in them.
    skips_defaults = bool(needer and needer.object.library.no_default_folders)
    for path in files.loader.cache.get(name, ()):
        if skips_defaults and any(paths.is_under(path, folder) for folder in default_folders):
            continue
        yield Place(path, "the loader's cache", yields_to_library_path=True)
    if not skips_defaults:
        for folder in default_folders:
            yield Place(f"{folder}/{name}", "a default folder", yields_to_library_path=True)


def _places(files: Files, name: str, loaded_by: Sequence[Opened]) -> Iterator[Place]:
    """Yield every place that the loader tries for a library, in order."""
    needer = next(iter(loaded_by), None)
    if "/" in name:  # a name with a slash is a path, and no folder is searched
        yield Place(expand_origin(name, needer.origin if needer else "/"), "named by its path")
        return
    yield from _rpath_places(name, loaded_by)
    if files.loader:
        for folder in files.loader.library_path:
            yield Place(f"{folder}/{name}", "LD_LIBRARY_PATH", yields_to_library_path=True)
    if needer:
        for path in _candidate_paths(needer, needer.object.library.runpath or [], name):
            yield Place(path, f"RUNPATH of {needer.object.name}", yields_to_library_path=True)
    yield from _system_places(files, name, needer)


def _places_with_subfolders(files: Files, name: str, loaded_by: Sequence[Opened]) -> Iterator[Place]:
    """Yield the places of `_places`, each after its builds for this processor, as under glibc-hwcaps."""
    for place in _places(files, name, loaded_by):
        if "/" not in name:
            yield from (replace(place, path=path) for path in files.builds_for_this_processor(place.path))
        yield place


def hwcaps_gaps(files: Files, name: str, path: str) -> Iterator[Gap]:
    """Yield a gap for each build for a special processor that may load in the place of this path."""
    for copy in files.hwcaps_copies(path):
        yield Gap("elf", "library", name, f"it depends on the processor whether {copy} loads")


def _look_up_place(files: Files, path: str) -> Lookup[Object]:
    """Look up a path. The answer is unknown if the path is relative, or contains $LIB or $PLATFORM."""
    if not os.path.isabs(path) or _MACHINE_TOKEN.search(path):
        return not_covered(path)
    return files.look_up(path)


def _image_gaps(files: Files, name: str) -> Iterator[Gap]:
    """Yield the reasons why a running container may find a library that the search in its image did not."""
    image = files.target.section(model.Image)
    if image is None:
        return
    if any(fnmatch.fnmatchcase(name, glob) for glob in image.may_be_mounted):
        yield Gap("image", "library", name, "the image lacks it, and the container runtime may mount it")
    if image.entry_script and any(name in binary.library.names for binary in files.objects):
        yield Gap("image", "library", name, f"it is on no search path, unless {image.entry_script} puts it there")


def _gaps_beyond_the_search(files: Files, name: str, tried: list[str]) -> Iterator[Gap]:
    """Yield the reasons why the real loader may find the library somewhere other than the paths that were tried."""
    if files.host is None:
        yield Gap("elf", "library", name, "the report does not cover it")
    if families.package_of(name):  # its package may be in an interpreter that the scan did not find
        yield from files.target.missed_stack()
    yield from _image_gaps(files, name)
    for path in tried:
        yield from hwcaps_gaps(files, name, path)


def search(files: Files, name: str, *, loaded_by: Sequence[Opened], machine: object) -> Found | NotFound:
    """Search for a library as the loader does.

    `loaded_by` lists the file that needs it, then the file that loaded that one, and so on up to the program.
    """
    tried: list[str] = []
    gaps: list[Gap] = []

    def searched() -> tuple[str, ...]:
        """Return the distinct folders that have been tried so far."""
        return tuple(dict.fromkeys(os.path.normpath(os.path.dirname(path)) for path in tried))

    for place in _places_with_subfolders(files, name, loaded_by):
        tried.append(place.path)
        answer = _look_up_place(files, place.path)
        if isinstance(answer, Present):
            if answer.evidence.library.machine in (machine, None):  # the loader skips a file for another machine
                return Found(answer.evidence, place)
        elif files.is_folder(place.path):
            return NotFound(name, searched(), not_found(read_whole=searched(), gaps=gaps), blocked_by=place.path)
        elif files.is_file(place.path):  # the loader stops at the first file, whatever it holds
            return NotFound(name, searched(), answer)
        elif isinstance(answer, Unknown):
            gaps += answer.gaps
    if files.host is None:
        loose_file = files.by_name(name)
        if loose_file:
            return Found(loose_file, Place(loose_file.path, "in the report by that name"))
    if files.target.assumes_library(name):
        assumed = Unknown.because(Gap("elf", "library", name, "it is assumed to be present"))
        return NotFound(name, searched(), assumed, is_assumed=True)
    gaps = [*_gaps_beyond_the_search(files, name, tried), *gaps]
    return NotFound(name, searched(), not_found(read_whole=searched() or ["the loader's paths"], gaps=gaps))

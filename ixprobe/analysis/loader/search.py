"""Where glibc looks for a needed library, and what it finds. The order is that of ld.so(8)."""

import fnmatch
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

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
    """A file, with the path that it was opened by, which decides its $ORIGIN."""

    object: Object
    origin: str


@dataclass(frozen=True)
class Place:
    path: str
    rule: str
    yields_to_library_path: bool = False  # a folder put first on LD_LIBRARY_PATH would win over it


@dataclass(frozen=True)
class Found:
    object: Object
    place: Place


@dataclass(frozen=True)
class NotFound:
    name: str
    searched: tuple[str, ...]
    answer: Absent | Unknown
    blocked_by: str | None = None  # a folder of that name, at which the loader gives up
    is_assumed: bool = False  # the user says that the target host has it

    @property
    def is_absent(self) -> bool:
        return isinstance(self.answer, Absent)

    @property
    def gap(self) -> Gap | None:
        """Why it may exist after all."""
        if isinstance(self.answer, Absent):
            return None
        return Gap("elf", "library", self.name, self.answer.reason)


def _listed(owner: Opened, entries: list[str], name: str) -> list[str]:
    return [f"{expand_origin(entry, owner.origin)}/{name}" for entry in entries if entry]


def _rpath_places(name: str, loaded_by: Sequence[Opened]) -> Iterator[Place]:
    # A RUNPATH switches off its own file's RPATH, and for that file's needs the inherited ones too.
    if not loaded_by or loaded_by[0].object.library.runpath is not None:
        return
    for owner in loaded_by:
        if owner.object.library.runpath is None:
            for path in _listed(owner, owner.object.library.rpath, name):
                yield Place(path, f"RPATH of {owner.object.name}")


def _system_places(files: Files, name: str, needer: Opened | None) -> Iterator[Place]:
    if files.loader is None:
        return
    defaults = files.loader.default_folders
    # -z nodefaultlib shuts out the default folders, and the cache's entries in them.
    shut_out = bool(needer and needer.object.library.no_default_folders)
    for path in files.loader.cache.get(name, ()):
        if not (shut_out and any(paths.is_under(path, folder) for folder in defaults)):
            yield Place(path, "the loader's cache", yields_to_library_path=True)
    if not shut_out:
        yield from (Place(f"{folder}/{name}", "a default folder", yields_to_library_path=True) for folder in defaults)


def _places(files: Files, name: str, loaded_by: Sequence[Opened]) -> Iterator[Place]:
    needer = next(iter(loaded_by), None)
    if "/" in name:
        yield Place(expand_origin(name, needer.origin if needer else "/"), "named by its path")
        return
    yield from _rpath_places(name, loaded_by)
    if files.loader:
        for folder in files.loader.library_path:
            yield Place(f"{folder}/{name}", "LD_LIBRARY_PATH", yields_to_library_path=True)
    if needer:
        for path in _listed(needer, needer.object.library.runpath or [], name):
            yield Place(path, f"RUNPATH of {needer.object.name}", yields_to_library_path=True)
    yield from _system_places(files, name, needer)


def _look_at(files: Files, path: str) -> Lookup[Object]:
    if not os.path.isabs(path) or _MACHINE_TOKEN.search(path):
        return not_covered(path)
    return files.look_up(path)


def _gaps_of_an_image(files: Files, name: str) -> Iterator[Gap]:
    image = files.target.section(model.Image)
    if image is None:
        return
    if any(fnmatch.fnmatchcase(name, glob) for glob in image.may_be_mounted):
        yield Gap("image", "library", name, "the image lacks it, and the container runtime may mount it")
    if image.entry_script and any(name in each.library.names for each in files.objects):
        yield Gap("image", "library", name, f"it is on no search path, unless {image.entry_script} puts it there")


def _gaps_beyond_the_search(files: Files, name: str, tried: list[str]) -> Iterator[Gap]:
    if files.host is None:
        yield Gap("elf", "library", name, "the report does not cover it")
    if families.package_of(name):  # its package may be in an interpreter that the scan did not find
        yield from files.target.missed_stack()
    yield from _gaps_of_an_image(files, name)
    for copy in (copy for path in tried for copy in files.tuned_copies(path)):
        yield Gap("elf", "library", name, f"it depends on the processor whether {copy} loads")


def search(files: Files, name: str, *, loaded_by: Sequence[Opened], machine: object) -> Found | NotFound:
    """`loaded_by` is the file that needs it, then the one that loaded that file, and so on up to the program."""
    tried: list[str] = []
    gaps: list[Gap] = []

    def searched() -> tuple[str, ...]:
        return tuple(dict.fromkeys(os.path.normpath(os.path.dirname(path)) for path in tried))

    for place in _places(files, name, loaded_by):
        tried.append(place.path)
        answer = _look_at(files, place.path)
        if isinstance(answer, Present):
            if answer.evidence.library.machine in (machine, None):  # another machine's file is passed over
                return Found(answer.evidence, place)
        elif files.is_folder(place.path):
            return NotFound(name, searched(), not_found(read_whole=searched(), gaps=gaps), blocked_by=place.path)
        elif files.is_file(place.path):  # the loader stops at the first file, whatever it holds
            return NotFound(name, searched(), answer)
        elif isinstance(answer, Unknown):
            gaps += answer.gaps
    loose = files.host is None and files.by_name(name)
    if loose:
        return Found(loose, Place(loose.path, "in the report by that name"))
    if files.target.assumes_library(name):
        assumed = Unknown.because(Gap("elf", "library", name, "it is assumed to be present"))
        return NotFound(name, searched(), assumed, is_assumed=True)
    gaps = [*_gaps_beyond_the_search(files, name, tried), *gaps]
    return NotFound(name, searched(), not_found(read_whole=searched() or ["the loader's paths"], gaps=gaps))

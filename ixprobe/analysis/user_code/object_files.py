"""Would these object files and archives link against the stack, taken together?"""

import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ixprobe import profiles
from ixprobe.analysis.causes.unconfirmed import FromLog
from ixprobe.analysis.lookups.exports import wanted_symbol
from ixprobe.analysis.user_code.findings import Findings, Needed
from ixprobe.analysis.user_code.symbols import Offered
from ixprobe.findings.gap import Gap
from ixprobe.findings.problem import Fault, Site
from ixprobe.formats.elf import relocatable
from ixprobe.formats.elf.layout import BadElf
from ixprobe.formats.elf.parsing import load_lief
from ixprobe.formats.elf.relocatable import ObjectFile
from ixprobe.scanning import workers
from ixprobe.scanning.probe_context import Failure
from ixprobe.support.errors import InputError, describe


class _Part(NamedTuple):
    path: str
    content: ObjectFile
    is_member: bool


def _members(path: str, found: Findings) -> Iterator[_Part]:
    with open(path, "rb") as archive:
        for member in relocatable.members(archive):
            try:
                if member.start is not None:
                    yield _Part(path, relocatable.read_object(archive, member.start, member.size), is_member=True)
                    continue
                with open(os.path.join(os.path.dirname(path), member.name), "rb") as file:
                    yield _Part(path, relocatable.read_object(file), is_member=True)
            except (BadElf, OSError) as error:
                found.blocking_gaps[Gap("check", "library", f"{path}({member.name})", describe(error))] = path


def _parts(path: str, found: Findings) -> list[_Part]:
    with open(path, "rb") as file:
        if file.read(8) in (relocatable.ARCHIVE_MAGIC, relocatable.THIN_ARCHIVE_MAGIC):
            return list(_members(path, found))
        return [_Part(path, relocatable.read_object(file), is_member=False)]


def _parts_of_all(paths: Sequence[str], found: Findings) -> list[_Part]:
    """Read the files in workers, since lief can crash on a damaged one."""

    def read(path: str) -> tuple[list[_Part], Findings]:
        unread = Findings()
        return _parts(path, unread), unread

    load_lief()
    results = dict(workers.each(read, paths, workers.default_jobs()))
    parts = []
    for path in paths:
        result = results[path]
        if isinstance(result, Failure):
            raise InputError(f"{path}: {result.reason}")
        parts += result[0]
        found.blocking_gaps |= result[1].blocking_gaps
    return parts


def _taken(parts: list[_Part]) -> list[_Part]:
    """The linker takes from an archive only the members that something wants. Archives alone are taken whole."""
    taken = [part for part in parts if not part.is_member]
    if not taken:
        return parts
    definers = {name: part for part in reversed(parts) if part.is_member for name in part.content.defined}
    defined = {name for part in taken for name in part.content.defined}
    for part in taken:
        for name, is_weak in part.content.undefined.items():
            if name not in defined and name in definers and not is_weak:
                taken.append(definers[name])
                defined |= definers[name].content.defined
    return taken


def _other_machine(part: _Part, offered: Offered) -> Iterator[Fault]:
    machines = {each.library.machine for each in offered.files.objects if each.library.machine}
    if machines and part.content.machine not in machines:
        name = os.path.basename(part.path)
        yield FromLog(
            cause="machine",
            severity="error",
            subject=name,
            observation=f"{name} is built for {part.content.machine}, and the stack for {', '.join(sorted(machines))}",
            next_step="compile it for the stack's machine",
            sites=(Site(part.path),),
        )


def judged(
    mangled: str, site: Site, offered: Offered, found: Findings, *, is_weak: bool = False, is_whole: bool = True
) -> Needed:
    symbol = wanted_symbol(mangled)
    holder = next((each.path for each in offered.files.objects if each.offers(symbol)), None)
    if holder or is_weak:
        return Needed(symbol.name, "resolved", site, mangled=mangled, library=holder, is_weak=is_weak)
    gaps = offered.gaps_hiding(symbol)
    if gaps or not is_whole:
        found.blocking_gaps |= dict.fromkeys(gaps, site.path)
        return Needed(symbol.name, "unknown", site, mangled=mangled)
    found.faults.append(offered.fault_of(symbol, site))
    return Needed(symbol.name, "missing", site, mangled=mangled, nearest=tuple(found.faults[-1].nearest()))


def check(given: Sequence[str], offered: Offered) -> Findings:
    found = Findings(files=list(given))
    taken = _taken(_parts_of_all(given, found))
    is_whole = not found.blocking_gaps  # a member that was not read may define anything
    defined = {name for part in taken for name in part.content.defined}
    wanted: dict[tuple[str, str], bool] = {}
    for part in taken:
        found.faults += _other_machine(part, offered)
        for name, is_weak in part.content.undefined.items():
            if name not in defined and not re.match(profiles.system().from_the_linker, name):
                wanted[part.path, name] = is_weak and wanted.get((part.path, name), True)
    for (path, name), is_weak in wanted.items():
        found.needed.append(judged(name, Site(path), offered, found, is_weak=is_weak, is_whole=is_whole))
    return found

"""Check whether a set of object files and archives would link against the stack."""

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
    """An object file, or one member of an archive."""

    path: str
    content: ObjectFile
    is_member: bool  # of an archive


def _archive_members(path: str, findings: Findings) -> Iterator[_Part]:
    """Yield the members of an archive, and record a gap for each that cannot be read."""
    with open(path, "rb") as archive:
        for member in relocatable.members(archive):
            try:
                if member.start is not None:
                    yield _Part(path, relocatable.read_object(archive, member.start, member.size), is_member=True)
                    continue
                # A thin archive holds only the path of each member.
                with open(os.path.join(os.path.dirname(path), member.name), "rb") as file:
                    yield _Part(path, relocatable.read_object(file), is_member=True)
            except (BadElf, OSError) as error:
                findings.blocking_gaps[Gap("check", "library", f"{path}({member.name})", describe(error))] = path


def _read_parts(path: str, findings: Findings) -> list[_Part]:
    """Read an object file, or every member of an archive."""
    with open(path, "rb") as file:
        if file.read(8) in (relocatable.ARCHIVE_MAGIC, relocatable.THIN_ARCHIVE_MAGIC):
            return list(_archive_members(path, findings))
        return [_Part(path, relocatable.read_object(file), is_member=False)]


def _read_all_parts(paths: Sequence[str], findings: Findings) -> list[_Part]:
    """Read the files in worker processes, since lief can crash on a damaged one."""

    def read(path: str) -> tuple[list[_Part], Findings]:
        file_findings = Findings()
        return _read_parts(path, file_findings), file_findings

    load_lief()
    results = dict(workers.each(read, paths, workers.default_jobs()))
    parts = []
    for path in paths:
        result = results[path]
        if isinstance(result, Failure):
            raise InputError(f"{path}: {result.reason}")
        file_parts, file_findings = result
        parts += file_parts
        findings.blocking_gaps |= file_findings.blocking_gaps
    return parts


def _defined_symbols(parts: list[_Part]) -> set[str]:
    return {name for part in parts for name in part.content.defined}


def _linked_parts(parts: list[_Part]) -> list[_Part]:
    """Return the parts that a linker would use: every object file, and the archive members that those need.

    If only archives are given, return all their members.
    """
    linked = [part for part in parts if not part.is_member]
    if not linked:
        return parts
    definers: dict[str, _Part] = {}  # by symbol, the first archive member that defines it
    for part in parts:
        if part.is_member:
            for name in part.content.defined:
                definers.setdefault(name, part)
    defined = _defined_symbols(linked)
    for part in linked:  # the list grows, so the needs of the added members are met too
        for name, is_weak in part.content.undefined.items():
            # A weak reference does not pull a member out of an archive.
            if name not in defined and name in definers and not is_weak:
                linked.append(definers[name])
                defined |= definers[name].content.defined
    return linked


def _machine_faults(part: _Part, offered: Offered) -> Iterator[Fault]:
    """Yield a fault if the part is built for another machine than the stack's libraries."""
    machines = {binary.library.machine for binary in offered.files.objects if binary.library.machine}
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
    mangled: str, site: Site, offered: Offered, findings: Findings, *, is_weak: bool = False, is_whole: bool = True
) -> Needed:
    """Look up one undefined symbol in the stack, add its fault or gaps to `findings`, and return its status.

    `is_whole` is false if some of the user's files were not read; a symbol that is not found is then unknown.
    """
    symbol = wanted_symbol(mangled)
    holder = next((binary.path for binary in offered.files.objects if binary.offers(symbol)), None)
    if holder or is_weak:  # a weak reference may stay undefined
        return Needed(symbol.name, "resolved", site, mangled=mangled, library=holder, is_weak=is_weak)
    gaps = offered.gaps_hiding(symbol)
    if gaps or not is_whole:
        findings.blocking_gaps |= dict.fromkeys(gaps, site.path)
        return Needed(symbol.name, "unknown", site, mangled=mangled)
    fault = offered.fault_of(symbol, site)
    findings.faults.append(fault)
    return Needed(symbol.name, "missing", site, mangled=mangled, nearest=tuple(fault.nearest()))


def check(given: Sequence[str], offered: Offered) -> Findings:
    """Check every symbol that the given files need, and that neither they nor the linker define."""
    findings = Findings(files=list(given))
    linked = _linked_parts(_read_all_parts(given, findings))
    is_whole = not findings.blocking_gaps  # a member that was not read may define anything
    defined = _defined_symbols(linked)
    wanted: dict[tuple[str, str], bool] = {}  # by file and symbol, whether every reference is weak
    for part in linked:
        findings.faults += _machine_faults(part, offered)
        for name, is_weak in part.content.undefined.items():
            if name not in defined and not re.match(profiles.system().from_the_linker, name):
                wanted[part.path, name] = is_weak and wanted.get((part.path, name), True)
    for (path, name), is_weak in wanted.items():
        findings.needed.append(judged(name, Site(path), offered, findings, is_weak=is_weak, is_whole=is_whole))
    return findings

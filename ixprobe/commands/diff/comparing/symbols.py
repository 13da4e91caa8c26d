"""The exports that one side has and the other lacks."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

from ixprobe.commands.diff.comparing.changes import Change, Comparison
from ixprobe.commands.diff.comparing.libraries import Pair
from ixprobe.formats.cxx.names import CxxName, split
from ixprobe.formats.cxx.spelling import tidy
from ixprobe.formats.records import Symbol
from ixprobe.report.model import Library
from ixprobe.report.reader import ReportReader

_EXPORT_LINE = re.compile(rb"^(([^\t\n]*\t[^\t\n]*\texport\t(?:object|tls)?).*)$", re.MULTILINE)
_STANDARD = ("std", "__gnu_cxx", "__cxxabiv1")
_LINKER_MADE = frozenset(["_init", "_fini", "_end", "_edata", "__bss_start"])
_DUMP_LETTERS = {"weak symbols": "WVu", "data": "ABCDGRS", "functions": "T"}


@dataclass(eq=False)
class Entity:
    """One function or object of one library. A constructor has several mangled names."""

    name: str
    library: Library
    place: int  # equal for a library and its counterpart
    alone: bool  # its whole library came or went
    rows: list[Symbol] = field(default_factory=list)

    @cached_property
    def parts(self) -> CxxName:
        return split(self.name)

    @property
    def mangled(self) -> list[str]:
        return sorted({row.mangled or row.name for row in self.rows})

    @cached_property
    def noise(self) -> str | None:
        parts, row = self.parts, self.rows[0]
        if self.library.role != "stack":
            return "in system libraries"
        if parts.qualified.startswith(tuple(f"{each}::" for each in _STANDARD)) or (
            not parts.scope and parts.name.startswith(("operator new", "operator delete"))
        ):
            return "of the standard library"
        is_template = parts.template or re.search("[<({]", parts.qualified.replace("operator(", ""))
        # Every user of an inline function compiles a copy of its own.
        is_inline = parts.parameters is not None and (
            any(each[:1].isupper() for each in parts.scope) or not self.library.name.startswith("lib")
        )
        if row.binding != "global" and (is_template or is_inline):
            return "weak templates and inline functions"
        if (
            parts.is_device_stub
            or parts.special.startswith("typeinfo")
            or self.name in _LINKER_MADE
            or row.tag == f"@@{row.mangled}"
        ):
            return "made by the compiler"
        return None


def _sort_of(row: Symbol) -> str:
    return "weak symbols" if row.binding != "global" else "functions" if row.type in ("func", "ifunc") else "data"


def _by_rows(comparison: Comparison, old: Library, new: Library) -> list[list[Symbol]]:
    """With a dump on one side, only what it covers is compared, and by what it shows of each name."""
    sides = ((comparison.old, old), (comparison.new, new))
    rows = [[row for row in report.symbols(library) if row.is_export] for report, library in sides]
    uncovered = set()
    for (report, library), others in zip(sides, rows[::-1], strict=True):
        lacking = {
            sort
            for sort, letters in _DUMP_LETTERS.items()
            if library.dump and not set(letters) & set(library.dump.types)
        }
        if hidden := sorted(lacking & set(map(_sort_of, others))):
            comparison.skip(
                "elf", f"the {' and '.join(hidden)} of {library.name}", report, "the dump has no such lines"
            )
        uncovered |= lacking
        if any(gap.subject == library.path for gap in report.gaps("library")):
            comparison.skip("elf", library.name, report, "some lines of the dump could not be read")
            return [[], []]
    by_name = any(library.dump and library.dump.demangled for library in (old, new))
    keyed = [[(tidy(row.name) if by_name else row.mangled, row) for row in side] for side in rows]
    keys = [{key for key, _ in side} for side in keyed]
    return [
        [row for key, row in side if key not in theirs and _sort_of(row) not in uncovered]
        for side, theirs in zip(keyed, keys[::-1], strict=True)
    ]


def _lines(report: ReportReader, library: Library) -> dict[bytes, bytes]:
    """By name, version and being data. Whether a version is the default makes no difference to what was linked."""
    return {key.replace(b"\t@@", b"\t@"): line for line, key in _EXPORT_LINE.findall(report.read(library.table))}


def _differing(comparison: Comparison, old: Library | None, new: Library | None) -> list[list[Symbol]]:
    sides = ((comparison.old, old), (comparison.new, new))
    if old and new and comparison.old.index.files.get(old.table) == comparison.new.index.files.get(new.table):
        return [[], []]
    if old and new and (old.dump or new.dump):
        return _by_rows(comparison, old, new)
    lines = [_lines(report, library) if library else {} for report, library in sides]
    return [
        list(report.parse(Symbol, library.table, [ours[key] for key in sorted(ours.keys() - theirs.keys())]))
        if library
        else []
        for (report, library), ours, theirs in zip(sides, lines, lines[::-1], strict=True)
    ]


def _take_same_names(comparison: Comparison, library: Library, rows: list[list[Symbol]]) -> list[list[Symbol]]:
    before, after = ({row.mangled: row for row in side if row.mangled} for side in rows)
    both = before.keys() & after.keys()
    for mangled in both:
        old, new = before[mangled], after[mangled]
        noise = Entity(new.name, library, 0, False, [new]).noise
        causes = [
            f"version {old.version or 'none'} -> {new.version or 'none'}"
            if old.version != new.version
            else f"{old.type} -> {new.type}"
        ]
        breaking = bool(old.version == new.version or (old.tag and (new.tag or library.versions))) and not noise
        comparison.changes.append(
            Change(
                "symbol", "changed", new.name, library.path, breaking, [mangled], [mangled], causes[0], causes, noise
            )
        )
    return [[row for row in side if row.mangled not in both] for side in rows]


def differing(comparison: Comparison, matched: list[Pair]) -> tuple[list[Entity], list[Entity]]:
    """What was removed and what was added, before any of it is paired."""
    found: tuple[list[Entity], list[Entity]] = ([], [])
    for place, (old, new) in enumerate(matched):
        rows = _differing(comparison, old, new)
        rows = _take_same_names(comparison, new, rows) if new else rows
        for entities, library, side in zip(found, (old, new), rows, strict=True):
            by_name = defaultdict(list)
            for row in side:
                by_name[row.name].append(row)
            entities += [
                Entity(name, library, place, not (old and new), same) for name, same in by_name.items() if library
            ]
    return found

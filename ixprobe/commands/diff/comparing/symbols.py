"""The exports that one side has and the other lacks."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from ixprobe.analysis.lookups.changes import Both, Change, Comparison
from ixprobe.commands.diff.comparing.matching import Pair
from ixprobe.findings.lookup import Absent
from ixprobe.formats.cxx.names import CxxName, split
from ixprobe.formats.cxx.spelling import tidy
from ixprobe.formats.records import Symbol
from ixprobe.report.model import Library
from ixprobe.report.reader import ReportReader

# A whole line; and in it the name, the version and whether it is data, which make a symbol's identity.
_EXPORT_LINE = re.compile(rb"^(([^\t\n]*\t[^\t\n]*\texport\t(?:object|tls)?).*)$", re.MULTILINE)
_STANDARD_SCOPES = ("std::", "__gnu_cxx::", "__cxxabiv1::")
_LINKER_MADE = frozenset(["_init", "_fini", "_end", "_edata", "__bss_start"])
_DUMP_LETTERS = {"weak symbols": "WVu", "data": "ABCDGRS", "functions": "T"}


def _is_standard(name: CxxName) -> bool:
    if name.scope:
        return name.qualified.startswith(_STANDARD_SCOPES)
    return name.name.startswith(("operator new", "operator delete"))


def _is_compiled_by_each_user(row: Symbol, name: CxxName, library: Library) -> bool:
    """A weak copy of a template's instance or of an inline function."""
    if row.binding == "global":
        return False
    if name.template or re.search("[<({]", name.qualified.replace("operator(", "")):
        return True
    is_method = any(part[:1].isupper() for part in name.scope)
    return name.parameters is not None and (is_method or not library.name.startswith("lib"))


def _is_compiler_made(row: Symbol, name: CxxName) -> bool:
    names_a_version = row.tag == f"@@{row.mangled}"
    return name.is_device_stub or name.special.startswith("typeinfo") or row.name in _LINKER_MADE or names_a_version


def _noise(row: Symbol, library: Library) -> str | None:
    """Why a change of this symbol is hardly news."""
    if library.role != "stack":
        return "in system libraries"
    name = split(row.name)
    if _is_standard(name):
        return "of the standard library"
    if _is_compiled_by_each_user(row, name, library):
        return "weak templates and inline functions"
    if _is_compiler_made(row, name):
        return "made by the compiler"
    return None


@dataclass(eq=False)
class Entity:
    """One function or object of one library. A constructor has several mangled names."""

    name: str
    library: Library
    pair: Pair
    rows: list[Symbol]
    proof: Absent  # that the counterpart lacks it

    @cached_property
    def parts(self) -> CxxName:
        return split(self.name)

    @property
    def mangled(self) -> list[str]:
        if len(self.rows) == 1:
            return [self.rows[0].mangled or self.name]
        return sorted({row.mangled or row.name for row in self.rows})

    @cached_property
    def noise(self) -> str | None:
        return _noise(self.rows[0], self.library)


@dataclass(frozen=True)
class _Side:
    report: ReportReader
    library: Library

    @cached_property
    def exports(self) -> list[Symbol]:
        return [row for row in self.report.symbols(self.library) if row.is_export]

    def lines(self) -> dict[bytes, bytes]:
        """Whether a version is the default makes no difference to what was linked."""
        found = _EXPORT_LINE.findall(self.report.read(self.library.table))
        return {identity.replace(b"\t@@", b"\t@"): line for line, identity in found}

    def left_out(self) -> set[str]:
        """The sorts of symbol of which a dump has no line."""
        dump = self.library.dump
        return {sort for sort, letters in _DUMP_LETTERS.items() if dump and set(letters).isdisjoint(dump.types)}


def _sort_of(row: Symbol) -> str:
    if row.binding != "global":
        return "weak symbols"
    if row.type in ("func", "ifunc"):
        return "functions"
    return "data"


def _differing_in_dumps(comparison: Comparison, sides: Both[_Side]) -> Both[list[Symbol]]:
    """Only what a dump covers is compared, and by what it shows of each name."""
    for side, other in sides.both_ways():
        report, library = side.report, side.library
        hidden = sorted(side.left_out() & set(map(_sort_of, other.exports)))
        if hidden:
            subject = f"the {' and '.join(hidden)} of {library.name}"
            comparison.skip("elf", subject, lacking=report, why="the dump has no such lines", library=library.path)
        if any(gap.subject == library.path for gap in report.gaps("library")):
            why = "some lines of the dump could not be read"
            comparison.skip("elf", library.name, lacking=report, why=why, library=library.path)
            return Both([], [])
    by_name = any(side.library.dump and side.library.dump.demangled for side in sides)
    uncovered = sides.old.left_out() | sides.new.left_out()

    def key(row: Symbol) -> str:
        return tidy(row.name) if by_name else row.mangled

    def only_in(side: _Side, other: _Side) -> list[Symbol]:
        theirs = set(map(key, other.exports))
        return [row for row in side.exports if key(row) not in theirs and _sort_of(row) not in uncovered]

    return Both(only_in(sides.old, sides.new), only_in(sides.new, sides.old))


def _differing(comparison: Comparison, sides: Both[_Side]) -> Both[list[Symbol]]:
    checksums = sides.map(lambda side: side.report.index.files.get(side.library.table))
    if checksums.old == checksums.new:
        return Both([], [])
    if any(side.library.dump for side in sides):
        return _differing_in_dumps(comparison, sides)
    lines = sides.map(_Side.lines)  # as text, since parsing every row would cost most of the time

    def only_in(side: _Side, ours: dict[bytes, bytes], theirs: dict[bytes, bytes]) -> list[Symbol]:
        own = [ours[identity] for identity in sorted(ours.keys() - theirs.keys())]
        return list(side.report.parse(Symbol, side.library.table, own))

    return Both(only_in(sides.old, lines.old, lines.new), only_in(sides.new, lines.new, lines.old))


def _same_name_changed(old: Symbol, new: Symbol, library: Library) -> Change:
    if old.version == new.version:
        cause, is_lost = f"{old.type} -> {new.type}", True
    else:
        cause = f"version {old.version or 'none'} -> {new.version or 'none'}"
        # The loader lets a versioned import through only where the library has no versions at all.
        is_lost = bool(old.tag and (new.tag or library.versions))
    noise = _noise(new, library)
    return Change(
        kind="symbol",
        change="changed",
        name=new.name,
        library=library.path,
        breaking=is_lost and not noise,
        old=[old.mangled],
        new=[new.mangled],
        detail=cause,
        causes=[cause],
        folded=noise,
    )


def _without_same_names(comparison: Comparison, rows: Both[list[Symbol]], library: Library) -> Both[list[Symbol]]:
    """A mangled name on both sides has changed its version or its type, which is told here."""
    named = rows.map(lambda side: {row.mangled: row for row in side if row.mangled})
    shared = named.old.keys() & named.new.keys()
    comparison.changes += [_same_name_changed(named.old[name], named.new[name], library) for name in shared]
    return rows.map(lambda side: [row for row in side if row.mangled not in shared])


def _entities(rows: list[Symbol], library: Library, pair: Pair, proof: Absent) -> list[Entity]:
    by_name = defaultdict(list)
    for row in rows:
        by_name[row.name].append(row)
    return [Entity(name, library, pair, same, proof) for name, same in by_name.items()]


def differing(comparison: Comparison, matched: list[Pair]) -> Both[list[Entity]]:
    """What was removed and what was added, before any of it is paired."""
    reports = comparison.reports
    removed: list[Entity] = []
    added: list[Entity] = []
    for pair in matched:
        if pair.old and pair.new:
            rows = _differing(comparison, Both(_Side(reports.old, pair.old), _Side(reports.new, pair.new)))
            rows = _without_same_names(comparison, rows, pair.new)
            removed += _entities(rows.old, pair.old, pair, Absent(read_whole=(pair.new.path,)))
            added += _entities(rows.new, pair.new, pair, Absent(read_whole=(pair.old.path,)))
        elif pair.old and pair.proof:
            removed += _entities(_Side(reports.old, pair.old).exports, pair.old, pair, pair.proof)
        elif pair.new and pair.proof:
            added += _entities(_Side(reports.new, pair.new).exports, pair.new, pair, pair.proof)
    return Both(removed, added)

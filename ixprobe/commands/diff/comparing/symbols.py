"""Finding the exported symbols that only one side has.

"Noise" is a symbol whose change rarely matters, such as a weak template instance. Its changes are folded.
"""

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

# An export in a symbol table. Group 1 is the line. Group 2 is its identity: the name, version, and whether it is data.
_EXPORT_LINE = re.compile(rb"^(([^\t\n]*\t[^\t\n]*\texport\t(?:object|tls)?).*)$", re.MULTILINE)
_STANDARD_SCOPES = ("std::", "__gnu_cxx::", "__cxxabiv1::")
_LINKER_MADE = frozenset(["_init", "_fini", "_end", "_edata", "__bss_start"])
_NM_LETTERS_BY_CATEGORY = {"weak symbols": "WVu", "data": "ABCDGRS", "functions": "T"}


def _is_in_standard_library(name: CxxName) -> bool:
    if name.scope:
        return name.qualified.startswith(_STANDARD_SCOPES)
    return name.name.startswith(("operator new", "operator delete"))


def _is_template_or_inline_copy(row: Symbol, name: CxxName, library: Library) -> bool:
    """Tell whether a symbol is a weak copy of a template instance or inline function, which each user compiles."""
    if row.binding == "global":
        return False
    if name.template or re.search("[<({]", name.qualified.replace("operator(", "")):
        return True
    is_method = any(part[:1].isupper() for part in name.scope)
    return name.parameters is not None and (is_method or not library.name.startswith("lib"))


def _is_compiler_made(row: Symbol, name: CxxName) -> bool:
    """Tell whether the compiler or linker generated a symbol, as it does device stubs and type information."""
    names_a_version = row.tag == f"@@{row.mangled}"  # the linker defines a symbol named after each version
    return name.is_device_stub or name.special.startswith("typeinfo") or row.name in _LINKER_MADE or names_a_version


def _noise_reason(row: Symbol, library: Library) -> str | None:
    """Return the reason why a change of this symbol rarely matters, or None if it does matter."""
    if library.role != "stack":
        return "in system libraries"
    name = split(row.name)
    if _is_in_standard_library(name):
        return "of the standard library"
    if _is_template_or_inline_copy(row, name, library):
        return "weak templates and inline functions"
    if _is_compiler_made(row, name):
        return "made by the compiler"
    return None


@dataclass(eq=False)
class Entity:
    """A function or object that only one side exports. It can have several symbols, as a C++ constructor has."""

    name: str
    library: Library
    pair: Pair
    rows: list[Symbol]
    proof: Absent  # the proof that the other side lacks it

    @cached_property
    def parts(self) -> CxxName:
        """Return the demangled name, split into scope, name and parameters."""
        return split(self.name)

    @property
    def mangled(self) -> list[str]:
        """Return the sorted mangled names. The demangled name stands in where a dump has none."""
        if len(self.rows) == 1:
            return [self.rows[0].mangled or self.name]
        return sorted({row.mangled or row.name for row in self.rows})

    @cached_property
    def noise(self) -> str | None:
        """Return the reason why a change of this entity rarely matters, or None if it does matter."""
        return _noise_reason(self.rows[0], self.library)


@dataclass(frozen=True)
class _Side:
    """One library, and the report that it is in."""

    report: ReportReader
    library: Library

    @cached_property
    def exports(self) -> list[Symbol]:
        return [row for row in self.report.symbols(self.library) if row.is_export]

    def lines(self) -> dict[bytes, bytes]:
        """Return the unparsed table line of each export, by its identity."""
        matches = _EXPORT_LINE.findall(self.report.read(self.library.table))
        # Whether a version is the default (@@) or not (@) makes no difference to code that is already linked.
        return {identity.replace(b"\t@@", b"\t@"): line for line, identity in matches}

    def missing_categories(self) -> set[str]:
        """Return the categories of symbol of which a dump has no line. A real library has none missing."""
        dump = self.library.dump
        if not dump:
            return set()
        return {name for name, letters in _NM_LETTERS_BY_CATEGORY.items() if set(letters).isdisjoint(dump.types)}


def _category(row: Symbol) -> str:
    if row.binding != "global":
        return "weak symbols"
    if row.type in ("func", "ifunc"):
        return "functions"
    return "data"


def _differing_in_dumps(comparison: Comparison, sides: Both[_Side]) -> Both[list[Symbol]]:
    """Return the exports that only one side has, where at least one side is a symbol dump.

    Only the categories that the dumps cover are compared. If a dump is demangled, names are compared demangled.
    """
    for side, other in sides.both_ways():
        report, library = side.report, side.library
        hidden = sorted(side.missing_categories() & set(map(_category, other.exports)))
        if hidden:
            subject = f"the {' and '.join(hidden)} of {library.name}"
            comparison.skip("elf", subject, lacking=report, why="the dump has no such lines", library=library.path)
        if any(gap.subject == library.path for gap in report.gaps("library")):
            why = "some lines of the dump could not be read"
            comparison.skip("elf", library.name, lacking=report, why=why, library=library.path)
            return Both([], [])
    by_name = any(side.library.dump and side.library.dump.demangled for side in sides)
    uncovered = sides.old.missing_categories() | sides.new.missing_categories()

    def key(row: Symbol) -> str:
        return tidy(row.name) if by_name else row.mangled

    def only_in(side: _Side, other: _Side) -> list[Symbol]:
        other_keys = set(map(key, other.exports))
        return [row for row in side.exports if key(row) not in other_keys and _category(row) not in uncovered]

    return Both(only_in(sides.old, sides.new), only_in(sides.new, sides.old))


def _differing_exports(comparison: Comparison, sides: Both[_Side]) -> Both[list[Symbol]]:
    """Return the exports that only OLD's library has, and those that only NEW's has."""
    checksums = sides.map(lambda side: side.report.index.files.get(side.library.table))
    if checksums.old == checksums.new:
        return Both([], [])
    if any(side.library.dump for side in sides):
        return _differing_in_dumps(comparison, sides)
    lines = sides.map(_Side.lines)  # as text, since parsing every row would cost most of the time

    def only_in(side: _Side, own_lines: dict[bytes, bytes], other_lines: dict[bytes, bytes]) -> list[Symbol]:
        unmatched = [own_lines[identity] for identity in sorted(own_lines.keys() - other_lines.keys())]
        return list(side.report.parse(Symbol, side.library.table, unmatched))

    return Both(only_in(sides.old, lines.old, lines.new), only_in(sides.new, lines.new, lines.old))


def _same_name_changed(old: Symbol, new: Symbol, library: Library) -> Change:
    """Return the change of a symbol that kept its mangled name, and has another type or version."""
    if old.version == new.version:
        cause = f"{old.type} -> {new.type}"
        is_lost = True
    else:
        cause = f"version {old.version or 'none'} -> {new.version or 'none'}"
        # The loader lets a versioned import through only where the library has no versions at all.
        is_lost = bool(old.tag and (new.tag or library.versions))
    noise = _noise_reason(new, library)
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


def _take_same_name_changes(comparison: Comparison, rows: Both[list[Symbol]], library: Library) -> Both[list[Symbol]]:
    """Record a change for each mangled name that is on both sides, and return the remaining rows."""
    named = rows.map(lambda side: {row.mangled: row for row in side if row.mangled})
    shared = named.old.keys() & named.new.keys()
    comparison.changes += [_same_name_changed(named.old[name], named.new[name], library) for name in shared]
    return rows.map(lambda side: [row for row in side if row.mangled not in shared])


def _group_into_entities(rows: list[Symbol], library: Library, pair: Pair, proof: Absent) -> list[Entity]:
    """Make one entity of all rows with the same demangled name."""
    by_name = defaultdict(list)
    for row in rows:
        by_name[row.name].append(row)
    return [Entity(name, library, pair, symbols, proof) for name, symbols in by_name.items()]


def differing(comparison: Comparison, matched: list[Pair]) -> Both[list[Entity]]:
    """Return the removed and the added entities, not yet paired. Changes of version or type are recorded here."""
    reports = comparison.reports
    removed: list[Entity] = []
    added: list[Entity] = []
    for pair in matched:
        if pair.old and pair.new:
            rows = _differing_exports(comparison, Both(_Side(reports.old, pair.old), _Side(reports.new, pair.new)))
            rows = _take_same_name_changes(comparison, rows, pair.new)
            removed += _group_into_entities(rows.old, pair.old, pair, Absent(read_whole=(pair.new.path,)))
            added += _group_into_entities(rows.new, pair.new, pair, Absent(read_whole=(pair.old.path,)))
        elif pair.old and pair.proof:
            removed += _group_into_entities(_Side(reports.old, pair.old).exports, pair.old, pair, pair.proof)
        elif pair.new and pair.proof:
            added += _group_into_entities(_Side(reports.new, pair.new).exports, pair.new, pair, pair.proof)
    return Both(removed, added)

"""Searching a report's exports: for a name, for like names, and for the proof that it is not there."""

import difflib
import heapq
import itertools
import math
import re
import string
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from ixprobe.findings.gap import Gap
from ixprobe.findings.lookup import Absent, Unknown, not_found
from ixprobe.formats.cxx.names import CxxName, demangle, split
from ixprobe.formats.cxx.spelling import canonical
from ixprobe.formats.records import Symbol
from ixprobe.profiles import families
from ixprobe.report import tables
from ixprobe.report.model import Library
from ixprobe.report.reader import ReportReader
from ixprobe.support.similarity import ALIKE, likeness, words

_MOST_LINES = 1500  # of one needle: past that it tells nothing


class _Effort(NamedTuple):
    searches: float  # it holds for this many
    lines_of_a_piece: int
    scored: int


# Like names are only hints, and nobody reads those of the hundredth missing name.
_EFFORTS = (_Effort(2, _MOST_LINES, 3000), _Effort(30, _MOST_LINES, 200), _Effort(math.inf, 50, 30))


class Export(NamedTuple):
    symbol: Symbol
    library: Library


def needles(name: str) -> list[str]:
    """Pieces of a name, one of which a like name will hold."""
    name = name.removeprefix("~")  # a mangled destructor has none
    half = len(name) // 2
    longest = sorted(words(name), key=len, reverse=True)[:2]
    pieces = [name, name.rstrip(string.digits), name[:half], name[half:], *longest]
    return list(dict.fromkeys(piece.lower() for piece in pieces if len(piece) >= 3 and piece.isascii()))


def _lines_holding(table: bytes, text: str) -> Iterator[bytes]:
    return tables.lines_with(table, table, text.encode(errors="replace"))


class Exports:
    """Searches the tables as text, and parses only the lines that hit."""

    def __init__(self, libraries: Sequence[tuple[ReportReader, Library]]) -> None:
        self._libraries = libraries
        self._everywhere = range(len(libraries))
        self._by_scope: dict[str, list[int]] = {}
        self._named: dict[CxxName, list[Export]] = {}
        self._alike: dict[CxxName, list[Export]] = {}
        self._known_scopes: dict[tuple[str, ...], bool] = {}

    @classmethod
    def of(cls, report: ReportReader) -> "Exports":
        return cls([(report, library) for library in report.libraries])

    def _table(self, index: int) -> bytes:
        """Not kept, since those of a whole stack take hundreds of megabytes, and reading one again is quick."""
        report, library = self._libraries[index]
        return report.read(library.table)

    def _exports_in(self, index: int, lines: Iterable[bytes]) -> Iterator[Export]:
        report, library = self._libraries[index]
        return (Export(row, library) for row in report.parse(Symbol, library.table, lines) if row.is_export)

    def _holding(self, needle: str, among: Iterable[int]) -> Iterator[Export]:
        for index in among:
            yield from self._exports_in(index, _lines_holding(self._table(index), needle))

    def _using(self, scope: Sequence[str]) -> list[int]:
        """The libraries that mention the outermost part of a scope."""
        needle = "".join(f"{part}::" for part in scope[:1])
        if needle not in self._by_scope:
            self._by_scope[needle] = [
                index for index in self._everywhere if needle.encode(errors="replace") in self._table(index)
            ]
        return self._by_scope[needle]

    def knows(self, scope: tuple[str, ...]) -> bool:
        """Whether anything is defined in this scope. Weak copies of inline functions do not count."""
        if scope not in self._known_scopes:
            found = self._holding(f"{scope[-1]}::", self._using(scope))
            strong = (export.symbol for export in found if export.symbol.binding == "global")
            self._known_scopes[scope] = any(split(symbol.name).is_in(scope) for symbol in strong)
        return self._known_scopes[scope]

    def holding(self, text: str) -> list[Export]:
        return list(itertools.islice(self._holding(text, self._everywhere), _MOST_LINES))

    def any_holding(self, text: str, is_wanted: Callable[[str], object]) -> bool:
        """Whether a symbol's readable name, exported or imported, holds the text and passes a test."""
        lines = (line for table in map(self._table, self._everywhere) for line in _lines_holding(table, text))
        return any(is_wanted(line.decode(errors="replace")) for line in lines)

    def directly_in(self, scope: tuple[str, ...]) -> list[Export]:
        if not scope:
            return []
        return [export for export in self.holding("::".join(scope) + "::") if split(export.symbol.name).scope == scope]

    def lacks_the_family_of(self, symbol: Symbol) -> bool:
        """Whether the symbol is torch's or a runtime's, say, and none of that family's libraries is here."""
        family = families.of_symbol(mangled=symbol.mangled, name=symbol.name)
        if family is None or any(families.of_library(library.name) is family for _, library in self._libraries):
            return False
        outermost = split(symbol.name).bare_scope[:1]
        return not (outermost and self.knows(outermost))

    def absence(
        self, report: ReportReader, symbol: Symbol | None, among: Callable[[str], bool] = lambda path: True
    ) -> Absent | Unknown:
        """The answer for a symbol that no library offers. `among` narrows the libraries, by path."""
        gaps = [gap for gap in report.gaps("library") if among(gap.subject)] + report.not_run("elf")
        if symbol and self.lacks_the_family_of(symbol):
            gaps += report.missed_stack()
            if report.index.summary.source == "files":
                gaps.append(Gap("elf", "library", symbol.name, "the report does not cover its library"))
        read = [library.path for _, library in self._libraries if among(library.path)]
        return not_found(read_whole=read or [report.label], gaps=gaps)

    def is_class(self, scope: tuple[str, ...]) -> bool:
        found = self._holding("::".join(scope), self._using(scope))
        return any(_proves_a_class(export.symbol, scope) for export in found)

    def _namesakes(self, wanted: CxxName) -> list[Export]:
        # The demangler abbreviates some names in std, so that scope narrows nothing.
        scope = () if wanted.bare_scope[:1] == ("std",) else wanted.bare_scope
        # Many classes have a method of one name, so the longer of the two is the rarer.
        parts = (wanted.name, *filter(str.isidentifier, scope[1:][-1:]))
        needle = max(parts, key=len)
        mentions = re.compile(rf"(?<!\w){re.escape(wanted.name)}(?![\w:])").search  # far cheaper than splitting
        found = (each for each in self._holding(needle, self._using(scope)) if mentions(each.symbol.name))
        return [each for each in found if _is_namesake(split(each.symbol.name), wanted)]

    def named(self, wanted: CxxName) -> list[Export]:
        """The same qualified name, with any parameters, template arguments or string ABI."""
        if wanted not in self._named:
            self._named[wanted] = self._namesakes(wanted)
        return self._named[wanted]

    def _where_it_could_move(self, wanted: CxxName) -> Sequence[int]:
        """What is torch's or the runtime's stays in their libraries."""
        family = families.of_symbol(mangled="", name=wanted.qualified)
        own = [index for index in self._everywhere if families.of_library(self._libraries[index][1].name) is family]
        return own if own and families.is_plumbing(family) else self._everywhere

    def _sharing_most_with(self, wanted: CxxName) -> list[Export]:
        """A rough choice, by the pieces of the name that each line holds."""
        pieces = [piece.encode() for piece in needles(wanted.name)]
        effort = next(each for each in _EFFORTS if len(self._alike) < each.searches)
        room, lines = dict.fromkeys(pieces, effort.lines_of_a_piece), dict[tuple[int, bytes], None]()
        for index in self._where_it_could_move(wanted):
            table = self._table(index)
            lowered = table.lower()
            for piece in pieces:
                for line in itertools.islice(tables.lines_with(table, lowered, piece), room[piece]):
                    lines[index, line], room[piece] = None, room[piece] - 1
        parts = {*pieces, *(word.encode() for word in words(wanted.name))}

        def distance(found: tuple[int, bytes]) -> tuple[int, int]:
            line = found[1].lower()
            return -sum(len(part) for part in parts if part in line), len(line)

        exported = (found for found in lines if b"\texport\t" in found[1])
        closest = heapq.nsmallest(effort.scored, exported, key=distance)
        return [export for index, line in closest for export in self._exports_in(index, [line])]

    def like(self, wanted: CxxName, most: int = 3) -> list[Export]:
        if wanted not in self._alike:
            self._alike[wanted] = ranked(wanted, self._sharing_most_with(wanted))
        return self._alike[wanted][:most]


def wanted_symbol(text: str, version: str = "") -> Symbol:
    """An import, from a mangled or readable name as a log or a manifest gives it."""
    is_mangled = re.fullmatch(r"[\w.$]+", text) is not None
    return Symbol(
        mangled=text if is_mangled else "",
        tag=version and f"@{version}",
        role="import",
        type="notype",
        binding="global",
        size="",
        demangled=demangle(text),
    )


def _is_namesake(offered: CxxName, wanted: CxxName) -> bool:
    if (offered.name, offered.special) != (wanted.name, wanted.special):
        return False
    return canonical(offered.qualified) == canonical(wanted.qualified)


def _proves_a_class(symbol: Symbol, scope: tuple[str, ...]) -> bool:
    """Only a class has a vtable or type information, a const member, a constructor or a destructor."""
    name = split(symbol.name)
    if name.special:
        return (*name.scope, name.name) == scope
    if name.scope != scope:
        return False
    constructs = name.name.lstrip("~") == scope[-1] and re.search(r"[CD][012]E", symbol.mangled)
    return bool(name.qualifiers or constructs)


def _parameter_likeness(wanted: CxxName, offered: CxxName) -> float:
    if wanted.parameters is None or offered.parameters is None:
        return 0
    ours, theirs = list(map(canonical, wanted.parameters)), list(map(canonical, offered.parameters))
    by_types = difflib.SequenceMatcher(None, ours, theirs, autojunk=False).ratio()
    return 0.3 * by_types + 0.3 / (1 + abs(len(ours) - len(theirs)))


def _score(wanted: CxxName, export: Export) -> float | None:
    """By name, then by parameter types, then by scope. None for what is not alike."""
    offered = split(export.symbol.name)
    score = likeness(wanted.name, offered.name)
    if score < ALIKE or offered.is_device_stub != wanted.is_device_stub or offered.special != wanted.special:
        return None
    score += _parameter_likeness(wanted, offered)
    if offered.scope[:1] == wanted.scope[:1]:
        score += 0.1
    if offered.scope == wanted.scope:
        score += 0.2
    if export.symbol.binding != "global":
        score -= 0.1
    return score


def ranked(wanted: CxxName, exports: list[Export]) -> list[Export]:
    """The alike ones, best first, and each name once."""
    scores: dict[str, float] = {}
    first: dict[str, Export] = {}
    for export in exports:
        score = _score(wanted, export)
        if score is not None and export.symbol.name not in first:
            scores[export.symbol.name] = score
            first[export.symbol.name] = export
    return [first[name] for name in sorted(first, key=lambda name: (-scores[name], len(name), name))]

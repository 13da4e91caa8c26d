"""Search a report's exported symbols: for an exact name, for similar names, and for proof that a name is absent."""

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

_MOST_LINES = 1500  # per search text; a text with more matches is too common to be useful

_TableLine = tuple[int, bytes]  # a library's index, and a line of its symbol table


class _Effort(NamedTuple):
    """The limits on one search for similar names."""

    searches: float  # the number of searches up to which these limits apply
    lines_of_a_piece: int  # the most table lines to collect for each piece of the name
    scored: int  # the most lines to parse and score


# Later searches get less effort: similar names are only hints, and nobody reads those of the hundredth missing name.
_EFFORTS = (_Effort(2, _MOST_LINES, 3000), _Effort(30, _MOST_LINES, 200), _Effort(math.inf, 50, 30))


class Export(NamedTuple):
    """An exported symbol and the library that exports it."""

    symbol: Symbol
    library: Library


def needles(name: str) -> list[str]:
    """Return lower-case pieces of a name to search for. A similar name is likely to contain one of them."""
    name = name.removeprefix("~")  # the mangled name of a destructor has no `~`
    half = len(name) // 2
    longest = sorted(words(name), key=len, reverse=True)[:2]
    pieces = [name, name.rstrip(string.digits), name[:half], name[half:], *longest]
    return list(dict.fromkeys(piece.lower() for piece in pieces if len(piece) >= 3 and piece.isascii()))


def _lines_containing(table: bytes, text: str) -> Iterator[bytes]:
    return tables.lines_with(table, table, text.encode(errors="replace"))


class Exports:
    """The exported symbols of a list of libraries.

    Symbol tables are searched as text, and only the matching lines are parsed. Private methods refer to a library by
    its index in the list.
    """

    def __init__(self, libraries: Sequence[tuple[ReportReader, Library]]) -> None:
        self._libraries = libraries
        self._all_indexes = range(len(libraries))
        self._indexes_by_scope: dict[str, list[int]] = {}
        self._namesakes_cache: dict[CxxName, list[Export]] = {}
        self._similar_cache: dict[CxxName, list[Export]] = {}
        self._known_scopes: dict[tuple[str, ...], bool] = {}

    @classmethod
    def of(cls, report: ReportReader) -> "Exports":
        """Return the exports of every library in the report."""
        return cls([(report, library) for library in report.libraries])

    def _table(self, index: int) -> bytes:
        """Read a library's symbol table. It is not cached: a stack's tables take hundreds of megabytes."""
        report, library = self._libraries[index]
        return report.read(library.table)

    def _exports_in(self, index: int, lines: Iterable[bytes]) -> Iterator[Export]:
        """Parse lines of a library's symbol table, and yield the exports among them."""
        report, library = self._libraries[index]
        return (Export(row, library) for row in report.parse(Symbol, library.table, lines) if row.is_export)

    def _exports_containing(self, needle: str, among: Iterable[int]) -> Iterator[Export]:
        for index in among:
            yield from self._exports_in(index, _lines_containing(self._table(index), needle))

    def _libraries_using(self, scope: Sequence[str]) -> list[int]:
        """Return the indexes of the libraries that mention the outermost part of a scope."""
        needle = "".join(f"{part}::" for part in scope[:1])
        if needle not in self._indexes_by_scope:
            self._indexes_by_scope[needle] = [
                index for index in self._all_indexes if needle.encode(errors="replace") in self._table(index)
            ]
        return self._indexes_by_scope[needle]

    def knows(self, scope: tuple[str, ...]) -> bool:
        """Tell whether anything is defined in this namespace or class. Weak copies of inline functions do not count."""
        if scope not in self._known_scopes:
            exports = self._exports_containing(f"{scope[-1]}::", self._libraries_using(scope))
            strong = (export.symbol for export in exports if export.symbol.binding == "global")
            self._known_scopes[scope] = any(split(symbol.name).is_in(scope) for symbol in strong)
        return self._known_scopes[scope]

    def holding(self, text: str) -> list[Export]:
        """Return the exports whose table line contains the text, up to a limit."""
        return list(itertools.islice(self._exports_containing(text, self._all_indexes), _MOST_LINES))

    def any_holding(self, text: str, is_wanted: Callable[[str], object]) -> bool:
        """Tell whether the table line of some symbol, exported or imported, contains the text and passes a test."""
        for index in self._all_indexes:
            for line in _lines_containing(self._table(index), text):
                if is_wanted(line.decode(errors="replace")):
                    return True
        return False

    def directly_in(self, scope: tuple[str, ...]) -> list[Export]:
        """Return the exports of this namespace or class, without those of the scopes nested in it."""
        if not scope:
            return []
        return [export for export in self.holding("::".join(scope) + "::") if split(export.symbol.name).scope == scope]

    def lacks_the_family_of(self, symbol: Symbol) -> bool:
        """Tell whether the symbol belongs to a known library family, such as torch's, that is not represented here."""
        family = families.of_symbol(mangled=symbol.mangled, name=symbol.name)
        if family is None or any(families.of_library(library.name) is family for _, library in self._libraries):
            return False
        outermost = split(symbol.name).bare_scope[:1]
        return not (outermost and self.knows(outermost))

    def absence(
        self, report: ReportReader, symbol: Symbol | None, among: Callable[[str], bool] = lambda path: True
    ) -> Absent | Unknown:
        """Return Absent for a symbol that was not found, or Unknown if a gap in the report could hide it.

        `among` selects the libraries that count, by path.
        """
        gaps = [gap for gap in report.gaps("library") if among(gap.subject)] + report.not_run("elf")
        if symbol and self.lacks_the_family_of(symbol):
            gaps += report.missed_stack()
            if report.index.summary.source == "files":
                gaps.append(Gap("elf", "library", symbol.name, "the report does not cover its library"))
        read = [library.path for _, library in self._libraries if among(library.path)]
        return not_found(read_whole=read or [report.label], gaps=gaps)

    def is_class(self, scope: tuple[str, ...]) -> bool:
        """Tell whether the exports prove that this scope is a class and not a namespace."""
        exports = self._exports_containing("::".join(scope), self._libraries_using(scope))
        return any(_proves_a_class(export.symbol, scope) for export in exports)

    def _find_namesakes(self, wanted: CxxName) -> list[Export]:
        # The demangler abbreviates some names in std, so that scope narrows nothing.
        scope = () if wanted.bare_scope[:1] == ("std",) else wanted.bare_scope
        # Many classes share method names. So search for the longer of the name and its class, which is the rarer.
        parts = (wanted.name, *filter(str.isidentifier, scope[1:][-1:]))
        needle = max(parts, key=len)
        mentions = re.compile(rf"(?<!\w){re.escape(wanted.name)}(?![\w:])").search  # far cheaper than splitting
        exports = self._exports_containing(needle, self._libraries_using(scope))
        mentioning = (export for export in exports if mentions(export.symbol.name))
        return [export for export in mentioning if _is_namesake(split(export.symbol.name), wanted)]

    def named(self, wanted: CxxName) -> list[Export]:
        """Return the exports with the same qualified name, whatever their parameters, template arguments or ABI."""
        if wanted not in self._namesakes_cache:
            self._namesakes_cache[wanted] = self._find_namesakes(wanted)
        return self._namesakes_cache[wanted]

    def _libraries_to_search(self, wanted: CxxName) -> Sequence[int]:
        """Return the indexes of the libraries that may export a similar name.

        A symbol of torch or of the C or C++ runtime is searched for only in that family's libraries, if there are any.
        """
        family = families.of_symbol(mangled="", name=wanted.qualified)
        in_family = [
            index for index, (_, library) in enumerate(self._libraries) if families.of_library(library.name) is family
        ]
        if in_family and families.is_plumbing(family):
            return in_family
        return self._all_indexes

    def _lines_with_pieces(self, wanted: CxxName, pieces: list[bytes], limit: int) -> list[_TableLine]:
        """Return the table lines that contain one of the pieces, ignoring case: at most `limit` for each piece."""
        remaining = dict.fromkeys(pieces, limit)
        lines: dict[_TableLine, None] = {}  # an ordered set
        for index in self._libraries_to_search(wanted):
            table = self._table(index)
            lowered = table.lower()
            for piece in pieces:
                for line in itertools.islice(tables.lines_with(table, lowered, piece), remaining[piece]):
                    lines[index, line] = None
                    remaining[piece] -= 1
        return list(lines)

    def _shortlist(self, wanted: CxxName) -> list[Export]:
        """Return the exports that are worth scoring: those whose table lines contain the most of the wanted name."""
        pieces = [piece.encode() for piece in needles(wanted.name)]
        effort = next(level for level in _EFFORTS if len(self._similar_cache) < level.searches)
        lines = self._lines_with_pieces(wanted, pieces, effort.lines_of_a_piece)
        parts = {*pieces, *(word.encode() for word in words(wanted.name))}

        def distance(table_line: _TableLine) -> tuple[int, int]:
            text = table_line[1].lower()
            return -sum(len(part) for part in parts if part in text), len(text)

        exported = ((index, line) for index, line in lines if b"\texport\t" in line)
        shortlist: list[Export] = []
        for index, line in heapq.nsmallest(effort.scored, exported, key=distance):
            shortlist.extend(self._exports_in(index, [line]))
        return shortlist

    def like(self, wanted: CxxName, most: int = 3) -> list[Export]:
        """Return the exports whose names are most similar to the wanted one, best first."""
        if wanted not in self._similar_cache:
            self._similar_cache[wanted] = ranked(wanted, self._shortlist(wanted))
        return self._similar_cache[wanted][:most]


def wanted_symbol(text: str, version: str = "") -> Symbol:
    """Return an imported Symbol for a mangled or demangled name, as a log or a manifest gives it."""
    is_mangled = re.fullmatch(r"[\w.$]+", text) is not None
    return Symbol(
        mangled=text if is_mangled else "",
        tag=f"@{version}" if version else "",
        role="import",
        type="notype",
        binding="global",
        size="",
        demangled=demangle(text),
    )


def _is_namesake(offered: CxxName, wanted: CxxName) -> bool:
    """Tell whether two C++ names have the same qualified name."""
    if (offered.name, offered.special) != (wanted.name, wanted.special):
        return False
    return canonical(offered.qualified) == canonical(wanted.qualified)


def _proves_a_class(symbol: Symbol, scope: tuple[str, ...]) -> bool:
    """Tell whether the symbol shows that the scope is a class.

    Only a class has a vtable, type information, a const member function, a constructor or a destructor.
    """
    name = split(symbol.name)
    if name.special:  # such as `vtable for X`
        return (*name.scope, name.name) == scope
    if name.scope != scope:
        return False
    # The Itanium ABI mangles constructors as C1 or C2, and destructors as D0, D1 or D2.
    is_constructor_or_destructor = name.name.lstrip("~") == scope[-1] and re.search(r"[CD][012]E", symbol.mangled)
    return bool(name.qualifiers or is_constructor_or_destructor)


def _parameter_similarity(wanted: CxxName, offered: CxxName) -> float:
    """Score how alike two parameter lists are in their types and their length, from 0 to 0.6."""
    if wanted.parameters is None or offered.parameters is None:
        return 0
    wanted_types = list(map(canonical, wanted.parameters))
    offered_types = list(map(canonical, offered.parameters))
    by_types = difflib.SequenceMatcher(None, wanted_types, offered_types, autojunk=False).ratio()
    return 0.3 * by_types + 0.3 / (1 + abs(len(wanted_types) - len(offered_types)))


def _score(wanted: CxxName, export: Export) -> float | None:
    """Score how similar an export is by its name, parameter types and scope. Return None if it is not similar."""
    offered = split(export.symbol.name)
    score = likeness(wanted.name, offered.name)
    if score < ALIKE or offered.is_device_stub != wanted.is_device_stub or offered.special != wanted.special:
        return None
    score += _parameter_similarity(wanted, offered)
    if offered.scope[:1] == wanted.scope[:1]:
        score += 0.1
    if offered.scope == wanted.scope:
        score += 0.2
    if export.symbol.binding != "global":
        score -= 0.1
    return score


def ranked(wanted: CxxName, exports: list[Export]) -> list[Export]:
    """Return the exports that are similar to the wanted name, best first and each name once."""
    scores: dict[str, float] = {}
    first: dict[str, Export] = {}
    for export in exports:
        score = _score(wanted, export)
        if score is not None and export.symbol.name not in first:
            scores[export.symbol.name] = score
            first[export.symbol.name] = export
    return [first[name] for name in sorted(first, key=lambda name: (-scores[name], len(name), name))]

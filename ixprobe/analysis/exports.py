"""Searching a report's exports: for a name, for like names, and for the proof that it is not there."""

import difflib
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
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
from ixprobe.support.likeness import ALIKE, likeness, words

_MOST_LINES = 1500  # of one needle: past that it tells nothing


class Export(NamedTuple):
    symbol: Symbol
    library: Library


def needles(name: str) -> list[str]:
    """Pieces of a name, one of which a like name will hold."""
    half = len(name) // 2
    longest = sorted(words(name), key=len, reverse=True)[:2]
    pieces = [name, name[:half], name[half:], *longest]
    return list(dict.fromkeys(piece.lower() for piece in pieces if len(piece) >= 3 and piece.isascii()))


class Exports:
    """Searches the tables as text, and parses only the lines that hit."""

    def __init__(self, libraries: Sequence[tuple[ReportReader, Library]]) -> None:
        self._libraries = libraries
        self._by_scope: dict[str, list[int]] = {}
        self._known_scopes: dict[tuple[str, ...], bool] = {}

    @classmethod
    def of(cls, report: ReportReader) -> "Exports":
        return cls([(report, library) for library in report.libraries])

    @cached_property
    def _tables(self) -> list[bytes]:
        return [report.read(library.table) for report, library in self._libraries]

    @cached_property
    def _lowered(self) -> list[bytes]:
        return [table.lower() for table in self._tables]

    def _holding(self, needle: str, haystacks: list[bytes], among: Sequence[int]) -> Iterator[Export]:
        for index in among:
            report, library = self._libraries[index]
            lines = tables.lines_with(self._tables[index], haystacks[index], needle.encode(errors="replace"))
            yield from (Export(row, library) for row in report.parse(Symbol, library.table, lines) if row.is_export)

    def _using(self, scope: Sequence[str]) -> list[int]:
        """The libraries that mention the outermost part of a scope."""
        needle = "".join(f"{part}::" for part in scope[:1])
        if needle not in self._by_scope:
            self._by_scope[needle] = [n for n, table in enumerate(self._tables) if needle.encode() in table]
        return self._by_scope[needle]

    def knows(self, scope: tuple[str, ...]) -> bool:
        """Whether anything is defined in this scope. Weak copies of inline functions do not count."""
        if scope not in self._known_scopes:
            found = self._holding(f"{scope[-1]}::", self._tables, self._using(scope))
            strong = (export.symbol for export in found if export.symbol.binding == "global")
            self._known_scopes[scope] = any(split(symbol.name).is_in(scope) for symbol in strong)
        return self._known_scopes[scope]

    def holding(self, text: str) -> list[Export]:
        everywhere = range(len(self._libraries))
        return list(itertools.islice(self._holding(text, self._tables, everywhere), _MOST_LINES))

    def any_holding(self, text: str, is_wanted: Callable[[str], object]) -> bool:
        """Whether a symbol's readable name, exported or imported, holds the text and passes a test."""
        lines = (line for table in self._tables for line in tables.lines_with(table, table, text.encode()))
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
        found = self._holding("::".join(scope), self._tables, self._using(scope))
        return any(_proves_a_class(export.symbol, scope) for export in found)

    def named(self, wanted: CxxName) -> list[Export]:
        """The same qualified name, with any parameters, template arguments or string ABI."""
        # The demangler abbreviates some names in std, so that scope narrows nothing.
        outermost = [part for part in wanted.bare_scope[:1] if part != "std"]
        found = self._holding(wanted.name, self._tables, self._using(outermost))
        mentions = re.compile(rf"(?<!\w){re.escape(wanted.name)}(?![\w:])").search  # far cheaper than splitting
        return [each for each in found if mentions(each.symbol.name) and _is_namesake(split(each.symbol.name), wanted)]

    def like(self, wanted: CxxName, most: int = 3) -> list[Export]:
        everywhere = range(len(self._libraries))
        found: dict[str, Export] = {}
        for needle in needles(wanted.name):
            for export in itertools.islice(self._holding(needle, self._lowered, everywhere), _MOST_LINES):
                found.setdefault(export.symbol.name, export)
        return ranked(wanted, list(found.values()))[:most]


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

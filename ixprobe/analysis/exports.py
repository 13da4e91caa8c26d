"""The exports that come closest to a name that is not there."""

import difflib
import itertools
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from ixprobe.formats.cxx.names import CxxName, split
from ixprobe.formats.cxx.spelling import canonical
from ixprobe.formats.records import Symbol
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
        needle = f"{scope[0]}::" if scope else ""
        if needle not in self._by_scope:
            self._by_scope[needle] = [n for n, table in enumerate(self._tables) if needle.encode() in table]
        return self._by_scope[needle]

    def knows(self, scope: tuple[str, ...]) -> bool:
        """Whether anything is defined in this scope. Weak copies of inline functions do not count."""
        found = self._holding(f"{scope[-1]}::", self._tables, self._using(scope))
        return any(export.symbol.binding == "global" and split(export.symbol.name).is_in(scope) for export in found)

    def is_class(self, scope: tuple[str, ...]) -> bool:
        """By what only a class has: a constructor, a const member, a vtable or type information."""
        for export in self._holding("::".join(scope), self._tables, self._using(scope)):
            name = split(export.symbol.name)
            if name.special and (*name.scope, name.name) == scope:
                return True
            if name.scope == scope and (
                name.qualifiers
                or (re.search(r"[CD][012]E", export.symbol.mangled) and name.name.lstrip("~") == scope[-1])
            ):
                return True
        return False

    def named(self, wanted: CxxName) -> list[Export]:
        """The same qualified name, with any parameters, template arguments or string ABI."""
        found = self._holding(
            wanted.name, self._tables, self._using([each for each in wanted.bare_scope[:1] if each != "std"])
        )
        qualified, mention = canonical(wanted.qualified), re.compile(rf"(?<!\w){re.escape(wanted.name)}(?![\w:])")
        return [
            export
            for export in found
            if mention.search(export.symbol.name)
            and (name := split(export.symbol.name)).name == wanted.name
            and name.special == wanted.special
            and canonical(name.qualified) == qualified
        ]

    def like(self, wanted: CxxName, most: int = 3) -> list[Export]:
        everywhere = range(len(self._libraries))
        found: dict[str, Export] = {}
        for needle in needles(wanted.name):
            for export in itertools.islice(self._holding(needle, self._lowered, everywhere), _MOST_LINES):
                found.setdefault(export.symbol.name, export)
        return ranked(wanted, list(found.values()))[:most]


def ranked(wanted: CxxName, exports: list[Export]) -> list[Export]:
    """The alike ones, best first: by name, then by parameter types, then by scope."""
    scored: dict[str, tuple[float, Export]] = {}
    for export in exports:
        name = split(export.symbol.name)
        score = likeness(wanted.name, name.name)
        if score < ALIKE or name.is_device_stub != wanted.is_device_stub or name.special != wanted.special:
            continue
        if wanted.parameters is not None and name.parameters is not None:
            ours, theirs = ([canonical(each) for each in side.parameters or ()] for side in (wanted, name))
            score += 0.3 * difflib.SequenceMatcher(None, ours, theirs, autojunk=False).ratio()
            score += 0.3 / (1 + abs(len(ours) - len(theirs)))
        score += 0.1 * (name.scope[:1] == wanted.scope[:1]) + 0.2 * (name.scope == wanted.scope)
        score -= 0.1 * (export.symbol.binding != "global")
        scored.setdefault(export.symbol.name, (-score, export))
    return [export for _, (_, export) in sorted(scored.items(), key=lambda item: (item[1][0], len(item[0]), item[0]))]

"""Who has this name?"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from ixprobe.analysis.lookups.exports import Exports, needles
from ixprobe.commands.find.misses import Misses
from ixprobe.commands.find.query import CXX_KINDS, Match, Query
from ixprobe.findings.gap import Gap, GapKind
from ixprobe.findings.lookup import Absent, Lookup, Present, Unknown
from ixprobe.findings.verdict import decide
from ixprobe.formats.cxx.names import split
from ixprobe.formats.records import Symbol
from ixprobe.report.model import Library
from ixprobe.report.reader import ReportReader
from ixprobe.report.tables import PythonName
from ixprobe.support import paths
from ixprobe.support.similarity import closest
from ixprobe.support.text import did_you_mean, joined, some

_MOST_COMPARED = 5000  # names for each needle, when like ones are sought


@dataclass(frozen=True)
class PatternAnswer:
    pattern: str
    matches: int
    imported_by: list[str]
    nearest: list[str]
    status: Literal["present", "absent", "unknown"]


@dataclass(frozen=True)
class Found:
    matches: list[Match]
    unmatched: list[str]
    patterns: list[PatternAnswer]
    notes: list[str]
    gaps: list[Gap]
    exit_code: int


def _symbol_match(row: Symbol, library: Library) -> Match:
    return Match(
        kind="symbol" if row.is_export else "import",
        name=row.name,
        mangled=row.mangled or None,
        version=row.version,
        library=library.path,
        type=row.type,
        binding=row.binding,
        size=int(row.size) if row.size.isdigit() else None,
    )


def _python_match(row: PythonName) -> Match:
    signature = row.signature or None
    if paths.is_shared_object_name(row.file):
        return Match("python", row.name, type=row.kind, signature=signature, library=row.file)
    return Match(
        "python", row.name, type=row.kind, signature=signature, location=joined(":", row.file, row.line) or None
    )


class _Search:
    def __init__(self, report: ReportReader, query: Query) -> None:
        self._report, self._query = report, query
        self._kinds = query.searched_kinds
        self._libraries = [each for each in report.libraries if query.covers(each.path, each.soname, *each.aliases)]
        self._misses = Misses(report, query, self._libraries)

    def _in_library(self, library: Library, needle: str) -> Iterator[Match]:
        if self._kinds & {"symbol", "import"}:
            rows = (row for row in self._report.symbols(library, needle) if self._query.weak or row.binding == "global")
            yield from (_symbol_match(row, library) for row in rows)
        if "kernel" in self._kinds:
            for kernel in self._report.kernels(library, needle):
                architectures = kernel.architectures.split(",") if kernel.architectures else None
                yield Match("kernel", kernel.name, kernel.mangled, library=library.path, architectures=architectures)

    def _in_python(self, needle: str) -> Iterator[Match]:
        if "python" in self._kinds:
            yield from map(_python_match, self._report.python_names(needle))
        if "op" in self._kinds:
            for op in self._report.ops(needle.partition(".")[0]):  # an overload is a column of its own
                name = joined(".", op.name, op.overload)
                yield Match("op", name, library=op.library or None, signature=op.schema or None)

    def _libraries_named(self, pattern: str) -> Iterator[Match]:
        """Each once, by its own name if that fits, and else by a link's."""
        for library in self._libraries if "library" in self._kinds else ():
            names = (Match("library", name, library=library.path) for name in (library.name, *sorted(library.names)))
            yield from itertools.islice(filter(self._query.test_for(pattern), names), 1)

    def _rows(self, needle: str) -> Iterator[Match]:
        for library in self._libraries:
            yield from self._in_library(library, needle)
        yield from (match for match in self._in_python(needle) if self._query.covers(match.library))

    def _nearest(self, pattern: str, rows: list[Match]) -> list[str]:
        if not pattern:
            return []
        outside_the_namespace = {match.name for match in rows if match.kind in self._kinds}
        if outside_the_namespace or self._query.regex:
            return sorted(outside_the_namespace, key=lambda name: (len(name), name))[:3]
        wanted = split(pattern.rpartition(".")[2])
        exports = Exports([(self._report, library) for library in self._libraries if "symbol" in self._kinds])
        hits = (
            hit for needle in needles(wanted.name) for hit in itertools.islice(self._in_python(needle), _MOST_COMPARED)
        )
        others = closest(pattern, (match.name for match in hits if self._query.covers(match.library)))
        return [export.symbol.name for export in exports.like(wanted)] + others

    def look_up(self, pattern: str) -> tuple[Lookup[list[Match]], PatternAnswer]:
        rows = list(self._libraries_named(pattern))
        rows += filter(self._query.test_for(pattern), self._rows(self._query.needle_for(pattern)))
        inside = list(filter(self._query.in_namespace, rows))
        hits = [match for match in inside if match.kind in self._kinds] or self._misses.unlisted(pattern)
        hits = [replace(match, pattern=pattern or None) for match in hits]
        if hits:
            return Present(hits), PatternAnswer(pattern, len(hits), imported_by=[], nearest=[], status="present")
        answer = self._misses.answer(pattern)
        return answer, PatternAnswer(
            pattern=pattern,
            matches=0,
            imported_by=sorted({match.library for match in inside if match.kind == "import" and match.library}),
            nearest=self._nearest(pattern, rows),
            status="absent" if isinstance(answer, Absent) else "unknown",
        )

    def qualifying_gaps(self) -> list[Gap]:
        """Those that may hold further matches."""
        kinds: list[GapKind] = []
        if self._kinds - {"python"}:
            kinds.append("library")
        if self._kinds & set(CXX_KINDS):
            kinds += ["partial", "device-code"]
        if self._kinds & {"python", "op"}:
            kinds += ["module", "import", "compiled", "ops"]
        probes = {{"python": "python", "op": "ops"}.get(kind, "elf") for kind in self._kinds}
        gaps = [gap for gap in self._report.gaps(*kinds) if self._query.covers(gap.subject)]
        return gaps + self._report.not_run(*sorted(probes))

    def notes(self, *, has_miss: bool) -> Iterator[str]:
        report, query = self._report, self._query
        if query.library and not self._libraries:
            hint = did_you_mean(query.library, [library.name for library in report.libraries])
            yield f"no library in the report matches {query.library}{hint}"
        if has_miss and "python" in self._kinds and (report.packages or query.kinds):
            yield f"Python names were read from {some([each.name for each in report.packages], 6) or 'no package'}"


def _identity(match: Match) -> tuple[str, ...]:
    return match.library or "", match.kind, match.name, match.mangled or "", match.version or ""


def search(report: ReportReader, query: Query) -> Found:
    searching = _Search(report, query)
    results = [searching.look_up(pattern) for pattern in dict.fromkeys(query.patterns or [""])]
    lookups = [lookup for lookup, _ in results]
    answers = [answer for _, answer in results]
    matches = {
        _identity(match): match for each in lookups[::-1] if isinstance(each, Present) for match in each.evidence
    }
    deciding = [gap for each in lookups if isinstance(each, Unknown) for gap in each.gaps]
    return Found(
        matches=[matches[key] for key in sorted(matches)],
        unmatched=[answer.pattern for answer in answers if answer.pattern and not answer.matches],
        patterns=answers,
        notes=list(searching.notes(has_miss=not all(answer.matches for answer in answers))),
        gaps=list(dict.fromkeys([*deciding, *searching.qualifying_gaps()])),
        exit_code=decide(required=lookups).exit_code,
    )

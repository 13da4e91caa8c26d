"""The search itself: collect each pattern's matches from a report's tables, and suggest near names for a miss."""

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

_MOST_COMPARED = 5000  # the names that are read for each needle when looking for near names
_PROBE_OF_KIND = {"python": "python", "op": "ops"}  # every other kind comes from the elf probe


@dataclass(frozen=True)
class PatternAnswer:
    """The outcome of one pattern."""

    pattern: str
    matches: int
    imported_by: list[str]  # for a miss, the libraries that import a matching symbol
    nearest: list[str]  # for a miss, similar names
    status: Literal["present", "absent", "unknown"]


@dataclass(frozen=True)
class Found:
    """The result of `find`."""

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
    location = joined(":", row.file, row.line) or None
    return Match("python", row.name, type=row.kind, signature=signature, location=location)


class _Search:
    """One query's search of one report. A needle is plain text that selects the table rows worth parsing."""

    def __init__(self, report: ReportReader, query: Query) -> None:
        self._report = report
        self._query = query
        self._kinds = query.searched_kinds
        self._libraries = [
            library for library in report.libraries if query.covers(library.path, library.soname, *library.aliases)
        ]
        self._misses = Misses(report, query, self._libraries)

    def _symbols_and_kernels(self, library: Library, needle: str) -> Iterator[Match]:
        """Yield a library's exports, imports and kernels whose rows contain the needle."""
        if self._kinds & {"symbol", "import"}:
            for row in self._report.symbols(library, needle):
                if self._query.weak or row.binding == "global":
                    yield _symbol_match(row, library)
        if "kernel" in self._kinds:
            for kernel in self._report.kernels(library, needle):
                architectures = kernel.architectures.split(",") if kernel.architectures else None
                yield Match("kernel", kernel.name, kernel.mangled, library=library.path, architectures=architectures)

    def _python_names_and_ops(self, needle: str) -> Iterator[Match]:
        """Yield the Python names and ops whose rows contain the needle."""
        if "python" in self._kinds:
            yield from map(_python_match, self._report.python_names(needle))
        if "op" in self._kinds:
            for op in self._report.ops(needle.partition(".")[0]):  # an overload is a column of its own
                name = joined(".", op.name, op.overload)
                yield Match("op", name, library=op.library or None, signature=op.schema or None)

    def _libraries_named(self, pattern: str) -> Iterator[Match]:
        """Yield each matching library once: under its file name if that matches, else under its soname or a link."""
        if "library" not in self._kinds:
            return
        is_match = self._query.test_for(pattern)
        for library in self._libraries:
            for name in (library.name, *sorted(library.names)):
                match = Match("library", name, library=library.path)
                if is_match(match):
                    yield match
                    break

    def _candidates(self, needle: str) -> Iterator[Match]:
        """Yield every name, in the admitted libraries and in Python, whose row contains the needle."""
        for library in self._libraries:
            yield from self._symbols_and_kernels(library, needle)
        yield from (match for match in self._python_names_and_ops(needle) if self._query.covers(match.library))

    def _similar_python_names_and_ops(self, name: str) -> Iterator[str]:
        """Yield the Python names and ops whose rows contain a piece of the name."""
        for needle in needles(name):
            for match in itertools.islice(self._python_names_and_ops(needle), _MOST_COMPARED):
                if self._query.covers(match.library):
                    yield match.name

    def _nearest(self, pattern: str, rows: list[Match]) -> list[str]:
        """Suggest names for a miss: its matches outside --namespace or, if there are none, similar names."""
        if not pattern:
            return []
        outside_the_namespace = {match.name for match in rows if match.kind in self._kinds}
        if outside_the_namespace or self._query.regex:
            return sorted(outside_the_namespace, key=lambda name: (len(name), name))[:3]
        wanted = split(pattern.rpartition(".")[2])
        libraries = self._libraries if "symbol" in self._kinds else []
        exports = Exports([(self._report, library) for library in libraries])
        others = closest(pattern, self._similar_python_names_and_ops(wanted.name))
        return [export.symbol.name for export in exports.like(wanted)] + others

    def look_up(self, pattern: str) -> tuple[Lookup[list[Match]], PatternAnswer]:
        """Search for one pattern. Return its lookup, which holds the matches, and its summary for the result."""
        rows = list(self._libraries_named(pattern))
        rows += filter(self._query.test_for(pattern), self._candidates(self._query.needle_for(pattern)))
        inside = list(filter(self._query.in_namespace, rows))
        hits = [match for match in inside if match.kind in self._kinds]
        if not hits:
            hits = self._misses.unlisted(pattern)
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

    def relevant_gaps(self) -> list[Gap]:
        """Return the report's gaps that may hold further matches."""
        kinds: list[GapKind] = []
        if self._kinds - {"python"}:
            kinds.append("library")
        if self._kinds & set(CXX_KINDS):
            kinds += ["partial", "device-code"]
        if self._kinds & {"python", "op"}:
            kinds += ["module", "import", "compiled", "ops"]
        probes = {_PROBE_OF_KIND.get(kind, "elf") for kind in self._kinds}
        gaps = [gap for gap in self._report.gaps(*kinds) if self._query.covers(gap.subject)]
        return gaps + self._report.not_run(*sorted(probes))

    def notes(self, *, has_miss: bool) -> Iterator[str]:
        """Yield hints on the search's reach: --library admits nothing, or which packages' Python was read."""
        report, query = self._report, self._query
        if query.library and not self._libraries:
            hint = did_you_mean(query.library, [library.name for library in report.libraries])
            yield f"no library in the report matches {query.library}{hint}"
        if has_miss and "python" in self._kinds and (report.packages or query.kinds):
            packages = some([package.name for package in report.packages], 6)
            yield f"Python names were read from {packages or 'no package'}"


def _identity(match: Match) -> tuple[str, ...]:
    """Return the key by which matches are deduplicated and sorted."""
    return match.library or "", match.kind, match.name, match.mangled or "", match.version or ""


def search(report: ReportReader, query: Query) -> Found:
    """Search for every pattern of a query. With no pattern, list all that the filters admit."""
    searcher = _Search(report, query)
    matches: dict[tuple[str, ...], Match] = {}
    blocking_gaps: list[Gap] = []
    results = [searcher.look_up(pattern) for pattern in dict.fromkeys(query.patterns or [""])]
    lookups = [lookup for lookup, _ in results]
    answers = [answer for _, answer in results]
    for lookup in reversed(lookups):  # so that a match keeps the first pattern that found it
        if isinstance(lookup, Present):
            matches.update((_identity(match), match) for match in lookup.evidence)
    for lookup in lookups:
        if isinstance(lookup, Unknown):
            blocking_gaps += lookup.gaps
    return Found(
        matches=[matches[key] for key in sorted(matches)],
        unmatched=[answer.pattern for answer in answers if answer.pattern and not answer.matches],
        patterns=answers,
        notes=list(searcher.notes(has_miss=not all(answer.matches for answer in answers))),
        gaps=list(dict.fromkeys([*blocking_gaps, *searcher.relevant_gaps()])),
        exit_code=decide(required=lookups).exit_code,
    )

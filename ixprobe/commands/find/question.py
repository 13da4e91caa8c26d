"""Who has this name?"""

import fnmatch
import itertools
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from ixprobe.analysis.exports import Exports, needles
from ixprobe.findings.gap import Gap, GapKind
from ixprobe.formats.cxx.names import split, split_top_level
from ixprobe.formats.cxx.spelling import tidy
from ixprobe.report.model import Library
from ixprobe.report.reader import ReportReader
from ixprobe.support import errors, paths
from ixprobe.support.errors import InputError
from ixprobe.support.likeness import closest
from ixprobe.support.text import did_you_mean, some

KINDS = ("symbol", "import", "python", "op", "kernel")
_CXX_KINDS = ("symbol", "import", "kernel")


@dataclass(frozen=True)
class Match:
    kind: str
    name: str
    mangled: str | None = None
    version: str | None = None
    library: str | None = None
    type: str | None = None
    binding: str | None = None
    size: int | None = None
    signature: str | None = None
    location: str | None = None
    architectures: list[str] | None = None


@dataclass(frozen=True)
class PatternAnswer:
    pattern: str
    matches: int
    imported_by: list[str]
    nearest: list[str]


@dataclass(frozen=True)
class Found:
    matches: list[Match]
    unmatched: list[str]
    patterns: list[PatternAnswer]
    notes: list[str]
    gaps: list[Gap]
    exit_code: int


@dataclass(frozen=True)
class Query:
    patterns: Sequence[str]
    regex: bool = False
    exact: bool = False
    namespace: str | None = None
    kinds: Sequence[str] = ()
    library: str | None = None

    def __post_init__(self) -> None:
        if self.regex and self.exact:
            raise InputError("--regex and --exact exclude each other")
        if not (self.patterns or self.namespace or self.kinds or self.library):
            raise InputError("give a pattern, or one of --namespace, --kind and --library")
        for kind in self.kinds:
            if kind not in KINDS:
                raise InputError(f"--kind {kind}: choose from {', '.join(KINDS)}{did_you_mean(kind, KINDS)}")
        for pattern in self.patterns:
            self.test_for(pattern)

    def test_for(self, pattern: str) -> Callable[[Match], object]:
        if self.exact and pattern:
            return lambda match: pattern in _exact_names(match)
        try:
            search = re.compile(pattern if self.regex else re.escape(pattern), re.IGNORECASE).search
        except (re.error, RecursionError, OverflowError) as error:
            raise InputError(f"{pattern}: not a regular expression ({error})") from error
        return lambda match: search(match.name) or (match.mangled and search(match.mangled))

    def needle_for(self, pattern: str) -> str:
        """Text that every matching row holds, which spares parsing the others."""
        if pattern and not self.regex:
            return max(re.split(r"[^\w]+", pattern), key=len) if self.exact else pattern
        literal = re.match(r"\^?(\w{3,}?)(?=\w[?*{]|[^\w?*{]|$)", pattern) if "|" not in pattern else None
        return literal[1] if literal else max(re.split(r"\W+", self.namespace or ""), key=len)

    def covers(self, *names: str | None) -> bool:
        """Whether --library admits a file with one of these names."""
        forms = [form for name in names if name for form in (name, os.path.basename(name), paths.library_stem(name))]
        return not self.library or self.library in forms or bool(fnmatch.filter(forms, self.library))

    def in_namespace(self, match: Match) -> bool:
        if not self.namespace:
            return True
        if match.kind in _CXX_KINDS:
            return split(match.name).is_in(tuple(split_top_level(self.namespace.strip(":"), "::")))
        return match.name.startswith(self.namespace.rstrip(".:") + ("." if match.kind == "python" else "::"))


def _exact_names(match: Match) -> tuple[str | None, ...]:
    if match.kind in _CXX_KINDS:
        name = split(match.name)
        bare = "::".join((*name.bare_scope, name.name))
        return match.mangled, match.name, tidy(match.name), *(() if name.special else (name.qualified, bare, name.name))
    if match.kind == "python":
        return match.name, match.name.rpartition(".")[2]
    base = match.name.partition(".")[0]
    return match.name, base, base.rpartition("::")[2], f"torch.ops.{base.replace('::', '.')}"


class _Search:
    def __init__(self, report: ReportReader, query: Query) -> None:
        self.report, self.query = report, query
        self.kinds = set(query.kinds) or set(KINDS) - {"import"}
        self.libraries = [each for each in report.libraries if query.covers(each.path, each.soname, *each.aliases)]

    def _in_library(self, library: Library, needle: str) -> Iterator[Match]:
        if self.kinds & {"symbol", "import"}:
            for row in self.report.symbols(library, needle):
                kind, size = "symbol" if row.is_export else "import", int(row.size) if row.size.isdigit() else None
                yield Match(kind, row.name, row.mangled or None, row.version, library.path, row.type, row.binding, size)
        if "kernel" in self.kinds:
            for kernel in self.report.kernels(library, needle):
                architectures = kernel.architectures.split(",")
                yield Match("kernel", kernel.name, kernel.mangled, library=library.path, architectures=architectures)

    def _in_python(self, needle: str) -> Iterator[Match]:
        for name in self.report.python_names(needle) if "python" in self.kinds else ():
            compiled = paths.is_shared_object_name(name.file)
            yield Match(
                "python",
                name.name,
                library=name.file if compiled else None,
                type=name.kind,
                signature=name.signature or None,
                location=None if compiled else f"{name.file}:{name.line}".rstrip(":") or None,
            )
        for op in self.report.ops(needle.partition(".")[0]) if "op" in self.kinds else ():
            name_with_overload = f"{op.name}.{op.overload}".rstrip(".")
            yield Match("op", name_with_overload, library=op.library or None, signature=op.schema or None)

    def rows(self, needle: str) -> Iterator[Match]:
        for library in self.libraries:
            yield from self._in_library(library, needle)
        yield from (match for match in self._in_python(needle) if self.query.covers(match.library))

    def nearest(self, pattern: str, elsewhere: list[Match]) -> list[str]:
        if elsewhere:  # the name exists, outside the namespace or in a longer name
            return sorted({match.name for match in elsewhere}, key=lambda name: (len(name), name))[:3]
        if self.query.regex or not pattern:
            return []
        wanted = split(pattern.rpartition(".")[2])
        exports = Exports([(self.report, library) for library in self.libraries if "symbol" in self.kinds])
        hits = (itertools.islice(self._in_python(needle), 5000) for needle in needles(wanted.name))
        others = closest(pattern, (match.name for match in itertools.chain(*hits) if self.query.covers(match.library)))
        return [export.symbol.name for export in exports.like(wanted)] + others

    def gaps(self) -> tuple[list[Gap], list[Gap]]:
        """Those that leave a miss unknown, and those that only qualify it."""
        report = self.report
        unread: list[GapKind] = ["library"] if self.kinds - {"python"} else []
        unread += ["device-code"] if self.kinds == {"kernel"} else []
        probes = {"python": "python", "op": "ops"}
        not_run = report.not_run(*sorted({probes.get(kind, "elf") for kind in self.kinds}))
        deciding = [gap for gap in report.gaps(*unread) if self.query.covers(gap.subject)]
        deciding += [gap for gap in not_run if gap.probe == "elf" or self.query.kinds]
        others = report.gaps("partial", "device-code") if self.kinds & set(_CXX_KINDS) else []
        others += report.gaps("module", "import") if self.kinds & {"python", "op"} else []
        others = [gap for gap in others if self.query.covers(gap.subject)] + not_run
        return deciding, [gap for gap in others if gap not in deciding]


def search(report: ReportReader, query: Query) -> Found:
    searching = _Search(report, query)
    matches: dict[tuple[object, ...], Match] = {}
    answers = []
    for pattern in dict.fromkeys(query.patterns or [""]):
        test = query.test_for(pattern)
        rows = list(filter(test, searching.rows(query.needle_for(pattern))))
        inside = list(filter(query.in_namespace, rows))
        hits = [match for match in inside if match.kind in searching.kinds]
        for match in hits:
            matches[match.library or "", match.kind, match.name, match.mangled or "", match.version or ""] = match
        importers = sorted({match.library for match in inside if match.kind == "import" and match.library})
        elsewhere = [match for match in rows if match.kind in searching.kinds and pattern]
        nearest = [] if hits else searching.nearest(pattern, elsewhere)
        answers.append(PatternAnswer(pattern, len(hits), [] if hits else importers, nearest))

    missed = [answer.pattern for answer in answers if not answer.matches]
    deciding, qualifying = searching.gaps()
    notes = []
    if query.library and not searching.libraries:
        known = did_you_mean(query.library, [library.name for library in report.libraries])
        notes.append(f"no library in the report matches {query.library}{known}")
    if missed and "kernel" in query.kinds and not any(library.kernel_table for library in searching.libraries):
        notes.append("device kernels are listed for CoreX libraries alone, and none was read")
    if missed and "python" in searching.kinds and (report.packages or query.kinds):
        unopened = [each.name for each in report.packages if not each.imported]
        covered = f"Python names were read from {some([each.name for each in report.packages], 6) or 'no package'}"
        notes.append(
            covered + f"; {some(unopened)} without importing, so not those in compiled modules" * bool(unopened)
        )
    code = errors.YES if not missed else errors.UNKNOWN if deciding else errors.NO
    ordered = [matches[key] for key in sorted(matches)]
    return Found(ordered, list(filter(None, missed)), answers, notes, deciding + qualifying, code)

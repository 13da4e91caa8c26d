"""Which library of one report is which of the other."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from ixprobe.analysis.lookups.changes import Comparison, absence_in, is_of_single_files, unread
from ixprobe.findings.lookup import Absent, Unknown
from ixprobe.report.model import Library
from ixprobe.report.reader import ReportReader
from ixprobe.support import paths

_TAGS = re.compile(r"\.(cpython-.*|abi3)$|-[0-9a-f]{8}(?=-|$)|(?<=python)3\.\d+|-\d+(\.\d+)+$")


@dataclass(frozen=True, eq=False)
class Pair:
    """A library and its counterpart; or one that came or went, with the proof that it has none."""

    old: Library | None
    new: Library | None
    proof: Absent | None = None


def identity(path: str) -> str:
    """The name without what a new release changes: soname numbers, Python tags and auditwheel's hash."""
    return _TAGS.sub("", paths.library_stem(path))


def _common_end(first: list[str], second: list[str]) -> int:
    pairs = zip(reversed(first), reversed(second), strict=False)
    return sum(1 for _ in itertools.takewhile(lambda pair: pair[0] == pair[1], pairs))


def _folders_without_versions(library: Library) -> list[str]:
    return re.sub(r"[\d.]+", "#", library.path).split("/")[:-1]


def _closeness(pair: tuple[Library, Library]) -> tuple[int, int, list[str]]:
    """How many of the innermost folders agree, versions aside; then how many agree exactly."""
    old, new = pair
    loosely = _common_end(_folders_without_versions(old), _folders_without_versions(new))
    exactly = _common_end(old.path.split("/"), new.path.split("/"))
    return loosely, exactly, sorted([old.path, new.path])


def _match_namesakes(olds: list[Library], news: list[Library]) -> Iterator[Pair]:
    for old, new in sorted(itertools.product(olds, news), key=_closeness, reverse=True):
        if old in olds and new in news:
            olds.remove(old)
            news.remove(new)
            yield Pair(old, new)
    yield from (Pair(old, None) for old in olds)
    yield from (Pair(None, new) for new in news)


def _by_identity(report: ReportReader) -> dict[str, list[Library]]:
    groups = defaultdict(list)
    for library in report.libraries:
        groups[identity(library.path)].append(library)
    return groups


def _is_in_a_package_on_request(library: Library, having: ReportReader, lacking: ReportReader) -> bool:
    scanned = {package.name for package in lacking.packages}
    extra = [package for package in having.packages if package.requested and package.name not in scanned]
    return any(paths.is_under(library.path, copy.path) for package in extra for copy in package.copies)


def _look_for(library: Library, *, having: ReportReader, lacking: ReportReader) -> Absent | Unknown:
    for gap in lacking.gaps("library", "link"):
        is_folder = gap.kind == "library" and not paths.is_shared_object_name(gap.subject)
        if is_folder or identity(gap.subject) == identity(library.path):
            return unread(f"{gap.subject}: {gap.reason}")
    if _is_in_a_package_on_request(library, having, lacking):
        return unread("it was outside the scan")
    return absence_in(lacking, having=having)


def _alone(comparison: Comparison, pair: Pair) -> Iterator[Pair]:
    having = comparison.reports.old if pair.old else comparison.reports.new
    library = pair.old or pair.new
    if library is None or library.role != "stack":  # a dependency is read only while something needs it
        return
    lacking = comparison.other(having)
    answer = _look_for(library, having=having, lacking=lacking)
    if isinstance(answer, Absent):
        yield Pair(pair.old, pair.new, proof=answer)
    else:
        comparison.skip("elf", library.path, lacking=lacking, why=answer.reason, library=library.path)


def pairs(comparison: Comparison) -> list[Pair]:
    reports = comparison.reports
    if all(len(report.libraries) == 1 and is_of_single_files(report) for report in reports):
        return [Pair(reports.old.libraries[0], reports.new.libraries[0])]
    groups = reports.map(_by_identity)
    found: list[Pair] = []
    for name in dict.fromkeys([*groups.old, *groups.new]):
        for pair in _match_namesakes(groups.old[name], groups.new[name]):
            if pair.old and pair.new:
                found.append(pair)
            else:
                found += _alone(comparison, pair)
    return found

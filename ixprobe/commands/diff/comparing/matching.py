"""Matching each library of OLD with its counterpart in NEW."""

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

# A Python ABI tag, the hash that auditwheel appends, the version in libpython3.N, or a trailing version.
_RELEASE_TAGS = re.compile(r"\.(cpython-.*|abi3)$|-[0-9a-f]{8}(?=-|$)|(?<=python)3\.\d+|-\d+(\.\d+)+$")


@dataclass(frozen=True, eq=False)
class Pair:
    """A library and its counterpart, or a library on one side only with the proof that the other side lacks it."""

    old: Library | None
    new: Library | None
    proof: Absent | None = None


def identity(path: str) -> str:
    """Return a library's name without the parts that a release changes: versions, Python tags, auditwheel's hash."""
    return _RELEASE_TAGS.sub("", paths.library_stem(path))


def _common_suffix_length(first: list[str], second: list[str]) -> int:
    pairs = zip(reversed(first), reversed(second), strict=False)
    return sum(1 for _ in itertools.takewhile(lambda pair: pair[0] == pair[1], pairs))


def _folders_without_versions(library: Library) -> list[str]:
    return re.sub(r"[\d.]+", "#", library.path).split("/")[:-1]


def _closeness(pair: tuple[Library, Library]) -> tuple[int, int, list[str]]:
    """Return a sort key: how many trailing path parts agree apart from versions, then how many agree exactly."""
    old, new = pair
    loosely = _common_suffix_length(_folders_without_versions(old), _folders_without_versions(new))
    exactly = _common_suffix_length(old.path.split("/"), new.path.split("/"))
    return loosely, exactly, sorted([old.path, new.path])  # the paths break ties


def _match_by_folder(olds: list[Library], news: list[Library]) -> Iterator[Pair]:
    """Pair libraries of one identity, the closest paths first, then yield the rest alone. This edits both lists."""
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


def _is_in_extra_package(library: Library, having: ReportReader, lacking: ReportReader) -> bool:
    """Tell whether a library is in a package that only its own scan was asked to read, as with --package."""
    scanned = {package.name for package in lacking.packages}
    for package in having.packages:
        is_extra = package.requested and package.name not in scanned
        if is_extra and any(paths.is_under(library.path, copy.path) for copy in package.copies):
            return True
    return False


def _prove_absent(library: Library, *, having: ReportReader, lacking: ReportReader) -> Absent | Unknown:
    """Return Absent if the lacking side's scan would have found this library, and otherwise Unknown."""
    for gap in lacking.gaps("library", "link"):
        is_folder = gap.kind == "library" and not paths.is_shared_object_name(gap.subject)
        if is_folder or identity(gap.subject) == identity(library.path):
            return unread(f"{gap.subject}: {gap.reason}")
    if _is_in_extra_package(library, having, lacking):
        return unread("it was outside the scan")
    return absence_in(lacking, having=having)


def _pair_with_proof(comparison: Comparison, pair: Pair) -> Iterator[Pair]:
    """Yield a one-sided pair with the proof that the other side lacks it. Without proof, record it as not compared."""
    if pair.old:
        having, library = comparison.reports.old, pair.old
    elif pair.new:
        having, library = comparison.reports.new, pair.new
    else:
        return
    if library.role != "stack":  # a dependency is scanned only while something needs it
        return
    lacking = comparison.other(having)
    answer = _prove_absent(library, having=having, lacking=lacking)
    if isinstance(answer, Absent):
        yield Pair(pair.old, pair.new, proof=answer)
    else:
        comparison.skip("elf", library.path, lacking=lacking, why=answer.reason, library=library.path)


def pairs(comparison: Comparison) -> list[Pair]:
    """Pair the libraries of the two reports. Two single files are paired whatever their names."""
    reports = comparison.reports
    if all(len(report.libraries) == 1 and is_of_single_files(report) for report in reports):
        return [Pair(reports.old.libraries[0], reports.new.libraries[0])]
    groups = reports.map(_by_identity)
    matched: list[Pair] = []
    for name in dict.fromkeys([*groups.old, *groups.new]):
        for pair in _match_by_folder(groups.old[name], groups.new[name]):
            if pair.old and pair.new:
                matched.append(pair)
            else:
                matched += _pair_with_proof(comparison, pair)
    return matched

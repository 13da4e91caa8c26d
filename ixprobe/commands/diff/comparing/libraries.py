"""Which library of one report is which of the other, and how their linking facts and device code differ."""

import itertools
import os
import re
from collections import defaultdict
from collections.abc import Iterator

from ixprobe.analysis import device_fit
from ixprobe.commands.diff.comparing.changes import Change, Comparison, sees_absence
from ixprobe.report.model import Library
from ixprobe.report.reader import ReportReader
from ixprobe.support import paths

Pair = tuple[Library | None, Library | None]
_TAGS = re.compile(r"\.(cpython-.*|abi3)$|-[0-9a-f]{8}(?=-|$)|(?<=python)3\.\d+|-\d+(\.\d+)+$")


def identity(path: str) -> str:
    """The name without what a new release changes: soname numbers, Python tags and auditwheel's hash."""
    return _TAGS.sub("", paths.library_stem(path))


def _closeness(old: Library, new: Library) -> tuple[int, int]:
    """How many of the innermost folders agree, versions aside; then how many agree exactly."""
    exact = [each.path.split("/")[::-1] for each in (old, new)]
    loose = [[re.sub(r"[\d.]+", "#", part) for part in parts[1:]] for parts in exact]
    agreeing = [len(list(itertools.takewhile(bool, map(str.__eq__, *sides)))) for sides in (loose, exact)]
    return agreeing[0], agreeing[1]


def _match(old: list[Library], new: list[Library]) -> Iterator[Pair]:
    groups: dict[str, tuple[list[Library], list[Library]]] = defaultdict(lambda: ([], []))
    for side, libraries in enumerate((old, new)):
        for library in libraries:
            groups[identity(library.path)][side].append(library)
    for olds, news in groups.values():
        options = sorted(
            ((a, b) for a in olds for b in news),
            key=lambda pair: (_closeness(*pair), sorted(each.path for each in pair)),
        )
        for before, after in reversed(options):
            if before in olds and after in news:
                olds.remove(before)
                news.remove(after)
                yield before, after
        yield from ((each, None) for each in olds)
        yield from ((None, each) for each in news)


def _why_unseen(library: Library, having: ReportReader, lacking: ReportReader) -> str | None:
    for gap in lacking.gaps("library", "link"):
        if identity(gap.subject) == identity(library.path) or gap.reason.startswith("the folder"):
            return f"{gap.subject}: {gap.reason}"
    scanned = {package.name for package in lacking.packages}
    extra = [
        copy.path
        for package in having.packages
        if package.requested and package.name not in scanned
        for copy in package.copies
    ]
    if not sees_absence(lacking, having) or any(paths.is_under(library.path, folder) for folder in extra):
        return "it was outside the scan"
    return None


def pairs(comparison: Comparison) -> list[Pair]:
    """Matched libraries, and those that truly came or went."""
    old, new = comparison.old, comparison.new
    if all(
        len(each.libraries) == 1 and each.index.summary.source == "files" and not sees_absence(each, each)
        for each in (old, new)
    ):
        return [(old.libraries[0], new.libraries[0])]
    found: list[Pair] = []
    for before, after in _match(old.libraries, new.libraries):
        alone, having, lacking = (before, old, new) if before else (after, new, old)
        if before and after:
            found.append((before, after))
        elif alone and alone.role == "stack":  # a dependency is read only while something needs it
            if why := _why_unseen(alone, having, lacking):
                comparison.skip("elf", alone.path, lacking, why)
            else:
                found.append((before, after))
    return found


def _has_device_code_read(report: ReportReader, library: Library) -> bool:
    return not library.dump and all(gap.subject != library.path for gap in report.gaps("device-code"))


def _device_code(comparison: Comparison, old: Library, new: Library) -> None:
    sides = ((comparison.old, old), (comparison.new, new))
    if unread := [report for report, library in sides if not _has_device_code_read(report, library)]:
        if len(unread) == 1 and (old.device_code or new.device_code):
            comparison.skip("elf", f"the device code of {new.name}", unread[0], "it was not read")
        return
    before, after = device_fit.targets(old), device_fit.targets(new)
    if before != after:
        lost = [
            each
            for each in before
            if not each.startswith("compute")
            and device_fit.containers_without_code(new, each) == device_fit.containers(new)
        ]
        detail = f"architectures: {' '.join(before) or 'none'} -> {' '.join(after) or 'none'}"
        comparison.changes.append(
            Change(
                "library",
                "changed",
                new.name,
                new.path,
                bool(lost and device_fit.containers(old)),
                before,
                after,
                detail,
            )
        )
    kernels = [{each.mangled: each.name for each in report.kernels(library)} for report, library in sides]
    for (report, library), ours, theirs in zip(sides, kernels, kernels[::-1], strict=True):
        for mangled in ours.keys() - theirs.keys():
            comparison.only_in(report, "kernel", ours[mangled], [mangled], library=library.path)


def compare(comparison: Comparison, matched: list[Pair]) -> None:
    for old, new in matched:
        if not old or not new:
            alone = old or new
            assert alone
            report = comparison.old if old else comparison.new
            comparison.only_in(
                report, "library", alone.name, [alone.soname or alone.name], library=alone.path, breaking=True
            )
            continue
        if "stack" not in (old.role, new.role):
            continue
        _device_code(comparison, old, new)
        if old.dump or new.dump:
            continue
        for label, before, after in (("soname", old.soname, new.soname), ("machine", old.machine, new.machine)):
            if before != after:
                sides, detail = (
                    [[each] if each else [] for each in (before, after)],
                    f"{label}: {before or 'none'} -> {after or 'none'}",
                )
                comparison.changes.append(
                    Change("library", "changed", new.name, new.path, bool(before), sides[0], sides[1], detail)
                )
        needed = [sorted(map(os.path.basename, each.needed)) for each in (old, new)]
        if needed[0] != needed[1]:
            edits = [
                f"{sign}{name}"
                for sign, ours, theirs in zip("-+", needed, needed[::-1], strict=True)
                for name in ours
                if name not in theirs
            ]
            comparison.changes.append(
                Change(
                    "library", "changed", new.name, new.path, False, needed[0], needed[1], f"needs: {' '.join(edits)}"
                )
            )

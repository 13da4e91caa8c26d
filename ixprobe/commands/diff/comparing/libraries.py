"""How the linking facts and the device code of two libraries differ."""

import os
from collections.abc import Iterator

from ixprobe.analysis.devices import compatibility
from ixprobe.analysis.lookups.changes import Both, Change, Comparison
from ixprobe.commands.diff.comparing.matching import Pair
from ixprobe.findings.lookup import Absent
from ixprobe.report.model import Library
from ixprobe.report.reader import ReportReader


def _changed(new: Library, values: Both[list[str]], *, detail: str, breaking: bool) -> Change:
    return Change(
        kind="library",
        change="changed",
        name=new.name,
        library=new.path,
        breaking=breaking,
        old=values.old,
        new=values.new,
        detail=detail,
    )


def _architectures(libraries: Both[Library], new_report: ReportReader) -> Iterator[Change]:
    targets = libraries.map(compatibility.targets)
    if targets.old == targets.new:
        return
    devices = [target for target in targets.old if not compatibility.is_ptx(target)]
    is_lost = any(isinstance(compatibility.look_up(new_report, libraries.new, each), Absent) for each in devices)
    before, after = targets.map(lambda names: " ".join(names) or "none")
    breaking = is_lost and compatibility.containers(libraries.old) > 0
    yield _changed(libraries.new, targets, detail=f"architectures: {before} -> {after}", breaking=breaking)


def _kernels(comparison: Comparison, libraries: Both[Library]) -> None:
    sides = Both((comparison.reports.old, libraries.old), (comparison.reports.new, libraries.new))
    for (having, ours), (lacking, theirs) in sides.both_ways():
        if having.kernel_table(ours) and not lacking.kernel_table(theirs) and compatibility.containers(theirs):
            subject = f"the kernels of {theirs.name}"
            comparison.skip("elf", subject, lacking=lacking, why="their names were not read", could_break=False)
            continue
        known = {kernel.mangled for kernel in lacking.kernels(theirs)}
        for kernel in having.kernels(ours):
            if kernel.mangled not in known:
                removal = Change("kernel", "removed", kernel.name, library=ours.path, old=[kernel.mangled])
                comparison.only_in(having, removal, proof=Absent(read_whole=(theirs.path,)))


def _device_code(comparison: Comparison, libraries: Both[Library]) -> None:
    sides = zip(comparison.reports, libraries, strict=True)
    unread = [report for report, library in sides if compatibility.unread_code(report, library)]
    if not unread:
        comparison.changes += _architectures(libraries, comparison.reports.new)
        _kernels(comparison, libraries)
    elif len(unread) == 1 and any(library.device_code for library in libraries):
        subject = f"the device code of {libraries.new.name}"
        comparison.skip("elf", subject, lacking=unread[0], why="it was not read", library=libraries.new.path)


def _identity_change(new: Library, label: str, values: Both[str | None]) -> Iterator[Change]:
    if values.old != values.new:
        detail = f"{label}: {values.old or 'none'} -> {values.new or 'none'}"
        listed = values.map(lambda value: [value] if value else [])
        yield _changed(new, listed, detail=detail, breaking=bool(values.old))


def _needs(libraries: Both[Library]) -> Iterator[Change]:
    needed = libraries.map(lambda library: sorted(map(os.path.basename, library.needed)))
    if needed.old != needed.new:
        edits = [f"-{name}" for name in needed.old if name not in needed.new]
        edits += [f"+{name}" for name in needed.new if name not in needed.old]
        yield _changed(libraries.new, needed, detail=f"needs: {' '.join(edits)}", breaking=False)


def _compare_matched(comparison: Comparison, libraries: Both[Library]) -> None:
    if all(library.role != "stack" for library in libraries):
        return
    _device_code(comparison, libraries)
    if any(library.dump for library in libraries):
        return
    comparison.changes += _identity_change(libraries.new, "soname", libraries.map(lambda each: each.soname))
    comparison.changes += _identity_change(libraries.new, "machine", libraries.map(lambda each: each.machine))
    comparison.changes += _needs(libraries)


def compare(comparison: Comparison, pair: Pair) -> None:
    if pair.old and pair.new:
        _compare_matched(comparison, Both(pair.old, pair.new))
    for having, library in zip(comparison.reports, (pair.old, pair.new), strict=True):
        if library and pair.proof:
            names = [library.soname or library.name]
            removal = Change("library", "removed", library.name, library=library.path, breaking=True, old=names)
            comparison.only_in(having, removal, proof=pair.proof)

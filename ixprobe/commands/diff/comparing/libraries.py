"""Changes in a library as a whole: its presence, soname, machine, dependencies, architectures and device kernels."""

import os
from collections.abc import Iterator

from ixprobe.analysis.devices import compatibility
from ixprobe.analysis.lookups.changes import Both, Change, Comparison
from ixprobe.commands.diff.comparing.matching import Pair
from ixprobe.findings.lookup import Absent
from ixprobe.report.model import Library
from ixprobe.report.reader import ReportReader


def _library_change(new: Library, values: Both[list[str]], *, detail: str, breaking: bool) -> Change:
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


def _architecture_change(libraries: Both[Library], new_report: ReportReader) -> Iterator[Change]:
    """Yield a change if the device targets differ. It breaks if NEW has no code for a device that OLD served."""
    targets = libraries.map(compatibility.targets)
    if targets.old == targets.new:
        return
    devices = [target for target in targets.old if not compatibility.is_ptx(target)]
    is_lost = any(isinstance(compatibility.look_up(new_report, libraries.new, device), Absent) for device in devices)
    before, after = targets.map(lambda names: " ".join(names) or "none")
    breaking = is_lost and compatibility.containers(libraries.old) > 0
    yield _library_change(libraries.new, targets, detail=f"architectures: {before} -> {after}", breaking=breaking)


def _compare_kernels(comparison: Comparison, libraries: Both[Library]) -> None:
    """Record the device kernels that only one side has, unless the other side's kernel names were not read."""
    sides = Both((comparison.reports.old, libraries.old), (comparison.reports.new, libraries.new))
    for (having, library), (lacking, counterpart) in sides.both_ways():
        if (
            having.kernel_table(library)
            and not lacking.kernel_table(counterpart)
            and compatibility.containers(counterpart)
        ):
            subject = f"the kernels of {counterpart.name}"
            comparison.skip("elf", subject, lacking=lacking, why="their names were not read", could_break=False)
            continue
        known = {kernel.mangled for kernel in lacking.kernels(counterpart)}
        for kernel in having.kernels(library):
            if kernel.mangled not in known:
                removal = Change("kernel", "removed", kernel.name, library=library.path, old=[kernel.mangled])
                comparison.only_in(having, removal, proof=Absent(read_whole=(counterpart.path,)))


def _compare_device_code(comparison: Comparison, libraries: Both[Library]) -> None:
    """Compare the architectures and kernels, if the device code of both sides was read."""
    sides = zip(comparison.reports, libraries, strict=True)
    unread = [report for report, library in sides if compatibility.unread_code(report, library)]
    if not unread:
        comparison.changes += _architecture_change(libraries, comparison.reports.new)
        _compare_kernels(comparison, libraries)
    elif len(unread) == 1 and any(library.device_code for library in libraries):
        subject = f"the device code of {libraries.new.name}"
        comparison.skip("elf", subject, lacking=unread[0], why="it was not read", library=libraries.new.path)


def _header_change(new: Library, label: str, values: Both[str | None]) -> Iterator[Change]:
    """Yield a change if the soname or the machine differs. It breaks only if OLD had a value."""
    if values.old != values.new:
        detail = f"{label}: {values.old or 'none'} -> {values.new or 'none'}"
        listed = values.map(lambda value: [value] if value else [])
        yield _library_change(new, listed, detail=detail, breaking=bool(values.old))


def _dependency_change(libraries: Both[Library]) -> Iterator[Change]:
    """Yield a change that lists the DT_NEEDED entries that were dropped or added."""
    needed = libraries.map(lambda library: sorted(map(os.path.basename, library.needed)))
    if needed.old != needed.new:
        edits = [f"-{name}" for name in needed.old if name not in needed.new]
        edits += [f"+{name}" for name in needed.new if name not in needed.old]
        yield _library_change(libraries.new, needed, detail=f"needs: {' '.join(edits)}", breaking=False)


def _compare_matched(comparison: Comparison, libraries: Both[Library]) -> None:
    """Compare a library with its counterpart, unless both are only dependencies of the stack."""
    if all(library.role != "stack" for library in libraries):
        return
    _compare_device_code(comparison, libraries)
    if any(library.dump for library in libraries):  # a symbol dump has no soname, machine or dependencies
        return
    comparison.changes += _header_change(libraries.new, "soname", libraries.map(lambda library: library.soname))
    comparison.changes += _header_change(libraries.new, "machine", libraries.map(lambda library: library.machine))
    comparison.changes += _dependency_change(libraries)


def compare(comparison: Comparison, pair: Pair) -> None:
    """Record the changes in a matched pair, or the removal or addition of a library that only one side has."""
    if pair.old and pair.new:
        _compare_matched(comparison, Both(pair.old, pair.new))
    for having, library in zip(comparison.reports, (pair.old, pair.new), strict=True):
        if library and pair.proof:
            names = [library.soname or library.name]
            removal = Change("library", "removed", library.name, library=library.path, breaking=True, old=names)
            comparison.only_in(having, removal, proof=pair.proof)

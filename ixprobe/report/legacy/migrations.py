"""Upgrade a report of an earlier format in memory, as it is opened. The files on disk never change."""

import dataclasses
from collections.abc import Callable, Iterator

from ixprobe.findings.gap import Gap
from ixprobe.report import model
from ixprobe.report.reader import ReportReader

_SCAN_AGAIN = "a format 1 report does not read inside it; scan again"


def _unread_modules(report: ReportReader) -> Iterator[Gap]:
    """Yield a gap for each compiled module that was not imported, since format 1 did not read inside those."""
    imported_packages = {package.name for package in report.packages if package.imported}
    failed = {gap.subject for gap in report.gaps("import")}
    in_packages = set()
    for row in report.python_names(".so\t"):
        if row.kind != "module":
            continue
        in_packages.add(row.file)
        was_tried = row.name.partition(".")[0] in imported_packages
        has_failed = any(f"{row.name}.".startswith(f"{name}.") for name in failed)  # itself, or a package above it
        if not was_tried or has_failed:
            yield Gap("python", "compiled", row.name, f"it is compiled, and {_SCAN_AGAIN}")
    if report.index.summary.source != "files":
        return
    for library in report.libraries:  # modules that were given as files, outside any package
        if library.path not in in_packages and not library.dump:
            for name in report.module_names(library):
                yield Gap("python", "compiled", name, f"it is compiled, and {_SCAN_AGAIN}")


def _unread_ops(report: ReportReader) -> Iterator[Gap]:
    """Yield a gap for each library or package whose ops may be missing from the report.

    Format 1 knew an op for certain only from torch's registry, after the op's library was loaded.
    """
    loaded = {op.library for op in report.ops("\tlive\t")}
    for library in report.op_registrars():
        if library.path not in loaded:
            yield Gap("ops", "ops", library.path, f"it registers ops, and {_SCAN_AGAIN}")
    if not loaded:
        in_python = {op.function.partition(".")[0] for op in report.ops("\tpython\t")}
        for package in sorted(in_python - {""}):
            yield Gap("ops", "ops", package, "a format 1 report lists only some of its ops; scan again")


def _upgrade_from_format_1(report: ReportReader) -> None:
    """Add gaps for what format 1 left unread without saying so. The fields that format 2 adds all have defaults."""
    gaps = {*report.index.gaps, *_unread_modules(report), *_unread_ops(report)}
    report.index = dataclasses.replace(report.index, version=2, gaps=sorted(gaps))


# The step from each earlier format to the next.
STEPS: dict[int, Callable[[ReportReader], None]] = {1: _upgrade_from_format_1}


def migrate(report: ReportReader) -> None:
    """Apply each step from the report's format version to the current one."""
    for version in range(report.index.version, model.FORMAT_VERSION):
        STEPS[version](report)

"""Reports of earlier formats, brought up to today's as they are opened. The files on disk never change."""

import dataclasses
from collections.abc import Callable, Iterator

from ixprobe.findings.gap import Gap
from ixprobe.report import model
from ixprobe.report.reader import ReportReader

_SCAN_AGAIN = "a format 1 report does not read inside it; scan again"


def _unread_modules(report: ReportReader) -> Iterator[Gap]:
    """Compiled modules, in a package or loose among the given files."""
    imported_packages = {package.name for package in report.packages if package.imported}
    failed = {gap.subject for gap in report.gaps("import")}
    in_packages = set()
    for row in report.python_names(".so\t"):
        if row.kind != "module":
            continue
        in_packages.add(row.file)
        was_tried = row.name.partition(".")[0] in imported_packages
        if not was_tried or any(f"{row.name}.".startswith(f"{name}.") for name in failed):
            yield Gap("python", "compiled", row.name, f"it is compiled, and {_SCAN_AGAIN}")
    if report.index.summary.source != "files":
        return
    for library in report.libraries:
        if library.path not in in_packages and not library.dump:
            for name in report.module_names(library):
                yield Gap("python", "compiled", name, f"it is compiled, and {_SCAN_AGAIN}")


def _unread_ops(report: ReportReader) -> Iterator[Gap]:
    """Format 1 knew an op for certain only from torch's registry, after its library was loaded."""
    loaded = {op.library for op in report.ops("\tlive\t")}
    for library in report.op_registrars():
        if library.path not in loaded:
            yield Gap("ops", "ops", library.path, f"it registers ops, and {_SCAN_AGAIN}")
    if not loaded:
        in_python = {op.function.partition(".")[0] for op in report.ops("\tpython\t")}
        for package in sorted(in_python - {""}):
            yield Gap("ops", "ops", package, "a format 1 report lists only some of its ops; scan again")


def _from_1(report: ReportReader) -> None:
    """Format 2 only adds fields, which have defaults. But format 1 left things unread without a gap."""
    gaps = {*report.index.gaps, *_unread_modules(report), *_unread_ops(report)}
    report.index = dataclasses.replace(report.index, version=2, gaps=sorted(gaps))


# The step from each earlier format to the next.
STEPS: dict[int, Callable[[ReportReader], None]] = {1: _from_1}


def migrate(report: ReportReader) -> None:
    for version in range(report.index.version, model.FORMAT_VERSION):
        STEPS[version](report)

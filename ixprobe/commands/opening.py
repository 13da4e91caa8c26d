"""From what the user names to a report: a saved one, or a scan made on the spot."""

import os
from collections.abc import Sequence
from pathlib import Path

from ixprobe.report import store
from ixprobe.report.reader import ReportReader
from ixprobe.support.errors import InputError
from ixprobe.support.paths import AnyPath

THIS_HOST = "this host"
_LOADER_PROBES = ("host", "elf", "sdk", "devices")


def locate(report: AnyPath | None) -> Path:
    path = Path(report) if report else store.default_report()
    if path is None:
        raise InputError("no report: run `ixprobe scan` first, or name one with -r or $IXPROBE_REPORT")
    if not os.path.lexists(path):
        raise InputError(f"{path}: no such report, file or folder")
    return path


def open_any(report: AnyPath | None) -> ReportReader:
    path = locate(report)
    if store.looks_like_report(path):
        return store.open_report(path)
    from ixprobe.scanning import context, runner, source

    scanned = runner.scan_temporarily(source.of_files([path]), context.Options(), str(path))
    if not (scanned.libraries or scanned.packages or scanned.index.gaps):
        raise InputError(f"{path}: no report, and it holds no library, dump or Python package")
    return scanned


def read_files(files: Sequence[AnyPath]) -> ReportReader:
    """These libraries, with what they find beside them through $ORIGIN."""
    from ixprobe.scanning import context, runner, source

    given = source.of_files(files)
    return runner.scan_temporarily(given, context.Options(only=["elf"], loading=given.given), "the given files")


def report_or_host(
    report: AnyPath | None, python: AnyPath | None, loading: Sequence[AnyPath] = (), whole: bool = False
) -> ReportReader:
    """Without a report: this host as the loader sees it, with all that some files need; if `whole`, its Python too."""
    if report and python:
        raise InputError("a report has its own interpreter, so -r does not go with --python")
    if report:
        return open_any(report)
    from ixprobe.scanning import context, runner, source

    host = source.Source("host")
    only = (*_LOADER_PROBES, "python", "ops") if whole else _LOADER_PROBES
    options = context.Options(python=str(python) if python else None, only=only, loading=host.admit(loading))
    return runner.scan_temporarily(host, options, THIS_HOST)


def open_pair(old: AnyPath, new: AnyPath) -> tuple[ReportReader, ReportReader]:
    for path in (old, new):  # before either is scanned
        locate(path)
    return open_any(old), open_any(new)

"""From what the user names to a report: a saved one, or a scan made on the spot."""

import os
from collections.abc import Sequence
from pathlib import Path

from ixprobe.report import store
from ixprobe.report.assumptions import Assumed, assumptions
from ixprobe.report.reader import ReportReader
from ixprobe.support.arguments import optional_text
from ixprobe.support.errors import InputError
from ixprobe.support.paths import AnyPath

THIS_HOST = "this host"
_LOADER_PROBES = ("host", "elf", "sdk", "devices")
_PYTHON_PROBES = ("native", "python", "ops")


def locate(report: AnyPath | None) -> Path:
    named = report or store.default_report()
    if named is None:
        raise InputError("no report: run `ixprobe scan` first, or name one with -r or $IXPROBE_REPORT")
    if not os.path.lexists(named):
        raise InputError(f"{Path(named)}: no such report, file or folder")
    return Path(named)


def open_any(report: AnyPath | None) -> ReportReader:
    path = locate(report)
    if store.looks_like_report(path):
        return store.open_report(path)
    from ixprobe.scanning import runner, scan, source

    scanned = runner.scan_temporarily(source.of_files([path]), scan.Options(), str(path))
    if not (scanned.libraries or scanned.packages or scanned.index.gaps):
        raise InputError(f"{path}: no report, and it holds no library, dump or Python package")
    return scanned


def read_files(files: Sequence[AnyPath]) -> ReportReader:
    """These libraries, with what they find beside them through $ORIGIN."""
    from ixprobe.scanning import runner, scan, source

    given = source.of_files(files)
    return runner.scan_temporarily(given, scan.Options(only=["elf"], loading=given.given), "the given files")


def this_host(
    python: AnyPath | None, *, loading: Sequence[AnyPath] = (), with_python: bool = False, sdk: str | None = None
) -> ReportReader:
    """As the loader sees it, with all that the `loading` files need."""
    from ixprobe.scanning import runner, scan, source

    host = source.Source("host")
    only = list(_LOADER_PROBES)
    if with_python:
        only += _PYTHON_PROBES
    options = scan.Options(python=optional_text(python), sdk=sdk, only=only, loading=host.admit(loading))
    return runner.scan_temporarily(host, options, THIS_HOST)


def report_or_host(
    report: AnyPath | None, python: AnyPath | None, *, loading: Sequence[AnyPath] = (), with_python: bool = False
) -> ReportReader:
    if report and python:
        raise InputError("a report has its own interpreter, so -r does not go with --python")
    if report:
        return open_any(report)
    return this_host(python, loading=loading, with_python=with_python)


def open_pair(old: AnyPath, new: AnyPath) -> tuple[ReportReader, ReportReader]:
    for path in (old, new):  # before either is scanned
        locate(path)
    return open_any(old), open_any(new)


def assuming(report: ReportReader, platform: str | None, assume: Assumed) -> ReportReader:
    from ixprobe.analysis.python.setting import Setting

    report.assumptions = assumptions(platform, assume)
    if platform:
        Setting(report)  # a wrong name is refused, even where no chain is followed
    return report

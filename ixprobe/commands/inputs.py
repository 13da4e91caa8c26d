"""From what the user names to a report: a saved one, or a scan made on the spot."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ixprobe.report import runs, store, unpacking
from ixprobe.report.assumptions import Assumed, assumptions
from ixprobe.report.reader import INDEX_FILE, ReportReader
from ixprobe.support import paths
from ixprobe.support.arguments import listed, optional_text
from ixprobe.support.errors import InputError
from ixprobe.support.paths import AnyPath

if TYPE_CHECKING:
    from ixprobe.analysis.user_code.code import Code
    from ixprobe.scanning.scan import Focus, Options
    from ixprobe.scanning.source import Source

THIS_HOST = "this host"
_LOADER_PROBES = ("host", "elf", "sdk", "devices", "packages")
_PYTHON_PROBES = ("native", "python", "ops")


def locate(report: AnyPath | None) -> Path:
    named = report or store.default_report()
    if named is None:
        raise InputError("no report: run `ixprobe scan` first, or name one with -r or $IXPROBE_REPORT")
    if (
        not os.path.lexists(named) and "=" not in str(named) and str(named) != "-"
    ):  # MODULE=FILE is for the scan to judge
        raise InputError(f"{Path(named)}: no such report, file or folder")
    return Path(named)


def is_image(path: Path) -> bool:
    if os.path.exists(path / INDEX_FILE):
        return False
    from ixprobe.scanning.images import detection

    return detection.is_image(path)


def open_image(path: Path, options: "Options") -> ReportReader:
    from ixprobe.scanning import runner
    from ixprobe.scanning.images import selector, source

    return runner.scan_temporarily(source.of_archive(path, selector.ImageSelector()), options, str(path))


def open_any(report: AnyPath | None) -> ReportReader:
    path = locate(report)
    if runs.looks_like_run(path):
        raise InputError(f"{path} is a run, and this takes a report; `show`, `diff` and `trace --run` take runs")
    if is_image(path):
        from ixprobe.scanning.scan import Options

        return open_image(path, Options())
    if store.looks_like_report(path):
        return store.open_report(path)
    from ixprobe.scanning import given_paths, runner, scan

    scanned = runner.scan_temporarily(given_paths.of_files([path]), scan.Options(), str(path))
    if not (scanned.libraries or scanned.packages or scanned.index.gaps):
        unpacking.refuse_several(unpacking.innermost(path), str(path))
        raise InputError(f"{path}: no report, and it holds no library, dump or Python package")
    return scanned


def read_files(files: Sequence[AnyPath]) -> ReportReader:
    """These libraries, with what they find beside them through $ORIGIN."""
    from ixprobe.scanning import given_paths, runner, scan

    given = given_paths.of_files(files)
    return runner.scan_temporarily(given, scan.Options(only=["elf"], loading=given.given), "the given files")


def ops_registered_by(code: "Code", read: ReportReader) -> frozenset[str]:
    """By the user's own binaries, which `read` holds, for the Python beside them to call."""
    from ixprobe.scanning import given_paths, runner, scan

    given = [os.path.realpath(path) for path in code.binaries if path in code.with_python]
    registrars = read.op_registrars() if given else []
    if not any(paths.is_under(library.path, folder) for library in registrars for folder in given):
        return frozenset()
    options = scan.Options(only=["elf", "native", "ops"])
    return frozenset(
        op.name for op in runner.scan_temporarily(given_paths.of_files(given), options, "the given files").ops()
    )


@dataclass(frozen=True)
class HostScan:
    """How much of this host a question needs."""

    loading: Sequence[AnyPath] = ()  # files whose needs are read too
    protected: frozenset[str] = frozenset()
    with_python: bool = False
    packages: Sequence[str] = ()
    focus: "Focus | None" = None
    sdk: str | None = None


def options_for(host: "Source", python: AnyPath | None, wish: HostScan) -> "Options":
    from ixprobe.scanning import scan

    return scan.Options(
        python=optional_text(python),
        sdk=wish.sdk,
        packages=wish.packages,
        only=[*_LOADER_PROBES, *(_PYTHON_PROBES if wish.with_python else ())],
        loading=host.admit(wish.loading),
        protected=wish.protected,
        focus=wish.focus,
        with_kernels=False,
    )


def this_host(python: AnyPath | None, wish: HostScan) -> ReportReader:
    from ixprobe.scanning import runner, source

    host = source.Source("host")
    return runner.scan_temporarily(host, options_for(host, python, wish), THIS_HOST)


def report_or_host(report: AnyPath | None, python: AnyPath | None, wish: HostScan) -> ReportReader:
    if report and is_image(locate(report)):
        from ixprobe.scanning.scan import Options

        return open_image(locate(report), Options(python=optional_text(python), packages=wish.packages))
    if report and python:
        raise InputError("a report has its own interpreter, so -r does not go with --python")
    if report:
        return open_any(report)
    return this_host(python, wish)


def open_pair(old: AnyPath, new: AnyPath) -> tuple[ReportReader, ReportReader]:
    for path in (old, new):  # before either is scanned
        locate(path)
    return open_any(old), open_any(new)


def assuming(
    report: ReportReader, platform: str | None, assume: Assumed, present: str | Sequence[str] = ()
) -> ReportReader:
    from ixprobe.analysis.python.platform import Setting

    target = report.assuming(assumptions(platform, assume, listed(present)))
    if platform:
        Setting(target)  # a wrong name is refused, even where no chain is followed
    return target

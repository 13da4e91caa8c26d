"""Opening of the report that a command works on: a saved report, or a temporary scan of files, an image or a host."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ixprobe.report import runs, store, unpacking
from ixprobe.report.assumptions import Assumed, assumptions
from ixprobe.report.reader import INDEX_FILE, ReportReader
from ixprobe.support import limits, paths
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
    """Return the path of the given report, or of the default one. Raise InputError if there is no such path."""
    named = report or store.default_report()
    if named is None:
        raise InputError("no report: run `ixprobe scan` first, or name one with -r or $IXPROBE_REPORT")
    # `MODULE=FILE` and `-` (stdin) are not paths. The scan checks them.
    is_plain_path = "=" not in str(named) and str(named) != "-"
    if is_plain_path and not os.path.lexists(named):
        raise InputError(f"{Path(named)}: no such report, file or folder")
    return Path(named)


def is_image(path: Path) -> bool:
    """Tell whether the path is a container image. A report folder is ruled out before the image code is imported."""
    if os.path.exists(path / INDEX_FILE):
        return False
    from ixprobe.scanning.images import detection

    return detection.is_image(path)


def open_image(path: Path, options: "Options") -> ReportReader:
    """Scan a container image into a temporary report."""
    from ixprobe.scanning import runner
    from ixprobe.scanning.images import selector, source

    return runner.scan_temporarily(source.of_archive(path, selector.ImageSelector()), options, str(path))


def open_any(report: AnyPath | None) -> ReportReader:
    """Open a saved report, or scan the image or files at the path into a temporary one. A run file is refused."""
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
    """Scan these libraries into a temporary report, along with the dependencies that they find through $ORIGIN."""
    from ixprobe.scanning import given_paths, runner, scan

    given = given_paths.of_files(files)
    return runner.scan_temporarily(given, scan.Options(only=["elf"], loading=given.given), "the given files")


def ops_registered_by(code: "Code", read: ReportReader) -> frozenset[str]:
    """Return the torch ops that the user's own binaries register, which the Python code beside them may call.

    `read` is a report that holds those binaries. They are scanned for ops only if one of them registers any.
    """
    from ixprobe.scanning import given_paths, runner, scan

    folders = [os.path.realpath(path) for path in code.binaries if path in code.with_python]
    if not folders:
        return frozenset()
    if not any(_is_under_any(library.path, folders) for library in read.op_registrars()):
        return frozenset()
    options = scan.Options(only=["elf", "native", "ops"])
    scanned = runner.scan_temporarily(given_paths.of_files(folders), options, "the given files")
    return frozenset(op.name for op in scanned.ops())


def _is_under_any(path: str, folders: Sequence[str]) -> bool:
    return any(paths.is_under(path, folder) for folder in folders)


@dataclass(frozen=True)
class HostScan:
    """The parts of this host that a command needs to have scanned."""

    loading: Sequence[AnyPath] = ()  # files to read too, along with their dependencies
    protected: frozenset[str] = frozenset()  # the real paths of the user's code, which the scan must not run
    with_python: bool = False  # true to read Python packages and ops, as well as libraries
    with_model_libraries: bool = False  # true to read such packages as transformers too
    packages: Sequence[str] = ()  # further Python packages to read
    focus: "Focus | None" = None  # what the errors in a log mention, which narrows the scan
    sdk: str | None = None  # the SDK root to take as active
    trials: bool = False
    timeout: float = limits.CHILD_SECONDS


def options_for(host: "Source", python: AnyPath | None, extent: HostScan) -> "Options":
    """Return the options for a scan of this host that covers `extent`."""
    from ixprobe.scanning import scan

    probes = list(_LOADER_PROBES)
    if extent.with_python:
        probes += _PYTHON_PROBES
    if extent.trials:
        probes.append("trials")
    return scan.Options(
        trials=extent.trials,
        timeout=extent.timeout,
        python=optional_text(python),
        sdk=extent.sdk,
        packages=extent.packages,
        only=probes,
        loading=host.admit(extent.loading),
        protected=extent.protected,
        focus=extent.focus,
        with_model_libraries=extent.with_model_libraries,
        with_kernels=False,
    )


def this_host(python: AnyPath | None, extent: HostScan) -> ReportReader:
    """Scan the needed parts of this host into a temporary report."""
    from ixprobe.scanning import runner, source

    host = source.Source("host")
    return runner.scan_temporarily(host, options_for(host, python, extent), THIS_HOST)


def report_or_host(report: AnyPath | None, python: AnyPath | None, extent: HostScan) -> ReportReader:
    """Open the given report or image, or scan this host if none is given."""
    if report and is_image(locate(report)):
        from ixprobe.scanning.scan import Options

        return open_image(locate(report), Options(python=optional_text(python), packages=extent.packages))
    if report and python:
        raise InputError("a report has its own interpreter, so -r does not go with --python")
    if report:
        return open_any(report)
    return this_host(python, extent)


def open_pair(old: AnyPath, new: AnyPath) -> tuple[ReportReader, ReportReader]:
    """Open two reports for comparison."""
    for path in (old, new):  # report a wrong path before spending time on a scan
        locate(path)
    return open_any(old), open_any(new)


def assuming(
    report: ReportReader, platform: str | None, assume: Assumed, present: str | Sequence[str] = ()
) -> ReportReader:
    """Return the report with the user's --platform, --assume and --assume-present applied."""
    from ixprobe.analysis.python.platform import Setting

    target = report.assuming(assumptions(platform, assume, listed(present)))
    if platform:
        Setting(target)  # raises for an unknown platform, even in a command that would never use it
    return target

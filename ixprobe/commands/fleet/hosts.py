"""Finding and opening the reports that the arguments name, and naming the host of each."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from ixprobe.commands import inputs
from ixprobe.findings.gap import Gap
from ixprobe.report import store
from ixprobe.report.reader import INDEX_FILE, ReportReader
from ixprobe.support.errors import InputError
from ixprobe.support.paths import AnyPath
from ixprobe.support.text import user_text

_FAILED_HOSTS = "failed.txt"
_ARCHIVE_SUFFIX = re.compile(r"\.(tar(\.(gz|zst|xz|bz2))?|tgz|zip)$", re.IGNORECASE)


def _is_one_report(path: Path) -> bool:
    """Tell whether a path stands for one host, and is not a folder of reports."""
    return not path.is_dir() or store.is_itself_a_report(path) or inputs.is_image(path)


def _reports_in_folder(folder: Path) -> Iterator[Path]:
    """Yield the folders and archives in a folder. Hidden entries and other files, such as notes, are skipped."""
    for path in sorted(folder.iterdir()):
        if not path.name.startswith(".") and (path.is_dir() or _ARCHIVE_SUFFIX.search(path.name)):
            yield path


def _host_name(path: Path) -> str:
    """Name a host after its report's folder or archive, without the archive's suffix."""
    report = Path(os.path.abspath(path))
    if report.name == INDEX_FILE:
        report = report.parent
    return _ARCHIVE_SUFFIX.sub("", report.name)


def named(given: Sequence[AnyPath]) -> dict[str, Path]:
    """Return the reports at these paths, by host name. Reports that would share a name go by their paths instead."""
    reports: dict[str, Path] = {}  # by absolute path, so that a report that is named twice counts once
    for path in map(Path, given):
        if path.name == _FAILED_HOSTS:  # as `fleet/*` names it
            continue
        if _is_one_report(path):
            reports.setdefault(os.path.abspath(path), path)
            continue
        for report in _reports_in_folder(path):
            reports.setdefault(os.path.abspath(report), report)
    if not reports:
        raise InputError("no report was named, or is in these folders; make one on each host with `scan --brief`")
    name_counts = Counter(map(_host_name, reports.values()))
    by_host = {}
    for path in reports.values():
        name = _host_name(path)
        if name_counts[name] > 1:
            name = str(path)
        by_host[name] = path
    return by_host


def open_host(path: Path) -> ReportReader:
    """Open one host's report. A container image is scanned, with checksums for its libraries."""
    if not path.exists():
        raise InputError(f"{path}: no such report")
    if inputs.is_image(path):
        from ixprobe.scanning.scan import Options

        return inputs.open_image(path, Options(checksums=True))
    if not store.looks_like_report(path):
        raise InputError(f"{path}: not a report")
    return store.open_report(path)


def without_report(given: Sequence[AnyPath], reports: Collection[str]) -> list[Gap]:
    """Return a gap for each host that the playbook lists in a folder's failed.txt, unless it has a report by now."""
    gaps = []
    named_files = (path if path.name == _FAILED_HOSTS else path / _FAILED_HOSTS for path in map(Path, given))
    for failed in filter(Path.is_file, dict.fromkeys(named_files)):
        for line in user_text(failed.open("rb"), str(failed)).splitlines():
            host, _, why = line.strip().partition(": ")
            if host and host not in reports:
                gaps.append(Gap("fleet", "fact", host, f"it gave no report: {why}".rstrip(": ")))
    return gaps

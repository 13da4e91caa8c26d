"""The reports that the user means, and the name of the host behind each."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from ixprobe.commands import inputs
from ixprobe.report import store
from ixprobe.report.reader import INDEX_FILE, ReportReader
from ixprobe.support.errors import InputError
from ixprobe.support.paths import AnyPath

_SUFFIX = re.compile(r"\.(tar(\.(gz|zst|xz|bz2))?|tgz|zip)$", re.IGNORECASE)


def _is_one_report(path: Path) -> bool:
    return not path.is_dir() or store.is_itself_a_report(path) or inputs.is_image(path)


def _in_folder(folder: Path) -> Iterator[Path]:
    """Notes and lists may lie beside the reports."""
    for path in sorted(folder.iterdir()):
        if not path.name.startswith(".") and (path.is_dir() or _SUFFIX.search(path.name)):
            yield path


def _host_name(path: Path) -> str:
    whole = Path(os.path.abspath(path))
    return _SUFFIX.sub("", whole.parent.name if whole.name == INDEX_FILE else whole.name)


def named(given: Sequence[AnyPath]) -> dict[str, Path]:
    """Reports of one name in several folders go by their paths."""
    found: dict[str, Path] = {}
    for path in map(Path, given):
        for report in [path] if _is_one_report(path) else _in_folder(path):
            found.setdefault(os.path.abspath(report), report)
    if not found:
        raise InputError("no report was named, or is in these folders; make one on each host with `scan --brief`")
    uses = Counter(map(_host_name, found.values()))
    return {_host_name(path) if uses[_host_name(path)] == 1 else str(path): path for path in found.values()}


def open_host(path: Path) -> ReportReader:
    if not path.exists():
        raise InputError(f"{path}: no such report")
    if inputs.is_image(path):
        from ixprobe.scanning.scan import Options

        return inputs.open_image(path, Options(checksums=True))
    if not store.looks_like_report(path):
        raise InputError(f"{path}: not a report")
    return store.open_report(path)

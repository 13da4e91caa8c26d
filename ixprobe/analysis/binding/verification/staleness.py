"""Tell whether a stored result still describes a candidate: the same definition, files, device and torch."""

import functools
import hashlib
import os
import zlib

from ixprobe.analysis.binding.manifest import Manifest
from ixprobe.analysis.binding.verification.plan import PlannedCandidate
from ixprobe.analysis.packages.inventory import Inventory
from ixprobe.analysis.packages.pip import public_part
from ixprobe.formats.elf.layout import MAGIC, BadElf, Layout
from ixprobe.report import model
from ixprobe.report.reader import ReportReader
from ixprobe.report.verifications import FAILURES, CandidateResult, DeviceUsed
from ixprobe.support import limits

_BUILD_ID, _CHECKSUM, _TEXT = "build-id ", "checksum ", "sha256 "


def fingerprint(path: str) -> str | None:
    """Return what identifies a file's content, in a form that a report has too. None if it cannot be read."""
    try:
        status = os.stat(path)
        return _fingerprint(path, (status.st_ino, status.st_size, status.st_ctime_ns))
    except (OSError, BadElf):
        return None


@functools.lru_cache(maxsize=4096)
def _fingerprint(path: str, state: object) -> str:
    with open(path, "rb") as file:
        if file.read(len(MAGIC)) != MAGIC:
            file.seek(0)
            return _TEXT + hashlib.sha256(file.read().replace(b"\r\n", b"\n")).hexdigest()[:16]
        build_id = Layout(file).build_id()
        if build_id:
            return _BUILD_ID + build_id
        file.seek(0)
        crc = 0
        while chunk := file.read(limits.MIB):
            crc = zlib.crc32(chunk, crc)
        return f"{_CHECKSUM}{file.tell()}:{crc:08x}"


def _in_report(library: model.Library) -> str | None:
    if library.build_id:
        return _BUILD_ID + library.build_id
    return library.checksum and _CHECKSUM + library.checksum


def _files_that_count(result: CandidateResult, planned: PlannedCandidate, manifest: Manifest) -> dict[str, str]:
    """Return the fingerprints that a result depends on.

    A symbol's failure outlives the built target, which `build` then compiles with the next symbol in its place.
    """
    if planned.candidate.kind != "symbol" or result.status not in FAILURES:
        return result.files
    built = {f"{target.name}.so" for target in manifest.targets}
    return {path: recorded for path, recorded in result.files.items() if os.path.basename(path) not in built}


def _changed_file(files: dict[str, str], report: ReportReader, folder: str) -> str | None:
    """Hold each file against the report's library of that name, and against the file on this machine."""
    for path, recorded in files.items():
        namesakes = {_in_report(library) for library in report.libraries if library.name == os.path.basename(path)}
        if namesakes - {None} and recorded not in namesakes:
            return path
        here = fingerprint(os.path.join(folder, path))  # the project's own files are relative to the manifest
        if here != recorded and (here is not None or not os.path.isabs(path)):
            return path
    return None


def _is_same_version(in_metadata: str, at_run_time: str) -> bool:
    """Compare versions of torch. Some builds have their +suffix in only one of the two places."""
    return in_metadata in (at_run_time, public_part(at_run_time)) or public_part(in_metadata) == at_run_time


def _other_stack(device: DeviceUsed, report: ReportReader) -> str | None:
    torch = Inventory.of(report).torch
    if torch and not _is_same_version(torch.version, device.torch):
        return f"it ran with torch {device.torch}, and the report has {torch.version}"
    devices = report.section(model.Devices)
    names = {card.name for card in devices.devices if card.name} if devices else set()
    if names and not any(name in device.model or device.model in name for name in names):
        return f"it ran on {device.model}, and the report has {min(names)}"
    return None


def why_stale(
    result: CandidateResult,
    device: DeviceUsed | None,
    planned: PlannedCandidate,
    report: ReportReader,
    manifest: Manifest,
) -> str | None:
    """Return why a result cannot be used with this manifest and report; None if it can."""
    if result.definition != planned.definition:
        return "its entry, its operation or its cases have changed"
    changed = _changed_file(_files_that_count(result, planned, manifest), report, str(manifest.path.parent))
    if changed:
        return f"{changed} has changed"
    return _other_stack(device, report) if device else None

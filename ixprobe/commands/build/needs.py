"""Whether the stack has what a target needs, before anything is compiled."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ixprobe import profiles
from ixprobe.analysis.binding.manifest import Manifest, Target
from ixprobe.analysis.binding.result import Bindings
from ixprobe.report import model
from ixprobe.report.reader import ReportReader
from ixprobe.support import paths
from ixprobe.support.errors import InputError
from ixprobe.support.text import did_you_mean


@dataclass(frozen=True)
class Lack:
    status: Literal["failed", "unknown"]
    reason: str


def is_device_source(path: Path) -> bool:
    return path.suffix == profiles.tensor_library().building.device_suffix


def _goes_by(path: str, name: str) -> bool:
    return bool({name, f"lib{name}"} & {os.path.basename(path), paths.module_stem(path)})


def library_named(report: ReportReader, name: str) -> model.Library | None:
    named = (each for each in report.libraries if _goes_by(each.path, name))
    return min(named, key=lambda each: each.role != "stack", default=None)


def _absent_source(target: Target) -> str | None:
    for source in target.sources:
        if source.optional or source.path.is_file():
            continue
        beside = [each.name for each in source.path.parent.glob("*")]
        hint = did_you_mean(source.path.name, beside) or "; add it, or mark it `optional: true`"
        return f"{source.where}: the source {source.path} does not exist{hint}"
    return None


def check_manifest(manifest: Manifest) -> None:
    """Before anything slow is done. An optional target without its sources is skipped later."""
    if not manifest.targets:
        raise InputError(f"{manifest.path}: it has no targets to build; `ixprobe bind` writes the bindings alone")
    for target in manifest.targets:
        absent = _absent_source(target)
        if absent and not target.optional:
            raise InputError(absent)


def _was_sought(report: ReportReader, need: str) -> bool:
    """Whether the scan would have found this need if the host had it."""
    if need.lower() == "device":
        devices = report.section(model.Devices)
        return devices is not None and devices.count.value == 0
    if need.lower() in ("cutlass", "compiler"):
        sdk = report.section(model.Sdk)
        if sdk and sdk.root.value:
            return sdk.stack is not None  # only a profile says where in a root to look
        return sdk is not None and report.index.summary.source != "files"
    return not report.not_run("elf") and not any(_goes_by(gap.subject, need) for gap in report.gaps("library"))


def _lacks(target: Target, bindings: Bindings, report: ReportReader) -> Iterator[Lack]:
    build = bindings.build
    present = {"cutlass": build.cutlass, "compiler": build.compiler, "device": build.architectures}
    for need in target.needs:
        if present.get(need.lower(), library_named(report, need)):
            continue
        if _was_sought(report, need):
            yield Lack("failed", f"it needs {need}, which was not found")
        else:
            yield Lack("unknown", f"it needs {need}, which the report does not cover")
    for name in target.kernels:
        binding = bindings.kernels[name]
        if binding.severity == "error":
            yield Lack("failed", f"its kernel {name} is {binding.status}")
        elif binding.severity == "unknown":
            yield Lack("unknown", f"its kernel {name} is {binding.status}")
    if not build.compiler and any(is_device_source(each.path) and not each.optional for each in target.sources):
        if _was_sought(report, "compiler"):
            yield Lack("failed", "it has device code, and no device compiler was found")
        else:
            yield Lack("unknown", "it has device code, and the report does not cover a device compiler")
    absent = _absent_source(target)
    if absent:
        yield Lack("failed", absent)


def first_lack(target: Target, bindings: Bindings, report: ReportReader) -> Lack | None:
    """A certain one comes before one that the report cannot tell."""
    return min(_lacks(target, bindings, report), key=lambda lack: lack.status == "unknown", default=None)

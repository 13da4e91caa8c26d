"""Checks that a target's sources, libraries, kernels and tools exist, made before anything is compiled."""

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
    """A need of a target that is not met: `failed` if that is certain, `unknown` if the report cannot tell."""

    status: Literal["failed", "unknown"]
    reason: str


def is_device_source(path: Path) -> bool:
    """Tell whether a source file holds device code, by its suffix."""
    return path.suffix == profiles.tensor_library().building.device_suffix


def _has_name(path: str, name: str) -> bool:
    """Tell whether a library's file name or its part before the first dot is `name`, with or without `lib`."""
    return bool({name, f"lib{name}"} & {os.path.basename(path), paths.module_stem(path)})


def library_named(report: ReportReader, name: str) -> model.Library | None:
    """Return the report's library of this name, or None. A library of the stack is preferred to a dependency."""
    matching = (library for library in report.libraries if _has_name(library.path, name))
    return min(matching, key=lambda library: library.role != "stack", default=None)


def _missing_source_message(target: Target) -> str | None:
    """Return the error message for the first required source file that does not exist, or None."""
    for source in target.sources:
        if source.optional or source.path.is_file():
            continue
        siblings = [path.name for path in source.path.parent.glob("*")]
        hint = did_you_mean(source.path.name, siblings) or "; add it, or mark it `optional: true`"
        return f"{source.where}: the source {source.path} does not exist{hint}"
    return None


def check_manifest(manifest: Manifest) -> None:
    """Raise an InputError if the manifest has no targets, or a required target lacks a source file.

    This runs before any slow work. An optional target without its sources is skipped later.
    """
    if not manifest.targets:
        raise InputError(f"{manifest.path}: it has no targets to build; `ixprobe bind` writes the bindings alone")
    for target in manifest.targets:
        message = _missing_source_message(target)
        if message and not target.optional:
            raise InputError(message)


def _would_have_been_found(report: ReportReader, need: str) -> bool:
    """Tell whether the scan would have found this need if the host had it."""
    if need.lower() == "device":
        devices = report.section(model.Devices)
        return devices is not None and devices.count.value == 0
    if need.lower() in ("cutlass", "compiler"):
        sdk = report.section(model.Sdk)
        if sdk and sdk.root.value:
            return sdk.stack is not None  # only a profile says where in a root to look
        return sdk is not None and report.index.summary.source != "files"
    return not report.not_run("elf") and not any(_has_name(gap.subject, need) for gap in report.gaps("library"))


def _unmet_needs(target: Target, bindings: Bindings, report: ReportReader) -> Iterator[Lack]:
    """Yield each thing that a target needs and lacks: its stated needs, kernels, device compiler and sources."""
    build = bindings.build
    present = {"cutlass": build.cutlass, "compiler": build.compiler, "device": build.architectures}
    for need in target.needs:
        if present.get(need.lower(), library_named(report, need)):
            continue
        if _would_have_been_found(report, need):
            yield Lack("failed", f"it needs {need}, which was not found")
        else:
            yield Lack("unknown", f"it needs {need}, which the report does not cover")
    for name in target.kernels:
        binding = bindings.kernels[name]
        if binding.severity == "error":
            yield Lack("failed", f"its kernel {name} is {binding.status}")
        elif binding.severity == "unknown":
            yield Lack("unknown", f"its kernel {name} is {binding.status}")
    required_sources = (source.path for source in target.sources if not source.optional)
    if not build.compiler and any(map(is_device_source, required_sources)):
        if _would_have_been_found(report, "compiler"):
            yield Lack("failed", "it has device code, and no device compiler was found")
        else:
            yield Lack("unknown", "it has device code, and the report does not cover a device compiler")
    message = _missing_source_message(target)
    if message:
        yield Lack("failed", message)


def first_lack(target: Target, bindings: Bindings, report: ReportReader) -> Lack | None:
    """Return the target's first unmet need, or None. A certain one is preferred to one that is unknown."""
    return min(_unmet_needs(target, bindings, report), key=lambda lack: lack.status == "unknown", default=None)

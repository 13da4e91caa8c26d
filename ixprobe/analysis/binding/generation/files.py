"""Produce bindings.py and the plug-in for a manifest."""

import os
from dataclasses import dataclass
from pathlib import Path

from ixprobe.analysis.binding.generation import module, serving
from ixprobe.analysis.binding.generation.plugin import Plugin
from ixprobe.analysis.binding.manifest import Manifest
from ixprobe.analysis.binding.selection import Chooser
from ixprobe.analysis.binding.verification.plan import PlannedKernel
from ixprobe.analysis.packages.inventory import Inventory
from ixprobe.report.reader import ReportReader
from ixprobe.support.errors import InputError

PLUGIN_FOLDER = "plugin"


@dataclass(frozen=True)
class Generated:
    files: dict[str, bytes]  # by their paths in the folder of the bindings
    warnings: list[str]


def _require_operations(planned: list[PlannedKernel]) -> None:
    for kernel in planned:
        if kernel.kernel.replaces and kernel.operation is None:
            raise InputError(f"{kernel.kernel.places['replaces']}: a kernel needs an `operation` to replace a name")


def generate(
    manifest: Manifest, planned: list[PlannedKernel], report: ReportReader, chooser: Chooser, folder: Path, notice: str
) -> Generated:
    """Return the Python files for the bindings in `folder`. Each that is ours opens with the notice."""
    _require_operations(planned)
    kernels = [serving.serve(kernel, chooser) for kernel in planned if kernel.operation]
    warnings = []
    for served in kernels:
        if served.kernel.replaces or any(candidate.call for candidate in served.kernel.candidates):
            warnings += [f"{served.kernel.name}: in bindings.py, {reason}" for reason in served.passed_over]

    def locate(path: str | Path) -> str:
        return os.path.relpath(os.path.realpath(path), os.path.realpath(folder))

    built_folder = locate(manifest.built_folder) if manifest.targets else None
    files = {"bindings.py": module.source_of(kernels, locate, built_folder, notice).encode()}
    replacing = [served for served in kernels if served.kernel.replaces]
    if replacing:
        plugin = Plugin(replacing, manifest, chooser.prover.graph, Inventory.of(report))
        files |= {f"{PLUGIN_FOLDER}/{path}": content for path, content in plugin.files(notice).items()}
        warnings += plugin.warnings
    return Generated(files, warnings)

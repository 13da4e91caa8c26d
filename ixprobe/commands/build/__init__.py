"""Bind, compile and check."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from ixprobe.support.paths import AnyPath

if TYPE_CHECKING:
    from ixprobe.analysis.loader.verdict import FileVerdict
    from ixprobe.commands.build.building import Built


def build(
    manifest: AnyPath,
    *,
    report: AnyPath | None = None,
    output: AnyPath | None = None,
    python: AnyPath | None = None,
    progress: Callable[[str], None] = lambda step: None,
) -> Built:
    """Bind, compile each target in the stack's interpreter, and keep those that will load."""
    from ixprobe.analysis.binding import outputs
    from ixprobe.analysis.binding.choosing import bind_manifest
    from ixprobe.analysis.binding.manifest import read_manifest
    from ixprobe.commands import check as checking
    from ixprobe.commands import opening
    from ixprobe.commands.build import building

    wanted = read_manifest(Path(manifest))
    building.check_manifest(wanted)
    folder = Path(output) if output else wanted.path.parent / "prebuilt"
    progress("binding")
    world = opening.report_or_host(report, None if report else python, whole=wanted.needs_python)
    interpreter = building.interpreter(world, python)
    bindings = outputs.settle(bind_manifest(wanted, world), wanted, folder, check=False)

    def verdict(file: str) -> FileVerdict:
        return checking.check(file, report=report, python=None if report else python).files[0]

    builder = building.Builder(bindings, world, interpreter, verdict)
    return building.build_all(wanted, bindings, builder, folder, lambda name: progress(f"building {name}"))

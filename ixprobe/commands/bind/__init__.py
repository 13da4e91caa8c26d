"""The `bind` command: which implementation of each kernel can my build use?

`bind` reads a manifest and opens a report. `analysis.binding` does the work: it chooses a candidate for each
kernel, and writes the generated files. `cli` holds the flags, and `view` the text output.
"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from ixprobe.support.paths import AnyPath

if TYPE_CHECKING:
    from ixprobe.analysis.binding.result import Bindings
    from ixprobe.report.assumptions import Assumed


def bind(
    manifest: AnyPath,
    *,
    report: AnyPath | None = None,
    output: AnyPath | None = None,
    check: bool = False,
    platform: str | None = None,
    assume: Assumed = (),
) -> Bindings:
    """Choose an implementation for each kernel in the manifest, and write the bindings.

    With `check`, nothing is written, and files that are out of date are a failure.
    """
    from ixprobe.analysis.binding import outputs
    from ixprobe.analysis.binding.bindings import bind_manifest
    from ixprobe.analysis.binding.generation import files
    from ixprobe.analysis.binding.manifest import read_manifest
    from ixprobe.analysis.binding.selection import Chooser
    from ixprobe.analysis.binding.verification import plan, ranking
    from ixprobe.commands import inputs

    parsed = read_manifest(Path(manifest))
    planned = plan.plan_manifest(parsed)
    folder = Path(output) if output else parsed.path.parent / "bindings"
    opened = inputs.assuming(inputs.open_any(report), platform, assume)
    chooser = Chooser(opened, ranking.read_evidence(parsed, opened))
    bindings = bind_manifest(parsed, opened, chooser)
    python = files.generate(parsed, list(planned.values()), opened, chooser, folder, outputs.NOTICE)
    return outputs.settle(bindings, parsed, folder, check, python)

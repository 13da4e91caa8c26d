"""Which kernels can my build use?"""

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
    """Choose each kernel, and write the bindings. With `check`, nothing is written and stale files are a failure."""
    from ixprobe.analysis.binding import outputs
    from ixprobe.analysis.binding.bindings import bind_manifest
    from ixprobe.analysis.binding.manifest import read_manifest
    from ixprobe.commands import inputs

    wanted = read_manifest(Path(manifest))
    folder = Path(output) if output else wanted.path.parent / "bindings"
    opened = inputs.assuming(inputs.open_any(report), platform, assume)
    return outputs.settle(bind_manifest(wanted, opened), wanted, folder, check)

"""Where does this function end up?"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from ixprobe.support.paths import AnyPath

if TYPE_CHECKING:
    from ixprobe.commands.trace.question import Trace
    from ixprobe.report.assumptions import Assumed


def trace(
    name: str,
    *,
    report: AnyPath | None = None,
    everything: bool = False,
    source: bool = False,
    to: str | None = None,
    platform: str | None = None,
    assume: Assumed = (),
    run: AnyPath | None = None,
) -> Trace:
    """Where a function, class or module ends up. `everything` keeps the branches of `tree` that reach no kernel."""
    from ixprobe.commands import inputs
    from ixprobe.commands.trace.question import follow
    from ixprobe.commands.trace.with_run import held_against
    from ixprobe.report import runs

    recorded = runs.read(Path(run)) if run else None
    opened = inputs.assuming(inputs.open_any(report), platform, assume)
    traced = follow(opened, name, everything=everything, with_source=source, to=to)
    return held_against(traced, recorded, add_ends=to is None) if recorded else traced

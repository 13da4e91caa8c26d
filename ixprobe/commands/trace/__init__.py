"""The `trace` command: where does this function end up?

`question` resolves the name, follows its calls with `analysis.python`, and builds the result. An "end" or "leaf" is
where a call chain stops, such as a native kernel or a missing name. A "way" is the call path that leads to one.
With --run, `with_run` marks what a recorded run really called. `screen` fits the result on one screen, and `view`
gives the whole call tree, as text or as a Mermaid chart. `cli` holds the flags.
"""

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
    """Follow the calls of a function, class or module to the kernels and other ends that they reach.

    `everything` keeps the branches of the result's `tree` that reach no kernel. `source` adds the source text of
    the functions. `to` is a glob that selects ends. `run` is a run file, from which the calls that ran are marked.
    """
    from ixprobe.commands import inputs
    from ixprobe.commands.trace.question import follow
    from ixprobe.commands.trace.with_run import mark_what_ran
    from ixprobe.report import runs

    recorded = runs.read(Path(run)) if run else None
    opened = inputs.assuming(inputs.open_any(report), platform, assume)
    traced = follow(opened, name, everything=everything, with_source=source, to=to)
    if recorded:
        return mark_what_ran(traced, recorded, add_ends=to is None)
    return traced

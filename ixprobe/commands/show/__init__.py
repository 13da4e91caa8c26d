"""The `show` command: what is in this report?

`question` collects an overview from the sections of a report; `scan` returns the same overview. `view` turns it
into blocks for the terminal, Markdown or HTML, and `cli` holds the flags. For a run file, `show` uses the summary
and view of the `record` command.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from ixprobe.support.paths import AnyPath

if TYPE_CHECKING:
    from ixprobe.commands.record.summary import RunOverview
    from ixprobe.commands.show.question import Overview
    from ixprobe.report.assumptions import Assumed


def show(report: AnyPath | None = None, *, platform: str | None = None, assume: Assumed = ()) -> Overview | RunOverview:
    """Return an overview of a report or a run file."""
    from ixprobe.commands import inputs
    from ixprobe.report import runs

    path = inputs.locate(report)
    if runs.looks_like_run(path):
        from ixprobe.commands.record import summary

        return summary.overview(runs.read(path), str(path))

    from ixprobe.commands.show.question import overview

    return overview(inputs.assuming(inputs.open_any(path), platform, assume))

"""What is in this report?"""

from __future__ import annotations

from typing import TYPE_CHECKING

from ixprobe.support.paths import AnyPath

if TYPE_CHECKING:
    from ixprobe.commands.show.question import Overview
    from ixprobe.report.assumptions import Assumed


def show(report: AnyPath | None = None, *, platform: str | None = None, assume: Assumed = ()) -> Overview:
    """What a report holds, in brief."""
    from ixprobe.commands import opening
    from ixprobe.commands.show.question import overview

    return overview(opening.assuming(opening.open_any(report), platform, assume))

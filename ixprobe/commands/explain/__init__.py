"""Why did this error happen?"""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from ixprobe.support.paths import AnyPath, is_shared_object_name

if TYPE_CHECKING:
    from ixprobe.commands.explain.question import Explained
    from ixprobe.report.assumptions import Assumed


def explain(
    text: str,
    *,
    report: AnyPath | None = None,
    python: AnyPath | None = None,
    platform: str | None = None,
    assume: Assumed = (),
) -> Explained:
    """The causes of the errors in a message or a log: on this host, or on a report's."""
    from ixprobe.commands import opening
    from ixprobe.commands.explain.question import explain_errors, is_about_python
    from ixprobe.formats.logs import pick_errors

    logged = pick_errors(text)
    named = {path for error in logged for path in (error.file, error.needer, error.name)}
    at_hand = sorted(
        path for path in named if os.path.isabs(path) and is_shared_object_name(path) and os.path.isfile(path)
    )
    with_python = any(map(is_about_python, logged))
    world = opening.report_or_host(report, python, loading=at_hand, with_python=with_python)
    return explain_errors(opening.assuming(world, platform, assume), logged)

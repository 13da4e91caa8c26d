"""The `explain` command: why did this error happen?

`explain` picks the errors that it knows out of a message or log. It then opens a report, or scans the parts of this
host that those errors mention. `question` finds their root causes with `analysis.log_errors`, and builds the result.
`trials` does the same for the trials of `doctor` that failed. `cli` holds the flags, reads a log from stdin, and prints
the problems.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ixprobe.support.paths import AnyPath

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
    assume_present: str | Sequence[str] = (),
    ignore: AnyPath | None = None,
) -> Explained:
    """Find the causes of the errors in a message or log, on this host or on a report's."""
    from ixprobe.analysis.log_errors import log_reader
    from ixprobe.commands import ignore_file, inputs
    from ixprobe.commands.explain.question import explain_errors, extent_for, no_known_error

    rules = ignore_file.read_rules(ignore)
    log = log_reader.read(text)
    if not log.errors:
        raise no_known_error(log.skipped)
    scanned = inputs.report_or_host(report, python, extent_for(log))
    target = inputs.assuming(scanned, platform, assume, assume_present)
    return explain_errors(target, log, rules)

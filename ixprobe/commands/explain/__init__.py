"""Why did this error happen?"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ixprobe.support.paths import AnyPath

if TYPE_CHECKING:
    from ixprobe.commands.explain.question import Explained
    from ixprobe.report.assumptions import Assumed
    from ixprobe.report.reader import ReportReader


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
    """The causes of the errors in a message or a log: on this host, or on a report's."""
    from ixprobe.analysis.explaining import reading
    from ixprobe.commands import ignoring, opening, remembering
    from ixprobe.commands.explain.question import Explained, explain_errors, nothing_of_ours

    rules, log = ignoring.read_rules(ignore), reading.read(text)
    if not log.errors:
        raise nothing_of_ours(log.skipped)
    wish = opening.HostScan(
        loading=reading.libraries_at_hand(log),
        with_python=any(map(reading.is_about_python, log.errors)),
        focus=reading.focus_of(log),
    )

    def answer(world: ReportReader) -> Explained:
        return explain_errors(opening.assuming(world, platform, assume, assume_present), log, rules)

    if report:
        return answer(opening.report_or_host(report, python, wish))
    question = ("explain", text, platform, assume, assume_present, rules)
    return remembering.about_this_host(Explained, question, python, wish, answer)

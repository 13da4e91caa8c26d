"""The same scan of this host gets the same answer, which takes half a minute to work out on a large stack."""

from collections.abc import Sequence
from dataclasses import replace

from ixprobe.commands import ignoring
from ixprobe.commands.doctor import question
from ixprobe.commands.doctor.result import Examined
from ixprobe.report.reader import ReportReader
from ixprobe.scanning import cache
from ixprobe.support.records import plain, typed


def examine(report: ReportReader, requested: Sequence[str], rules: Sequence[ignoring.Rule]) -> Examined:
    def work_out() -> list[object]:
        result = question.examine(report, requested, rules)
        return [plain(result), result._headline]

    answer, headline = cache.remembered(("doctor", report.content_key(), requested, rules), work_out)
    return replace(typed(Examined, answer, "the cache"), _headline=headline, _interpreter=report.interpreter())

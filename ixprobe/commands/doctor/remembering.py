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
    kept, key = cache.of_user(), ("doctor", report.content_key(), requested, rules)
    entry = kept.get(key) if kept else None
    if entry:
        answer, headline = entry.data
        return replace(typed(Examined, answer, "the cache"), _headline=headline, _interpreter=report.interpreter())
    result = question.examine(report, requested, rules)
    if kept:
        kept.put(key, cache.Entry([plain(result), result._headline], blobs=[]))
        kept.trim()
    return result

"""An answer about this host, given again while nothing that it rests on has changed."""

import contextlib
import json
import os
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

from ixprobe.commands import inputs
from ixprobe.report.reader import ReportReader
from ixprobe.scanning import cache, runner, source
from ixprobe.scanning.looks import Looks
from ixprobe.scanning.scan import Options
from ixprobe.support import limits
from ixprobe.support.errors import InputError
from ixprobe.support.paths import AnyPath
from ixprobe.support.records import typed

Answer = TypeVar("Answer", bound=Any)

# These ask programs and the driver, whose answers no file tells, so they are run each time.
_ASKING_PROBES = ("host", "devices")
_SHELLS_OWN = ("_", "OLDPWD", "SHLVL")


def _key(question: object, options: Options) -> str:
    environment = sorted(pair for pair in os.environ.items() if pair[0] not in _SHELLS_OWN)
    scanned = [options.python, options.sdk, options.packages, options.only, options.loading, options.focus]
    return json.dumps([ascii(question), scanned, environment, os.getcwd(), os.getgroups()], default=cache.as_json)


def _asked(report: ReportReader) -> list[str | None]:
    return [report.index.files.get(f"{probe}.yaml") for probe in _ASKING_PROBES]


def _recalled(kind: type[Answer], entry: cache.Entry, options: Options) -> Answer | None:
    is_recent = 0 <= time.time() - entry.data["at"] < limits.ANSWER_KEPT_SECONDS
    if not is_recent or not Looks(entry.data["looks"]).still_hold():
        return None
    now = runner.scan_temporarily(source.Source("host"), replace(options, only=_ASKING_PROBES), inputs.THIS_HOST)
    if _asked(now) != entry.data["asked"]:
        return None
    with contextlib.suppress(InputError):
        return replace(typed(kind, entry.data["answer"], "the cache"), _is_remembered=True)
    return None


def _is_all_watched(looks: Looks, report: ReportReader) -> bool:
    """Where the loader sought a refused library's needs is known only if the scan followed those too."""
    return looks.are_repeatable and looks.refused <= {library.path for library in report.libraries}


def about_this_host(
    kind: type[Answer],
    question: object,
    python: AnyPath | None,
    wish: inputs.HostScan,
    work_out: Callable[[ReportReader], Answer],
) -> Answer:
    """`question` is all that `work_out` depends on, besides the report."""
    host, started = source.Source("host"), time.time()
    options, kept = inputs.options_for(host, python, wish), cache.of_user()
    key = _key(question, options)
    if kept is None:  # whoever doubts an answer asks without the cache, and must not get it again afterwards
        cache.forget(key)
    entry = kept.get(key) if kept else None
    recalled = _recalled(kind, entry, options) if entry else None
    if recalled:
        host.close()
        return recalled
    report = runner.scan_temporarily(host, options, inputs.THIS_HOST)
    answer = work_out(report)
    # What is quickly found out anew is not worth the least risk of a stale answer.
    was_slow = time.time() - started > limits.ANSWER_KEPT_FROM_SECONDS
    if kept and _is_all_watched(host.looks, report) and (was_slow or entry):
        data = {"at": started, "looks": host.looks.states, "asked": _asked(report), "answer": answer}
        kept.put(key, cache.Entry(data, blobs=[]))
        kept.trim()
    return answer

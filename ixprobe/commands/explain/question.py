"""Why did this error happen?"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ixprobe.analysis.log_errors.explainer import Explainer
from ixprobe.analysis.log_errors.log_reader import MOST_ERRORS, is_about_python
from ixprobe.analysis.python.graph import Graph
from ixprobe.analysis.root_causes import reporting
from ixprobe.commands import ignore_file
from ixprobe.findings.gap import Gap
from ixprobe.findings.problem import Problem
from ixprobe.findings.verdict import decide
from ixprobe.formats.logs import Log, LoggedError
from ixprobe.report.model import Fact
from ixprobe.report.reader import ReportReader
from ixprobe.support.errors import InputError
from ixprobe.support.text import joined

# The kinds of `errors[]` that programs know under another name.
_RELEASED_KINDS = {("driver", "no-code"): ("device", None)}


@dataclass(frozen=True)
class Occurrence:
    kind: str
    name: str | None
    times: int


@dataclass(frozen=True)
class Explained:
    errors: list[Occurrence]
    problems: list[Problem]
    gaps: list[Gap]
    exit_code: int
    skipped: list[str] = field(default_factory=list)
    ignored: list[ignore_file.Ignored] = field(default_factory=list)
    _interpreter: Fact | None = None


def nothing_of_ours(skipped: Sequence[str]) -> InputError:
    message = "the text holds no load, link, attribute or op error that ixprobe knows, and is no symbol"
    return InputError(joined("; ", message, f"skipped: {skipped[-1]}" if skipped else None))


def _occurrence(error: LoggedError, times: int) -> Occurrence:
    as_logged = ("symbol" if error.kind == "lookup" else error.kind, joined(".", error.owner, error.name) or None)
    kind, name = _RELEASED_KINDS.get((error.kind, error.name), as_logged)
    return Occurrence(kind, name, times)


def _gaps(target: ReportReader, log: Log) -> list[Gap]:
    gaps = target.gaps("library", "partial") + target.missed_stack() + target.not_run("elf")
    if any(map(is_about_python, log.errors)):
        gaps += target.gaps("module", "import", "compiled", "ops") + target.not_run("python", "ops")
    return gaps


def _left_open(problems: list[Problem], distinct_errors: int) -> list[Gap]:
    gaps = []
    if distinct_errors > MOST_ERRORS:
        gaps.append(Gap("explain", "fact", "the log", f"only its first {MOST_ERRORS} distinct errors were looked at"))
    if all(problem.severity == "warning" for problem in problems):
        gaps.append(Gap("explain", "fact", "the log", "nothing that was scanned is sure to cause its error"))
    return gaps


def explain_errors(target: ReportReader, log: Log, rules: Sequence[ignore_file.Rule] = ()) -> Explained:
    explanation = Explainer(Graph(target), log).explain()
    skipped = list(dict.fromkeys([*log.skipped, *explanation.not_ours]))
    if not explanation.faults:
        raise nothing_of_ours(skipped)
    problems = reporting.root_problems(target, explanation.faults)
    blocking_gaps, sifted = _left_open(problems, distinct_errors=len(log.errors)), ignore_file.sift(problems, rules)
    return Explained(
        errors=[_occurrence(error, times) for error, times in log.errors.items() if error.kind != "refusal"],
        problems=sifted.problems,
        gaps=_gaps(target, log) + blocking_gaps,
        exit_code=decide(sifted.problems, blocking_gaps=blocking_gaps).exit_code,
        skipped=skipped,
        ignored=sifted.ignored,
        _interpreter=target.interpreter(),
    )

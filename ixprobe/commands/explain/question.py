"""The result of `explain`: the root causes of the errors in a log."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ixprobe.analysis.log_errors import log_reader
from ixprobe.analysis.log_errors.explainer import Explainer
from ixprobe.analysis.log_errors.log_reader import MOST_ERRORS, is_about_python
from ixprobe.analysis.python.graph import Graph
from ixprobe.analysis.root_causes import reporting
from ixprobe.commands import ignore_file, inputs
from ixprobe.findings.gap import Gap
from ixprobe.findings.problem import Problem
from ixprobe.findings.verdict import decide
from ixprobe.formats.logs import Log, LoggedError
from ixprobe.report.model import Fact
from ixprobe.report.reader import ReportReader
from ixprobe.support.errors import InputError
from ixprobe.support.text import joined

# Maps an error's (kind, name) to the pair that `errors[]` has in the released JSON output, where they differ.
_RELEASED_KINDS = {("driver", "no-code"): ("device", None)}


@dataclass(frozen=True)
class Occurrence:
    """One distinct error in the log, and how often it occurs."""

    kind: str
    name: str | None
    times: int


@dataclass(frozen=True)
class Explained:
    """The result of `explain`."""

    errors: list[Occurrence]
    problems: list[Problem]
    gaps: list[Gap]
    exit_code: int
    skipped: list[str] = field(default_factory=list)  # errors in the log that ixprobe does not explain
    ignored: list[ignore_file.Ignored] = field(default_factory=list)
    _interpreter: Fact | None = None


def no_known_error(skipped: Sequence[str]) -> InputError:
    """Return the error to raise for a text that holds nothing which ixprobe can explain."""
    message = "the text holds no load, link, attribute or op error that ixprobe knows, and is no symbol"
    if skipped:
        message += f"; skipped: {skipped[-1]}"
    if any("Segmentation fault" in line for line in skipped):
        message += "; `ixprobe doctor` tries the stack, and tells where it crashes"
    return InputError(message)


def extent_for(log: Log) -> inputs.HostScan:
    """Return the parts of this host that have to be scanned to explain a log."""
    return inputs.HostScan(
        loading=log_reader.libraries_at_hand(log),
        with_python=any(map(is_about_python, log.errors)),
        focus=log_reader.focus_of(log),
    )


def _occurrence(error: LoggedError, times: int) -> Occurrence:
    """Describe a logged error with the kind and name that the JSON output gives it."""
    if (error.kind, error.name) in _RELEASED_KINDS:
        kind, name = _RELEASED_KINDS[error.kind, error.name]
        return Occurrence(kind, name, times)
    kind = "symbol" if error.kind == "lookup" else error.kind
    return Occurrence(kind, joined(".", error.owner, error.name) or None, times)


def _is_the_same_error(line: str, other: str) -> bool:
    """Tell whether one of two error lines quotes the other's message, as an error that wraps another does."""
    message, other_message = line.partition(": ")[2] or line, other.partition(": ")[2] or other
    return message in other or other_message in line


def _relevant_gaps(target: ReportReader, log: Log) -> list[Gap]:
    """Return the report's gaps that bear on the kinds of error in this log."""
    gaps = target.gaps("library", "partial") + target.missed_stack() + target.not_run("elf")
    if any(map(is_about_python, log.errors)):
        gaps += target.gaps("module", "import", "compiled", "ops") + target.not_run("python", "ops")
    return gaps


def _blocking_gaps(problems: list[Problem], distinct_errors: int) -> list[Gap]:
    """Return the gaps that leave the answer open: the log had too many errors, or only warnings were found."""
    gaps = []
    if distinct_errors > MOST_ERRORS:
        gaps.append(Gap("explain", "fact", "the log", f"only its first {MOST_ERRORS} distinct errors were looked at"))
    if all(problem.severity == "warning" for problem in problems):
        gaps.append(Gap("explain", "fact", "the log", "nothing that was scanned is sure to cause its error"))
    return gaps


def explain_errors(target: ReportReader, log: Log, rules: Sequence[ignore_file.Rule] = ()) -> Explained:
    """Find the root causes of a log's errors in the target report, and apply the ignore rules."""
    explanation = Explainer(Graph(target), log).explain()
    skipped = list(dict.fromkeys([*log.skipped, *explanation.not_ours]))
    if not explanation.faults:
        raise no_known_error(skipped)
    skipped = [line for line in skipped if not any(_is_the_same_error(line, other) for other in explanation.explained)]
    problems = reporting.root_problems(target, explanation.faults)
    blocking_gaps = _blocking_gaps(problems, distinct_errors=len(log.errors))
    sifted = ignore_file.sift(problems, rules)
    return Explained(
        errors=[_occurrence(error, times) for error, times in log.errors.items() if error.kind != "refusal"],
        problems=sifted.problems,
        gaps=_relevant_gaps(target, log) + blocking_gaps,
        exit_code=decide(sifted.problems, blocking_gaps=blocking_gaps).exit_code,
        skipped=skipped,
        ignored=sifted.ignored,
        _interpreter=target.interpreter(),
    )

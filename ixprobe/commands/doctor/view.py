"""The text output of `doctor`, and its Markdown page for a bug report."""

from collections import Counter

from ixprobe.commands.doctor.result import Examined
from ixprobe.render import problems
from ixprobe.render.document import Block, Heading, Line, Table, Tone, gap_lines
from ixprobe.render.wrapping import fitted
from ixprobe.support.text import count, joined

_TONES: dict[str, Tone] = {"ok": "good", "fails": "bad", "unknown": "warn"}
_WHAT_WAS_TRIED = {
    "import": "imports",
    "platform": "platform",
    "compute": "compute",
    "compile": "Triton",
    "communicate": "all-reduce",
}
_TRIAL_TONES: dict[str, Tone] = {"passed": "good", "failed": "bad", "not-tried": "dim"}
_SHOWN = 5
_SHOWN_BESIDE_AN_ERROR = 2


def _words_for_no_error(result: Examined) -> str:
    """Say no more than was shown. Only a stack that has run on what it is built for is called healthy."""
    passed = [trial for trial in result.trials if trial.status == "passed"]
    if not passed:
        return "no fault found by reading"
    kinds = {trial.kind for trial in passed}
    on_a_device = any(trial.on_a_device for trial in passed)
    if result._needs_a_device and not on_a_device:
        return "no fault found: the imports work, and no device was tried"
    tried = ", ".join(words for kind, words in _WHAT_WAS_TRIED.items() if kind in kinds)
    if "compute" in kinds and not on_a_device:
        tried += " on the CPU"
    return f"healthy: tried {tried}"


def _verdict_heading(result: Examined) -> Heading:
    severities = Counter(problem.severity for problem in result.problems)
    counts = ", ".join(count(severities[name], name) for name in ("error", "warning") if severities[name])
    if result.verdict == "ok":
        return Heading(joined("; ", _words_for_no_error(result), counts), _TONES["ok"])
    statuses = Counter(trial.status for trial in result.trials)
    tried = f"{count(statuses['passed'], 'trial')} passed" if statuses["passed"] else "by reading alone"
    if statuses["failed"]:
        tried = f"{statuses['failed']} of {count(statuses['passed'] + statuses['failed'], 'trial')} failed"
    word = "broken" if result.verdict == "fails" else "not certain"
    if result.verdict != "fails" and result.gaps:
        counts = joined(", ", counts, count(len(result.gaps), "gap"))
    return Heading(f"{word}: {joined('; ', counts, tried)}", _TONES[result.verdict])


def _trial_lines(result: Examined, *, everything: bool) -> list[Line]:
    """Return a line for each trial; or, for one screen, a line for each computation that was left out."""
    if everything:
        return [
            Line(joined(": ", f"{trial.status}  {trial.name}", trial.reason), _TRIAL_TONES[trial.status], 1)
            for trial in result.trials
        ]
    if result.verdict == "fails":
        return []
    left_out = [trial for trial in result.trials if trial.status == "not-tried" and trial.kind == "compute"]
    return [Line(f"not tried: {trial.name}: {trial.reason}", "dim") for trial in left_out]


def _coverage_lines(result: Examined) -> list[Line]:
    items_by_label = {"checked": result.checked, "not checked": result.not_checked}
    return [Line(f"{label}: {'; '.join(items)}", "dim") for label, items in items_by_label.items() if items]


def _number_to_show(result: Examined) -> int:
    """Return how many problems the screen shows. Beside errors it shows fewer warnings, to leave room for evidence."""
    errors = sum(problem.severity == "error" for problem in result.problems)
    if not errors:
        return _SHOWN
    return min(max(errors, _SHOWN_BESIDE_AN_ERROR), _SHOWN)


def screen(result: Examined, *, everything: bool) -> list[Block]:
    """Return the verdict, the first problems to fix, and what was checked. `everything` shows all problems in full."""
    if everything:
        listed = problems.in_full(result.problems, everything=True)
    else:
        listed = problems.in_order(result.problems, most=_number_to_show(result))
    blocks: list[Block] = [_verdict_heading(result), *fitted(result._headline, "dim"), *listed]
    if everything and result.trials:
        blocks.append(Heading("Trials"))
    blocks += _trial_lines(result, everything=everything)
    for line in _coverage_lines(result):
        blocks += fitted(line.text, line.tone)
    return blocks


def _trial_table(result: Examined) -> list[Block]:
    if not result.trials:
        return []
    rows = [(trial.name, trial.status, trial.reason or "") for trial in result.trials]
    return [Heading("Trials"), Table(["trial", "status", "reason"], rows)]


def bug_report(result: Examined) -> list[Block]:
    """Return the page to attach to a bug report: the verdict, gaps, problems, environment and package versions."""
    return [
        _verdict_heading(result),
        *_coverage_lines(result),
        *gap_lines(result.gaps),
        *problems.in_full(result.problems),
        *_trial_table(result),
        Heading("Environment"),
        Table(["fact", "value"], list(result.environment.items())),
        Heading("Packages"),
        Table(["package", "version"], list(result.packages.items())),
    ]

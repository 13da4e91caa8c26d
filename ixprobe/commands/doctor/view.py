"""The text output of `doctor`, and its Markdown page for a bug report."""

from collections import Counter

from ixprobe.commands.doctor.result import Examined
from ixprobe.render import problems
from ixprobe.render.document import Block, Heading, Line, Table, Tone, gap_lines
from ixprobe.render.wrapping import fitted
from ixprobe.support.text import count, joined

_TONES: dict[str, Tone] = {"ok": "good", "fails": "bad", "unknown": "warn"}
_WORDS = {"ok": "healthy", "fails": "broken", "unknown": "not certain"}
_SHOWN = 5
_SHOWN_BESIDE_AN_ERROR = 2


def _verdict_heading(result: Examined) -> Heading:
    severities = Counter(problem.severity for problem in result.problems)
    counts = [count(severities[name], name) for name in ("error", "warning") if severities[name]]
    text = joined(": ", _WORDS[result.verdict], ", ".join(counts))
    return Heading(text, _TONES[result.verdict])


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
    for line in _coverage_lines(result):
        blocks += fitted(line.text, line.tone)
    return blocks


def bug_report(result: Examined) -> list[Block]:
    """Return the page to attach to a bug report: the verdict, gaps, problems, environment and package versions."""
    return [
        _verdict_heading(result),
        *_coverage_lines(result),
        *gap_lines(result.gaps),
        *problems.in_full(result.problems),
        Heading("Environment"),
        Table(["fact", "value"], list(result.environment.items())),
        Heading("Packages"),
        Table(["package", "version"], list(result.packages.items())),
    ]

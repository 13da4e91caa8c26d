"""The screen of `doctor`, and its page for a bug report."""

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


def _verdict(result: Examined) -> Heading:
    severities = Counter(problem.severity for problem in result.problems)
    counts = [count(severities[name], name) for name in ("error", "warning") if severities[name]]
    text = joined(": ", _WORDS[result.verdict], ", ".join(counts))
    return Heading(text, _TONES[result.verdict])


def _coverage(result: Examined) -> list[Line]:
    told = {"checked": result.checked, "not checked": result.not_checked}
    return [Line(f"{label}: {'; '.join(items)}", "dim") for label, items in told.items() if items]


def _how_many(result: Examined) -> int:
    """Warnings give way to the evidence of errors."""
    errors = sum(problem.severity == "error" for problem in result.problems)
    if not errors:
        return _SHOWN
    return min(max(errors, _SHOWN_BESIDE_AN_ERROR), _SHOWN)


def screen(result: Examined, *, everything: bool) -> list[Block]:
    if everything:
        listed = problems.in_full(result.problems, everything=True)
    else:
        listed = problems.in_order(result.problems, most=_how_many(result))
    return [
        _verdict(result),
        *fitted(result._headline, "dim"),
        *listed,
        *(line for each in _coverage(result) for line in fitted(each.text, each.tone)),
    ]


def bug_report(result: Examined) -> list[Block]:
    return [
        _verdict(result),
        *_coverage(result),
        *gap_lines(result.gaps),
        *problems.in_full(result.problems),
        Heading("Environment"),
        Table(["fact", "value"], list(result.environment.items())),
        Heading("Packages"),
        Table(["package", "version"], list(result.packages.items())),
    ]

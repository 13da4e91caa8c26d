"""The blocks that show problems, in three levels of detail. Every command uses these, so problems look alike."""

import os
from collections.abc import Iterator, Sequence

from ixprobe.findings.problem import Comparison, Problem, Severity
from ixprobe.formats.cxx.compare import differing_spans
from ixprobe.formats.cxx.spelling import short
from ixprobe.render.document import Block, Heading, Line, Tone
from ixprobe.render.wrapping import fitted

_TONES: dict[Severity, Tone] = {"error": "bad", "warning": "warn", "unknown": "warn"}
_LABELS: dict[Severity, str] = {"error": "", "warning": "warning: ", "unknown": "not certain: "}
# For these causes all symbols differ in the same way, so fewer examples are enough.
_SYMBOLS_SHOWN = {"cxx11-abi": 1, "not-linked": 3}
_SYMBOLS_SHOWN_BY_DEFAULT = 5
_LONGEST_ONE_LINE_FIX = 73  # 80 columns, less the indent and "fix: "
_EVIDENCE_LINES = 4  # on a screen, for all its problems together


def _title(problem: Problem) -> str:
    return f"{_LABELS[problem.severity]}[{problem.cause}] {problem.summary}"


def _comparison_lines(pair: Comparison, *, is_guess: bool) -> Iterator[Line]:
    """Yield the wanted symbol above the offered one, with their differences highlighted."""
    wanted = f"wanted:  {short(pair.wanted)}"
    if not pair.offered:
        yield Line(wanted, indent=1)
        return
    label = "nearest" if is_guess else "offered"
    offered = f"{label}: {short(pair.offered)}"
    # The first span that differs is the label, so it is not highlighted.
    wanted_spans, offered_spans = differing_spans(wanted, offered)
    yield Line(wanted, indent=1, marks=wanted_spans[1:])
    yield Line(f"{offered}  ({os.path.basename(pair.library or '')})", indent=1, marks=offered_spans[1:])
    if not is_guess:
        yield Line(f"         ^ {pair.difference}", "dim", 1)


def _symbol_lines(problem: Problem, *, everything: bool) -> Iterator[Line]:
    """Yield the comparisons of a problem's symbols. For a single symbol, also yield its other similar names."""
    shown = problem.comparisons
    if not everything:
        shown = shown[: _SYMBOLS_SHOWN.get(problem.cause, _SYMBOLS_SHOWN_BY_DEFAULT)]
    for pair in shown:
        yield from _comparison_lines(pair, is_guess=problem.cause == "absent")
    if len(shown) < len(problem.comparisons):
        yield Line(f"and {len(problem.comparisons) - len(shown)} more (--all)", "dim", 1)
    if len(problem.comparisons) == 1:
        yield from (Line(f"or:      {short(name)}", indent=1) for name in problem.nearest[1:])


def _fix_line(problem: Problem, *, indent: int) -> Line:
    return Line(f"fix: {problem.fix}", "good", indent, is_verbatim=True)


def _full_problem(problem: Problem, *, everything: bool) -> Iterator[Block]:
    yield Heading(_title(problem), _TONES[problem.severity])
    if problem.comparisons:
        yield from _symbol_lines(problem, everything=everything)
    else:
        other_text = " ".join([problem.summary, *problem.details]) + " "
        for name in problem.nearest:
            if f" {name} " not in other_text:  # do not repeat a name
                yield Line(f"nearest: {name}", indent=1)
    yield from (Line(text, indent=1) for text in problem.details)
    yield from _wrapped_fix(problem) if problem.commands else [_fix_line(problem, indent=1)]


def in_full(problems: Sequence[Problem], *, everything: bool = False) -> list[Block]:
    """Return a section for each problem, with its evidence and fix. `everything` lifts the limit on symbols."""
    blocks: list[Block] = []
    for problem in problems:
        blocks += _full_problem(problem, everything=everything)
    return blocks


def in_brief(problems: Sequence[Problem], *, most: int | None) -> list[Block]:
    """Return the title and fix of the first `most` problems, for a screen that has other things to show."""
    shown = problems[:most]
    blocks: list[Block] = []
    for problem in shown:
        blocks.append(Line(_title(problem), _TONES[problem.severity], 1))
        blocks.append(_fix_line(problem, indent=2))
    if len(shown) < len(problems):
        blocks.append(Line(f"and {len(problems) - len(shown)} more (--all)", "dim", 1))
    return blocks


def _wrapped_fix(problem: Problem) -> list[Line]:
    """Return a problem's fix wrapped to 80 columns. A shell command stays on one line, so that it can be copied."""
    if len(problem.fix) <= _LONGEST_ONE_LINE_FIX or not problem.commands:
        return fitted(f"fix: {problem.fix}", "good", indent=1)
    words = problem.fix.removesuffix(" && ".join(problem.commands)).rstrip()
    if not words and len(problem.commands) == 1:
        return [_fix_line(problem, indent=1)]
    commands = [Line(command, "good", 2, is_verbatim=True) for command in problem.commands]
    return [*fitted(f"fix: {words}".rstrip(), "good", indent=1), *commands]


def in_order(problems: Sequence[Problem], *, most: int, evidence_lines: int = _EVIDENCE_LINES) -> list[Block]:
    """Return the first `most` problems as a numbered list for one screen. Fewer problems show more evidence each."""
    shown = problems[:most]
    blocks: list[Block] = []
    for number, problem in enumerate(shown, 1):
        evidence = problem.details[: evidence_lines // len(shown)]
        blocks += fitted(f"{number}. {_title(problem)}", _TONES[problem.severity])
        for text in evidence:
            blocks += fitted(text, indent=1, most=2)
        blocks += _wrapped_fix(problem)
    if len(shown) < len(problems):
        blocks.append(Line(f"and {len(problems) - len(shown)} more (--all)", "dim"))
    return blocks

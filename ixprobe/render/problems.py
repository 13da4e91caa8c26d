"""Problems as blocks, the same for every command."""

import os
import re
from collections.abc import Iterator, Sequence

from ixprobe.findings.problem import Comparison, Problem, Severity
from ixprobe.formats.cxx.compare import differing_spans
from ixprobe.formats.cxx.spelling import short
from ixprobe.render.document import Block, Heading, Line, Tone
from ixprobe.render.wrapping import fitted

_TONES: dict[Severity, Tone] = {"error": "bad", "warning": "warn", "unknown": "warn"}
_LABELS: dict[Severity, str] = {"error": "", "warning": "warning: ", "unknown": "not certain: "}
# Where all symbols differ in the same way, fewer examples do.
_SYMBOLS_SHOWN = {"cxx11-abi": 1, "not-linked": 3}
_SYMBOLS_SHOWN_BY_DEFAULT = 5
_COMMAND = re.compile(r"(\S+ -m pip (un)?install|\buv pip (un)?install|\bexport|\bmv) .*")
_FITTING_FIX = 73
_EVIDENCE_LINES = 4  # on a screen, for all its problems together


def _title(problem: Problem) -> str:
    return f"{_LABELS[problem.severity]}[{problem.cause}] {problem.summary}"


def _comparison(pair: Comparison, *, is_guess: bool) -> Iterator[Line]:
    wanted = f"wanted:  {short(pair.wanted)}"
    if not pair.offered:
        yield Line(wanted, indent=1)
        return
    label = "nearest" if is_guess else "offered"
    offered = f"{label}: {short(pair.offered)}"
    # The first span that differs is the label.
    ours, theirs = differing_spans(wanted, offered)
    yield Line(wanted, indent=1, marks=ours[1:])
    yield Line(f"{offered}  ({os.path.basename(pair.library or '')})", indent=1, marks=theirs[1:])
    if not is_guess:
        yield Line(f"         ^ {pair.difference}", "dim", 1)


def _symbols(problem: Problem, *, everything: bool) -> Iterator[Line]:
    shown = problem.comparisons
    if not everything:
        shown = shown[: _SYMBOLS_SHOWN.get(problem.cause, _SYMBOLS_SHOWN_BY_DEFAULT)]
    for pair in shown:
        yield from _comparison(pair, is_guess=problem.cause == "absent")
    if len(shown) < len(problem.comparisons):
        yield Line(f"and {len(problem.comparisons) - len(shown)} more (--all)", "dim", 1)
    if len(problem.comparisons) == 1:
        yield from (Line(f"or:      {short(name)}", indent=1) for name in problem.nearest[1:])


def _fix_line(problem: Problem, *, indent: int) -> Line:
    return Line(f"fix: {problem.fix}", "good", indent, is_verbatim=True)


def _whole(problem: Problem, *, everything: bool) -> Iterator[Block]:
    yield Heading(_title(problem), _TONES[problem.severity])
    if problem.comparisons:
        yield from _symbols(problem, everything=everything)
    else:
        told = " ".join([problem.summary, *problem.details])
        yield from (Line(f"nearest: {name}", indent=1) for name in problem.nearest if f" {name} " not in f"{told} ")
    yield from (Line(text, indent=1) for text in problem.details)
    yield _fix_line(problem, indent=1)


def in_full(problems: Sequence[Problem], *, everything: bool = False) -> list[Block]:
    return [block for problem in problems for block in _whole(problem, everything=everything)]


def in_brief(problems: Sequence[Problem], *, most: int | None) -> list[Block]:
    """Two lines each, for a screen that has more to show."""
    shown = problems[:most]
    blocks: list[Block] = []
    for problem in shown:
        blocks.append(Line(_title(problem), _TONES[problem.severity], 1))
        blocks.append(_fix_line(problem, indent=2))
    if len(shown) < len(problems):
        blocks.append(Line(f"and {len(problems) - len(shown)} more (--all)", "dim", 1))
    return blocks


def _fix(problem: Problem) -> list[Line]:
    """A command stays on one line, to be copied."""
    command = _COMMAND.search(problem.fix)
    if len(problem.fix) <= _FITTING_FIX or command is None:
        return fitted(f"fix: {problem.fix}", "good", indent=1)
    words = problem.fix[: command.start()].rstrip()
    if not words:
        return [Line(f"fix: {command[0]}", "good", 1, is_verbatim=True)]
    return [*fitted(f"fix: {words}", "good", indent=1), Line(command[0], "good", 2, is_verbatim=True)]


def in_order(problems: Sequence[Problem], *, most: int) -> list[Block]:
    """Numbered, to fit one screen: the fewer there are, the more evidence each shows."""
    shown = problems[:most]
    blocks: list[Block] = []
    for number, problem in enumerate(shown, 1):
        evidence = problem.details[: _EVIDENCE_LINES // len(shown)]
        blocks += fitted(f"{number}. {_title(problem)}", _TONES[problem.severity])
        blocks += [line for text in evidence for line in fitted(text, indent=1, most=2)]
        blocks += _fix(problem)
    if len(shown) < len(problems):
        blocks.append(Line(f"and {len(problems) - len(shown)} more (--all)", "dim"))
    return blocks

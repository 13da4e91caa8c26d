"""The screens of `check` and `explain`."""

import os
from collections import defaultdict
from collections.abc import Iterator

from ixprobe.analysis.loader.problems import Comparison, Problem
from ixprobe.analysis.loader.verdict import FileVerdict, LoadedLibrary
from ixprobe.formats.cxx.compare import differing_spans
from ixprobe.formats.cxx.spelling import short
from ixprobe.render.document import Block, Heading, Line, Tone, Tree
from ixprobe.support.text import count

_TONES: dict[str, Tone] = {"ok": "good", "fails": "bad", "unknown": "warn", "error": "bad", "warning": "warn"}
_SHOWN = {"cxx11-abi": 1, "not-linked": 3}
_SHOWN_BY_DEFAULT = 5


def _comparison(pair: Comparison, is_guess: bool) -> Iterator[Line]:
    wanted = f"wanted:  {short(pair.wanted)}"
    if not pair.offered:
        yield Line(wanted, indent=1)
        return
    offered = f"{'nearest' if is_guess else 'offered'}: {short(pair.offered)}"
    ours, theirs = differing_spans(wanted, offered)
    yield Line(wanted, indent=1, marks=ours[1:])
    yield Line(f"{offered}  ({os.path.basename(pair.library or '')})", indent=1, marks=theirs[1:])
    if not is_guess:
        yield Line(f"         ^ {pair.difference}", "dim", 1)


def problem_blocks(problem: Problem, everything: bool) -> Iterator[Block]:
    label = {"error": "", "warning": "warning: ", "unknown": "not certain: "}[problem.severity]
    yield Heading(f"{label}[{problem.cause}] {problem.summary}", _TONES[problem.severity])
    shown = problem.comparisons[: None if everything else _SHOWN.get(problem.cause, _SHOWN_BY_DEFAULT)]
    for pair in shown:
        yield from _comparison(pair, problem.cause == "absent")
    if len(shown) < len(problem.comparisons):
        yield Line(f"and {len(problem.comparisons) - len(shown)} more (--all)", "dim", 1)
    if len(problem.comparisons) == 1:
        yield from (Line(f"or:      {short(name)}", indent=1) for name in problem.nearest[1:])
    elif problem.cause in ("op", "attribute", "arguments", "module"):
        yield from (Line(f"nearest: {name}", indent=1) for name in problem.nearest)
    yield from (Line(text, indent=1) for text in problem.details)
    yield Line(f"fix: {problem.fix}", "good", 1)


def _tree(libraries: list[LoadedLibrary]) -> Tree:
    children: dict[str | None, list[Tree]] = defaultdict(list)
    for each in libraries:
        text = f"{each.name} => {each.path} ({each.rule})" if each.path else f"{each.name}: {each.rule}"
        node = Tree(
            text if each.needed_by else each.name,
            "plain" if each.path else "bad",
            children[each.path] if each.path else [],
        )
        children[each.needed_by].append(node)
    return children[None][0]


def _verdict(file: FileVerdict) -> Line:
    lacking = {status: sum(each.status == status for each in file.imports) for status in ("missing", "unknown")}
    counts = [
        count(len(file.imports), "import"),
        *(f"{number} {status}" for status, number in lacking.items() if number),
    ]
    return Line(f"{file.verdict}: {file.path} ({'; '.join([', '.join(counts), *file.notes])})", _TONES[file.verdict])


def checked(files: list[FileVerdict], problems: list[Problem], tree: bool, everything: bool) -> list[Block]:
    blocks: list[Block] = []
    for file in files:
        blocks += [_verdict(file), *([_tree(file.libraries)] if tree and file.libraries else [])]
    return blocks + findings(problems, everything)


def findings(problems: list[Problem], everything: bool) -> list[Block]:
    return [block for problem in problems for block in problem_blocks(problem, everything)]

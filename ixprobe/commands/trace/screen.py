"""The one screen of `trace`: the verdict, the problems, and the ends by library, each with its shortest way."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from ixprobe.analysis.lookups import ops
from ixprobe.analysis.lookups.reach import Reached
from ixprobe.commands.trace.question import Trace, TraceLeaf
from ixprobe.findings import verdict as verdicts
from ixprobe.findings.problem import Problem
from ixprobe.formats.cxx.names import split
from ixprobe.render.document import Line, Tone
from ixprobe.render.wrapping import WIDTH, fitted
from ixprobe.support.text import count, joined, some

# The rest of a screen of 60 is left to the report's name and the gaps.
_LINES = 53
_PROBLEM_LINES, _REACHED_SHOWN = 16, 3
_TITLES = {
    "missing": "Broken",
    "mismatch": "Broken",
    "triton": "Triton",
    "unknown": "Unknown",
    "stub": "Stubs",
    "python": "Python",
}
_TONES: dict[str, Tone] = {"Broken": "bad", "Unknown": "warn", "Stubs": "warn", "Python": "plain", "Guarded": "warn"}
_RAN = "Ran"
_LAST = ("Triton", "Python", "Guarded", "Stubs", "Unknown")
_WORDS: dict[int, tuple[str, Tone]] = {
    verdicts.OK.exit_code: ("Ok", "good"),
    verdicts.FAILS.exit_code: ("Broken", "bad"),
    verdicts.UNKNOWN.exit_code: ("Partly unknown", "warn"),
}


def _brief(dotted: str) -> str:
    return ".".join(dotted.split(".")[-2:])


def _notable(result: Trace) -> list[TraceLeaf]:
    """Helpers that reach no kernel count only where nothing does."""
    working = [leaf for leaf in result.leaves if not leaf.ruled_out and leaf._weight not in ("minor", "framework")]
    has_kernels = any(leaf.status in ("native", "triton") for leaf in working)
    if any(leaf.ran for leaf in working):  # then the fallback that ran counts, if no kernel did
        has_kernels = any(leaf.ran and leaf.status in ("native", "triton") for leaf in working)
        working = [leaf for leaf in working if leaf.ran or leaf.status not in ("python", "stub")]
    kept = [leaf for leaf in working if not (has_kernels and leaf.status in ("python", "stub"))]
    return list({(leaf.name, leaf.status): leaf for leaf in reversed(kept)}.values())[::-1]


def verdict(result: Trace) -> list[Line]:
    word, tone = _WORDS[result.exit_code]
    counts = Counter(leaf.status for leaf in _notable(result))
    ends = ", ".join(f"{number} {status}" for status, number in sorted(counts.items())) or "none"
    ruled_out = sum(leaf.ruled_out for leaf in result.leaves)
    platform = f"platform: {result.platform.value or 'open'} ({result.platform.source})"
    return [
        *fitted(f"{word}: {result.name}", tone),
        *fitted(joined("; ", f"ends: {ends}", f"{ruled_out} ruled out" if ruled_out else None, platform), "dim", 1),
    ]


def _from_its_package(path: str) -> str:
    """Drop the site folder or wheel from a path, since it differs from host to host."""
    return re.split(r"-packages/|\.whl/", path)[-1]


def _problem(problem: Problem) -> list[Line]:
    lines = fitted(f"[{problem.cause}] {problem.summary}", "bad", 1, most=2)
    for site in problem.sites[:1]:
        if site.line:
            lines += fitted(f"called at {_from_its_package(site.path)}:{site.line}", "plain", 2, most=2)
    return lines + fitted(f"fix: {problem.fix}", "good", 2, most=2)


def _problems(problems: list[Problem]) -> list[Line]:
    lines: list[Line] = []
    for number, problem in enumerate(problems):
        own = _problem(problem)
        if len(lines) + len(own) >= _PROBLEM_LINES:
            return [*lines, Line(f"and {len(problems) - number} more (--all)", "dim", 1)]
        lines += own
    return lines


def _title(leaf: TraceLeaf) -> str:
    if leaf.ran and leaf.status not in ("missing", "mismatch"):
        return _RAN
    if leaf.status in ("missing", "mismatch") and leaf.guarded:
        return "Guarded"
    return _TITLES.get(leaf.status) or os.path.basename(leaf.library or "torch")


def _name(leaf: TraceLeaf) -> str:
    if leaf.status in ("triton", "python", "stub"):
        return _brief(leaf.name) if leaf.status != "triton" else leaf.name.rpartition(".")[2]
    return ops.from_python_name(leaf.name)


def _reached(end: Reached) -> str:
    name = end.template or split(end.name).qualified
    return f"{name} (x{end.instances})" if end.instances > 1 else name


def _way(leaf: TraceLeaf, room: int) -> str:
    """It loses its middle first, and then its start."""
    steps = [*map(_brief, leaf.way[1:])]
    text = " > ".join(steps)
    for kept in reversed(range(1, len(steps))):
        if len(text) > room:
            text = " > ".join(["...", *steps[-kept:]])
    return text


def _in_full(leaf: TraceLeaf, tone: Tone, *, is_whole: bool) -> list[Line]:
    told = [*map(_reached, leaf.reaches)] or [split(leaf.symbol).qualified for _ in filter(None, [leaf.symbol])]
    status = f"[{leaf.status}]" if leaf.ran or leaf.status in ("missing", "mismatch") else None
    head = joined(" ", _name(leaf), status, f"-> {some(told, _REACHED_SHOWN)}" if told else None)
    most = None if is_whole else 1
    lines = fitted(joined(": ", head, leaf.detail), tone, 1, most=None if is_whole else 2)
    if leaf.way[1:]:
        lines += fitted(f"via {_way(leaf, 10**6 if is_whole else WIDTH - 8)}", "dim", 2, most)
    for condition in leaf.conditions if is_whole else leaf.conditions[-1:]:
        is_a_sentence = condition.startswith(("after ", "replaced ", "set by ", "case "))
        text = condition if is_a_sentence else f"if {condition}"
        lines += fitted(text, "dim", 2, most=None if is_whole else 2)
    return lines


def _group(title: str, leaves: list[TraceLeaf], room: int) -> list[Line]:
    """As many ends in full as leave room to name the rest."""
    tone, lines = _TONES.get(title, "good"), [Line(f"{title}: {count(len(leaves), 'end')}")]
    rest = list(leaves)
    while rest:
        own = _in_full(rest[0], tone, is_whole=room > _LINES)
        needed = min(len(fitted(", ".join(map(_name, rest[1:])), indent=1)), room // 2)
        if len(lines) + len(own) + needed > room:
            break
        lines += own
        rest.pop(0)
    return lines + fitted(", ".join(map(_name, rest)), tone, 1, most=max(1, room - len(lines)))


def _groups(leaves: list[TraceLeaf], room: int) -> Iterator[Line]:
    groups = defaultdict(list)
    for leaf in sorted(leaves, key=lambda leaf: (len(leaf.conditions), len(leaf.way))):
        groups[_title(leaf)].append(leaf)
    titles = sorted(
        groups, key=lambda title: (title != "Broken", title != _RAN, title in _LAST and _LAST.index(title) + 1)
    )
    titles = titles[: room // 2]
    # The smallest go first, so that what they do not need is left to the larger ones.
    shown: dict[str, list[Line]] = {}
    for number, title in enumerate(sorted(titles, key=lambda title: (title not in _LAST[1:], len(groups[title])))):
        shown[title] = _group(title, groups[title], max(2, room // (len(titles) - number)))
        room -= len(shown[title])
    return (line for title in titles for line in shown[title])


def screen(result: Trace, *, to: str | None) -> list[Line]:
    """With `to`, each way is given whole, however long that is."""
    head = [*verdict(result), *_problems(result.problems), Line("")]
    foot = [Line(note, "warn") for note in result.notes[:6]]  # a path is of no use once it is cut
    leaves = _notable(result)
    if to:
        leaves = [leaf for leaf in result.leaves if not leaf.ruled_out]
        excluded = [f"{_name(leaf)} is ruled out: {leaf.ruled_out_by}" for leaf in result.leaves if leaf.ruled_out]
        foot += [line for text in excluded for line in fitted(text, "dim")] or (
            [] if leaves else fitted(f"no end matches {to}", "warn")
        )
        return [*head, *_groups(leaves, 10**6), *foot]
    foot.append(Line("--to GLOB shows the whole way to an end, and --all the whole tree", "dim"))
    return [*head, *_groups(leaves, _LINES - len(head) - len(foot)), *foot]


def gaps(result: Trace) -> list[Line]:
    """The unknown ends are on the screen already."""
    on_screen = {name for leaf in result.leaves if leaf.status == "unknown" for name in (leaf.name, *leaf.calls)}
    subjects = defaultdict(list)
    for gap in result.gaps:
        if gap.subject not in on_screen:
            subjects[gap.reason].append(gap.subject)
    lines = [
        line
        for why, names in list(subjects.items())[:2]
        for line in fitted(f"gap: {some(names, 1)}: {why}", "warn", most=2)
    ]
    if len(subjects) > 2:
        lines.append(Line(f"and {len(subjects) - 2} more, which --format json lists", "warn"))
    return lines

"""The one-screen output of `trace`: the verdict, the problems, and the ends by library, each with its call path."""

import itertools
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

# The rest of a screen of 60 lines is left for the report's name and the gaps.
_LINES = 53
_PROBLEM_LINES = 16
_REACHED_SHOWN = 3
_UNLIMITED = 10**6  # lines or columns

_KERNEL_STATUSES = ("native", "triton")
_BROKEN_STATUSES = ("missing", "mismatch")
_PYTHON_STATUSES = ("python", "stub")

# The title of an end's group, by its status. Native ends are grouped by library instead.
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
# These groups follow those of the libraries, in this order.
_LAST_TITLES = ("Triton", "Python", "Guarded", "Stubs", "Unknown")
_WORDS: dict[int, tuple[str, Tone]] = {
    verdicts.OK.exit_code: ("Ok", "good"),
    verdicts.FAILS.exit_code: ("Broken", "bad"),
    verdicts.UNKNOWN.exit_code: ("Partly unknown", "warn"),
}


def last_two_parts(dotted: str) -> str:
    """Shorten a dotted name to its last two parts, such as `Class.method`."""
    return ".".join(dotted.split(".")[-2:])


def condition_text(condition: str) -> str:
    """Return a condition with "if" before it, unless it is already a phrase that reads well alone."""
    if condition.startswith(("after ", "replaced ", "set by ", "case ")):
        return condition
    return f"if {condition}"


def _notable(result: Trace) -> list[TraceLeaf]:
    """Return the ends that are worth showing, once for each name and status.

    Python ends and stubs are shown only if no kernel is reached. If a run reached any end, they are shown only if
    they ran and no kernel did.
    """
    leaves = [leaf for leaf in result.leaves if not leaf.ruled_out and leaf._weight not in ("minor", "framework")]
    if any(leaf.ran for leaf in leaves):
        has_kernels = any(leaf.ran and leaf.status in _KERNEL_STATUSES for leaf in leaves)
        leaves = [leaf for leaf in leaves if leaf.ran or leaf.status not in _PYTHON_STATUSES]
    else:
        has_kernels = any(leaf.status in _KERNEL_STATUSES for leaf in leaves)
    if has_kernels:
        leaves = [leaf for leaf in leaves if leaf.status not in _PYTHON_STATUSES]
    # Of several duplicates, the first is kept, at the position of the last.
    unique = {(leaf.name, leaf.status): leaf for leaf in reversed(leaves)}
    return list(reversed(unique.values()))


def verdict(result: Trace) -> list[Line]:
    """Return the opening lines: the verdict, the number of ends with each status, and the platform."""
    word, tone = _WORDS[result.exit_code]
    counts = Counter(leaf.status for leaf in _notable(result))
    ends = ", ".join(f"{number} {status}" for status, number in sorted(counts.items())) or "none"
    ruled_out = sum(leaf.ruled_out for leaf in result.leaves)
    platform = f"platform: {result.platform.value or 'open'} ({result.platform.source})"
    summary = joined("; ", f"ends: {ends}", f"{ruled_out} ruled out" if ruled_out else None, platform)
    return [*fitted(f"{word}: {result.name}", tone), *fitted(summary, "dim", 1)]


def _path_in_package(path: str) -> str:
    """Drop the site folder or wheel from a path, since it differs from host to host."""
    return re.split(r"-packages/|\.whl/", path)[-1]


def _problem_lines(problem: Problem) -> list[Line]:
    lines = fitted(f"[{problem.cause}] {problem.summary}", "bad", 1, most=2)
    for site in problem.sites[:1]:
        if site.line:
            lines += fitted(f"called at {_path_in_package(site.path)}:{site.line}", "plain", 2, most=2)
    return lines + fitted(f"fix: {problem.fix}", "good", 2, most=2)


def _problems(problems: list[Problem]) -> list[Line]:
    """Return the lines of as many problems as fit in their part of the screen, and count the rest."""
    lines: list[Line] = []
    for shown, problem in enumerate(problems):
        problem_lines = _problem_lines(problem)
        if len(lines) + len(problem_lines) >= _PROBLEM_LINES:
            return [*lines, Line(f"and {len(problems) - shown} more (--all)", "dim", 1)]
        lines += problem_lines
    return lines


def _group_title(leaf: TraceLeaf) -> str:
    """Return the title of the group that an end is listed under."""
    if leaf.ran and leaf.status not in _BROKEN_STATUSES:
        return _RAN
    if leaf.status in _BROKEN_STATUSES and leaf.guarded:
        return "Guarded"
    if leaf.status in _TITLES:
        return _TITLES[leaf.status]
    return os.path.basename(leaf.library or "torch")


def _display_name(leaf: TraceLeaf) -> str:
    if leaf.status == "triton":
        return leaf.name.rpartition(".")[2]
    if leaf.status in _PYTHON_STATUSES:
        return last_two_parts(leaf.name)
    return ops.from_python_name(leaf.name)


def _reached_name(end: Reached) -> str:
    name = end.template or split(end.name).qualified
    return f"{name} (x{end.instances})" if end.instances > 1 else name


def _native_targets(leaf: TraceLeaf) -> list[str]:
    """Return the names of what an end's machine code reaches, or else the name of its own C++ function."""
    if leaf.reaches:
        return list(dict.fromkeys(map(_reached_name, leaf.reaches)))  # two builds of a library hold the same kernels
    if leaf.symbol:
        return [split(leaf.symbol).qualified]
    return []


def _call_path(leaf: TraceLeaf, room: int) -> str:
    """Return the call path to an end, without its root. The first steps are dropped until it fits `room` columns."""
    steps = [last_two_parts(name) for name in leaf.way[1:]]
    text = " > ".join(steps)
    for kept in reversed(range(1, len(steps))):
        if len(text) > room:
            text = " > ".join(["...", *steps[-kept:]])
    return text


def _leaf_lines(leaf: TraceLeaf, tone: Tone, *, is_whole: bool) -> list[Line]:
    """Describe an end, its call path and its last condition. `is_whole` gives every condition, and cuts no text."""
    head = _display_name(leaf)
    if leaf.ran or leaf.status in _BROKEN_STATUSES:
        head = joined(" ", head, f"[{leaf.status}]")
    targets = _native_targets(leaf)
    if targets:
        head = joined(" ", head, f"-> {some(targets, _REACHED_SHOWN)}")
    most_lines = None if is_whole else 2
    lines = fitted(joined(": ", head, leaf.detail), tone, 1, most=most_lines)
    if leaf.way[1:]:
        room = _UNLIMITED if is_whole else WIDTH - 8  # less the indent and "via "
        lines += fitted(f"via {_call_path(leaf, room)}", "dim", 2, most=None if is_whole else 1)
    conditions = leaf.conditions if is_whole else leaf.conditions[-1:]
    for condition in conditions:
        lines += fitted(condition_text(condition), "dim", 2, most=most_lines)
    return lines


def _group_lines(title: str, leaves: list[TraceLeaf], room: int) -> list[Line]:
    """Fit a group of ends into `room` lines: describe as many as leave room to list the names of the rest."""
    tone = _TONES.get(title, "good")
    lines = [Line(f"{title}: {count(len(leaves), 'end')}")]
    rest = list(leaves)
    while rest:
        described = _leaf_lines(rest[0], tone, is_whole=room > _LINES)
        other_names = fitted(", ".join(map(_display_name, rest[1:])), indent=1)
        reserved = min(len(other_names), room // 2)
        if len(lines) + len(described) + reserved > room:
            break
        lines += described
        rest.pop(0)
    return lines + fitted(", ".join(map(_display_name, rest)), tone, 1, most=max(1, room - len(lines)))


def _title_rank(title: str) -> int:
    """Return a group's sort key on the screen: broken ends, those that ran, the libraries, and then the others."""
    if title == "Broken":
        return 0
    if title == _RAN:
        return 1
    if title not in _LAST_TITLES:
        return 2
    return 3 + _LAST_TITLES.index(title)


def _groups(leaves: list[TraceLeaf], room: int) -> Iterator[Line]:
    """Group the ends by title, and divide `room` lines among the groups."""
    groups = defaultdict(list)
    for leaf in sorted(leaves, key=lambda leaf: (len(leaf.conditions), len(leaf.way))):
        groups[_group_title(leaf)].append(leaf)
    titles = sorted(groups, key=_title_rank)[: room // 2]  # a group needs at least two lines

    # The groups after "Triton" are laid out first, and small groups before large ones. The lines that they do not
    # need are thus left to the large groups of kernels.
    layout_order = sorted(titles, key=lambda title: (title not in _LAST_TITLES[1:], len(groups[title])))
    lines_by_title: dict[str, list[Line]] = {}
    for done, title in enumerate(layout_order):
        share = max(2, room // (len(titles) - done))
        lines_by_title[title] = _group_lines(title, groups[title], share)
        room -= len(lines_by_title[title])
    return itertools.chain.from_iterable(lines_by_title[title] for title in titles)


def screen(result: Trace, *, to: str | None) -> list[Line]:
    """Return the default output of `trace`, which fits one screen. With `to`, every call path is shown in full."""
    head = [*verdict(result), *_problems(result.problems), Line("")]
    foot = [Line(note, "warn") for note in result.notes[:6]]  # not `fitted`, which could cut a path
    if not to:
        foot.append(Line("--to GLOB shows the whole way to an end, and --all the whole tree", "dim"))
        return [*head, *_groups(_notable(result), _LINES - len(head) - len(foot)), *foot]

    possible = []
    for leaf in result.leaves:
        if leaf.ruled_out:
            foot += fitted(f"{_display_name(leaf)} is ruled out: {leaf.ruled_out_by}", "dim")
        else:
            possible.append(leaf)
    if not result.leaves:
        foot += fitted(f"no end matches {to}", "warn")
    return [*head, *_groups(possible, _UNLIMITED), *foot]


def gaps(result: Trace) -> list[Line]:
    """Return a short list of the gaps, without those about the unknown ends, which the screen already lists."""
    on_screen: set[str] = set()
    for leaf in result.leaves:
        if leaf.status == "unknown":
            on_screen.update([leaf.name, *leaf.calls])
    subjects_by_reason = defaultdict(list)
    for gap in result.gaps:
        if gap.subject not in on_screen:
            subjects_by_reason[gap.reason].append(gap.subject)
    lines: list[Line] = []
    for reason, subjects in list(subjects_by_reason.items())[:2]:
        lines += fitted(f"gap: {some(subjects, 1)}: {reason}", "warn", most=2)
    if len(subjects_by_reason) > 2:
        lines.append(Line(f"and {len(subjects_by_reason) - 2} more, which --format json lists", "warn"))
    return lines

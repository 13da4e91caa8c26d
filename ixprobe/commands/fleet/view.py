"""The output of `fleet`: a short screen for the terminal, and a full page for Markdown and HTML."""

from collections.abc import Iterator

from ixprobe.analysis.packages import fingerprint
from ixprobe.commands.fleet import traits
from ixprobe.commands.fleet.question import Difference, Fleet, Group
from ixprobe.render.document import Block, Heading, Line, Table, Tone, Tree, gap_lines
from ixprobe.render.wrapping import fitted
from ixprobe.support.text import count, joined, some

_GROUPS_SHOWN = 7
_DIFFERENCES_SHOWN = 3
_HOSTS_SHOWN = 4


def _describe_library(difference: Difference) -> str:
    name = difference.name.removeprefix(traits.LIBRARY)
    if difference.value is None:
        return f"lacks {name}"
    if difference.usual is None:
        return f"also has {name}"
    return f"{name} has other bytes"


def _describe_difference(difference: Difference) -> str:
    name = difference.name.removeprefix(traits.PACKAGE)
    value, usual = difference.value, difference.usual
    if name.startswith(traits.LIBRARY):
        return _describe_library(difference)
    if name.startswith(traits.PROBLEM):
        cause, _, subject = name.removeprefix(traits.PROBLEM).partition(" ")
        return f"{value}: [{cause}] {subject}" if value else f"is free of the usual [{cause}] {subject}"
    if name.startswith(traits.GAP):
        subject = name.removeprefix(traits.GAP)
        return f"gap: {subject}: {value}" if value else f"is free of the usual gap in {subject}"
    if value is None:
        return f"lacks {name} {usual}"
    if usual is None:
        return f"also has {name} {value}"
    return f"{name} {value}, not {usual}"


def _is_a_tie(result: Fleet) -> bool:
    """Tell whether the two largest groups are equally large. The first is then only a baseline, and not usual."""
    return len(result.groups) > 1 and len(result.groups[0].hosts) == len(result.groups[1].hosts)


def _verdict(result: Fleet) -> Heading:
    total = sum(len(group.hosts) for group in result.groups)
    outliers = total - len(result.groups[0].hosts)
    unread = f"{count(len(result.gaps), 'host')} not compared" if result.gaps else None
    if not outliers:
        if unread:
            return Heading(f"{unread}; no difference among the other {total:,}", "warn")
        return Heading(f"{count(total, 'host')}, all alike", "good")
    text = f"{outliers:,} of {total:,} hosts {'differs' if outliers == 1 else 'differ'} from the rest"
    if _is_a_tie(result):
        text = f"{total:,} hosts in {len(result.groups):,} groups, and none is the largest"
    return Heading(joined("; ", text, unread), "bad")


def _usual_lines(result: Fleet, everything: bool) -> Iterator[Line]:
    """Yield the largest group's hosts and main facts, and the errors that those hosts share."""
    largest = result.groups[0]
    known = {name: value for name, value in result.usual.items() if value not in (traits.UNKNOWN, "none")}
    facts = [known.get("devices"), known.get(fingerprint.SDK)]
    facts += [f"{name} {known[name]}" for name in (fingerprint.DRIVER, "Python") if name in known]
    role = "compared with" if _is_a_tie(result) else "usual"
    hosts = some(largest.hosts, len(largest.hosts) if everything else 2)
    yield from fitted(f"{role} ({hosts}): {joined(', ', *facts)}", "dim")
    errors = [problem for problem in largest.problems if problem.severity == "error"]
    if not everything:
        errors = errors[:1]
    for problem in errors:
        yield from fitted(f"all of these have: [{problem.cause}] {problem.summary}", "warn", 1)


def _is_error(difference: Difference) -> bool:
    return difference.name.startswith(traits.PROBLEM) and difference.value == "error"


def _group_lines(group: Group, everything: bool) -> Iterator[Line]:
    """Yield a group's hosts and its first differences. Its first error is shown wherever it ranks."""
    names = some(group.hosts, len(group.hosts) if everything else _HOSTS_SHOWN)
    first_error = next(filter(_is_error, group.differences), None)
    shown = []
    for index, difference in enumerate(group.differences):
        if everything or index < _DIFFERENCES_SHOWN or difference == first_error:
            shown.append(difference)
    sentences = list(map(_describe_difference, shown))
    if len(shown) < len(group.differences):
        sentences.append(f"and {len(group.differences) - len(shown):,} more (--all)")
    yield from fitted(f"{names}: {'; '.join(sentences)}")


def screen(result: Fleet, *, everything: bool) -> list[Block]:
    """Return the verdict, the usual group, and a few lines for each other group. `everything` shortens nothing."""
    others = result.groups[1:]
    shown = others if everything else others[:_GROUPS_SHOWN]
    blocks: list[Block] = [_verdict(result), *_usual_lines(result, everything)]
    for group in shown:
        blocks += _group_lines(group, everything)
    if len(shown) < len(others):
        blocks.append(Line(f"and {count(len(others) - len(shown), 'more group')} (--all)", "dim"))
    return blocks


def _page_section(title: str, group: Group) -> Iterator[Block]:
    """Yield a group's heading, its host list if the heading cannot hold it, and its problems."""
    yield Heading(title)
    if len(group.hosts) > _HOSTS_SHOWN:
        yield Tree(f"all {len(group.hosts):,} hosts", children=[Tree(", ".join(group.hosts))])
    for problem in group.problems:
        tone: Tone = "bad" if problem.severity == "error" else "warn"
        yield Line(f"{problem.severity}: [{problem.cause}] {problem.summary}", tone)


def page(result: Fleet) -> list[Block]:
    """Return the full page: a table of differences for each smaller group, then the facts of the usual one."""
    largest, *others = result.groups
    blocks: list[Block] = [_verdict(result), *gap_lines(result.gaps, most=None)]
    for group in others:
        blocks += _page_section(some(group.hosts, _HOSTS_SHOWN), group)
        rows = [
            [difference.name, difference.value or "none", difference.usual or "none"]
            for difference in group.differences
        ]
        blocks.append(Table(["differs in", "here", "usual"], rows))
    blocks += _page_section(f"The usual: {some(largest.hosts, _HOSTS_SHOWN)}", largest)
    return [*blocks, Table(["fact", "value"], list(result.usual.items()))]

"""The output of `diff` as terminal text, a Markdown comment, or an HTML page.

Throughout, `most` is the number of items that a list shows. None shows everything, as with --all.
"""

import itertools
import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, get_args

from ixprobe.analysis.lookups.changes import Change, Direction
from ixprobe.commands.diff.result import Diff
from ixprobe.commands.record.view import duration
from ixprobe.findings import verdict
from ixprobe.formats.cxx.names import split
from ixprobe.formats.cxx.spelling import short
from ixprobe.render import page, problems
from ixprobe.render.document import Block, Heading, Line, Table, gap_lines
from ixprobe.render.wrapping import fitted
from ixprobe.support.text import count, joined

if TYPE_CHECKING:
    from ixprobe.analysis.binding.result import Binding

_TITLES = {
    "fact": "Facts",
    "library": "Libraries",
    "chain": "Dispatch chains",
    "symbol": "Symbols",
    "op": "Torch ops",
    "python": "Python",
    "kernel": "Device kernels",
    "candidate": "Verified candidates",
}
_MOST_FACTS = 30
_MOST_LISTED_SINGLY = 60  # more Python or op changes than this are counted in a table
_MOST_PACKAGES = 6
_PROBLEMS_ON_A_SCREEN = 4
_BREAKING_COLUMNS = ("removed", "moved", "changed")
_TABLE_COLUMNS = (*_BREAKING_COLUMNS, "added", "other")


def _display_name(change: Change, brief: bool) -> str:
    """Return the name to show. With `brief`, a function's parameters are left out if the change has a detail."""
    if change.kind != "symbol":
        return change.name
    parts = split(change.name)
    if brief and change.detail and parts.parameters and not parts.special:  # the detail names the parameter
        return parts.qualified
    return short(change.name)


def _change_text(change: Change, brief: bool) -> str:
    text = joined(": ", _display_name(change, brief), change.detail)
    if change.library and change.kind in ("symbol", "kernel") and change.change != "moved":
        text += f"  [{os.path.basename(change.library)}]"
    if change.ignored:
        text += f"  (accepted: {change.ignored})"
    return text


def _marked_line(text: str, *, breaking: bool) -> Line:
    """Return an indented line, marked with `!` if it is breaking."""
    if breaking:
        return Line(f"! {text}", "bad", 1)
    return Line(f"  {text}", indent=1)


def _is_about_source(result: Diff) -> bool:
    """Tell whether any problem lies in source code, an object file or a static library."""
    for problem in result.problems:
        if any(site.line or site.path.endswith((".o", ".a")) for site in problem.sites):
            return True
    return False


def _verdict(result: Diff) -> Heading:
    title = f"{result.old} -> {result.new}: {count(len(result.changes), 'change')}"
    breaking = sum(change.breaking for change in result.changes)
    scope = " for what you use" if result.narrowed else ""
    if _is_about_source(result) and result.exit_code == verdict.FAILS.exit_code:
        return Heading(f"{result.old} -> {result.new}: {count(len(result.problems), 'new problem')}{scope}", "bad")
    if breaking:
        return Heading(f"{title}, {breaking:,} breaking{scope}", "bad")
    if result.exit_code == verdict.FAILS.exit_code:
        return Heading(f"{title}, a binding breaks", "bad")
    if result.exit_code == verdict.UNKNOWN.exit_code:
        return Heading(f"{title}, none breaking{scope}, but not all could be compared", "warn")
    return Heading(f"{title}, none breaking{scope}", "good")


def _binding_text(binding: "Binding") -> str:
    if binding.name and binding.status == "bound":
        return short(binding.name)
    return joined(" ", binding.status, binding.name)


def _problems(result: Diff, most: int | None) -> list[Block]:
    """Return the problems: briefly for binaries, and for source in full unless there are too many."""
    if not _is_about_source(result):
        return problems.in_brief(result.problems, most=None)
    if most and len(result.problems) > most:
        return problems.in_order(result.problems, most=_PROBLEMS_ON_A_SCREEN)
    return problems.in_full(result.problems)


def _device_time(result: Diff, most: int | None) -> Iterator[Block]:
    """Yield the total device time of two runs, and then its largest changes."""
    times = result.device_time
    if not times:
        return
    old_total = sum(time.old_us for time in times)
    new_total = sum(time.new_us for time in times)
    yield Heading(f"Device time: {duration(old_total)} -> {duration(new_total)}")
    most_lines = 1 if most else most
    for time in times[:most]:
        text = f"{duration(time.old_us)} -> {duration(time.new_us)}: {short(time.name)}"
        yield from fitted(text, indent=1, most=most_lines)


def summary(result: Diff, most: int | None = None) -> list[Block]:
    """Return the top of the output: the verdict, headlines, problems, device time and changed bindings."""
    blocks: list[Block] = [_verdict(result)]
    blocks += [Line(f"{cause}: {count(number, 'symbol')}", "warn", 1) for cause, number in result.headlines.items()]
    if result.broken_before:
        blocks.append(
            Line(f"{count(len(result.broken_before), 'more problem')} from before, which `check` lists", "dim", 1)
        )
    blocks += _problems(result, most)
    blocks += _device_time(result, most)
    if result.bindings:
        blocks.append(Heading("Bindings that would change"))
    for rebinding in result.bindings:
        text = f"{rebinding.kernel}: {_binding_text(rebinding.old)} -> {_binding_text(rebinding.new)}"
        blocks.append(_marked_line(text, breaking=rebinding.breaking))
    return blocks


def _package_of(change: Change) -> str:
    """Return the table row of a change: an op's namespace, or up to two leading parts of a Python name."""
    if change.kind == "op":
        return change.name.partition("::")[0]
    parents = change.name.split(".")[:-1]
    return ".".join(parents[:2]) or change.name


def _package_table(changes: list[Change]) -> Iterator[Block]:
    """Yield a table of counts for the packages with the most breaking changes. A harmless change counts as `other`."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for change in changes:
        is_harmless = change.change == "changed" and not change.breaking
        column = "other" if is_harmless else change.change
        counts[_package_of(change)][column] += 1

    def breaking_count(package: str) -> int:
        return sum(counts[package][column] for column in _BREAKING_COLUMNS)

    ranked = sorted(counts, key=lambda package: (-breaking_count(package), package))
    rows = []
    for package in ranked[:_MOST_PACKAGES]:
        cells = [f"{counts[package][column]:,}" for column in _TABLE_COLUMNS]
        rows.append([package, *cells])
    yield Table(["", *_TABLE_COLUMNS], rows)
    if len(ranked) > _MOST_PACKAGES:
        yield Line(f"and {len(ranked) - _MOST_PACKAGES:,} more; --used-by narrows it, --all lists it", "dim", 1)


def _is_shown_as_table(kind: str, changes: list[Change], most: int | None) -> bool:
    """Tell whether the changes of one kind are too many to list, and are counted by package instead."""
    return bool(most) and kind in ("python", "op") and len(changes) > _MOST_LISTED_SINGLY


def _section(kind: str, changes: list[Change], most: int | None) -> Iterator[Block]:
    """Yield the heading and the lines for one kind of change. In each direction, breaking changes come first."""
    counts = Counter(change.change for change in changes)
    tally = ", ".join(f"{counts[direction]:,} {direction}" for direction in get_args(Direction) if counts[direction])
    yield Heading(f"{_TITLES[kind]}: {tally}")
    if most and kind == "fact":
        most = _MOST_FACTS
    if _is_shown_as_table(kind, changes, most):
        yield from _package_table(changes)
        return
    left_out = 0
    for direction, group in itertools.groupby(changes, key=lambda change: change.change):
        ordered = sorted(group, key=lambda change: (not change.breaking, len(change.name) > 120))
        shown = ordered[:most]
        left_out += len(ordered) - len(shown)
        for change in shown:
            yield _marked_line(
                f"{direction:7} {_change_text(change, brief=most is not None)}", breaking=change.breaking
            )
    if left_out:
        yield Line(f"  and {left_out:,} more (--all)", "dim", 1)


def _why_hidden(change: Change, result: Diff) -> str | None:
    """Return the reason why a change is only counted and not listed, or None if it is listed."""
    if change.ignored:
        return "accepted in the ignore file"
    if change.used and _is_about_source(result) and change.kind in ("python", "op", "symbol"):
        return "told as problems"
    if change.used is False:
        return "not used by you"
    if change.folded:
        return change.folded
    if change.causes and not change.used and all(cause in result.headlines for cause in change.causes):
        return "under the headlines"
    return None


def changes(result: Diff, most: int | None) -> list[Block]:
    """Return the summary and a section for each kind of change. `most` applies to each kind and direction."""
    listed: list[Change] = []
    hidden: Counter[str] = Counter()
    for change in result.changes:
        why = _why_hidden(change, result) if most else None
        if why:
            hidden[why] += 1
        else:
            listed.append(change)
    blocks = summary(result, most)
    by_kind = {kind: list(group) for kind, group in itertools.groupby(listed, key=lambda change: change.kind)}
    # Tables go first, since they tell the most in the fewest lines.
    for kind in sorted(by_kind, key=lambda kind: not _is_shown_as_table(kind, by_kind[kind], most)):
        blocks += _section(kind, by_kind[kind], most)
    if hidden:
        folded = "; ".join(f"{why}: {number:,}" for why, number in hidden.most_common())
        blocks += [Heading("Folded (--all)"), Line(folded, "dim", 1)]
    return blocks


def _counts_table(result: Diff) -> Table:
    """Return a table that counts the changes by kind and direction."""
    rows = []
    for kind, group in itertools.groupby(result.changes, key=lambda change: change.kind):
        of_kind = list(group)
        counts = Counter(change.change for change in of_kind)
        numbers = [counts[direction] for direction in get_args(Direction)]
        numbers.append(sum(change.breaking for change in of_kind))
        rows.append([_TITLES[kind], *(f"{number:,}" for number in numbers)])
    return Table(["", *get_args(Direction), "breaking"], rows)


def _gaps(result: Diff) -> list[Block]:
    if not result.gaps:
        return []
    return [Heading("Gaps", "warn"), *gap_lines(result.gaps, 50)]


def comment(result: Diff, most: int | None) -> list[Block]:
    """Return the blocks of a pull request comment. They include the gaps, since its readers see no stderr."""
    title, *rest = changes(result, most)
    return [title, _counts_table(result), *rest, *_gaps(result)]


def _page_row(change: Change) -> dict[str, object]:
    """Return one change as a row of the HTML page's searchable table."""
    accepted = f"accepted: {change.ignored}" if change.ignored else None
    return {
        "kind": change.kind,
        "change": change.change,
        "name": short(change.name),
        "library": os.path.basename(change.library or ""),
        "breaking": change.breaking,
        "detail": joined("; ", change.detail, accepted),
        "folded": bool(change.folded) and not change.breaking,
    }


def html(result: Diff) -> str:
    """Return a self-contained HTML page with the summary, the gaps and every change."""
    blocks = summary(result) + _gaps(result)
    rows = [_page_row(change) for change in result.changes]
    return page.render(f"ixprobe: {result.old} -> {result.new}", blocks, rows)

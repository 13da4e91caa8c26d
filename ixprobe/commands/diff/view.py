"""The screens of `diff`."""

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
}
_MOST_FACTS = 30
_MOST_SINGLY = 60
_MOST_PACKAGES = 6
_PROBLEMS_ON_A_SCREEN = 4
_CAUSES = ("removed", "moved", "changed", "added", "other")


def _name(change: Change, brief: bool) -> str:
    if change.kind != "symbol":
        return change.name
    parts = split(change.name)
    if brief and change.detail and parts.parameters and not parts.special:  # the detail names the parameter
        return parts.qualified
    return short(change.name)


def _text(change: Change, brief: bool) -> str:
    text = joined(": ", _name(change, brief), change.detail)
    if change.library and change.kind in ("symbol", "kernel") and change.change != "moved":
        text += f"  [{os.path.basename(change.library)}]"
    if change.ignored:
        text += f"  (accepted: {change.ignored})"
    return text


def _marked(text: str, *, breaking: bool) -> Line:
    if breaking:
        return Line(f"! {text}", "bad", 1)
    return Line(f"  {text}", indent=1)


def _is_about_source(result: Diff) -> bool:
    return any(site.line or site.path.endswith((".o", ".a")) for each in result.problems for site in each.sites)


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


def _binding(binding: "Binding") -> str:
    if binding.name and binding.status == "bound":
        return short(binding.name)
    return joined(" ", binding.status, binding.name)


def _problems(result: Diff, most: int | None) -> list[Block]:
    if not _is_about_source(result):
        return problems.in_brief(result.problems, most=None)
    if most and len(result.problems) > most:
        return problems.in_order(result.problems, most=_PROBLEMS_ON_A_SCREEN)
    return problems.in_full(result.problems)


def _device_time(result: Diff, most: int | None) -> Iterator[Block]:
    times = result.device_time
    if not times:
        return
    yield Heading(
        f"Device time: {duration(sum(each.old_us for each in times))} -> {duration(sum(each.new_us for each in times))}"
    )
    for each in times[:most]:
        yield from fitted(
            f"{duration(each.old_us)} -> {duration(each.new_us)}: {short(each.name)}", indent=1, most=most and 1
        )


def summary(result: Diff, most: int | None = None) -> list[Block]:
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
    for each in result.bindings:
        blocks.append(_marked(f"{each.kernel}: {_binding(each.old)} -> {_binding(each.new)}", breaking=each.breaking))
    return blocks


def _package(change: Change) -> str:
    if change.kind == "op":
        return change.name.partition("::")[0]
    return ".".join(change.name.split(".")[:-1][:2]) or change.name


def _by_package(changes: list[Change]) -> Iterator[Block]:
    """Those with the most breaking changes. A change that breaks no caller is `other`."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for change in changes:
        is_harmless = change.change == "changed" and not change.breaking
        counts[_package(change)]["other" if is_harmless else change.change] += 1
    ranked = sorted(counts, key=lambda name: (-sum(counts[name][each] for each in _CAUSES[:3]), name))
    yield Table(
        ["", *_CAUSES], [[name, *(f"{counts[name][each]:,}" for each in _CAUSES)] for name in ranked[:_MOST_PACKAGES]]
    )
    if len(ranked) > _MOST_PACKAGES:
        yield Line(f"and {len(ranked) - _MOST_PACKAGES:,} more; --used-by narrows it, --all lists it", "dim", 1)


def _is_summed_up(kind: str, changes: list[Change], most: int | None) -> bool:
    """Such a table goes first, since it tells the most in the fewest lines."""
    return bool(most) and kind in ("python", "op") and len(changes) > _MOST_SINGLY


def _section(kind: str, changes: list[Change], most: int | None) -> Iterator[Block]:
    counts = Counter(change.change for change in changes)
    tally = ", ".join(f"{counts[each]:,} {each}" for each in get_args(Direction) if counts[each])
    yield Heading(f"{_TITLES[kind]}: {tally}")
    if most and kind == "fact":
        most = _MOST_FACTS
    if _is_summed_up(kind, changes, most):
        yield from _by_package(changes)
        return
    left_out = 0
    for direction, group in itertools.groupby(changes, key=lambda change: change.change):
        ordered = sorted(group, key=lambda change: (not change.breaking, len(change.name) > 120))
        shown = ordered[:most]
        left_out += len(ordered) - len(shown)
        for change in shown:
            yield _marked(f"{direction:7} {_text(change, brief=most is not None)}", breaking=change.breaking)
    if left_out:
        yield Line(f"  and {left_out:,} more (--all)", "dim", 1)


def _why_hidden(change: Change, result: Diff) -> str | None:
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
    """`most` is for each kind and direction; None shows everything, folded changes too."""
    listed: list[Change] = []
    hidden: Counter[str] = Counter()
    for change in result.changes:
        why = most and _why_hidden(change, result)
        if why:
            hidden[why] += 1
        else:
            listed.append(change)
    blocks = summary(result, most)
    by_kind = {kind: list(group) for kind, group in itertools.groupby(listed, key=lambda change: change.kind)}
    for kind in sorted(by_kind, key=lambda kind: not _is_summed_up(kind, by_kind[kind], most)):
        blocks += _section(kind, by_kind[kind], most)
    if hidden:
        folded = "; ".join(f"{why}: {number:,}" for why, number in hidden.most_common())
        blocks += [Heading("Folded (--all)"), Line(folded, "dim", 1)]
    return blocks


def _counts_table(result: Diff) -> Table:
    rows = []
    for kind, group in itertools.groupby(result.changes, key=lambda change: change.kind):
        of_kind = list(group)
        counts = Counter(change.change for change in of_kind)
        numbers = [*(counts[each] for each in get_args(Direction)), sum(change.breaking for change in of_kind)]
        rows.append([_TITLES[kind], *(f"{number:,}" for number in numbers)])
    return Table(["", *get_args(Direction), "breaking"], rows)


def _gaps(result: Diff) -> list[Block]:
    if not result.gaps:
        return []
    return [Heading("Gaps", "warn"), *gap_lines(result.gaps, 50)]


def comment(result: Diff, most: int | None) -> list[Block]:
    """For a pull request, where nothing goes to stderr."""
    title, *rest = changes(result, most)
    return [title, _counts_table(result), *rest, *_gaps(result)]


def _page_rows(result: Diff) -> list[dict[str, object]]:
    return [
        {
            "kind": change.kind,
            "change": change.change,
            "name": short(change.name),
            "library": os.path.basename(change.library or ""),
            "breaking": change.breaking,
            "detail": "; ".join(filter(None, [change.detail, change.ignored and f"accepted: {change.ignored}"])),
            "folded": bool(change.folded) and not change.breaking,
        }
        for change in result.changes
    ]


def html(result: Diff) -> str:
    return page.render(f"ixprobe: {result.old} -> {result.new}", summary(result) + _gaps(result), _page_rows(result))

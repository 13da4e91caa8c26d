"""The screens of `diff`."""

import itertools
import os
from collections import Counter
from collections.abc import Iterator
from typing import get_args

from ixprobe.commands.diff.comparing.changes import Change, Direction
from ixprobe.commands.diff.question import Diff
from ixprobe.formats.cxx.names import split
from ixprobe.formats.cxx.spelling import short
from ixprobe.render.document import Block, Heading, Line, Table, Tone
from ixprobe.support import errors
from ixprobe.support.text import count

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


def _text(change: Change, brief: bool) -> str:
    name = change.name
    if change.kind == "symbol":
        parts = split(name)
        name = parts.qualified if brief and change.detail and parts.parameters and not parts.special else short(name)
    where = (
        f"  [{os.path.basename(change.library)}]"
        if change.library and change.kind in ("symbol", "kernel") and change.change != "moved"
        else ""
    )
    accepted = f"  (accepted: {change.ignored})" if change.ignored else ""
    return f"{name}: {change.detail}{where}{accepted}" if change.detail else name + where + accepted


def _verdict(result: Diff) -> Heading:
    breaking = sum(change.breaking for change in result.changes)
    scope = " for what you use" * result.narrowed
    if result.exit_code == errors.NO:
        words = f"{breaking:,} breaking{scope}" if breaking else "a binding breaks"
    else:
        words = f"none breaking{scope}" + ", but not all could be compared" * (result.exit_code == errors.UNKNOWN)
    tones: dict[int, Tone] = {errors.NO: "bad", errors.UNKNOWN: "warn", errors.YES: "good"}
    return Heading(
        f"{result.old} -> {result.new}: {count(len(result.changes), 'change')}, {words}", tones[result.exit_code]
    )


def summary(result: Diff) -> list[Block]:
    blocks: list[Block] = [_verdict(result)]
    blocks += [Line(f"{cause}: {count(number, 'symbol')}", "warn", 1) for cause, number in result.headlines.items()]
    if result.bindings:
        blocks.append(Heading("Bindings that would change"))
    for each in result.bindings:
        before, after = (
            short(side.name) if side.name and side.status == "bound" else f"{side.status} {side.name or ''}".strip()
            for side in (each.old, each.new)
        )
        blocks.append(
            Line(
                f"{'!' if each.breaking else ' '} {each.kernel}: {before} -> {after}",
                "bad" if each.breaking else "plain",
                1,
            )
        )
    return blocks


def _section(kind: str, changes: list[Change], most: int | None) -> Iterator[Block]:
    counts = Counter(change.change for change in changes)
    yield Heading(
        f"{_TITLES[kind]}: " + ", ".join(f"{counts[each]:,} {each}" for each in get_args(Direction) if counts[each])
    )
    left_out = 0
    for direction, group in itertools.groupby(changes, key=lambda change: change.change):
        ordered = sorted(group, key=lambda change: (not change.breaking, len(change.name) > 120))
        shown = ordered[: most and (_MOST_FACTS if kind == "fact" else most)]
        left_out += len(ordered) - len(shown)
        for change in shown:
            yield Line(
                f"{'!' if change.breaking else ' '} {direction:7} {_text(change, most is not None)}",
                "bad" if change.breaking else "plain",
                1,
            )
    if left_out:
        yield Line(f"  and {left_out:,} more (--all)", "dim", 1)


def _why_hidden(change: Change, result: Diff) -> str | None:
    if change.ignored:
        return "accepted in the ignore file"
    if change.used is False:
        return "not used by you"
    swept = change.causes and not change.used and all(cause in result.headlines for cause in change.causes)
    return change.folded or ("under the headlines" if swept else None)


def changes(result: Diff, most: int | None) -> list[Block]:
    """`most` is for each kind and direction; None shows everything, folded changes too."""
    hidden = Counter(_why_hidden(change, result) for change in result.changes) if most else Counter()
    listed = [change for change in result.changes if not most or not _why_hidden(change, result)]
    blocks = summary(result)
    for kind, group in itertools.groupby(listed, key=lambda change: change.kind):
        blocks += _section(kind, list(group), most)
    if folded := [f"{why}: {number:,}" for why, number in hidden.most_common() if why]:
        blocks += [Heading("Folded (--all)"), Line("; ".join(folded), "dim", 1)]
    return blocks


def counts_table(result: Diff) -> Table:
    counts = Counter[tuple[str, str]]((change.kind, change.change) for change in result.changes)
    rows = [
        [
            title,
            *(f"{counts[kind, each]:,}" for each in get_args(Direction)),
            f"{sum(c.breaking for c in result.changes if c.kind == kind):,}",
        ]
        for kind, title in _TITLES.items()
        if any(counts[kind, each] for each in get_args(Direction))
    ]
    return Table(["", *get_args(Direction), "breaking"], rows)


def page_rows(result: Diff) -> list[dict[str, object]]:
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

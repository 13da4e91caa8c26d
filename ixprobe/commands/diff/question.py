"""What changed, and does it touch me?"""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, get_args

from ixprobe.analysis.loader.files import Object
from ixprobe.commands.diff.comparing import facts, libraries, ops, pairing, python, symbols
from ixprobe.commands.diff.comparing.changes import Change, Comparison, Direction, Kind
from ixprobe.commands.diff.comparing.libraries import Pair
from ixprobe.commands.diff.ignoring import Rule
from ixprobe.findings.gap import Gap
from ixprobe.report.reader import ReportReader
from ixprobe.support import errors
from ixprobe.support.errors import InputError

if TYPE_CHECKING:
    from ixprobe.analysis.binding.result import Binding

_SWEEPING = 3


@dataclass(frozen=True)
class Rebinding:
    kernel: str
    old: "Binding"
    new: "Binding"
    breaking: bool


@dataclass(frozen=True)
class Diff:
    old: str
    new: str
    changes: list[Change]
    headlines: dict[str, int]
    bindings: list[Rebinding]
    narrowed: bool
    warnings: list[str]
    gaps: list[Gap]
    exit_code: int


@dataclass
class Use:
    """What the user's files import and their manifest binds."""

    names: set[str] = field(default_factory=set)
    libraries: set[str] = field(default_factory=set)
    needed: set[str] = field(default_factory=set)
    bindings: list[Rebinding] = field(default_factory=list)

    def add_files(self, read: ReportReader, new: ReportReader) -> None:
        own = [library for library in read.libraries if library.role == "stack"]
        if unread := read.gaps("library", "link"):
            raise InputError(f"--used-by {unread[0].subject}: {unread[0].reason}")
        if not any(library.imports for library in own):
            raise InputError("--used-by names nothing that has imports")
        for library in own:
            self.needed |= (needed := set(map(os.path.basename, library.needed)))
            linked = [Object(new, each) for each in new.libraries if needed & each.names]
            imports = [row for row in Object(read, library).imports if row.binding != "weak"]
            # What a library that it links still offers is safe, wherever that was before.
            self.names |= {row.mangled or row.name for row in imports if not any(each.serves(row) for each in linked)}
            self.names |= {facts.PYTHON} if ".cpython-" in library.name else set()
            self.names |= {"machine", *["device architecture", "warp size"] * bool(library.device_code)}
            self.libraries |= set(map(libraries.identity, library.needed))

    def add_bindings(self, old: dict[str, "Binding"], new: dict[str, "Binding"]) -> None:
        for kernel, before in old.items():
            after = new[kernel]
            self.names |= set(filter(None, [before.mangled, before.name])) if before.status == "bound" else set()
            self.libraries |= {libraries.identity(before.library)} if before.library else set()
            if (before.status, before.candidate, before.mangled) != (after.status, after.candidate, after.mangled):
                worse = (
                    after.status == "missing"
                    if before.status == "fallback"
                    else before.status == "bound" and after.status != "unknown"
                )
                self.bindings.append(Rebinding(kernel, before, after, worse))

    def renamed(self, matched: list[Pair]) -> Iterator[Change]:
        """Without a soname, a library is needed by its file name."""
        for old, new in matched:
            if old and new and not old.soname and not new.dump and old.name in self.needed - new.names:
                yield Change("library", "changed", new.name, new.path, True, [old.name], [new.name], f"was {old.name}")

    def judge(self, change: Change) -> Change:
        if change.kind == "library":
            used = libraries.identity(change.name) in self.libraries
        else:
            used = change.name in self.names or (change.kind == "symbol" and not self.names.isdisjoint(change.old))
        # Noise that is imported is no noise.
        gains_a_version = any(cause.startswith("version none") for cause in change.causes)
        lost = change.kind == "symbol" and change.change in ("removed", "changed") and not gains_a_version
        return replace(
            change, used=used, breaking=used and (change.breaking or lost), folded=None if used else change.folded
        )

    def hangs_on(self, gap: Gap) -> bool:
        named = {libraries.identity(word) for word in (os.path.basename(gap.subject), gap.subject.rpartition(" ")[2])}
        return gap.probe == "elf" and (gap.subject.endswith("section") or not named.isdisjoint(self.libraries))


def _compare(old: ReportReader, new: ReportReader, use: Use | None) -> Comparison:
    comparison = Comparison(old, new)
    facts.compare_facts(comparison)
    if comparison.both_ran("elf"):
        matched = libraries.pairs(comparison)
        libraries.compare(comparison, matched)
        comparison.changes += use.renamed(matched) if use else []
        pairing.pair_up(comparison, *symbols.differing(comparison, matched), matched)
    for probe, compare in (
        ("python", python.compare_apis),
        ("ops", ops.compare_ops),
        ("dispatch", python.compare_chains),
    ):
        if comparison.both_ran(probe):
            compare(comparison)
    return comparison


def _order(change: Change) -> tuple[object, ...]:
    name = (
        ""
        if change.kind == "fact" and not change.name.startswith("package") and "." not in change.name
        else change.name
    )
    return (
        get_args(Kind).index(change.kind),
        get_args(Direction).index(change.change),
        name,
        change.library or "",
        change.old if name else [],
    )


def diff_reports(old: ReportReader, new: ReportReader, use: Use | None = None, rules: Sequence[Rule] = ()) -> Diff:
    comparison = _compare(old, new, use)
    changes = sorted(comparison.changes, key=_order)
    changes = list(map(use.judge, changes)) if use else changes
    applied = set()
    for place, change in enumerate(changes if rules else ()):
        if rule := next((rule for rule in rules if rule.covers(change)), None):
            changes[place] = replace(change, breaking=False, ignored=rule.reason)
            applied.add(rule)
    bindings = use.bindings if use else []
    accepted = {name for change in changes if change.ignored for name in (change.name, *change.old)}
    bindings = [
        replace(each, breaking=False) if {each.old.name, each.old.mangled} & accepted else each for each in bindings
    ]

    counted = Counter(
        cause for change in changes if not change.folded and change.used is not False for cause in change.causes
    )
    headlines = {
        cause: number
        for cause, number in sorted(counted.most_common(), key=lambda each: (-each[1], each[0]))
        if number >= _SWEEPING
    }
    undecided = any(not use or use.hangs_on(gap) for gap in comparison.deciding) or any(
        each.new.status == "unknown" for each in bindings
    )
    breaks = any(each.breaking for each in changes) or any(each.breaking for each in bindings)
    unread = [gap for report in (old, new) for gap in report.gaps("library", "partial", "module")]
    return Diff(
        old.label,
        new.label,
        changes,
        headlines,
        bindings,
        use is not None,
        [f"{rule.where}: {rule.name} matches no change" for rule in rules if rule not in applied],
        list(dict.fromkeys([*comparison.deciding, *comparison.not_compared, *unread])),
        errors.exit_code(breaks, undecided),
    )

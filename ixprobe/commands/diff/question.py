"""What changed, and does it touch me?"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, get_args

from ixprobe.analysis.lookups.changes import Both, Change, Comparison, Direction, Kind
from ixprobe.analysis.root_causes import reporting
from ixprobe.commands.diff.comparing import chains, facts, libraries, matching, ops, pairing, python, symbols
from ixprobe.commands.diff.result import Diff, Rebinding
from ixprobe.commands.ignore_file import Rule, sift
from ixprobe.findings.verdict import decide
from ixprobe.report.reader import ReportReader

if TYPE_CHECKING:
    from ixprobe.commands.diff.use import Use

_KINDS, _DIRECTIONS = get_args(Kind), get_args(Direction)
_SWEEPING = 3  # symbols that one substitution must explain to be a headline


def _compare_libraries(comparison: Comparison, use: "Use | None") -> None:
    matched = matching.pairs(comparison)
    for pair in matched:
        libraries.compare(comparison, pair)
    if use:
        comparison.changes += use.renamed(matched)
    pairing.pair_up(comparison, symbols.differing(comparison, matched))


def _compare(reports: Both[ReportReader], use: "Use | None") -> Comparison:
    comparison = Comparison(reports)
    facts.compare_facts(comparison)
    if comparison.both_ran("elf"):
        _compare_libraries(comparison, use)
    if comparison.both_ran("python"):
        python.compare_apis(comparison)
    if comparison.both_ran("ops"):
        ops.compare_ops(comparison)
    if comparison.both_ran("dispatch"):
        chains.compare_chains(comparison)
    return comparison


def _order(change: Change) -> tuple[object, ...]:
    section = _KINDS.index(change.kind), _DIRECTIONS.index(change.change)
    is_host_fact = change.kind == "fact" and not change.name.startswith("package") and "." not in change.name
    if is_host_fact:  # those stay as they were listed, the weightiest first
        return *section, "", "", []
    return *section, change.name, change.library or "", change.old


def _accept(changes: list[Change], rules: Sequence[Rule]) -> tuple[list[Change], list[Rule]]:
    """The changes with the ignore file applied, and the rules that matched none."""
    idle = dict.fromkeys(rules)
    judged = []
    for change in changes:
        rule = next((rule for rule in rules if rule.covers(change)), None)
        if rule:
            idle.pop(rule, None)
            change = replace(change, breaking=False, ignored=rule.reason)
        judged.append(change)
    return judged, list(idle)


def _accept_rebindings(bindings: list[Rebinding], changes: list[Change]) -> list[Rebinding]:
    accepted = {name for change in changes if change.ignored for name in (change.name, *change.old)}
    judged = []
    for binding in bindings:
        if {binding.old.name, binding.old.mangled} & accepted:
            binding = replace(binding, breaking=False)
        judged.append(binding)
    return judged


def _headlines(changes: list[Change]) -> dict[str, int]:
    shown = (change for change in changes if not change.folded and change.used is not False)
    counted = Counter(cause for change in shown for cause in change.causes)
    sweeping = [cause for cause in counted if counted[cause] >= _SWEEPING]
    return {cause: counted[cause] for cause in sorted(sweeping, key=lambda cause: (-counted[cause], cause))}


def diff_reports(old: ReportReader, new: ReportReader, use: "Use | None" = None, rules: Sequence[Rule] = ()) -> Diff:
    comparison = _compare(Both(old, new), use)
    changes = sorted(comparison.changes, key=_order)
    source = use and use.source
    of_source = sift(reporting.root_problems(new, source.faults if source else []), rules)
    if use:
        errors = [problem for problem in of_source.problems if problem.severity == "error"]
        use.breaking_names = {
            name for each in errors for name in (each.name, *(pair.wanted for pair in each.comparisons))
        }
        changes = [change for change in map(use.narrowed, changes) if change.used or not use.lists_only_what_is_used]
    changes, idle_rules = _accept(changes, rules)

    risky = [each for each in comparison.not_compared if each.could_hide_a_break]
    blocking_gaps = [each.gap for each in risky]
    bindings, faults = [], []
    if use:
        blocking_gaps = [each.gap for each in risky if use.hangs_on(each)] + use.doubts(changes)
        blocking_gaps += source.blocking_gaps if source else []
        bindings = _accept_rebindings(use.bindings, changes)
        faults = use.faults(changes)
    not_compared = [each.gap for each in (*risky, *comparison.not_compared)]
    unread = [gap for report in (old, new) for gap in report.gaps("library", "partial", "module", "compiled", "ops")]
    reasons = {each.reason for each in of_source.ignored}
    if use and use.lists_only_what_is_used:  # the others cannot touch it
        not_compared, unread = [], []
    return Diff(
        old=old.label,
        new=new.label,
        changes=changes,
        headlines=_headlines(changes),
        bindings=bindings,
        narrowed=use is not None,
        warnings=[f"{rule.where}: {rule.name} matches no change" for rule in idle_rules if rule.reason not in reasons],
        gaps=list(dict.fromkeys([*blocking_gaps, *not_compared, *unread])),
        exit_code=decide([*changes, *bindings, *of_source.problems], blocking_gaps=blocking_gaps).exit_code,
        problems=[*reporting.root_problems(new, faults), *of_source.problems],
        broken_before=reporting.root_problems(new, source.before if source else []),
        ignored=of_source.ignored,
    )

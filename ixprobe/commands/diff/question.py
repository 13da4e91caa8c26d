"""The comparison of two reports from start to end: collect the changes, narrow them, and decide the exit code."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, get_args

from ixprobe.analysis.lookups.changes import Both, Change, Comparison, Direction, Kind
from ixprobe.analysis.root_causes import reporting
from ixprobe.commands.diff.comparing import chains, facts, libraries, matching, ops, pairing, python, symbols
from ixprobe.commands.diff.result import Diff, Rebinding
from ixprobe.commands.ignore_file import Rule, sift
from ixprobe.findings.gap import Gap
from ixprobe.findings.problem import Fault, Problem
from ixprobe.findings.verdict import decide
from ixprobe.report.reader import ReportReader

if TYPE_CHECKING:
    from ixprobe.commands.diff.use import Use

_KINDS = get_args(Kind)
_DIRECTIONS = get_args(Direction)
_MIN_SYMBOLS_PER_HEADLINE = 3  # the symbol changes that one cause must explain to be a headline


def _compare_libraries(comparison: Comparison, use: "Use | None") -> None:
    """Match the libraries of the two reports, and record the changes in them and in their symbols."""
    matched = matching.pairs(comparison)
    for pair in matched:
        libraries.compare(comparison, pair)
    if use:
        comparison.changes += use.renamed_libraries(matched)
    pairing.pair_up(comparison, symbols.differing(comparison, matched))


def _collect_changes(reports: Both[ReportReader], use: "Use | None") -> Comparison:
    """Compare the facts, and every other section whose probe ran for both reports."""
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


def _sort_key(change: Change) -> tuple[object, ...]:
    """Order changes by kind, then direction, then name."""
    section = _KINDS.index(change.kind), _DIRECTIONS.index(change.change)
    is_host_fact = change.kind == "fact" and not change.name.startswith("package") and "." not in change.name
    if is_host_fact:  # equal keys keep these in the order in which they were listed, the most important first
        return *section, "", "", []
    return *section, change.name, change.library or "", change.old


def _apply_ignore_rules(changes: list[Change], rules: Sequence[Rule]) -> tuple[list[Change], list[Rule]]:
    """Mark the changes that the ignore file accepts. Return all changes, and the rules that matched none."""
    unused_rules = dict.fromkeys(rules)
    marked = []
    for change in changes:
        rule = next((rule for rule in rules if rule.covers(change)), None)
        if rule:
            unused_rules.pop(rule, None)
            change = replace(change, breaking=False, ignored=rule.reason)
        marked.append(change)
    return marked, list(unused_rules)


def _accept_ignored_rebindings(bindings: list[Rebinding], changes: list[Change]) -> list[Rebinding]:
    """Mark a rebinding as not breaking if the ignore file accepts the change of its old function."""
    accepted_names: set[str] = set()
    for change in changes:
        if change.ignored:
            accepted_names.update([change.name, *change.old])
    marked = []
    for binding in bindings:
        if {binding.old.name, binding.old.mangled} & accepted_names:
            binding = replace(binding, breaking=False)
        marked.append(binding)
    return marked


def _headlines(changes: list[Change]) -> dict[str, int]:
    """Count the causes that explain several changes, the most common first. Folded and unused changes do not count."""
    counts: Counter[str] = Counter()
    for change in changes:
        if not change.folded and change.used is not False:
            counts.update(change.causes)
    common = [cause for cause in counts if counts[cause] >= _MIN_SYMBOLS_PER_HEADLINE]
    common.sort(key=lambda cause: (-counts[cause], cause))
    return {cause: counts[cause] for cause in common}


def _names_in_errors(problems: list[Problem]) -> set[str]:
    """Return the name of each problem that is an error, and the names that it says were wanted."""
    names = set()
    for problem in problems:
        if problem.severity == "error":
            names.add(problem.name)
            names.update(comparison.wanted for comparison in problem.comparisons)
    return names


def _narrow(changes: list[Change], use: "Use") -> list[Change]:
    """Mark each change as used or unused. If the user gave source code or a run, drop the unused ones."""
    marked = [use.narrowed(change) for change in changes]
    if use.lists_only_what_is_used:
        return [change for change in marked if change.used]
    return marked


def _blocking_gaps(comparison: Comparison, changes: list[Change], use: "Use | None") -> list[Gap]:
    """Return the gaps that could hide a breaking change; with `use`, only one that would affect the user."""
    risky = [skipped for skipped in comparison.not_compared if skipped.could_hide_a_break]
    if use is None:
        return [skipped.gap for skipped in risky]
    gaps = [skipped.gap for skipped in risky if use.depends_on(skipped)]
    gaps += use.gaps_of_lost_imports(changes)
    if use.source:
        gaps += use.source.blocking_gaps
    return gaps


def _all_gaps(comparison: Comparison) -> list[Gap]:
    """Return what was not compared, the risky part first, and then what either scan did not read. Gaps may repeat."""
    gaps = [skipped.gap for skipped in comparison.not_compared if skipped.could_hide_a_break]
    gaps += [skipped.gap for skipped in comparison.not_compared]
    for report in comparison.reports:
        gaps += report.gaps("library", "partial", "module", "compiled", "ops")
    return gaps


def diff_reports(old: ReportReader, new: ReportReader, use: "Use | None" = None, rules: Sequence[Rule] = ()) -> Diff:
    """Compare two reports. `use` limits the verdict to what the user's files need, and `rules` accept changes."""
    comparison = _collect_changes(Both(old, new), use)
    changes = sorted(comparison.changes, key=_sort_key)
    source = use.source if use else None
    in_source = sift(reporting.root_problems(new, source.faults if source else []), rules)
    if use:
        use.breaking_names = _names_in_errors(in_source.problems)
        changes = _narrow(changes, use)
    changes, unused_rules = _apply_ignore_rules(changes, rules)

    bindings: list[Rebinding] = []
    binary_faults: list[Fault] = []
    if use:
        bindings = _accept_ignored_rebindings(use.bindings, changes)
        binary_faults = use.faults(changes)

    blocking_gaps = _blocking_gaps(comparison, changes, use)
    if use and use.lists_only_what_is_used:  # the other gaps cannot affect the user
        gaps = blocking_gaps
    else:
        gaps = blocking_gaps + _all_gaps(comparison)

    # A rule that matched no change may still have accepted a problem.
    used_reasons = {ignored.reason for ignored in in_source.ignored}
    unused_rules = [rule for rule in unused_rules if rule.reason not in used_reasons]
    return Diff(
        old=old.label,
        new=new.label,
        changes=changes,
        headlines=_headlines(changes),
        bindings=bindings,
        narrowed=use is not None,
        warnings=[f"{rule.where}: {rule.name} matches no change" for rule in unused_rules],
        gaps=list(dict.fromkeys(gaps)),
        exit_code=decide([*changes, *bindings, *in_source.problems], blocking_gaps=blocking_gaps).exit_code,
        problems=[*reporting.root_problems(new, binary_faults), *in_source.problems],
        broken_before=reporting.root_problems(new, source.before if source else []),
        ignored=in_source.ignored,
    )

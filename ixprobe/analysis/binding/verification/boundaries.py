"""Find the simplest rule on sizes that tells a candidate's failing cases from its passing ones."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from ixprobe.analysis.binding.verification.cases import Value, is_size
from ixprobe.report.verifications import Sizes
from ixprobe.support.text import some

_MOST_CONDITIONS = 3
_FEWEST_FOR_A_PATTERN = 4  # fewer failing cases have much in common by chance
_MULTIPLES = (2, 4, 8, 16, 32, 64, 128)


@dataclass(frozen=True)
class Condition:
    """A test of one size. For `above`, `below` and `not a multiple`, `values` is the one bound or divisor."""

    key: str
    test: Literal["is", "above", "below", "not a multiple", "is not"]
    values: tuple[Value, ...]

    def holds(self, sizes: Sizes) -> bool:
        value = sizes[self.key]
        if self.test == "above":
            return int(value) > int(self.values[0])
        if self.test == "below":
            return int(value) < int(self.values[0])
        if self.test == "not a multiple":
            return int(value) % int(self.values[0]) != 0
        return (value in self.values) == (self.test == "is")

    def __str__(self) -> str:
        listed = some([str(value).lower() for value in self.values], 4)
        if self.test == "is":
            return f"{self.key} is {listed.replace(', ', ' or ')}"
        if self.test == "not a multiple":
            return f"{self.key} is not a multiple of {listed}"
        if self.test == "is not":
            return f"{self.key} is not {listed.replace(', ', ' or ')}"
        return f"{self.key} is {self.test} {listed}"


Rule = tuple[Condition, ...]  # all of them hold


def _conditions(key: str, values: list[Value]) -> Iterator[Condition]:
    """Yield the tests of one size, the most general first."""
    if all(map(is_size, values)):
        ordered = sorted(values, key=int)
        yield from (Condition(key, "above", (bound,)) for bound in ordered[:-1])
        yield from (Condition(key, "not a multiple", (divisor,)) for divisor in _MULTIPLES)
    yield from (Condition(key, "is", (value,)) for value in values)
    if all(map(is_size, values)):
        yield from (Condition(key, "below", (bound,)) for bound in sorted(values, key=int)[1:])
    if len(values) > 2:
        yield from (Condition(key, "is not", (value,)) for value in values)


def _names_exact_sizes(condition: Condition) -> bool:
    """Tell whether a condition picks out sizes by their values. That is more often a coincidence than a bound is."""
    return condition.test in ("is", "is not") and is_size(condition.values[0])


def _candidate_rules(passed: Sequence[Sizes], failed: Sequence[Sizes]) -> Iterator[Rule]:
    """Yield rules of one condition, and then of two."""
    single: list[Condition] = []
    for key in failed[0]:
        values = list(dict.fromkeys(case[key] for case in (*passed, *failed)))
        single += _conditions(key, values)
        never_passed = tuple(value for value in values if all(case[key] != value for case in passed))
        if len(never_passed) > 1:
            single.append(Condition(key, "is", never_passed))
    useful = [condition for condition in single if any(map(condition.holds, failed))]
    useful.sort(key=_names_exact_sizes)
    yield from ((condition,) for condition in useful)
    yield from (pair for pair in itertools.combinations(useful, 2) if pair[0].key != pair[1].key)


def holds(rule: Rule, sizes: Sizes) -> bool:
    return all(condition.holds(sizes) for condition in rule)


def failing_rules(passed: Sequence[Sizes], failed: Sequence[Sizes]) -> list[Rule]:
    """Return rules that hold on no passing case, and that together cover every failing one."""
    clean = [rule for rule in _candidate_rules(passed, failed) if not any(holds(rule, case) for case in passed)]
    rules, remaining = [], list(failed)
    while remaining:
        # A simple rule beats one that covers a little more. Among equals, max takes the first.
        best = max(clean, key=lambda rule: sum(holds(rule, case) for case in remaining) / len(rule) ** 2, default=None)
        if best is None or not any(holds(best, case) for case in remaining):
            best = tuple(Condition(key, "is", (value,)) for key, value in remaining[0].items())
        rules.append(best)
        remaining = [case for case in remaining if not holds(best, case)]
    return rules


def _shared_by(passed: Sequence[Sizes], failed: Sequence[Sizes]) -> Rule:
    """Return the rule that every failing case meets, and the fewest passing ones; none if it says little."""
    if len(failed) < _FEWEST_FOR_A_PATTERN:
        return ()
    general = [rule for rule in _candidate_rules(passed, failed) if not any(map(_names_exact_sizes, rule))]
    shared = [rule for rule in general if all(holds(rule, case) for case in failed)]
    best = min(shared, key=lambda rule: sum(holds(rule, case) for case in passed), default=())
    is_telling = sum(holds(best, case) for case in passed) <= len(passed) / 2
    return best if is_telling else ()


def _words_for(rule: Rule) -> str:
    return " and ".join(map(str, rule))


def describe(passed: Sequence[Sizes], failed: Sequence[Sizes], verb: str) -> str:
    """Say where a candidate fails, as in "right up to 64 tokens". `verb` is what it does there, such as "wrong"."""
    if not passed:
        return f"{verb} on every case" if len(failed) > 1 else f"{verb} on the one case that ran"
    rules = failing_rules(passed, failed)
    if sum(map(len, rules)) > _MOST_CONDITIONS or len(passed) == 1 < len(failed):  # one passing case shows no rule
        share = f"{verb} on {len(failed)} of {len(passed) + len(failed)} cases"
        shared = _shared_by(passed, failed) if len(passed) > 1 else ()
        return f"{share}, and only where {_words_for(shared)}" if shared else share
    first = rules[0][0]
    if rules == [(first,)] and first.test == "above":
        limit = f"{first.values[0]} tokens" if first.key == "tokens" else f"{first.key} {first.values[0]}"
        return f"right up to {limit}, {verb} at {min(int(case[first.key]) for case in failed)}"
    if rules == [(Condition("layout", "is", ("strided",)),)]:
        return f"{verb} only on strided input"
    return f"{verb} in the cases where " + ", or ".join(map(_words_for, rules))

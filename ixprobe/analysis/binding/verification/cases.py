"""Choose the cases on which an operation's candidates are tried."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence

from ixprobe.analysis.binding.verification.operations import Operation
from ixprobe.report.verifications import Sizes

Value = bool | int | float | str
Axes = Mapping[str, Sequence[Value]]
_Pair = tuple[tuple[str, Value], tuple[str, Value]]
_MOST_GROWTH = 32
_MOST_COMBINATIONS = 24


def is_size(value: Value) -> bool:
    """Tell a size, which has an order, from a flag, a name or a scale."""
    return type(value) is int


def is_possible(case: Mapping[str, Value]) -> bool:
    """Tell whether these sizes can occur together. A size that is absent constrains nothing."""
    if "heads" in case and "kv_heads" in case and int(case["heads"]) % int(case["kv_heads"]):
        return False
    return not ("k" in case and "experts" in case and int(case["k"]) > int(case["experts"]))


def _completions(axes: Axes, fixed: Mapping[str, Value]) -> Iterator[Sizes]:
    """Yield the possible cases that have the fixed values, the one nearest to the base case first."""
    constrained = [key for key in ("heads", "kv_heads", "k", "experts") if key in axes and key not in fixed]
    base = {key: fixed.get(key, values[0]) for key, values in axes.items()}
    for values in itertools.product(*(axes[key] for key in constrained)):
        case = base | dict(zip(constrained, values, strict=True))
        if is_possible(case):
            yield case


def _nearest(axes: Axes, fixed: Mapping[str, Value]) -> list[Sizes]:
    return list(itertools.islice(_completions(axes, fixed), 1))


def _pairs_in(case: Sizes) -> set[_Pair]:
    return set(itertools.combinations(case.items(), 2))


def _covering_most(axes: Axes, seed: Sizes, uncovered: set[_Pair], fixed: set[str]) -> Sizes:
    """Vary each other size in turn, to hold as many uncovered pairs as possible."""
    case = seed
    for key in axes:
        if key not in fixed:
            options = filter(is_possible, (case | {key: value} for value in axes[key]))
            case = max(options, key=lambda option: len(_pairs_in(option) & uncovered))
    return case


def _all_pairs(axes: Axes, chosen: list[Sizes]) -> Iterator[Sizes]:
    """Yield further cases until every two values have met. Many faults need two: float16, and large inputs."""
    wanted: list[_Pair] = []
    for first, second in itertools.combinations(axes, 2):
        wanted += [((first, a), (second, b)) for a, b in itertools.product(axes[first], axes[second])]
    uncovered = set(wanted).difference(*map(_pairs_in, chosen))
    for pair in wanted:
        if pair not in uncovered:
            continue
        for seed in _nearest(axes, dict(pair)):
            case = _covering_most(axes, seed, uncovered, fixed=set(dict(pair)))
            uncovered -= _pairs_in(case)
            yield case


def _is_a_power_of_two(value: Value) -> bool:
    return int(value).bit_count() == 1


def _at_uneven_sizes(axes: Axes) -> Iterator[Sizes]:
    """Yield each combination of the flags at sizes that need padding. Padding may show under only one of them."""
    uneven: dict[str, Value] = {}
    flags = {}
    for key, values in axes.items():
        if all(map(is_size, values)):
            uneven[key] = next(itertools.filterfalse(_is_a_power_of_two, values), values[0])
        elif key not in ("dtype", "layout"):
            flags[key] = values
    for combination in itertools.islice(itertools.product(*flags.values()), _MOST_COMBINATIONS):
        yield from _nearest(axes, uneven | dict(zip(flags, combination, strict=True)))


def _outgrows(large: Sizes, replaced: Axes) -> bool:
    """Tell whether the manifest sets far higher a size that a large case keeps small, in order to fit in memory."""
    sizes = [key for key in large.keys() & replaced.keys() if is_size(large[key])]
    return any(int(replaced[key][0]) > _MOST_GROWTH * int(large[key]) for key in sizes)


def _large_cases(operation: Operation, axes: Axes, replaced: Axes) -> Iterator[Sizes]:
    """Yield the large cases in each dtype. A size that the manifest sets keeps the manifest's values."""
    for large, dtype in itertools.product(operation.large_cases, axes["dtype"]):
        if _outgrows(large, replaced):
            continue
        own = {key: value for key, value in large.items() if key not in replaced}
        yield from _nearest(axes, own | {"dtype": dtype})


def work_of(case: Sizes) -> int:
    """Return a rough measure of a case's size, to run the small ones first."""
    return math.prod(int(value) for value in case.values() if is_size(value))


def choose_cases(operation: Operation, replaced: Axes) -> list[Sizes]:
    """Return the base case, each value alone, every pair, the uneven and the large cases, from small to large."""
    axes = {key: replaced.get(key, values) for key, values in operation.axes.items()}
    chosen = _nearest(axes, {})
    for key, values in axes.items():
        for value in values:
            chosen += _nearest(axes, {key: value})
    chosen += _at_uneven_sizes(axes)
    chosen += list(_all_pairs(axes, chosen))
    chosen += _large_cases(operation, axes, replaced)
    distinct = {tuple(case.items()): case for case in chosen}
    return sorted(distinct.values(), key=work_of)

"""The executor of `model`, held against the interpreter."""

import random

import pytest
from support.reports import Stack

from ixprobe.analysis.python.graph import Graph
from ixprobe.analysis.symbolic.executor import Executor
from ixprobe.analysis.symbolic.machine import Frame
from ixprobe.analysis.symbolic.objects import TENSOR, alternatives_of, is_plain
from ixprobe.analysis.symbolic.stand_ins import StandIns


def follow(source, *arguments):
    graph = Graph(Stack().python({"p": source}).report())
    executor = Executor(graph, "^$", StandIns([]))
    module = graph.modules.get("p")
    executor.frames.append(Frame(executor.scope_of(module)))
    executor.is_computing = True
    return executor.invoke(executor.global_value(module, "main"), *arguments), executor


def run(source, *arguments):
    names = {}
    exec(source, names)
    return names["main"](*arguments)


PROGRAMS = {
    "dataclasses": """
from dataclasses import dataclass, field, replace
@dataclass
class Shape:
    rows: int
    more: list = field(default_factory=list)
    def __post_init__(self): self.more.append(self.rows * 2)
def main():
    return Shape(3).more, Shape(3) == Shape(rows=3), Shape(3) == Shape(4), replace(Shape(1), rows=5).rows
""",
    "enums and named tuples": """
import enum, typing
class Kind(enum.Enum):
    A = enum.auto()
    B = enum.auto()
class Pair(typing.NamedTuple):
    left: int
    right: int = 7
def main():
    return Kind(2).name, Kind["A"].value, [k.name for k in Kind], Pair(1)._asdict(), Pair(1, 2) < Pair(1, 3)
""",
    "filters and globs": """
from fnmatch import fnmatch
def main():
    names = ["mlp.experts", "", "lm_head"]
    return list(filter(None, names)), list(filter(lambda name: fnmatch(name, "*.exp*"), names))
""",
    "the keys of a dict as a set": """
def main():
    table = {"a": 1, "b": 2}
    return table.keys() - {"a"}, table.keys() & {"a": 3}.keys(), {}.keys() - set()
""",
    "inheritance": """
class A:
    size = 1
    def __init__(self, n, **more): self.n, self.more = n, more
    @property
    def twice(self): return 2 * self.n
    @classmethod
    def name(cls): return cls.__name__
class B(A):
    def __init__(self, *given, **more): super().__init__(*given, flag=True, **more)
def main():
    b = B(4, x=1)
    return b.twice, b.more, b.name(), isinstance(b, A), hasattr(b, "no"), getattr(b, "no", 9), B.size
""",
    "errors and closures": """
def first_number(words):
    for word in words:
        try:
            return int(word)
        except ValueError:
            continue
def adder(n): return lambda x: x + n
def move_back(items, item): items.append(items.pop(items.index(item)))
def main():
    order = [1, 2, 3]
    move_back(order, 1)
    return first_number("a.b.12.c".split(".")), adder(2)(3), order, min(order, key=lambda x: -x), f"{order[0]}.x"
""",
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_known_values_give_the_interpreters_result(name):
    assert follow(PROGRAMS[name])[0] == run(PROGRAMS[name])


def generated(seed):
    """Return a function of the flags u and v, with branches, loops and early exits."""
    choose = random.Random(seed).choice

    def number():
        return choose(["a", "b", "1", "2", "a + 1", "b * 2", "(a if u else 3)", "len(items)", "(u and a or b)"])

    def block(depth, is_in_a_loop):
        lines = []
        for _ in range(choose([1, 2, 3])):
            kind = choose(["set", "set", "add", "if", "if", "for"] if depth else ["set", "add"])
            if kind in ("set", "add"):
                lines.append(f"{choose('ab')} = {number()}" if kind == "set" else f"items.append({number()})")
                continue
            test = choose(["u", "not v", "u and v", "a > b", "a == 1 or v", "a in items", "items"])
            lines.append(f"if {test}:" if kind == "if" else f"for _ in range({choose('023')}):")
            inner = block(depth - 1, is_in_a_loop or kind == "for")
            inner += choose([[], [], [f"return {number()}"], *([["break"], ["continue"]] if is_in_a_loop else [])])
            lines += [f" {line}" for line in inner]
        return lines

    return "\n ".join(["def main(u, v):", "a, b, items = 1, 2, []", *block(3, False), "return a"])


@pytest.mark.parametrize("first_seed", [0, 60])
def test_generated_programs_agree_and_an_unknown_flag_covers_both_values(first_seed):
    for seed in range(first_seed, first_seed + 60):
        source = generated(seed)
        assert follow(source, True, False)[0] == run(source, True, False), source
        options = alternatives_of(follow(source, TENSOR, TENSOR)[0])
        if is_plain(options):
            assert all(run(source, u, v) in options for u in (True, False) for v in (True, False)), source


def test_a_missing_name_has_its_condition_and_one_that_is_caught_is_no_end():
    source = """
import p
def main(long):
    if long:
        p.swap()
    try:
        p.optional()
    except AttributeError:
        pass
    p.gone()
"""
    reached = follow(source, TENSOR)[1].reached
    assert [(end.leaf.name, end.conditions) for end in reached] == [("p.swap", ("long",)), ("p.gone", ())]


@pytest.mark.parametrize(
    "expression",
    [
        "9 ** 9 ** 9",
        "'a' * 10 ** 12",
        "[0] * 10 ** 12",
        "sum(range(10 ** 14))",
        "'{0.__class__}'.format(1)",
        "open('x', 'w')",
    ],
)
def test_nothing_huge_is_computed_and_nothing_is_run(expression, tmp_path):
    assert not is_plain(follow(f"def main(): return {expression}")[0])
    assert not list(tmp_path.iterdir())

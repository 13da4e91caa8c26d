"""A survey from a module's text, held against the survey of its syntax tree."""

import ast
import importlib.util
import sysconfig
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ixprobe.formats.python import flow, module_index, skimming

COLUMNS = ("bases", "patches", "assigned", "registers", "imported")
STATEMENTS = [
    "import os, a.b as c",
    "from . import sibling",
    "from .inner import thing",
    "from far.away import (one,  # a bracket: )\n  two as second,\n)",
    "from far import \\\n three",
    "from star import *",
    "try: import late\nexcept ImportError: os.fallen = None",
    "x = 1; import inline; os.after = 2",
    "global counter, other",
    "os.plain = 1",
    "os.added += 1",
    "os.shifted >>= 1",
    "os.typed: dict[str, os.no] = {}",
    "os.long: dict[\n    str, int\n] | None = {}",
    "(os.grouped) += 1",
    "case.typed: int = 1",
    "# setattr(os, 'no', 1)",
    "setattr (os, r'raw', 1)",
    "x: os.no = 1",
    "x = os.chained = y.too = 1",
    "os.first,x.second=1,2",
    "(os.upper,\n os.lower) = pair",
    "[\n    os.listed,  # = no\n    *x,\n] = pair",
    "x[os.no] = 1",
    "os.no[0][x.no] = 1",
    "f(os.no,\n  x.no, key=1).result = 2",
    "f(os.no, key=1)",
    "x = (os.no, 1) != (x.no, 2) >= (x.no,)",
    "assert x, 'so'\nos.after_a_message = 1",
    "if x[1:]: os.on_one_line = 1\nelse: os.otherwise = 2",
    "self.own = cls.also = self.held.inner = 1",
    "setattr(os, 'by_name', 1)",
    "setattr(  # why\n    second, computed, 'no')",
    "x = 'os.no = 1'  # os.no = 1",
    'x = """\nimport no\nos.no = (\n"""',
    "@registry.register_op('name')\nclass Derived(far.Base, Other):  # no\n    pass",
    "@cached\ndef f(a: os.no = 1,\n      b: os.no = None):\n\tDerived.patched = a",
    "os.__dict__.update(x)",
]


def words(found):
    return {column: getattr(found, column) - {""} for column in COLUMNS}


def both(source):
    tree = ast.parse(source)
    parsed = module_index.survey(tree, source, list(flow.statements(tree)))
    return words(parsed), words(skimming.survey_of(source, skimming.code_of(source)))


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.lists(st.sampled_from(STATEMENTS), max_size=8))
def test_it_finds_what_parsing_finds(statements):
    parsed, skimmed = both("\n".join(statements))
    assert skimmed == parsed


def test_of_the_standard_library_it_misses_nothing_and_adds_little():
    found = added = not_plain = 0
    for file in Path(sysconfig.get_path("stdlib")).glob("*.py"):
        try:
            parsed, skimmed = both(importlib.util.decode_source(file.read_bytes()))
        except skimming.NotPlain:
            not_plain += 1
            continue
        assert all(skimmed[column] >= parsed[column] for column in COLUMNS), file
        found += len(parsed["assigned"])
        added += len(skimmed["assigned"] - parsed["assigned"])
    assert found > 20 * added and not_plain < 10


@pytest.mark.parametrize(
    "source",
    [
        "os.größe = 1",
        "os . a = 1",
        "(os).a = 1",
        "class A(m[1:], B): ...",
        "a.b=" * 900 + "1",
        "f(\nos.a = 1",
        f"({'os.a, ' * 1000}) = x",
        "(" * 30 + "a.b" + ")" * 30 + " = 1",
    ],
)
def test_what_is_not_plain_is_left_to_parsing(source):
    with pytest.raises(skimming.NotPlain):
        skimming.survey_of(source, skimming.code_of(source))

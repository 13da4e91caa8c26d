"""A module that is parsed without its bodies, held against `ast.parse` of the whole."""

import ast
import sysconfig
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from ixprobe.formats.python import flow, model, skeleton, statements
from ixprobe.formats.python.lines import Lines

STATEMENTS = [
    "x = 1",
    "x = 'it\\'s'  # a quote: \"\"\"",
    'x = """\ndef fake():\n    pass\n"""',
    "x = '''\n# no comment'''",
    "x = 'one \\\ndef two():'",
    "x = (1,\n2)",
    "x = [\n    1,\n]",
    "x = 1 + \\\n2",
    "x = {1:\n          2}",
    "x = 'é'; y = f'{x!r:>{3}}'",
    "pass\n# a comment at the margin",
    "pass\n\n          # and one further in",
    "def one_line(): return 1",
    "def stub(a=':'): ...",
    "def noted(): pass  # as here:",
]
HEADERS = [
    "def f():",
    "async def g(a='(', b=':'):  # why:",
    "def h(a,\n      b={1:\n  2}):",
    "def i(\n    a=lambda:\n        1,\n) -> int:",
    "def  j() :",
    "class C:",
    "if x:",
]
TREES = st.recursive(
    st.sampled_from(STATEMENTS),
    lambda inner: st.tuples(st.sampled_from(HEADERS), st.sampled_from([" ", "    "]), st.lists(inner, min_size=1)),
    max_leaves=12,
)


def written(tree, indent=""):
    """Only a statement's first line is indented."""
    if isinstance(tree, str):
        return f"{indent}{tree}\n"
    header, step, body = tree
    return f"{indent}{header}\n" + "".join(written(each, indent + step) for each in body)


def filled(source):
    tree, lines = skeleton.parse(source, "m.py"), Lines(source)
    for function in [each for each in flow.statements(tree) if isinstance(each, flow.FUNCTIONS)]:
        function.body = skeleton.with_its_body(function, lines).body
    return tree


def places(tree):
    """A left-out body changes where its last line ends, which nothing asks."""
    return ast.dump(tree), [
        (getattr(node, "lineno", 0), getattr(node, "col_offset", 0), getattr(node, "end_lineno", 0))
        for node in ast.walk(tree)
    ]


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.lists(TREES, max_size=4), st.booleans())
@example(["def one_line(): return 1", ("class C:", " ", ["x = 1"])], True)
def test_it_is_the_same_tree_once_its_bodies_are_filled_in(trees, ends_its_last_line):
    source = "".join(map(written, trees))
    source = source if ends_its_last_line else source.rstrip("\n")
    assert places(filled(source)) == places(ast.parse(source))


@pytest.mark.parametrize("name", ["argparse", "typing", "tokenize", "doctest", "asyncio/base_events"])
def test_the_standard_library_loses_most_of_its_nodes_and_gets_them_back(name):
    source = Path(sysconfig.get_path("stdlib"), f"{name}.py").read_text(encoding="utf-8").replace("\f", "")
    whole = ast.parse(source)
    assert len(list(ast.walk(skeleton.parse(source, name)))) < len(list(ast.walk(whole))) / 2
    assert places(filled(source)) == places(whole)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(TREES, max_size=4))
def test_without_members_it_has_the_same_names_at_the_top(trees):
    def names(tree):
        module = statements.module_of(tree, source, name="m", file="m.py")
        return {name: [each.line for each in bindings] for name, bindings in module.body.bindings.items()}

    source = "".join(map(written, trees))
    assert names(skeleton.parse(source, "m.py", with_members=False)) == names(ast.parse(source))


def test_a_body_with_a_wanted_text_stays():
    tree = skeleton.parse("def a():\n    return globals()\ndef b():\n    return 1\n", "m.py", wanted=["globals("])
    assert [type(function.body[0]) for function in tree.body] == [ast.Return, ast.Expr]


def test_a_syntax_error_outside_the_bodies_has_its_own_line():
    with pytest.raises(SyntaxError) as raised:
        skeleton.parse("def a():\n    pass\nx = = 1\n", "m.py")
    assert raised.value.lineno == 3


def test_a_body_that_this_python_cannot_parse_may_call_anything():
    source = "def newer():\n    return kernel(x) where x = 1\ndef older():\n    return 1\n"
    newer, older = statements.module_of(skeleton.parse(source, "m.py"), source, name="m", file="m.py").body.inner
    assert [site.call.callee for site in newer.body.calls] == newer.body.returns == [model.ANYTHING]
    assert not older.body.calls

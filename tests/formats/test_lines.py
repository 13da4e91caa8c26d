"""Source that is kept in one piece, held against a list of its lines and against `ast`."""

import ast
import inspect
import textwrap

from hypothesis import given, settings
from hypothesis import strategies as st

from ixprobe.formats.python.lines import Lines


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text("aé\n\f", max_size=12), st.integers(1, 6), st.integers(0, 6), st.text("aé\n", min_size=1, max_size=2))
def test_a_span_is_that_of_the_list(source, first, last, sought):
    expected = "\n".join(source.split("\n")[first - 1 : last])
    assert Lines(source).between(first, last) == expected
    assert Lines(source).have(sought, first, last) == (sought in expected)


def test_a_piece_is_the_segment_that_ast_gives():
    source = "größe = f('é',\n  größe)\n" + inspect.getsource(textwrap.dedent)
    lines = Lines(source)
    for node in (each for each in ast.walk(ast.parse(source)) if isinstance(each, ast.expr)):
        piece = lines.piece(node.lineno, node.col_offset, node.end_lineno, node.end_col_offset)
        assert piece.decode() == ast.get_source_segment(source, node)

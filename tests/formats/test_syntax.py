"""Function bodies that are dropped and parsed again equal those of one whole parse."""

import ast
import inspect
import json
import textwrap
import typing

import pytest

from ixprobe.formats.python import statements, syntax

ODD = 'def a(): pass\nclass B:\n\t@c\n\tasync def d(self):\n\t\treturn """\ne\n"""  # é\n\fdef f(\n): x = 1; y = 2'


@pytest.mark.parametrize("source", [ODD, *map(inspect.getsource, (json.decoder, textwrap, typing))], ids=len)
def test_a_body_comes_back_with_its_positions(source):
    tree = syntax.parse(source, "m.py")
    whole = ast.dump(tree, include_attributes=True)
    syntax.unload_bodies(tree)
    unloaded = ast.dump(tree, include_attributes=True)
    assert unloaded != whole
    module = statements.module_of(tree, source, name="m", file="m.py")
    assert all(definition.body for definition in module.walk())
    assert ast.dump(tree, include_attributes=True) == unloaded  # reading a body does not keep its tree

    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            syntax.load_body(node, module)
    assert ast.dump(tree, include_attributes=True) == whole

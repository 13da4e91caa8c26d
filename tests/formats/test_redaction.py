"""What a report keeps of a module's source."""

import ast
import sysconfig
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from ixprobe.formats.python import redaction, statements

PLACES = [
    "TOKEN = {}",
    "CONFIG = {{'key': {}}}",
    "client = Client(\n  api_key={},\n)",
    "KEY = os.getenv('KEY', {})",
    "class Settings:\n  password: str = {}",
    "get = lambda: {}",
    "URL = f'https://{{user}}@host' + {}",
    "if KEY == {}: pass",
    "@decorate({})\ndef f(): pass",
    "x = 1  # {}",
    "match x:\n  case {}: pass",
    "{}",
]


def kept(source):
    return redaction.redacted(ast.parse(source), source, packages=["pkg"], words=["cuda"])


def shape(source):
    return [(node.name, node.lineno) for node in ast.walk(ast.parse(source)) if hasattr(node, "decorator_list")]


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.lists(st.sampled_from(PLACES), min_size=1), st.text(max_size=5), st.sampled_from([repr, ascii]))
def test_no_value_outside_a_function_stays(places, around, spell):
    source = (
        "\n".join(place.format(spell(f"{around}hf_s3cret")) for place in places) + "\nPIN = 48151623\ndef last(): pass"
    )
    assert "s3cret" not in kept(source) and "48151623" not in kept(source)
    assert shape(kept(source)) == shape(source)


def test_what_dispatch_needs_stays():
    source = "__all__ = ['a']\nB = {'flash': 'pkg.m.C'}\nON = os.getenv('VLLM_X', '0') == '1'\n"
    source += "def f():\n  return 'any'  # why"
    assert kept(source) == source


def test_the_standard_library_keeps_its_definitions_and_every_body_can_be_read():
    for file in sorted(Path(sysconfig.get_path("stdlib")).glob("[a-e]*.py")):
        source = file.read_text(encoding="utf-8")
        text = kept(source)
        assert shape(text) == shape(source), file
        module = statements.module_of(ast.parse(text), text, name=file.stem, file=str(file))
        assert len([each for each in module.walk() if each.short_name != "<lambda>"]) > len(shape(source)) * 0.9, file

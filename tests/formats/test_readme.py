"""The imports that a README shows."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ixprobe.formats.readme import imports_in


@pytest.mark.parametrize(
    ("text", "targets"),
    [
        ("```python\r\nfrom nets import Net, fit as train  # start here\r\n```", ["nets:Net", "nets:fit"]),
        ("    >>> import nets.layers as nl, os\n    >>> import os", ["nets.layers", "os"]),
        ("from nets.io import (\n    load,\n    save,\n)\n", ["nets.io:load", "nets.io:save"]),
        ("from nets.all import *; run()", ["nets.all"]),
        ("import the weights first, and\nfrom there on\nfrom . import x\nYou can import nets.", []),
    ],
)
def test_imports_are_found_and_sentences_are_not(text, targets):
    assert imports_in(text) == targets


@settings(derandomize=True)
@given(st.lists(st.sampled_from(["from ", "import ", " import ", "a", ".", "*", "(", ")", ",", "\n", "\0", "é", ";"])))
def test_any_text_gives_only_dotted_names(pieces):
    for target in imports_in("".join(pieces)):
        assert all(part.isidentifier() for part in target.replace(":", ".").split("."))

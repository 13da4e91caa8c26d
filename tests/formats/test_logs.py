"""Seeded properties of the readers of logs and of package metadata."""

import json
import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ixprobe.formats import dist_info, logs

QUICK = settings(max_examples=150, derandomize=True, deadline=None, database=None)
TRACEBACK = [
    "Traceback (most recent call last):",
    '  File "/env/site-packages/vllm/ops.py", line 7, in <module>',
    "    import vllm._C",
    "ImportError: /env/site-packages/vllm/_C.abi3.so: undefined symbol: _ZN3c104cuda9SetDeviceEi",
]
FORMS = {
    "worker": lambda line: f"\x1b[1;36m(Worker_TP0 pid=12)\x1b[0m ERROR 01-02 10:00:00 [core.py:5] {line}",
    "rank": lambda line: f"[rank3]: {line}",
    "json": lambda line: json.dumps({"log": line + "\n", "stream": "stderr"}),
    "crlf": lambda line: line + "\r",
    "wrapped": lambda line: "\n".join(
        textwrap.wrap(line, 80, drop_whitespace=False, break_on_hyphens=False)
        if len(line) <= 80
        else [line[:80], line[80:]]
    ),
}
FOLDERS = st.lists(st.sampled_from("abc"), min_size=1, max_size=4).map("/".join)


@QUICK
@given(st.sampled_from(sorted(FORMS)), st.lists(st.from_regex(r"INFO [a-z ]{0,40}", fullmatch=True), max_size=5))
def test_a_collectors_form_changes_no_error_or_frame(form, noise):
    clean = logs.read_log("\n".join(TRACEBACK))
    read = logs.read_log("\n".join(map(FORMS[form], [*noise, *TRACEBACK, *noise])))
    assert len(clean.errors) == 1 and (read.errors, read.frames) == (clean.errors, clean.frames)


@QUICK
@given(st.lists(st.sampled_from([*" ".join(TRACEBACK).split(), "\n", "{", '"', "'", "\\n", "()"]), max_size=60))
def test_any_text_is_read_and_no_name_is_made_up(words):
    text = " ".join(words)
    assert all(error.name in text.replace("\n", "") for error in logs.read_log(text).errors)


@QUICK
@given(st.dictionaries(FOLDERS.map("{}.py".format), st.sampled_from("xyz")))
def test_condensing_keeps_the_owner_of_each_file(owners):
    by_owner = {owner: [file for file in owners if owners[file] == owner] for owner in "xyz"}
    condensed = dist_info.condensed(by_owner)
    for file, owner in owners.items():
        claiming = [
            name for name, owned in condensed.items() if any(f"{file}/".startswith(f"{each}/") for each in owned)
        ]
        assert claiming == [owner]


def test_a_requirements_url_and_the_description_are_left_out():
    metadata = "Name: a\nRequires-Dist: b @ https://user:secret@example.invalid/b.whl\n\nRequires-Dist: quoted\n"
    assert dist_info.MetadataFolder("a.dist-info", lambda path: metadata).requirements() == ["b"]


@pytest.mark.parametrize("source", ["from metrics import MeanSquaredError", "except KeyError", "raise_on = ValueError"])
def test_a_line_of_source_that_ends_in_an_errors_name_does_not_end_the_traceback(source):
    frames = f'  File "/a.py", line 1, in <module>\n    {source}\n  File "/b.py", line 2, in run\n    assert ready\n'
    log = logs.read_log(f"Traceback (most recent call last):\n{frames}AssertionError\n")
    (error,) = log.errors
    assert (error.name, len(log.frames[error])) == ("AssertionError", 2)

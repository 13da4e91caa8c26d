"""What the releases offered and wrote still works. `released/` holds their own record of both."""

import inspect
import json
import shlex

import pytest
import typer
from support.tools import PROJECT, ask, cli

import ixprobe
from ixprobe.commands.main import app
from ixprobe.report import store

RELEASED = PROJECT / "tests/released"
INTERFACE = json.loads((RELEASED / "interface.json").read_text())
ANSWERS = [
    json.loads(line) for file in sorted(RELEASED.rglob("answers.jsonl")) for line in file.read_text().splitlines()
]
WHEEL = "tests/released/wheel.tar.gz"
# The release called this name absent without having read the compiled module that has it.
CORRECTED = {f"find scale -r {WHEEL}": 3}
# Sentences are for people, and may be reworded.
PROSE = {"summary", "fix", "details", "detail", "note", "notes", "reason", "description"}


def test_every_flag_is_still_taken():
    commands = typer.main.get_command(app).commands
    for name, flags in INTERFACE["flags"].items():
        assert set(flags) <= {flag for parameter in commands[name].params for flag in parameter.opts}, name


def test_every_function_takes_the_calls_that_it_took():
    assert set(INTERFACE["names"]) <= set(ixprobe.__all__)
    assert all(hasattr(ixprobe.ProbeContext, name) for name in INTERFACE["context"])
    for name, released in INTERFACE["signatures"].items():
        parameters = inspect.signature(getattr(ixprobe, name)).parameters.values()
        today = [[each.name, each.kind.name, each.default is each.empty] for each in parameters]
        by_place = [each for each in released if each[1] != "KEYWORD_ONLY"]
        assert today[: len(by_place)] == by_place, name
        assert all(each in today for each in released), name
        assert not [each for each in today if each not in released and each[2]], name


def differences(old, new, where=""):
    """Where today's answer lacks something of the release's. It may have more keys, gaps and probes."""
    if isinstance(old, dict) and isinstance(new, dict):
        found = [f"{where}.{key} is gone" for key in old.keys() - new.keys()]
        for key in (old.keys() & new.keys()) - PROSE:
            found += differences(old[key], new[key], f"{where}.{key}")
        return found
    if isinstance(old, list) and isinstance(new, list) and where in (".gaps", ".probes"):
        return [f"{where} lacks {gap}" for gap in old if all(differences(gap, each) for each in new)]
    if where == ".leaves" and isinstance(old, list):
        old, new = (sorted(leaves, key=lambda leaf: leaf["name"]) for leaves in (old, new))
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [each for ours, theirs in zip(old, new, strict=True) for each in differences(ours, theirs, where)]
    if old == new:
        return []
    return [f"{where}: {old} is now {new}"]


@pytest.mark.parametrize(("question", "exit_code", "answer"), ANSWERS, ids=[each[0] for each in ANSWERS])
def test_a_stored_report_gives_the_same_answer(question, exit_code, answer):
    code, today = ask(*shlex.split(question), cwd=PROJECT)
    expected = CORRECTED.get(question, exit_code)
    assert code == expected
    assert differences({key: answer[key] for key in answer.keys() - {"exit_code"}}, today) == []
    assert today.get("exit_code", code) == code


@pytest.mark.parametrize(
    "path",
    [
        WHEEL,
        "tests/released/format-2/report.tar.gz",
        "reports/examples/miniature-3.2.3",
        "reports/examples/miniature-4.4.0",
    ],
)
def test_a_stored_report_opens_whole(path):
    report = store.open_report(PROJECT / path)
    assert all(report.read(name) is not None for name in report.index.files)
    assert all(report.raw_section(probe) for probe in report.index.probes if report.has(probe))
    assert report.libraries and list(report.python_names())


def test_stored_bindings_are_still_fresh():
    done = cli("bind", RELEASED / "kernels.yaml", "-r", "reports/examples/miniature-3.2.3", "--check", cwd=PROJECT)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("name", ["demo._fast.shift", "demo._fast.gone", "torch.ops._fast.relu"])
def test_format_1_does_not_know_what_is_inside_a_compiled_module(name):
    code, answer = ask("find", "--exact", name, "-r", PROJECT / WHEEL)
    assert code == 3 and any("scan again" in gap["reason"] for gap in answer["gaps"])

"""`doctor` tries the stack: the real interpreter imports tiny installs."""

import pytest
from support.installs import Install
from support.tools import ask, cli, scanned, stack, write_files

pytestmark = pytest.mark.slow


@pytest.fixture
def install(tmp_path):
    return Install(tmp_path)


def statuses(answer):
    return {trial["name"]: trial["status"] for trial in answer["trials"]}


def add_package(install, name, source, requires=()):
    install.add(name, "1.0", {f"{name}/__init__.py": source}, requires)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("raise RuntimeError('the moon is in the wrong phase')", "the moon is in the wrong phase"),
        ("import ctypes; ctypes.string_at(0)", "Segmentation fault"),
        ("import time; time.sleep(600)", "did not finish"),
        ("import os; os._exit(0)", "exited"),
    ],
)
def test_a_failed_trial_is_an_error_and_costs_no_other(install, source, words):
    add_package(install, "broken", source)
    add_package(install, "sound", "")
    code, answer = install.ask("doctor", "--timeout", "4")
    assert statuses(answer) == {"import broken": "failed", "import sound": "passed"}
    (problem,) = answer["problems"]
    assert (code, problem["cause"], problem["package"]) == (1, "failed", "broken")
    assert words in problem["summary"]


def test_only_what_the_user_asked_for_is_imported(install, tmp_path):
    leaves_a_mark = f"open({str(tmp_path / 'mark')!r}, 'w')"
    add_package(install, "app", "", requires=["helper"])
    add_package(install, "helper", leaves_a_mark)
    install.add("tool", "1.0", {"tool.py": leaves_a_mark, "tests/__init__.py": leaves_a_mark})
    code, answer = install.ask("doctor")
    assert (code, statuses(answer)) == (0, {"import app": "passed"})
    assert not (tmp_path / "mark").exists()


_LAZY = "import importlib\ndef __getattr__(name): return getattr(importlib.import_module('lazy.parts'), name)\n"


@pytest.mark.parametrize(
    ("parts", "status"),
    [
        ("Net = 1", "passed"),
        ("from base import dropped", "failed"),
        ("import base.dropped", "failed"),
        ("import base; base.dropped", "failed"),
        ("import base; base.refuse()", "failed"),
        ("Renamed = 1", "not-tried"),
        ("import an_extra", "not-tried"),
        ("raise RuntimeError('this part needs a device')", "not-tried"),
        ("import base; base.require_an_extra()", "not-tried"),
        ("an_extra = None\nclass Net(an_extra.Module): ...", "not-tried"),
    ],
)
def test_the_imports_of_a_readme_are_tried_and_may_need_an_extra(install, parts, status):
    base = "def refuse(): raise TypeError('no')\ndef require_an_extra(): raise ImportError('install base[all]')\n"
    add_package(install, "base", base)
    files = {"lazy/__init__.py": _LAZY, "lazy/parts.py": parts, "lazy/io.py": "", "lazy/examples.py": "1 / 0"}
    install.add("lazy", "1.0", files, ["base"])
    with open(install.site / "lazy-1.0.dist-info/METADATA", "a") as metadata:
        metadata.write("\n```\nimport base\nfrom lazy import Net\nimport lazy.io, lazy.examples, lazy.gone\n```\n")
    code, answer = install.ask("doctor")
    assert statuses(answer) == {
        "import lazy": "passed",
        "from lazy import Net": status,
        "import lazy.io": "passed",
        "import lazy.gone": "not-tried",
    }
    assert (code, len(answer["problems"])) == ((1, 1) if status == "failed" else (0, 0))


def test_a_plug_in_of_a_framework_that_is_not_installed_is_no_fault(install):
    add_package(install, "app", "", requires=["bridge"])
    files = {
        "bridge/__init__.py": "",
        "bridge/for_vllm.py": "import vllm\ndef register(): ...",
        "bridge-1.0.dist-info/entry_points.txt": "[vllm.general_plugins]\nbridge = bridge.for_vllm:register\n",
    }
    install.add("bridge", "1.0", files)
    code, answer = install.ask("doctor")
    assert (code, answer["problems"]) == (0, [])


def test_trials_leave_the_host_as_it_was(install, tmp_path):
    source = "import os\nfor folder in ('.', os.path.expanduser('~')):\n    open(folder + '/litter', 'w')\n"
    add_package(install, "untidy", source)
    install.environment["HOME"] = str(write_files(tmp_path / "home", {".keep": ""}))
    assert statuses(install.ask("doctor")[1]) == {"import untidy": "passed"}
    assert not [*tmp_path.rglob("litter"), *install.site.rglob("*.pyc")]


def test_a_report_holds_trials_only_when_asked(install):
    add_package(install, "broken", "raise RuntimeError('no')")
    plain = scanned("--python", install.python, to="plain")
    tried = scanned("--python", install.python, "--trials", to="tried")
    assert ask("doctor", "-r", plain)[1]["trials"] == []
    assert "no fault found by reading" in cli("doctor", "-r", plain).stdout
    assert "healthy" not in install.screen("doctor", "--no-trials")
    assert ask("doctor", "-r", tried)[1]["problems"] == install.ask("doctor")[1]["problems"] != []


def test_explain_and_doctor_agree_on_an_error_that_no_rule_knows(install):
    add_package(install, "picky", "import os\nif not os.environ.get('PICKY_HOME'):\n    raise OSError('set me up')\n")
    (found,) = install.ask("doctor")[1]["problems"]
    explained = install.explain("import picky")
    assert [explained[key] for key in ("cause", "package", "fix")] == [
        found[key] for key in ("cause", "package", "fix")
    ]
    assert "PICKY_HOME" in str(found)


@pytest.mark.stacks
def test_a_real_cpu_torch_computes_and_has_no_problem():
    code, answer = ask("doctor", "--python", stack("torch-cpu/bin/python"))
    assert (code, answer["problems"]) == (0, [])
    assert any(trial["status"] == "passed" and trial["reason"] == "on the CPU" for trial in answer["trials"])


def test_a_lone_module_that_is_a_library_is_tried_and_its_search_for_a_library_is_told(install):
    source = "from ctypes.util import find_library\n__version__ = '1.0'\n"
    source += "if not find_library('no-such-sound'):\n    raise OSError('the sound library was not found')\n"
    install.add("sound", "1.0", {"sound.py": source})
    (problem,) = install.ask("doctor")[1]["problems"]
    assert "looks for a system library" in str(problem["details"]) and "package manager" in problem["fix"]


@pytest.mark.parametrize("call", ["run('hipcc -c a.hip', shell=True, check=True)", "run(['/no/sdk/bin/hipcc'])"])
def test_a_build_tool_that_is_not_found_is_named(install, call):
    add_package(install, "jit", f"from subprocess import run\ndef build():\n    {call}\n")
    problem = install.explain("import jit; jit.build()")
    assert (problem["cause"], problem["name"]) == ("toolchain", "hipcc")

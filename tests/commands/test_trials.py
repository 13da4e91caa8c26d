"""`doctor` tries the stack: the real interpreter imports tiny installs, and pip runs the commands that we print."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from support.installs import Install
from support.tools import ask, causes, cli, run, scanned, stack, write_files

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


class Index:
    """A folder of wheels, and an environment that pip installs them into."""

    def __init__(self, folder):
        self.wheels = write_files(folder / "wheels", {".keep": ""})
        self.python = folder / "real/bin/python"
        self.environment = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(self.wheels), "PIP_CONFIG_FILE": os.devnull}
        run(sys.executable, "-m", "venv", folder / "real")

    def publish(self, name, version, files, requires=()):
        info = f"{name}-{version}.dist-info"
        lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
        lines += [f"Requires-Dist: {requirement}" for requirement in requires]
        files = {**files, f"{info}/METADATA": "\n".join(lines) + "\n"}
        files[f"{info}/WHEEL"] = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        record = "".join(f"{path},,{len(text)}\n" for path, text in files.items())
        with zipfile.ZipFile(self.wheels / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
            for path, text in {**files, f"{info}/RECORD": f"{record}{info}/RECORD,,\n"}.items():
                wheel.writestr(path, text)

    def shell(self, command):
        run("bash", "-c", command, env=os.environ | self.environment)

    def pip(self, arguments):
        self.shell(f"{self.python} -m pip {arguments}")

    def works(self, program):
        return subprocess.run([self.python, "-B", "-c", program], capture_output=True).returncode == 0

    def mend(self, program):
        """Run the commands of the first problem as they are printed, and return that problem."""
        assert not self.works(program)
        problem = ask("doctor", "--python", self.python)[1]["problems"][0]
        self.shell(" && ".join(problem["commands"]))
        assert self.works(program)
        assert causes(ask("doctor", "--python", self.python)[1]) == []
        return problem

    def explain(self, program, **variables):
        """Return the first problem in the traceback of a program."""
        failed = subprocess.run([self.python, "-B", "-c", program], capture_output=True, env=os.environ | variables)
        Path("error.log").write_bytes(failed.stderr)
        return ask("explain", "error.log", "--python", self.python)[1]["problems"][0]


@pytest.fixture
def index(tmp_path):
    return Index(tmp_path)


def test_files_that_went_with_another_distribution_come_back(index):
    index.publish("vision", "1.0", {"eye/__init__.py": "see = 1\n"})
    index.publish("vision_headless", "1.0", {"eye/__init__.py": "see = 22\n"})
    index.pip("install vision vision_headless")
    index.pip("uninstall -y vision")
    problem = index.mend("from eye import see")
    assert (problem["cause"], problem["package"]) == ("overwritten", "vision-headless")


def test_a_module_that_is_cut_short_is_reinstalled(index):
    index.publish("lazy", "1.0", {"lazy/__init__.py": "", "lazy/model.py": "sizes = [\n    1,\n    2,\n]\n"})
    index.pip("install lazy")
    next(Path(index.python.parent.parent).rglob("lazy/model.py")).write_text("sizes = [\n")
    assert index.mend("import lazy.model")["package"] == "lazy"


def test_the_side_that_lags_moves_when_a_third_package_holds_the_other(index):
    index.publish("base", "1.0", {"base/__init__.py": "old = 1\n"})
    index.publish("base", "2.0", {"base/__init__.py": "new = 1\n"})
    index.publish("user", "1.0", {"user/__init__.py": "from base import old\n"}, ["base>=1"])
    index.publish("user", "2.0", {"user/__init__.py": "from base import new\n"}, ["base>=2"])
    index.publish("third", "1.0", {"third/__init__.py": "from base import new\n"}, ["base>=2"])
    index.pip("install user==1.0 third")
    assert "--upgrade user" in index.mend("import user, third")["commands"][0]


@pytest.mark.parametrize(("user", "base"), [("1.0", "2.0"), ("2.0", "1.0")])
def test_the_fix_works_whichever_side_lags(index, user, base):
    for version, name in [("1.0", "old"), ("2.0", "new")]:
        index.publish("base", version, {"base/__init__.py": f"{name} = 1\n"})
        index.publish("user", version, {"user/__init__.py": f"from base import {name}\n"}, ["base"])
    index.pip(f"install user=={user} base=={base}")
    assert "may lag" in index.mend("import user")["fix"]


@pytest.mark.parametrize(
    ("placeholder", "use"),
    [("object", "Parser(strict=True)"), ("None", "Parser[int]"), ("None", "class Mine(Parser): ...")],
)
def test_a_placeholder_for_an_extra_leads_to_that_extra(index, placeholder, use):
    source = f"try:\n    from parsers import Parser\nexcept ImportError:\n    Parser = {placeholder}\n"
    source += f"def run():\n    {use}\n"
    parser = "class Parser(list):\n    def __init__(self, strict): ...\n"
    index.publish("trainer", "1.0", {"trainer/__init__.py": source}, ["parsers>=1; extra == 'cli'"])
    index.publish("parsers", "1.0", {"parsers/__init__.py": parser})
    index.pip("install trainer")
    program = "import trainer; trainer.run()"
    index.shell(*index.explain(program)["commands"])
    assert index.works(program)


def test_a_folder_that_passes_for_an_optional_package_is_named(index):
    source = "try:\n    import tracker\nexcept ImportError:\n    pass\nelse:\n    tracker.start()\n"
    index.publish("trainer", "1.0", {"trainer/__init__.py": source})
    index.pip("install trainer")
    write_files(Path("tracker"), {"run.log": ""})
    index.shell(*index.explain("import trainer")["commands"])
    assert index.works("import trainer")


def test_the_users_own_module_is_not_taken_for_a_stray_one(index):
    index.publish("server", "1.0", {"server/__init__.py": "def serve(name):\n    __import__(name).app\n"})
    index.pip("install server")
    Path("mine.py").touch()
    assert index.explain("import server; server.serve('mine')")["cause"] != "shadowed-package"


def test_a_lone_module_that_is_a_library_is_tried_and_its_search_for_a_library_is_told(install):
    source = "from ctypes.util import find_library\n__version__ = '1.0'\n"
    source += "if not find_library('no-such-sound'):\n    raise OSError('the sound library was not found')\n"
    install.add("sound", "1.0", {"sound.py": source})
    (problem,) = install.ask("doctor")[1]["problems"]
    assert "looks for a system library" in str(problem["details"]) and "package manager" in problem["fix"]


def test_the_first_traceback_of_a_log_is_told_beside_the_last(index):
    source = "import traceback\ndef page():\n    1 in True\ndef launch():\n    try:\n        page()\n"
    source += "    except TypeError:\n        traceback.print_exc()\n    raise ValueError('Please check your proxy')\n"
    index.publish("web", "1.0", {"web/__init__.py": source})
    index.pip("install web")
    index.explain("import web; web.launch()")
    answer = ask("explain", "error.log", "--python", index.python)[1]
    assert (len(answer["problems"]), answer["skipped"]) == (2, [])


def test_an_unmet_requirement_is_met_within_the_others(index):
    for version in ("1.0", "2.0", "3.0"):
        index.publish("base", version, {"base/__init__.py": f"version = {version}\n"})
    index.publish("user", "1.0", {"user/__init__.py": "import base\nassert base.version >= 2\n"}, ["base>=2"])
    index.publish("third", "1.0", {"third/__init__.py": "import base\nassert base.version < 3\n"}, ["base!=3.0"])
    index.pip("install --no-deps base==1.0 user third")
    assert index.mend("import user, third")["cause"] == "requirement"


def test_metadata_that_is_left_over_is_set_aside(index):
    check = "from importlib.metadata import distributions\n"
    check += "assert all(found.version for found in distributions(name='base')), 'no version of base'\n"
    index.publish("base", "2.0", {"base/__init__.py": ""})
    index.publish("user", "1.0", {"user/__init__.py": check}, ["base"])
    index.pip("install user")
    next(Path(index.python.parent.parent).rglob("base-2.0.dist-info")).with_name("base-1.0.dist-info").mkdir()
    assert index.mend("import user")["name"] == "base"


@pytest.mark.parametrize("requires", [["base"], []], ids=["required", "optional"])
def test_a_package_whose_call_another_refuses_is_upgraded(index, requires):
    index.publish("base", "2.0", {"base/__init__.py": "def register(name): raise ValueError('taken')\n"})
    index.publish("user", "1.0", {"user/__init__.py": "import base\nbase.register('mine')\n"}, requires)
    index.publish("user", "2.0", {"user/__init__.py": ""}, requires)
    index.pip("install base user==1.0")
    assert "--upgrade user" in index.mend("import user")["commands"][0]


@pytest.mark.parametrize("requires", [[], ["vision_small"]], ids=["removable", "required"])
def test_a_name_that_was_overwritten_comes_back(index, requires):
    index.publish("vision_full", "1.0", {"eye/__init__.py": "see = thin = 1\n"})
    index.publish("vision_small", "1.0", {"eye/__init__.py": "see = 1\n"})
    index.publish("other", "1.0", {"other/__init__.py": ""}, requires)
    index.pip("install vision_full")
    index.pip("install vision_small other")
    problem = index.explain("import eye; eye.thin")
    assert (problem["cause"], problem["package"]) == ("overwritten", "vision-full")
    index.shell(" && ".join(problem["commands"]))
    assert index.works("import eye; eye.thin")
    index.pip("check")


def test_a_variable_that_the_failing_line_reads_is_named(index):
    files = {"tuned/__init__.py": "import os\nthreads = int(os.getenv('TUNED_THREADS', 1))\n"}
    files["tuned/launched.py"] = "import os\nrank = os.environ['TUNED_RANK']\n"
    index.publish("tuned", "1.0", files)
    index.pip("install tuned")
    refused = index.explain("import tuned", TUNED_THREADS="auto")
    assert (refused["cause"], refused["commands"]) == ("environment", ["unset TUNED_THREADS"])
    assert "TUNED_RANK, which is not set" in index.explain("import tuned.launched")["summary"]


def test_a_setting_that_leads_to_a_missing_import_is_named(index):
    source = "import os\nbackend = os.getenv('NETS_BACKEND')\nif not backend:\n    import absent_engine\n"
    index.publish("nets", "1.0", {"nets/__init__.py": source})
    index.pip("install nets")
    problem = index.explain("import nets")
    assert "it is imported only if not backend" in problem["details"] and "NETS_BACKEND" in problem["fix"]


@pytest.mark.parametrize(("requires", "exit_code"), [([], 1), (["absent_part; extra == 'cli'"], 0)])
def test_the_only_command_of_a_package_is_tried_unless_it_may_need_an_extra(index, requires, exit_code):
    files = {"board/__init__.py": "", "board/main.py": "import absent_part\n"}
    files["board-1.0.dist-info/entry_points.txt"] = "[console_scripts]\nboard = board.main:run\n"
    index.publish("board", "1.0", files, requires)
    index.pip("install board")
    assert ask("doctor", "--python", index.python)[0] == exit_code

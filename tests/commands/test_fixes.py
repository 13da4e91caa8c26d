"""The fixes work: pip breaks tiny installs, and then runs the commands that we print."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from support.tools import ask, causes, run, write_files

pytestmark = pytest.mark.slow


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


def test_the_first_traceback_of_a_log_is_told_beside_the_last(index):
    source = "import traceback\ndef page():\n    1 in True\ndef launch():\n    try:\n        page()\n"
    source += "    except TypeError:\n        traceback.print_exc()\n    raise ValueError('Please check your proxy')\n"
    index.publish("web", "1.0", {"web/__init__.py": source})
    index.pip("install web")
    index.explain("import web; web.launch()")
    answer = ask("explain", "error.log", "--python", index.python)[1]
    assert (len(answer["problems"]), answer["skipped"]) == (2, [])


def test_an_add_on_of_another_release_is_named_for_a_crash(index):
    for version in ("1.0", "2.0"):
        index.publish("arrays_gpu", version, {"arrays_gpu/__init__.py": f"release = {version}\n"})
    source = "import arrays_gpu, ctypes\nif arrays_gpu.release != 1.0:\n    ctypes.string_at(0)\n"
    index.publish("arrays", "1.0", {"arrays/__init__.py": source}, ["arrays-gpu==1.0; extra == 'gpu'"])
    index.pip("install arrays arrays-gpu")
    assert index.mend("import arrays")["package"] == "arrays-gpu"


def test_the_commands_in_a_message_of_several_lines_are_the_fix(index):
    message = "the wrong forms\\nremove it with:\\n\\npip uninstall forms\\n\\nand then:\\n\\npip install py-forms\\n"
    source = f"def check():\n    import forms\n    if not forms.right:\n        raise RuntimeError('{message}')\n"
    index.publish("api", "1.0", {"api/__init__.py": source})
    index.publish("forms", "1.0", {"forms/__init__.py": "right = False\n"})
    index.publish("py_forms", "1.0", {"forms/__init__.py": "right = True\n"})
    index.pip("install api forms")
    removal, install = index.explain("import api; api.check()")["commands"]
    index.shell(f"{removal} && {install}")
    assert index.works("import api; api.check()")


def test_the_command_in_an_error_that_replaces_a_missing_import_is_the_fix(index):
    source = "try:\n    import legacy\nexcept ImportError:\n    raise ValueError('Use `pip install old-parts`.')\n"
    index.publish("nets", "1.0", {"nets/__init__.py": source})
    index.publish("old_parts", "1.0", {"legacy/__init__.py": ""})
    index.pip("install nets")
    assert index.mend("import nets")["name"] == "legacy"


@pytest.mark.parametrize("failing", ["__import__('json').loads('{')", "open('/no/such/file')"])
def test_a_damaged_or_absent_file_is_no_reason_to_change_versions(index, failing):
    index.publish("store", "1.0", {"store/__init__.py": f"def load():\n    {failing}\n"})
    index.publish("app", "1.0", {"app/__init__.py": "import store\ndef run():\n    store.load()\n"}, ["store"])
    index.pip("install app")
    assert index.explain("import app; app.run()")["commands"] == []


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

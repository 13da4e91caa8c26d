"""On this host `doctor` skims a large package. It must answer as it does from a report, which parses all of it."""

import shutil

import pytest
from ixprobe.probes.python.large import MOST_MODULES_TO_PARSE_ALL
from support.installs import Install
from support.tools import ask, cli, keep_to_one_core, scanned, write_files

LAYER = """
from vllm import kernels
class Method:
    def apply(self): kernels.present()
class RMSNorm:
    method: Method
    def __init__(self): self.is_fused = False
    def forward(self):
        self.method.apply()
        if self.is_fused: kernels.gone_fused()
        kernels.supplied()
        kernels.moved()
"""
FILES = {
    "vllm/kernels.py": "def present(): pass\n",
    "vllm/model_executor/__init__.py": "",
    "vllm/model_executor/layers/__init__.py": "",
    "vllm/model_executor/layers/layernorm.py": LAYER,
    # Nothing imports these, so only their surveys lead to them.
    "vllm/derives.py": "from vllm import kernels\nfrom vllm.model_executor.layers import layernorm\n"
    "class Quantized(layernorm.Method):\n    def apply(self): kernels.gone_quantized()\n",
    "vllm/sets.py": "def fuse(layer):\n    layer.is_fused, other = True, 1\n",
    "vllm/patches.py": "from vllm import kernels\ndef größe():\n    kernels.supplied = kernels.present\n",
    "vllm/elsewhere.py": "def moved(): pass\n",
    "vllm/uses.py": "import helper\nfrom helper import launch\nlaunch(1, key='hunter2')\n",
    **{f"vllm/filler{number}.py": "" for number in range(MOST_MODULES_TO_PARSE_ALL)},
}


@pytest.fixture
def install(tmp_path):
    if shutil.which("nvidia-smi"):
        pytest.skip("this host's own devices would be found too")
    made = Install(tmp_path)
    made.vllm("", *made.torch("2.8.0+cpu"), files=FILES)
    made.add("helper", "1", {"helper/__init__.py": "def launch(x):\n    return x\n"})
    return made


def test_doctor_finds_what_it_finds_in_a_whole_report(install):
    exit_code, live = install.ask("doctor")
    stored = ask("doctor", "-r", scanned("--python", install.python, cwd=install.work, to=install.folder / "r"))
    assert (exit_code, live["problems"]) == (stored[0], stored[1]["problems"])
    told = str(live["problems"])
    assert all(name in told for name in ("gone_fused", "gone_quantized", "vllm.elsewhere.moved", "helper.launch"))
    assert "supplied" not in told


CALLING = "from vllm import kernels, lazy\n{}\nclass RMSNorm:\n    def forward(self):\n        {}\n"
LAYERNORM = "vllm/model_executor/layers/layernorm.py"
PITFALLS = {
    "a value that a report leaves out": {LAYERNORM: CALLING.format("KEY = 'hunter2'", "getattr(kernels, KEY)()")},
    "a field set with a space": {
        LAYERNORM: CALLING.format(
            "class A:\n    on = False\n    def __init__(self): self. on = True", "if not A().on: kernels.gone()"
        )
    },
    "a docstring that supplies a module": {
        "vllm/uses.py": "import helper.sub\n",
        "vllm/tells.py": "'''sys.modules['helper.sub'] = x'''\n",
    },
    "a function that does not parse": {
        LAYERNORM: "class RMSNorm:\n    def forward(self):\n        from vllm import lazy\n        lazy.gone()\n",
        "vllm/lazy.py": "def f():\n    print 'x'\n",
    },
    "code that nests too deeply": {"vllm/uses.py": "from helper import gone\nx = " + "+".join("a" * 3000)},
}


@pytest.mark.parametrize("pitfall", PITFALLS)
def test_skimming_knows_no_more_and_no_less_than_parsing(install, pitfall):
    write_files(install.site, {"vllm/lazy.py": "", **PITFALLS[pitfall]})
    exit_code, live = install.ask("doctor")
    stored = ask("doctor", "-r", scanned("--python", install.python, cwd=install.work, to=install.folder / "r"))
    assert (exit_code, live["problems"]) == (stored[0], stored[1]["problems"])
    assert "hunter2" not in str(live)


def test_one_core_gives_the_same_answer(install):
    arguments = ("doctor", "--all", "--no-cache", "--python", install.python)
    alone = cli(*arguments, preexec_fn=keep_to_one_core)
    assert alone.stdout == cli(*arguments).stdout


def test_a_value_outside_functions_is_not_quoted(install):
    screen = install.screen("doctor", "--all")
    assert "launch(1, key=...)" in screen and "hunter2" not in screen


def test_explain_finds_a_like_name_in_a_module_that_it_skimmed(install):
    (install.site / "vllm/elsewhere.py").write_text("def fused_moved(): pass\n")
    problem = install.explain("import vllm.kernels; vllm.kernels.moved()")
    assert "vllm.elsewhere.fused_moved" in problem["nearest"]

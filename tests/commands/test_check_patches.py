"""`check` and `init` on what someone who ports vllm writes by hand. The interpreter says which patches fail."""

import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from support.tools import ask, cli, library, scanned, write_files

OPS = """
def store(key, value, k_scale, v_scale): ...
def unused(key, value): ...
class Cache:
    def __init__(self, size, dtype=None): ...
    def fill(self, value, *, eager): ...
    @staticmethod
    def shape(blocks, heads): ...
"""
LAYER = """
from vllm import ops
def attend():
    ops.store(1, 2, 1.0, v_scale=1.0)
    cache = ops.Cache(8, dtype="half")
    cache.fill(0, eager=True)
    cache.shape(1, 2)
"""
STACK = {"vllm/__init__.py": "", "vllm/ops.py": OPS, "vllm/layer.py": LAYER, "vllm/a.py": "", "vllm/b.py": ""}


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    folder = write_files(tmp_path_factory.mktemp("stack"), STACK)
    return folder, scanned(folder, to=tmp_path_factory.mktemp("report") / "report")


def runs(folder, program):
    command = [sys.executable, "-B", "-c", f"{program}\nimport vllm.layer\nvllm.layer.attend()"]
    return subprocess.run(command, cwd=folder, capture_output=True).returncode == 0


@pytest.mark.parametrize(
    "patch",
    [
        "def mine(key, value, scale): ...\nops.store = mine",
        "def mine(key, value, a, b): ...\nsetattr(ops, 'store', mine)",
        "def mine(k, v, scale, v_scale, more=None): ...\nops.store = mine",
        "def mine(*arguments, **keywords): ...\nops.store = mine",
        "ops.store = lambda key, value: None",
        "def mine(key): ...\nops.unused = mine",
        "def mine(self, value): ...\nops.Cache.fill = mine",
        "def mine(self, anything, eager=False): ...\nops.Cache.fill = mine",
        "def mine(self, size): ...\nops.Cache.__init__ = mine",
        "class Mine(ops.Cache):\n    def __init__(self, size): ...\nops.Cache = Mine",
        "class Mine:\n    def fill(self): ...\nops.Cache.fill = Mine.fill",
        "def mine(blocks): ...\nops.Cache.shape = staticmethod(mine)",
        "def mine(a, b): ...\nops.Cache.shape = staticmethod(mine)",
        "def mine(key): ...\ntry:\n    ops.store = mine\nexcept Exception:\n    pass",
    ],
)
def test_a_patch_is_an_error_just_where_the_stacks_call_fails(stack, patch):
    folder, report = stack
    program = f"from vllm import ops\n{patch}\n"
    code, answer = ask("check", write_files(Path(), {"mine.py": program}) / "mine.py", "-r", report)
    assert code == (0 if runs(folder, program) else 1), answer["problems"]


@pytest.mark.parametrize(("caught", "severities"), [("Exception", ["warning"]), ("TypeError", [])])
def test_a_call_that_always_falls_back_is_a_warning_unless_it_tests_the_release(stack, caught, severities):
    program = f"from vllm import ops\ntry:\n    ops.store(1)\nexcept {caught}:\n    pass\n"
    code, answer = ask("check", write_files(Path(), {"mine.py": program}) / "mine.py", "-r", stack[1])
    assert (code, [problem["severity"] for problem in answer["problems"]]) == (0, severities)


@pytest.mark.parametrize(
    "overlay",
    [
        {"vllm/ops.py": OPS + "from vllm import a\n"},
        {"vllm/ops.py": OPS.replace("def unused", "def other")},
        {"vllm/ops.py": OPS.replace("def store", "def other")},
        {"vllm/ops.py": OPS.replace(", v_scale", "")},
        {"vllm/ops.py": OPS.replace(", dtype=None", "")},
        {"vllm/ops.py": OPS + "from .new import x\n", "vllm/new.py": "x = 1\n"},
        {"vllm/ops.py": OPS + "from .a import x\n"},
        {"vllm/layer.py": LAYER + "    ops.unused(1)\n"},
    ],
)
def test_an_overlay_is_an_error_just_where_the_copied_stack_fails(stack, overlay):
    code, answer = ask("check", write_files(Path("patches"), overlay), "-r", stack[1])
    assert code == (0 if runs(write_files(Path("copied"), STACK | overlay), "") else 1), answer


def test_a_module_that_is_loaded_by_its_path_is_said_not_to_be_judged(stack):
    program = "import importlib.util\n\nspec = importlib.util.spec_from_file_location('bridge', 'bridge.so')\n"
    code, answer = ask("check", write_files(Path(), {"mine.py": program}) / "mine.py", "-r", stack[1])
    assert (code, [gap["subject"] for gap in answer["gaps"]]) == (3, ["mine.py:3"])


def test_an_op_that_the_projects_own_source_defines_is_no_fault(stack):
    binding = (
        'TORCH_LIBRARY_EXPAND(TORCH_EXTENSION_NAME, m) {\n m.def(\n"mine(Tensor x) -> ()");\n// m.def("gone()");\n}'
    )
    program = "import torch, vllm\ndef run(x):\n    torch.ops._C.mine(x)\n    torch.ops._C.gone(x)\n"
    write_files(Path("project"), {"setup.py": "", "csrc/bind.cpp": binding, "plugin/__init__.py": program})
    answer = ask("check", "project/plugin", "-r", stack[1])[1]
    told = str(answer["problems"] + answer["gaps"])
    assert "gone" in told and "_C.mine" not in told and "_C::mine" not in told


def test_init_keeps_the_needed_sources_and_makes_optional_only_what_is_guarded():
    vendor = library(Path("libvendor.so"), "namespace vendor { void gemm(int) {} }")
    sources = {
        "api.h": "namespace vendor { void gemm(int); void needed(int); }\nvoid route(); void sort();",
        "bridge.cpp": "namespace vendor { void spare(int); }\nvoid run() { route(); }\nPYBIND11_MODULE(bridge, m) {}",
        "route.cu": "void route() { sort(); vendor::needed(1); }",
        "sort.cpp": "void sort() { vendor::gemm(1); }",
        "other.cpp": "void other() {}",
    }
    assert cli("init", write_files(Path("csrc"), sources), "-r", scanned(vendor)).returncode == 0
    manifest = yaml.safe_load(Path("kernels.yaml").read_text())
    assert manifest["targets"]["bridge"]["sources"] == ["csrc/bridge.cpp", "csrc/route.cu", "csrc/sort.cpp"]
    assert [name for name, kernel in manifest["kernels"].items() if kernel.get("optional")] == ["spare"]


BACKENDS = """
import abc, typing
class Impl(abc.ABC):
    takes_output = True
    @abc.abstractmethod
    def forward(self, x, output=None): ...
    def run(self, x):
        if self.takes_output:
            return self.forward(x, output=x)
        else:
            return self.forward(x)
class SupportsStages(typing.Protocol):
    def forward(self, *, stage): ...
class First:
    def build(self, size): ...
class Second:
    def build(self, size): ...
def builder(fast):
    return First() if fast else Second()
def config(name):
    return globals().get(name)
"""
PLUG_INS = {
    "a flag chooses the call": (
        "class Mine(backends.Impl):\n    takes_output = False\n    def forward(self, x): ...\nMine().run(1)",
        ["warning"],
    ),
    "a protocol": ("class Mine(backends.SupportsStages):\n    def forward(self, ids, stage=None): ...", []),
    "a factory": (
        "class Factory(backends.Impl):\n    def __init__(self): ...\n    @staticmethod\n    def make(): ...",
        [],
    ),
    "a name in a registry": ("ops.MyConfig = int\nREGISTRY = dict(mine='MyConfig')", []),
    "one call with many targets": ("def make(fast):\n    backends.builder(fast).build(1, 2)", ["error"]),
}


@pytest.mark.parametrize("name", PLUG_INS)
def test_what_real_plug_ins_do_raises_no_false_alarm(name):
    code, severities = PLUG_INS[name]
    report = scanned(write_files(Path("stack"), {**STACK, "vllm/backends.py": BACKENDS}))
    write_files(Path(), {"mine.py": f"from vllm import backends, ops\n{code}\n"})
    _, answer = ask("check", "mine.py", "-r", report)
    assert [problem["severity"] for problem in answer["problems"]] == severities

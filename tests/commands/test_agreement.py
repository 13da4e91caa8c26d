"""One fault on one report: every command that meets it gives the same cause, name and fix."""

import sysconfig
from pathlib import Path

import pytest
from support.tools import ask, library, loader_says, python_says, scanned, venv, write_files

pytestmark = pytest.mark.slow

SUFFIX = sysconfig.get_config_var("EXT_SUFFIX")
INCLUDE = f"-I{sysconfig.get_path('include')}"
LAYER = "vllm.model_executor.layers.activation"
MODULE = """#include <Python.h>
%s
static PyObject* silu(PyObject*, PyObject* x) { %s; Py_RETURN_NONE; }
static PyMethodDef methods[] = {{"silu", silu, METH_O}, {0}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_C", 0, -1, methods};
PyMODINIT_FUNC PyInit_%s() { return PyModule_Create(&definition); }
"""


def essence(answer):
    return [(each["cause"], each["name"], each["package"], each["fix"]) for each in answer["problems"]]


class Stack:
    """A vllm whose one layer calls `vllm.kernels.silu`, scanned while whole and again when broken."""

    def __init__(self):
        self.python, self.site = venv("env")
        self.module = self.site / f"vllm/_C{SUFFIX}"
        self.vendor = self.site / "vllm/libvendor.so"
        layer = "from vllm import kernels\nclass SiluAndMul:\n    def forward(self, x):\n        kernels.silu(x)\n"
        files = {f"{package}/__init__.py": "" for package in ("vllm", "vllm/model_executor/layers")}
        write_files(self.site, {**files, f"{LAYER.replace('.', '/')}.py": layer})
        self.write_kernels("def silu(x):\n    import vllm._C\n    vllm._C.silu(x)\n")
        self.build_vendor("namespace vendor { void rotate(int) {} }")
        self.build_module()

    def write_kernels(self, text):
        write_files(self.site, {"vllm/kernels.py": text})

    def build_vendor(self, source, *flags):
        library(self.vendor, source, "-Wl,-soname,libvendor.so", *flags)

    def build_module(self, declaration="namespace vendor { void rotate(int); }", call="vendor::rotate(1)", name="_C"):
        library(self.module, MODULE % (declaration, call, name), INCLUDE, self.vendor, "-Wl,-rpath,$ORIGIN")

    def error(self):
        return python_says(f"from {LAYER} import SiluAndMul; SiluAndMul().forward(1)", self.python)

    def scan(self, to):
        return scanned("--python", self.python, "--skip", "devices", to=to)


def bound(report, candidate):
    Path("kernels.yaml").write_text(f"kernels: {{silu: {{candidates: [{candidate}]}}}}")
    return ask("bind", "kernels.yaml", "-r", report, "-o", f"bindings-{report}")[0]


PYTHON_FAULTS = {
    "attribute": "def gelu(x): pass\n",
    "arguments": "def silu(x, out): pass\n",
    "module": "def silu(x):\n    import vllm.gone\n    vllm.gone.silu(x)\n",
    "undefined-name": "def silu(x):\n    helper(x)\n",
    "stub": "def silu(x):\n    raise NotImplementedError\n",
}


@pytest.mark.parametrize("cause", PYTHON_FAULTS)
def test_a_fault_in_python(cause):
    stack = Stack()
    old = stack.scan("old")
    stack.write_kernels(PYTHON_FAULTS[cause])
    new, error = stack.scan("new"), stack.error()
    code, traced = ask("trace", "SiluAndMul", "-r", new)
    assert error and code == 1 and [each["cause"] for each in traced["problems"]] == [cause]
    assert essence(ask("show", new)[1]) == essence(traced)
    if cause not in ("undefined-name", "stub"):  # their last line does not say where they are
        assert essence(ask("explain", error, "-r", new)[1]) == essence(traced)
    if cause in ("attribute", "module"):
        assert ask("find", "--exact", traced["problems"][0]["name"], "-r", new)[0] == 1
    assert ask("diff", old, new)[0] == 1
    assert [bound(each, f"{{python: {LAYER}.SiluAndMul}}") for each in (old, new)] == [0, 1]


def other_string_abi(stack):
    source = "#include <string>\nnamespace vendor { void rotate(std::string)%s }"
    stack.build_vendor(source % "{}", "-D_GLIBCXX_USE_CXX11_ABI=0")
    stack.build_module(source % ";", 'vendor::rotate("")')


def not_linked(stack):
    library(stack.vendor.with_name("libother.so"), "namespace vendor { void rotate(int) {} }")
    stack.build_vendor("")


def older_version(stack):
    for version in ("V2", "V1"):
        Path("versions").write_text(f"{version} {{ global: *; }};")
        stack.build_vendor("namespace vendor { void rotate(int) {} }", "-Wl,--version-script=versions")
        if version == "V2":
            stack.build_module()


LOADER_FAULTS = {
    "library-missing": lambda stack: stack.vendor.unlink(),
    "signature": lambda stack: stack.build_vendor("namespace vendor { void rotate(long) {} }"),
    "namespace": lambda stack: stack.build_vendor("namespace other { void rotate(int) {} }"),
    "absent": lambda stack: stack.build_vendor("namespace vendor { void unrelated(int) {} }"),
    "cxx11-abi": other_string_abi,
    "not-linked": not_linked,
    "symbol-version": older_version,
}


@pytest.mark.parametrize("cause", LOADER_FAULTS)
def test_a_fault_of_the_loader(cause):
    stack = Stack()
    old = stack.scan("old")
    LOADER_FAULTS[cause](stack)
    new, error = stack.scan("new"), stack.error()
    code, checked = ask("check", stack.module, "-r", new)
    assert loader_says(stack.module) and code == 1
    assert [each["cause"] for each in checked["problems"]] == [cause]
    for question in (["explain", error], ["trace", "SiluAndMul"], ["show"]):
        assert essence(ask(*question, "-r", new)[1]) == essence(checked), question
    assert ask("diff", old, new)[0] == 1
    assert [bound(each, f"{{python: {LAYER}.SiluAndMul}}") for each in (old, new)] == [0, 1]
    if cause in ("signature", "namespace", "absent", "library-missing"):
        assert [ask("find", "--exact", "_ZN6vendor6rotateEi", "-r", each)[0] for each in (old, new)] == [0, 1]
        assert [bound(each, '{symbol: "vendor::rotate(int)"}') for each in (old, new)] == [0, 1]


@pytest.mark.parametrize("cause", ["module", "python-abi"])
def test_a_module_that_python_will_not_take(cause):
    stack = Stack()
    if cause == "module":
        stack.build_module(name="other")
    else:
        stack.module = stack.module.rename(stack.module.with_name("_C.cpython-36m-x86_64-linux-gnu.so"))
    report, error = stack.scan("report"), stack.error()
    code, checked = ask("check", stack.module, "-r", report)
    assert error and code == 1 and [each["cause"] for each in checked["problems"]] == [cause]
    for question in (["explain", error], ["trace", "SiluAndMul"], ["show"]):
        assert essence(ask(*question, "-r", report)[1]) == essence(checked), question

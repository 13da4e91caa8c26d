"""What is seen and not read is a gap, and nothing in a gap is called absent or removed."""

import py_compile
from pathlib import Path

import pytest
from support.tools import ask, causes, library, loader_says, python_says, scanned, venv, write_files

pytestmark = pytest.mark.slow


def find(name, report):
    return ask("find", "--exact", name, "-r", report)[0]


@pytest.mark.parametrize("section", [".sycl_fatbin", ".llvm.offloading"])
def test_device_code_of_another_format(section):
    library(Path("libops.so"), f'__attribute__((used, section("{section}"))) const char code[64] = "?";')
    assert [gap["kind"] for gap in ask("show", "libops.so")[1]["gaps"]] == ["device-code"]
    assert ask("find", "silu", "--kind", "kernel", "-r", "libops.so")[0] == 3


@pytest.mark.parametrize("form", ["unparsed", "bytecode", "stub"])
def test_a_module_without_source_hides_only_its_own_names(form):
    package = write_files(Path("pkg"), {"__init__.py": "", "read.py": "", "ops.py": "def silu(): pass\n"})
    if form == "unparsed":
        (package / "ops.py").write_text("def silu(: pass\n")
    if form == "bytecode":
        py_compile.compile(package / "ops.py", package / "ops.pyc")
        (package / "ops.py").unlink()
    if form == "stub":
        (package / "ops.py").rename(package / "ops.pyi")
    report = scanned(package)
    assert [find(name, report) for name in ("silu", "pkg.ops.silu", "pkg.read.silu")] == [3, 3, 1]


def test_a_folder_of_stubs_does_not_shadow_the_package():
    python, site = venv("env")
    stubs = write_files(Path("stubs").absolute(), {"vllm/__init__.pyi": "def only_typed(): ...\n"})
    write_files(site, {"vllm/__init__.py": "def real(): pass\n"})
    assert not python_says("from vllm import real", python, PYTHONPATH=str(stubs))
    report = scanned("--python", python, env={"PYTHONPATH": stubs})
    assert [find(name, report) for name in ("vllm.real", "vllm.only_typed")] == [0, 1]


@pytest.mark.parametrize("target", ["gone:register", "plugin.gone:register", "plugin:gone"])
def test_an_entry_point_that_leads_nowhere(target):
    python, site = venv("env")
    metadata = {
        "METADATA": "Name: my-plugin\nVersion: 1\n",
        "entry_points.txt": f"[vllm.general_plugins]\nx = {target}",
    }
    write_files(site / "my_plugin-1.dist-info", metadata)
    write_files(site, {"vllm/__init__.py": "", "plugin/__init__.py": ""})
    _, answer = ask("show", scanned("--python", python))
    assert [(each["cause"], each["package"]) for each in answer["problems"]] == [("module", "my-plugin")]


@pytest.mark.parametrize(
    ("registration", "verdict"),
    [
        ("torch.library.define('x::relu', '(Tensor a) -> Tensor')", 1),
        ("torch.library.define(f'x::{NAME}', '(Tensor a) -> Tensor')", 3),
        ("torch.library.Library('x', 'DEF').define(schema())", 3),
        ("torch.library.define(f'y::{NAME}', '(Tensor a) -> Tensor')", 1),
    ],
)
def test_an_op_is_removed_only_if_no_computed_name_could_be_it(registration, verdict):
    kept = "import torch\ntorch.library.define('x::kept', '(Tensor a) -> Tensor')\n"
    write_files(Path("old/x"), {"__init__.py": kept + "torch.library.define('x::gelu', '(Tensor a) -> Tensor')"})
    write_files(Path("new/x"), {"__init__.py": kept + registration})
    assert find("torch.ops.x.gelu", "old") == 0 == ask("find", "--namespace", "torch.ops.x", "-r", "old")[0]
    assert find("torch.ops.x.gelu", "new") == ask("diff", "old", "new")[0] == verdict


def test_a_symbol_that_the_runtime_still_serves_breaks_no_user():
    header = "#include <string>\nvoid work() {}\n"
    library(Path("old/libops.so"), header + "template void std::string::reserve(std::size_t);")
    library(Path("new/libops.so"), header, "-lstdc++")
    source = "#include <string>\nvoid call(std::string& text) { text.reserve(9); }"
    extension = library(Path("ext.so"), source, "-Lold", "-lops", "-Wl,-rpath,$ORIGIN/new")
    code, answer = ask("diff", "old", "new", "--used-by", extension)
    assert not loader_says(extension) and code != 1 and not causes(answer)

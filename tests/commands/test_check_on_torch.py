"""`check` and `explain` on real torch, numpy, vllm and the standard library."""

import subprocess
import zipfile
from pathlib import Path

import pytest
from support.tools import cli, library, run, stack, write_files

import ixprobe

pytestmark = pytest.mark.stacks

OPS = """
#include <torch/library.h>
int64_t twice(int64_t x) { return 2 * x; }
TORCH_LIBRARY(_C, m) { m.def("twice(int x) -> int", &twice); }
extern "C" void* PyModule_Create2(void*, int);
extern "C" void* PyInit__C() { static long d[13] = {1, 0, 0, 0, 0, (long)"_C"}; return PyModule_Create2(d, 3); }
"""


def test_old_vllm_against_new_torch(tmp_path):
    with zipfile.ZipFile(stack("wheels/vllm-0.6.3*")) as wheel:
        module = wheel.extract("vllm/_moe_C.abi3.so", tmp_path)
    site, python = stack("torch-cuda/lib/*/site-packages"), stack("torch-cuda/bin/python")
    folders = ":".join(map(str, [site / "torch/lib", *site.glob("nvidia/*/lib")]))
    oracle = subprocess.run(
        ["ldd", "-r", module], env={"LD_LIBRARY_PATH": folders, "PATH": "/usr/bin"}, capture_output=True, text=True
    )
    unresolved = {word.strip(",") for word in (oracle.stdout + oracle.stderr).split() if word.startswith("_Z")}
    result = ixprobe.check(module, python=python)
    assert {
        each.mangled for each in result.files[0].imports if each.status == "missing" and each.mangled.startswith("_Z")
    } == unresolved
    problems = {problem.cause: problem for problem in result.problems}
    assert "libcudart.so.12" in problems["library-missing"].summary
    assert problems["cxx11-abi"].fix.endswith("=1")
    assert any(name.startswith("c10::cuda::SetDevice") for name in problems["signature"].nearest)
    assert len(cli("check", module, "--python", python).stdout.splitlines()) < 50


def test_no_false_alarms(torch_python):
    site = stack("torch-cpu/lib/*/site-packages")
    dynload = Path(run(torch_python, "-c", "import sys; print(*[p for p in sys.path if 'dynload' in p])").strip())
    files = [
        *dynload.glob("*.so"),
        *(path for name in ("torch", "functorch", "numpy") for path in (site / name).rglob("*.cpython-*.so")),
    ]
    result = ixprobe.check(files, python=torch_python)
    assert len(result.files) > 50
    for file in result.files:
        if file.verdict != "ok":
            loading = f"import torch, ctypes; ctypes.CDLL('{file.path}')"
            assert subprocess.run([torch_python, "-c", loading], capture_output=True).returncode, file.problems


def test_op_errors_from_a_real_extension(torch_python, tmp_path, monkeypatch):
    torch = stack("torch-cpu/lib/*/site-packages/torch")
    flags = ["-std=c++20", f"-I{torch}/include", f"-L{torch}/lib", "-ltorch_cpu", "-lc10"]
    calls = (
        "import torch\nfrom . import _C\ndef extra(): torch.ops._C.twice(1, 2)\ndef gone(): torch.ops._C.thrice(1)\n"
    )
    write_files(tmp_path, {"site/vllm/__init__.py": calls})
    module = library(tmp_path / "site/vllm/_C.abi3.so", OPS, *flags)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    ixprobe.scan(python=torch_python, output="r")
    (op,) = ixprobe.find("_C::twice", exact=True, kind="op", report="r").matches
    assert (op.library, op.signature) == (str(module), "(int x) -> int")

    def complaint(call):
        return subprocess.run(
            [torch_python, "-c", f"import vllm; vllm.{call}()"], capture_output=True, text=True
        ).stderr

    (extra,) = ixprobe.explain(complaint("extra"), report="r").problems
    assert extra.cause == "arguments" and "vllm/__init__.py:3" in extra.details[0]
    gone = complaint("gone")
    assert "loads without registering _C::thrice" in ixprobe.explain(gone, report="r").problems[0].summary

    library(module, 'extern "C" void left_out(); extern "C" void PyInit__C() { left_out(); }')
    (why,) = ixprobe.explain(gone, python=torch_python).problems
    assert why.symbols == ["left_out"] and "so it cannot load, and _C::thrice is not registered" in why.details

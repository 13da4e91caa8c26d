"""`bind` and `build` with real torch."""

import random
import shutil

import pytest
import yaml
from support.kernels import FEW_CASES, candidates, project, verified
from support.tools import PROJECT, cli, library, nm, run, stack, write_files

import ixprobe
from ixprobe.formats.cxx.names import split

pytestmark = pytest.mark.stacks

VENDOR = """
#include <ATen/core/Tensor.h>
namespace NAMESPACE {
void NAME(at::Tensor& x, at::Tensor& out) {
  auto halves = x.chunk(2, -1);
  out.copy_(halves[0].sigmoid().mul(halves[0]).mul(halves[1]));
}
}
"""
BRIDGE = """
#include "bindings.h"
#include <torch/csrc/utils/pybind.h>
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
#if IXPROBE_USE_SILU_AND_MUL_INFER
  m.def("silu_and_mul", &ixformer::infer::silu_and_mul);
#else
  m.def("silu_and_mul", &ixformer_torch_ext::silu_and_mul_forward);
#endif
}
"""
MANIFEST = """
kernels:
  silu_and_mul:
    candidates:
      - {id: infer, symbol: "ixformer::infer::silu_and_mul", returns: void}
      - {id: ext, symbol: "ixformer_torch_ext::silu_and_mul_forward", returns: void}
targets:
  bridge: {sources: [csrc/bridge.cpp]}
"""
NUMBERS = """
import sys, torch; sys.path.insert(0, sys.argv[1]); import bridge
x, out = torch.randn(3, 8), torch.empty(3, 4)
bridge.silu_and_mul(x, out)
torch.testing.assert_close(out, torch.nn.functional.silu(x[:, :4]) * x[:, 4:])
"""


def torch_flags():
    torch = stack("torch-cpu/lib/*/site-packages/torch")
    return ["-std=c++20", f"-I{torch}/include", f"-L{torch}/lib", "-ltorch_cpu", "-lc10"]


@pytest.mark.parametrize(
    ("folder", "file", "namespace", "name"),
    [
        ("v3", "python3/dist-packages/ixformer/_ixformer_torch.so", "ixformer_torch_ext", "silu_and_mul_forward"),
        ("it's $v 4", "libixformer.so", "ixformer::infer", "silu_and_mul"),
    ],
)
def test_one_bridge_builds_against_both_editions(tmp_path, torch_python, folder, file, namespace, name):
    base = write_files(
        tmp_path / folder, {"sdk/release-corex.txt": "SDK 1.0", "m.yaml": MANIFEST, "csrc/bridge.cpp": BRIDGE}
    )
    library(base / "sdk/lib64" / file, VENDOR, f"-DNAMESPACE={namespace}", f"-DNAME={name}", *torch_flags())
    done = cli("build", base / "m.yaml", "--python", torch_python, env={"COREX_HOME": base / "sdk"})
    assert done.returncode == 0, done.stdout
    run(torch_python, "-c", NUMBERS, base / "prebuilt")


def test_a_symbol_that_was_wrong_gives_way_to_the_next(torch_python):
    vendor = "namespace vendor { int first() { return 2; } int second() { return 1; } }"
    bridge = """#include "bindings.h"
#if IXPROBE_USE_SILU_AND_MUL_FIRST
extern "C" int factor() { return vendor::first(); }
#else
extern "C" int factor() { return vendor::second(); }
#endif
extern "C" void* PyInit_bridge() { return 0; }
"""
    adapter = """import ctypes, os, torch
built = ctypes.CDLL(os.path.dirname(__file__) + "/prebuilt/bridge.so")
def run(x):
    gate, up = x.float().chunk(2, -1)
    return (torch.nn.functional.silu(gate) * up * built.factor()).to(x.dtype)
"""
    symbols = [
        {"id": name, "symbol": f"vendor::{name}", "returns": "int", "call": "mine.py:run"}
        for name in ("first", "second")
    ]
    files = {"bridge.cpp": bridge, "mine.py": adapter, "sdk/release-corex.txt": "SDK 1.0"}
    kernel = {"cases": FEW_CASES, "candidates": symbols}
    manifest = project({"silu_and_mul": kernel}, files, targets={"bridge": {"sources": ["bridge.cpp"]}})
    library(manifest.parent / "sdk/lib64/libixformer.so", vendor)
    sdk = {"COREX_HOME": manifest.parent / "sdk"}

    def build_and_verify():
        assert cli("build", manifest, "--python", torch_python, env=sdk).returncode == 0
        return [each["status"] for each in candidates(verified(manifest, env=sdk)[1]).values()]

    assert build_and_verify() == ["wrong", "not-run"]
    assert build_and_verify() == build_and_verify() == ["not-run", "passed"]
    (manifest.parent / "bridge.cpp").write_text(bridge.replace("first()", "first() / 2"))
    assert build_and_verify() == ["passed", "not-run"]


def test_a_failure_keeps_the_last_good_file(tmp_path, torch_python):
    files = {
        "m.yaml": "targets: {a: {sources: [a.cpp]}, b: {sources: [b.cpp]}}",
        "prebuilt/a.so": "good",
        "prebuilt/b.so": "good",
    }
    write_files(
        tmp_path,
        files | {"a.cpp": "int f() { return undeclared; }", "b.cpp": "void left_out(); void f() { left_out(); }"},
    )
    done = cli("build", "m.yaml", "--python", torch_python)
    assert done.returncode == 1 and "a.cpp:1:18: error:" in done.stdout and "[absent]" in done.stdout
    assert {path.read_text() for path in tmp_path.glob("prebuilt/*.so")} == {"good"}


def test_the_torch_example(tmp_path, torch_python):
    shutil.copytree(PROJECT / "examples/torch", "example")
    result = ixprobe.build("example/kernels.yaml", python=torch_python)
    assert (result.exit_code, result.kernels["relu"].candidate) == (0, "aten")
    run(
        torch_python,
        "-c",
        "import torch, demo; assert demo.relu(torch.tensor([-1., 2])).tolist() == [0, 2]",
        cwd="example/prebuilt",
    )


def test_real_declarations_mangle_back(tmp_path, torch_report):
    """Each declaration stands in a namespace of its own name, after torch's headers, as in a user's bridge."""
    exports = ixprobe.find(
        namespace="at::native", kind="symbol", library="libtorch_cpu.so", report=torch_report
    ).matches
    functions = [each for each in exports if each.type == "func" and split(each.name).parameters is not None]
    chosen = {f"k{n}": each for n, each in enumerate(random.Random(7).sample(functions, 900))}
    kernels = {name: {"candidates": [{"symbol": each.mangled, "returns": "void"}]} for name, each in chosen.items()}
    write_files(tmp_path, {"m.yaml": yaml.safe_dump({"kernels": kernels})})
    bound = ixprobe.bind("m.yaml", report=torch_report).kernels
    assert all(each.status == "bound" and bool(each.declaration) != bool(each.note) for each in bound.values())

    # Defining a function makes the compiler emit its mangled name. Types come from torch's headers or not at all.
    declared = [each for each in bound.values() if each.declaration]
    headers = "#include <ATen/core/Tensor.h>\n#include <ATen/core/IListRef.h>\n#include <ATen/core/List.h>\n"
    headers += "#include <ATen/core/Generator.h>\n#include <ATen/TensorIterator.h>\n#include <ATen/Context.h>\n"
    private = (
        "::native::",
        "::impl::",
        "::detail::",
        "::meta::",
        "::torch::",
        "::ideep",
        "::dnnl",
        "::fbgemm",
        "::xnn",
        "Packed",
    )
    public = [each for each in declared if not any(word in each.declaration.partition("(")[2] for word in private)]
    source = headers + "\n".join(each.declaration.replace("); }", ") {} }", 1) for each in public)
    assert len(public) >= 500
    assert {each.mangled for each in public} <= nm(library(tmp_path / "all.so", source, *torch_flags()))["export"]


def test_extension_kwargs_serve_torchs_own_load(tmp_path, torch_python):
    library(tmp_path / "my $sdk/libv.so", "namespace v { int answer() { return 42; } }")
    source = '#include "bindings.h"\nextern "C" int go() { return v::answer(); }'
    write_files(
        tmp_path, {"m.yaml": "kernels: {k: {candidates: [{symbol: 'v::answer', returns: int}]}}", "a.cpp": source}
    )
    arguments = ixprobe.bind("m.yaml", report="my $sdk", output="out dir").extension_kwargs()
    script = "import ctypes; from torch.utils.cpp_extension import load\n"
    script += f"load('a', ['a.cpp'], build_directory='{tmp_path}', is_python_module=False, **{arguments})\n"
    script += "print(ctypes.CDLL('./a.so').go())"
    assert run(torch_python, "-c", script, env={"PATH": f"{torch_python.parent}:/usr/bin:/bin"}) == "42\n"


def test_a_report_of_only_the_vendors_library_chooses_and_this_host_checks(tmp_path, torch_python):
    source = VENDOR.replace("NAMESPACE", "ixformer::infer").replace("NAME", "silu_and_mul")
    vendor = library(tmp_path / "sdk/libixformer.so", source, *torch_flags())
    write_files(tmp_path, {"kernels.yaml": MANIFEST, "csrc/bridge.cpp": BRIDGE})
    done = cli("build", "kernels.yaml", "-r", vendor, "--python", torch_python)
    assert done.returncode == 0, done.stdout + done.stderr
    run(torch_python, "-c", NUMBERS, "prebuilt")

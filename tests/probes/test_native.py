"""Every command uses what is read inside compiled files."""

import json
import os
import shutil
import zipfile
from pathlib import Path

import pytest
from support.modules import SUFFIX, c_module
from support.tools import PROJECT, ask, causes, library, run, scanned, stack, write_files

pytestmark = pytest.mark.slow

STABLE_ABI = """extern "C" {
int aoti_torch_library_init_fragment(const char*, const char*, unsigned, void**);
int aoti_torch_library_init_impl(const char*, const char*, const char*, unsigned, void**);
int aoti_torch_library_def(void*, const char*), aoti_torch_library_impl(void*, const char*, void (*)());
const char* computed();
}
#define DEFINE(space, schema) { void* l; aoti_torch_library_init_fragment(space, "", 1, &l); \\
  aoti_torch_library_def(l, schema); }
#define IMPLEMENT(space, name, f) { void* l; aoti_torch_library_init_impl(space, "CUDA", "", 1, &l); \\
  aoti_torch_library_impl(l, name, f); }
"""
KERNELS = """
extern "C" void __cudaRegisterFunction(void**, void*, const char*, const char*, int), cudaLaunchKernel(void*);
template <int N> __attribute__((noinline)) static void stub() { cudaLaunchKernel((void*)stub<N>); }
#define REGISTER(N, name) __cudaRegisterFunction(0, (void*)stub<N>, name, name, -1);
__attribute__((constructor)) static void register_kernels() {
  REGISTER(1, "_Z11gemm_kernelIfEvPT_") REGISTER(2, "_Z11gemm_kernelIdEvPT_") REGISTER(3, "_Z14softmax_kernelPf")
}
extern "C" void vendorGemm(int wide) { if (wide) stub<1>(); else stub<2>(); }
extern "C" void vendorSoftmax() { stub<3>(); }
"""
CALLS = 'extern "C" void vendorGemm(int), vendorSoftmax(), cublasSgemm();\n#include <dlfcn.h>\nvoid (*hook)();'


def reaches(name, report):
    _, answer = ask("trace", name, "-r", report)
    return {(each["kind"], each["name"], Path(each["library"] or "").name) for each in answer["leaves"][0]["reaches"]}


def package(folder, functions):
    vendor = library(Path(folder, "pkg/libvendor.so"), KERNELS, "-O2", "-s", "-Wl,-soname,libvendor.so")
    c_module(Path(folder, f"pkg/_C{SUFFIX}"), functions, vendor, source=CALLS)
    wrappers = "from pkg import _C\ndef good(x): _C.gemm(x)\ndef gone(x): _C.relu(x)\ndef unfit(x): _C.gemm(x, x)\n"
    return write_files(Path(folder), {"pkg/__init__.py": wrappers})


def test_find_trace_diff_bind_and_show():
    old = scanned(package("old", {"gemm": "vendorGemm(1)", "softmax": "vendorSoftmax()"}), to="old-report")
    new = package("new", {"gemm": "vendorGemm(1)"})
    (match,) = ask("find", "--exact", "pkg._C.softmax", "-r", old)[1]["matches"]
    assert (match["kind"], match["signature"]) == ("python", "(object, /)")
    assert ask("find", "--exact", "pkg._C.softmax", "-r", new)[0] == 1
    traced = [ask("trace", f"pkg.{name}", "-r", old) for name in ("good", "gone", "unfit")]
    assert [(code, causes(answer)) for code, answer in traced] == [(0, []), (1, ["attribute"]), (1, ["arguments"])]
    changes = ask("diff", old, new)[1]["changes"]
    assert [each["name"] for each in changes if each["kind"] == "python" and each["breaking"]] == ["pkg._C.softmax"]
    Path("kernels.yaml").write_text("kernels: {softmax: {candidates: [{python: pkg._C.softmax}]}}")
    assert [ask("bind", "kernels.yaml", "-r", each, "-o", f"{each}-out")[0] for each in (old, new)] == [0, 1]
    assert ask("show", old)[1]["compiled_functions"] == 2


def test_reach_crosses_libraries_groups_templates_and_leaves_out_runtimes():
    bodies = {"gemm": 'puts(""); vendorGemm(1); cublasSgemm()', "by_name": 'dlsym(0, "f")', "by_pointer": "hook()"}
    report = scanned(package("stack", bodies))
    assert reaches("pkg._C.gemm", report) == {
        ("symbol", "vendorGemm", "libvendor.so"),
        ("symbol", "cublasSgemm", ""),
        ("kernel", "void gemm_kernel<double>(double*)", "libvendor.so"),
    }
    assert len(ask("find", "gemm_kernel", "--kind", "kernel", "-r", report)[1]["matches"]) == 2
    for name, word in (("by_name", "dlsym"), ("by_pointer", "pointer")):
        code, answer = ask("trace", f"pkg._C.{name}", "-r", report)
        assert code == 0 and any(word in gap["reason"] for gap in answer["gaps"])


def test_a_large_runtime_is_not_disassembled():
    runtime = library(Path("stack/libcudnn.so.9"), KERNELS, "-Wl,-soname,libcudnn.so.9")
    c_module("stack/ext.so", {"gemm": "vendorGemm(1)"}, runtime, source=CALLS)
    assert reaches("ext.gemm", "stack") == {("symbol", "vendorGemm", "libcudnn.so.9")}


@pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not installed")
@pytest.mark.parametrize("runtime", ["static", "shared"])
def test_kernels_that_nvcc_registers(runtime):
    source = "template <class T> __global__ void fill(T* x) { *x = 1; }\n__global__ void other() {}\n"
    Path("k.cu").write_text(source + 'extern "C" void vendorGemm(int) { fill<float><<<1, 1>>>(0); }')
    Path("stack").mkdir()
    run("nvcc", "-shared", "-Xcompiler", "-fPIC", "-cudart", runtime, "-Xlinker", "-s", "k.cu", "-o", "stack/libk.so")
    c_module("stack/ext.so", {"gemm": "vendorGemm(1)"}, "-Lstack", "-lk", source=CALLS)
    assert [name for kind, name, _ in reaches("ext.gemm", "stack") if kind == "kernel"] == ["void fill<float>(float*)"]


@pytest.mark.parametrize(
    ("other", "in_x", "in_y"),
    [('"y", "relu() -> ()"', 1, 1), ('"y", computed()', 1, 3), ('computed(), "relu() -> ()"', 3, 3)],
)
def test_an_op_is_absent_only_if_every_definition_that_could_be_it_was_read(other, in_x, in_y):
    start = f'DEFINE("x", "gelu(Tensor a) -> Tensor") IMPLEMENT("x", "gelu", vendorSoftmax) DEFINE({other})'
    source = f'{STABLE_ABI}extern "C" void vendorSoftmax(); __attribute__((constructor)) void start() {{ {start} }}'
    report = scanned(library(Path("libops.so"), source, "-O2", "-s"))
    assert ask("find", "--exact", "x::gelu", "-r", report)[1]["matches"][0]["signature"] == "(Tensor a) -> Tensor"
    assert [ask("find", "--exact", f"torch.ops.{space}.silu", "-r", report)[0] for space in "xy"] == [in_x, in_y]
    assert reaches("x::gelu", report) == {("symbol", "vendorSoftmax", "")}


def test_damaged_machine_code_costs_only_that_files_functions():
    stack_folder = package("stack", {"gemm": ""})
    damaged = c_module("stack/pkg/broken.so", {"f": ""})
    damaged.write_bytes(damaged.read_bytes().replace(b"\x01\x1b\x03\x3b", b"\xff" * 4))
    report = scanned(stack_folder)
    assert [
        ask("find", "--exact", name, "-r", report)[0] for name in ("pkg.broken.f", "PyInit_broken", "pkg._C.gemm")
    ] == [3, 0, 0]


def test_an_import_wins_and_nothing_is_listed_twice(report4):
    matches = ask("find", "--exact", "ixformer._C.infer.silu_and_mul", "-r", report4)[1]["matches"]
    assert len(matches) == 1 and "ixformer._C.Tensor" in matches[0]["signature"]
    (leaf,) = ask("trace", "ixformer._C.version", "-r", report4)[1]["leaves"]
    assert leaf["evidence"] == "seen" and "cuinferGetVersion" in [each["name"] for each in leaf["reaches"]]


@pytest.mark.stacks
def test_the_ops_of_vllm_equal_those_in_torchs_dispatcher(vllm35):
    with zipfile.ZipFile(stack("wheels/vllm-0.35.0*")) as wheel:
        files = [os.path.abspath(wheel.extract(name)) for name in wheel.namelist() if name.endswith(".so")]
    library(Path("driver/libcuda.so.1"), "", "-Wl,-soname,libcuda.so.1")
    registrars = [file for file in files if "torch_library" in run("nm", "-D", file)]
    command = [stack("torch-cuda/bin/python"), PROJECT / "tests/support/dispatcher.py", *registrars]
    oracle = json.loads(run(*command, env={"LD_LIBRARY_PATH": "driver"}))
    matches = ask("find", "--kind", "op", "-r", vllm35)[1]["matches"]
    ours = {each["name"] for each in matches if each["library"]}
    assert len(ours) > 250 and ours == {name for names in oracle.values() for name in names}


@pytest.mark.stacks
def test_rms_norm_reaches_its_own_kernels(vllm35):
    kernels = [name for kind, name, _ in reaches("vllm._custom_ops.rms_norm", vllm35) if kind == "kernel"]
    assert kernels and all("rms_norm" in name for name in kernels)


@pytest.mark.stacks
def test_no_living_op_is_removed(vllm17, vllm35):
    living = {each["name"] for each in ask("find", "--kind", "op", "-r", vllm35)[1]["matches"]}
    changes = ask("diff", vllm17, vllm35)[1]["changes"]
    removed = {each["name"] for each in changes if (each["kind"], each["change"]) == ("op", "removed")}
    assert removed and removed.isdisjoint(living)

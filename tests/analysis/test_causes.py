"""Each cause is compiled for real, and our verdict is held against the real loader's."""

import shutil
import struct
import subprocess
import sys
import sysconfig
import zipfile

import pytest
from support import fatbins, miniature
from support.tools import ask, cli, library, refusal, run, write_files

import ixprobe

pytestmark = pytest.mark.slow

SUFFIX = sysconfig.get_config_var("EXT_SUFFIX")
MODULE = """#include <Python.h>
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "ext"};
PyMODINIT_FUNC PyInit_ext() { return PyModule_Create(&definition); }
"""


def load(path):
    """The real loader's complaint; empty if it has none."""
    done = subprocess.run(
        [sys.executable, "-c", f"import ctypes; ctypes.CDLL('{path}')"], capture_output=True, text=True
    )
    return done.stderr


@pytest.fixture
def root(tmp_path, monkeypatch):
    """An SDK root, so that what lies in it is scanned."""
    write_files(tmp_path, {"sdk/release-corex.txt": "SDK 1.0", "sdk/lib64/.keep": ""})
    monkeypatch.setenv("COREX_HOME", str(tmp_path / "sdk"))
    return tmp_path / "sdk/lib64"


def vendor(folder, source, *flags, name="libvendor.so"):
    return library(folder / name, source, f"-Wl,-soname,{name}", *flags)


def user_of(provider, source, *flags):
    return library(
        provider.parents[2] / "ext.so", source, provider, f"-Wl,-rpath,{provider.parent},--enable-new-dtags", *flags
    )


def sole_problem(path, cause):
    """`check`, and `explain` of the real loader's own message, must agree."""
    complaint = load(path)
    checked, explained = ixprobe.check(path, python=sys.executable), ixprobe.explain(complaint, python=sys.executable)
    assert (checked.exit_code, [each.cause for each in checked.problems]) == (1, [cause])
    assert (explained.exit_code, [each.cause for each in explained.problems]) == (1, [cause])
    return checked.problems[0]


@pytest.mark.parametrize("offered", [0, 1])
def test_cxx11_abi_is_one_finding(root, offered):
    functions = [f"void f{n}(const std::string&)" for n in range(200)]
    source = "#include <string>\nnamespace v {" + "{}".join(functions) + "{} }"
    provider = vendor(root, source, f"-D_GLIBCXX_USE_CXX11_ABI={offered}")
    uses = "#include <string>\nnamespace v {" + ";".join(functions) + ";} void go(std::string& s) {"
    uses += "".join(f"v::f{n}(s);" for n in range(200)) + "}"
    problem = sole_problem(user_of(provider, uses, f"-D_GLIBCXX_USE_CXX11_ABI={1 - offered}"), "cxx11-abi")
    assert len(problem.symbols) == 200 and problem.fix.endswith(f"-D_GLIBCXX_USE_CXX11_ABI={offered}")


def test_signature(root):
    provider = vendor(root, "namespace c10::cuda { void SetDevice(signed char) {} void SetDevice(char*, int, int) {} }")
    path = user_of(provider, "namespace c10::cuda { void SetDevice(int); } void go() { c10::cuda::SetDevice(0); }")
    problem = sole_problem(path, "signature")
    assert (problem.symbols, problem.nearest[0]) == (["_ZN3c104cuda9SetDeviceEi"], "c10::cuda::SetDevice(signed char)")
    assert "parameter 1: int -> signed char" in cli("check", path).stdout


def test_namespace(root):
    provider = vendor(
        root, "namespace ext { void silu_and_mul_forward(float*) {} void gelu_and_mul_forward(float*) {} }"
    )
    path = user_of(
        provider, "namespace ix::infer { void silu_and_mul(float*); } void go() { ix::infer::silu_and_mul(0); }"
    )
    assert sole_problem(path, "namespace").nearest[0] == "ext::silu_and_mul_forward(float*)"


def test_a_shadowed_dependency_of_a_dependency(root, tmp_path, monkeypatch):
    new, old = vendor(root, "void newer() {}"), vendor(tmp_path / "old", "void older() {}")
    middle = vendor(
        root,
        "void newer(); void middle() { newer(); }",
        new,
        "-Wl,-rpath,$ORIGIN,--enable-new-dtags",
        name="libmiddle.so",
    )
    path = user_of(middle, "void middle(); void go() { middle(); }")
    assert not load(path) and ixprobe.check(path).exit_code == 0
    monkeypatch.setenv("LD_LIBRARY_PATH", str(old.parent))
    problem = sole_problem(path, "shadowed-library")
    assert problem.details == [f"loads: {old} (by LD_LIBRARY_PATH, for libmiddle.so)", f"would do: {new}"]
    run("sh", "-c", f"{problem.fix}; {sys.executable} -c \"import ctypes; ctypes.CDLL('{path}')\"")


def test_library_missing(root, tmp_path):
    wanted = vendor(tmp_path / "gone/lib", "void launch() {}", name="librt_demo.so.13")
    path = user_of(wanted, "void launch(); void go() { launch(); }")
    shutil.rmtree(wanted.parent)
    other = vendor(root, "void launch() {}", name="librt_demo.so.12")
    problem = sole_problem(path, "library-missing")
    assert f"another version: {other}" in problem.details and str(wanted.parent) in problem.details[0]
    assert problem.symbols == ["_Z6launchv"]


def test_symbol_version(root, tmp_path):
    write_files(
        tmp_path, {"new": "V_1.9 {}; V_1.10 {}; V_2.0 { global: *; };", "old": "V_1.9 {}; V_1.10 { global: *; };"}
    )
    path = user_of(vendor(root, "void f() {}", "-Wl,--version-script=new"), "void f(); void go() { f(); }")
    vendor(root, "void f() {}", "-Wl,--version-script=old")
    assert (
        "version V_2.0 of libvendor.so; the highest on offer is V_1.10" in sole_problem(path, "symbol-version").summary
    )


def test_not_linked_and_its_fix_works(root, tmp_path):
    vendor(root, 'extern "C" void cuinferTopK() {}', name="libcuinfer.so.7")
    source = 'extern "C" void cuinferTopK(); void go() { cuinferTopK(); }'
    problem = sole_problem(library(tmp_path / "ext.so", source), "not-linked")
    assert not load(library(tmp_path / "mended.so", source, *problem.fix.split()[2:]))


def test_absent(root, tmp_path):
    path = library(tmp_path / "ext.so", "namespace mine { void qzx(); } void go() { mine::qzx(); }")
    assert "left out of the build" in sole_problem(path, "absent").fix


def test_machine(root, tmp_path):
    path = library(tmp_path / "ext.so", "void go() {}")
    data = bytearray(path.read_bytes())
    struct.pack_into("<H", data, 18, 183 + 62 - data[18])  # x86_64 and aarch64 trade places
    path.write_bytes(data)
    summary = sole_problem(path, "machine").summary
    assert "aarch64" in summary and "x86_64" in summary


def test_python_abi(root, tmp_path):
    include = f"-I{sysconfig.get_path('include')}"
    healthy = library(tmp_path / f"good/ext{SUFFIX}", MODULE, include)
    (verdict,) = ixprobe.check(healthy, python=sys.executable).files
    assert verdict.verdict == "ok" and "PyModule_Create2" in [each.mangled for each in verdict.imports if each.library]
    renamed = shutil.copy(healthy, tmp_path / f"renamed{SUFFIX}")
    assert "defines the module ext" in ixprobe.check(renamed, python=sys.executable).problems[0].summary
    other = library(tmp_path / "ext.cpython-37m-x86_64-linux-gnu.so", MODULE, include)
    assert subprocess.run([sys.executable, "-c", "import ext"], capture_output=True).returncode
    (problem,) = ixprobe.check(other, python=sys.executable).problems
    assert problem.cause == "python-abi" and "3.7" in problem.summary and sys.version.split()[0] in problem.summary


def test_pybind11_abi_is_a_warning(sdk, report3, tmp_path):
    (native,) = miniature.packages_of(sdk(3)).glob("ixformer/_ixformer_torch*")
    module = (
        MODULE + '\nvoid* state() { return PyCapsule_New(0, "__pybind11_internals_v4_gcc_libstdcpp_cxxabi1011__", 0); }'
    )
    path = library(tmp_path / f"ext{SUFFIX}", module, f"-I{sysconfig.get_path('include')}", native)
    result = ixprobe.check(path, report=report3)
    assert not load(path) and result.exit_code == 0
    assert [(each.cause, each.severity) for each in result.problems] == [("pybind11-abi", "warning")]
    assert "cxxabi1011" in result.problems[0].details[0]
    ixprobe.scan([native, path], output="r")
    (problem,) = ixprobe.explain("TypeError: f(): incompatible function arguments.", report="r").problems
    assert (problem.cause, problem.severity) == ("pybind11-abi", "warning")


@pytest.mark.parametrize(("targets", "code"), [(["1-0-0"], 1), (["1-0-0", "1-1-0"], 0)])
def test_device_arch(report4, tmp_path, targets, code):
    data = b"".join(fatbins.container(fatbins.entry(fatbins.device_elf(each, ["k"]))) for each in targets)
    result = ixprobe.check(fatbins.library_with(tmp_path / "ext.so", data), report=report4)
    assert (result.exit_code, result.problems[0].cause) == (code, "device-arch")
    assert f"ivcore11 in 1 of {len(targets)}" in result.problems[0].summary


def test_loading_only_after_torch(sdk, report3, tmp_path):
    source = "#include <string>\n"
    source += "namespace c10::detail { void torchCheckFail(const char*, const char*, unsigned, const std::string&); }"
    source += 'void go() { c10::detail::torchCheckFail(0, 0, 0, ""); }'
    c10 = miniature.packages_of(sdk(3)) / "torch/lib/libc10.so"
    path = library(tmp_path / "ext.so", source, "-D_GLIBCXX_USE_CXX11_ABI=0", c10)
    (verdict,) = ixprobe.check(path, report=report3).files
    assert load(path) and (verdict.verdict, verdict.notes) == ("ok", ["it loads only after `import torch`"])
    assert f"libc10.so => {c10} (already loaded, by import torch)" in cli("check", path, "-r", report3, "--tree").stdout


def test_dumps_stand_for_libraries_and_what_is_not_covered_is_unknown(root, tmp_path):
    provider = vendor(root, "namespace v { void there() {} }", name="libvendor.so.7")
    write_files(tmp_path, {"dumps/sym_libvendor.txt": run("nm", "-D", provider)})
    source = "namespace v { void there(); void gone(); } void go() { v::there(); v::gone(); }"

    def statuses(*more):
        code, result = ask("check", user_of(provider, source, *more), "-r", "dumps")
        return code, {each["name"]: each["status"] for each in result["files"][0]["imports"] if "v::" in each["name"]}

    assert statuses() == (1, {"v::there()": "resolved", "v::gone()": "missing"})
    assert statuses(vendor(root, "", name="libother.so")) == (3, {"v::there()": "resolved", "v::gone()": "unknown"})


def test_a_wheel_with_its_own_libraries(report3, tmp_path):
    base = vendor(tmp_path / "b", "void base() {}", name="libbase.so")
    inner = vendor(tmp_path / "b", "void base(); void inner() { base(); }", base)
    outer = library(
        tmp_path / "b/ext.so",
        "void inner(); void go() { inner(); }",
        inner,
        "-Wl,-rpath,$ORIGIN/../demo.libs,--disable-new-dtags",
    )
    with zipfile.ZipFile("demo-1-py3-none-any.whl", "w") as wheel:
        for file, folder in ((base, "demo.libs"), (inner, "demo.libs"), (outer, "demo")):
            wheel.write(file, f"{folder}/{file.name}")
    for options in ({}, {"report": report3}):
        assert [file.verdict for file in ixprobe.check("demo-1-py3-none-any.whl", **options).files] == ["ok"] * 3


def test_what_is_no_elf_exits_2(tmp_path, report3):
    write_files(tmp_path, {"text.so": "hello", "notes.txt": "hello", "empty/.keep": ""})
    assert "not an ELF file" in refusal("check", "text.so", "-r", report3)
    assert "not an ELF file" in refusal("check", "notes.txt", "-r", report3)
    assert "no library" in refusal("check", "empty", "-r", report3)

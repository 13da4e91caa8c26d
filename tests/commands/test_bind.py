import shutil
import sys

import pytest
import yaml
from support.tools import PROJECT, ask, cli, library, nm, refusal, run, write_files

import ixprobe
from ixprobe.formats.cxx.spelling import as_typed

pytestmark = pytest.mark.slow

SILU = """
kernels:
  silu:
    candidates:
      - {id: infer, symbol: "ixformer::infer::silu_and_mul", returns: void}
      - {id: ext, symbol: "ixformer_torch_ext::silu_and_mul_forward(at::Tensor &, at::Tensor &)", returns: void}
"""


def one(tmp_path, report, *candidates):
    """The binding of a kernel with these candidates."""
    text = "kernels:\n  k:\n    candidates:\n" + "".join(f"      - {each}\n" for each in candidates)
    result = ixprobe.bind(write_files(tmp_path, {"m.yaml": text}) / "m.yaml", report=report)
    return result, result.kernels["k"]


def test_the_corex_example_against_the_real_dumps(corex_dumps):
    code, result = ask("bind", PROJECT / "examples/corex/kernels.yaml", "-r", corex_dumps, "-o", "out")
    winners = [each["candidate"] for each in result["kernels"].values()]
    assert (code, winners) == (0, ["torch_ext"] * 6 + ["functions", "torch_ext"] + ["own"] * 5)
    with open("out/bindings.yaml") as file:
        assert yaml.safe_load(file)["kernels"] == result["kernels"]


@pytest.mark.parametrize(
    ("candidate", "status", "words"),
    [
        ("symbol: cuinferTopK", "bound", ""),
        ("symbol: _ZN8ixformer7versionEv", "bound", ""),
        ('symbol: "ixformer_torch_ext::gptq_shuffle(at::Tensor&, const c10::optional<at::Tensor>&)"', "bound", ""),
        ('symbol: "ixformer::set_log_file(const std::string&)"', "bound", ""),
        ("symbol: ixformer_torch_ext::silu_and_mul", "missing", "silu_and_mul_forward"),
        ("symbol: silu_and_mul_forward", "missing", "no scanned library"),
        ("symbol: ixformer::version(int)", "missing", "other parameters"),
        ("symbol: ixformer::__device_stub__silu_and_mul_kernel", "missing", "device stub"),
        ("symbol: _ITM_registerTMCloneTable", "missing", "no scanned library"),
        ("{symbol: cuinferTopK, library: libixformer}", "missing", "no scanned library"),
        ("python: ixformer.functions.silu_and_mul", "bound", ""),
        ("python: vllm._custom_ops.topk_softmax", "missing", "chain is broken"),
        ("python: ixformer.functions.silu_and_mull", "missing", "ixformer.functions.silu_and_mul'"),
        ("python: flash_attn.forward", "unknown", "not scanned"),
        ("op: _moe_C::topk_softmax", "unknown", "proves nothing"),
        (
            "{fallback: f, when: {vendor: Iluvatar, architecture: [ivcore10], sdk: 3.2, capability: '>=7'}}",
            "fallback",
            "",
        ),
        ("{fallback: f, when: {vendor: nvidia}}", "missing", "needs vendor nvidia"),
        ("{fallback: f, when: {packages: {torch: 2.1}}}", "fallback", ""),
        ("{fallback: f, when: {packages: {torch: 2.10}}}", "missing", "2.10"),
        ("{fallback: f, when: {packages: {xformers: '>1'}}}", "unknown", "unknown here"),
    ],
)
def test_candidates(tmp_path, report3, candidate, status, words):
    result, binding = one(tmp_path, report3, candidate)
    assert (binding.status, result.exit_code) == (status, {"missing": 1, "unknown": 3}.get(status, 0))
    assert words in str(binding.rejected)


@pytest.mark.parametrize(
    ("typed", "demangled", "same"),
    [
        ("unsigned", "unsigned int", True),
        (
            "const std::vector<const char *> &names",
            "std::vector<char const*, std::allocator<char const*> > const&",
            True,
        ),
        ("const int64_t n", "long", True),
        ("const Size", "Size", True),
        ("long long", "long", False),
        ("unsigned char", "unsigned int", False),
        ("const at::Tensor&", "at::Tensor&", False),
    ],
)
def test_parameter_types_as_people_type_them(typed, demangled, same):
    assert (as_typed(typed) == as_typed(demangled)) == same


def test_a_python_name_that_its_guard_leaves_empty(tmp_path):
    source = "try: from .lib import fast\nexcept ImportError: fast = None"
    write_files(tmp_path, {"p/__init__.py": source, "p/lib.py": ""})
    assert one(tmp_path, "p", "python: p.fast", "fallback: own")[1].status == "fallback"


def test_overloads_exit_2(tmp_path, report3):
    with pytest.raises(
        ixprobe.InputError, match=r"m.yaml:4.*quant\(at::Tensor&, at::Tensor&\); .*quant\(at::Tensor&, double\)"
    ):
        one(tmp_path, report3, "symbol: ixformer_torch_ext::quant")
    assert not (tmp_path / "bindings").exists()


def test_a_gap_leaves_a_kernel_unknown_or_warns(tmp_path):
    write_files(tmp_path, {"sdk/libcut.so": "\x7fELF"})
    assert one(tmp_path, "sdk", "symbol: f")[0].exit_code == 3
    result, binding = one(tmp_path, "sdk", "symbol: f", "fallback: own")
    assert (result.exit_code, binding.status) == (0, "fallback") and "passed over" in result.warnings[0]


def test_files_are_rewritten_only_when_they_change(tmp_path, report3, report4):
    write_files(tmp_path, {"m.yaml": SILU})
    assert cli("bind", "m.yaml", "-r", report3, "--check").returncode == 1 and not (tmp_path / "bindings").exists()
    assert len(ixprobe.bind("m.yaml", report=report3).stale) == 5
    written = {path: path.stat().st_mtime_ns for path in (tmp_path / "bindings").iterdir()}
    assert (
        cli("bind", "m.yaml", "-r", report3).returncode
        == cli("bind", "m.yaml", "-r", report3, "--check").returncode
        == 0
    )
    assert cli("bind", "m.yaml", "-r", report4, "--check").returncode == 1
    assert written == {path: path.stat().st_mtime_ns for path in written}


def test_diff_shows_the_bindings_that_would_change(tmp_path, report3, report4):
    write_files(
        tmp_path, {"m.yaml": SILU, "same.yaml": "kernels: {k: {candidates: [python: ixformer.functions.silu_and_mul]}}"}
    )
    done = cli("diff", report3, report4, "--manifest", "m.yaml")
    assert done.returncode == 1 and "! silu: ixformer_torch_ext::silu_and_mul_forward" in done.stdout
    write_files(tmp_path, {"own.yaml": "kernels: {k: {candidates: [symbol: cuinferGroupGemm, fallback: own]}}"})
    assert ixprobe.diff(report3, report4, manifest="own.yaml").exit_code == 0


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("kernals: {}", "m.yaml:1: unknown key kernals; did you mean kernels?"),
        ("kernels:\n  a: {candidates: [fallback: x]}\n  a: {}", "m.yaml:3: the key a is repeated"),
        ("kernels:\n  a:\n    candidates: x", "m.yaml:3: candidates must be a list"),
        (
            "kernels:\n  a:\n    optional: maybe\n    candidates: [fallback: x]",
            "m.yaml:3: optional must be true or false",
        ),
        ("kernels: {a: {candidates: [{symbol: f, python: a.b}]}}", "exactly one of"),
        ("kernels: {a: {candidates: [{symbol: f, returns: 'int; evil()'}]}}", "must be a C++ type"),
        ("kernels: {a: {candidates: [{fallback: f, when: {sdk: new}}]}}", "a version or a range"),
        ("targets: {t: {sources: [a.cpp], kernels: [k]}}", "no kernel is named k"),
        ("version: 2\nnew_key: 1", "manifest version 2"),
        ("kernels:\n\ta: 1", "never tabs"),
        ("", "empty"),
    ],
)
def test_bad_manifests(tmp_path, report3, text, words):
    write_files(tmp_path, {"m.yaml": text})
    assert words in refusal("bind", "m.yaml", "-r", report3)


def test_a_missing_source(tmp_path):
    write_files(tmp_path, {"m.yaml": "targets:\n  t:\n    sources: [bridg.cpp]", "bridge.cpp": ""})
    assert "m.yaml:3: the source bridg.cpp does not exist; did you mean bridge.cpp?" in refusal("build", "m.yaml")


def test_a_manifest_saved_on_windows(tmp_path, report3):
    (tmp_path / "m.yaml").write_bytes(b"\xef\xbb\xbf" + SILU.replace("\n", "\r\n").encode())
    assert ixprobe.bind("m.yaml", report=report3).kernels["silu"].candidate == "ext"


@pytest.mark.parametrize("folder", ["plain", 'it\'s $HOME, `id` "here"'])
@pytest.mark.parametrize("tool", ["sh", "cmake"])
def test_a_shell_script_and_cmake_build_from_the_outputs(tmp_path, folder, tool):
    if tool == "cmake":
        folder = folder.replace('"', "").replace(",", "").replace("`", "")  # beyond CMake's own generators
        shutil.which("cmake") or pytest.skip("cmake is not installed")
    root = write_files(
        tmp_path / folder, {"release-corex.txt": "SDK 4.4.0", "include/vendor.h": "struct Size { int n; };"}
    )
    source = "struct Size { int n; }; namespace v { int twice(Size s) { return 2 * s.n; } }"
    source += 'extern "C" int one(char) { return 1; }'
    library(root / "lib64/libv.so.1", source, "-Wl,-soname,libv.so.1")
    project = {
        "m.yaml": "includes: [vendor.h]\nkernels:\n  twice: {candidates: [{symbol: 'v::twice', returns: int}]}\n"
        "  one: {candidates: [{symbol: one(char), returns: int}]}\n"
        "  gone: {optional: true, candidates: [symbol: gone]}",
        "main.cpp": '#include "bindings.h"\nint main() { return v::twice({20}) + one(0) + IXPROBE_HAVE_GONE != 41; }',
        "CMakeLists.txt": "cmake_minimum_required(VERSION 3.16)\nproject(p CXX)\ninclude(bindings/bindings.cmake)\n"
        "add_executable(main main.cpp)\ntarget_link_libraries(main ixprobe::bindings)",
    }
    write_files(tmp_path, project)
    assert ixprobe.bind("m.yaml", report=root).exit_code == 0
    if tool == "sh":
        run(
            "sh",
            "-ec",
            '. bindings/bindings.env; eval "g++ -Ibindings $IXPROBE_CFLAGS main.cpp -o main $IXPROBE_LDFLAGS"',
        )
    else:
        run("sh", "-ec", "cmake . && cmake --build .")
    run("./main")


DECLARED = """
#include <functional>
#include <map>
#include <string>
#include <vector>
struct CUstream_st;
namespace at { struct Tensor; }
namespace v::at { struct Tensor; }
namespace v {
void shadowed(::at::Tensor&, CUstream_st*) {}
std::string tagged(int) { return ""; }
void containers(const std::vector<std::string>&, std::map<int, long>, std::function<int(char)>) {}
void pointers(void (*)(int), const char* const*, float (&)[4], ...) {}
struct box { void get() const; static void make(); }; void box::get() const {} void box::make() {}
template <class T> void generic(T) {} template void generic(int);
}
"""


@pytest.mark.parametrize("abi", [0, 1])
def test_declarations_mangle_back_or_are_refused(tmp_path, abi):
    flag = f"-D_GLIBCXX_USE_CXX11_ABI={abi}"
    provider = library(tmp_path / "sdk/libv.so", DECLARED, flag)
    c10 = "#include <string>\nnamespace c10::detail { void torchCheckFail(const std::string&) {} }"
    library(tmp_path / "sdk/libc10.so", c10, flag)
    returns = dict.fromkeys(["shadowed", "containers", "pointers", "box::make", "generic"], "void") | {
        "tagged": "std::string"
    }
    kernels = {
        name.replace("::", "_"): {"candidates": [{"symbol": f"v::{name}", "returns": each}]}
        for name, each in returns.items()
    }
    write_files(tmp_path, {"m.yaml": yaml.safe_dump({"kernels": kernels})})
    bound = ixprobe.bind("m.yaml", report="sdk").kernels
    assert "member of a class" in bound["box_make"].note and "template" in bound["generic"].note
    uses = "".join(f"auto* use_{name} = &v::{name};" for name, each in bound.items() if each.declaration)
    user = library(tmp_path / "user.so", f'#include "bindings/bindings.h"\n{uses}', flag, f"-I{tmp_path}")
    wanted = {name for name in nm(user)["import"] if name.startswith("_ZN1v")}
    assert len(wanted) == 4 and wanted <= nm(provider)["export"]


def test_the_fastest_available_candidate_wins_by_token_count(tmp_path, report4):
    table = "My card\nCandidate;Tokens;Latency;hidden size\n"
    table += "small;1;0,1;64\nsmall;100;9,0;64\nlarge;1;1,0;64\nlarge;100;2,0;64\n"
    write_files(tmp_path, {"t.csv": table + "large;1;0,0;128\nabsent;1;0,0;64\n"})

    def winner(workload):
        candidates = "[{id: unmeasured, fallback: u}, {id: absent, symbol: nowhere}, "
        candidates += "{id: small, symbol: cuinferTopK}, {id: large, fallback: l}]"
        write_files(
            tmp_path,
            {"m.yaml": f"kernels: {{k: {{measurements: t.csv, workload: {workload}, candidates: {candidates}}}}}"},
        )
        return ixprobe.bind("m.yaml", report=report4).kernels["k"]

    assert winner("{tokens: 2, hidden_size: 64}").candidate == "small"
    large = winner("{tokens: 100, hidden_size: 64}")
    assert (large.candidate, large.estimates_ms) == (
        "large",
        {"unmeasured": None, "absent": None, "small": 9.0, "large": 2.0},
    )
    with pytest.raises(ixprobe.InputError, match="rows differ in hidden_size"):
        winner("{tokens: 2}")


@pytest.mark.parametrize(("helper", "loads"), [("void helper();", False), ("void helper() {}", True)])
def test_a_chosen_library_that_would_not_load_is_a_warning(tmp_path, helper, loads):
    sdk = write_files(tmp_path / "sdk", {"release-corex.txt": "Iluvatar CoreX SDK 3.2.3\n"})
    library(sdk / "lib64/libvendor.so", helper + " void kernel() { helper(); }")
    assert cli("scan", "--sdk", sdk, "-o", "report").returncode == 0
    result, binding = one(tmp_path, "report", "symbol: kernel")
    warned = any("libvendor.so fails `ixprobe check`" in each for each in result.warnings)
    assert (binding.status, result.exit_code, warned) == ("bound", 0, not loads)


def test_an_optional_target_without_its_needs_is_skipped(tmp_path, report4):
    write_files(tmp_path, {"m.yaml": "targets: {gemm: {optional: true, needs: [cutlass], sources: [gemm.cu]}}"})
    done = cli("build", "m.yaml", "-r", report4, "--python", sys.executable)
    assert done.returncode == 0 and "skipped  it needs cutlass" in done.stdout


def test_an_interpreter_without_torch_is_named_as_the_cause(tmp_path, report4):
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare")
    write_files(tmp_path, {"m.yaml": "targets: {t: {sources: [t.cpp]}}", "t.cpp": ""})
    [target] = ixprobe.build("m.yaml", report=report4, python=tmp_path / "bare/bin/python").targets
    assert (target.status, target.compiler_output) == ("failed", [])
    assert "bare/bin/python cannot import torch" in target.reason and "--python" in target.reason


@pytest.mark.parametrize(
    ("need", "scan", "status"),
    [
        ("device", ["--skip", "devices"], "unknown"),
        ("cutlass", ["--skip", "sdk"], "unknown"),
        ("cutlass", [], "failed"),
        ("cut", [], "unknown"),
        ("nowhere", [], "failed"),
    ],
)
def test_a_need_that_was_not_read_is_unknown(tmp_path, need, scan, status):
    write_files(
        tmp_path,
        {
            "sdk/release-corex.txt": "Iluvatar CoreX SDK 3.2.3\n",
            "sdk/lib64/libcut.so": "\x7fELF",
            "m.yaml": f"targets: {{t: {{needs: [{need}], sources: [t.cpp]}}}}",
            "t.cpp": "",
        },
    )
    cli("scan", "--sdk", tmp_path / "sdk", *scan, "-o", "report")
    result = ixprobe.build("m.yaml", report="report", python=sys.executable)
    [target] = result.targets
    assert (target.status, result.exit_code) == (status, {"failed": 1, "unknown": 3}[status])
    assert ("not found" in target.reason) == (status == "failed")

"""`check` and `init` of C++, with the compiler and the linker as oracles."""

import random
import re
import subprocess

import pytest
import yaml
from support import miniature
from support.tools import ask, cli, library, refusal, run, scanned, write_files

import ixprobe

pytestmark = pytest.mark.slow

HEADER = """
#pragma once
#include "tensor.h"
namespace torch { using at::Tensor; }
namespace ixformer { int version(); void set_log_file(const std::string& path = ""); }
namespace ixformer { void legacy_gemm(at::Tensor&, at::Tensor&); }
namespace ixformer::infer {
void silu_and_mul(torch::Tensor& input, torch::Tensor& out);
void rms_norm(at::Tensor&, at::Tensor&, at::Tensor&, float eps);
void topk_softmax(at::Tensor&, at::Tensor&);
void gptq_shuffle(at::Tensor&, const std::optional<at::Tensor>& = std::nullopt);
inline void helper() {}
}
extern "C" { int cuinferTopK(int); int cuinferGroupGemm(int); }
"""
USES = """
#include "api.h"
using namespace ixformer::infer;
void* all[] = {(void*)&ixformer::version, (void*)&ixformer::set_log_file, (void*)&ixformer::legacy_gemm,
  (void*)&silu_and_mul, (void*)&rms_norm, (void*)&topk_softmax, (void*)&gptq_shuffle, (void*)&helper,
  (void*)&cuinferTopK, (void*)&cuinferGroupGemm};
"""


def refused_by_the_linker(*inputs):
    command = ["g++", "-shared", "-o", "linked.so", "-Wl,-z,defs", *map(str, inputs)]
    said = subprocess.run(command, capture_output=True, text=True).stderr
    return {name.partition("(")[0] for name in re.findall(r"undefined reference to `(.*)'", said)}


def with_status(answer, status):
    imports = (each for file in answer["files"] for each in file["imports"])
    return {each["name"].partition("(")[0] for each in imports if each["status"] == status}


@pytest.mark.parametrize("edition", [3, 4])
def test_a_header_and_its_object_agree_with_the_linker(tmp_path, sdk, request, edition):
    report = request.getfixturevalue(f"report{edition}")
    write_files(tmp_path, {"api.h": HEADER, "uses.cpp": USES})
    flags = (f"-DEDITION={edition}", f"-D_GLIBCXX_USE_CXX11_ABI={edition - 3}", f"-I{miniature.SOURCES / 'native'}")
    run("g++", "-std=c++17", "-c", "-fPIC", *flags, "uses.cpp")
    run("ar", "rcs", "libuses.a", "uses.o")
    refused = refused_by_the_linker("uses.o", *sdk(edition).rglob("lib[ic][xu]*.so"))
    assert 1 < len(refused) < 9
    for path in ("api.h", "uses.o", "libuses.a"):
        code, answer = ask("check", path, "-r", report)
        assert (code, with_status(answer, "missing"), with_status(answer, "unknown")) == (1, refused, set()), path


def test_objects_and_archives_are_one_link(tmp_path, report3):
    sources = {
        "main.cpp": "void helper(); void go() { helper(); }",
        "helper.cpp": 'extern "C" int cuinferTopK(int); void helper() { cuinferTopK(1); }',
        "idle.cpp": "void nowhere(); void idle() { nowhere(); }",
    }
    run("g++", "-c", "-fPIC", *sources, cwd=write_files(tmp_path, sources))
    run("ar", "rcs", "libparts.a", "helper.o", "idle.o")
    assert with_status(ask("check", "main.o", "-r", report3)[1], "missing") == {"helper"}
    assert ask("check", "main.o", "libparts.a", "-r", report3)[0] == 0
    assert with_status(ask("check", "main.o", "helper.o", "idle.o", "-r", report3)[1], "missing") == {"nowhere"}


_BASES = (
    "int", "unsigned", "unsigned int", "long", "long int", "long long", "long unsigned", "int64_t", "std::int64_t",
    "uint8_t", "size_t", "char", "signed char", "unsigned char", "short", "float", "double", "bool", "Index",
    "Thing", "struct Thing", "::vendor::Thing", "std::string", "std::vector<long>", "std::vector<int64_t>",
    "std::optional<Thing>", "Handle", "std::tuple<int, Thing>",
)  # fmt: skip
_SHAPES = ("{} a", "const {} a", "{}& a", "const {}& a", "{} const& a", "{}* a", "const {}* a", "{}* const a", "{} a[]")
_START = """#include <cstdint>\n#include <optional>\n#include <string>\n#include <tuple>\n#include <vector>
namespace vendor {\nstruct Thing {};\nusing Index = int64_t;\ntypedef Thing* Handle;\n"""


def test_random_spellings_link_exactly_when_check_says_so(tmp_path):
    rng = random.Random(1)
    offered = [(rng.choice(_SHAPES), rng.choice(_BASES)) for _ in range(400)]
    wanted = [rng.choice([(rng.choice(_SHAPES), base), (shape, rng.choice(_BASES))]) for shape, base in offered]

    def functions(parameters, end):
        lines = (f"void f{number}({shape.format(base)}){end}\n" for number, (shape, base) in enumerate(parameters))
        return _START + "".join(lines) + "}\n"

    vendor = library(tmp_path / "libvendor.so", functions(offered, " {}"))
    uses = ", ".join(f"(void*)&vendor::f{number}" for number in range(len(wanted)))
    write_files(tmp_path, {"api.h": functions(wanted, ";"), "uses.cpp": f'#include "api.h"\nvoid* all[] = {{{uses}}};'})
    refused = refused_by_the_linker("-std=c++17", "-fPIC", "uses.cpp", vendor)
    answer = ask("check", "api.h", "-r", scanned(vendor))[1]
    assert 200 < len(refused) < 380
    assert (with_status(answer, "missing"), with_status(answer, "unknown")) == (refused, set())


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("namespace ixformer { void set_log_file(Path); }", "unknown"),
        ("namespace ixformer { void never_there(Path); }", "missing"),
        ("namespace ixformer { IX_API int version(void) noexcept; }", "resolved"),
        ('#define BEGIN extern "C" {\nBEGIN\nint cuinferTopK(int);\n}', "resolved"),
        ("#if 0\nnamespace ixformer { void never_there(); }\n#endif", None),
        ("namespace ixformer { void mine(); void mine() {} }", None),
        ("namespace other { void f(); }", None),
        ("\ufeff// title\r\nnamespace ixformer {\r\nint version();\r\n}\r\n", "resolved"),
    ],
)
def test_what_is_judged(tmp_path, report3, text, status):
    (tmp_path / "api.h").write_bytes(text.encode())
    (file,) = ixprobe.check("api.h", report=report3).files
    assert [each.status for each in file.imports] == [status] * bool(status)


def test_cxx_is_read_only_when_it_is_named(tmp_path, report3):
    write_files(tmp_path, {"src/api.h": "namespace ixformer { void never_there(); }", "src/a.py": "import os\n"})
    assert ask("check", "src", "-r", report3)[0] == 0
    assert ask("check", "src/api.h", "-r", report3)[0] == 1


def test_diff_tells_which_declaration_the_next_sdk_breaks(tmp_path, report3, report4):
    write_files(tmp_path, {"api.h": HEADER})
    code, answer = ask("diff", report3, report4, "--used-by", "api.h")
    assert code == 1 and [each["name"].partition("(")[0] for each in answer["problems"]] == ["ixformer::legacy_gemm"]
    assert any("rms_norm" in each["name"] for each in answer["broken_before"])


BRIDGE = """#include <torch/extension.h>
namespace ixformer::infer {
void silu_and_mul(torch::Tensor& input, torch::Tensor& out);
void topk_softmax(torch::Tensor& weights, torch::Tensor& ids);
}
PYBIND11_MODULE(bridge, m) { m.def("a", &ixformer::infer::silu_and_mul).def("b", &ixformer::infer::topk_softmax); }
"""


def test_a_header_against_the_real_dumps_fits_one_screen(tmp_path, corex_dumps):
    write_files(tmp_path, {"bridge.cpp": BRIDGE})
    done = cli("check", "bridge.cpp", "-r", corex_dumps)
    assert done.returncode == 1 and len(done.stdout.splitlines()) <= 24
    assert "ixformer_torch_ext::silu_and_mul_forward" in done.stdout and "topk_softmax" in done.stdout


def test_init_then_an_edit_then_bind_gives_a_header_that_links(tmp_path, sdk, report3):
    write_files(tmp_path, {"csrc/bridge.cpp": BRIDGE, "use.py": "import ixformer.functions as F\nF.rms_norm(1)\n"})
    assert cli("init", "csrc", "use.py", "-r", report3).returncode == 0
    manifest = tmp_path / "kernels.yaml"
    assert yaml.safe_load(manifest.read_text())["targets"] == {"bridge": {"sources": ["csrc/bridge.cpp"]}}
    assert cli("bind", manifest, "-r", report3).returncode == 1  # the code calls both without a guard
    assert "IXPROBE_HAVE_SILU_AND_MUL 0" in (tmp_path / "bindings/bindings.h").read_text()

    edited = re.sub(r"# (- .*::silu_and_mul_forward)", r"\1", manifest.read_text())
    edited = re.sub(r"(topk_softmax:.*\n)", r"\1    optional: true\n", edited, count=1)
    manifest.write_text(edited)
    assert cli("bind", manifest, "-r", report3).returncode == 0
    source = '#include "bindings.h"\nvoid go(at::Tensor& x) { ixformer_torch_ext::silu_and_mul_forward(x, x); }'
    headers = re.findall(r"#include <(\w+/.*)>", (tmp_path / "bindings/bindings.h").read_text())
    write_files(tmp_path, {"go.cpp": source, **{f"bindings/{name}": '#include "tensor.h"' for name in headers}})
    run("g++", "-std=c++17", "-c", "-fPIC", "-DEDITION=3", "-Ibindings", f"-I{miniature.SOURCES / 'native'}", "go.cpp")
    assert refused_by_the_linker("go.o", *sdk(3).rglob("_ixformer_torch*.so")) == set()

    assert "never overwrites" in refusal("init", "csrc", "-r", report3)
    assert manifest.read_text() == edited

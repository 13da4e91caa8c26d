import os
import pty
import subprocess
import sys

import pytest
from support.tools import ask, cli, library, refusal

import ixprobe

ABSENT = (
    "topk_softmax moe_compute_token_index moe_expand_input moe_w16a16_group_gemm moe_output_reduce_sum "
    "xllm_paged_attention xllm_rotary_embedding xllm_reshape_and_cache group_gemm"
).split()


@pytest.mark.parametrize(
    ("pattern", "number"),
    [
        ("silu_and_mul", 7),
        ("rms_norm", 6),
        ("residual_rms_norm", 2),
        ("ixformer_linear", 3),
        ("ixinfer_flash_attn_unpad", 1),
    ],
)
def test_counts_in_the_real_corex_dumps(corex_dumps, pattern, number):
    assert len(ixprobe.find(pattern, report=corex_dumps).matches) == number


def test_absences_in_the_real_corex_dumps(corex_dumps):
    code, found = ask("find", "-r", corex_dumps, "silu_and_mul", *ABSENT)
    assert (code, found["unmatched"]) == (1, ABSENT)
    assert "weak symbols" in found["gaps"][0]["reason"]
    assert ask("find", "-r", corex_dumps, "--namespace", "ixformer::infer")[0] == 1
    names = [match.name for match in ixprobe.find("topk", report=corex_dumps, library="libcuinfer*").matches]
    assert len(names) == 4 and "cuinferTopK" in names
    assert ixprobe.show(corex_dumps).summary.exports == 1666


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({"patterns": "CUINFERTOPK"}, ["cuinferTopK"]),
        ({"patterns": "ixformer::infer::rms_norm", "exact": True}, ["ixformer::infer::rms_norm"]),
        ({"patterns": "rms", "exact": True}, []),
        ({"patterns": r"^cuinferGe?(tV|roup)", "regex": True}, ["cuinferGetVersion", "cuinferGroupGemm"]),
        ({"patterns": r"^cuinferx?TopK", "regex": True}, ["cuinferTopK"]),
        ({"patterns": "rms_norm", "namespace": "ixformer::inf"}, []),
        ({"patterns": "rms_norm", "namespace": "ixformer.functions"}, ["ixformer.functions.rms_norm"]),
        ({"patterns": "topk", "kind": "kernel"}, ["topk_softmax_kernel"]),
        ({"patterns": "_Z19topk", "kind": "kernel"}, ["topk_softmax_kernel"]),
        ({"patterns": "cuinfer", "kind": "import"}, ["cuinferGetVersion"]),
    ],
)
def test_matching(report4, options, names):
    assert [match.name.partition("(")[0] for match in ixprobe.find(report=report4, **options).matches] == names


def test_a_miss_gives_importers_and_nearest_names(sdk):
    library = sdk(3) / "lib64/python3/dist-packages/ixformer/libixformer.so"
    code, found = ask("find", "-r", library, "cuinferGetVersion", "legacy_gemn")
    assert (code, found["matches"]) == (1, [])
    assert found["patterns"][0]["imported_by"] == [str(library)]
    assert found["patterns"][1]["nearest"] == ["ixformer::legacy_gemm(at::Tensor&, at::Tensor&)"]


def test_a_pipe_gets_one_whole_line_a_match(report4):
    lines = cli("find", "-r", report4, "rms_norm", env={"COLUMNS": 30}).stdout.splitlines()
    assert len(lines) == len(ixprobe.find("rms_norm", report=report4).matches)
    assert any("(input, weight, eps: float = 1e-6, *, output)" in line for line in lines)


def test_a_terminal_gets_names_as_text(report4):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "ixprobe", "find", "-r", report4, "infer::gptq_shuffle"]
    subprocess.run(command, stdout=theirs, check=True)
    assert b"gptq_shuffle(at::Tensor&, std::optional<at::Tensor> const&)" in os.read(ours, 65536)


def test_bad_queries_exit_2(report4):
    assert "not a regular expression" in refusal("find", "-r", report4, "--regex", "a(")
    assert "give a pattern" in refusal("find", "-r", report4)
    assert "did you mean symbol" in refusal("find", "-r", report4, "--kind", "symbols")


def test_libraries_are_found_by_name(report4):
    (match,) = ixprobe.find("cuinfer", report=report4, kind="library").matches
    assert match.library.endswith("/libcuinfer.so.8")


def test_weak_symbols_can_be_left_out(tmp_path):
    source = "template <class T> T gemm(T x) { return x; }  template int gemm(int);  void gemm_plain() {}"
    built = library(tmp_path / "libg.so", source)
    assert len(ixprobe.find("gemm", report=built).matches) == 2
    assert [match.name for match in ixprobe.find("gemm", report=built, weak=False).matches] == ["gemm_plain()"]

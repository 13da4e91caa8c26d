import pytest
from support.tools import ask, cli, refusal, write_files

import ixprobe

SILU = "_ZN8ixformer5infer12silu_and_mulERN2at6TensorES3_"
FORWARD = "ixformer_torch_ext::silu_and_mul_forward(at::Tensor&, at::Tensor&)"


def test_the_real_corex_dumps_suggest_the_right_function(corex_dumps):
    code, result = ask("explain", f"undefined symbol: {SILU}", "-r", corex_dumps)
    (problem,) = result["problems"]
    assert (code, problem["cause"], problem["symbols"], problem["nearest"][0]) == (1, "namespace", [SILU], FORWARD)


@pytest.mark.parametrize(
    "text",
    [
        SILU,
        f"ImportError: /x/bridge.so: undefined symbol: {SILU}",
        f"ImportError('/x/bridge.so: undefined symbol: {SILU}')",
        "b.cpp:(.text+0x1f): undefined reference to `ixformer::infer::silu_and_mul(at::Tensor&, at::Tensor&)'",
        "ld.lld: error: undefined symbol: ixformer::infer::silu_and_mul(at::Tensor&, at::Tensor&)",
    ],
)
def test_every_wording_of_an_undefined_symbol(report3, text):
    (problem,) = ixprobe.explain(text, report=report3).problems
    assert (problem.cause, problem.nearest[0]) == ("namespace", FORWARD)


def test_a_log_with_colours_prefixes_and_repeats(report3):
    lines = [
        f"\x1b[1;36m(Worker pid={pid})\x1b[0;0m ERROR 01-02 03:04:05 [core.py:7] {error}\r\n"
        for pid in range(8)
        for error in (
            f"ImportError: /x/b.so: undefined symbol: {SILU}\x1b[0m",
            "AttributeError: module 'ixformer.functions' has no attribute 'vllm_moe_topk_softmax'",
            "all is well",
        )
    ]
    code, result = ask("explain", "-", "-r", report3, input="".join(lines))
    assert (code, [each["times"] for each in result["errors"]]) == (1, [8, 8])
    assert [each["cause"] for each in result["problems"]] == ["namespace", "attribute"]
    assert "vllm/_custom_ops.py:13, in topk_softmax" in result["problems"][1]["details"][0]


def test_a_missing_attribute_gets_nearest_names(report3):
    (problem,) = ixprobe.explain("module 'ixformer.functions' has no attribute 'rms_norm_'", report=report3).problems
    assert problem.nearest[0] == "ixformer.functions.rms_norm"


def test_an_op_whose_module_is_absent(report3):
    (problem,) = ixprobe.explain(
        "'_OpNamespace' '_C' object has no attribute 'rotary_embedding'", report=report3
    ).problems
    assert problem.cause == "op" and "is absent" in problem.summary


def test_a_call_that_does_not_fit(tmp_path):
    write_files(tmp_path, {"p/__init__.py": "def f(a): pass\ndef g(): f(1, 2)\n"})
    done = cli("explain", "TypeError: f() takes 1 positional argument but 2 were given", "-r", "p")
    assert done.returncode == 1 and "p/__init__.py:2, in g" in done.stdout and "f(a)" in done.stdout


def test_what_the_report_cannot_confirm_exits_3(report3):
    assert ixprobe.explain("no kernel image is available for execution", report=report3).exit_code == 3
    assert ixprobe.explain("module 'numpy' has no attribute 'float'", report=report3).exit_code == 3


@pytest.mark.parametrize("text", ["", "hello", "Segmentation fault (core dumped)"])
def test_text_without_a_known_error_exits_2(report3, text):
    assert "no load, link, attribute or op error" in refusal("explain", text, "-r", report3)


def test_a_symbol_of_a_library_that_was_not_scanned_is_not_certain(corex_dumps):
    for symbol in ("_ZN3c104cuda9SetDeviceEi", "cudaMalloc"):
        assert ixprobe.explain(symbol, report=corex_dumps).exit_code == 3


def test_a_library_that_the_linker_does_not_find(report3, sdk):
    (problem,) = ixprobe.explain("/usr/bin/ld: cannot find -lcuinfer: No such file", report=report3).problems
    assert f"-L{sdk(3)}/lib64 -l:libcuinfer.so.7" in problem.fix

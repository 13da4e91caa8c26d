import ast
import inspect
import random
import sys
import time

import pytest
import yaml
from support.tools import ask, cli, refusal, write_files

import ixprobe
from ixprobe.formats.python import statements
from ixprobe.formats.python.signatures import misfit


@pytest.mark.parametrize("name", ["SiluAndMul", "SiluAndMul.forward"])
def test_3x_reaches_its_cpp_symbol(report3, name):
    code, result = ask("trace", "-r", report3, name)
    (leaf,) = [leaf for leaf in result["leaves"] if leaf["status"] == "native"]
    assert leaf["name"] == "ixformer._ixformer_torch.silu_and_mul_forward"
    assert (leaf["symbol"], leaf["evidence"]) == (
        "ixformer_torch_ext::silu_and_mul_forward(at::Tensor&, at::Tensor&)",
        "seen",
    )
    assert code == 0 and "_ixformer_torch" in leaf["library"]
    assert {leaf["status"] for leaf in result["leaves"]} == {"native", "stub"}


def test_3x_topk_softmax_ends_at_a_missing_name(report3):
    done = cli("trace", "-r", report3, "topk_softmax", "--source")
    assert done.returncode == 1
    assert "ixformer.functions.vllm_moe_topk_softmax [missing]" in done.stdout
    assert "called at vllm/_custom_ops.py:13" in done.stdout
    assert "13      F.vllm_moe_topk_softmax(weights, gates)" in done.stdout
    assert "def topk_softmax(weights, gates):" in done.stdout
    assert "2 broken" in cli("show", report3).stdout
    assert cli("trace", "-r", report3, "vllm._custom_ops", "--format", "mermaid").stdout.startswith("flowchart")


def test_4x_plugin_is_seen_live_and_flagged_when_static(sdk, report4):
    (leaf,) = ixprobe.trace("vllm._custom_ops.rms_norm", report=report4).leaves
    assert (leaf.name, leaf.status, leaf.evidence) == ("ixformer._C.infer.rms_norm", "native", "matched by name")
    assert leaf.symbol_library.endswith("libixformer.so")
    static = ixprobe.trace("vllm._custom_ops.rms_norm", report=sdk(4))
    assert static.exit_code == 3 and "plug-in was not imported" in static.gaps[0].reason


def test_a_compiled_module_that_was_not_imported_is_read(sdk):
    result = ixprobe.trace("ixformer.silu_and_mul", report=sdk(3))
    assert (result.exit_code, [(leaf.status, leaf.evidence) for leaf in result.leaves]) == (0, [("native", "read")])
    ixprobe.scan(sdk(3), skip=["native"], output="unread")
    assert ixprobe.trace("ixformer.silu_and_mul", report="unread").exit_code == 3


def test_pybind11_overloads_and_mismatches(sdk, tmp_path):
    calls = "from ixformer import _ixformer_torch as n\ndef fits(t): n.quant(t, t)\n"
    calls += "def extra(t): n.quant(t, t, t)\ndef gone(): n.quant_()"
    write_files(tmp_path, {"site/app/__init__.py": calls})
    cli("scan", "--sdk", sdk(3), "--python", sys.executable, "--package", "app", "-o", "r", env={"PYTHONPATH": "site"})
    leaves = {leaf.status: leaf for leaf in ixprobe.trace("app", report="r").leaves}
    assert leaves.keys() == {"native", "mismatch", "missing"}
    assert leaves["missing"].nearest == ["ixformer._ixformer_torch.quant"]
    (match,) = ixprobe.find("ixformer._ixformer_torch.quant", exact=True, report="r").matches
    assert match.signature.count("arg1") == 2


def test_unknown_and_ambiguous_names_exit_2(report3):
    assert "did you mean vllm._custom_ops.topk_softmax" in refusal("trace", "-r", report3, "topk_sofmax")
    assert "ambiguous" in refusal("trace", "-r", report3, "rms_norm")


def test_a_bad_import_costs_only_its_module(sdk, tmp_path):
    modules = {
        "__init__": "print('x' * 5_000_000)",
        "raises": "raise RuntimeError('no device')",
        "crashes": "import ctypes; ctypes.string_at(0)",
        "hangs": "import time; time.sleep(600)",
        "exits": "import os; os._exit(0)",
        "syntax": "def (",
        "works": "globals()['made_at_run_time'] = lambda: 1",
        "__main__": f"open('{tmp_path}/ran', 'w')",
    }
    write_files(tmp_path, {f"site/app/{name}.py": text for name, text in modules.items()})
    started = time.monotonic()
    options = ["--sdk", sdk(3), "--python", sys.executable, "--package", "app", "--timeout", 6, "-o", "r"]
    code, result = ask("scan", *options, env={"PYTHONPATH": "site"})
    reasons = {gap["subject"]: gap["reason"] for gap in result["gaps"] if gap["kind"] == "import"}
    assert code == 0 and time.monotonic() - started < 300 and not (tmp_path / "ran").exists()
    assert reasons.keys() == {"app.raises", "app.crashes", "app.hangs", "app.exits", "app.syntax"}
    assert "no device" in reasons["app.raises"] and "did not finish" in reasons["app.hangs"]
    assert ixprobe.find("made_at_run_time", report="r").matches
    assert [gap["subject"] for gap in result["gaps"] if gap["kind"] == "module"] == ["app.syntax"]


def test_every_copy_is_listed_and_the_working_directory_loses(sdk, tmp_path):
    write_files(tmp_path, {"vllm/__init__.py": "raise SystemExit", "first/vllm/__init__.py": "def mine(): pass"})
    cli("scan", "--sdk", sdk(3), "--python", sys.executable, "-o", "r", env={"PYTHONPATH": f":{tmp_path}/first"})
    (vllm,) = [
        each for each in yaml.safe_load((tmp_path / "r/python.yaml").read_text())["packages"] if each["name"] == "vllm"
    ]
    assert [(copy["path"], copy["wins"]) for copy in vllm["copies"]] == [
        (f"{tmp_path}/first/vllm", True),
        (f"{sdk(3)}/lib64/python3/dist-packages/vllm", False),
        (f"{tmp_path}/vllm", False),
    ]
    assert f"shadowed copy: {tmp_path}/vllm" in cli("trace", "-r", "r", "vllm.mine").stdout
    assert vllm["imported"] and "PYTHONPATH" in vllm["copies"][0]["why"]


@pytest.mark.parametrize("seed", range(5))
def test_misfit_agrees_with_the_interpreter(seed):
    rng = random.Random(seed)
    for _ in range(200):
        names, defaults = list("abcde")[: rng.randrange(6)], rng.randrange(6)
        parts = [f"{n}: dict[str, int]" + ' = "x, y=(1"' * (i >= defaults) for i, n in enumerate(names)]
        cut = rng.randrange(len(parts) + 1)
        parts.insert(cut, rng.choice(["*rest", "*"] if cut < len(parts) else ["*rest"]))
        parts[1:1] = ["/"] * (cut > 0 and rng.random() < 0.3)
        source, scope = f"def f({', '.join(parts)}): pass", {}
        exec(source, scope)
        module = statements.module_of(ast.parse(source), source, name="m", file="m.py")
        signature = module.body.inner[0].signature
        positional, keywords = rng.randrange(5), rng.sample("abcdez", rng.randrange(3))
        try:
            fits = inspect.signature(scope["f"]).bind(*[0] * positional, **dict.fromkeys(keywords)) is not None
        except TypeError:
            fits = False
        assert (misfit(signature, positional, keywords) is None) == fits, (source, positional, keywords)

"""`verify` on real torch: its verdicts, what survives a crash, and what `bind` and `diff` make of its results."""

import functools
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support.kernels import FEW_CASES, candidates, from_file, project, torch_python, verified
from support.tools import PROJECT, ask, cli, scanned, write_files

pytestmark = pytest.mark.stacks

NORMS = """
import ctypes, os, time, torch

def right(x, weight, eps):
    return torch.nn.functional.rms_norm(x.float(), weight.shape, weight.float(), eps).to(x.dtype)

def slow(x, weight, eps):
    time.sleep(0.004)
    return right(x, weight, eps)

def to_64(x, weight, eps):
    return right(x, weight, eps) * (len(x) <= 64)

def ignores_strides(x, weight, eps):
    return right(x.as_strided(x.shape, (x.shape[1], 1)), weight, eps)

def refuses_65(x, weight, eps):
    assert len(x) < 65, "too many rows"
    return right(x, weight, eps)

def crashes(x, weight, eps):
    return ctypes.string_at(0) if len(x) > 3 else right(x, weight, eps)

def hangs(x, weight, eps):
    time.sleep(600)

def runs_out_of_memory(x, weight, eps):
    torch.empty(1 << 50 if len(x) > 64 else 1)
    return right(x, weight, eps)

def writes_past_its_input(x, weight, eps):
    weight.as_strided((1,), (1,), weight.storage_offset() + len(weight)).zero_()
    return right(x, weight, eps)

def remembers(x, weight, eps, known={}):
    key = x.data_ptr(), x.shape, x.stride(), eps
    return known.setdefault(key, right(x, weight, eps)).clone()

def out_third(x, weight, out, eps):
    out.copy_(right(x, weight, eps))
"""


def norms(listed, **keys):
    return project({"rms_norm": {"cases": FEW_CASES, "candidates": listed, **keys}}, {"mine.py": NORMS})


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    return scanned("--python", torch_python(), to=tmp_path_factory.mktemp("torch") / "report")


def test_each_fault_has_its_status_and_its_boundary():
    expected = {
        "crashes": ("crashed", "right up to 3 tokens, crashes at 64"),
        "hangs": ("hung", "hangs on the one case that ran"),
        "right": ("passed", None),
        "to_64": ("wrong", "right up to 64 tokens, wrong at 65"),
        "ignores_strides": ("wrong", "wrong only on strided input"),
        "refuses_65": ("limited", "right up to 64 tokens, refuses at 65"),
        "runs_out_of_memory": ("passed", None),
        "writes_past_its_input": ("wrong", "wrong on every case"),
        "remembers": ("wrong", "wrong on every case"),
    }
    code, answer = verified(norms(from_file(*expected)), "--timeout", 3)
    assert {name: (each["status"], each["reason"]) for name, each in candidates(answer).items()} == expected
    assert (code, [gap["subject"] for gap in answer["gaps"]]) == (1, ["rms_norm.runs_out_of_memory"])


RARE_FAULTS = """
import torch

def result_passes_through_float16(x):
    gate, up = x.float().chunk(2, -1)
    return (torch.nn.functional.silu(gate) * up).half().to(x.dtype)

def weights_before_it_normalises(x, weight, eps):
    return ((x * weight).float() / (x.float().square().mean(-1, keepdim=True) + eps).sqrt()).to(x.dtype)

def pads_with_zeros(logits, k, renormalize):
    experts = logits.shape[1]
    padded = torch.nn.functional.pad(logits.float(), (0, -experts % 8))
    weights, ids = padded.softmax(-1)[:, :experts].topk(k)
    return weights / weights.sum(-1, keepdim=True) if renormalize else weights, ids.int()

def maximum_starts_at_zero(query, key_cache, value_cache, block_tables, lengths, scale):
    rows = []
    for one, table, length in zip(query.float(), block_tables.long(), lengths):
        keys, values = (cache[table].transpose(0, 1).flatten(1, 2)[:, :length] for cache in (key_cache, value_cache))
        scores = one.unflatten(0, (len(keys), -1)) @ keys.float().mT * scale
        weights = (scores - scores.amax(-1, keepdim=True).clamp(min=0)).exp()
        rows.append((weights @ values.float() / weights.sum(-1, keepdim=True)).flatten(0, 1))
    return torch.stack(rows).to(query.dtype)
"""


def test_the_inputs_show_faults_that_need_rare_values():
    kernels = {
        "silu_and_mul": ("result_passes_through_float16", "dtype", "bfloat16"),
        "rms_norm": ("weights_before_it_normalises", "magnitude", 300),
        "topk_softmax": ("pads_with_zeros", "renormalize", False),
        "paged_attention": ("maximum_starts_at_zero", "scores", "negative"),
    }
    listed = {name: {"cases": {"tokens": 7}, "candidates": from_file(kernels[name][0])} for name in kernels}
    found = candidates(verified(project(listed, {"mine.py": RARE_FAULTS}))[1])
    for function, key, value in kernels.values():
        assert {case["sizes"][key] for case in found[function]["cases"] if case["status"] == "wrong"} == {value}


def test_the_printed_command_repeats_the_smallest_failing_case_and_keeps_the_results():
    manifest = norms(from_file("right", "to_64"))
    (problem,) = verified(manifest)[1]["problems"]
    stored = manifest.with_name("verified.yaml").read_bytes()
    code, again = ask(*shlex.split(problem["commands"][0])[1:])
    (case,) = candidates(again)["to_64"]["cases"]
    assert (code, case["status"], case["sizes"]["tokens"]) == (1, "wrong", 65)
    assert manifest.with_name("verified.yaml").read_bytes() == stored


def test_a_wrong_order_of_arguments_is_told_with_the_right_one():
    manifest = norms([{"id": "bridge", "python": "mine.out_third", "call": "out, x, weight, eps"}])
    _, answer = verified(manifest, env={"PYTHONPATH": str(manifest.parent)})
    assert 'call: "x, weight, out, eps"' in answer["problems"][0]["fix"]


@pytest.mark.parametrize("parameters", ["input, weight, output=None, eps=1e-6", "input, weight, eps=1e-5, output=None"])
def test_a_profile_picks_the_form_by_the_signature(parameters):
    source = f"import mine\ndef rms_norm({parameters}):\n    output.copy_(mine.right(input, weight, eps))\n"
    manifest = norms([{"id": "vendor", "python": "ixformer.functions.rms_norm"}])
    write_files(manifest.parent, {"ixformer/__init__.py": "", "ixformer/functions.py": source})
    code, answer = verified(manifest, env={"PYTHONPATH": str(manifest.parent)})
    assert (code, candidates(answer)["vendor"]["status"]) == (0, "passed")


def test_what_cannot_be_called_is_not_run_and_proves_nothing():
    listed = [{"id": "absent", "python": "no_such.rms_norm"}, {"id": "op", "op": "no::such"}, {"fallback": "name"}]
    code, answer = verified(norms(listed))
    assert (code, {each["status"] for each in candidates(answer).values()}) == (3, {"not-run"})
    assert "no_such" in candidates(answer)["absent"]["reason"]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_results_so_far_survive(stop):
    manifest = norms(from_file("to_64", "hangs"))
    stored = manifest.with_name("verified.yaml")
    command = [sys.executable, "-m", "ixprobe", "verify", manifest, "--python", torch_python()]
    heed_ctrl_c = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job ignores it
    with subprocess.Popen(command, stderr=subprocess.PIPE, preexec_fn=heed_ctrl_c) as process:
        while not stored.exists() and process.poll() is None:
            time.sleep(0.1)
        process.send_signal(stop)
        assert b"Traceback" not in process.stderr.read()
    assert ask("diff", stored, stored)[0] == 0
    assert "right up to 64 tokens" in stored.read_text()


def test_bind_takes_the_fastest_right_one_until_the_results_are_stale(report):
    manifest = norms(from_file("to_64", "slow", "right"), workload={"tokens": 3})

    def bound():
        answer = ask("bind", manifest, "-r", report)[1]
        kernel = answer["kernels"]["rms_norm"]
        return kernel["candidate"], kernel["verified"], sum("stale" in warning for warning in answer["warnings"])

    assert bound() == ("to_64", False, 0)
    verified(manifest)
    assert bound() == ("right", True, 0)
    manifest.with_name("mine.py").write_text(NORMS + "# edited\n")
    assert bound() == ("slow", False, 3)  # no longer by speed, and still not the wrong one


def test_bind_fails_where_every_candidate_is_wrong(report):
    manifest = norms(from_file("to_64"))
    verified(manifest)
    code, answer = ask("bind", manifest, "-r", report)
    assert (code, answer["kernels"]["rms_norm"]["rejected"][0]["status"]) == (1, "wrong")


def test_diff_tells_what_became_wrong_slower_or_possible():
    for output, functions in {
        "old.yaml": ("right", "right", "refuses_65"),
        "new.yaml": ("to_64", "slow", "right"),
    }.items():
        listed = [{"fallback": name, "call": f"mine.py:{each}"} for name, each in zip("abc", functions, strict=True)]
        verified(norms(listed), "-o", output)
    code, answer = ask("diff", "old.yaml", "new.yaml")
    a, b, c = answer["changes"]
    assert (code, a["breaking"], b["breaking"], c["breaking"]) == (1, True, False, False)
    assert "slower" in b["detail"] and c["detail"].startswith("limited -> passed")
    assert "passed -> wrong" in cli("diff", "old.yaml", "new.yaml").stdout


def test_the_example_and_its_page():
    flags = ["--python", torch_python(), "-o", "verified.yaml", "--format", "html"]
    done = cli("verify", PROJECT / "examples/verify/kernels.yaml", *flags)
    assert (done.returncode, done.stdout.count("<svg")) == (1, 4)
    assert "5 passed, 1 limited, 2 wrong" in done.stdout


def test_the_references_agree_with_torch_and_with_plain_loops():
    program = Path(PROJECT, "tests/support/other_implementations.py").read_text()
    operations = {line[4:].partition("(")[0] for line in program.splitlines() if line.startswith("def ")}
    operations = {name for name in operations if not name.startswith("_")}
    built_in = PROJECT / "ixprobe/scanning/scripts/ixprobe_verify/operations"
    assert operations == {file.stem for file in built_in.glob("[!_]*.py")}
    sizes = {"tokens": [1, 9], "length": 37}
    kernels = {name: {"cases": sizes, "candidates": from_file(name)} for name in sorted(operations)}
    code, answer = verified(project(kernels, {"mine.py": program}))
    assert (code, answer["problems"]) == (0, [])
    assert {each["status"] for each in candidates(answer).values()} == {"passed"}

"""Scanning and tracing real torch and vllm."""

import json
import sys
import zipfile
from pathlib import Path

import pytest
import yaml
from support.tools import nm, run, scanned_symbols, stack

import ixprobe

pytestmark = pytest.mark.stacks
FUSED_MOE = "vllm.model_executor.layers.fused_moe.FusedMoE.forward"


def libraries(report):
    return yaml.safe_load((report / "elf.yaml").read_text())["libraries"]


def test_torch_symbols_equal_nm(torch_report):
    entries = libraries(torch_report)
    assert any(entry["path"].endswith("libtorch_cpu.so") for entry in entries)
    for entry in entries:
        if ".so" in entry["path"]:
            assert scanned_symbols(torch_report, entry) == nm(entry["path"]), entry["path"]


def test_vllm_symbols_equal_nm(vllm6, tmp_path):
    with zipfile.ZipFile(stack("wheels/vllm-0.6.3*")) as wheel:
        members = [name for name in wheel.namelist() if name.endswith(".so")]
        entries = {entry["path"].partition(".whl/")[2]: entry for entry in libraries(vllm6)}
        assert sorted(members) == sorted(entries)
        for name in members:
            assert scanned_symbols(vllm6, entries[name]) == nm(wheel.extract(name, tmp_path))


def test_memory_does_not_follow_file_size():
    measure = "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=2);"
    measure += "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    library = stack("torch-cpu/lib/*/site-packages/torch/lib/libtorch_cpu.so")
    assert int(run(sys.executable, "-c", measure, sys.executable, "-m", "ixprobe", "scan", library)) < 300_000


def test_live_ops_equal_the_registry(torch_report, torch_python):
    question = "import torch, json; c = torch._C; print(json.dumps([c._dispatch_get_all_op_names(), "
    question += "[str(s) for s in c._jit_get_all_schemas()]]))"
    dispatched, schemas = json.loads(run(torch_python, "-c", question))
    ops = ixprobe.find(report=torch_report, kind="op").matches
    assert {op.name for op in ops} >= set(dispatched)
    rows = [line.split("\t") for line in (torch_report / "ops/ops.tsv").read_text().splitlines()]
    assert {f"{row[0]}.{row[1]}".rstrip(".") + row[2] for row in rows} == set(schemas)
    assert "CPU" in next(row[6] for row in rows if row[:2] == ["aten::add", "Tensor"]).split(",")


@pytest.mark.parametrize("report", ["vllm6", "vllm8"])
def test_fused_moe_reaches_its_kernels(request, report):
    report = request.getfixturevalue(report)
    result = ixprobe.trace(FUSED_MOE, report=report)
    leaves = {leaf.name.rpartition(".")[2]: leaf for leaf in result.leaves if leaf.status in ("native", "triton")}
    assert Path(leaves["topk_softmax"].library).name == "_moe_C.abi3.so"
    assert leaves["fused_moe_kernel"].status == "triton"
    assert not [chain.name for chain in ixprobe.show(report).chains if chain.broken]


def test_085_device_code(vllm8):
    (entry,) = [entry for entry in libraries(vllm8) if entry["path"].endswith("/_moe_C.abi3.so")]
    newer = ["sm_80", "sm_86", "sm_89", "sm_90"]
    found = [(code["containers"], code["machine_code"]) for code in entry["device_code"]]
    assert sorted(found) == [(3, ["sm_70", "sm_75", *newer]), (7, newer)]

"""Runs `verify` and `bind` on real kernels, on an NVIDIA host: python verify_on_gpu.py IXPROBE…

It holds our medians against Triton's do_bench, times all operations, and times the choice that bindings.py makes.
This Python needs torch, Triton and ninja. IXPROBE… is the command that runs ixprobe.
"""

import functools
import importlib
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

import torch
import yaml
from triton.testing import do_bench

HERE = Path(__file__).resolve().parent
SCRIPTS = HERE.parent / "ixprobe/scanning/scripts"
IXPROBE = sys.argv[1:]
SHORTEST_MS = 0.02  # below this, launching a kernel takes as long as running it


def ixprobe(*arguments):
    started = time.perf_counter()
    code = subprocess.run([*IXPROBE, *arguments], check=False).returncode
    print(f"ixprobe {' '.join(arguments)}: exit {code} after {time.perf_counter() - started:.0f} s\n", flush=True)


def inputs_of(operation, sizes):
    cases = importlib.import_module("ixprobe_verify.cases")
    module = importlib.import_module(f"ixprobe_verify.operations.{operation}")
    made = module.inputs(cases.Case(**{**sizes, "dtype": getattr(torch, sizes["dtype"])}))
    return {name: value.cuda() if torch.is_tensor(value) else value for name, value in made.items()}


def captured(call):
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        call()
    return graph


def compare_with_do_bench():
    candidates = importlib.import_module("candidates")
    functions = {
        "attention": {
            name: getattr(candidates, f"{name}_attention") for name in ("math", "efficient", "flash", "cudnn")
        },
        "rms_norm": {"torch": candidates.torch_rms_norm},
        "linear": {"cublas": lambda x, weight, bias: torch.nn.functional.linear(x, weight, bias)},
        "silu_and_mul": {"triton": candidates.triton_silu, "cuda": candidates.cuda_silu},
    }
    results = yaml.safe_load(Path("verified.yaml").read_text())["kernels"]
    ratios = {"as called": [], "as a CUDA graph": []}
    for kernel, by_id in functions.items():
        for candidate in results[kernel]["candidates"]:
            for case in candidate["cases"]:
                sizes = case["sizes"]
                # With several sequences the attention candidates are a Python loop, and no kernel.
                is_one_kernel = candidate["id"] in by_id and sizes.get("sequences", 1) == 1
                if not is_one_kernel or (case.get("latency_ms") or 0) < SHORTEST_MS:
                    continue
                call = functools.partial(by_id[candidate["id"]], **inputs_of(kernel, sizes))
                theirs = do_bench(call, return_mode="median")
                ratios["as called"].append(case["latency_ms"] / theirs)
                # do_bench also counts Python's time, where launching takes longer than its one flush.
                replayed = do_bench(captured(call).replay, return_mode="median")
                ratios["as a CUDA graph"].append(case["latency_ms"] / replayed)
                times = " / ".join(f"{1000 * time:.0f}" for time in (case["latency_ms"], theirs, replayed))
                print(f"{kernel} {candidate['id']} {sizes['tokens']}: ours / called / graph: {times} µs")
    for way, values in ratios.items():
        within = sum(0.9 <= ratio <= 1.1 for ratio in values)
        print(f"{way}: {within} of {len(values)} within 10% of do_bench; median {statistics.median(values):.2f}x")


def try_bindings():
    """Time the generated function beside the one that it calls, and run it in a CUDA graph and under Inductor."""
    bindings = importlib.import_module("bindings")
    candidates = importlib.import_module("candidates")
    x, weight = torch.randn(2, 8, 4096, device="cuda", dtype=torch.float16)
    seconds = [
        min(timeit.repeat(functools.partial(function, x, weight[0], 1e-5), number=2000, repeat=15)) / 2000
        for function in (bindings.rms_norm, candidates.torch_rms_norm)
    ]
    print(f"choosing costs {1e6 * (seconds[0] - seconds[1]):.2f} µs")

    def layer():
        return bindings.silu_and_mul(bindings.rms_norm(x, weight[0], 1e-5))

    layer()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        replayed = layer()
    x.normal_()
    graph.replay()
    torch.testing.assert_close(replayed, layer())
    torch.testing.assert_close(torch.compile(layer, fullgraph=True)(), layer())
    print("a CUDA graph and torch.compile give the eager result\n")


def verify_all_operations():
    names = sorted(path.stem for path in (SCRIPTS / "ixprobe_verify/operations").glob("[a-z]*.py"))
    twice = [{"fallback": name, "call": "reference"} for name in ("first", "second")]
    Path("all.yaml").write_text(json.dumps({"version": 1, "kernels": {name: {"candidates": twice} for name in names}}))
    ixprobe("verify", "all.yaml", "-o", "all-verified.yaml", "--python", sys.executable)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(HERE / "workloads/kernels", scratch, dirs_exist_ok=True)
        os.chdir(scratch)
        sys.path[:0] = [str(SCRIPTS), scratch, f"{scratch}/prebuilt", f"{scratch}/bindings"]
        verify_all_operations()
        ixprobe("scan", "--python", sys.executable, "-o", "report")
        ixprobe("build", "kernels.yaml", "--python", sys.executable, "-r", "report")
        ixprobe("verify", "kernels.yaml", "--python", sys.executable)
        ixprobe("bind", "kernels.yaml", "-r", "report")
        compare_with_do_bench()
        try_bindings()

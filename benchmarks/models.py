"""`model` on 15 architectures, held against the layers that vllm 0.34.0 really builds, and timed."""

import json
import shlex
import statistics
import subprocess
import sys
from collections import Counter
from pathlib import Path

from serving_stack import PARSE_ALL
from timing import IXPROBE, PROJECT, STACKS, once, row

PYTHON = STACKS / "vllm/bin/python"
WORKLOADS = PROJECT / "benchmarks/workloads"
CONTAINERS = {"ModuleList", "ModuleDict"}


def _real_layers(folders):
    printed = subprocess.run([PYTHON, WORKLOADS / "real_vllm.py", "9.0", *folders], capture_output=True, text=True)
    built = [json.loads(line) for line in printed.stdout.splitlines() if line.startswith("{")]
    return {one["folder"]: one.get("layers") or one["error"] for one in built}


def _differences(answer, real):
    ours = {layer["name"]: layer for layer in answer["layers"]}
    shared = sorted(ours.keys() & real.keys())
    leaves = {name for name, layer in real.items() if layer["is_a_leaf"]} - CONTAINERS
    return {
        "false errors": [problem["summary"] for problem in answer["problems"] if problem["severity"] == "error"],
        "that the real model lacks": sorted(ours.keys() - real.keys()),
        "left out": sorted(leaves - ours.keys()),
        "unknown": [name for name, layer in ours.items() if layer["status"] == "unknown"],
        "with another back end": [name for name in shared if sorted(ours[name]["uses"]) != real[name]["uses"]],
    }


def against_vllm():
    subprocess.run([PYTHON, WORKLOADS / "model_configs.py", "configs"], check=True, capture_output=True)
    folders = sorted(map(str, Path("configs").iterdir()))
    real = _real_layers(folders)
    once(f"{IXPROBE} scan --python {shlex.quote(str(PYTHON))} --skip dispatch -o report")
    (site,) = STACKS.glob("vllm/lib/*/site-packages")
    parse = f"cd {shlex.quote(str(site))}; {shlex.join([sys.executable, '-c', PARSE_ALL])}"
    peer, runs, totals = once(parse), [], Counter()
    for folder in folders:
        runs.append(once(f"{IXPROBE} model {folder} -r report --platform cuda --format json > answer.json"))
        answer = json.loads(Path("answer.json").read_text())
        if isinstance(real[folder], str):
            print(f"{folder}: vllm could not build it here: {real[folder]}", file=sys.stderr)
            continue
        totals.update({"models": 1, "layers": len(answer["layers"])})
        for kind, names in _differences(answer, real[folder]).items():
            totals[kind] += len(names)
            if names:
                print(f"{folder}: {kind}: {names}", file=sys.stderr)
    seconds, megabytes = zip(*runs, strict=True)
    row("`model`, the median of 15 / `ast.parse`", (statistics.median(seconds), max(megabytes)), peer, ratio=1)
    row("the slowest of them", max(runs), peer, ratio=1)
    print(", ".join(f"{number} {kind}" for kind, number in totals.items()))

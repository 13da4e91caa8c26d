"""Holds `record` against torch's profiler, and times it, on an NVIDIA host: python record_on_gpu.py IXPROBE…

This Python needs torch, transformers and pyyaml. IXPROBE… is the command that runs ixprobe.
"""

import collections
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml
from in_turns import ratios, seconds_of_each_turn

MODEL = [sys.executable, str(Path(__file__).resolve().with_name("workloads") / "tiny_moe.py")]
FEW_STEPS = "20"
TURNS, STEPS_A_TURN, SHORT_RUN = 60, 100, 15


def last_line_of(*command):
    ran = subprocess.run(command, input=FEW_STEPS, stdout=subprocess.PIPE, text=True, check=True)
    return ran.stdout.splitlines()[-1]


def compare_kernels(record, mode):
    run = Path(f"{mode}.yaml")
    expected = collections.Counter(json.loads(last_line_of(*MODEL, mode, "profiled")))
    last_line_of(*record, "-o", run, "--", *MODEL, mode)
    found = collections.Counter()
    for process in yaml.safe_load(run.read_text())["processes"]:
        for kernel in process["kernels"]:
            found[kernel["name"]] += kernel["count"]
    print(f"{mode}: {len(expected)} kernels in {expected.total()} launches; recorded {len(found)} in {found.total()}")
    for name in sorted(name for name in {*expected, *found} if expected[name] != found[name]):
        print(f"  {expected[name]} by the profiler, {found[name]} recorded: {name[:90]}")


def compare_times(record):
    flags = (["--no-kernels"], [])
    recordings = [[*record, *each, "--", *MODEL, "eager"] for each in flags]
    plain, *recorded = seconds_of_each_turn([[*MODEL, "eager"], *recordings], turns=TURNS, steps=STEPS_A_TURN)
    for each, ours in zip(flags, recorded, strict=True):
        whole, late = ratios(ours, plain)
        early, _ = ratios(ours[:SHORT_RUN], plain[:SHORT_RUN])
        print(f"record {' '.join(each)}: {whole:.2f}x of {sum(plain):.0f} s; second half {late:.2f}x", end="; ")
        print(f"first {sum(plain[:SHORT_RUN]):.0f} s {early:.2f}x", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        recording = [*sys.argv[1:], "record", "--package", "transformers"]
        compare_times(recording)
        compare_kernels(recording, "eager")
        compare_kernels(recording, "graphs")

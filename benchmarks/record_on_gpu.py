"""Holds `record` against torch's profiler, and times it, on an NVIDIA host: python record_on_gpu.py IXPROBE…

This Python needs torch, transformers and pyyaml. IXPROBE… is the command that runs ixprobe.
"""

import collections
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

MODEL = [sys.executable, str(Path(__file__).with_name("workloads") / "tiny_moe.py")]
FEW_STEPS, MANY_STEPS = "20", "1500"
ROUNDS = 3


def output_of(*command):
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def compare_kernels(record, run, mode):
    expected = collections.Counter(output_of(*MODEL, mode, FEW_STEPS, "profiled")["kernels"])
    output_of(*record, "--", *MODEL, mode, FEW_STEPS)
    found = collections.Counter()
    for process in yaml.safe_load(run.read_text())["processes"]:
        for kernel in process["kernels"]:
            found[kernel["name"]] += kernel["count"]
    print(f"{mode}: {len(expected)} kernels in {expected.total()} launches; recorded {len(found)} in {found.total()}")
    for name in sorted(name for name in {*expected, *found} if expected[name] != found[name]):
        print(f"  {expected[name]} by the profiler, {found[name]} recorded: {name[:90]}")


def compare_times(record):
    plain = output_of(*MODEL, "eager", MANY_STEPS)["seconds"]
    for flags in (["--no-kernels"], []):
        recorded = output_of(*record, *flags, "--", *MODEL, "eager", MANY_STEPS)["seconds"]
        print(f"record {' '.join(flags)}: {1e3 * recorded:.2f} ms a step, {recorded / plain:.2f}x", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        run_file = Path(scratch, "run.yaml")
        recording = [*sys.argv[1:], "record", "--package", "transformers", "-o", str(run_file)]
        compare_kernels(recording, run_file, "eager")
        compare_kernels(recording, run_file, "graphs")
        for _ in range(ROUNDS):
            compare_times(recording)

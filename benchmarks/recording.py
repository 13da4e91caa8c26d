"""How much slower a steady run is under `record`."""

import statistics
import subprocess

from timing import IXPROBE, PROJECT, ROUNDS, STACKS

STEPS = "12000"
TARGETS = {("3.12", "--no-kernels"): 1.1, ("3.12", ""): 1.5, ("3.10", "--no-kernels"): 1.5, ("3.10", ""): 1.5}


def _seconds(*command):
    return float(subprocess.run(list(filter(None, command)), capture_output=True, check=True).stdout)


def overhead():
    for (version, flag), target in TARGETS.items():
        steps = [
            STACKS / f"torch-cpu-{version}/bin/python",
            "-B",
            PROJECT / "benchmarks/workloads/cpu_layers.py",
            STEPS,
        ]
        record = [IXPROBE, "record", "--package", "small_model", flag, "--"]
        rounds = [(_seconds(*record, *steps), _seconds(*steps)) for _ in range(ROUNDS)]
        ours, plain = map(statistics.median, zip(*rounds, strict=True))
        verdict = f"{target}x" if ours / plain <= target else f"{target}x, MISSED"
        job = f"`{f'record {flag}'.strip()}` on Python {version} / the plain run"
        print(f"| {job} | {ours:.1f} s | {plain:.1f} s | {ours / plain:.2f}x | {verdict} |", flush=True)

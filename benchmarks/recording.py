"""How much slower a steady run is under `record`."""

from in_turns import ratios, seconds_of_each_turn
from timing import IXPROBE, PROJECT, STACKS

TURNS, STEPS = 60, 200
TARGETS = {"3.12": {"record --no-kernels": 1.1, "record": 1.5}, "3.10": {"record --no-kernels": 1.5, "record": 1.5}}


def overhead():
    for version, targets in TARGETS.items():
        workload = [STACKS / f"torch-cpu-{version}/bin/python", "-B", PROJECT / "benchmarks/workloads/cpu_layers.py"]
        recordings = [[IXPROBE, *verb.split(), "--package", "small_model", "--", *workload] for verb in targets]
        plain, *recorded = seconds_of_each_turn([workload, *recordings], turns=TURNS, steps=STEPS)
        for (verb, target), ours in zip(targets.items(), recorded, strict=True):
            whole, late = ratios(ours, plain)
            verdict = f"{target}x" if whole <= target else f"{target}x, MISSED"
            times = f"{sum(ours):.1f} s | {sum(plain):.1f} s | {whole:.2f}x; second half {late:.2f}x"
            print(f"| `{verb}` on Python {version} / the plain run | {times} | {verdict} |", flush=True)

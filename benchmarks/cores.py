"""A scan's time by the number of workers, on a host with many cores: python cores.py IXPROBE… scan ARGUMENT…"""

import subprocess
import sys
import tempfile
import time

for jobs in (1, 2, 4, 8, 16):
    with tempfile.TemporaryDirectory() as scratch:
        started = time.perf_counter()
        command = [*sys.argv[1:], "--no-cache", "--jobs", str(jobs), "-o", f"{scratch}/report"]
        subprocess.run(command, check=True, capture_output=True)
        print(f"| {jobs} | {time.perf_counter() - started:.1f} s |", flush=True)

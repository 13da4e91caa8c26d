"""Measures ixprobe beside its peers, on two cores: [ROUNDS=3] python benchmarks/run.py [GROUP…]

It needs what `make bench` fetches, binutils, abidiff and umoci.
"""

import compileall
import os
import sys
import tempfile

import binaries
import many_hosts
import models
import recording
import serving_stack
from timing import HEADING, PROJECT

GROUPS = {
    "stack": serving_stack.installed,
    "wheel": serving_stack.wheels,
    "models": models.against_vllm,
    "binaries": binaries.of_torch,
    "scaling": binaries.scaling,
    "image": many_hosts.image,
    "fleet": many_hosts.fleet,
    "record": recording.overhead,
}

if __name__ == "__main__":
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    for package in ("ixprobe", "probes"):  # as an installed package is
        compileall.compile_dir(PROJECT / package, quiet=1)
    print(HEADING)
    for name in sys.argv[1:] or GROUPS:
        with tempfile.TemporaryDirectory() as scratch:
            os.chdir(scratch)
            os.environ["XDG_CACHE_HOME"] = f"{scratch}/cache"
            GROUPS[name]()

"""An image of torch with CUDA, and a fleet of hosts that have it."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from timing import IXPROBE, STACKS, compare, in_turns, row

ODD_HOSTS = ["gpu-17", "gpu-40", "gpu-999"]


def _run(*command):
    return subprocess.run(list(map(str, command)), check=False, capture_output=True).stdout


def image():
    _run("umoci", "init", "--layout", "image")
    _run("umoci", "new", "--image", "image:v1")
    for folder, place in ((sys.base_prefix, sys.base_prefix), (STACKS / "torch-cuda", "/opt/env")):
        _run("umoci", "insert", "--rootless", "--image", "image:v1", folder, place)
    _run("umoci", "config", "--image", "image:v1", "--config.env", "PATH=/opt/env/bin")
    _run("umoci", "gc", "--layout", "image")
    size = sum(path.stat().st_size for path in Path("image").rglob("*")) / 1e9
    unpack = "umoci unpack --rootless --image image:v1 unpacked-$$"
    compare(
        f"`scan` of a gzipped image, {size:.1f} GB / `umoci unpack`", "scan image -o r", unpack, ratio=1, megabytes=500
    )


def _hosts(number):
    """All have the same torch, and the odd ones have one library more."""
    folder = Path(f"hosts-{number}")
    folder.mkdir()
    for name in (f"gpu-{each}" for each in range(number)):
        shutil.copy("odd.tar.gz" if name in ODD_HOSTS else "usual.tar.gz", folder / f"{name}.tar.gz")
    return folder


def fleet():
    scan = [IXPROBE, "scan", "--brief", "--static", "--python", STACKS / "torch-cuda/bin/python", "--sdk", "sdk"]
    os.makedirs("sdk/lib64")
    some_library = _run("gcc", "-print-file-name=libgcc_s.so.1").decode().strip()
    shutil.copy(some_library, "sdk/lib64/libcudart.so.13")
    _run(*scan, "-o", "usual.tar.gz")
    shutil.copy(some_library, "sdk/lib64/libextra.so")
    _run(*scan, "-o", "odd.tar.gz")
    few, many = _hosts(100), _hosts(1000)
    groups = json.loads(_run(IXPROBE, "fleet", many, "--format", "json"))["groups"]
    assert [group["hosts"] for group in groups[1:]] == [ODD_HOSTS], groups[1:]
    commands = (shlex.join([IXPROBE, "fleet", str(folder), "--format", "json"]) for folder in (many, few))
    row("`fleet` of 1,000 brief reports / of 100", *in_turns(*commands), ratio=11, megabytes=300)

"""Scanning, searching and comparing libraries."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

from timing import IXPROBE, STACKS, compare, compare_cold_and_warm, once


def libraries_of(environment):
    (site,) = STACKS.glob(f"{environment}/lib/*/site-packages")
    named = (path for path in site.rglob("*") if re.search(r"\.so(\.\d.*)?$", path.name))
    return sorted(str(path) for path in named if not path.is_symlink())


def of_torch():
    found = libraries_of("torch-cuda")
    files = shlex.join(found)
    loop = f'for file in {files}; do nm -D "$file" | c++filt'
    once(f"cat {files}")  # into the page cache
    job = f"`scan` of torch's {len(found)} libraries / `nm -D` and `c++filt` for each"
    compare_cold_and_warm(job, f"scan {files} -o stack", f"{loop}; done", cold=1, warm=0.25)
    compare("`find topk` / that loop with grep", "find topk -r stack", f"{loop} | grep -i topk; done", ratio=0.15)
    folders = (next(STACKS.glob(f"torch-{kind}/lib/*/site-packages/torch/lib")) for kind in ("cpu", "cuda"))
    pair = shlex.join(f"{folder}/libtorch_cpu.so" for folder in folders)
    compare("`diff` of two libtorch_cpu.so / `abidiff`", f"diff {pair}", f"abidiff {pair}", ratio=0.4)


def _synthetic(folder, libraries, symbols):
    Path(folder).mkdir()
    names = (f"_ZN6vendor{len(f'kernel_{n}')}kernel_{n}ERN2at6TensorES2_l" for n in range(symbols))
    source = "".join(f".globl {name}\n{name}:\n" for name in names)
    subprocess.run(["as", "-o", "s.o"], input=source, text=True, check=True)
    subprocess.run(["ld", "-shared", "-s", "-o", "s.so", "s.o"], check=True)
    for number in range(libraries):
        shutil.copy("s.so", f"{folder}/lib{number}.so")


def scaling():
    for folder, libraries, symbols in (("base", 10, 10_000), ("deep", 10, 100_000), ("wide", 100, 10_000)):
        _synthetic(folder, libraries, symbols)
    compare("`scan` of ten times the symbols / itself", "scan deep -o r", f"{IXPROBE} scan base -o r", ratio=12)
    compare("`scan` of ten times the libraries / itself", "scan wide -o r", f"{IXPROBE} scan base -o r", ratio=12)

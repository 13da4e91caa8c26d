"""Questions about a whole vllm environment, and about vllm's wheels."""

import shlex
import sys
from pathlib import Path

from binaries import libraries_of
from timing import IXPROBE, STACKS, compare, compare_cold_and_warm, in_turns, once, row

MISSING_OP = "AttributeError: '_OpNamespace' '_C' object has no attribute 'rms_norm'"
IMPORT_A_LAYER = "import os, vllm.model_executor.layers.fused_moe.runner.moe_runner; os._exit(0)"
PARSE_ALL = "import ast, pathlib\nfor file in pathlib.Path('vllm').rglob('*.py'): ast.parse(file.read_bytes())"


def installed():
    found, (site,) = libraries_of("vllm"), STACKS.glob("vllm/lib/*/site-packages")
    loop = f'for file in {shlex.join(found)}; do ldd -r "$file"; done'
    python = shlex.join(["--python", str(STACKS / "vllm/bin/python")])
    once(loop)  # into the page cache
    job = f"`check` of site-packages, {len(found)} binaries / `ldd -r` for each"
    compare_cold_and_warm(job, f"check {shlex.quote(str(site))} {python}", loop, cold=1.5, warm=0.5, megabytes=400)
    compare_cold_and_warm("`doctor` / that loop", f"doctor {python}", loop, cold=4, warm=1, megabytes=600)
    importing = shlex.join([str(STACKS / "vllm/bin/python"), "-c", IMPORT_A_LAYER])
    row("importing vllm's MoE layer, without ixprobe / that loop", *in_turns(importing, loop))
    job = "`explain` of one missing op / that loop"
    compare_cold_and_warm(job, f"explain {shlex.quote(MISSING_OP)} {python}", loop, cold=1, warm=0.4)


def wheels():
    old, new = (shlex.quote(str(next(STACKS.glob(f"wheels/vllm-{version}-*")))) for version in ("0.23.0", "0.35.0"))
    parse = shlex.join([sys.executable, "-c", PARSE_ALL])
    job = "`scan` of the vllm 0.35.0 wheel / `unzip`, then `ast.parse` of each file"
    compare_cold_and_warm(job, f"scan {new} -o new", f"unzip -qo {new}; {parse}", cold=1, warm=0.3)
    size = sum(path.stat().st_size for path in Path("new").rglob("*")) / 1e6
    print(f"| its report, on disk | {size:.1f} MB | | | 40 MB{'' if size <= 40 else ', MISSED'} |")
    compare("`trace` of its MoE layer / `ast.parse`", "trace MoERunner -r new --format json", parse, ratio=0.25)
    once(f"{IXPROBE} scan {old} -o old")
    compare("`diff` of the 0.23.0 and 0.35.0 reports", "diff old new --format json", megabytes=400)
